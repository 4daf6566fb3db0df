"""`vibebot chat`."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from io import TextIOWrapper
from itertools import chain

import click

from vibebot.assistant.chat.context import Context
from vibebot.assistant.chat.conversation import COMMANDS, Conversation
from vibebot.assistant.tasks.do import do
from vibebot.cli import signals
from vibebot.cli.do import asker, confirmer
from vibebot.cli.options import Output, conversation_options, echo, yes_option
from vibebot.errors import explained
from vibebot.git.repository import open_repository
from vibebot.report.plain import one_line
from vibebot.workdir import private_workdir
from vibebot.workspace import Options


@click.command()
@yes_option
@click.option("--verbose", is_flag=True, help="Shorten nothing.")
@conversation_options
def chat(yes: bool, options: Options, output: Output) -> None:
    """Do one task after another, each building on the last.

    Type the tasks of `vibebot do`, or pipe them in, one to a line. /help lists the commands.
    Only /apply and /undo change files.
    """

    def show(text: str, err: bool = False) -> None:
        output.progress.clear()
        echo(text, err)

    with private_workdir() as folder:
        run = partial(do, ask=asker(output), confirm=confirmer(output, yes))
        context = Context(folder, progress=options.progress)
        conversation = Conversation(options, context, run, show, output.verbose)
        commands = [*COMMANDS, *conversation.own_commands()]
        lines = _typed(options, commands) if sys.stdin.isatty() else _piped()
        for line in filter(str.strip, chain(lines, ["/quit"])):
            try:
                conversation.say(" ".join(line.split()))
            except (KeyboardInterrupt, click.Abort):
                show("\nInterrupted.", err=True)
            except BrokenPipeError:
                raise
            except Exception as error:
                show(one_line(f"vibebot: {explained(error)}"), err=True)
            if signals.received:
                raise click.Abort
            if conversation.is_over:
                return


def _piped() -> Iterable[str]:
    return TextIOWrapper(sys.stdin.buffer, "utf-8-sig", errors="replace")


def _typed(options: Options, commands: Iterable[str]) -> Iterator[str]:
    from prompt_toolkit import PromptSession
    from prompt_toolkit.completion import WordCompleter
    from prompt_toolkit.history import FileHistory
    from prompt_toolkit.output import create_output

    with open_repository(options.cwd) as repository:
        history = FileHistory(repository.git_dir / "vibebot-history")
    completer = WordCompleter(list(commands), sentence=True)
    screen = create_output(always_prefer_tty=True)  # The reports may be piped to `tee`.
    session = PromptSession[str]("vibebot> ", history=history, completer=completer, output=screen)
    echo("Type a task, or /help. Ctrl-C ends a task, and Ctrl-D the conversation.")
    with suppress(EOFError):
        while not signals.received:
            with suppress(KeyboardInterrupt):
                yield session.prompt(complete_while_typing=False)
