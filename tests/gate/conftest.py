import pytest

from tests.runner.conftest import *  # noqa: F403
from vibebot.checks import run_checks, run_scan
from vibebot.checks.tests import run_tests as tests_check
from vibebot.checks.tests import start_tests
from vibebot.gate.gate import Gate


@pytest.fixture
def open_gate(workspace_of):
    def opened(*change, scanned=False, tested=False, **settings):
        workspace = workspace_of(*change, **settings)
        checks = [run_scan] * scanned + [start_tests, tests_check] * tested
        return Gate(workspace, run_checks(workspace, workspace.change, checks))

    return opened
