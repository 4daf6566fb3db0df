"""The review: check the diff, repair what it broke, and report."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from vibebot.checks import SCANS, STATIC, Check, Checked, run_checks
from vibebot.checks.migrations import check_migrations
from vibebot.checks.tests import blame_failures, run_tests
from vibebot.conclude import build_report
from vibebot.repair import Repairer, is_slip
from vibebot.report.types import Report
from vibebot.scan.registry import RULES
from vibebot.workspace import ModeName, Options, Workspace, open_workspace

if TYPE_CHECKING:
    from vibebot.gate.patch import Proven


@dataclass(frozen=True)
class Mode:
    checks: tuple[Check, ...]
    repairers: tuple[Repairer, ...]


TESTS = (check_migrations, run_tests, blame_failures)
MODES: dict[ModeName, Mode] = {
    "scan-only": Mode(STATIC, ()),
    "quick": Mode(SCANS, ("rules",)),
    "no-model": Mode((*SCANS, *TESTS), ("rules", "search", "split")),
    "full": Mode((*SCANS, *TESTS), ("rules", "search", "model", "split")),
}


def review(options: Options) -> Report:
    mode = MODES[options.mode]
    with open_workspace(options) as workspace:
        checked = run_checks(workspace, workspace.change, mode.checks)
        checked, fixes = repair(workspace, checked, mode.repairers)
        return build_report(workspace, checked, fixes)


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
    return Ladder(gate, checked, repairers).climb(), gate.accepted
