"""Run the tests that reach a change, and make a finding of each cause of failure."""

import ast
import re
import time
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from vibebot.checks import Checked
from vibebot.errors import CannotRun
from vibebot.report.plain import count
from vibebot.scan.finding import FailedTests, Failure, Finding
from vibebot.scan.rule import Rule
from vibebot.scan.rules.run_time import UNCHECKED_LINES, UNEXECUTED_LINES
from vibebot.scan.source.change import Change
from vibebot.workspace import Workspace

if TYPE_CHECKING:
    from vibebot.runner.tally import Outcome
    from vibebot.runner.verdict import Examination

MAX_TEST_FINDINGS = 10


def start_tests(workspace: Workspace, checked: Checked) -> Checked:
    """Start the tests. They run beside the next checks, until `run_tests` waits for them."""
    from vibebot.runner.edits import changes_behaviour
    from vibebot.runner.selection import changed_paths

    change, seconds = checked.change, workspace.settings.tests.quick_seconds
    paths = sorted(filter(workspace.in_scope, changed_paths(change)))
    deadline = 0 if workspace.options.does.whole_tests else time.time() + seconds
    if deadline:  # With no base, no failure could be confirmed.
        may_try = seconds and change.base.snapshot.files
        paths = [path for path in paths if may_try and changes_behaviour(change, path)]
    if not workspace.settings.enabled("test-failure") or (deadline and not paths):
        return checked
    try:
        started, outcome = _begin(workspace, change, paths, deadline)
    except CannotRun as error:
        if not deadline:
            raise
        from vibebot.runner.tally import Outcome

        started, outcome = None, Outcome("skipped", 0, str(error))  # No commit waits for that.
    return replace(checked, started=started, tests=outcome)


def run_tests(workspace: Workspace, checked: Checked) -> Checked:
    if (started := checked.started) is None:
        return checked
    files = count(len(started.selected), "test file")
    workspace.progress(f"Running the tests that reach the change ({files})")
    return replace(checked, tests=started.finish(), started=None)


def _begin(
    workspace: Workspace, change: Change, paths: Collection[str], deadline: float
) -> "tuple[Examination | None, Outcome | None]":
    """Return the started tests, or an outcome if none can run, or neither if they are off."""
    from vibebot.runner.selection import anchors, has_tests, select_tests

    settings, code = workspace.settings, next((p for p in paths if p.endswith(".py")), None)
    if code and has_tests(change.head):
        workspace.open_runner().warm_up(code)
    reached = select_tests(change, paths, settings.tests, hurry=bool(deadline))
    selected = {f: why for f, why in reached.items() if settings.enabled("test-failure", f)}
    if not selected and (reached or deadline):
        return None, None
    from vibebot.runner.tally import UNREACHED, Outcome
    from vibebot.runner.verdict import Examination

    if not (selected or anchors(change, paths)):
        return None, UNREACHED
    runner = workspace.open_runner()
    if deadline and not runner.workers.isolation.stops_drivers:
        return None, Outcome("skipped", 0, "no sandbox here can keep them from every server")
    has_mutants = settings.enabled(UNCHECKED_LINES.name) and settings.tests.mutant_seconds != 0
    wants_lines, tell = (
        has_mutants or settings.enabled(UNEXECUTED_LINES.name),
        workspace.test_failed,
    )
    return Examination(runner, change, paths, selected, deadline, wants_lines, tell), None


def completed_lines(
    workspace: Workspace, change: Change, paths: Collection[str]
) -> dict[str, set[int]]:
    """The lines of `paths` that one of the likeliest tests executed, with no exception on them."""
    from vibebot.runner.scout import Forecast
    from vibebot.runner.selection import select_tests

    tests = workspace.settings.tests
    selected = select_tests(change, paths, tests, hurry=True) if tests.quick_seconds else {}
    if not (selected and workspace.open_runner().workers.isolation.stops_drivers):
        return {}
    runner, found = workspace.open_runner(), {path: set[int]() for path in paths}
    scout = Forecast(runner, change, paths, selected).scout(time.time() + tests.quick_seconds)
    assert scout
    run = runner.run(change.head, replace(scout, trace=tuple(paths)))
    for result in () if run.problem else run.results.values():
        for path in found.keys() & result.executed.keys() if result.status == "passed" else ():
            found[path].update(result.executed[path])
    for path, raised in run.raised.items():
        source = change.head.source(path)
        # Python may put an exception on any line of its statement.
        for node in ast.walk(source.tree) if path in found and source and source.tree else ():
            if isinstance(node, ast.expr | ast.stmt) and not hasattr(node, "body"):
                lines = range(node.lineno, (node.end_lineno or node.lineno) + 1)
                found[path] -= set() if raised.isdisjoint(lines) else set(lines)
    return {path: lines - run.raised.get(path, set()) for path, lines in found.items()}


def unconfirmed(change: Change, failure: Failure) -> Finding:
    """A provisional warning for a test that has just failed, before it is blamed."""
    from vibebot.checks.culprit import failure_finding

    message = f"{failure.test} failed, which is not yet confirmed: {failure.summary}"
    found = failure_finding(change, FailedTests((failure,)), None)
    return replace(found, severity="warning", message=message)


def is_wanted(workspace: Workspace, rule: Rule, path: str) -> bool:
    """Whether `rule` applies to `path`. It needs traces, which a custom command does not give."""
    settings = workspace.settings
    is_on = settings.enabled(rule.name, path) and not settings.excluded(path)
    return is_on and workspace.in_scope(path) and not settings.tests.command


def blame_failures(workspace: Workspace, checked: Checked) -> Checked:
    """Add a finding for each cause of failure that the scan has not already reported."""
    left = _unexplained(workspace, checked)
    found: list[Finding] = []
    searches = 0
    while left:
        new = explain(workspace, checked.change, left, len(found), searches)
        searches += 1
        left = [each for each in left if each not in failed_tests(new)]
        twin = next((f for f in found if (f.path, f.line) == (new.path, new.line)), None)
        found = [_joined(checked.change, f, new) if f is twin else f for f in found]
        found += [] if twin else [new]
    return replace(checked, findings=(*checked.findings, *found))


def _joined(change: Change, first: Finding, second: Finding) -> Finding:
    from vibebot.checks.culprit import failure_finding

    assert first.evidence
    evidence = replace(first.evidence, failures=(*failed_tests(first), *failed_tests(second)))
    return failure_finding(change, evidence, (first.path, first.line))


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
    workspace: Workspace,
    change: Change,
    failures: Sequence[Failure],
    found_so_far: int,
    searches: int = 0,
) -> Finding:
    """The finding for the first failure and its like. Past the limit, one finding takes all.

    Each earlier finding or search halves the time, so all of them share one budget.
    """
    from vibebot.checks.culprit import failure_finding, find_culprit

    if found_so_far >= MAX_TEST_FINDINGS:
        return failure_finding(change, FailedTests(tuple(failures)), None)
    workspace.progress(f"Looking for what broke {failures[0].test}")
    seconds = workspace.options.does.blame_seconds * 0.5 ** max(found_so_far, searches)
    return find_culprit(workspace.open_runner(), change, failures, seconds)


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
