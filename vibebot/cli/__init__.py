"""The command line. A command lives in the module of its name, imported only when it is called."""

import atexit
import gc
import os
import signal
import sys
from importlib import import_module
from typing import NoReturn

import click

from vibebot.errors import explained
from vibebot.report.plain import one_line

COMMANDS = (
    "init",
    "review",
    "apply",
    "do",
    "chat",
    "serve",
    "map",
    "brief",
    "skills",
    "mcp",
    "editors",
    "layout",
    "post",
    "respond",
    "verdict",
    "install",
    "eval",
    "stats",
    "doctor",
    "demo",
    "hook",
)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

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
    signal.signal(signal.SIGTERM, lambda received, _: sys.exit(128 + received))
    if sys.platform != "win32":
        signal.signal(signal.SIGHUP, signal.getsignal(signal.SIGTERM))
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
        sys.exit(130)
    except click.ClickException as error:
        _fail(str(error))
    except Exception as error:
        _fail(explained(error))


def _fail(message: str) -> NoReturn:
    click.echo(one_line(f"vibebot: {message}"), err=True)
    sys.exit(2)
