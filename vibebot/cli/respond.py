"""`vibebot respond`: carry out a `/vibebot` comment on a pull request."""

import os
from contextlib import closing

import click

from vibebot.cli.post import author_option, say
from vibebot.forge.branch import delete_suggestions
from vibebot.forge.commands import carry_out, command_in
from vibebot.forge.event import connect, open_pull, read_event
from vibebot.forge.marker import write_marker
from vibebot.forge.pull import PullRequest
from vibebot.git.remote import open_scratch
from vibebot.report.markup import joined, prose


@click.command()
@author_option
def respond(author: str) -> None:
    """Carry out a `/vibebot` comment on a pull request.

    That is the `/vibebot apply`, `ignore` or `review` which started this workflow. If the pull
    request's closing started it, deletes the branch vibebot/pr-N.
    Reads the same variables as `post`. Needs no checkout, and runs none of the project's code.
    """
    event = read_event()
    command = command_in(event)
    if not (command or (event.action == "closed" and event.pull_request)):
        say("Nothing to do: this run was not started by a new /vibebot comment on a pull request.")
        return
    with closing(connect()) as api:
        pull = open_pull(api, event, author)
        if command is None:
            _tidy_up(pull)
            return
        answer = carry_out(command, pull)
        say(answer.text)
        pull.reply(joined(write_marker(answer.marker) if answer.marker else "", prose(answer.text)))
        if answer.to_review and (path := os.environ.get("GITHUB_OUTPUT")):
            with open(path, "a", encoding="utf-8") as outputs:
                outputs.write(f"base={_base(pull)}\nhead={answer.to_review}\n")


def _tidy_up(pull: PullRequest) -> None:
    if pull.details.state != "open" and (remote := pull.remote()):
        with open_scratch(remote, like=pull.head) as forge:
            delete_suggestions(forge, pull.number)


def _base(pull: PullRequest) -> str:
    """The newest commit of the base branch. GitHub's `base.sha` does not follow that branch."""
    remote, base = pull.remote(), pull.details.base
    assert remote, "no review follows a comment on a fork"
    with open_scratch(remote, like=pull.head) as forge:
        return forge.tip(base.ref) or base.sha
