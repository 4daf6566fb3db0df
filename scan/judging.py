"""From what ty and ruff say of both versions to findings: what is new, unguarded and believable."""

import ast
import re
from collections import Counter
from collections.abc import Sequence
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
from vibebot.scan.index.standard_library import PYTHON_2_BUILTINS
from vibebot.scan.index.symbol_changes import SymbolChange
from vibebot.scan.source.codebase import Codebase
from vibebot.scan.source.memo import remembered
from vibebot.scan.source.text_search import words_before
from vibebot.scan.table import CODES, IMPORTS, MAYBE_UNBOUND, ROWS, TYPES, UNBOUND
from vibebot.scan.trust import is_misled, is_trusted

# An attribute that ty misses more often than this is made at run time, as Django makes `objects`.
_MOST_MISSES = 12
# Past this many, as when every file counts as new, no type warning would be believed.
_MOST_SUSPECTS, _MOST_WARNINGS = 300, 24
# What ty always says, and Python enforces only once the diff has added one of these words.
_ENFORCED_BY = {"^Unresolved attribute": {"slots", "__slots__"}, "^Cannot inst": {"ABC", "ABCMeta"}}
_WORD = re.compile(r"[^\W\d]\w*")
_BINDS = re.compile(r"\s*(?:(?:import|from|def|class) |@)(.*)|(.*?) = ")
_FORMATS = re.compile(r"""["'](?:\s|\))*(?:%|\.format\()""")
_ANY_FAULT = ("NameError", "TypeError", "AttributeError", *expected.IMPORT_ERRORS)
_OPTIONAL = Comprehension | ast.BoolOp | ast.IfExp | ast.Lambda | ast.Assert


def judged(scan: Scan, failed: dict[str, str]) -> list[Finding]:
    """The findings that ty's and ruff's new diagnostics make. `failed` collects rows' failures."""

    def judge(found: Diagnostic) -> Finding | None:
        with contained(failed, found.path):
            site = site_of(read_module(scan.head, found.path), found)
            return site and _by_table(Case(scan, found, site))
        return None

    said = [
        found for found in scan.checker.diagnostics(scan.head, scan.code) if found.code in CODES
    ]
    said += format_faults(scan.head, [path for path in scan.edited if _may_format(scan, path)])
    misses = Counter(found.name for found in said if found.code in ATTRIBUTE)
    suspects = [found for found in said if _may_be_new(scan, found, misses[found.name])]
    if len(suspects) > _MOST_SUSPECTS:
        suspects = [found for found in suspects if _may_be_certain(scan, found)]
    # What the diff took away was there before, so the base need not be asked about it.
    early = {found: judge(found) for found in suspects if _is_gone(scan.namesake(found.name))}
    proven = {key: f for key, f in early.items() if f and _is_gone(scan.alteration(f.subjects))}
    new = _new(scan, [found for found in suspects if found not in proven], said)
    findings = [*proven.values(), *filter(None, map(judge, new))]
    is_flood = sum(f.certainty == "inferred" and not f.cause for f in findings) > _MOST_WARNINGS
    return [found for found in findings if not (is_flood and found.certainty == "inferred")]


def weighed(scan: Scan, found: Finding, lines: Sequence[int] = ()) -> Finding | None:
    """The finding with its cause, or None if it is too weak or a comment on `lines` excuses it."""
    alteration, is_old = _alteration(scan, found), scan.is_old(found.path, found.line)
    if found.certainty == "doubtful":
        if _is_gone(alteration) and (is_old or found.details != (MAY_BE_MEANT,)):
            found = found.rated("certain")
        elif found.question is None or found.question.proves == "nothing":
            return None
    if is_excused(scan.head, found, lines) and not (alteration and is_old):
        return None
    if alteration or found.cause:
        return replace(found, cause=found.cause or (alteration and alteration.cause))
    if found.path not in scan.change.changed or may_be_sample(scan.head, found.path):
        return None
    # Mending a file's syntax uncovers its old breaks, and is not to blame for them.
    old = scan.change.old_path(found.path) or ""
    was_broken = is_old and scan.base.is_python(old) and not read_module(scan.base, old).parses
    return None if was_broken else found


def _may_format(scan: Scan, path: str) -> bool:
    """Whether the diff wrote a format string, or a line near one, which ruff should see."""
    source, hunks = read_module(scan.head, path).source, scan.change.line_map(path)
    lines = (source.line_at(match.end()) for match in _FORMATS.finditer(source.text))
    return any(hunks.touching(range(line - 8, line + 8), "new") for line in lines)


def _may_be_new(scan: Scan, found: Diagnostic, misses: int) -> bool:
    """A quick test of whether a diagnostic of the head is worth asking the base about."""
    module, path, line = read_module(scan.head, found.path), found.path, found.line
    if path.endswith(".pyi") or not module.parses:
        return False
    if scan.namesake(found.name) or not scan.is_old(path, line):
        return misses <= _MOST_MISSES or found.code not in ATTRIBUTE or found.name in scan.by_word
    if found.code in IMPORTS:
        return bool(scan.altered) or scan.change.old_path(path) != path
    if found.code in UNBOUND or scan.is_touched(path, line) or _is_newly_enforced(scan, found):
        return True
    if scan.altered and (found.code not in ATTRIBUTE or _altered_nearby(scan, path, line)):
        return True
    return not _edited_words(scan).isdisjoint(_WORD.findall(module.source.line(line)))


def _may_be_certain(scan: Scan, found: Diagnostic) -> bool:
    if found.name in scan.by_word or found.module:
        return True
    if found.union or (found.code in TYPES and not found.says("values to unpack")):
        return False
    return found.code not in ATTRIBUTE or found.name not in _given_names(scan.head)


