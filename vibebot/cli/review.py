"""`vibebot review`."""

import sys
from dataclasses import replace

import click

from vibebot import review as flow
from vibebot.cli.options import Output, report_options
from vibebot.errors import CannotRun
from vibebot.git.remote import Link, Remote
from vibebot.git.repository import open_repository
from vibebot.git.suggestions import branch_for
from vibebot.git.target import EVERYTHING, STAGED, WORKTREE, Comparison
from vibebot.report.types import Report
from vibebot.workspace import Options


@click.command()
@click.argument("revisions", required=False, metavar="[REV | A..B | A...B]")
@click.option("--staged", is_flag=True, help="Compare HEAD with the index. The default.")
@click.option("--worktree", is_flag=True, help="Compare HEAD with the files on disk.")
@click.option(
    "--all", "everything", is_flag=True, help="Report every finding in HEAD, however old."
)
@report_options
@click.option(
    "--push-suggestions", is_flag=True, help="Push the suggestions to origin as vibebot/pr-N."
)
@click.option(
    "--pr", type=click.IntRange(1), metavar="N", help="The pull request, for --push-suggestions."
)
def review(
    revisions: str | None,
    staged: bool,
    worktree: bool,
    everything: bool,
    push_suggestions: bool,
    pr: int | None,
    options: Options,
    output: Output,
) -> None:
    """Find what a diff broke, and suggest proven fixes.

    With REV, reviews what HEAD has added since it forked from REV, so HEAD~1 is the last commit
    and main is this branch. If REV has moved on, it is reviewed as merged with REV. Your files,
    index and branches are never changed.
    """
    flags = ((staged, STAGED), (worktree, WORKTREE), (everything, EVERYTHING))
    chosen = [comparison for given, comparison in flags if given]
    if revisions is not None:
        chosen.append(Comparison.parse(revisions))
    if len(chosen) > 1:
        raise click.UsageError("Give only one of a revision, --staged, --worktree and --all.")
    if push_suggestions and pr is None:
        raise click.UsageError("--push-suggestions needs --pr N.")
    report = flow.review(replace(options, comparison=chosen[0] if chosen else STAGED))
    if push_suggestions and pr:
        report = _pushed(report, options, pr)
    output.show(report)
    if not (chosen or report.files_changed or options.scope) and _has_edits(options):
        click.echo("Your edits are not staged. To review them, add --worktree.", err=True)
    sys.exit(output.status(report))


def _has_edits(options: Options) -> bool:
    with open_repository(options.cwd) as repository:
        status = repository.text("status", "--porcelain=v2", "--untracked-files=no")
    return any(line[3] != "." for line in status.split("\n") if line)  # "1 .M" is unstaged.


def _pushed(report: Report, options: Options, pull_request: int) -> Report:
    """Push the suggestions, and return the report with their branch or a notice of the failure."""
    commit = report.suggestions[-1].commit if report.suggestions else None
    if commit is None:
        return report
    try:
        with open_repository(options.cwd) as repository:
            branch = branch_for(pull_request)
            Link(repository, Remote("origin")).push(commit, branch, "--force", hooks=True)
        return replace(report, branch=branch)
    except CannotRun as error:
        return replace(
            report, notices=(*report.notices, f"The suggestions were not pushed: {error}")
        )
