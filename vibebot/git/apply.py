"""Put stored suggestions into the user's files and index: all of them, or nothing."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePosixPath

from vibebot.errors import CannotRun
from vibebot.git.drafts import replace_files
from vibebot.git.merge import Conflict, merge_text
from vibebot.git.repository import Repository
from vibebot.git.suggestions import Stored
from vibebot.git.target import index_tree, staged_paths
from vibebot.git.tree import Tree, object_id

Contents = dict[str, bytes | None]


@dataclass(frozen=True)
class Applied:
    written: tuple[str, ...]
    staged: tuple[str, ...]


@dataclass(frozen=True)
class _FileChange:
    path: str
    before: bytes | None
    after: bytes


class _NoLongerFits(CannotRun):
    def __init__(self, path: str) -> None:
        super().__init__(
            f"{path} has changed since the review and the patch no longer fits, so nothing was "
            "changed; review again"
        )
        self.path = path


def apply(
    repository: Repository,
    suggestions: Sequence[Stored],
    check: Callable[[Mapping[str, bytes]], None] = lambda written: None,
) -> Applied:
    """Merge the suggestions into the files and index. `check` may refuse the new contents."""
    edits = [edit for s in suggestions for edit in _edits(repository, f"{s.commit}^", s.commit)]
    paths = {edit.path for edit in edits}
    index = Tree(repository, index_tree(repository))
    reviewed = _reviewed_paths(repository, suggestions[0])

    disk = _Disk(repository)
    written = _merged(repository, edits, {path: disk.read(path) for path in paths})
    if written and reviewed and all(disk.read(path) == old for path, old in reviewed.items()):
        raise CannotRun("the reviewed change is no longer in the files, so nothing was changed")
    if written:
        check(written)

    staged = _to_stage(repository, index, edits, set(reviewed))
    files = {disk.root / path: disk.to_save(path, data) for path, data in written.items()}
    replace_files(repository.git_dir, files, first=lambda: _stage(repository, index, staged))
    return Applied(tuple(sorted(written)), tuple(sorted(staged)))


def revert(repository: Repository, before: str, after: str) -> list[str]:
    """Take the change between two commits out of the files, keeping what was edited since."""
    disk, edits = _Disk(repository), _edits(repository, after, before)
    existed = Tree(repository, before).files
    try:
        now = {edit.path: disk.read(edit.path) for edit in edits}
        added = [e for e in edits if e.path not in existed and now[e.path] is not None]
        if edited := [edit.path for edit in added if now[edit.path] != edit.before]:
            raise _NoLongerFits(edited[0])
        written = _merged(repository, [edit for edit in edits if edit.path in existed], now)
    except _NoLongerFits as error:
        raise CannotRun(f"that would lose your edits to {error.path}, so nothing changed") from None

    def remove_added() -> None:
        for edit in added:
            (disk.root / edit.path).unlink()
            # An empty folder could still be imported, and hide a library of its name.
            for folder in PurePosixPath(edit.path).parents[:-1]:
                if f"{folder}/" != repository.prefix:
                    with suppress(OSError):
                        (disk.root / folder).rmdir()

    files = {disk.root / path: disk.to_save(path, data) for path, data in written.items()}
    replace_files(repository.git_dir, files, first=remove_added)
    return sorted([*written, *(edit.path for edit in added)])


def _edits(repository: Repository, before: str, after: str) -> list[_FileChange]:
    deltas = Tree(repository, before).deltas(Tree(repository, after))
    return [
        _FileChange(path, _content(repository, old), _content(repository, new) or b"")
        for path, old, new in deltas
    ]


def _content(repository: Repository, entry: str | None) -> bytes | None:
    return repository.blobs([object_id(entry)]).get(object_id(entry)) if entry else None


def _reviewed_paths(repository: Repository, first: Stored) -> Contents:
    """The files that the reviewed change touched, as they were before it."""
    if not first.base or not repository.resolve(f"{first.base}^{{commit}}"):
        return {}
    reviewed = f"{first.commit}~{first.tested_with.index(first.id) + 1}"
    deltas = Tree(repository, first.base).deltas(Tree(repository, reviewed))
    files = (delta for delta in deltas if (delta.new or delta.old or "").startswith("100"))
    return {path: _content(repository, old) for path, old, _ in files}


def _to_stage(
    repository: Repository, index: Tree, edits: Sequence[_FileChange], reviewed: set[str]
) -> dict[str, bytes]:
    """The new contents for the index. Empty unless the change that the edits mend is staged."""
    paths = {edit.path for edit in edits}
    try:
        merged = _merged(repository, edits, dict.fromkeys(paths) | index.read(paths))
    except _NoLongerFits:
        return {}
    # A fix in a caller goes with the whole change; one inside the change, with its own files.
    causes = set(merged) if merged.keys() <= reviewed else reviewed
    return merged if causes and causes <= staged_paths(repository) else {}


def _merged(
    repository: Repository, edits: Sequence[_FileChange], start: Contents
) -> dict[str, bytes]:
    """The contents that differ from `start` once the edits are merged in."""
    contents = dict(start)
    for edit in edits:
        contents[edit.path] = _merge(repository, edit, contents[edit.path])
    return {p: data for p, data in contents.items() if data is not None and data != start[p]}


def _merge(repository: Repository, edit: _FileChange, current: bytes | None) -> bytes:
    if current in (edit.before, edit.after):
        return edit.after
    if current is None or edit.before is None:
        raise _NoLongerFits(edit.path)
    try:
        return merge_text(repository, edit.path, edit.before, current, edit.after)
    except Conflict:
        raise _NoLongerFits(edit.path) from None


def _stage(repository: Repository, index: Tree, contents: Mapping[str, bytes]) -> None:
    if not contents:
        return
    blobs = {path: repository.store(data) for path, data in contents.items()}
    repository.keep(*blobs.values())
    rows = "".join(f"{index.files.get(p, '100644')[:6]} {blobs[p]}\t{p}\0" for p in blobs)
    repository.run_for_real("update-index", "-z", "--index-info", stdin=os.fsencode(rows))


class _Disk:
    """Reads the user's files as git would store them, after `core.autocrlf` and any filter."""

    def __init__(self, repository: Repository) -> None:
        self.root = repository.checkout()
        self._repository = repository
        self._converted: set[str] = set()

    def read(self, path: str) -> bytes | None:
        file = self.root / path
        if file.resolve() != file or file.is_dir():
            raise _NoLongerFits(path)
        if not file.exists():
            return None
        saved = file.read_bytes()
        blob = self._repository.text("hash-object", "-w", f"--path={path}", "--stdin", stdin=saved)
        stored = self._repository.blobs([blob])[blob]
        if stored != saved:
            self._converted.add(path)
        return stored

    def to_save(self, path: str, data: bytes) -> bytes:
        """Convert `data` from git's stored form to the form that the file has on disk."""
        if path not in self._converted:
            return data
        blob = self._repository.store(data)
        data = self._repository.run("cat-file", "--filters", f"--path={path}", blob)
        # With `autocrlf=input` git strips the CRs on the way in and does not put them back.
        stripped = b"\r\n" in (self.root / path).read_bytes() and b"\r\n" not in data
        return data.replace(b"\n", b"\r\n") if stripped else data
