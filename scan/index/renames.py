"""Where the things that a diff removed have gone. Several answers mean that it is unclear."""

import posixpath
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

from vibebot.scan.index.likeness import (
    Likeness,
    Signs,
    likeness,
    related,
    replaced,
    substitutions,
)
from vibebot.scan.index.module import read_module
from vibebot.scan.index.nodes import Definition
from vibebot.scan.index.symbols import Symbol, defining
from vibebot.scan.source.change import Change
from vibebot.scan.source.codebase import Codebase, is_test_code
from vibebot.scan.source.snapshot import Overlay

if TYPE_CHECKING:
    from vibebot.scan.checker.ty import Checker

T = TypeVar("T")


def best(candidates: Iterable[T], rank: Callable[[T], tuple[float, ...]]) -> list[T]:
    """The candidates that share the highest rank. A rank that starts with zero rules one out."""
    ranks = {candidate: rank(candidate) for candidate in candidates}
    top = max(ranks.values(), default=(0,))
    return [candidate for candidate in ranks if ranks[candidate] == top and top[0]]


class DiffMap:
    def __init__(self, change: Change, checker: "Checker | None" = None) -> None:
        """A fixer needs the `checker`."""
        self._checker = checker
        self.change, self.base, self.head = change, change.base, change.head
        self._changed = sorted(path for path in change.changed if path.endswith(".py"))
        self._gone = sorted(p for p in (*change.deleted, *change.renamed) if p.endswith(".py"))
        self._swaps: dict[str, set[tuple[str, str, bool]]] = {}

    @property
    def checker(self) -> "Checker":
        assert self._checker
        return self._checker

    @cached_property
    def haunted(self) -> Codebase:
        """The head with the removed modules put back, so that imports of them still resolve."""
        ghosts = self.base.snapshot.read(p for p in self._gone if p not in self.head.snapshot.files)
        return (
            Codebase(Overlay(ghosts, self.head.snapshot), like=self.head) if ghosts else self.head
        )

    @cached_property
    def modules(self) -> dict[str, list[str]]:
        """For each removed module, the files that took over most of its names."""
        found = {path: self._heirs(path) for path in self._gone}
        # An __init__.py is often empty, so a package is wherever its modules went.
        for init in sorted((p for p in found if p.endswith("/__init__.py")), key=len, reverse=True):
            inside = {
                p.removeprefix(init[:-11]): found[p] for p in found if p.startswith(init[:-11])
            }
            del inside["__init__.py"]
            folders = {new.removesuffix(p) for p in inside for new in inside[p] if new.endswith(p)}
            inits = sorted(f"{folder}__init__.py" for folder in folders)
            found[init] = [p for p in inits if p in self.head.snapshot.files] or found[init]
        return found

    def origin(self, path: str) -> str:
        """Where a file of the head was in the base."""
        if path in self.base.snapshot.files:
            return path
        olds = (old for old, new in self.modules.items() if new == [path])
        return self.change.old_path(path) or next(olds, path)

    def lost(self, module: str, importer: str) -> str | None:
        """The file that `module` meant before it or `importer` moved, if it now means none."""
        if self.head.resolve(module, importer):
            return None
        ghost = self.haunted.resolve(module, importer)
        return ghost or self.base.resolve(module, self.origin(importer))

    def swaps(self, path: str) -> set[tuple[str, str, bool]]:
        """The `substitutions` that the diff made in one file."""
        if path not in self._swaps:
            old = read_module(self.base, self.origin(path)).text.split("\n")
            new = read_module(self.head, path).text.split("\n")
            self._swaps[path] = set(substitutions(set(old) - set(new), set(new) - set(old)))
        return self._swaps[path]

    def successors(self, old: Symbol) -> list[Symbol]:
        """What a definition of the base was renamed or moved to."""
        if old.owner.name:
            owners = self._kept(old.owner) or self.successors(old.owner)
            candidates = [new for owner in owners for new in self._added(owner, old.owner)]
        else:
            files = (p for p in self._changed if is_test_code(old.path) or not is_test_code(p))
            candidates = [
                new for p in files for new in self._added(Symbol(p), Symbol(self.origin(p)))
            ]
            candidates += [new for new in defining(self.head, old.name) if new.name == old.name]
        rivals = [rival for rival in self._members(self.base, old.owner) if not self._kept(rival)]
        return [
            new
            for new in best(candidates, lambda new: self._rank(old, new))
            if not any(self._rank(rival, new) > self._rank(old, new) for rival in rivals)
        ]

    def predecessor(self, new: Symbol) -> Symbol | None:
        """The definition in the base that became `new`."""
        same = Symbol(self.origin(new.path), new.name)
        if same.node(self.base):
            return same
        if new.owner.name:
            owners = [owner] if (owner := self.predecessor(new.owner)) else []
        else:
            owners = [Symbol(path) for path in (*map(self.origin, self._changed), *self._gone)]
        olds = (old for owner in owners for old in self._members(self.base, owner))
        moved = (old for old in olds if new.owner.name or not self._kept(old))
        return next((old for old in moved if self._became(old, new)), None)

    def _became(self, old: Symbol, new: Symbol) -> bool:
        if new.owner.name and old.word == new.word:
            return True
        return bool(self._rank(old, new)[0]) and self.successors(old) == [new]

    def _kept(self, old: Symbol) -> list[Symbol]:
        places = (Symbol(path, old.name) for path in self.modules.get(old.path, [old.path]))
        return [place for place in places if place.node(self.head)]

    def _members(self, codebase: Codebase, owner: Symbol) -> list[Symbol]:
        return [owner.child(word) for word in read_module(codebase, owner.path).members(owner.name)]

    def _added(self, owner: Symbol, was: Symbol) -> list[Symbol]:
        before = set(read_module(self.base, was.path).members(was.name))
        return [place for place in self._members(self.head, owner) if place.word not in before]

    def _heirs(self, gone: str) -> list[str]:
        paired = self.change.renamed.get(gone)
        if paired and posixpath.basename(paired) == posixpath.basename(gone):
            return [paired]
        names = {name for name in read_module(self.base, gone).members() if name[:2] != "__"}

        def rank(path: str) -> tuple[float, ...]:
            shared = len(names & self._gains[path])
            same_name = posixpath.basename(path) == posixpath.basename(gone)
            return path == paired or shared > len(names) / 2, shared, same_name

        return best(self._changed, rank)

    @cached_property
    def _gains(self) -> dict[str, set[str]]:
        return {p: {new.word for new in self._added(Symbol(p), Symbol(p))} for p in self._changed}

    def _clues(self, old: Symbol, new: Symbol) -> Signs:
        member = bool(old.owner.name)
        nearby = member or self.origin(new.path) == old.path
        was = read_module(self.base, old.path).members(old.owner.name)
        now = read_module(self.head, new.path).members(new.owner.name)
        in_place = nearby and (old.word, new.word) in replaced(was, now)
        followed = any((old.word, new.word, False) in self.swaps(path) for path in self._changed)
        return Signs(old.word, new.word, nearby, in_place, followed, member)

    def _rank(self, old: Symbol, new: Symbol) -> tuple[float, ...]:
        before, after = old.node(self.base), new.node(self.head)
        if before is None or after is None:
            return (0,)
        clues = self._clues(old, new)
        alike = likeness(before, after, clues)
        # A namesake that was there all along succeeds only a duplicate, and never a variable.
        variable = not isinstance(before, Definition) and old.word.islower()
        was_there = Symbol(self.origin(new.path), new.name).node(self.base)
        if was_there and (variable or alike < Likeness.SAME):
            return (0,)
        # Equal values are common, so names and positions break ties between them.
        ties = (
            () if isinstance(before, Definition) else (related(old.word, new.word), clues.in_place)
        )
        return bool(alike), old.word == new.word, alike, clues.followed, clues.nearby, *ties
