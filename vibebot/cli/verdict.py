"""`vibebot verdict`: whether a stored report fails a pull request, once the team has spoken."""

import sys
from contextlib import closing
from typing import BinaryIO

import click

from vibebot.cli.options import Output, failure_options
from vibebot.cli.post import author_option, pr_option, report_argument, say
from vibebot.forge.event import Webhook, connect, open_pull, read_event
from vibebot.forge.history import without_ignored
from vibebot.report.formats import MAX_REPORT_SIZE, parse
from vibebot.report.plain import count

SKIP_LABEL = "skip-vibebot"


@click.command()
@report_argument
@pr_option
@failure_options
@author_option
def verdict(
    file: BinaryIO, pr: int | None, fail_on: str, fail_on_inconclusive: bool, author: str
) -> None:
    """Pass or fail a pull request by a JSON report.

    Exits as the review did, but for what `/vibebot ignore` has waived. One with the label
    skip-vibebot passes. Reads the same variables as `post`, and writes nothing.
    """
    report = parse(file.read(MAX_REPORT_SIZE + 1))
    with closing(connect()) as api:
        pull = open_pull(api, Webhook() if pr else read_event(), author, pr)
        if any(label.name == SKIP_LABEL for label in pull.details.labels or ()):
            say(f"Pull request {pull.number} has the label {SKIP_LABEL}.")
            return
        left = without_ignored(report, *pull.memory())
    say(f"Ignored: {count(len(report.findings) - len(left.findings), 'finding')}.")
    sys.exit(Output(fail_on=fail_on, fail_on_inconclusive=fail_on_inconclusive).status(left))
