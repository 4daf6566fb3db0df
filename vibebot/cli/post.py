"""`vibebot post`: publish a stored report on a GitHub pull request."""

import os
import re
from collections.abc import Mapping
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

import click

from vibebot.errors import CannotRun
from vibebot.forge.api import Api, Forbidden
from vibebot.forge.event import number_from_event
from vibebot.forge.publish import Outdated, check_current, publish
from vibebot.forge.pull import PullRequest
from vibebot.git.repository import open_repository
from vibebot.git.suggestions import last_suggestions, push
from vibebot.report.formats import MAX_REPORT_SIZE, dump, parse, render
from vibebot.report.plain import one_line
from vibebot.report.types import Report


@click.command()
@click.argument("file", metavar="REPORT.json", type=click.File("rb"))
@click.option(
    "--pr",
    type=click.IntRange(min=1),
    metavar="N",
    help="The pull request. Default: the one that started this workflow.",
)
@click.option("--dry-run", is_flag=True, help="Print the requests that would change anything.")
@click.option(
    "--push-suggestions",
    is_flag=True,
    help="First push the suggestions to vibebot/pr-N. Needs the reviewed clone.",
)
@click.option(
    "--author",
    default="github-actions[bot]",
    show_default=True,
    metavar="LOGIN",
    help="The bot whose earlier comments are vibebot's.",
)
def post(
    file: BinaryIO, pr: int | None, dry_run: bool, push_suggestions: bool, author: str
) -> None:
    """Publish a JSON report on a GitHub pull request.

    Reads GITHUB_TOKEN, GITHUB_REPOSITORY and GITHUB_API_URL.
    """
    report = parse(file.read(MAX_REPORT_SIZE + 1))
    if not dry_run:
        _write_job_summary(report)
    try:
        with closing(_connect(dry_run)) as api:
            pull = _open_pull(api, pr, author)
            check_current(report, pull)
            if push_suggestions and not dry_run:
                report = _push(report, pull.number)
            done = publish(report, pull)
        _say(f"{'Would leave' if dry_run else 'Left'} pull request {pull.number} with {done}.")
    except Outdated:
        _say("Not posted: the report is not of the pull request's newest commit.")
    except CannotRun as error:
        if os.environ.get("GITHUB_ACTIONS") == "true":
            click.echo(render(report, "github"), nl=False)
        if not isinstance(error, Forbidden):
            raise
        _say(f"Not posted: {error}. A fork's token can only read.")


def _connect(dry_run: bool) -> Api:
    token = os.environ.get("GITHUB_TOKEN", "").strip()
    if not (token or dry_run):
        raise CannotRun("GITHUB_TOKEN is not set; give one that may write to pull requests")
    url = os.environ.get("GITHUB_API_URL") or "https://api.github.com"
    return Api(url, token, dry_run=_show_request if dry_run else None)


def _open_pull(api: Api, number: int | None, author: str) -> PullRequest:
    repository = os.environ.get("GITHUB_REPOSITORY", "")
    if not re.fullmatch(r"[\w.-]+/[\w.-]+", repository, re.ASCII):
        raise CannotRun("GITHUB_REPOSITORY does not name a repository; set it to OWNER/NAME")
    number = number or number_from_event(os.environ.get("GITHUB_EVENT_PATH", ""), api, repository)
    return PullRequest(api, repository, number, author)


def _push(report: Report, number: int) -> Report:
    """The comments are worth posting even if the push fails."""
    if not report.suggestions:
        return report
    try:
        with open_repository(Path.cwd()) as repository:
            stored = last_suggestions(repository)
            if not stored or stored[-1].commit != report.suggestions[-1].commit:
                raise CannotRun("they are not those of this clone's last review")
            return replace(report, branch=push(repository, stored[-1].commit, number))
    except CannotRun as error:
        _say(f"Suggestions not pushed: {error}")
        return report


def _write_job_summary(report: Report) -> None:
    if path := os.environ.get("GITHUB_STEP_SUMMARY"):
        try:
            with open(path, "a", encoding="utf-8") as summary:
                summary.write(render(report, "markdown"))
        except OSError as error:
            _say(f"No job summary: {error}")


def _show_request(method: str, url: str, body: Mapping[str, object]) -> None:
    click.echo(dump({"method": method, "url": url, "body": body}), nl=False)


def _say(message: str) -> None:
    click.echo(one_line(message), err=True)
