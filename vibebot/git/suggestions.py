"""Suggestion commits, and the refs that keep them. docs/usage.md gives the stored format."""

import hashlib
import os
import time
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from vibebot.errors import CannotRun
from vibebot.git.merge import merge_trees, write_tree
from vibebot.git.repository import GitError, Repository
from vibebot.git.target import Target
from vibebot.git.tree import Tree

FORMAT = "1"
KEPT_REVIEWS = 10
_LOCK_SECONDS = 5
_KEPT = "refs/vibebot/reviews/"
IDENTITY = {
    f"GIT_{role}_{part}": value
    for role in ("AUTHOR", "COMMITTER")
    for part, value in (("NAME", "vibebot"), ("EMAIL", "vibebot@localhost"))
}


@dataclass(frozen=True)
class Step:
    """One suggestion's tree, and its patch against the tree before."""

    id: str
    tree: str
    patch: str


@dataclass(frozen=True)
class Stored:
    """A suggestion read back. `base` is what the review compared with, if that was a commit.

    `reviewed` names the tree that its stack was tested on, which git may not have.
    """

    id: str
    title: str
    commit: str
    base: str | None
    tested_with: tuple[str, ...]
    reviewed: str | None = None


class Stack:
    """Suggestions on top of a reviewed tree. The repository sees nothing of them until `save`.

    A ref can be pushed, so of what is not committed, the commits hold only the files that a
    patch touches and those that are `needed`.
    """

    def __init__(
        self, repository: Repository, target: Target, needed: Collection[str] = ()
    ) -> None:
        self._repository = repository
        self._target, self._needed = target, needed
        self._tested = target.head.id
        self._tree = target.head_commit or target.head.id
        self._tip = target.head_commit

    def add(self, files: Mapping[str, bytes]) -> Step:
        """Add a patch's files. Edits to a merge are moved to the branch, or raise Conflict."""
        git = self._repository
        modes = {path: self._target.head.files.get(path, "100644")[:6] for path in files}
        entries = {path: f"{modes[path]} {git.store(files[path])}" for path in files}
        before, tested = self._tree, write_tree(git, self._tested, entries)
        is_merge = self._target.merged_with
        self._tree = merge_trees(git, self._tested, before, tested) if is_merge else tested
        self._tested = tested
        patch = git.run("diff-tree", "-r", "-p", "--text", "--no-renames", before, self._tree)
        edits = b"\n".join(line for line in patch.split(b"\n") if line.startswith((b"+", b"-")))
        digest = hashlib.sha256(edits).hexdigest()[:8]
        return Step(digest, self._tree, patch.decode(errors="surrogateescape"))

    def add_patch(self, id: str, patch: str, *, merge: bool = False) -> Step:
        """Make a step again from what a report says of it. `merge` allows for edits nearby."""
        text = patch.encode(errors="surrogateescape")
        git = self._repository
        options = ("--cached", "--whitespace=nowarn", *["--3way"] * merge)
        index = git.private_index(copy=False)
        git.run("read-tree", self._tree, env=index)
        git.run("apply", *options, stdin=text, env=index)
        self._tested = self._tree = git.text("write-tree", env=index)
        return Step(id, self._tree, patch)

    def commit(self, step: Step, message: str, level: str, tested: tuple[str, ...]) -> str:
        """Commit the steps in the order that they were added."""
        if self._tip is None:
            self._tip = self._commit(self._target.head.id, self._head, "The change under review\n")
        trailers = {
            "Format": FORMAT,
            "Id": step.id,
            "Proof": level,
            "Tested": " ".join(tested),
            "Base": self._target.base_commit,
            "Reviewed": None if self._target.head_commit else self._target.head.id,
        }
        block = "".join(f"Vibebot-{key}: {value}\n" for key, value in trailers.items() if value)
        self._tip = self._commit(step.tree, self._tip, f"{message}\n\n{block}")
        return self._tip

    def save(self, *, is_new: bool = True) -> None:
        """Store this as the last review. If `is_new`, also add it to the ten that are kept."""
        git, tip = self._repository, str(self._tip)
        known = self._target.head_commit or self._head
        git.keep(tip, *([f"^{known}"] if known else []))
        if is_new:
            git.run_for_real("update-ref", f"{_KEPT}{time.time_ns()}", tip)
        _move_last(git, tip)
        for ref in _kept_refs(git)[KEPT_REVIEWS:]:
            with suppress(GitError):  # another run may be pruning too
                git.run_for_real("update-ref", "-d", ref)

    @cached_property
    def _head(self) -> str | None:
        return self._repository.resolve("HEAD^{commit}")

    def _stored(self, tree: str) -> str:
        """The tree to commit: HEAD's, with only the needed and the patched files from `tree`."""
        git, start = self._repository, self._head or self._repository.empty_tree
        touched = (delta.path for delta in self._target.head.deltas(Tree(git, self._tree)))
        paths = {*self._needed, *touched}
        deltas = Tree(git, start).deltas(Tree(git, tree))
        return write_tree(git, start, {path: new for path, _, new in deltas if path in paths})

    def _commit(self, tree: str, parent: str | None, message: str) -> str:
        tree = tree if self._target.head_commit else self._stored(tree)
        return commit_tree(self._repository, tree, parent, message)


