"""`vibebot brief`."""

import click

from vibebot.assistant.survey.brief import project_brief
from vibebot.cli.options import scope_option
from vibebot.workspace import Options


@click.command()
@scope_option
def brief(scope: tuple[str, ...]) -> None:
    """Sum up the project: size, packages, tests, layout and skills.

    Lists the files of a small one. Reads the files on disk, and runs no project code and no model.
    """
    click.echo(project_brief(Options(scope=scope)))
