"""What a push is reviewed for: the commits that its branch gains, less the default branch's."""

import os

from vibebot.git.repository import Repository
from vibebot.git.target import Comparison, Side

# A clone knows its remote's default branch. One that was given its remote later does not.
_USUAL_DEFAULTS = ("main", "master", "trunk", "develop")


def pushed(repository: Repository, local: str, remote_ref: str, remote: str) -> Comparison | None:
    """What to review when `local` goes to `remote_ref`, now at `remote`. None if nothing is new."""
    commit = repository.resolve(f"{local}^{{commit}}")
    if commit is None:  # a deletion, or a tag of something else
        return None
    tips = _published(repository, remote_ref, remote)
    published = os.fsencode("".join(f"^{tip}\n" for tip in tips))
    listed = repository.text("rev-list", "--boundary", commit, "--stdin", stdin=published)
    if not listed:
        return None
    edge = [line[1:] for line in listed.split() if line.startswith("-")]
    # With no history in common, the project may be years old. Only its tip is this push's work.
    edge = edge or repository.text("rev-parse", f"{commit}^@").split()
    if not edge:
        return Comparison(Side.NOTHING, commit)
    # After `git merge main` there are two, and neither's faults are this push's.
    first, *others = repository.text("merge-base", "--independent", *edge).split()
    return Comparison(first, commit, other_bases=tuple(others))


def _published(repository: Repository, remote_ref: str, remote: str) -> list[str]:
    """The tips of the work that this push need not answer for.

    Every remote counts, since a branch that goes to a fork is rebased on the upstream's main.
    Having pushed this very branch somewhere else first does not make it someone else's work.
    """
    tip = repository.resolve(f"{remote}^{{commit}}") if remote else None
    # If git names a tip that we have not fetched, our last push there is the best that we know.
    is_told = tip is not None or not remote.strip("0")
    branch = remote_ref.removeprefix("refs/heads/")
    rows = repository.text("for-each-ref", "--format=%(refname) %(symref)", "refs/remotes")
    links = dict(row.split(" ") for row in rows.splitlines())
    refs = {ref: ref.split("/", 3)[-1] for ref in links if not links[ref]}
    own = [ref for ref in refs if is_told and refs[ref] == branch]
    copies = [ref for ref in own if _was_pushed_from_here(repository, ref)]
    told = {ref.removesuffix("HEAD"): links[ref] for ref in links if links[ref]}
    defaults = [
        ref
        for ref, name in refs.items()
        if told.get(ref.removesuffix(name), ref if name in _USUAL_DEFAULTS else "") == ref
    ]
    if tip and own and defaults:  # Having been saved to a draft branch excuses no commit.
        refs = {ref: refs[ref] for ref in (*own, *defaults)}
    return [*([tip] if tip else []), *(ref for ref in refs if ref not in copies)]


def _was_pushed_from_here(repository: Repository, ref: str) -> bool:
    options = ("--walk-reflogs", "--max-count=1", "--no-show-signature", "--format=%gs")
    return repository.text("log", *options, ref, "--") == "update by push"
