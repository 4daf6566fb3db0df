"""`vibebot map`."""

import click

from vibebot.assistant.survey.outline import outline, surveyed
from vibebot.cli.options import scope_option
from vibebot.report.plain import one_line
from vibebot.workspace import Options, open_disk


@click.command()
@scope_option
def map(scope: tuple[str, ...]) -> None:
    """Outline the project's signatures, the most used first.

    Reads the files on disk and prints at most 120 lines, each with its line number.
    Runs no project code and no model.
    """
    with open_disk(Options(scope=scope)) as workspace:
        lines = outline(workspace.change.head, surveyed(workspace))
    click.echo(
        "\n".join(one_line(line) for line in lines) or "No function or class is defined here."
    )
