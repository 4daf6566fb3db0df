"""`vibebot doctor`."""

import subprocess
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import click

from vibebot.cli.options import echo, model_options
from vibebot.errors import CannotRun
from vibebot.git.repository import open_repository
from vibebot.git.target import UNCHANGED_DISK
from vibebot.model.client import Model, ModelError
from vibebot.report.plain import one_line
from vibebot.runner.interpreter import find_interpreter
from vibebot.runner.sandbox.isolation import UNSUPPORTED, available_isolation
from vibebot.settings import UserSettings, user_file, user_settings
from vibebot.workspace import Options, open_workspace, with_flags

_ASK_PYTHON = (
    "import sys, importlib.util as u; "
    "print(sys.version_info[0], sys.version_info[1], bool(u.find_spec('pytest')))"
)
_SHOWN_FAILURES = 10


class _Limited(Exception):
    """Reviews run, but with less than they could."""


@click.command()
@click.option("--tests", is_flag=True, help="Run the suite in the sandbox; print what it lacks.")
@click.option("--no-model", is_flag=True, help="Do not look for a model.")
@model_options
def doctor(
    no_model: bool, tests: bool, model: str | None, model_url: str | None, endpoint: str | None
) -> None:
    """Check git, settings, test interpreter, sandbox and model.

    The exit status is 1 if a review could not run here or, with --tests, if the sandbox keeps
    something from the tests. A missing model is only a warning.
    """
    options = Options(model=model, model_url=model_url, endpoint=endpoint)
    user = with_flags(user_settings(), options)
    checks: dict[str, Callable[[], str]] = {
        "git": _git,
        "settings": lambda: _settings(options),
        "python": lambda: _python(user),
        "sandbox": lambda: _sandbox(user),
        "model": lambda: "turned off" if no_model or user.model.no_model else _model(user),
    }
    advice: list[str] = []
    if tests:
        checks["tests"] = lambda: _tests(options, advice)
    failed = False
    for name, check in checks.items():
        try:
            mark, colour, text = "ok", "green", check()
        except (_Limited, ModelError) as limit:
            mark, colour, text = "warning", "yellow", str(limit)
        except CannotRun as error:
            mark, colour, text, failed = "failed", "red", str(error), True
        echo(f"{click.style(f'{mark:<8}', fg=colour)}{name:<9}{one_line(text)}")
    for line in advice:
        echo(one_line(line))
    sys.exit(int(failed))


def _git() -> str:
    with open_repository(Path.cwd()) as repository:
        return f"{repository.text('version')}, in {repository.root or repository.git_dir}"


def _settings(options: Options) -> str:
    if _checkout() is None:
        raise _Limited("not checked, as there is no working tree here")
    with open_workspace(options) as workspace:
        if workspace.unread:
            raise _Limited(f"{workspace.unread[0].path}: {workspace.unread[0].reason}; correct it")
        return (
            "[tool.vibebot] is valid"
            if workspace.settings != type(workspace.settings)()
            else "the defaults"
        )


def _python(user: UserSettings) -> str:
    found = find_interpreter(_checkout(), user.sandbox)
    remedy = "activate the project's environment, or set VIBEBOT_PYTHON"
    command = [str(found.path), "-I", "-c", _ASK_PYTHON]
    answer = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    if answer.returncode:
        raise CannotRun(f"{found.path} does not start as Python 3; {remedy}")
    major, minor, has_pytest = answer.stdout.split()[-3:]
    described = f"{found.path} ({found.origin}) is Python {major}.{minor}"
    if (int(major), int(minor)) < (3, 9):
        raise CannotRun(f"{described}, and tests need 3.9 or later; {remedy}")
    if has_pytest != "True":
        raise _Limited(
            f"{described} without pytest, so only unittest tests run; for more, {remedy}"
        )
    return f"{described}, with pytest"


def _sandbox(user: UserSettings) -> str:
    isolation = available_isolation(user.sandbox)
    if UNSUPPORTED:
        raise _Limited(UNSUPPORTED)
    if isolation.mechanism == "audit-hook":
        raise _Limited("only a Python audit hook, which a test can get around; install bubblewrap")
    if not isolation.stops_drivers and isolation.network != "open":
        raise _Limited(f"{isolation}, which here cannot keep a driver written in C from a server")
    return str(isolation)


def _tests(options: Options, advice: list[str]) -> str:
    """Adds to `advice` the lines that go below the table."""
    from vibebot.runner.checkup import check_up, missing_settings

    with open_workspace(replace(options, comparison=UNCHANGED_DISK)) as workspace:
        checkup = check_up(workspace.open_runner())
        settings = missing_settings(workspace.open_runner(), checkup)
    counts = ", ".join(f"{number} {status}" for status, number in sorted(checkup.statuses.items()))
    advice += dict.fromkeys(f"  {obstacle.reason}" for obstacle in checkup.obstacles)
    advice += (f"  {each.test}: {each.summary}" for each in checkup.failed[:_SHOWN_FAILURES])
    if settings:
        advice += ["", f"To allow this, put these settings in {user_file()}", "", *settings]
        advice += ["", "Then run this again: one obstacle can hide another."]
    if checkup.obstacles:
        raise CannotRun(f"{counts or 'none ran'}; the suite lacks something in the sandbox")
    if checkup.failed:
        raise _Limited(f"{counts}; nothing points to the sandbox")
    if not checkup.statuses:
        raise _Limited("none was found; set tests.command in [tool.vibebot] if there are some")
    return counts


def _model(user: UserSettings) -> str:
    with Model(user.model) as model:
        return model.check()


def _checkout() -> Path | None:
    try:
        with open_repository(Path.cwd()) as repository:
            return repository.root
    except CannotRun:
        return None
