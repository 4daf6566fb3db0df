"""The scan: every rule, on what a change introduced."""

from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from pathlib import Path

from vibebot.scan.breaks import CodeScan
from vibebot.scan.checker.ty import CheckerError
from vibebot.scan.failures import contained
from vibebot.scan.filters.silence import has_noqa, is_sample
from vibebot.scan.finding import SEVERITIES, Finding, ScanResult, Skipped, with_ids
from vibebot.scan.index.module import read_module
from vibebot.scan.registry import RULES
from vibebot.scan.rule import Rule
from vibebot.scan.rules.config import is_config
from vibebot.scan.settings import ScanSettings
from vibebot.scan.source.change import Change
from vibebot.scan.source.codebase import Codebase

_WEAKER = ("possibly-unbound", "unguarded-none", "stale-call", "stale-attribute")


def scan(change: Change, settings: ScanSettings, workdir: Path) -> ScanResult:
    """Errors, then warnings with those on the layout last, then notes.

    `workdir` is a private folder. Scans that share it, one at a time, reuse the exported files.
    """
    findings, skipped = _against_base(change, settings, workdir)
    for other in change.other_parents if findings else ():
        also_new = {_identity(found) for found in _against_base(other, settings, workdir)[0]}
        findings = [found for found in findings if _identity(found) in also_new]
    findings = [found for found in findings if not _is_silenced(change.head, found, settings)]
    raising = {found.path for found in findings if found.rule == "circular-import"}
    findings = [f for f in findings if f.rule != "import-cycle" or f.path not in raising]
    # These warnings add nothing to a line that has an error.
    taken = {(f.path, f.line) for f in findings if f.severity == "error"}
    findings = [f for f in findings if f.rule not in _WEAKER or (f.path, f.line) not in taken]
    order = {_place(found): n for n, found in enumerate(sorted(findings, key=_urgency))}
    named = sorted(with_ids(findings, change.head.source), key=lambda found: order[_place(found)])
    sure, doubts = (tuple(f for f in named if f.is_doubt == side) for side in (False, True))
    return ScanResult(sure, tuple(skipped), doubts)


def detect_in_change(
    change: Change,
    rules: Iterable[Rule],
    settings: ScanSettings,
    failed: dict[str, str] | None = None,
) -> Iterator[Finding]:
    """Run the detectors that see both versions. Given `failed`, one that fails is noted there."""
    paths = sorted(p for p in change.changed if p.endswith(".py") and not settings.excluded(p))
    change.head.load(paths)
    change.base.load(filter(None, map(change.old_path, paths)))
    detectors = (rule.in_change for rule in rules if rule.in_change and settings.enabled(rule.name))
    for detect in dict.fromkeys(detectors):  # Rules may share one.
        with nullcontext() if failed is None else contained(failed, "."):
            yield from detect(change, paths, settings)


def _against_base(
    change: Change, settings: ScanSettings, workdir: Path
) -> tuple[list[Finding], list[Skipped]]:
    head = change.head
    code = CodeScan(change, settings, workdir)
    findings: list[Finding] = []
    failed: dict[str, str] = {}  # "." stands for the change as a whole
    with contained(failed, "."):
        try:
            findings = code.findings()
        except CheckerError as error:
            code.unchecked = dict.fromkeys(code.paths, f"not checked, because {error}")
    # A rule with both kinds of detector may find one break twice.
    seen = set(map(_place, findings))
    for found in detect_in_change(change, RULES.values(), settings, failed):
        findings += [] if _place(found) in seen else [found]
        seen.add(_place(found))
    unparsed = {f.path for f in findings if f.rule in ("syntax-error", "conflict-marker")}
    configs = (p for p in change.changed if is_config(p) and not settings.excluded(p))
    reasons = {
        path: _why_unread(head, path) or code.unchecked.get(path)
        for path in {*code.paths, *configs} - unparsed
    }
    listed = sorted({**reasons, **failed}.items())
    return findings, [Skipped(path, reason) for path, reason in listed if reason]


def _why_unread(codebase: Codebase, path: str) -> str | None:
    if (
        codebase.source(path)
        and codebase.is_python(path)
        and not read_module(codebase, path).parses
    ):
        return "it does not parse, so its names, imports and calls were not checked"
    return codebase.unreadable(path)


def _is_silenced(codebase: Codebase, found: Finding, settings: ScanSettings) -> bool:
    rule = RULES[found.rule]
    is_code = codebase.is_python(found.path) or rule.in_manifest is not None
    return (
        not settings.enabled(rule.name, found.path)
        or settings.excluded(found.path)
        or (rule.name == "undefined-name" and found.name in settings.of(found.path).builtins)
        or has_noqa(codebase, found, rule.noqa)
        or (is_code and not rule.advice and is_sample(codebase, found.path))
    )


def _urgency(found: Finding) -> tuple[object, ...]:
    """A layout rule yields its worst finding first, and that order stays."""
    rule = RULES[found.rule]
    within = (1, rule.rank) if rule.advice else (0, *_place(found))
    return SEVERITIES.index(found.severity), *within


def _identity(found: Finding) -> tuple[object, ...]:
    """Where a layout finding is shown depends on the parent that it is compared with."""
    return (found.rule, found.name) if RULES[found.rule].advice else _place(found)


def _place(found: Finding) -> tuple[str, int, int, str, str]:
    return found.path, found.line, found.column, found.rule, found.name
