"""What differs between two snapshots."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from vibebot.scan.source.codebase import Codebase
from vibebot.scan.source.line_map import Hunk, LineMap
from vibebot.scan.source.snapshot import Overlay


@dataclass(frozen=True, eq=False)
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
    _line_maps: dict[str, LineMap] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def between(
        cls, before: Mapping[str, bytes | None], edits: Mapping[str, bytes | None]
    ) -> "Change":
        """The change that `edits` make to a project held in memory."""
        return cls.of(Codebase(Overlay(before)), edits)

    @classmethod
    def of(cls, codebase: Codebase, edits: Mapping[str, bytes | None]) -> "Change":
        """The change that `edits` make to `codebase`."""
        return cls(codebase, codebase, {}).patched(edits)

    @cached_property
    def renamed(self) -> dict[str, str]:
        """Old path to new path."""
        return {old: new for new, old in self.changed.items() if old and old != new}

    def old_path(self, path: str) -> str | None:
        """Where any file of the head was in the base."""
        return self.changed.get(path, path)

    def line_map(self, path: str) -> LineMap:
        """How the lines of a file of the head correspond to those in the base."""
        if path not in self._line_maps:
            old = self.base.source(self.old_path(path) or "")
            self._line_maps[path] = LineMap.between(old, self.head.source(path))
        return self._line_maps[path]

    def hunks(self, path: str) -> list[Hunk]:
        return self.line_map(path).hunks

    def added_lines(self, path: str) -> set[int]:
        return self.line_map(path).added

    def removed_text(self, path: str) -> list[str]:
        """The lines that the diff takes out of a file of the head."""
        old = self.base.source(self.old_path(path) or "")
        return [old.line(n) for hunk in self.hunks(path) for n in hunk.old] if old else []

    @cached_property
    def removed_code(self) -> set[str]:
        """The lines that the diff takes out of any Python file, without their indents."""
        lines = [n for p in self.changed if self.head.is_python(p) for n in self.removed_text(p)]
        lines += (n for p in self.deleted if p[-3:] == ".py" for n in self.base.text(p).split("\n"))
        return set(map(str.strip, lines))

    def old_line(self, path: str, line: int) -> int | None:
        """Where a line of the head was in the base, or None if the diff added it."""
        return self.line_map(path).old_line(line) if path in self.changed else line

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
