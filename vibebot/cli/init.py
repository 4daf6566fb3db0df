"""`vibebot init`: `doctor --tests` and `install`, with a question wherever they give advice."""

import os
import re
import sys
import tomllib
from contextlib import suppress
from importlib.resources import files
from pathlib import Path

import click

from vibebot.cli import doctor
from vibebot.cli.insertion import append_to_list, inline
from vibebot.cli.install import HOOKS, install_plainly, install_through_manager
from vibebot.cli.options import model_options
from vibebot.errors import CannotRun
from vibebot.git.repository import open_repository
from vibebot.report.plain import one_line
from vibebot.runner.checkup import Checkup
from vibebot.runner.interpreter import remember_active
from vibebot.runner.obstacles import SERVERS, Obstacle, table_name
from vibebot.runner.sandbox.secrets import may_hold_secret
from vibebot.settings import user_file, user_settings
from vibebot.workspace import Options, with_flags

# In the order of asking. A server comes last, as the others may choose which one is used.
_QUESTIONS = {
    "pass-env": "Pass the variable {} to the tests?",
    "files": "Give the tests a copy of {}?",
    "ports": "Let the tests use the server on port {}?",
    "sockets": "Let the tests use the server at {}?",
}
_WORKFLOW = ".github/workflows/vibebot.yml"
_PIP_INSTALL = "--editable . pytest"
# How a project with this file gets a .venv in CI.
_INSTALLING = {
    "uv.lock": "pipx run uv sync --all-extras",
    "poetry.lock": "POETRY_VIRTUALENVS_IN_PROJECT=1 pipx run poetry install --all-extras",
    "pdm.lock": "pipx run pdm install --group :all",
    "Pipfile": "PIPENV_VENV_IN_PROJECT=1 pipx run pipenv install --dev",
    "requirements.txt": ".venv/bin/pip install --requirement requirements.txt pytest",
}


@click.command()
@click.option("--yes", is_flag=True, help="Take the safe answers: no port, and no secret.")
@click.option("--no-model", is_flag=True, help="The push hook never asks a model.")
@model_options
def init(
    yes: bool, no_model: bool, model: str | None, model_url: str | None, endpoint: str | None
) -> None:
    """Set vibebot up for this repository. It is safe to run again.

    It finds the environment, runs the suite in the sandbox, asks before it allows what the tests
    need, and installs the hooks.
    """
    with open_repository(Path.cwd()) as repository:
        top = repository.checkout()
    options = Options(model=model, model_url=model_url, endpoint=endpoint)
    user = with_flags(user_settings(), options)
    remember_active(top, user.sandbox)
    passed = [doctor.show(*check) for check in doctor.checks(options, user).items()]
    if not all(passed):
        raise CannotRun("nothing was installed; mend what failed above, and run this again")
    has_verdict = _settle_tests(options, top, yes)
    hooks = HOOKS if has_verdict else HOOKS[:1]
    refusals = install_plainly(install_through_manager(hooks, no_model), no_model)
    if not has_verdict:
        _say(
            "No push hook was added: with no verdict from the tests, it would stop every "
            f"push. To change that, run `vibebot init` again{' without --yes' * yes}."
        )
    _offer_workflow(top, yes)
    doctor.show("model", lambda: doctor.model_state(user, no_model))
    if refusals:
        raise CannotRun("; ".join(refusals))
    _say("Ready: each commit is now reviewed.")


def _settle_tests(options: Options, top: Path, yes: bool) -> bool:
    """Run the suite and ask for what it lacks. False if a gap is left that the user refused."""
    asked: set[tuple[str, str | int]] = set()
    while True:
        checkup = doctor.run_suite(options)[0]
        doctor.show_suite(checkup)
        if not _allow_more(checkup, top, yes, asked):
            break
    gaps = dict.fromkeys(obstacle.gap for obstacle in checkup.obstacles)
    if gaps:
        question = f"Let a review pass though tests lack this: {', '.join(gaps)}?"
        if yes or not _confirm(question, default=False):
            return False
    for gap in gaps:
        _allow(top, "accept-gaps", gap)
    return True