def commit_tree(repository: Repository, tree: str, parent: str | None, message: str) -> str:
    options = ("--no-gpg-sign", *(("-p", parent) if parent else ()))
    text = message.replace("\0", "").encode(errors="replace")
    return repository.text("commit-tree", *options, f"{tree}^{{tree}}", stdin=text, env=IDENTITY)


def suggestion_message(title: str, proof: str, note: str) -> str:
    return "\n\n".join(filter(None, (" ".join(title.split()), f"Proof: {proof}", note)))


def forget_last(repository: Repository) -> None:
    """After a review with no suggestion, `apply` must not bring back an earlier one."""
    if repository.resolve(_last_ref(repository)):
        _move_last(repository, None)


def last_suggestions(repository: Repository) -> list[Stored]:
    ref = _last_ref(repository)
    return read_stack(repository, ref) if repository.resolve(ref) else []


def find_suggestion(repository: Repository, wanted: str) -> Stored:
    """Look in the last review, then in the earlier ones that are kept."""
    last = last_suggestions(repository)
    for ref in [None, *_kept_refs(repository)]:
        for stored in read_stack(repository, ref) if ref else last:
            if stored.id == wanted:
                return stored
    known = f"use one of {', '.join(s.id for s in last)}" if last else "run `vibebot review` first"
    raise CannotRun(f"there is no suggestion {wanted!r}; {known}")


def branch_for(pull_request: int) -> str:
    return f"vibebot/pr-{pull_request}"


def _move_last(repository: Repository, commit: str | None) -> None:
    """Point the last review's ref at `commit`, or delete it. Clears a killed git's stale lock."""
    ref = _last_ref(repository)
    with suppress(OSError):
        lock = repository.path_of(f"{ref}.lock")
        if time.time() - lock.stat().st_mtime > _LOCK_SECONDS:
            lock.unlink()
    repository.run_for_real("update-ref", *((ref, commit) if commit else ("-d", ref)))


def _last_ref(repository: Repository) -> str:
    """The name of the last review's ref. Linked working trees share refs, so each has its own."""
    linked = (repository.git_dir / "commondir").exists()
    name = hashlib.sha256(os.fsencode(repository.git_dir.name)).hexdigest()[:12]
    return f"refs/vibebot/last/{name if linked else 'main'}"


def _kept_refs(repository: Repository) -> list[str]:
    return repository.text("for-each-ref", "--sort=-refname", "--format=%(refname)", _KEPT).split()


def read_stack(repository: Repository, ref: str) -> list[Stored]:
    """The suggestions up to `ref`, the lowest first. The tip's `Tested` trailer counts them."""
    tip = read_suggestion(repository, ref)
    below = range(len(tip.tested_with) - 1, 0, -1)
    return [*(read_suggestion(repository, f"{ref}~{depth}") for depth in below), tip]


def read_suggestion(repository: Repository, revision: str) -> Stored:
    commit = repository.text("rev-parse", "--verify", revision)
    paragraphs = repository.text("cat-file", "commit", commit).split("\n\n")
    rows = (line.removeprefix("Vibebot-").partition(": ") for line in paragraphs[-1].split("\n"))
    trailers = {key: value for key, _, value in rows}
    if trailers.get("Format") != FORMAT:
        raise CannotRun(f"{revision} is not a suggestion that this vibebot can read; review again")
    tested = tuple(trailers["Tested"].split())
    base, reviewed = trailers.get("Base"), trailers.get("Reviewed")
    return Stored(trailers["Id"], paragraphs[1], commit, base, tested, reviewed)
