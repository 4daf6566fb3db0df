"""Repair from the base, where the test passed: take back the least of the diff that mends it."""

import ast
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property

from vibebot.reducer import Undo, reduce
from vibebot.reducer.parts import all_parts, old_expressions, old_hunk, put_back
from vibebot.reducer.renames import renames, with_renames
from vibebot.reducer.statement_map import StatementMap, code_of
from vibebot.reducer.tokens import is_accident, words
from vibebot.scan.index.nodes import scope_names
from vibebot.scan.source.change import Change
from vibebot.scan.source.codebase import is_test_code
from vibebot.scan.source.text import Source

_MOST_FILES = 30
_MOST_TRIES = 200


class Base:
    """The modules that `change` edits, as they were. `first` are the paths to look at first."""

    def __init__(self, change: Change, first: list[str]) -> None:
        self._change = change
        edited = (path for path in (*first, *change.changed) if change.changed.get(path))
        code = (path for path in edited if change.head.is_python(path) and not is_test_code(path))
        self._paths = list(dict.fromkeys(code))[:_MOST_FILES]

    @cached_property
    def edits(self) -> dict[str, StatementMap]:
        """From the base with the diff's renames, which are no fault, to the head."""
        found = {}
        for path in self._paths:
            old = self._change.base.source(self._change.old_path(path) or "")
            new = self._change.head.source(path)
            if old and new and old.tree and new.tree and old.encoding == new.encoding:
                found[path] = StatementMap(old, new)
        every = [renames(edit, edit.before.tree, edit.after.tree) for edit in found.values()]
        names = {was: now for each in every for was, now in each.items()}
        return {p: StatementMap(with_renames(e, names), e.after.source) for p, e in found.items()}

    def slips(self, path: str) -> Iterator[Undo]:
        """Single parts of the diff that look like accidents: what it lost, moved or mistyped."""
        if (edit := self.edits.get(path)) is None:
            return
        old, new = edit.before.source, edit.after.source
        for statement in (*edit.dropped, *_moved_from_their_readers(edit)):
            if edit.before.parent(statement) not in edit.dropped:
                yield from put_back(edit, statement)
        parts = [undo for pair in edit.changed.items() for undo in old_expressions(edit, *pair)]
        parts += (old_hunk(old, new, hunk) for hunk in edit.lines.hunks)
        for undo in parts:
            is_slip = is_accident(new.text[undo.start : undo.end], undo.text)
            if is_slip and not _repeats(edit, undo.applied(new.text)):
                yield undo

    def least(self, mends: Callable[[dict[str, bytes]], bool], deadline: float) -> dict[str, str]:
        """Start from the old code, and bring back all of the diff with which the test passes.

        Returns the texts that then differ from the head's. None do if the old code fails too.
        """
        texts = {path: edit.before.text for path, edit in self.edits.items()}

        def holds(texts: Mapping[str, str]) -> bool:
            is_valid = all(
                Source.of(text).tree and not _repeats(self.edits[path], text)
                for path, text in texts.items()
            )
            return time.monotonic() < deadline and is_valid and mends(self.files(texts))

        # Other files may need what the diff added, so each file is tried alone too.
        starts = (texts, *({path: texts[path]} for path in texts if len(texts) > 1))
        texts = next(filter(holds, starts), {})
        for path in reversed(list(texts)):
            others, head = {p: texts[p] for p in texts if p != path}, self.edits[path].after.source
            if others and holds(others):
                texts = others
            else:
                texts[path] = _reduced(head, texts[path], path, others, holds)
        # A test that fails only after others passes here with nothing taken back.
        return {path: text for path, text in texts.items() if text != self.edits[path].after.text}

    def files(self, texts: Mapping[str, str]) -> dict[str, bytes]:
        return {path: self.edits[path].after.source.encode(texts[path]) for path in texts}

    def feature_in(self, texts: Mapping[str, str]) -> str:
        """What the author wrote on purpose, and `texts` take out again. "" if that is nothing.

        Other bases change all of a class at once, which no one does by accident.
        """
        for path, text in texts.items():
            patch = StatementMap(self.edits[path].after.source, Source.of(text))
            written = [each for each in patch.dropped if not isinstance(each, ast.Pass)] + [
                now
                for now, was in patch.changed.items()
                if isinstance(now, ast.ClassDef)
                or not is_accident(code_of(patch.before, now), code_of(patch.after, was))
            ]
            for each in written:
                return f"`{code_of(patch.before, each)}` at {path}:{each.lineno}"
        return ""


def _moved_from_their_readers(edit: StatementMap) -> Iterator[ast.stmt]:
    """Assignments that went to another function, although their own still reads the name."""
    for old in edit.moved:
        match old, edit.before.function(old):
            case ast.Assign([ast.Name(name)]), ast.stmt() as function:
                new = edit.successor(function)
                if new and name not in scope_names(new) and edit.after.uses(name, edit.after.tree):
                    yield old


def _reduced(
    head: Source,
    text: str,
    path: str,
    others: Mapping[str, str],
    holds: Callable[[Mapping[str, str]], bool],
) -> str:
    def undos(text: str) -> Iterator[Undo]:
        return all_parts(StatementMap(head, Source.of(text)))

    smaller = reduce(text, undos, lambda text: holds({**others, path: text}), _MOST_TRIES)
    return [text, *smaller][-1]


def _repeats(edit: StatementMap, text: str) -> bool:
    """Whether `text` has a line more often than either version, as half of a move undone does."""
    old, new, lines = (
        Counter(filter(str.strip, each.split("\n")))
        for each in (edit.before.text, edit.after.text, text)
    )
    more = lines - (old | new)
    return any(old[line] and new[line] and len(words(line)) > 2 for line in more)
