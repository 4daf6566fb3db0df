"""The branch `vibebot/pr-N`, which holds a pull request's tested fixes on top of its head."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from vibebot.errors import CannotRun
from vibebot.forge.pull import PullRequest
from vibebot.git.remote import open_scratch
from vibebot.git.repository import GitError, open_repository
from vibebot.git.suggestions import Stack, branch_for, last_suggestions, push, read_suggestion
from vibebot.git.target import Comparison, resolve
from vibebot.report.types import Report


def push_suggestions(report: Report, pull: PullRequest) -> Report:
    """Push from the clone where the review ran or, lacking that, from the report's patches."""
    if report.head != pull.head:
        raise CannotRun("they are on a merge commit; check out the pull request's head instead")
    if _is_last_review_here(report):
        with open_repository(Path.cwd()) as repository:
            # The forge has all but the patches already, and a hook here may be the pull request's.
            branch = push(repository, str(report.suggestions[-1].commit), pull.number, hooks=False)
        return replace(report, branch=branch)
    return _push_patches(report, pull)


def take_suggestions(pull: PullRequest, tip: str) -> int:
    """Advance the pull request's own branch to the suggestion `tip`. Returns how many it took."""
    remote = pull.remote()
    assert remote, "the caller refuses forks"
    ref = f"refs/heads/{branch_for(pull.number)}"
    with open_scratch(remote, like=pull.head) as scratch:
        if scratch.fetch(ref) != tip:
            raise CannotRun(f"{branch_for(pull.number)} is no longer what was tested")
        depth = len(read_suggestion(scratch.repository, tip).tested_with)
        scratch.fetch(ref, depth + 1)
        if scratch.repository.resolve(f"{tip}~{depth}") != pull.head:
            raise CannotRun("the fixes were not made for the newest commit")
        try:
            scratch.fast_forward(pull.details.head.ref, pull.head, tip)
        except GitError as error:
            reasons = "the branch has just moved, is protected, or the token may not push to it"
            raise CannotRun(f"{reasons} ({error})") from None
    return depth


def _is_last_review_here(report: Report) -> bool:
    with suppress(CannotRun), open_repository(Path.cwd()) as repository:
        stored = last_suggestions(repository)
        return bool(stored) and stored[-1].commit == report.suggestions[-1].commit
    return False


def _push_patches(report: Report, pull: PullRequest) -> Report:
    remote = pull.remote()
    if remote is None:
        raise CannotRun("a fork wrote this report, and its patches stay out of the repository")
    rebuilt = []
    with open_scratch(remote, like=pull.head) as scratch:
        head = scratch.fetch(pull.head)
        stack = Stack(scratch.repository, resolve(scratch.repository, Comparison(head, head)))
        for one in report.suggestions:
            step = stack.add_patch(one.id, one.patch)
            message = f"{' '.join(one.title.split())}\n\nProof: {one.proof.summary}"
            commit = stack.commit(step, message, one.proof.level, one.proof.includes)
            rebuilt.append(replace(one, commit=commit))
        if step.tree != one.proof.tree:
            raise CannotRun("the report's patches do not give the tree that was tested")
        scratch.overwrite(branch_for(pull.number), commit)
    return replace(report, suggestions=tuple(rebuilt), branch=branch_for(pull.number))
