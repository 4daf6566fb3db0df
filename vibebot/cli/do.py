"""`vibebot do`."""

import sys
from collections.abc import Sequence
from functools import partial

import click

from vibebot.assistant.tasks import do as flow
from vibebot.assistant.tasks.locate import Ask, nobody_to_ask
from vibebot.cli.options import Output, report_options, yes_option
from vibebot.errors import CannotRun
from vibebot.report.plain import one_line, printable
from vibebot.workspace import Options


@click.command()
@click.argument("task", nargs=-1, required=True, metavar='"TASK"')
@yes_option
@report_options
def do(task: tuple[str, ...], yes: bool, options: Options, output: Output) -> None:
    """Do a typed task on the files on disk, and suggest the result.

    \b
      vibebot do "fix src/orders.py"
      vibebot do "review src/orders.py"
      vibebot do "rename calc to multiply"
      vibebot do "split src/orders.py"
      vibebot do "write tests for apply_discount"
      vibebot do "add a function total_lines(prices) that counts the prices"
      vibebot do "what does apply_discount return?"
      vibebot do "new package billing"
      vibebot do "fix issue 12"
      vibebot do "open a pull request"
      vibebot do "merge pull request 12"

    Only `vibebot apply` changes files. Opening or merging a pull request shows its plan and
    asks first. A task that is not done exits with 1.
    """
    report = flow.do(" ".join(task), options, asker(output), confirmer(output, yes))
    output.show(report)
    undone = report.task == "not-done" and output.fail_on != "never"
    sys.exit(1 if undone else output.status(report))


def asker(output: Output) -> Ask:
    return partial(_ask, output) if _at_a_terminal() else nobody_to_ask


def confirmer(output: Output, yes: bool) -> flow.Confirm:
    def confirm(plan: str) -> bool:
        output.progress.clear()
        click.echo(printable(plan), err=True)
        if not (yes or _at_a_terminal()):
            raise CannotRun("nothing was written, as there is no terminal to ask at; pass --yes")
        return yes or click.confirm("Go ahead?", err=True)

    return confirm


def _at_a_terminal() -> bool:
    return sys.stdin.isatty() and sys.stderr.isatty()


def _ask(output: Output, question: str, choices: Sequence[str]) -> str:
    output.progress.clear()
    numbered = {str(number): choice for number, choice in enumerate(choices, 1)}
    for number, choice in numbered.items():
        click.echo(one_line(f"  {number}. {choice}"), err=True)
    answer: str = click.prompt(one_line(question), prompt_suffix=" ", err=True).strip()
    return numbered.get(answer, answer)
