"""The review: check the diff, repair what it broke, and report."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from vibebot.checks import SCANS, STATIC, Check, Checked
from vibebot.checks.confirmation import withdraw_executed
from vibebot.checks.loading import load_changed_code
from vibebot.checks.tests import blame_failures, run_tests, start_tests, unblamed, unconfirmed
from vibebot.conclude import Interrupted, build_report, report_findings
from vibebot.git.target import Comparison
from vibebot.mode import Mode, Repairer
from vibebot.repair import is_slip
from vibebot.report.types import Report
from vibebot.scan.finding import Failure, Finding, Skipped
from vibebot.scan.registry import RULES
from vibebot.workspace import Options, Workspace, open_workspace

if TYPE_CHECKING:
    from vibebot.gate.patch import Proven

_LOADING = ("package:", "load", "environment")


def checks_for(mode: Mode) -> tuple[Check, ...]:
    if not mode.runs_code:
        return STATIC
    checks = start_tests, *SCANS, load_changed_code, run_tests, withdraw_executed, blame_failures
    if not mode.whole_tests:
        return checks
    from vibebot.checks.unchecked import note_unchecked_lines
    from vibebot.checks.unexecuted import note_unexecuted_lines
    from vibebot.checks.weakened import find_weakened_tests

    return *checks, find_weakened_tests, note_unexecuted_lines, note_unchecked_lines


def review(options: Options) -> Report:
    """Raises Interrupted, with what was found, on Ctrl-C."""
    with open_workspace(options) as workspace:
        checked = _check(workspace, checks_for(options.does))
        return _without_the_base(workspace, checked) or _repaired(workspace, checked)


def _repaired(workspace: Workspace, checked: Checked) -> Report:
    return build_report(workspace, *repair(workspace, checked, workspace.options.does.repairers))


def _without_the_base(merge: Workspace, checked: Checked) -> Report | None:
    """A review of the branch alone, if the base's newer commits keep its tests from starting.

    That happens when the base needs a library that was not installed for the branch.
    """
    target, tests = merge.target, checked.tests
    if not (target.merged_with and tests and any(gap.startswith(_LOADING) for gap in tests.gaps)):
        return None
    if any(found.severity == "error" for found in checked.findings):
        return None
    comparison = Comparison(str(target.base_commit), str(target.head_commit))
    with open_workspace(replace(merge.options, comparison=comparison)) as branch:
        alone = _check(branch, checks_for(branch.options.does))
        if alone.tests and alone.tests.gaps:
            return None
        why = f"the merge with {target.merged_with[:7]}, whose tests cannot run: {tests.reason}"
        return _repaired(branch, replace(alone, skipped=(*alone.skipped, Skipped(".", why))))


def _check(workspace: Workspace, checks: Sequence[Check]) -> Checked:
    """Run `checks`, and show findings as they come, a failed test even before it is confirmed."""
    checked = certain = Checked(workspace.change)
    pending: list[Finding] = []

    def show() -> Checked:
        so_far = replace(certain, findings=(*certain.findings, *(() if certain.tests else pending)))
        if workspace.options.found:
            serious = [found for found in so_far.findings if found.severity != "note"]
            workspace.options.found(report_findings(workspace, serious))
        return so_far

    def test_failed(failure: Failure) -> None:
        pending.append(unconfirmed(workspace.change, failure))
        show()

    workspace.test_failed = test_failed
    try:
        for check in checks:
            checked = check(workspace, checked)
            # Until the last scan is done, importing may still refute a finding with a question.
            is_open = check in SCANS[:-1]
            settled = tuple(f for f in checked.findings if not (is_open and f.question))
            certain = replace(checked, findings=settled + unblamed(workspace, checked))
            show()
    except KeyboardInterrupt:
        workspace.repository.close()  # Its readers got the signal too, and will start anew.
        raise Interrupted(workspace, show()) from None
    return checked


def repair(
    workspace: Workspace, checked: Checked, repairers: Collection[Repairer]
) -> tuple[Checked, Sequence["Proven"]]:
    """The findings with what repair learned of them, and the patches that passed the gate."""
    found = [finding for finding in checked.findings if workspace.in_scope(finding.path)]
    broken = any(finding.severity == "error" or is_slip(finding) for finding in found)
    tangled = "split" in repairers and any(
        RULES[finding.rule].repair == "split" for finding in found
    )
    if not (repairers and (broken or tangled)):
        return checked, ()
    from vibebot.gate.gate import Gate
    from vibebot.repair.ladder import Ladder

    gate = Gate(workspace, checked)
    try:
        return Ladder(gate, checked, repairers).climb(), gate.accepted
    except KeyboardInterrupt:
        raise Interrupted(workspace, checked, gate.accepted) from None
