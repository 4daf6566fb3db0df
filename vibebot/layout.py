"""The layout of the whole project: report it, and split what can be split."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from vibebot.checks import Checked
from vibebot.conclude import Interrupted, build_report
from vibebot.report.types import Report
from vibebot.scan.filters.silence import has_noqa
from vibebot.scan.finding import Failure, Finding, with_ids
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
    """One run of the tests proves all the splits, and one more follows each that breaks a test.

    Each split shrinks a module or cuts a cycle, and a refusal is final, so this ends.
    """
    planned: list[Splits] = []
    while planned := _extended(gate, planned, declined):
        verdict = gate.submit(*(each.best for each in planned if each.best))
        if verdict.proof:
            return
        at = _first_to_break(gate, planned, verdict.failures) if planned[1:] else 0
        suspect, planned = planned[at or 0], planned[: at or 0]
        if at is None:  # No test tells which one is at fault, so the first is judged alone.
            if not suspect.submit():
                continue
        else:
            suspect.refuse(verdict)
        if suspect.best:
            planned.append(suspect)
        else:
            declined[suspect.finding.id] = suspect.notice


def _extended(gate: "Gate", planned: list["Splits"], declined: dict[str, str]) -> list["Splits"]:
    """`planned`, plus a split for each finding that remains, each on top of the one before."""
    from vibebot.repair.split import Splits

    workspace, change = gate.workspace, planned[-1].after if planned else gate.change
    for finding in _findings(workspace, change.head):
        if RULES[finding.rule].repair == "split" and finding.id not in declined:
            workspace.progress(f"Planning split {len(gate.accepted) + len(planned) + 1}")
            splits = Splits(gate, change, finding, workspace.open_model())
            if splits.best:
                return _extended(gate, [*planned, splits], declined)
            declined[finding.id] = splits.notice
    return planned


def _first_to_break(
    gate: "Gate", planned: list["Splits"], failures: Sequence[Failure]
) -> int | None:
    """The index of the first split that breaks the first of `failures`, or None if none does."""
    for index, splits in enumerate(planned if failures else ()):
        if gate.workspace.open_runner().trial(splits.after.head, {}, [failures[0].test]).failures:
            return index
    return None
