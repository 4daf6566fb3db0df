import os
import shutil
import sys
from contextlib import ExitStack, closing
from functools import partial

import pytest

from tests.helpers import change
from vibebot.checks import run_checks
from vibebot.checks.tests import run_tests as tests_check
from vibebot.checks.tests import start_tests
from vibebot.errors import CannotRun
from vibebot.runner.runner import Runner
from vibebot.runner.sandbox import isolation, landlock
from vibebot.runner.sandbox.isolation import Isolation, available_isolation
from vibebot.runner.settings import SandboxSettings, TestSettings
from vibebot.settings import ProjectSettings
from vibebot.workspace import Options, Workspace

NO_PLUGINS = "PYTEST_DISABLE_PLUGIN_AUTOLOAD"


@pytest.fixture(autouse=True)
def no_active_environment(monkeypatch):
    for name in ("VIRTUAL_ENV", "CONDA_PREFIX", "UV_PROJECT_ENVIRONMENT", "VIBEBOT_PYTHON"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(scope="session")
def bare_python(python_alone):
    """An interpreter without pytest. TEST_PYTHON in the environment picks another."""
    return shutil.which(other) if (other := os.environ.get("TEST_PYTHON")) else python_alone


@pytest.fixture(scope="session")
def python_with_pytest():
    return os.environ.get("TEST_PYTHON_WITH_PYTEST", sys.executable)


@pytest.fixture(params=["unittest", "pytest"])
def either_python(request, bare_python, python_with_pytest):
    return bare_python if request.param == "unittest" else python_with_pytest


@pytest.fixture
def workspace_of(tmp_path, bare_python, monkeypatch):
    """For the change that `edits` make to the files `before`, or a ready change. It has no git."""
    monkeypatch.setenv(NO_PLUGINS, "1")
    with ExitStack() as stack:

        def opened(before, edits=None, *, scope=(), command="", timeout=60, mode="full", **sandbox):
            diff, workdir = before if edits is None else change(before, edits), tmp_path / "work"
            workdir.mkdir(exist_ok=True)
            tests, checkout = (
                TestSettings(command, timeout, quick_seconds=120),
                sandbox.pop("checkout", None),
            )
            # Loading our own pytest's plugins takes longer than all the rest of a run.
            has_plugins = "pytest.ini" in diff.head.snapshot.files
            spared = {} if has_plugins else {"pass_env": (NO_PLUGINS,)}
            walls = SandboxSettings(**{"python": bare_python} | spared | sandbox)
            runner = stack.enter_context(closing(Runner(diff, checkout, workdir, tests, walls)))
            settings, options = ProjectSettings(tests=tests), Options(mode=mode)
            return Workspace(
                options, None, None, diff, frozenset(scope), settings, [], workdir, stack, runner
            )

        yield opened


@pytest.fixture
def run_tests(workspace_of):
    def outcome(*change, **settings):
        workspace = workspace_of(*change, **settings)
        return run_checks(workspace, workspace.change, [start_tests, tests_check]).tests

    return outcome


LEVELS = ["bubblewrap", "landlock", "landlock without namespaces", "sandbox-exec", "audit-hook"]


@pytest.fixture(params=LEVELS)
def mechanism(request, monkeypatch):
    name, _, limited = request.param.partition(" ")
    if limited:
        kinds = {False: [Isolation(name, "audited")], True: [Isolation(name, "open")]}
        monkeypatch.setattr(isolation, "_candidates", kinds.get)
        # As on Ubuntu 24.04, whose Landlock knows nothing of Unix sockets.
        monkeypatch.setattr(landlock, "abi", partial(min, landlock.abi(), 4))
    try:
        available_isolation(SandboxSettings(mechanism=name))
    except CannotRun as error:
        if os.environ.get("CI") and (name == "sandbox-exec") == (sys.platform == "darwin"):
            raise
        pytest.skip(str(error))
    return name
