"""From what ty and ruff say of both versions to findings: what is new, unguarded and believable."""

import ast
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from vibebot.scan.case import Case, site_of
from vibebot.scan.checker.diagnostic import ATTRIBUTE, Diagnostic
from vibebot.scan.checker.ruff import FORMAT_CODES, format_faults
from vibebot.scan.context import Scan
from vibebot.scan.failures import contained
from vibebot.scan.filters import expected
from vibebot.scan.filters.novelty import introduced, origins
from vibebot.scan.filters.silence import is_excused, may_be_sample
from vibebot.scan.finding import MAY_BE_MEANT, Finding
from vibebot.scan.index.module import read_module
from vibebot.scan.index.nodes import Comprehension, extent
from vibebot.scan.index.site import Site
from vibebot.scan.index.symbol_changes import SymbolChange
from vibebot.scan.rules import attributes, calls
from vibebot.scan.source.codebase import Codebase
from vibebot.scan.source.memo import remembered
from vibebot.scan.table import CODES, IMPORTS, MAYBE_UNBOUND, ROWS, TYPES, UNBOUND
from vibebot.scan.trust import is_trusted

# An attribute that ty misses more often than this is made at run time, as Django makes `objects`.
_MOST_MISSES = 12
# Past this many, as when every file counts as new, no type warning would be believed.
_MOST_SUSPECTS = 300
# What ty always says, and Python enforces only once the diff has added one of these words.
_ENFORCED_BY = {"^Unresolved attribute": ("slots", "__slots__"), "^Cannot inst": ("ABC", "ABCMeta")}
_WORD = re.compile(r"[^\W\d]\w*")
_FORMATS = re.compile(r"""["'](?:\s|\))*(?:%|\.format\()""")
_ANY_FAULT = ("NameError", "TypeError", "AttributeError", *expected.IMPORT_ERRORS)
_OPTIONAL = Comprehension | ast.BoolOp | ast.IfExp | ast.Lambda | ast.Assert


def judged(scan: Scan, failed: dict[str, str]) -> list[Finding]:
    """`failed` gets the reason for each file on which a row fails."""
    said = [
        found for found in scan.checker.diagnostics(scan.head, scan.code) if found.code in CODES
    ]
    said += (found for path in scan.code for found in _format_faults(scan, path))
    misses = Counter(found.name for found in said if found.code in ATTRIBUTE)
    suspects = [found for found in said if _may_be_new(scan, found, misses[found.name])]
    if len(suspects) > _MOST_SUSPECTS:
        suspects = [found for found in suspects if _may_be_certain(scan, found)]
    findings, rest = [], []
    for found in suspects:
        # What the diff took away was there before, so the base need not be asked about it.
        alteration = scan.by_word.get(found.name.rpartition(".")[2]) if found.name else None
        proven = _judged(scan, [found], failed) if alteration and alteration.gone else []
        is_proven = any((cause := scan.alteration(f.subjects)) and cause.gone for f in proven)
        findings += proven if is_proven else []
        rest += [] if is_proven else [found]
    findings += _judged(scan, _new(scan, rest), failed)
    # So many at once come from code that ty cannot follow, which the base had nothing like.
    is_flood = sum(f.certainty == "inferred" and not f.cause for f in findings) > 2 * _MOST_MISSES
    return [found for found in findings if not (is_flood and found.certainty == "inferred")]


def weighed(scan: Scan, found: Finding, lines: Sequence[int] = ()) -> Finding | None:
    """With its cause, if the evidence is enough to report it. `lines` may hold a comment on it."""
    alteration = scan.alteration(found.subjects) or _namesake(scan, found)
    if alteration and alteration.gone and found.certainty == "doubtful":
        if found.details == (MAY_BE_MEANT,) and not scan.is_old(found.path, found.line):
            return None
        found = found.rated("certain")
    if found.certainty == "doubtful" and not (
        found.question and found.question.proves != "nothing"
    ):
        return None
    if is_excused(scan.head, found, lines) and not (
        alteration and scan.is_old(found.path, found.line)
    ):
        return None
    if alteration:
        return replace(found, cause=found.cause or alteration.cause)
    is_unsure = found.path not in scan.change.changed or may_be_sample(scan.head, found.path)
    return None if (is_unsure and not found.cause) or _was_unparseable(scan, found) else found


