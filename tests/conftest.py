import gc
import io
import os
import signal
import subprocess
import sys
import venv

import pytest

from tests.helpers import Repo
from vibebot import cli

# A test that takes one of these runs the real command or a project's tests, a second or more each.
SLOW_FIXTURES = {"repo", "workspace_of"}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        is_slow = SLOW_FIXTURES.intersection(item.fixturenames) or item.get_closest_marker("live")
        if is_slow and not item.get_closest_marker("smoke"):
            item.add_marker("slow")


@pytest.fixture(autouse=True)
def isolated_environment(monkeypatch, tmp_path_factory):
    """Keep the developer's git settings, vibebot settings and model server out of every test."""
    for name in list(os.environ):
        if name.startswith(("GIT_", "GITHUB_", "PRE_COMMIT", "VIBEBOT_MODEL", "VIBEBOT_ENDPOINT")):
            monkeypatch.delenv(name)
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("VIBEBOT_CONFIG", str(home / "config.toml"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(home / "cache"))
    monkeypatch.setenv("VIBEBOT_CACHE", str(home / "cache/vibebot"))
    monkeypatch.setenv("OLLAMA_HOST", "127.0.0.1:0")


@pytest.fixture
def repo(tmp_path):
    return Repo.init(tmp_path / "repo")


@pytest.fixture
def command(monkeypatch, capsys, tmp_path):
    """Like `helpers.vibebot`, but in this process, which spares a start-up for each call."""

    def run(*args, cwd=tmp_path, env=None, typed=""):
        with monkeypatch.context() as patch, pytest.raises(SystemExit) as ended:
            patch.chdir(cwd)
            patch.setattr(sys, "argv", ["vibebot", *map(str, args)])
            patch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(typed.encode())))
            patch.setattr(signal, "signal", lambda number, handler: None)
            patch.setattr(gc, "set_threshold", lambda count: None)
            for name, value in (env or {}).items():
                patch.setenv(name, str(value))
            cli.main()
        return subprocess.CompletedProcess(args, ended.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def python_alone(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bare")
    venv.create(folder, symlinks=True)
    return str(folder / "bin" / "python")


@pytest.fixture
def without_pytest(python_alone, monkeypatch):
    """The project's tests run on unittest: pytest's start would be most of each run."""
    monkeypatch.setenv("VIBEBOT_PYTHON", python_alone)
