"""`vibebot respond`: carry out a `/vibebot` comment on a pull request."""

import os
from contextlib import closing

import click

from vibebot.cli.post import author_option, say
from vibebot.forge.commands import carry_out, command_in
from vibebot.forge.event import connect, open_pull, read_event
from vibebot.report.markup import prose


@click.command()
@author_option
def respond(author: str) -> None:
    """Carry out a `/vibebot` comment on a pull request.

    That is the `/vibebot apply` or `/vibebot review` which started this workflow.
    Reads the same variables as `post`. Needs no checkout, and runs none of the project's code.
    """
    event = read_event()
    command = command_in(event)
    if command is None:
        say("Nothing to do: this run was not started by a new /vibebot comment on a pull request.")
        return
    with closing(connect()) as api:
        pull = open_pull(api, event, author)
        answer = carry_out(command, pull)
        say(answer.text)
        if answer.to_review and (path := os.environ.get("GITHUB_OUTPUT")):
            with open(path, "a", encoding="utf-8") as outputs:
                outputs.write(f"base={pull.details.base.sha}\nhead={answer.to_review}\n")
        pull.reply(prose(answer.text))
