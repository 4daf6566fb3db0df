"""`vibebot init`, and what `doctor` says on the way."""

import os
import shutil
import socket
import subprocess
import sys
import tomllib
import venv
from pathlib import Path

import pytest
import yaml

from tests.gate.samples import case
from tests.helpers import SHOP, TYPO
from vibebot.cli.insertion import append_to_list
from vibebot.runner import traces

NEW = "tests/test_new.py"
OWN = ".venv/\n.env\nrates.csv\n"


@pytest.fixture
def project(repo, monkeypatch):
    for name in ("VIRTUAL_ENV", "CONDA_PREFIX", "VIBEBOT_PYTHON"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    venv.create(repo.path / ".venv", symlinks=True)
    return repo.commit(SHOP | {".gitignore": OWN})


def init(repo, *options, answers=""):
    command = [sys.executable, "-P", "-m", "vibebot", "init", "--no-model", *options]
    done = subprocess.run(command, cwd=repo.path, input=answers, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def allowed(repo):
    config = tomllib.loads(Path(os.environ["VIBEBOT_CONFIG"]).read_text())
    return config["sandbox"]["repositories"][str(repo.path)]


def hooks(repo):
    return [name for name in ("commit", "push") if (repo.path / f".git/hooks/pre-{name}").exists()]


def blocks_a_typo(repo):
    repo.write({"shop/orders.py": TYPO}).git("add", "shop")
    done = subprocess.run(["git", "commit", "-m", "Edit"], cwd=repo.path, capture_output=True)
    return done.returncode == 1 and b"undefined-name" in done.stderr


@pytest.fixture
def needy(project, monkeypatch):
    """Its tests need a variable, a secret, two files and a server, whose port is yielded."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        tests = case(
            f"socket.create_connection(('127.0.0.1', {port}))",
            "open('.env').close()",
            "open('rates.csv').close()",
            "os.environ['SHOP_KEY']",
            "os.environ['SHOP_MODE']",
        )
        project.commit({NEW: tests, ".env": "A=1\n", "rates.csv": "1,2\n"})
        monkeypatch.setenv("SHOP_KEY", "x")
        monkeypatch.setenv("SHOP_MODE", "quiet")
        yield port


def test_asks_for_variables_then_files_then_ports_and_only_once(project, needy):
    said = init(project, answers="y\n" * 5 + "n\n")
    asked = [
        said.index(word) for word in ("variable SHOP_MODE to", "copy of .env", "use the server")
    ]
    assert asked == sorted(asked)
    wanted = {
        "pass-env": ["SHOP_MODE", "SHOP_KEY"],
        "files": [".env", "rates.csv"],
        "ports": [needy],
    }
    assert (allowed(project), hooks(project)) == (wanted, ["commit", "push"])
    assert "Wrote" not in init(project, "--yes")
    assert "tests/test_orders.py::Orders::test_total" in traces.load(project.path).footprints
    assert blocks_a_typo(project)


def test_yes_opens_no_port_and_passes_no_secret(project, needy):
    said = init(project, "--yes")
    assert allowed(project) == {"pass-env": ["SHOP_MODE"], "files": ["rates.csv"]}
    assert (hooks(project), "No push hook" in said) == (["commit"], True)
    assert project.git("status", "--porcelain") == ""


def test_a_gap_can_be_accepted_and_the_workflow_written(project, monkeypatch):
    project.commit({NEW: case("os.environ['SHOP_KEY']"), "uv.lock": ""})
    monkeypatch.setenv("SHOP_KEY", "x")
    init(project, answers="n\ny\ny\nnonsense\nme/bot@abc\n")
    assert allowed(project) == {"accept-gaps": ["variable:SHOP_KEY"]}
    steps = yaml.safe_load(project.read(".github/workflows/vibebot.yml"))["jobs"]["review"]["steps"]
    assert steps[-1] == {"uses": "me/bot/.github/actions/review@abc"}
    assert "uv sync" in steps[-2]["run"]
    assert "No push hook" not in init(project, "--yes")


def test_no_port_is_offered_while_a_setting_for_it_is_withheld(project, monkeypatch):
    monkeypatch.setenv("DATABASE_URL", "postgresql://me:word@localhost/testing")
    with socket.create_server(("127.0.0.1", 0)) as server:
        body = f"os.getenv('DATABASE_URL'); socket.create_connection({server.getsockname()})"
        said = init(project.commit({NEW: case(body)}), answers="n\n" * 3)
    assert ("Pass the variable DATABASE_URL" in said, "Let the tests use" in said) == (True, False)


def test_a_default_address_that_nobody_serves_points_to_the_dotenv(project):
    body = "os.path.exists('.env') or socket.socket().connect(('127.0.0.1', 0))"
    project.commit({NEW: case(body, top="# As dj_database_url would."), ".env": "DATABASE_URL=x"})
    assert "Give the tests a copy of .env?" in init(project, answers="y\nn\n")


def test_an_accepted_gap_is_the_one_that_a_review_meets(project, monkeypatch):
    Path(os.environ["VIBEBOT_CONFIG"]).write_text("[sandbox]\nmechanism = 'audit-hook'\n")
    monkeypatch.setenv("DATABASE_URL", "postgresql://me:word@localhost/testing")
    project.stage({NEW: case("os.getenv('DATABASE_URL')")})
    assert project.run("review", "--no-model").returncode == 2
    init(project, answers="n\ny\nn\n")
    assert project.run("review", "--no-model").returncode == 0


@pytest.mark.parametrize(
    ("tool", "file", "text"),
    [
        ("pre-commit", ".pre-commit-config.yaml", "# Ours\nrepos: []  # none yet\n"),
        ("prek", "prek.toml", "# Ours\nrepos = []\n"),
    ],
)
def test_hooks_go_through_the_projects_manager(project, tool, file, text):
    if not shutil.which(tool) and not os.environ.get("CI"):
        pytest.skip(f"needs {tool}: run `.ci/tools pytest {__file__}`")
    project.commit({file: text}).run("install")
    init(project, "--yes")
    written = project.read(file)
    init(project, "--yes")
    assert (project.read(file), written[:7], written.count("vibebot-push")) == (
        written,
        text[:7],
        1,
    )
    assert not any(project.path.glob(".git/hooks/*.legacy"))
    assert tool in project.read(".git/hooks/pre-push")
    assert blocks_a_typo(project)


def test_the_environment_that_was_active_is_remembered(project, tmp_path, monkeypatch):
    (project.path / ".venv").rename(tmp_path / "kept")
    with monkeypatch.context() as active:
        active.setenv("VIRTUAL_ENV", str(tmp_path / "kept"))
        init(project, "--yes")
    assert str(tmp_path / "kept") in project.run("doctor").stdout


def test_doctor_tells_an_error_once_and_advises_nothing_that_is_done(project):
    broken = {f"tests/test_{name}.py": "raise OSError('no disk')\n" for name in "abc"}
    said = project.commit(broken).run("doctor", "--tests").stdout
    assert (said.count("no disk"), "and 2 more" in said, "activate" in said) == (1, True, False)


def test_doctor_reports_no_failure_of_its_own_making(project):
    tests = case("assert not sys.gettrace()", "assert 'NO_COLOR' not in os.environ")
    assert (
        "ok      tests    4 passed" in project.commit({NEW: tests}).run("doctor", "--tests").stdout
    )


def test_doctor_wants_no_pytest_where_manage_py_runs_the_tests(project):
    manage = "import django, os\nos.environ.setdefault('DJANGO_SETTINGS_MODULE', 'site.dev')\n"
    said = project.commit({"manage.py": manage}).run("doctor").stdout
    assert ("pytest" in said.split("Python")[1], "`manage.py test` on site.dev" in said) == (0, 1)


def is_one_insertion(old, new):
    return any(new.startswith(old[:n]) and new.endswith(old[n:]) for n in range(len(old) + 1))


TABLE = '[sandbox.repositories."/a"]'


@pytest.mark.parametrize(
    "text",
    [
        "",
        "model = 'x'  # mine",
        f"\ufeff{TABLE}\r\nports = [1]  # [why]\r\n\r\n[sandbox]\r\n",
        f"{TABLE}\nports = [\n  1,  # why\n]\n[sandbox.repositories.b]\nports = []\n",
        f"{TABLE}  # shop\nfiles = ['''\n]''']\n\n# Others\n[endpoints.a]\nurl = 'x'\n",
        "[sandbox]\nrepositories.'/a'.files = []\n",
        "sandbox = { repositories = { '/b' = {} } }\n",
    ],
)
def test_a_setting_is_added_and_all_else_is_kept(repo, monkeypatch, text):
    monkeypatch.chdir(repo.path)
    file = repo.write({"c.toml": text.encode()}).path / "c.toml"
    append_to_list(file, ("sandbox", "repositories", "/a", "ports"), 2)
    written = repo.read("c.toml")
    assert (
        tomllib.loads(written.lstrip("\ufeff"))["sandbox"]["repositories"]["/a"]["ports"][-1] == 2
    )
    assert is_one_insertion(text, written)


@pytest.mark.parametrize(
    "text",
    [
        "repos:\n  # Lint\n  - repo: a\n    hooks: []  # why\n\n# CI\nci:\n  skip: [a]\n",
        "repos:\r\n-   repo: a\r\n    args: |\r\n      text\r\n",
        '{"repos": [{"repo": "a", "hooks": []}]}',
    ],
)
def test_a_hook_is_added_and_all_else_is_kept(repo, monkeypatch, text):
    monkeypatch.chdir(repo.path)
    append_to_list(repo.write({"c.yaml": text.encode()}).path / "c.yaml", ("repos",), {"b": [1]})
    written = repo.read("c.yaml")
    assert yaml.safe_load(written)["repos"] == [*yaml.safe_load(text)["repos"], {"b": [1]}]
    assert is_one_insertion(text, written)
