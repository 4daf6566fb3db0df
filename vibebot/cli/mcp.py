"""`vibebot mcp`."""

from importlib.util import find_spec
from pathlib import Path

import click

from vibebot.errors import CannotRun

SDK_MISSING = "the MCP SDK is missing; in vibebot's clone, run `pipx install --force '.[mcp]'`"


@click.command()
@click.argument(
    "directory", default=".", type=click.Path(exists=True, file_okay=False, path_type=Path)
)
def mcp(directory: Path) -> None:
    """Serve review, map and apply over MCP, on stdio.

    DIRECTORY is the project, by default the current folder. Needs the `mcp` extra.
    """
    if find_spec("mcp") is None:
        raise CannotRun(SDK_MISSING)
    from vibebot.assistant.editors.mcp_server import build_server

    build_server(directory.resolve()).run()
