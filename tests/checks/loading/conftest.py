import sys

import pytest

from tests.helpers import change
from tests.runner.conftest import bare_python, no_active_environment, workspace_of  # noqa: F401
from vibebot.checks import Checked
from vibebot.checks.loading import load_changed_code


@pytest.fixture
def load(workspace_of):  # noqa: F811
    """What loading alone makes of `edits` to the files `before`."""

    def checked(before, edits):
        workspace = workspace_of(change(before, edits), python=sys.executable)
        if not workspace.runner.workers.isolation.stops_drivers:
            pytest.skip("no sandbox here stops a driver")
        return load_changed_code(workspace, Checked(workspace.change))

    return checked


@pytest.fixture
def expect(load):
    """Assert that just the lines marked `#! error` or `#! warning` are reported, and as that."""

    def findings(before, edits, unchecked=()):
        checked = load(before, edits)
        head = checked.change.head
        marked = {
            (path, number, line.partition("#! ")[2].split()[0])
            for path in head.snapshot.files
            for number, line in enumerate(head.text(path).splitlines(), 1)
            if "#! " in line
        }
        found = [(each.path, each.line, each.severity) for each in checked.findings]
        assert sorted(found) == sorted(marked), (checked.findings, checked.skipped)
        assert sorted(each.path for each in checked.skipped) == sorted(unchecked), checked.skipped
        return checked.findings

    return findings
