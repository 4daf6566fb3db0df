"""`vibebot doctor`."""

import subprocess
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from posixpath import dirname

import click

from vibebot.cli.options import echo, model_options
from vibebot.cli.progress import Progress
from vibebot.errors import CannotRun
from vibebot.git.repository import open_repository
from vibebot.model.client import Model, ModelError
from vibebot.model.ollama import DEFAULT_MODELS
from vibebot.report.plain import one_line
from vibebot.runner.checkup import Checkup, check_up, missing_settings
from vibebot.runner.interpreter import ask_managers, find_interpreter
from vibebot.runner.pytest_config import PytestConfigs
from vibebot.runner.sandbox.isolation import UNSUPPORTED, available_isolation
from vibebot.scan.source.discovery import Interpreter
from vibebot.settings import ProjectSettings, UserSettings, user_file, user_settings
from vibebot.workspace import Options, open_disk, open_workspace, with_flags

_ASK_PYTHON = (
    "import sys, importlib.util as u; "
    "print(sys.version_info[0], sys.version_info[1], bool(u.find_spec('pytest')))"
)
_SHOWN = 10


class _Limited(Exception):
    """Raised by a check to warn that reviews will work, but will see less."""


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
    passed = [show(*check) for check in checks(options, user).items()]
    passed.append(show("model", lambda: model_state(user, no_model)))
    if tests and all(passed):
        checkup, settings = run_suite(options)
        passed.append(show_suite(checkup))
        if settings:
            ways = f"To allow this, run `vibebot init`, or put these settings in {user_file()}"
            again = "Then run this again: one obstacle can hide another."
            echo("\n".join(map(one_line, ["", ways, "", *settings, "", again])))
    sys.exit(int(not all(passed)))


def checks(options: Options, user: UserSettings) -> dict[str, Callable[[], str]]:
    return {
        "git": _git,
        "settings": lambda: _settings(options),
        "python": lambda: _python(options, user),
        "sandbox": lambda: _sandbox(user),
    }


def show(name: str, check: Callable[[], str]) -> bool:
    """Print a row of the table. False if the check failed."""
    try:
        mark, colour, text = "ok", "green", check()
    except _Limited as limit:
        mark, colour, text = "warning", "yellow", str(limit)
    except CannotRun as error:
        mark, colour, text = "failed", "red", str(error)
    echo(f"{click.style(f'{mark:<8}', fg=colour)}{name:<9}{one_line(text)}")
    return mark != "failed"


def run_suite(options: Options) -> tuple[Checkup, list[str]]:
    """Run the whole suite in the sandbox. Returns the result, and the settings that it lacks."""
    progress = Progress()
    progress("running the tests in the sandbox")
    try:
        with open_disk(replace(options, tested=progress.tested)) as workspace:
            checkup = check_up(workspace.open_runner())
            mask = workspace.secrets.mask
            checkup.failed = [replace(each, summary=mask(each.summary)) for each in checkup.failed]
            checkup.obstacles = {o._replace(reason=mask(o.reason)): None for o in checkup.obstacles}
            return checkup, missing_settings(workspace.open_runner(), checkup)
    finally:
        progress.clear()


def show_suite(checkup: Checkup) -> bool:
    """Print the suite's row, then each distinct obstacle and error. False if it lacks something."""
    passed = show("tests", lambda: _tests(checkup))
    by_error: dict[str, list[str]] = {}
    for result in checkup.failed:
        by_error.setdefault(result.summary, []).append(result.test)
    lines = list(dict.fromkeys(obstacle.reason for obstacle in checkup.obstacles))[:_SHOWN]
    for error, (first, *others) in list(by_error.items())[:_SHOWN]:
        lines.append(f"{first}{f' and {len(others)} more' * bool(others)}: {error}")
    for line in lines:
        echo(f"  {one_line(line)}")
    return passed


