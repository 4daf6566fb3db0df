"""Run the tests that reach a change, and make a finding of each cause of failure."""

import re
from collections.abc import Sequence
from dataclasses import replace

from vibebot.checks import Checked
from vibebot.report.plain import count
from vibebot.scan.finding import FailedTests, Failure, Finding
from vibebot.scan.rule import Rule
from vibebot.scan.source.change import Change
from vibebot.workspace import Workspace

MAX_TEST_FINDINGS = 10


def run_tests(workspace: Workspace, checked: Checked) -> Checked:
    if not workspace.settings.enabled("test-failure"):
        return checked
    from vibebot.runner import trace_cache
    from vibebot.runner.narrowing import examine_narrowly
    from vibebot.runner.outcome import UNREACHED
    from vibebot.runner.selection import changed_paths, select_tests

    paths = list(filter(workspace.in_scope, changed_paths(checked.change)))
    reached = select_tests(checked.change, paths, workspace.settings.tests)
    selected = {f: reached[f] for f in reached if workspace.settings.enabled("test-failure", f)}
    if reached and not selected:
        return checked
    # A trace may show that a test reads a file which no code names.
    if not (selected or (paths and trace_cache.exists(workspace.checkout))):
        return replace(checked, tests=UNREACHED)
    files = count(len(selected), "test file")
    workspace.progress(f"Running the tests that reach the change ({files})")
    outcome = examine_narrowly(workspace.open_runner(), checked.change, paths, selected)
    return replace(checked, tests=outcome)


def is_wanted(workspace: Workspace, rule: Rule, path: str) -> bool:
    """For a rule that needs to see inside the tests, which a custom command does not allow."""
    settings = workspace.settings
    is_on = settings.enabled(rule.name, path) and not settings.excluded(path)
    return is_on and workspace.in_scope(path) and not settings.tests.command


def blame_failures(workspace: Workspace, checked: Checked) -> Checked:
    """A test that runs into an error of the scan's needs no finding of its own."""
    left = _unexplained(workspace, checked)
    found: list[Finding] = []
    while left:
        found.append(explain(workspace, checked.change, left, len(found)))
        left = [each for each in left if each not in failed_tests(found[-1])]
    return replace(checked, findings=(*checked.findings, *found))


def unblamed(workspace: Workspace, checked: Checked) -> tuple[Finding, ...]:
    """One finding, at the test's own line, for the failures whose cause is still to be found."""
    left = _unexplained(workspace, checked)
    return (explain(workspace, checked.change, left, MAX_TEST_FINDINGS),) if left else ()


def _unexplained(workspace: Workspace, checked: Checked) -> list[Failure]:
    errors = [f for f in checked.findings if f.severity == "error" and workspace.in_scope(f.path)]
    blamed = {each.test for found in checked.findings for each in failed_tests(found)}
    scanned = [error for error in errors if not error.evidence]
    failures = (
        f for f in (checked.tests.failures if checked.tests else ()) if f.test not in blamed
    )
    return [each for each in failures if not any(runs_into(each, error) for error in scanned)]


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
