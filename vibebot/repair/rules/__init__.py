"""Fixes that need no model: the evidence in the code and the diff allows one answer only."""

from dataclasses import dataclass

from vibebot.checks import SCANS, run_checks
from vibebot.gate.gate import Gate
from vibebot.gate.patch import Patch
from vibebot.repair import is_slip
from vibebot.repair.rules.propose import Proposer
from vibebot.scan.finding import Severity


@dataclass(frozen=True)
class RuleOutcome:
    """`withheld` are stacked on `gate.change`: they clear their findings but leave tests failing.

    `hints` holds, by finding id, a sentence on the possible answers where none was certain.
    """

    withheld: list[Patch]
    hints: dict[str, str]


def repair_by_rule(gate: Gate, severity: Severity = "error") -> RuleOutcome:
    """Submit all fixes together, which takes one test run. If that fails, submit each alone."""
    workspace = gate.workspace
    proposer = Proposer(
        lambda change: run_checks(workspace, change, SCANS).findings, workspace.checker, severity
    )
    mendable = (found for found in gate.findings if severity == "error" or is_slip(found))
    wanted = {found.id for found in mendable if gate.workspace.in_scope(found.path)}
    patches = proposer.propose(gate.change, gate.findings, wanted)
    if len(patches) > 1 and gate.submit(*patches).proof:
        return RuleOutcome([], proposer.hints)
    failing: set[str] = set()
    for n, patch in enumerate(patches):
        # The later ones include the edits of those before them, which may have been refused.
        alone = proposer.propose(gate.change, gate.findings, patch.fixes) if n else [patch]
        if not alone or (verdict := gate.submit(*alone)).proof:
            continue
        if verdict.failures:
            failing.update(patch.fixes)
        else:
            refusal = f'The fix "{patch.title}" was refused: {verdict.reason}'
            proposer.hints |= dict.fromkeys(patch.fixes, refusal)
    withheld = proposer.propose(gate.change, gate.findings, failing)
    return RuleOutcome(withheld, proposer.hints)
