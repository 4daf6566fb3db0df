"""`vibebot hook`: what pre-commit and the plain git hooks call."""

import os
import sys
from dataclasses import replace
from typing import NoReturn

import click

from vibebot.cli.options import Output, report_options
from vibebot.git.push import pushed
from vibebot.git.repository import open_repository
from vibebot.git.target import EVERYTHING_ON_DISK, Comparison, staged_paths
from vibebot.review import review
from vibebot.workspace import Options


# A file's name may start with a dash, and pre-commit puts no `--` before it.
@click.command(hidden=True, context_settings={"ignore_unknown_options": True})
@click.argument("files", nargs=-1)
@click.option(
    "--pre-push", is_flag=True, help="Read the pushed refs from stdin, as git gives them."
)
@report_options
def hook(files: tuple[str, ...], pre_push: bool, options: Options, output: Output) -> None:
    """Review what the calling hook is about."""
    if pre_push:
        lines = map(os.fsdecode, sys.stdin.buffer)
        updates = [line.rsplit(maxsplit=3) for line in lines if line.count(" ") >= 3]
        _review_push([(local, ref, remote) for _, local, ref, remote in updates], options, output)
    for name in files:
        if name.startswith("-") and not os.path.lexists(name):
            raise click.NoSuchOption(name)
    start, end, local_ref, remote_ref = (
        os.environ.get(f"PRE_COMMIT_{name}", "")
        for name in ("FROM_REF", "TO_REF", "LOCAL_BRANCH", "REMOTE_BRANCH")
    )
    if "PRE_COMMIT" in os.environ:
        from vibebot.cli.pre_commit import left_out

        stage = "pre-push" if remote_ref else "pre-commit"
        with open_repository(options.cwd) as repository:
            options = replace(options, left_out=left_out(options.cwd, stage, repository.prefix))
    if remote_ref:
        # pre-commit's own range holds all that a rebase took in. For a first push it has none.
        _review_push([(end or local_ref, remote_ref, start)], options, output)
    if start and end:
        options = replace(options, comparison=Comparison(start, end, from_fork=True))
    elif _asks_for_whole_files(options, files):
        options = replace(options, comparison=EVERYTHING_ON_DISK, scope=options.scope or files)
    output.finish(review(options))


def _asks_for_whole_files(options: Options, files: tuple[str, ...]) -> bool:
    """Whether pre-commit got `--all-files` or `--files`: then it passes files that are unstaged."""
    if not files or "GIT_INDEX_FILE" in os.environ:  # git sets it for a commit
        return False
    with open_repository(options.cwd) as repository:
        return not staged_paths(repository).issuperset(repository.prefix + name for name in files)


def _review_push(updates: list[tuple[str, str, str]], options: Options, output: Output) -> NoReturn:
    with open_repository(options.cwd) as repository:
        comparisons = [pushed(repository, *update) for update in updates]
    statuses = {0}
    for comparison in dict.fromkeys(filter(None, comparisons)):
        report = review(replace(options, comparison=comparison))
        output.show(report)
        statuses.add(output.status(report))
    sys.exit(1 if 1 in statuses else max(statuses))
