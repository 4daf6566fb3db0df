"""The options that every command ending in a report takes, and that ending."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from functools import reduce, wraps
from pathlib import Path
from typing import Any, NoReturn

import click

from vibebot.cli.progress import Progress, colour
from vibebot.conclude import Interrupted
from vibebot.mode import ModeName
from vibebot.report.formats import render
from vibebot.report.text import render_text
from vibebot.report.types import Report
from vibebot.scan.finding import SEVERITIES
from vibebot.workspace import Options

Callback = Callable[..., None]
Option = Callable[[Callback], Callback]

FILE = click.Path(dir_okay=False, writable=True, path_type=Path)


def together(*options: Option) -> Option:
    return lambda command: reduce(lambda inner, option: option(inner), reversed(options), command)


server_options = together(
    click.option(
        "--model-url", envvar="VIBEBOT_MODEL_URL", metavar="URL", help="The model's server."
    ),
    click.option(
        "--endpoint",
        envvar="VIBEBOT_ENDPOINT",
        metavar="NAME",
        help="A model server named in your config.",
    ),
)
model_options = together(
    click.option("--model", envvar="VIBEBOT_MODEL", metavar="NAME", help="The model to ask."),
    server_options,
)
failure_options = together(
    click.option(
        "--fail-on",
        type=click.Choice([*SEVERITIES, "never"]),
        default="error",
        help="The mildest finding that makes the exit status 1.  [default: error]",
    ),
    click.option(
        "--fail-on-inconclusive",
        is_flag=True,
        help="Exit with 1 if something could not be checked.",
    ),
)
yes_option = click.option(
    "--yes", is_flag=True, help="Open or merge a pull request without asking."
)
scope_option = click.option(
    "--scope", multiple=True, metavar="PATH", help="Keep to this file or folder. Repeatable."
)
_NO_MODEL = click.option("--no-model", is_flag=True, help="Ask no model.")
record_option = click.option(
    "--record", type=FILE, help="Append the model's prompts and replies as JSONL."
)
_OPTIONS = together(
    click.option("--scan-only", is_flag=True, help="Run no project code and write nothing."),
    click.option("--quick", is_flag=True, help="Scan, try the likeliest tests, and fix by rule."),
    _NO_MODEL,
    click.option("--dry-run", is_flag=True, help="Show the suggestions without saving them."),
    scope_option,
    click.option(
        "--format",
        type=click.Choice(["text", "json", "markdown", "sarif", "github", "gitlab"]),
        default="text",
        help="The form of the report on stdout.",
    ),
    click.option("--output", type=FILE, help="Also write the JSON report to this file."),
    failure_options,
    click.option(
        "--accept-gap",
        multiple=True,
        envvar="VIBEBOT_ACCEPT_GAPS",
        metavar="NAME",
        help="Exit with 0 although tests lack this, such as the network. Repeatable.",
    ),
    click.option(
        "--test-timeout",
        type=click.FloatRange(0, 86_400, min_open=True),
        metavar="SECONDS",
        help="The longest that the tests may go without progress.",
    ),
    click.option("--require-sandbox", is_flag=True, help="Run tests only in an OS-level sandbox."),
    click.option(
        "--settings-from",
        type=click.Choice(["head", "base"]),
        default="head",
        help="Whose [tool.vibebot] applies.  [default: head]",
    ),
    model_options,
    record_option,
    click.option("--verbose", is_flag=True, help="Shorten nothing, and say why each test ran."),
)


@dataclass(frozen=True)
class Output:
    """How a report is shown."""

    format: str = "text"
    output: Path | None = None
    fail_on: str = "error"
    verbose: bool = False
    fail_on_inconclusive: bool = False
    progress: Progress = field(default_factory=Progress)

    def finish(self, report: Report) -> NoReturn:
        self.show(report)
        sys.exit(self.status(report))

    def show(self, report: Report) -> None:
        self.progress.clear()
        if self.output:
            self.output.write_text(render(report, "json"), encoding="utf-8")
        if self.format == "text":
            echo(render_text(report, verbose=self.verbose).removesuffix("\n"))
        else:
            click.echo(render(report, self.format), nl=False)

    def status(self, report: Report) -> int:
        """The exit status: 1 for a failing finding, 2 if the tests gave no verdict, or else 0."""
        failing = (
            () if self.fail_on == "never" else SEVERITIES[: SEVERITIES.index(self.fail_on) + 1]
        )
        found = any(finding.severity in failing for finding in report.findings)
        if found or (self.fail_on_inconclusive and report.is_inconclusive):
            return 1
        return 2 if failing and report.tests.gaps else 0


def report_options(command: Callback, offered: Option = _OPTIONS) -> Callback:
    """Add the shared options; `command` gets them as its `options` and `output` arguments."""

    @wraps(command)
    def call(no_model: bool, scan_only: bool = False, quick: bool = False, **values: Any) -> None:
        mode: ModeName = (
            "scan-only" if scan_only else "quick" if quick else "no-model" if no_model else "full"
        )
        output = Output(**_take(Output, values))
        progress = output.progress
        options = Options(
            mode=mode,
            progress=progress,
            found=progress.found,
            tested=progress.tested,
            **_take(Options, values),
        )
        for file in (output.output, options.record):
            if file and not file.parent.is_dir():
                raise click.BadParameter(f"the folder of {file} does not exist.")
        try:
            command(options=options, output=output, **values)
        except Interrupted as interrupted:
            output.show(interrupted.report)
            raise
        finally:
            progress.clear()

    return offered(call)


def conversation_options(command: Callback) -> Callback:
    """Like `report_options`, but add only the options that choose and record the model."""
    return report_options(command, together(_NO_MODEL, model_options, record_option))


def echo(text: str, err: bool = False) -> None:
    click.echo(text, err=err, color=colour())


def _take(kind: Any, values: dict[str, Any]) -> dict[str, Any]:
    return {each.name: values.pop(each.name) for each in fields(kind) if each.name in values}