@remembered
def _given_names(codebase: Codebase) -> set[str]:
    """Every name that the project defines or assigns anywhere."""
    codebase.load(codebase.modules)
    text = "".join(map(codebase.text, codebase.modules))
    return words_before(text, " = ") | set(re.findall(r"def (\w+)", text))


@remembered
def _edited_words(scan: Scan) -> set[str]:
    """The names that the diff assigns or stops assigning, and the functions that it edits."""
    words, lines = set[str](), set(scan.change.removed_code)
    for path in filter(scan.change.old_path, scan.edited):
        source = read_module(scan.head, path).source
        lines.update(map(source.line, scan.change.added_lines(path)))
        starts = (hunk.new.start - (not hunk.new) for hunk in scan.change.hunks(path))
        words.update(next(source.enclosing(line), "") for line in starts)
    bound = (match[1] or match[2] or "" for match in map(_BINDS.match, lines) if match)
    return words | set(_WORD.findall(" ".join(bound))) - {"self", "cls", "import", "as"}


def _new(scan: Scan, suspects: list[Diagnostic], said: list[Diagnostic]) -> list[Diagnostic]:
    if not suspects:
        return []
    base, paths = scan.base, origins(scan.change, suspects)
    before = [found for found in scan.checker.diagnostics(base, paths) if found.code in CODES]
    before += format_faults(base, paths if any(f.code in FORMAT_CODES for f in suspects) else ())
    before = [old for old in before if not _is_newly_enforced(scan, old)]
    # Those that were never suspects still take their own twins, which then excuse nothing else.
    files, wanted = {found.path for found in suspects}, set(suspects)
    others = [found for found in said if found.path in files and found not in wanted]
    new = introduced(scan.change, others + suspects, before, lambda old: _was_real(base, old))
    return [found for found in new if found in wanted]


def _is_newly_enforced(scan: Scan, found: Diagnostic) -> bool:
    return any(
        found.says(text) and words & _edited_words(scan) for text, words in _ENFORCED_BY.items()
    )


def _was_real(base: Codebase, old: Diagnostic) -> bool:
    site = site_of(read_module(base, old.path), old)
    return site is None or not expected.is_expected(site, _ANY_FAULT)


def _by_table(case: Case) -> Finding | None:
    scan, site, code = case.scan, case.site, case.found.code
    row = next((row for row in ROWS if code in row.codes and row.when(case)), None)
    if row is None or not scan.settings.enabled(row.rule.name, case.path):
        return None
    is_meant = code in IMPORTS or expected.is_meant_to_work(case.module, site, row.rule.raises)
    word = case.found.name.rpartition(".")[2]
    if not is_meant or (word and expected.follows_question(case.module, site, word)):
        return None
    is_typed = code not in (*IMPORTS, *UNBOUND, *MAYBE_UNBOUND, *FORMAT_CODES)
    at = case.at(row.rule, case.node if code in ATTRIBUTE else None)
    if (is_typed and is_misled(case)) or (found := row.judge(case, at)) is None:
        return None
    if is_typed and scan.altered and not scan.alteration(found.subjects):
        values = (*case.operands, *filter(None, [case.call]))
        found = replace(found, subjects=sum(map(case.subjects, values), found.subjects))
    alteration = _alteration(scan, found)
    # Only Python 2 gives a reason to leave a name undefined under a test of some `version`.
    is_typo = code in UNBOUND and word not in PYTHON_2_BUILTINS
    if not alteration and expected.depends_on_environment(site, surely=is_typo):
        is_unsure = found.certainty == "doubtful" or bool(case.found.module)
        if is_unsure or not is_typed or expected.depends_on_environment(site, surely=True):
            return None
        if found.severity == "error":  # The test may be about the project's own data.
            found = replace(found, certainty="inferred", question=None)
    if is_typed and not alteration and not scan.is_touched(case.path, found.line):
        # Some edit has changed what ty infers here, which need not have changed what happens.
        nearby = _altered_nearby(scan, case.path, found.line)
        found = replace(found, cause=nearby and nearby.cause, question=None)
        found = found.rated("doubtful" if found.certainty == "doubtful" else "inferred")
    if found.certainty == "inferred" and not is_trusted(case):
        return weighed(scan, replace(found, certainty="doubtful", subjects=()))
    is_claim = is_typed and row.rule.severity == "error" and "RuntimeWarning" not in row.rule.raises
    is_claim = is_claim and not _is_gone(alteration) and case.is_whole and _runs_with_its_line(site)
    lines = extent(site.statement)[: 1 if hasattr(site.statement, "body") else None]
    return weighed(scan, replace(found, always_raises=is_claim), lines)


def _runs_with_its_line(site: Site) -> bool:
    statement = site.statement
    outer = site.outer(statement).parents[0] if statement is not site.node else site.parents[0]
    is_alone = getattr(outer, "lineno", 0) != statement.lineno
    return is_alone and not any(isinstance(node, _OPTIONAL) for node in site.parents)


def _is_gone(alteration: SymbolChange | None) -> bool:
    return alteration is not None and alteration.gone


def _alteration(scan: Scan, found: Finding) -> SymbolChange | None:
    """What the diff did to a finding's subject, or to a namesake that moved to another file."""
    is_sure = found.certainty == "certain" and found.rule in ("bad-call", "missing-attribute")
    namesakes = (scan.namesake(name) for _, name in found.subjects if is_sure and name[-2:] != "__")
    return scan.alteration(found.subjects) or next(filter(None, namesakes), None)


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
