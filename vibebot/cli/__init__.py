"""The command line. A command lives in the module of its name, imported only when it is called."""

import atexit
import gc
import os
import sys
from importlib import import_module
from typing import NoReturn

import click

from vibebot.cli import signals
from vibebot.errors import explained
from vibebot.report.plain import one_line

# With what `--help` says of each, so that it need import none. One with no summary is hidden.
COMMANDS = {
    "init": "Set vibebot up for this repository.",
    "review": "Find what a diff broke, and suggest proven fixes.",
    "apply": "Apply the last review's suggestions, or the one with this ID.",
    "do": "Do a typed task on the files on disk, and suggest the result.",
    "chat": "Do one task after another, each building on the last.",
    "serve": "Answer an editor's chat, as an OpenAI-compatible server.",
    "map": "Outline the project's signatures, the most used first.",
    "brief": "Sum up the project: size, packages, tests, layout and skills.",
    "skills": "List the model's instructions, or print the one with this NAME.",
    "mcp": "Serve review, map and apply over MCP, on stdio.",
    "editors": "Print the settings that make an editor call vibebot.",
    "layout": "Check how the whole project is arranged, as it is on disk.",
    "post": "Publish a JSON report on a pull request.",
    "respond": "Carry out a `/vibebot` comment on a pull request.",
    "verdict": "Pass or fail a pull request by a JSON report.",
    "install": "Add plain git hooks to this repository: both, or those named.",
    "eval": "Measure a model on bundled bugs, splits, tasks and chats.",
    "stats": "Sum up the model's calls in a FILE written by --record.",
    "doctor": "Check git, settings, test interpreter, sandbox and model.",
    "demo": "Review a small repository with planted problems.",
    "hook": "",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([row for row in COMMANDS.items() if row[1]])

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            raise click.Abort from None

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = getattr(import_module(f"{__name__}.{cmd_name}"), cmd_name)
        return command


@click.group(cls=_Commands)
@click.version_option(package_name="vibebot-review", prog_name="vibebot")
def vibebot() -> None:
    """Find what a Python diff broke, and suggest fixes that pass the tests.

    Start with `vibebot init` in your repository, or see `vibebot demo`.

    Exit status: 0 no error found, 1 at least one, 2 could not run.
    """


def main() -> NoReturn:
    """The one place where a failure becomes a line of text and an exit status."""
    gc.set_threshold(100_000)  # syntax trees are many small objects, and none is garbage
    atexit.register(gc.freeze)  # nor need they be collected on the way out
    signals.stop_as_on_ctrl_c()
    for name in ("stdin", "stdout", "stderr"):
        if getattr(sys, name) is None:  # The caller closed it.
            setattr(sys, name, open(os.devnull, "r+"))  # noqa: SIM115
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        sys.exit(vibebot(prog_name="vibebot", standalone_mode=False))
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(2)
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else "vibebot"
        _fail(f"{error.format_message()} See `{command} --help`.")
    except click.Abort:
        sys.exit(signals.exit_status())
    except Exception as error:
        _fail(explained(error))


def _fail(message: str) -> NoReturn:
    click.echo(one_line(f"vibebot: {message}"), err=True)
    sys.exit(2)
