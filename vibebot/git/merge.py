"""Three-way merges with no working tree, which git itself can do only from version 2.38 on."""

import os
from collections.abc import Mapping

from vibebot.git.repository import GitError, Repository
from vibebot.git.tree import Tree, object_id


class Conflict(Exception):
    """A file cannot be merged. The message is its path."""


def merge_trees(repository: Repository, start: str, ours: str, theirs: str) -> str:
    """The tree of `ours` with the change from `start` to `theirs`. Follows renamed files."""
    before, our, their = (Tree(repository, id) for id in (start, ours, theirs))
    we_moved, they_moved = (before.moves(side) for side in (our, their))
    merged, arrived = dict[str, str | None](), set(they_moved.values())
    for path, old, _ in before.deltas(their):
        if path in arrived:
            continue
        here, there = we_moved.get(path, path), they_moved.get(path, path)
        sides = our.entries.get(here), their.entries.get(there)
        if there not in (path, here) and (here != path or not sides[0] or there in our.entries):
            raise Conflict(path)  # They moved it, and we moved it, deleted it or took its new name.
        if here != path and not sides[1]:
            raise Conflict(path)
        merged.setdefault(here, None)
        merged[here if there == path else there] = _merge_entries(repository, path, old, *sides)
    return write_tree(repository, ours, merged)


def write_tree(repository: Repository, start: str, entries: Mapping[str, str | None]) -> str:
    """The tree `start` with these entries. None deletes a path."""
    gone = f"0 {'0' * len(start)}"
    rows = "".join(f"{entry or gone}\t{path}\0" for path, entry in entries.items())
    index = {"GIT_INDEX_FILE": str(repository.workdir / "merged-index")}
    repository.run("read-tree", start, env=index)
    repository.run("update-index", "-z", "--index-info", stdin=os.fsencode(rows), env=index)
    return repository.text("write-tree", "--missing-ok", env=index)


def merge_text(
    repository: Repository, path: str, start: bytes, ours: bytes, theirs: bytes
) -> bytes:
    files = [repository.workdir / name for name in ("ours", "start", "theirs")]
    for file, data in zip(files, (ours, start, theirs), strict=True):
        file.write_bytes(data)
    try:
        return repository.run("merge-file", "-p", *map(str, files))
    except GitError:
        raise Conflict(path) from None


def _merge_entries(
    repository: Repository, path: str, start: str | None, ours: str | None, theirs: str | None
) -> str | None:
    if ours in (start, theirs) or theirs == start:
        return ours if theirs == start else theirs
    files = [entry for entry in (start, ours, theirs) if entry and entry.startswith("100")]
    blobs = repository.blobs(map(object_id, files))
    texts = [blobs[id] for id in map(object_id, files) if id in blobs]
    if len(texts) < 3:
        raise Conflict(path)
    was, our_mode, their_mode = (entry[:6] for entry in files)
    blob = repository.store(merge_text(repository, path, *texts))
    return f"{their_mode if our_mode == was else our_mode} blob {blob}"