def model_state(user: UserSettings, no_model: bool) -> str:
    if no_model or user.model.no_model:
        return "turned off"
    with Model(user.model) as model:
        try:
            return model.check()
        except ModelError as error:
            getting = f"install Ollama and run `ollama pull {DEFAULT_MODELS[0]}`"
            advice = f". Reviews work without a model; to get one, {getting}"
            raise _Limited(f"{error}{advice * ('ollama serve' in str(error))}") from None


def _git() -> str:
    with open_repository(Path.cwd()) as repository:
        return f"{repository.text('version')}, in {repository.root or repository.git_dir}"


def _settings(options: Options) -> str:
    if _checkout() is None:
        raise _Limited("not checked, as there is no working tree here")
    with open_workspace(options) as workspace:
        if workspace.unread:
            raise _Limited(f"{workspace.unread[0].path}: {workspace.unread[0].reason}; correct it")
        is_default = workspace.settings == ProjectSettings()
    return "the defaults" if is_default else "[tool.vibebot] is valid"


def _python(options: Options, user: UserSettings) -> str:
    """The environment and the test runner of each project that has tests."""
    if (top := _checkout()) is None:
        return _environment(find_interpreter(None, user.sandbox), None)
    with open_disk(options) as workspace:
        codebase, command = workspace.change.head, workspace.settings.tests.command
        configs = PytestConfigs(codebase)
        tests = {codebase.project_of(path).root: path for path in configs.test_files}
        for root in {"", *tests}:
            ask_managers(top / root)
        found: dict[Interpreter, str] = {}
        for path in tests.values() or [""]:
            python = find_interpreter(top, user.sandbox, dirname(path))
            if python not in found:
                runner = f"`{command}`" if command else None
                if configs.prefers_django(path) and not command:
                    runner = f"`{configs.manage_script(path)} test`"
                settings = configs.django_settings(path)
                found[python] = _environment(python, runner) + f" on {settings}" * bool(settings)
    return "; ".join(found.values())


def _environment(found: Interpreter, runner: str | None) -> str:
    """Describe an interpreter. `runner` is its test command, or None for pytest or unittest."""
    remedy = "activate the project's environment, or set VIBEBOT_PYTHON"
    command = [str(found.path), "-I", "-c", _ASK_PYTHON]
    answer = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    if answer.returncode:
        raise CannotRun(f"{found.path} does not start as Python 3; make the environment again")
    major, minor, has_pytest = answer.stdout.split()[-3:]
    described = f"{found.path} ({found.origin}) is Python {major}.{minor}"
    if (int(major), int(minor)) < (3, 9):
        raise CannotRun(f"{described}, and tests need 3.9 or later; name one in VIBEBOT_PYTHON")
    if not runner and has_pytest != "True":
        remedy = remedy if found.is_shared else "install pytest there"
        raise _Limited(
            f"{described} without pytest, so only unittest tests run; for more, {remedy}"
        )
    return f"{described}, with {runner or 'pytest'}"


def _sandbox(user: UserSettings) -> str:
    isolation = available_isolation(user.sandbox)
    if UNSUPPORTED:
        raise _Limited(UNSUPPORTED)
    if isolation.mechanism == "audit-hook":
        raise _Limited("only a Python audit hook, which a test can get around; install bubblewrap")
    if not isolation.stops_drivers and isolation.network != "open":
        raise _Limited(f"{isolation}, which here cannot keep a driver written in C from a server")
    return str(isolation)


def _tests(checkup: Checkup) -> str:
    counts = ", ".join(f"{number} {status}" for status, number in sorted(checkup.statuses.items()))
    if checkup.obstacles:
        raise CannotRun(f"{counts or 'none ran'}; the suite lacks something in the sandbox")
    if checkup.failed:
        raise _Limited(f"{counts}; nothing points to the sandbox")
    if not checkup.statuses:
        raise _Limited("none was found; set tests.command in [tool.vibebot] if there are some")
    return counts


def _checkout() -> Path | None:
    try:
        with open_repository(Path.cwd()) as repository:
            return repository.root
    except CannotRun:
        return None
