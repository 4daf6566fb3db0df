"""Choose the Python that the project's tests run on."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from vibebot.errors import CannotRun
from vibebot.runner.settings import SandboxSettings
from vibebot.scan.source import managers
from vibebot.scan.source.config import table
from vibebot.scan.source.discovery import (
    ACTIVE,
    ACTIVE_CONDA,
    Interpreter,
    interpreters,
    named_interpreter,
)

_ASKING_SECONDS = 60


def find_interpreter(
    checkout: Path | None, settings: SandboxSettings, folder: str = ""
) -> Interpreter:
    """The Python for the code in `folder`: the one named, the project's, or else our own."""
    if name := os.environ.get("VIBEBOT_PYTHON") or settings.python:
        if found := named_interpreter(name):
            return found
        raise CannotRun(f"the test interpreter {name} was not found; give a Python's path")
    return next(interpreters(checkout, folder), Interpreter(Path(sys.executable), "vibebot's own"))


def remember_active(top: Path, settings: SandboxSettings) -> None:
    """Store the active environment for hooks, which an editor or pre-commit starts without it."""
    found = find_interpreter(top, settings)
    has_own = any((p / managers.PYTHON).exists() for p, _ in managers.made_for(top))
    if found.origin in (ACTIVE, ACTIVE_CONDA) and not (found.is_shared or has_own):
        managers.remember(top, (found.path.parents[1], "active when `vibebot init` ran"))


def ask_managers(folder: Path) -> None:
    """Ask the project's own tool for its environment, and remember the answer for reviews.

    That can run the project's plugins, outside the sandbox. No question creates an environment.
    """
    for prefixes, origin in _answers(folder):
        if found := [prefix for prefix in prefixes if (prefix / managers.PYTHON).exists()]:
            return managers.remember(folder, (managers.for_tests(found)[0], origin))
    return None


def _answers(folder: Path) -> Iterator[tuple[list[Path], str]]:
    """The environments that each tool names. uv and PDM keep all that in the project's folder."""
    tools = table(managers.read_table(folder / "pyproject.toml").get("tool"))

    def uses(tool: str, *files: str) -> bool:
        return tool in tools or any((folder / name).exists() for name in files)

    def paths(*command: str) -> list[Path]:
        return [
            Path(line) for line in _output(folder, *command).splitlines() if os.path.isabs(line)
        ]

    if uses("poetry", "poetry.lock"):
        yield paths("poetry", "env", "info", "--path"), "Poetry's environment"
    if uses("pipenv", "Pipfile"):
        yield paths("pipenv", "--venv"), "Pipenv's environment"
    if (folder / ".venv" / managers.PYTHON).exists():  # Many only build with Hatch, and use uv.
        return
    if uses("hatch", "hatch.toml") or managers.hatch(folder):
        named = [name for name in managers.hatch_environments(folder) if name.startswith("test")]
        names = ("default", "hatch-test", *named)
        yield [p for name in names for p in paths("hatch", "env", "find", name)], managers.HATCH
    with suppress(ValueError, KeyError, TypeError):
        if uses("pixi", "pixi.toml"):
            listed = json.loads(_output(folder, "pixi", "info", "--json"))["environments_info"]
            yield [Path(each["prefix"]) for each in listed], "pixi's environment"
    for tool in ("conda", "mamba", "micromamba") if (name := managers.conda_name(folder)) else ():
        with suppress(ValueError, KeyError, TypeError):
            known = map(Path, json.loads(_output(folder, tool, "env", "list", "--json"))["envs"])
            yield [prefix for prefix in known if prefix.name == name], "named in environment.yml"


def _output(folder: Path, tool: str, *arguments: str) -> str:
    """What a tool prints with no environment active, or "" if it is missing or fails."""
    active = ("VIRTUAL_ENV", "CONDA_PREFIX")
    env = {name: value for name, value in os.environ.items() if name not in active}
    with suppress(OSError, subprocess.SubprocessError):
        if program := shutil.which(tool):
            return os.fsdecode(
                subprocess.check_output(
                    [program, *arguments],
                    cwd=folder,
                    env=env,
                    stdin=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    timeout=_ASKING_SECONDS,
                )
            )
    return ""
