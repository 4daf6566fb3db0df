"""What to tell an author whose change a patch takes back: the change may be right after all."""

import keyword
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice

from vibebot.gate.patch import Patch
from vibebot.reducer.statement_map import StatementMap, code_of, heading
from vibebot.reducer.tokens import words
from vibebot.repair.defect import Defect
from vibebot.scan.finding import Failure
from vibebot.scan.source.change import Change
from vibebot.scan.source.codebase import is_test_code
from vibebot.scan.source.line_map import LineMap

_TEMPLATES = (".html", ".htm", ".jinja", ".jinja2", ".j2", ".mako", ".tmpl", ".tpl")
_WORD = re.compile(r"[^\W\d][\w-]{2,}")
_MOST_PLACES = 3
_LEAST_SHARED, _MOST_OF = 3, 0.75
_NEAR = 10


def undoing_note(defect: Defect, patch: Patch, first: str, new_value: str) -> str:
    """`first`, then the other way forward. `new_value` says what the test's call gives now."""
    if stale := list(islice(_stale_templates(defect, patch), _MOST_PLACES)):
        return f"{first} If you meant the change, update the template instead: {', '.join(stale)}."
    failure = defect.failures[0]
    if is_part_of(defect.change, failure):
        return f"{first} The test that asks for it is part of your change too."
    if failure.hung or (failure.frames and not is_test_code(failure.frames[-1][0])):
        path, line = failure.frames[-1] if failure.frames else (failure.path, failure.line)
        return f"{first} If you meant the change, the code at {path}:{line} has to follow instead."
    place, value = f"{failure.path}:{failure.failing_line}", new_value or failure.summary
    return f"{first} If you meant the change, update the test at {place} instead: {value}."


def beside_its_successor(change: Change, files: Mapping[str, bytes]) -> str:
    """A statement that `files` put back although the diff replaced it, so both would run, or "".

    It counts as replaced if the diff's new lines around that place have most of its names.
    """
    patched = change.patched(files).head
    for path in filter(patched.is_python, files):
        head, mended = change.head.source(path), patched.source(path)
        if not (head and mended and path in change.changed):
            continue
        patch, removed = StatementMap(head, mended), set(map(str.strip, change.removed_text(path)))
        for statement in (each for each in patch.added if not hasattr(each, "body")):
            lines = [mended.line(number) for number in heading(statement)]
            place = patch.lines.nearest_old_line(statement.lineno)
            near = (n for n in change.added_lines(path) if abs(n - place) <= _NEAR)
            shared = _names(lines) & _names(map(head.line, near))
            enough = max(_LEAST_SHARED, len(_names(lines)) * _MOST_OF)
            if lines[0].strip() in removed and len(shared) >= enough:
                return code_of(patch.after, statement)
    return ""


def _names(lines: Iterable[str]) -> set[str]:
    found = {word for line in lines for word in words(line) if word.isidentifier()}
    return found - set(keyword.kwlist)


def is_part_of(change: Change, failure: Failure) -> bool:
    """Whether the diff wrote the line of the test that fails."""
    is_edited = failure.path in change.changed
    return is_edited and failure.failing_line in change.added_lines(failure.path)


def _stale_templates(defect: Defect, patch: Patch) -> Iterator[str]:
    """Where a template still has a word that the diff took out and the patch puts back."""
    head, patched = defect.change.head, defect.change.patched(patch.files).head
    restored: set[str] = set()
    for path in patch.files:
        if (before := head.source(path)) and (after := patched.source(path)):
            lines = LineMap.between(before, after)
            had = _WORD.findall(" ".join(map(before.line, lines.removed)))
            restored |= set(_WORD.findall(" ".join(map(after.line, lines.added)))).difference(had)
    restored -= set(keyword.kwlist)
    templates = [p for p in head.snapshot.files if restored and p.endswith(_TEMPLATES)]
    head.load(templates)
    for path in templates:
        for number, line in enumerate(head.text(path).split("\n"), 1):
            tags = " ".join(re.findall(r"\{[{%].*?[%}]\}|\$\{?\w+", line))
            if found := restored.intersection(_WORD.findall(tags)):
                yield f"{path}:{number} still has `{min(found)}`"
