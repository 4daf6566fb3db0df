"""The layout of the whole project: report it, and split what can be split."""

from dataclasses import replace
from typing import TYPE_CHECKING

from vibebot.checks import Checked
from vibebot.conclude import Interrupted, build_report
from vibebot.report.types import Report
from vibebot.scan.filters.silence import has_noqa
from vibebot.scan.finding import Finding, with_ids
from vibebot.scan.layout import existing_findings
from vibebot.scan.registry import RULES
from vibebot.scan.source.codebase import Codebase
from vibebot.workspace import Workspace

if TYPE_CHECKING:
    from vibebot.gate.gate import Gate
    from vibebot.repair.split import Splits


def review_layout(workspace: Workspace, fix: bool) -> Report:
    workspace.progress("Scanning the layout")
    findings = _findings(workspace, workspace.change.head)
    checked = Checked(workspace.change, tuple(findings))
    if not (fix and findings):
        return build_report(workspace, checked, answer="" if findings else "No layout problems.")
    from vibebot.gate.gate import Gate

    gate = Gate(workspace, Checked(workspace.change))
    declined: dict[str, str] = {}
    try:
        _split_all(gate, declined)
    except KeyboardInterrupt:
        raise Interrupted(workspace, checked, gate.accepted) from None
    return build_report(workspace, replace(checked, notices=(*declined.values(),)), gate.accepted)


def _findings(workspace: Workspace, codebase: Codebase) -> list[Finding]:
    everything = existing_findings(codebase, codebase.modules, workspace.settings)
    found = [f for f in everything if workspace.in_scope(f.path) and not has_noqa(codebase, f)]
    named = {(f.rule, f.path): f for f in with_ids(found, codebase.source)}
    return [named[each.rule, each.path] for each in found]


def _split_all(gate: "Gate", declined: dict[str, str]) -> None:
    """One run of the tests proves all the splits. If it fails, the first half is tried.

    Each split shrinks a module or cuts a cycle, and a refusal is final, so this ends.
    """
    while planned := _planned(gate, declined):
        while planned[1:] and not gate.submit(*(s.best for s in planned if s.best)).proof:
            del planned[len(planned) // 2 :]
        if not planned[1:] and (reason := planned[0].submit()):
            declined[planned[0].finding.id] = f"No split for {planned[0].finding.path}: {reason}"


def _planned(gate: "Gate", declined: dict[str, str]) -> list["Splits"]:
    """A split for each finding, each made on top of those before it."""
    from vibebot.repair.split import Splits

    workspace, change, planned = gate.workspace, gate.change, list[Splits]()
    while True:
        for finding in _findings(workspace, change.head):
            if RULES[finding.rule].repair != "split" or finding.id in declined:
                continue
            workspace.progress(f"Planning split {len(gate.accepted) + len(planned) + 1}")
            splits = Splits(gate, change, finding, workspace.open_model())
            if splits.best:
                planned.append(splits)
                change = change.patched(splits.best.files)
                break
            declined[finding.id] = f"No split for {finding.path}: {splits.reasons[0]}"
        else:
            return planned
