"""The scan: every rule, on what a change introduced."""

from collections.abc import Iterator
from pathlib import Path

from vibebot.scan.breaks import CodeScan
from vibebot.scan.checker.ty import OracleError
from vibebot.scan.filters.silence import has_noqa, is_sample, may_be_sample
from vibebot.scan.finding import Finding, ScanResult, Skipped, with_ids
from vibebot.scan.index.outline import outline
from vibebot.scan.rules.config import broken_config, is_config
from vibebot.scan.rules.conflicts import conflicts_in_text
from vibebot.scan.rules.cycles import circular_imports
from vibebot.scan.rules.layout import layout_findings
from vibebot.scan.rules.notes import note_findings
from vibebot.scan.rules.shadowing import shadowing_modules
from vibebot.scan.settings import ScanSettings
from vibebot.scan.source.change import Change
from vibebot.scan.source.codebase import UNDECODABLE, Codebase, is_test_code

_TEXT = (".md", ".rst", ".txt", ".cfg", ".ini", ".html", ".css", ".js", ".sh", ".sql", ".lock")


def scan(change: Change, settings: ScanSettings, workdir: Path) -> ScanResult:
    """Errors, then layout warnings with the worst first, then notes.

    `workdir` is a private folder. Scans that share it, one at a time, reuse the exported files.
    """
    errors, skipped = _errors(change, settings, workdir)
    for other in change.other_parents if errors else ():
        also_new = {_place(found) for found in _errors(other, settings, workdir)[0]}
        errors = [found for found in errors if _place(found) in also_new]
    errors.sort(key=lambda found: (found.severity, *_place(found)))
    findings = [
        found
        for found in (*errors, *layout_findings(change, settings), *note_findings(change))
        if settings.enabled(found.rule)
        and not settings.excluded(found.path)
        and not has_noqa(change.head, found)
    ]
    raising = {found.path for found in findings if found.rule == "circular-import"}
    findings = [f for f in findings if f.rule != "import-cycle" or f.path not in raising]
    order = {_place(found): n for n, found in enumerate(findings)}
    named = sorted(with_ids(findings, change.head.source), key=lambda found: order[_place(found)])
    return ScanResult(tuple(named), tuple(skipped))


def _errors(
    change: Change, settings: ScanSettings, workdir: Path
) -> tuple[list[Finding], list[Skipped]]:
    head = change.head
    code = CodeScan(change, settings, workdir)
    others = [p for p in change.changed if is_config(p) or p.endswith(_TEXT)]
    others = [path for path in others if not settings.excluded(path)]
    head.load(others)
    try:
        findings, crash = code.findings(), ""
    except OracleError as error:
        findings, crash = [], f"not checked, because {error}"
    except RecursionError:
        findings, crash = [], "not checked, because some of this code is nested too deeply"
    findings += _undecodable(change, code.paths)
    findings += circular_imports(change, code.paths)
    findings += shadowing_modules(change)
    reported = {found.path for found in findings}
    reasons = {path: _unchecked(head, path) or crash for path in code.paths if path not in reported}
    reasons |= {
        path: reason for path in others if is_config(path) and (reason := head.unreadable(path))
    }
    findings = [
        found
        for found in findings
        if not (found.rule == "undefined-name" and found.name in settings.builtins)
        and not is_sample(head, found.path)
    ]
    findings += (found for path in others for found in _new_faults(change, path))
    return findings, [Skipped(path, reason) for path, reason in sorted(reasons.items()) if reason]


def _unchecked(codebase: Codebase, path: str) -> str | None:
    if codebase.source(path) and not is_config(path) and outline(codebase, path) is None:
        return "it does not parse, so its names, imports and calls were not checked"
    return codebase.unreadable(path)


def _undecodable(change: Change, paths: list[str]) -> Iterator[Finding]:
    for path in paths:
        reason = change.head.unreadable(path) or ""
        if path.endswith(".py") and reason.startswith(UNDECODABLE):
            was_too = change.base.unreadable(change.old_path(path) or "")
            if not was_too and not may_be_sample(change.head, path):
                yield Finding("syntax-error", "error", path, 1, 1, f"This file is {reason}.")


def _new_faults(change: Change, path: str) -> list[Finding]:
    """In a file that is not Python. One that the diff adds among the tests may be meant so."""
    old, found = change.old_path(path), _faults(change.head, path)
    if not found or (old and _faults(change.base, old)):
        return []
    if old:
        return [] if is_test_code(path) and is_sample(change.head, path) else found
    return [] if is_test_code(path) or is_sample(change.head, path) else found


def _faults(codebase: Codebase, path: str) -> list[Finding]:
    source = codebase.source(path)
    if source is None:
        return []
    if not is_config(path):
        return conflicts_in_text(path, source)
    broken = broken_config(path, source)
    return (conflicts_in_text(path, source) or [broken]) if broken else []


def _place(found: Finding) -> tuple[str, int, int, str, str]:
    return found.path, found.line, found.column, found.rule, found.name
