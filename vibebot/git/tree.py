"""A git tree as a snapshot of files, and the difference between two trees."""

import os
import re
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from vibebot.errors import CannotRun
from vibebot.git.repository import GitError, Repository

SEARCHED_SUFFIXES = (".py", ".pyi", ".ipynb")
LARGE_TREE = 2000
_SEARCHED = ("--", *(f"*{suffix}" for suffix in SEARCHED_SUFFIXES))
_SKIP_WORKTREE = re.compile(r"\0S ([^\0]*)")
_LINK, _SUBMODULE, _EXECUTABLE = "120000", "160000", "100755"
_ESCAPE = re.compile(r"(\.(?<=[\t/]\.)(?:\.|[gG][iI][tT])?)[/\0]")


class Delta(NamedTuple):
    """One path that differs. An entry is `mode type id`, or None where the path is absent."""

    path: str
    old: str | None
    new: str | None


class Tree:
    """Reads a blob only when asked for it, so a partial clone needs no others."""

    def __init__(self, repository: Repository, tree_id: str, near: "Tree | None" = None) -> None:
        """Pass a similar tree as `near`: its listing and a diff are quicker than a new listing."""
        self.repository = repository
        self.id = tree_id
        self._near = near
        self._deltas: dict[str, list[Delta]] = {}

    @cached_property
    def entries(self) -> dict[str, str]:
        if self._near is None:
            listing = self.repository.text("ls-tree", "-r", "-z", "--full-tree", self.id)
            _refuse_escapes(listing)
            rows = (row.partition("\t") for row in listing.split("\0")[:-1])
            return {path: entry for entry, _, path in rows}
        entries = dict(self._near.entries)
        for path, old, _ in self.deltas(self._near):
            if old:
                _refuse_escapes(f"\t{path}\0")
                entries[path] = old
            else:
                del entries[path]
        return entries

    @cached_property
    def files(self) -> Mapping[str, str]:
        return {path: entry for path, entry in self.entries.items() if entry.startswith("100")}

    @cached_property
    def links(self) -> Mapping[str, str]:
        ids = self._special(_LINK)
        targets = self.repository.blobs(ids.values())
        return {path: os.fsdecode(targets[blob]) for path, blob in ids.items() if blob in targets}

    @cached_property
    def submodules(self) -> Mapping[str, str]:
        return self._special(_SUBMODULE)

    def is_executable(self, path: str) -> bool:
        return self.files.get(path, "").startswith(_EXECUTABLE)

    def sizes(self, paths: Iterable[str]) -> dict[str, int]:
        ids = self._ids(paths)
        sizes = self.repository.sizes(ids.values())
        return {path: sizes[blob] for path, blob in ids.items() if blob in sizes}

    def read(self, paths: Iterable[str]) -> dict[str, bytes]:
        ids = self._ids(paths)
        blobs = self.repository.blobs(ids.values())
        return {path: blobs[blob] for path, blob in ids.items() if blob in blobs}

    def search(self, words: Collection[str]) -> set[str]:
        """The Python files with any of `words`. A large tree is searched on disk, for speed."""
        needles = [os.fsencode(word) for word in words if word]
        if not needles:
            return set()
        try:
            if (unsure := self._unlike_the_disk()) is not None:
                return (self._grep(needles) - unsure) | self._containing(needles, unsure)
            return {name.partition(":")[2] for name in self._grep(needles, self.id)}
        except GitError:  # git gives up at the first blob that a partial clone cannot fetch
            return self._containing(needles, self.files)

    def deltas(self, new: "Tree") -> list[Delta]:
        """What differs on the way from this tree to `new`."""
        if new.id not in self._deltas:
            fields = self._diff(new, "--raw", "--no-renames")
            rows = zip((header[1:].split() for header in fields[::2]), fields[1::2], strict=True)
            self._deltas[new.id] = [
                Delta(path, _entry(old_mode, old_id), _entry(new_mode, new_id))
                for (old_mode, new_mode, old_id, new_id, _), path in rows
            ]
        return self._deltas[new.id]

    def renames(self, new: "Tree") -> dict[str, str]:
        """New path to old. Only code and templates are compared by content."""
        renames: dict[str, str] = {}
        for options in (("-M100%",), ("-M", "*.py", "*.pyi"), ("-M", "*.ipynb", "*.html")):
            moves, taken = self.moves(new, *options), set(renames.values())
            renames = {path: old for old, path in moves.items() if old not in taken} | renames
        return renames

    def moves(self, new: "Tree", similarity: str = "-M", *only: str) -> dict[str, str]:
        """Old path to new, among the paths that match `only`."""
        deltas = self.deltas(new)
        if not (all(delta.new for delta in deltas) or all(delta.old for delta in deltas)):
            with suppress(GitError):
                fields = self._diff(new, "--name-status", "--diff-filter=R", similarity, only=only)
                return dict(zip(fields[1::3], fields[2::3], strict=True))
        return {}

    def _grep(self, needles: list[bytes], *tree: str) -> set[str]:
        options = ("-l", "-z", "-F", "--no-color", "--no-recurse-submodules", "-f", "-")
        found = self.repository.run(
            "grep", *options, *tree, *_SEARCHED, stdin=b"\n".join(needles), ok=(0, 1)
        )
        return set(os.fsdecode(found).split("\0")[:-1])

    def _containing(self, needles: list[bytes], paths: Iterable[str]) -> set[str]:
        present = self.read(path for path in paths if path.endswith(SEARCHED_SUFFIXES))
        return {path for path, data in present.items() if any(n in data for n in needles)}

    def _unlike_the_disk(self) -> set[str] | None:
        """The paths that differ on disk, or are absent. None if searching there saves nothing."""
        git = self.repository
        if git.root is None or len(self.files) < LARGE_TREE:
            return None
        differing = git.text("diff-index", "--name-only", "-z", self.id, *_SEARCHED).split("\0")
        hidden = _SKIP_WORKTREE.findall("\0" + git.text("ls-files", "-t", "-z", *_SEARCHED))
        unsure = {*differing, *hidden}
        return unsure if len(unsure) < LARGE_TREE / 4 else None

    def _diff(self, new: "Tree", *options: str, only: Iterable[str] = ()) -> list[str]:
        output = self.repository.text(
            "diff-tree", "-r", "-z", *options, self.id, new.id, "--", *only
        )
        return output.split("\0")[:-1]

    def _ids(self, paths: Iterable[str]) -> dict[str, str]:
        return {path: object_id(self.files[path]) for path in paths if path in self.files}

    def _special(self, mode: str) -> dict[str, str]:
        if len(self.files) == len(self.entries):
            return {}
        return {path: object_id(e) for path, e in self.entries.items() if e.startswith(mode)}


def _refuse_escapes(listing: str) -> None:
    """Raise if a path has a part such as `..` or `.git`, which only a crafted tree can hold."""
    if match := _ESCAPE.search(listing):
        raise CannotRun(f"the tree has a path with the part {match[1]!r}; run `git fsck`")


def object_id(entry: str) -> str:
    return entry.rpartition(" ")[2]


def _entry(mode: str, blob: str) -> str | None:
    return f"{mode} {'commit' if mode == _SUBMODULE else 'blob'} {blob}" if int(mode) else None
