"""The branch `vibebot/pr-N`, which holds a pull request's tested fixes on top of its head."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace

from vibebot.errors import CannotRun
from vibebot.forge.pull import PullRequest
from vibebot.git import suggestions
from vibebot.git.merge import Conflict, merge_trees
from vibebot.git.remote import Link, open_scratch
from vibebot.git.repository import GitError, Repository
from vibebot.git.suggestions import Stack, Stored, branch_for
from vibebot.git.target import Comparison, resolve
from vibebot.report.types import Report


def push_suggestions(report: Report, pull: PullRequest) -> Report:
    """Rebuild the fixes from the report's patches and push them. Returns it with their commits."""
    remote, branch, rebuilt = pull.remote(), branch_for(pull.number), []
    if report.head != pull.head:
        raise CannotRun("they are on a merge commit; check out the pull request's head instead")
    if pull.details.state != "open":
        raise CannotRun("the pull request is closed")
    if remote is None:  # On a branch here, a fork's code could start workflows that have secrets.
        raise CannotRun("this is a fork's pull request, and its code stays out of the repository")
    with open_scratch(remote, like=pull.head) as forge:
        forge.fetch(pull.head, "--depth=1")
        stack = Stack(forge.repository, resolve(forge.repository, Comparison(pull.head, pull.head)))
        for one in report.suggestions:
            step = stack.add_patch(one.id, one.patch)
            message = suggestions.suggestion_message(one.title, one.proof.summary, "")
            commit = stack.commit(step, message, one.proof.level, one.proof.includes)
            rebuilt.append(replace(one, commit=commit))
        if step.tree != one.proof.tree:
            raise CannotRun("the report's patches do not give the tree that was tested")
        forge.push(commit, branch, "--force")
    return replace(report, branch=branch, suggestions=tuple(rebuilt))


def take_suggestions(pull: PullRequest, tip: str, wanted: Collection[int]) -> tuple[str, list[int]]:
    """Add to the pull request's own branch the `wanted` suggestions below `tip`, or else all.

    They count from 0. Returns the new commit, and which were taken: those that they need too.
    """
    remote, branch = pull.remote(), pull.details.head.ref
    assert remote, "the caller refuses forks"
    with open_scratch(remote, like=pull.head) as forge:
        git = forge.repository
        if forge.tip(branch_for(pull.number)) != tip:
            raise CannotRun(f"{branch_for(pull.number)} is no longer what was tested")
        forge.fetch(tip, "--depth=1")
        depth = len(suggestions.read_suggestion(git, tip).tested_with)
        forge.fetch(tip, f"--depth={depth + 1}")
        if git.resolve(f"{tip}~{depth}") != pull.head:
            raise CannotRun("the fixes were not made for the newest commit")
        stack, taken = suggestions.read_stack(git, tip), list(range(depth))
        for spare in reversed([n for n in taken if wanted and n not in wanted]):
            with suppress(Conflict):
                tip = _laid_on(git, pull.head, [stack[n] for n in taken if n != spare])
                taken.remove(spare)
        try:
            # Nothing is overwritten. Without the lease, a branch that had just been rewound or
            # deleted would get back the commits that its author dropped.
            forge.push(tip, branch, f"--force-with-lease=refs/heads/{branch}:{pull.head}")
        except GitError as error:
            reasons = "the branch has just moved, is protected, or the token may not push to it"
            raise CannotRun(f"{reasons} ({error})") from None
    return tip, taken


def delete_suggestions(forge: Link, number: int) -> None:
    if forge.tip(branch_for(number)):
        forge.push("", branch_for(number))


def _laid_on(git: Repository, commit: str, fixes: Sequence[Stored]) -> str:
    """Commit `fixes` on top of `commit`, with no proof: that held only for all fixes together."""
    for fix in fixes:
        tree = merge_trees(git, f"{fix.commit}^", commit, fix.commit)
        commit = suggestions.commit_tree(git, tree, commit, f"{fix.title}\n")
    return commit
