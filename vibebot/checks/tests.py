"""Run the tests that reach a change, and make a finding of each cause of failure."""

import re
from collections.abc import Sequence
from dataclasses import replace

from vibebot.checks import Checked
from vibebot.report.plain import count
from vibebot.scan.finding import FailedTests, Failure, Finding
from vibebot.scan.source.change import Change
from vibebot.workspace import Workspace

MAX_TEST_FINDINGS = 10


def run_tests(workspace: Workspace, checked: Checked) -> Checked:
    if not workspace.settings.enabled("test-failure"):
        return checked
    from vibebot.runner.outcome import Outcome, examine
    from vibebot.runner.selection import changed_paths, select_tests

    paths = list(filter(workspace.in_scope, changed_paths(checked.change)))
    selected = select_tests(checked.change, paths, workspace.settings.tests)
    if not selected:
        return replace(checked, tests=Outcome("none", 0, "no test reaches this change"))
    files = count(len(selected), "test file")
    workspace.progress(f"Running the tests that reach the change ({files})")
    return replace(checked, tests=examine(workspace.open_runner(), checked.change, selected))


def blame_failures(workspace: Workspace, checked: Checked) -> Checked:
    """A test that runs into an error of the scan's needs no finding of its own."""
    errors = [f for f in checked.findings if f.severity == "error" and workspace.in_scope(f.path)]
    failures = checked.tests.failures if checked.tests else ()
    left = [each for each in failures if not any(runs_into(each, error) for error in errors)]
    found: list[Finding] = []
    while left:
        found.append(explain(workspace, checked.change, left, len(found)))
        left = [each for each in left if each not in failed_tests(found[-1])]
    return replace(checked, findings=(*checked.findings, *found))


def explain(
    workspace: Workspace, change: Change, failures: Sequence[Failure], found_so_far: int
) -> Finding:
    """The finding for the first failure and its like. Past the limit, one finding takes all."""
    from vibebot.checks.culprit import blame, failure_finding

    if found_so_far >= MAX_TEST_FINDINGS:
        return failure_finding(change, FailedTests(tuple(failures)), None)
    workspace.progress(f"Looking for what broke {failures[0].test}")
    return blame(workspace.open_runner(), change, failures)


def failed_tests(finding: Finding) -> tuple[Failure, ...]:
    return finding.evidence.failures if finding.evidence else ()


def runs_into(failure: Failure, error: Finding) -> bool:
    """Whether the test fails on an error that the scan found."""
    if (error.path, error.line) in failure.frames:
        return True
    if error.rule in ("syntax-error", "conflict-marker"):
        return error.path.rpartition("/")[2] in failure.summary + failure.output
    if error.rule == "missing-migration":  # The database lacks what the models expect.
        return bool(
            re.search(
                "OperationalError|ProgrammingError|NOT NULL|[Cc]onflicting migr", failure.summary
            )
        )
    word = error.name.rpartition(".")[2]
    return bool(word) and f"{word}'" in failure.summary and "AssertionError" not in failure.summary
