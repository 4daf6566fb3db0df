"""`vibebot map`."""

import click

from vibebot.assistant.survey import project_map
from vibebot.cli.options import scope_option
from vibebot.workspace import Options


@click.command()
@scope_option
def map(scope: tuple[str, ...]) -> None:
    """Outline the project's signatures, the most used first.

    Reads the files on disk and prints at most 120 lines. Runs no project code and no model.
    """
    click.echo(project_map(Options(scope=scope)))
