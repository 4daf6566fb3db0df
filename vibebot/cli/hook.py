"""`vibebot hook`: what pre-commit and the plain git hooks call."""

import os
import sys
from dataclasses import replace

import click

from vibebot.cli.options import Output, finish, report_options, show
from vibebot.git.repository import open_repository
from vibebot.git.target import EVERYTHING_ON_DISK, STAGED, Comparison, pushed, staged_paths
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
        sys.exit(int(_review_push(options, output)))
    for name in files:
        if name.startswith("-") and not os.path.lexists(name):
            raise click.NoSuchOption(name)
    finish(review(_from_pre_commit(options, files)), options, output)


def _from_pre_commit(options: Options, files: tuple[str, ...]) -> Options:
    """`--all-files` and `--files` show only in that the names are not those that are staged."""
    start, end = os.environ.get("PRE_COMMIT_FROM_REF"), os.environ.get("PRE_COMMIT_TO_REF")
    if start and end:
        return replace(options, comparison=Comparison(start, end, from_fork=True))
    if files and "GIT_INDEX_FILE" not in os.environ:  # git sets it for a commit
        with open_repository(options.cwd) as repository:
            if not staged_paths(repository).issuperset(files):
                return replace(options, comparison=EVERYTHING_ON_DISK, scope=options.scope or files)
    return replace(options, comparison=STAGED)


def _review_push(options: Options, output: Output) -> bool:
    updates = [line.rsplit(maxsplit=3) for line in sys.stdin if line.count(" ") >= 3]
    with open_repository(options.cwd) as repository:
        comparisons = [pushed(repository, local, remote) for _, local, _, remote in updates]
    failed = False
    for comparison in dict.fromkeys(filter(None, comparisons)):
        report = review(replace(options, comparison=comparison))
        show(report, options, output)
        failed |= output.fails(report)
    return failed
