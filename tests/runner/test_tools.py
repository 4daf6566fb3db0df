"""Environments that the real tools made are found unaided. `.ci/tools` installs the tools."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.gate.samples import case
from tests.helpers import SHOP, needs_package_index
from vibebot.runner.interpreter import ask_managers, find_interpreter, remember_active
from vibebot.runner.settings import Allowed, SandboxSettings

NEW = "tests/test_new.py"
MINOR = f"3.{sys.version_info.minor}"
PROJECT = '[project]\nname = "shop"\nversion = "1"\nrequires-python = ">=3.9"\n'
POETRY = {"pyproject.toml": PROJECT + "[tool.poetry]\npackage-mode = false\n", "poetry.lock": ""}
HATCH = PROJECT + '[tool.hatch.envs.default]\nskip-install = true\ninstaller = "uv"\n'


@pytest.fixture
def tool(repo, tmp_path, monkeypatch):
    """Runs a tool in the repository. All that it stores goes under `tmp_path`."""
    for name in ("XDG_DATA_HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME"):
        monkeypatch.setenv(name, str(tmp_path / name))
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    repo.commit({".gitignore": ".venv\n.env\n.pdm-python\n"})

    def run(line):
        words = line.replace("PYTHON", os.path.realpath(sys.executable)).split()
        if not shutil.which(words[0]) and not os.environ.get("CI"):
            pytest.skip(f"needs {words[0]}: run `.ci/tools pytest {__file__}`")
        done = subprocess.run(words, cwd=repo.path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    return run


def found(folder):
    return str(find_interpreter(folder, SandboxSettings()).path.parents[1])


# The project's files, the command that makes the environment, and the one that names it.
TOOLS = {
    "Poetry": (POETRY, "poetry env use PYTHON", "poetry env info --path"),
    "Poetry, told to pass over .venv": (
        POETRY | {"poetry.toml": "virtualenvs.in-project = false", ".venv/bin/python": ""},
        "poetry env use PYTHON",
        "poetry env info --path",
    ),
    "Hatch": ({"pyproject.toml": HATCH}, "hatch env create", "hatch env find"),
    "Pipenv": ({"Pipfile": ""}, "pipenv --python PYTHON", "pipenv --venv"),
    "Pipenv, by a .venv file": (
        {"Pipfile": "", ".venv": "mine"},
        "pipenv --python PYTHON",
        "pipenv --venv",
    ),
    "PDM": (
        {"pyproject.toml": PROJECT, "pdm.toml": "venv.in_project = false"},
        "pdm venv create --name a PYTHON; pdm use --venv a",
        "pdm venv --path a",
    ),
}


@pytest.mark.parametrize(("files", "make", "name"), TOOLS.values(), ids=TOOLS)
def test_environment_is_the_one_that_its_tool_names(repo, tool, files, make, name):
    repo.write(files)
    for stray in repo.path.glob(".venv/bin/python"):
        stray.chmod(0o755)
    for line in make.split(";"):
        tool(line)
    assert found(repo.path) == tool(name)


def test_uv_and_a_linked_worktree(repo, tool, tmp_path):
    repo.commit({"pyproject.toml": PROJECT}).git("worktree", "add", tmp_path / "side")
    tool("uv venv --python PYTHON")
    assert found(repo.path) == found(tmp_path / "side") == str(repo.path / ".venv")


def test_poetrys_choice_beats_a_newer_environment(repo, tool):
    repo.write(POETRY)
    tool("poetry env use PYTHON")
    chosen = tool("poetry env info --path")
    tool(f"uv venv --python PYTHON {chosen.removesuffix(MINOR)}3.99")
    assert found(repo.path) == chosen


@needs_package_index
def test_hatch_test_is_preferred_for_its_pytest(repo, tool):
    repo.write({"pyproject.toml": HATCH + "[tool.hatch.envs.hatch-test]\nskip-install = true\n"})
    tool(f"hatch env create hatch-test.py{MINOR}")
    tool("hatch env create")
    assert found(repo.path) == tool(f"hatch env find hatch-test.py{MINOR}")


def test_what_only_the_tool_knows_is_remembered_until_the_files_change(repo, tool, monkeypatch):
    repo.write({"pyproject.toml": HATCH})
    with monkeypatch.context() as only_now:
        only_now.setenv("HATCH_ENV_TYPE_VIRTUAL_PATH", str(repo.path.parent / "elsewhere"))
        tool("hatch env create")
        assert found(repo.path) != str(repo.path.parent / "elsewhere")
        ask_managers(repo.path)
    assert found(repo.path) == str(repo.path.parent / "elsewhere")
    tool("uv venv --python PYTHON")
    assert found(repo.path) == str(repo.path / ".venv")


def test_the_active_environment_is_remembered_until_the_files_change(repo, tool, monkeypatch):
    elsewhere = repo.write({"pyproject.toml": PROJECT}).path.parent / "elsewhere"
    tool(f"uv venv --python PYTHON {elsewhere}")
    with monkeypatch.context() as only_now:
        only_now.setenv("VIRTUAL_ENV", str(elsewhere))
        remember_active(repo.path, SandboxSettings())
    assert found(repo.path) == str(elsewhere)
    tool("uv venv --python PYTHON")
    assert found(repo.path) == str(repo.path / ".venv")


def test_tests_get_hatchs_variables_and_no_withheld_one(repo, tool, run_tests, monkeypatch):
    variables = {"MODE": "it's $(true)", "DATA": "{root}/d", "LEAK": "{env:SHOP_KEY:none}"}
    lines = "".join(f"env-vars.{name} = {json.dumps(value)}\n" for name, value in variables.items())
    repo.write({"pyproject.toml": HATCH + lines})
    tool("hatch env create")
    monkeypatch.setenv("SHOP_KEY", "secret")
    wanted = f"[{variables['MODE']!r}, os.getcwd() + '/d', 'none']"
    edits = {NEW: case(f"assert [*map(os.getenv, {list(variables)})] == {wanted}")}
    assert run_tests(SHOP, edits, checkout=repo.path, python="").status == "passed"


def test_pipenv_loads_a_dotenv_that_is_allowed(repo, tool, run_tests):
    repo.write({"Pipfile": "", ".env": "export A='x y'\r\nB=${A}&z # why\n"})
    tool("pipenv --python PYTHON")
    settings = {"repositories": {str(repo.path): Allowed(files=(".env",))}, "python": ""}
    edits = {NEW: case("assert 'B' not in os.environ")}
    assert run_tests(SHOP, edits, checkout=repo.path, python="").status == "passed"
    edits = {NEW: case("assert os.environ['B'] == 'x y&z'")}
    assert run_tests(SHOP, edits, checkout=repo.path, **settings).status == "passed"


@needs_package_index
def test_micromamba_and_what_its_activation_sets(repo, tool, run_tests, tmp_path, monkeypatch):
    monkeypatch.setenv("CONDA_PKGS_DIRS", str(Path.home() / ".cache/vibebot-ci/conda-packages"))
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("MAMBA_ROOT_PREFIX", str(tmp_path / "mamba"))
    repo.write({"environment.yml": "name: shop\nchannels: [conda-forge]\ndependencies: [python]"})
    tool("micromamba create --quiet --yes --no-pyc --file environment.yml")
    prefix = tmp_path / "mamba/envs/shop"
    assert found(repo.path) == str(prefix)
    (prefix / "etc/conda/activate.d").mkdir(parents=True, exist_ok=True)
    (prefix / "etc/conda/activate.d/a.sh").write_text("export DATA=$CONDA_PREFIX API_KEY=x")
    (prefix / "conda-meta/state").write_text('{"env_vars": {"MODE": "test"}}')
    body = "assert [*map(os.getenv, ('DATA', 'MODE', 'API_KEY'))] == [sys.prefix, 'test', None]"
    assert run_tests(SHOP, {NEW: case(body)}, checkout=repo.path, python="").status == "passed"
