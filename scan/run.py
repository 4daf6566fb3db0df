"""The scan: every rule, on what a change introduced."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import closing, nullcontext
from dataclasses import replace
from pathlib import Path

from vibebot.scan.checker.diagnostic import SYNTAX, Diagnostic
from vibebot.scan.checker.lsp import CheckerError
from vibebot.scan.checker.ty import Checker
from vibebot.scan.context import Scan
from vibebot.scan.failures import contained
from vibebot.scan.filters.novelty import introduced, origins
from vibebot.scan.filters.silence import has_noqa, is_excused, is_sample
from vibebot.scan.finding import SEVERITIES, Finding, ScanResult, Skipped, with_ids
from vibebot.scan.index.module import read_module
from vibebot.scan.judging import judged, weighed
from vibebot.scan.registry import RULES
from vibebot.scan.rule import Rule
from vibebot.scan.rules.config import is_config
from vibebot.scan.rules.imports import is_replaced, unmet_imports
from vibebot.scan.rules.syntax import syntax_errors
from vibebot.scan.settings import ScanSettings
from vibebot.scan.source.change import Change
from vibebot.scan.source.codebase import Codebase
from vibebot.scan.source.project import is_manifest
from vibebot.scan.source.reformatting import without_reformatted

# These add nothing to a line that has a surer finding.
_WEAKER = ("possibly-unbound", "unguarded-none", "wrong-type", "stale-call", "stale-attribute")
_UNPARSED = ("syntax-error", "conflict-marker")


def scan(change: Change, settings: ScanSettings, checker: Checker | Path) -> ScanResult:
    """A change's findings: errors, then warnings with those on the layout last, then notes.

    Scans that share a `checker` reuse what ty has read. A private folder serves for a single one.
    """
    with closing(Checker(checker)) if isinstance(checker, Path) else nullcontext(checker) as ty:
        result = _against_base(without_reformatted(change), settings, ty)
        findings = list(result.findings)
        for other in change.other_parents if findings else ():
            also_new = set(map(_identity, _against_base(other, settings, ty).findings))
            findings = [found for found in findings if _identity(found) in also_new]
    findings = _distinct([f for f in findings if not _is_silenced(change.head, f, settings)])
    order = {_place(found): n for n, found in enumerate(sorted(findings, key=_urgency))}
    named = sorted(with_ids(findings, change.head.source), key=lambda found: order[_place(found)])
    return replace(
        result,
        findings=tuple(found for found in named if found.certainty != "doubtful"),
        doubts=tuple(found for found in named if found.certainty == "doubtful"),
    )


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


def _against_base(change: Change, settings: ScanSettings, checker: Checker) -> ScanResult:
    findings: list[Finding] = []
    failed: dict[str, str] = {}  # "." stands for the change as a whole
    failure, scan = "", None
    with contained(failed, "."):
        scan = Scan(change, settings, checker)
    if scan is None:
        return ScanResult((), (Skipped(".", failed["."]),))
    try:
        with contained(failed, "."):
            findings += _with_checker(scan, failed)
    except CheckerError as error:
        failure = str(error)
        failed |= dict.fromkeys(scan.paths, f"not checked, because {error}")
    findings += detect_in_change(scan.change, RULES.values(), scan.settings, failed)
    configs = (p for p in scan.change.changed if is_config(p) and not scan.settings.excluded(p))
    unparsed = {found.path for found in findings if found.rule in _UNPARSED}
    reasons = {path: _why_unread(scan, path) for path in {*scan.paths, *configs} - unparsed}
    skipped = (Skipped(*pair) for pair in sorted({**reasons, **failed}.items()) if pair[1])
    return ScanResult(tuple(findings), tuple(skipped), failure=failure)


def _with_checker(scan: Scan, failed: dict[str, str]) -> Iterator[Finding]:
    findings = [*_in_files(scan, failed), *judged(scan, failed)]
    findings = [found for found in findings if not is_replaced(scan.head, found)]
    for detect in dict.fromkeys(rule.in_scan for rule in RULES.values() if rule.in_scan):
        with contained(failed, "."):
            findings += (found for found in detect(scan) if not is_excused(scan.head, found))
    broken = {found.path for found in findings if found.rule in _UNPARSED}
    findings = [f for f in findings if f.path not in broken or f.rule in _UNPARSED]
    for found in findings:
        is_unsure = found.certainty != "certain" and found.severity == "error"
        yield replace(found, severity="warning") if is_unsure else found


def _in_files(scan: Scan, failed: dict[str, str]) -> list[Finding]:
    """Run the rules that see one version, and keep what is new."""

    def detect(codebase: Codebase, paths: Collection[str]) -> Iterator[Finding]:
        code = [path for path in paths if not path.endswith((".toml", ".cfg"))]
        refused = [d for d in scan.checker.diagnostics(codebase, code) if d.code == SYNTAX]
        for path in sorted(paths):
            with contained(failed, path):
                yield from _in_file(codebase, path, [d for d in refused if d.path == path])

    # An untouched file can only have lost what it names. A module that is gone has the name "".
    gone = [name.rpartition(".")[2] for (_, name), found in scan.altered.items() if found.gone]
    paths = [
        path
        for path in scan.paths
        if path in scan.change.changed or any(word in scan.head.text(path) for word in gone)
    ]
    unmet = (
        f for path, each in scan.importers.items() for f in unmet_imports(scan.head, path, each)
    )
    findings: list[Finding] = []
    rest: list[Finding] = []
    for found in filter(None, (weighed(scan, f) for f in (*detect(scan.head, paths), *unmet))):
        alteration = scan.alteration(found.subjects)
        (findings if alteration and alteration.gone else rest).append(found)
    before = list(detect(scan.base, origins(scan.change, rest))) if rest else []
    return findings + introduced(scan.change, rest, before)


def _in_file(codebase: Codebase, path: str, refused: list[Diagnostic]) -> Iterator[Finding]:
    if (source := codebase.source(path)) is None:
        return
    for rule in RULES.values() if is_manifest(path) else ():
        yield from rule.in_manifest(codebase, path, source) if rule.in_manifest else ()
    if path.endswith((".toml", ".cfg")):
        return
    yield from (broken := syntax_errors(path, source, refused))
    module = read_module(codebase, path)
    for rule in RULES.values() if module.parses and not (broken or path.endswith(".pyi")) else ():
        yield from rule.in_module(codebase, path, module) if rule.in_module else ()


def _why_unread(scan: Scan, path: str) -> str:
    head = scan.head
    if head.source(path) and head.is_python(path) and not read_module(head, path).parses:
        return "it does not parse, so its names, imports and calls were not checked"
    if head.source(path) and scan.checker.is_fatal(head, path):
        return "not checked, because it crashes ty or takes it too long"
    return head.unreadable(path) or ""


def _distinct(findings: list[Finding]) -> list[Finding]:
    """Drop repeats, as two detectors may see one break. The surer stays, or else the first."""
    kept: dict[object, Finding] = {}
    for found in sorted(findings, key=lambda f: (f.certainty == "doubtful", f.severity != "error")):
        kept.setdefault((_place(found), found.details), found)
    shown = [found for found in kept.values() if found.certainty != "doubtful"]
    raising = {found.path for found in shown if found.rule == "circular-import"}
    taken = {(f.path, f.line) for f in shown if f.rule not in _WEAKER and f.severity != "note"}
    distinct = []
    for found in kept.values():
        is_repeat = found.rule in _WEAKER and (found.path, found.line) in taken
        taken |= {(found.path, found.line)} if found.rule in _WEAKER else set()
        if not is_repeat and not (found.rule == "import-cycle" and found.path in raising):
            distinct.append(found)
    return distinct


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
    """A sort key: by severity, then place. A layout rule's findings keep their own order."""
    rule = RULES[found.rule]
    within = (1, rule.rank) if rule.advice else (0, *_place(found))
    return SEVERITIES.index(found.severity), *within


def _identity(found: Finding) -> tuple[object, ...]:
    """A key for one finding against each parent of a merge. A layout finding's place varies."""
    return (found.rule, found.name) if RULES[found.rule].advice else _place(found)


def _place(found: Finding) -> tuple[str, int, int, str, str]:
    return found.path, found.line, found.column, found.rule, found.name
