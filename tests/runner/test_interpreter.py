import base64
import hashlib
import os

import pytest

from vibebot.errors import CannotRun
from vibebot.runner.interpreter import find_interpreter
from vibebot.runner.settings import SandboxSettings

HOOK = {
    "PRE_COMMIT": "1",
    "VIRTUAL_ENV": "{}/py_env-python3",
    "PATH": "{0}/py_env-python3/bin:{0}/user/bin",
}

# The environments that exist, the variables, and the one that is wanted.
CASES = {
    "on PATH": (["user"], {}, "user"),
    "in the project": (["user", "app/.venv"], {}, "app/.venv"),
    "activated": (["app/.venv", "other"], {"VIRTUAL_ENV": "{}/other"}, "other"),
    "pre-commit": (["py_env-python3", "app/venv"], HOOK, "app/venv"),
    "pre-commit, activated before": (["py_env-python3", "user"], HOOK, "user"),
    "uv": (["app/.venv", "app/uv"], {"UV_PROJECT_ENVIRONMENT": "uv"}, "app/uv"),
    "pixi": (["app/.pixi/envs/a", "app/.pixi/envs/default"], {}, "app/.pixi/envs/default"),
    "conda": (["user", "conda"], {"CONDA_PREFIX": "{}/conda"}, "conda"),
    "conda's base": (
        ["user", "conda"],
        {"CONDA_PREFIX": "{}/conda", "CONDA_DEFAULT_ENV": "base"},
        "user",
    ),
    "named": (["app/.venv", "other"], {"VIBEBOT_PYTHON": "{}/other/bin/python"}, "other"),
}


@pytest.fixture
def find(tmp_path, monkeypatch):
    def find(prefixes, variables):
        for prefix in prefixes:
            (tmp_path / prefix / "bin").mkdir(parents=True)
            for name in ("python", "python3"):
                (tmp_path / prefix / "bin" / name).touch(0o755)
        for name, value in ({"PATH": "{}/user/bin", "HOME": "{}"} | variables).items():
            monkeypatch.setenv(name, value.format(tmp_path))
        found = find_interpreter(tmp_path / "app", SandboxSettings())
        return str(found.path.parents[1].relative_to(tmp_path))

    return find


@pytest.mark.parametrize(("prefixes", "variables", "wanted"), CASES.values(), ids=CASES)
def test_found(find, prefixes, variables, wanted):
    assert find(prefixes, variables) == wanted


def test_poetry(find, tmp_path):
    digest = base64.urlsafe_b64encode(hashlib.sha256(os.fsencode(tmp_path / "app")).digest())
    own = f"virtualenvs/app-{digest[:8].decode()}-py3.9"
    (tmp_path / "app").mkdir()
    (tmp_path / "app/pyproject.toml").touch()
    assert find(["user", "virtualenvs/app-AAAAAAAA-py3.9", own], {"POETRY_CACHE_DIR": "{}"}) == own


def test_conda_environment_named_by_the_project(find, tmp_path):
    for name, text in {
        "app/environment.yml": "name: shop",
        ".conda/environments.txt": f"{tmp_path}/envs/shop",
    }.items():
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text(text)
    assert find(["user", "envs/shop"], {}) == "envs/shop"


def test_named_interpreter_that_is_missing(find):
    with pytest.raises(CannotRun, match="was not found"):
        find([], {"VIBEBOT_PYTHON": "{}/nothing"})