def _may_be_certain(scan: Scan, found: Diagnostic) -> bool:
    if found.name in scan.by_word or found.module:
        return True
    if found.code in ATTRIBUTE:
        return not found.union and not scan.head.mentioning(
            [f"def {found.name}(", f"{found.name} ="]
        )
    return not found.union and not (found.code in TYPES and not found.says("values to unpack"))


def _format_faults(scan: Scan, path: str) -> list[Diagnostic]:
    """ruff runs only where the diff wrote a format string, or a line near one."""
    source, added = (
        scan.head.source(path),
        scan.change.added_lines(path) if path in scan.change.changed else (),
    )
    places = _FORMATS.finditer(source.text) if source and added else ()
    lines = (source.line_at(match.end()) for match in places if source)
    is_near = any(scan.change.line_map(path).touching(range(n - 8, n + 8), "new") for n in lines)
    return format_faults(path, scan.head.text(path)) if is_near else []


def _may_be_new(scan: Scan, found: Diagnostic, misses: int) -> bool:
    """A quick test of whether a diagnostic of the head is worth asking the base about."""
    module = read_module(scan.head, found.path)
    if found.path.endswith(".pyi") or not module.parses:
        return False
    if found.name.rpartition(".")[2] in scan.by_word or not scan.is_old(found.path, found.line):
        return found.code not in ATTRIBUTE or found.name in scan.by_word or misses <= _MOST_MISSES
    if found.code in IMPORTS:
        return bool(scan.altered) or scan.change.old_path(found.path) != found.path
    if found.code in UNBOUND or scan.is_touched(found.path, found.line):
        return True
    if not _edited_words(scan).isdisjoint(_WORD.findall(module.source.line(found.line))):
        return True
    is_common = found.code in ATTRIBUTE
    return bool(scan.altered) and not (
        is_common and not _altered_nearby(scan, found.path, found.line)
    )


@remembered
def _edited_words(scan: Scan) -> set[str]:
    """The names that the diff assigns or stops assigning, and the functions that it edits."""
    change, words = scan.change, set()
    for path in (path for path in scan.code if path in change.changed):
        old, new = scan.base.source(change.old_path(path) or ""), scan.head.source(path)
        for hunk in change.hunks(path) if old and new else ():
            for source, lines in ((old, hunk.old), (new, hunk.new)):
                if source and lines:
                    words.update(list(source.enclosing(lines[0]))[:1])
                    texts = (source.line(number) for number in lines)
                    words.update(w for t in texts for w in _WORD.findall(_bound_part(t)))
    return words - {"self", "cls", "import", "from", "as", "def", "class"}


def _bound_part(line: str) -> str:
    is_import = line.lstrip().startswith(("import ", "from ", "def ", "class ", "@"))
    return line if is_import else line.partition(" = ")[0] * (" = " in line)


def _new(scan: Scan, suspects: list[Diagnostic]) -> list[Diagnostic]:
    if not suspects:
        return []
    base, paths = scan.base, origins(scan.change, suspects)
    before = [found for found in scan.checker.diagnostics(base, paths) if found.code in CODES]
    if any(found.code in FORMAT_CODES for found in suspects):
        before += (found for path in paths for found in format_faults(path, base.text(path)))
    for said, words in _ENFORCED_BY.items():
        if not _edited_words(scan).isdisjoint(words):
            before = [found for found in before if not found.says(said)]
    # Those that were never suspects still take their own twins, which then excuse nothing else.
    others = set(scan.checker.diagnostics(scan.head, {f.path for f in suspects})) - set(suspects)
    after = [*(found for found in others if found.code in CODES), *suspects]
    new = introduced(scan.change, after, before, lambda old: not _was_expected(base, old))
    return [found for found in new if found not in others]


def _was_expected(base: Codebase, old: Diagnostic) -> bool:
    site = site_of(read_module(base, old.path), old)
    return site is not None and expected.is_expected(site, _ANY_FAULT)


