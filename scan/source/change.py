"""What differs between two snapshots."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from functools import cached_property
from typing import NamedTuple

from vibebot.scan.source.codebase import Codebase
from vibebot.scan.source.snapshot import Overlay


class Hunk(NamedTuple):
    """The line numbers that were replaced, and those that replace them. Either may be empty."""

    old: range
    new: range


@dataclass(frozen=True)
class Change:
    """`changed` maps each added, edited or renamed file to its old path, or None if it is new.

    `deleted` leaves out the old paths of renamed files. During a merge, `other_parents` holds
    the same head against each further parent, and only what is new against all of them counts.
    """

    base: Codebase
    head: Codebase
    changed: Mapping[str, str | None]
    deleted: frozenset[str] = frozenset()
    other_parents: tuple["Change", ...] = ()
    _hunks: dict[str, list[Hunk]] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def between(
        cls, before: Mapping[str, bytes | None], edits: Mapping[str, bytes | None]
    ) -> "Change":
        """The change that `edits` make to a project held in memory."""
        codebase = Codebase(Overlay(before))
        return cls(codebase, codebase, {}).patched(edits)

    @cached_property
    def renamed(self) -> dict[str, str]:
        """Old path to new path."""
        return {old: new for new, old in self.changed.items() if old and old != new}

    def old_path(self, path: str) -> str | None:
        """Where any file of the head was in the base."""
        return self.changed.get(path, path)

    def hunks(self, path: str) -> list[Hunk]:
        if path not in self._hunks:
            old = self.base.source(self.old_path(path) or "")
            new = self.head.source(path)
            self._hunks[path] = diff_lines(old.lines if old else [], new.lines if new else [])
        return self._hunks[path]

    def added_lines(self, path: str) -> set[int]:
        return {line for hunk in self.hunks(path) for line in hunk.new}

    def patched(self, edits: Mapping[str, bytes | None]) -> "Change":
        """The same base against the head with `edits` on top. None deletes a file."""
        changed, deleted = dict(self.changed), set(self.deleted)
        for path, data in edits.items():
            restored = path if path in deleted else None
            old = self.old_path(path) if path in self.head.snapshot.files else restored
            deleted.discard(path)
            changed.pop(path, None)
            if data is not None:
                changed[path] = old
            elif old:
                deleted.add(old)
        head = Codebase(Overlay(edits, self.head.snapshot), like=self.head)
        others = tuple(other.patched(edits) for other in self.other_parents)
        return Change(self.base, head, changed, frozenset(deleted), others)


def diff_lines(old: list[str], new: list[str]) -> list[Hunk]:
    """The shared start and end are cut first: most edits are small and difflib is quadratic."""
    shortest = min(len(old), len(new))
    start = next((n for n in range(shortest) if old[n] != new[n]), shortest)
    end = next((n for n in range(shortest - start) if old[~n] != new[~n]), shortest - start)
    matcher = SequenceMatcher(None, old[start : len(old) - end], new[start : len(new) - end])
    first = start + 1
    return [
        Hunk(range(first + a, first + b), range(first + c, first + d))
        for tag, a, b, c, d in matcher.get_opcodes()
        if tag != "equal"
    ]
