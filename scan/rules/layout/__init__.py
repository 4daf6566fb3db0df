"""Warnings about how the code is arranged. They advise, and never block."""

from collections.abc import Iterable, Sequence

from vibebot.scan.finding import Finding
from vibebot.scan.rules.layout.crowded import crowded_folders
from vibebot.scan.rules.layout.cycles import import_cycles
from vibebot.scan.rules.layout.god import god_modules
from vibebot.scan.rules.layout.untested import untested_modules
from vibebot.scan.settings import ScanSettings
from vibebot.scan.source.change import Change
from vibebot.scan.source.codebase import Codebase
from vibebot.scan.source.snapshot import Overlay

# Worst first, each with the move that answers it.
_RULES = {
    "import-cycle": (import_cycles, "Move what {path} and {name} share into a module of its own."),
    "god-module": (god_modules, "Move one group of related definitions out of {path}."),
    "crowded-folder": (crowded_folders, "Gather related modules of {name} into a subpackage."),
    "untested-module": (untested_modules, "Add a test that imports {name}."),
}


def layout_findings(change: Change, settings: ScanSettings) -> list[Finding]:
    """What the change introduced against every parent, worst first."""
    findings = _against_base(change, settings)
    for other in change.other_parents if findings else ():
        also_new = {(found.rule, found.name) for found in _against_base(other, settings)}
        findings = [found for found in findings if (found.rule, found.name) in also_new]
    return findings


def existing_findings(
    codebase: Codebase, paths: Iterable[str], settings: ScanSettings
) -> list[Finding]:
    """Every finding in these files, however old."""
    nothing = Codebase(Overlay({}))
    return _against_base(Change(nothing, codebase, dict.fromkeys(paths)), settings)


def next_move(findings: Sequence[Finding]) -> str:
    """The one thing to do about the worst layout finding, or "" if there is none."""
    moves = (
        move.format(path=found.path, name=found.name)
        for rule, (_, move) in _RULES.items()
        for found in findings
        if found.rule == rule
    )
    return next(moves, "")


def _against_base(change: Change, settings: ScanSettings) -> list[Finding]:
    paths = sorted(p for p in change.changed if p.endswith(".py") and not settings.excluded(p))
    change.head.load(paths)
    change.base.load(filter(None, map(change.old_path, paths)))
    rules = (find for rule, (find, _) in _RULES.items() if settings.enabled(rule))
    return [found for find in rules for found in find(change, paths, settings)]
