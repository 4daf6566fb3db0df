"""Run the detectors of slips on the code that a diff touched."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from vibebot.scan.filters.novelty import introduced
from vibebot.scan.filters.silence import is_excused
from vibebot.scan.finding import Cause, Finding
from vibebot.scan.index.module import read_module
from vibebot.scan.rules.slips import nones, renames, statements, strings
from vibebot.scan.rules.slips.code import Code, Revision
from vibebot.scan.settings import ScanSettings
from vibebot.scan.source.change import Change
from vibebot.scan.source.codebase import Codebase, is_test_code

if TYPE_CHECKING:
    from vibebot.scan.fixes.fix import Fix


def slips(change: Change, paths: Sequence[str], _: ScanSettings) -> Iterator[Finding]:
    """All new slips outside the tests, which do odd things on purpose."""
    files = [file for path in paths if not is_test_code(path) for file in _revision(change, path)]
    found = [*_introduced(change, files), *renames.stale_keys(change, files)]
    for file in (file for file in files if file.old.parses):
        found += strings.swallowed_backslashes(file)
        found += renames.stale_variables(file)
        found += nones.lost_protection(change.head, file)
    return (each for each in found if not is_excused(change.head, each))


def insertion(_: object, found: Finding) -> list["Fix"]:
    """The fix that `with_insertion` gave a finding."""
    from vibebot.scan.fixes.fix import Fix
    from vibebot.scan.source.edits import Edit

    if not found.details:
        return []
    title, text, *offsets = found.details
    return [Fix(title, text, tuple(Edit(found.path, at, at, text) for at in map(int, offsets)))]


def _revision(change: Change, path: str) -> Iterator[Revision]:
    old_path, lines = change.old_path(path) or "", change.line_map(path)
    old, new = read_module(change.base, old_path), read_module(change.head, path)
    if new.parses and (old.parses or not old_path):
        touched = _around(hunk.new for hunk in lines.hunks) if old_path else None
        yield Revision(old, Code(path, new, touched), lines)


def _around(hunks: Iterable[range]) -> set[int]:
    """The hunks' lines and the one above each, to include a statement that only lost lines."""
    return {line for hunk in hunks for line in (hunk.start - 1, hunk.start, *hunk)}


def _in_one_version(codebase: Codebase, code: Code) -> Iterator[Finding]:
    yield from statements.dropped_values(codebase, code)
    yield from statements.repeats(code)
    yield from strings.unfilled_fields(code)
    yield from strings.missing_commas(code)
    yield from nones.beside_guards(code)


def _introduced(change: Change, files: list[Revision]) -> Iterator[Finding]:
    """The slips of the new code, less those of the code that it replaced, in whichever file."""
    found = [each for file in files for each in _in_one_version(change.head, file.new)]
    olds = _replaced(change, files) if found else ()
    before = [each for code in olds for each in _in_one_version(change.head, code)]
    return (replace(each, cause=_cause(change, each)) for each in introduced(change, found, before))


def _replaced(change: Change, files: list[Revision]) -> Iterator[Code]:
    for old, new, lines in files:
        yield Code(change.old_path(new.path) or "", old, _around(hunk.old for hunk in lines.hunks))
    for path in (path for path in change.deleted if path.endswith(".py")):
        yield Code(path, read_module(change.base, path))


def _cause(change: Change, found: Finding) -> Cause | None:
    """The edit nearest to a finding, if the diff did not write its line."""
    if found.line in change.added_lines(found.path):
        return None
    old, new = min(change.hunks(found.path), key=lambda hunk: abs(hunk.new.start - found.line))
    return Cause(found.path, (new or old).start, "this edit most likely did it", removed=not new)
