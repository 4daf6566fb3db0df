"""The options that every command ending in a report takes, and that ending."""

import os
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from functools import wraps
from pathlib import Path
from typing import Any, NoReturn

import click

from vibebot.cli.progress import Progress
from vibebot.conclude import Interrupted
from vibebot.mode import ModeName
from vibebot.report.types import SEVERITIES, Report
from vibebot.workspace import Options

_FILE = click.Path(dir_okay=False, writable=True, path_type=Path)

_MODEL_OPTIONS = (
    click.option("--model", envvar="VIBEBOT_MODEL", metavar="NAME", help="The model to ask."),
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


def model_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(_MODEL_OPTIONS):
        command = option(command)
    return command


def failure_options(command: Callable[..., None]) -> Callable[..., None]:
    mildest = click.option(
        "--fail-on",
        type=click.Choice([*SEVERITIES, "never"]),
        default="error",
        help="The mildest finding that makes the exit status 1.  [default: error]",
    )
    inconclusive = click.option(
        "--fail-on-inconclusive",
        is_flag=True,
        help="Exit with 1 if something could not be checked.",
    )
    return mildest(inconclusive(command))


scope_option = click.option(
    "--scope", multiple=True, metavar="PATH", help="Keep to this file or folder. Repeatable."
)
_NO_MODEL = click.option("--no-model", is_flag=True, help="Ask no model.")
_RECORD = click.option(
    "--record", type=_FILE, help="Append the model's prompts and replies as JSONL."
)
_OPTIONS = (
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
    click.option("--output", type=_FILE, help="Also write the JSON report to this file."),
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
    _RECORD,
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

    def show(self, report: Report) -> None:
        if self.output:
            self.output.write_text(_render(report, "json"), encoding="utf-8")
        if self.format == "text":
            from vibebot.report.text import render_text

            echo(render_text(report, verbose=self.verbose).removesuffix("\n"))
        else:
            click.echo(_render(report, self.format), nl=False)

    def status(self, report: Report) -> int:
        """1 for a finding, or else 2 where tests that reach the change could not run."""
        failing = (
            () if self.fail_on == "never" else SEVERITIES[: SEVERITIES.index(self.fail_on) + 1]
        )
        found = any(finding.severity in failing for finding in report.findings)
        if found or (self.fail_on_inconclusive and report.is_inconclusive):
            return 1
        return 2 if failing and report.tests.gaps else 0


def report_options(
    command: Callable[..., None], offered: Sequence[Callable[..., Any]] = _OPTIONS
) -> Callable[..., None]:
    """Add the shared options; `command` gets them as its `options` and `output` arguments."""

    @wraps(command)
    def call(no_model: bool, scan_only: bool = False, quick: bool = False, **values: Any) -> None:
        mode: ModeName = (
            "scan-only" if scan_only else "quick" if quick else "no-model" if no_model else "full"
        )
        progress = new_progress()
        options = Options(
            mode=mode,
            progress=progress,
            found=progress.found,
            tested=progress.tested,
            **_take(Options, values),
        )
        output = Output(**_take(Output, values))
        for file in (output.output, options.record):
            if file and not file.parent.is_dir():
                raise click.BadParameter(f"the folder of {file} does not exist.")
        try:
            command(options=options, output=output, **values)
        except Interrupted as interrupted:
            show(interrupted.report, options, output)
            sys.exit(130)
        finally:
            progress.clear()

    for option in reversed(offered):
        call = option(call)
    return call


def conversation_options(command: Callable[..., None]) -> Callable[..., None]:
    """Those of the shared options that suit a command which runs many tasks."""
    return report_options(command, (_NO_MODEL, model_options, _RECORD))


def finish(report: Report, options: Options, output: Output) -> NoReturn:
    """Print the report, and exit with the status that its findings call for."""
    show(report, options, output)
    sys.exit(output.status(report))


def show(report: Report, options: Options, output: Output) -> None:
    clear_progress(options)
    output.show(report)


def new_progress() -> Progress:
    return Progress(rewrite=sys.stderr.isatty() and _colour() is None)


def clear_progress(options: Options) -> None:
    if isinstance(options.progress, Progress):
        options.progress.clear()


def echo(text: str, err: bool = False) -> None:
    click.echo(text, err=err, color=_colour())


def _take(kind: Any, values: dict[str, Any]) -> dict[str, Any]:
    return {field.name: values.pop(field.name) for field in fields(kind) if field.name in values}


def _render(report: Report, format: str) -> str:
    from vibebot.report.formats import render

    return render(report, format)


def _colour() -> bool | None:
    """None leaves it to click, which colours only a terminal."""
    return False if os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb" else None