def _judged(scan: Scan, diagnostics: list[Diagnostic], failed: dict[str, str]) -> list[Finding]:
    findings: list[Finding] = []
    for found in diagnostics:
        with contained(failed, found.path):
            site = site_of(read_module(scan.head, found.path), found)
            findings += filter(None, [site and _by_table(Case(scan, found, site))])
    return findings


def _by_table(case: Case) -> Finding | None:
    scan, site, code = case.scan, case.site, case.found.code
    row = next((row for row in ROWS if code in row.codes and row.when(case)), None)
    if row is None or not scan.settings.enabled(row.rule.name, case.path):
        return None
    if code not in IMPORTS and not expected.is_meant_to_work(case.module, site, row.rule.raises):
        return None
    is_typed = code not in (*IMPORTS, *UNBOUND, *MAYBE_UNBOUND, *FORMAT_CODES)
    is_misled = is_typed and (case.is_overruled or _is_of_field(case))
    found = None if is_misled else row.judge(case, case.at(row.rule))
    if found is None or (
        case.found.name and expected.is_asked_for(case.module, found.name.rpartition(".")[2])
    ):
        return None
    if is_typed and scan.altered and not scan.alteration(found.subjects):
        found = replace(found, subjects=(*found.subjects, *_makers(case)))
    alteration = scan.alteration(found.subjects) or _namesake(scan, found)
    if not alteration and expected.depends_on_environment(site):
        return None
    if is_typed and not alteration and not scan.is_touched(case.path, found.line):
        # Some edit has changed what ty infers here, which need not have changed what happens.
        nearby = _altered_nearby(scan, case.path, found.line)
        found = replace(found, cause=nearby and nearby.cause, question=None)
        found = found.rated("doubtful" if found.certainty == "doubtful" else "inferred")
    if found.certainty == "inferred" and not is_trusted(scan, case.found):
        return weighed(scan, replace(found, certainty="doubtful", subjects=()))
    is_claim = is_typed and row.rule.severity == "error" and not (alteration and alteration.gone)
    is_claim &= "RuntimeWarning" not in row.rule.raises and case.is_whole
    found = replace(found, always_raises=is_claim and _runs_with_its_line(site))
    lines = extent(site.statement)
    return weighed(scan, found, lines[:1] if hasattr(site.statement, "body") else lines)


def _is_of_field(case: Case) -> bool:
    """As `self.name.lower()` in a Django model. The project's own classes are what they seem."""
    is_own = case.found.code in ATTRIBUTE and attributes.project_classes(case)
    return case.found.is_about_field and case.found.code not in calls.PROBLEMS and not is_own


def _makers(case: Case) -> Iterator[tuple[str, str]]:
    called = [case.call] if case.call else []
    return (subject for value in (*case.operands, *called) for subject in case.subjects(value))


def _runs_with_its_line(site: Site) -> bool:
    statement = site.statement
    outer = site.outer(statement).parents[0] if statement is not site.node else site.parents[0]
    is_alone = getattr(outer, "lineno", 0) != statement.lineno
    return is_alone and not any(isinstance(node, _OPTIONAL) for node in site.parents)


def _namesake(scan: Scan, found: Finding) -> SymbolChange | None:
    """A member or a function may have changed on its way to another file."""
    words = (name.rpartition(".")[2] for _, name in found.subjects if name[-2:] != "__")
    is_sure = found.certainty == "certain" and found.rule in ("bad-call", "missing-attribute")
    return next(filter(None, map(scan.by_word.get, filter(None, words))), None) if is_sure else None


def _altered_nearby(scan: Scan, path: str, line: int) -> SymbolChange | None:
    """The nearest altered name above this line, within its function."""
    source = read_module(scan.head, path).source
    for number in range(line, max(line - 40, 0), -1):
        words = _WORD.findall(source.line(number))
        if found := next(filter(None, map(scan.by_word.get, words)), None):
            return found
        if "def" in words[:2]:
            break
    return None


def _was_unparseable(scan: Scan, found: Finding) -> bool:
    """Mending a file's syntax uncovers its old breaks, and is not to blame for them."""
    old = scan.change.old_path(found.path)
    is_old = old is not None and scan.is_old(found.path, found.line) and not found.cause
    return (
        is_old and scan.base.is_python(old or "") and not read_module(scan.base, old or "").parses
    )
