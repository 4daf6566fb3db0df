"""The layout of the whole project: report it, and split what can be split."""

from dataclasses import replace
from typing import TYPE_CHECKING

from vibebot.checks import Checked
from vibebot.conclude import build_report
from vibebot.report.types import Report
from vibebot.scan.filters.silence import has_noqa
from vibebot.scan.finding import Finding, with_ids
from vibebot.scan.layout import existing_findings
from vibebot.scan.registry import RULES
from vibebot.scan.source.codebase import Codebase
from vibebot.workspace import Workspace

if TYPE_CHECKING:
    from vibebot.gate.gate import Gate


def review_layout(workspace: Workspace, fix: bool) -> Report:
    workspace.progress("Scanning the layout")
    findings = _findings(workspace, workspace.change.head)
    checked = Checked(workspace.change, tuple(findings))
    if not (fix and findings):
        return build_report(workspace, checked, answer="" if findings else "No layout problems.")
    from vibebot.gate.gate import Gate

    gate = Gate(workspace, Checked(workspace.change))
    notices = _split_all(gate, findings)
    return build_report(workspace, replace(checked, notices=tuple(notices)), gate.accepted)


def _findings(workspace: Workspace, codebase: Codebase) -> list[Finding]:
    everything = existing_findings(codebase, codebase.modules, workspace.settings)
    found = [f for f in everything if workspace.in_scope(f.path) and not has_noqa(codebase, f)]
    named = {(f.rule, f.path): f for f in with_ids(found, codebase.source)}
    return [named[each.rule, each.path] for each in found]


def _split_all(gate: "Gate", findings: list[Finding]) -> list[str]:
    """Each split shrinks a module or cuts a cycle, and a refusal is final, so this ends."""
    from vibebot.repair.split import suggest_split

    declined: dict[str, str] = {}
    while waiting := [
        f for f in findings if RULES[f.rule].repair == "split" and f.id not in declined
    ]:
        finding = waiting[0]
        if reason := suggest_split(gate, finding, gate.workspace.open_model()):
            declined[finding.id] = f"No split for {finding.path}: {reason}"
        else:
            findings = _findings(gate.workspace, gate.change.head)
    return list(declined.values())
