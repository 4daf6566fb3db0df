"""Recognise a review of the merge commit, which is what a CI job checks out unless told not to."""

import os
from contextlib import suppress
from pathlib import Path

from vibebot.errors import CannotRun
from vibebot.forge.marker import is_commit_id
from vibebot.forge.pull import PullRequest
from vibebot.git.repository import open_repository


def is_merge_of(commit: str, pull: PullRequest) -> bool:
    """Whether `commit` merges the pull request's newest commit into something else."""
    if not is_commit_id(commit):  # a fork writes its own report, and git would take an option
        return False
    with suppress(CannotRun), open_repository(Path.cwd()) as repository:
        # The commit's own text, since git hides the parents at the edge of a shallow clone.
        header = repository.text("cat-file", "commit", commit).partition("\n\n")[0]
        parents = [line[7:] for line in header.split("\n") if line.startswith("parent ")]
        return len(parents) > 1 and pull.head in parents
    return commit == pull.details.merge_commit_sha


def unlike_the_head(commit: str, pull: PullRequest) -> set[str] | None:
    """The files whose lines in the merge are not the pull request's. None if no clone can tell."""
    with suppress(CannotRun), open_repository(Path.cwd()) as repository:
        names = repository.run("diff-tree", "-r", "-z", "--name-only", pull.head, commit, "--")
        return set(os.fsdecode(names).split("\0"))
    return None
