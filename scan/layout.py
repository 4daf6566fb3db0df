"""The layout rules alone, and the advice that follows from their findings."""

from collections.abc import Iterable, Sequence

from vibebot.scan.finding import Finding
from vibebot.scan.registry import RULES
from vibebot.scan.run import detect_in_change
from vibebot.scan.settings import ScanSettings
from vibebot.scan.source.change import Change
from vibebot.scan.source.codebase import Codebase
from vibebot.scan.source.snapshot import Overlay

_LAYOUT_RULES = [rule for rule in RULES.values() if rule.advice]


def layout_findings(change: Change, settings: ScanSettings) -> list[Finding]:
    """The layout findings that the change introduced, worst first."""
    return list(detect_in_change(change, _LAYOUT_RULES, settings))


def existing_findings(
    codebase: Codebase, paths: Iterable[str], settings: ScanSettings
) -> list[Finding]:
    """Every layout finding in these files, however old."""
    everything = Change(Codebase(Overlay({})), codebase, dict.fromkeys(paths))
    return layout_findings(everything, settings)


def next_move(findings: Sequence[Finding]) -> str:
    """The one thing to do about the worst layout finding, or "" if there is none."""
    moves = (
        rule.advice.format(path=found.path, name=found.name)
        for rule in _LAYOUT_RULES
        for found in findings
        if found.rule == rule.name
    )
    return next(moves, "")
