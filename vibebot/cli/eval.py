"""`vibebot eval`"""

import json
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import click

from vibebot.cli.options import FILE, record_option, server_options
from vibebot.cli.progress import Progress
from vibebot.eval.run import SUITES, Attempt, evaluate, pick_cases, results_table
from vibebot.workspace import Options


@click.command()
@click.option(
    "--model",
    "models",
    multiple=True,
    envvar="VIBEBOT_MODEL",
    metavar="NAME",
    help="A model to measure. Repeatable.",
)
@server_options
@click.option("--no-model", is_flag=True, help="Measure only what works without one.")
@click.option(
    "--suite",
    "suites",
    multiple=True,
    type=click.Choice(list(SUITES)),
    help="Run only this suite. Repeatable.",
)
@click.option("--case", "names", multiple=True, metavar="NAME", help="Only this case. Repeatable.")
@click.option(
    "--runs",
    metavar="N",
    type=click.IntRange(1, 100),
    default=3,
    show_default=True,
    help="Tries for a case.",
)
@click.option(
    "--skills",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Use the Markdown files in this folder in place of the bundled skills.",
)
@record_option
@click.option("--output", type=FILE, help="Append each result as JSONL, as soon as it is known.")
def eval(
    models: tuple[str, ...],
    no_model: bool,
    suites: tuple[str, ...],
    names: tuple[str, ...],
    runs: int,
    skills: Path | None,
    output: Path | None,
    **given: Any,
) -> None:
    """Measure a model on bundled bugs, splits, tasks and chats."""
    cases = pick_cases(suites, names, with_model=not no_model)
    files = skills.glob("*.md") if skills else ()
    texts = {file.name: file.read_text("utf-8", errors="replace") for file in files}
    progress = Progress()
    options = Options(mode="no-model" if no_model else "full", progress=progress, **given)
    results: list[Attempt] = []
    try:
        for model in [None] if no_model or not models else dict.fromkeys(models):
            for result in evaluate(cases, replace(options, model=model), runs, texts):
                results.append(result)
                if output:
                    with output.open("a", encoding="utf-8") as file:
                        print(json.dumps(asdict(result)), file=file)
    finally:
        # A run can take an hour: an interrupted one still shows what it has.
        progress.clear()
        if results:
            click.echo(results_table(results), nl=False)