def _allow_more(checkup: Checkup, top: Path, yes: bool, asked: set[tuple[str, str | int]]) -> bool:
    """Ask about each obstacle that is not in `asked`. True if any was allowed."""
    allowed = False
    for setting, question in _QUESTIONS.items():
        if setting == SERVERS[0] and allowed:
            break
        for obstacle in checkup.obstacles:
            if obstacle.setting == setting and (setting, obstacle.value) not in asked:
                asked.add((setting, obstacle.value))
                risk = _risk(obstacle, top)
                if not risk if yes else _confirm(question.format(obstacle.value) + risk, not risk):
                    _allow(top, setting, obstacle.value)
                    allowed = True
    return allowed


def _risk(obstacle: Obstacle, top: Path) -> str:
    """A warning to add to the question, or "" if the obstacle is safe to allow."""
    if obstacle.setting in SERVERS:
        return " Any code that you review here can then change its data."
    name = str(obstacle.value)
    if obstacle.setting == "pass-env":
        is_secret = may_hold_secret(name, os.environ.get(name, ""))
    else:
        is_secret = (top / name).is_dir() or may_hold_secret(name, _start_of(top / name))
    return " It may hold a secret, which any code that you review here can read." * is_secret


def _start_of(file: Path) -> str:
    with suppress(OSError), file.open(errors="replace") as stream:
        return stream.read(1_000_000)
    return ""


def _allow(top: Path, setting: str, value: str | int) -> None:
    """Add `value` to this repository's table in the user's config, keeping its keys' spelling."""
    file, stored = user_file(), user_settings().sandbox
    name = next(
        (path for path in stored.repositories if Path(path).expanduser().resolve() == top), ""
    )
    if name:
        table = tomllib.loads(file.read_text("utf-8-sig"))["sandbox"]["repositories"][name]
        setting = next((key for key in table if key.replace("_", "-") == setting), setting)
        if value in table.get(setting, ()):
            return
    append_to_list(file, ("sandbox", "repositories", name or str(top), setting), value)
    _say(f"Wrote {setting} = {inline([value])} under {table_name(top)} in {file}")


def _offer_workflow(top: Path, yes: bool) -> None:
    workflows = (file.read_bytes() for file in top.glob(".github/workflows/*.y*ml"))
    if (top / _WORKFLOW).exists() or any(b"/.github/actions/review" in each for each in workflows):
        return
    if yes or not _confirm(f"Review pull requests on GitHub too, with {_WORKFLOW}?", False):
        return
    while not (match := re.fullmatch(r"([\w.-]+/[\w.-]+)@([\w./-]+)", _copy_of_vibebot())):
        _say("That is not of the form OWNER/NAME@COMMIT.")
    text = (files("vibebot.hooks") / "workflow.yml").read_text(encoding="utf-8")
    text = re.sub(r"# Copy to .*\n", "", text).replace("OWNER/vibebot", match[1])
    text = text.replace("@COMMIT", f"@{match[2]}")
    if command := next((how for name, how in _INSTALLING.items() if (top / name).exists()), ""):
        text = text.replace(f".venv/bin/pip install {_PIP_INSTALL}", command)
    (top / _WORKFLOW).parent.mkdir(parents=True, exist_ok=True)
    (top / _WORKFLOW).write_text(text, encoding="utf-8", newline="\n")
    click.echo(
        f"Wrote {_WORKFLOW}. Check its step that installs the project, and commit it.\n{text}"
    )


def _copy_of_vibebot() -> str:
    return str(click.prompt("Your copy of vibebot on GitHub, as OWNER/NAME@COMMIT")).strip()


def _confirm(question: str, default: bool) -> bool:
    try:
        return click.confirm(one_line(question), default)
    except click.Abort:
        if sys.stdin.isatty():
            raise
        click.echo("no, as there is no more input")
        return False


def _say(text: str) -> None:
    click.echo(one_line(text))
