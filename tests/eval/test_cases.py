"""The bundled cases are what they claim to be."""

import subprocess
import sys

import pytest

from tests.helpers import Repo, change
from vibebot.eval.playground import bundled
from vibebot.eval.repairs import MODULE, Bug, Split, all_bugs
from vibebot.scan.layout import layout_findings
from vibebot.scan.settings import ScanSettings


def passes(folder, files):
    Repo(folder).write(files)
    command = [sys.executable, "-S", "-B", "-m", "unittest"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert "Ran 0" not in done.stderr and "ImportError" not in done.stderr
    return done.returncode == 0


def test_most_bugs_are_meant_for_the_model():
    names = {bug.name for bug in all_bugs()}
    assert 30 <= len(names) == len(all_bugs()) <= 2 * len(bundled(Bug, "bugs.toml"))


@pytest.mark.parametrize("bug", all_bugs(), ids=lambda bug: bug.name)
@pytest.mark.slow
def test_bug_fails_and_its_fix_passes(bug, tmp_path):
    assert bug.buggy.count(bug.wrong) == 1
    assert not set(bug.hidden.splitlines()) & set(bug.visible.splitlines())
    assert not passes(tmp_path, bug.base | bug.edits)
    assert passes(tmp_path, {MODULE: bug.buggy.replace(bug.wrong, bug.right)} | bug.all_tests)


@pytest.mark.parametrize("split", bundled(Split, "splits.toml"), ids=lambda split: split.name)
def test_split_works_and_needs_splitting(split, tmp_path):
    assert passes(tmp_path, split.base | split.edits | split.all_tests)
    found = layout_findings(change(split.base, split.edits), ScanSettings(max_module_definitions=7))
    assert [finding.rule for finding in found] in (["god-module"], ["import-cycle"])
