"""`vibebot post`: publish a stored report on a pull request."""

import os
from contextlib import closing
from typing import BinaryIO

import click

from vibebot.errors import CannotRun
from vibebot.forge import branch
from vibebot.forge.api import Forbidden, Json
from vibebot.forge.event import BOT, Webhook, connect, open_pull, read_event
from vibebot.forge.history import follow
from vibebot.forge.publish import Outdated, check_current, publish
from vibebot.forge.pull import PullRequest
from vibebot.report.entries import Entry
from vibebot.report.formats import MAX_REPORT_SIZE, dump, parse, render
from vibebot.report.markdown import Page
from vibebot.report.plain import one_line
from vibebot.report.types import Report

author_option = click.option(
    "--author",
    default=BOT,
    show_default=True,
    metavar="LOGIN",
    help="The bot whose earlier comments are vibebot's.",
)
report_argument = click.argument("file", metavar="REPORT.json", type=click.File("rb"))
pr_option = click.option(
    "--pr",
    type=click.IntRange(min=1),
    metavar="N",
    help="The pull request. Default: the one that started this workflow.",
)


@click.command()
@report_argument
@pr_option
@click.option("--dry-run", is_flag=True, help="Print the requests that would change anything.")
@click.option(
    "--push-suggestions", is_flag=True, help="First push the suggestions to vibebot/pr-N."
)
@author_option
def post(
    file: BinaryIO, pr: int | None, dry_run: bool, push_suggestions: bool, author: str
) -> None:
    """Publish a JSON report on a pull request.

    Reads GITHUB_TOKEN, GITHUB_REPOSITORY and GITHUB_API_URL. For Gitea and Forgejo in place of
    GitHub, that address ends in /api/v1.
    """
    report = parse(file.read(MAX_REPORT_SIZE + 1))
    entries: list[Entry] = []
    try:
        event = Webhook() if pr else read_event()
        if event.merge_group is not None:
            _annotate(report)
            say("Not posted: a merge queue's run has no pull request of its own.")
            return
        with closing(connect(_show_request if dry_run else None)) as api:
            pull = open_pull(api, event, author, pr)
            check_current(report, pull)
            entries = follow(report, *pull.memory()).entries
            if push_suggestions and report.suggestions and not dry_run:
                report = _push(report, pull)
            done = publish(report, pull)
        say(f"{'Would leave' if dry_run else 'Left'} pull request {pull.number} with {done}.")
    except Outdated as error:  # The newer commit gets a review of its own.
        say(f"Not posted: {error}.")
    except CannotRun as error:
        _annotate(report)
        if not isinstance(error, Forbidden):
            raise
        say(f"Not posted: {error}. A fork's token can only read.")
    finally:
        if not dry_run:  # It has the numbers of the pull request, which commands go by.
            _write_job_summary(Page(report, entries=entries))


def say(message: str) -> None:
    click.echo(one_line(message), err=True)


def _push(report: Report, pull: PullRequest) -> Report:
    """Push the suggestions. A failure is only printed, as the comments are still worth posting."""
    try:
        return branch.push_suggestions(report, pull)
    except CannotRun as error:
        say(f"Suggestions not pushed: {error}")
        return report


def _annotate(report: Report) -> None:
    if os.environ.get("GITHUB_ACTIONS") == "true":
        click.echo(render(report, "github"), nl=False)


def _write_job_summary(page: Page) -> None:
    if path := os.environ.get("GITHUB_STEP_SUMMARY"):
        try:
            with open(path, "a", encoding="utf-8") as summary:
                summary.write(page.summary() + "\n")
        except OSError as error:
            say(f"No job summary: {error}")


def _show_request(method: str, url: str, body: Json) -> None:
    click.echo(dump({"method": method, "url": url, "body": body}), nl=False)
