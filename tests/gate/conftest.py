import os
import shutil
import sys
import venv
from contextlib import ExitStack

import pytest

from tests.helpers import change
from vibebot.gate.gate import Gate
from vibebot.runner.settings import SandboxSettings, TestSettings
from vibebot.scan.run import scan
from vibebot.scan.settings import ScanSettings


@pytest.fixture(autouse=True)
def no_active_environment(monkeypatch):
    for name in ("VIRTUAL_ENV", "CONDA_PREFIX", "UV_PROJECT_ENVIRONMENT", "VIBEBOT_PYTHON"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(scope="session")
def bare_python(tmp_path_factory):
    """An interpreter without pytest. TEST_PYTHON in the environment picks another."""
    if other := os.environ.get("TEST_PYTHON"):
        return shutil.which(other)
    folder = tmp_path_factory.mktemp("bare")
    venv.create(folder, symlinks=True)
    return str(folder / "bin" / "python")


@pytest.fixture(scope="session")
def python_with_pytest():
    return os.environ.get("TEST_PYTHON_WITH_PYTEST", sys.executable)


@pytest.fixture(params=["unittest", "pytest"])
def either_python(request, bare_python, python_with_pytest):
    return bare_python if request.param == "unittest" else python_with_pytest


@pytest.fixture
def open_gate(tmp_path, bare_python):
    """Opens a gate on the change that `edits` make to the files `before`, or on a ready change."""
    with ExitStack() as stack:

        def opened(
            before, edits=None, *, scanned=False, scope=(), command="", timeout=60, **sandbox
        ):
            diff, workdir = before if edits is None else change(before, edits), tmp_path / "work"
            workdir.mkdir(exist_ok=True)
            gate = Gate(
                diff,
                scan(diff, ScanSettings(), workdir).findings if scanned else (),
                checkout=sandbox.pop("checkout", None),
                workdir=workdir,
                scope=scope,
                scan_settings=ScanSettings(),
                tests=TestSettings(command, timeout),
                sandbox=SandboxSettings(**{"python": bare_python} | sandbox),
                progress=lambda message: None,
            )
            return stack.enter_context(gate)

        yield opened
