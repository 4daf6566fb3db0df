"""`vibebot editors`."""

from importlib.util import find_spec
from pathlib import Path

import click

from vibebot.assistant.editors.settings import as_text, merged, settings_for
from vibebot.cli.mcp import SDK_MISSING
from vibebot.errors import CannotRun
from vibebot.git.drafts import replace_files, sole_writer
from vibebot.git.repository import open_repository


@click.command()
@click.argument("editor", type=click.Choice(["vscode", "cursor", "continue"]))
@click.option("--write", is_flag=True, help="Add them to the project's files.")
def editors(editor: str, write: bool) -> None:
    """Print the settings that make an editor call vibebot.

    --write keeps all that the files hold, and leaves an existing entry for vibebot as it is.
    """
    with open_repository(Path.cwd()) as repository:
        root, git_dir = repository.checkout(), repository.git_dir
    wanted = settings_for(editor, root)
    if not write:
        for path, settings in wanted.items():
            click.echo(f"In {path}:", err=True)
            click.echo(as_text(path, settings))
        return
    servers = [] if find_spec("mcp") else [path for path in wanted if "mcp" in path]
    wanted = {path: settings for path, settings in wanted.items() if path not in servers}
    with sole_writer(git_dir):
        contents = {path: merged(root, path, settings) for path, settings in wanted.items()}
        changed = {(root / path).resolve(): data for path, data in contents.items() if data}
        replace_files(git_dir, changed, first=lambda: None)
    for path, data in contents.items():
        click.echo(f"Added vibebot to {path}." if data else f"{path} has vibebot already.")
    if servers:
        raise CannotRun(f"{servers[0]} was not written, as {SDK_MISSING}")
