"""From the command's words to the two trees that a review compares."""

import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from enum import Enum

from vibebot.errors import CannotRun
from vibebot.git.merge import Conflict, merge_trees
from vibebot.git.repository import GitError, Repository
from vibebot.git.tree import Tree

MAX_UNTRACKED_BYTES = 20_000_000
_DEEPEN = "this clone is shallow, so run `git fetch --unshallow`"


class Side(Enum):
    """A side of a comparison that is not a commit."""

    NOTHING = "nothing"
    INDEX = "index"
    DISK = "disk"


@dataclass(frozen=True)
class Comparison:
    """Each side is a revision or a `Side`. With `from_fork`, the base is the merge base.

    If `base` has moved on from there, what would land is reviewed: `base` against the merge.
    With `other_bases`, only what is new against each of those commits too counts.
    """

    base: str | Side
    head: str | Side
    from_fork: bool = False
    other_bases: tuple[str, ...] = ()

    @classmethod
    def parse(cls, revisions: str) -> "Comparison":
        for dots in ("...", ".."):
            base, found, head = revisions.partition(dots)
            if found:
                return cls(base or "HEAD", head or "HEAD", from_fork=dots == "...")
        return cls(revisions, "HEAD", from_fork=True)


STAGED = Comparison("HEAD", Side.INDEX)
WORKTREE = Comparison("HEAD", Side.DISK)
EVERYTHING = Comparison(Side.NOTHING, "HEAD")
EVERYTHING_ON_DISK = Comparison(Side.NOTHING, Side.DISK)
UNCHANGED_DISK = Comparison(Side.DISK, Side.DISK)


@dataclass(frozen=True)
class Target:
    """A merge has several `bases`. `left_out` gives paths with their reasons.

    The two commits are those of the branch. If its base has moved on, the trees are instead those
    of the commit `merged_with` and of the merge, or else `conflict` names a file that prevents it.
    """

    bases: tuple[Tree, ...]
    head: Tree
    base_commit: str | None
    head_commit: str | None
    left_out: Mapping[str, str] = field(default_factory=dict)
    merged_with: str | None = None
    conflict: str = ""


def resolve(repository: Repository, comparison: Comparison, disk: str | None = None) -> Target:
    """The trees to compare. The tree `disk`, if given, stands in for the files on disk."""
    left_out: dict[str, str] = {}
    head_commit = None
    if isinstance(comparison.head, str):
        head_id = head_commit = _commit(repository, comparison.head)
    elif comparison.head is Side.INDEX:
        head_id = index_tree(repository)
    elif disk:
        head_id = disk
    else:
        head_id, left_out = _disk_tree(repository)
    head = Tree(repository, head_id)
    if comparison.base is Side.DISK:
        return Target((head,), head, None, None, left_out)
    commits = _base_commits(repository, comparison, head_commit)
    bases = tuple(Tree(repository, base, near=head) for base in commits or [repository.empty_tree])
    target = Target(bases, head, commits[0] if commits else None, head_commit, left_out)
    return _landing(repository, target, str(comparison.base)) if comparison.from_fork else target


def _landing(repository: Repository, branch: Target, base: str) -> Target:
    fork, head, tip = branch.bases[0].id, branch.head.id, _commit(repository, base)
    if fork in (tip, head):
        return branch
    try:
        merged = Tree(repository, merge_trees(repository, fork, tip, head))
    except Conflict as conflict:
        return replace(branch, conflict=str(conflict))
    bases = (Tree(repository, tip, near=merged),)
    return replace(branch, bases=bases, head=merged, merged_with=tip)


def index_tree(repository: Repository) -> str:
    repository.checkout()
    try:
        return repository.text(
            "write-tree", "--missing-ok", env=repository.private_index(copy=True)
        )
    except GitError:
        if not repository.run("ls-files", "--unmerged"):
            raise
    raise CannotRun("the index has unmerged files; resolve the conflicts and `git add` them")


def staged_paths(repository: Repository) -> set[str]:
    target = resolve(repository, STAGED)
    return {delta.path for delta in target.bases[0].deltas(target.head)}


def tracked_words(repository: Repository, target: Target, words: Collection[str]) -> set[str]:
    """The `words` that occur in the reviewed commit's files or, without one, in the index."""
    options = ("-o", "-h", "-F", "-I", "--no-color", "--no-line-number", "--no-column", "-f", "-")
    needles = "\n".join(words).encode(errors="replace")
    where = target.head.id if target.head_commit else "--cached"
    found = repository.run("grep", *options, where, stdin=needles, ok=(0, 1, 128))
    lines = set(found.decode(errors="replace").split("\n"))
    return {word for word in words if any(word in line for line in lines)}


def _base_commits(repository: Repository, comparison: Comparison, head: str | None) -> list[str]:
    if isinstance(comparison.base, Side):
        return []
    if head is None:
        merging = repository.git_dir / "MERGE_HEAD"
        current = repository.resolve("HEAD^{commit}")
        others = merging.read_text().split() if merging.exists() else []
        return [current, *others] if current else []
    base = _commit(repository, comparison.base)
    if not comparison.from_fork:
        return [base, *comparison.other_bases]
    if fork := repository.run("merge-base", base, head, ok=(0, 1)).decode().strip():
        return [fork]
    remedy = _DEEPEN if _is_shallow(repository) else "compare them directly with A..B"
    raise CannotRun(f"{comparison.base} and {comparison.head} have no merge base; {remedy}")


def _commit(repository: Repository, revision: str) -> str:
    named = repository.resolve(revision)  # first alone, as a suffix would join a `:/text` search
    if commit := named and repository.resolve(f"{named.lstrip('^')}^{{commit}}"):
        return commit
    if not repository.resolve("HEAD"):
        remedy = "there is no commit yet, so use --staged"
    elif _is_shallow(repository):
        remedy = _DEEPEN
    elif revision.startswith(("HEAD~", "HEAD^")):
        remedy = "the history is not that long, so use --all"
    elif os.path.exists(revision):
        remedy = "to review a path, use --scope"
    else:
        remedy = "check the spelling, or fetch it"
    raise CannotRun(f"{revision!r} is not a commit; {remedy}")


def _is_shallow(repository: Repository) -> bool:
    return repository.text("rev-parse", "--is-shallow-repository") == "true"


def _disk_tree(repository: Repository) -> tuple[str, dict[str, str]]:
    root = repository.checkout()
    index = repository.private_index(copy=True)
    listing = repository.text("ls-files", "-z", "--others", "--exclude-standard", env=index)
    untracked = listing.split("\0")[:-1]
    markers = (path for path in untracked if path.endswith("/pyvenv.cfg"))
    environments = tuple(path.removesuffix("pyvenv.cfg") for path in markers)
    # A name that ends in a slash is another repository.
    wanted = [p for p in untracked if not p.endswith("/") and not p.startswith(environments)]
    reason = f"untracked, and larger than the limit of {MAX_UNTRACKED_BYTES:,} bytes"
    large = {path: reason for path in wanted if (root / path).lstat().st_size > MAX_UNTRACKED_BYTES}
    paths = os.fsencode("".join(f"{path}\0" for path in wanted if path not in large))
    repository.run("add", "--update", env=index)
    repository.run("update-index", "--add", "--replace", "-z", "--stdin", stdin=paths, env=index)
    return repository.text("write-tree", "--missing-ok", env=index), large
