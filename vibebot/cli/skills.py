"""`vibebot skills`."""

import click

from vibebot.report.columns import columns
from vibebot.report.plain import printable
from vibebot.schema import did_you_mean
from vibebot.workspace import Options, open_disk


@click.command()
@click.argument("name", required=False)
def skills(name: str | None) -> None:
    """List the model's instructions, or print the one with this NAME.

    A Markdown file in .vibebot/skills/ adds a skill, or replaces the one of its name.
    """
    with open_disk(Options()) as workspace:
        known = {skill.name: skill for skill in workspace.skills().list()}
    if name is None:
        rows = [
            (s.name, "project" if s.from_project else "bundled", s.summary) for s in known.values()
        ]
        click.echo(columns(rows, labels=3), nl=False)
    elif name in known:
        click.echo(printable(f"<!-- {known[name].summary} -->\n{known[name].text}"))
    else:
        raise click.UsageError(f"No skill is named {name!r}; {did_you_mean(name, known)}")
