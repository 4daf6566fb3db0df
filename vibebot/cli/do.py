"""`vibebot do`."""

import sys
from collections.abc import Sequence
from functools import partial

import click

from vibebot.assistant import do as flow
from vibebot.assistant.locate import nobody_to_ask
from vibebot.cli.options import Output, report_options, show
from vibebot.cli.progress import Progress
from vibebot.report.plain import one_line
from vibebot.workspace import Options


@click.command()
@click.argument("task", nargs=-1, required=True, metavar='"TASK"')
@report_options
def do(task: tuple[str, ...], options: Options, output: Output) -> None:
    """Do a typed task on the files on disk, and suggest the result.

    \b
      vibebot do "fix src/orders.py"
      vibebot do "review src/orders.py"
      vibebot do "rename calc to multiply"
      vibebot do "split src/orders.py"
      vibebot do "write tests for apply_discount"
      vibebot do "add a function total_lines(prices) that counts the prices"
      vibebot do "what does apply_discount return?"

    Only `vibebot apply` changes files. A task that is not done exits with 1.
    """
    at_a_terminal = sys.stdin is not None and sys.stdin.isatty() and sys.stderr.isatty()
    report = flow.do(
        " ".join(task), options, partial(_ask, options) if at_a_terminal else nobody_to_ask
    )
    show(report, options, output)
    undone = report.task == "not-done" and output.fail_on != "never"
    sys.exit(int(undone or output.fails(report)))


def _ask(options: Options, question: str, choices: Sequence[str]) -> str:
    if isinstance(options.progress, Progress):
        options.progress.clear()
    numbered = {str(number): choice for number, choice in enumerate(choices, 1)}
    for number, choice in numbered.items():
        click.echo(one_line(f"  {number}. {choice}"), err=True)
    answer: str = click.prompt(one_line(question), prompt_suffix=" ", err=True).strip()
    return numbered.get(answer, answer)
