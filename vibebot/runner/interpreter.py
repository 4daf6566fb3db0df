"""Choose the Python that the project's tests run on."""

import os
import sys
from pathlib import Path

from vibebot.errors import CannotRun
from vibebot.runner.settings import SandboxSettings
from vibebot.scan.source import managers
from vibebot.scan.source.discovery import (
    ACTIVE,
    ACTIVE_CONDA,
    Interpreter,
    interpreters,
    named_interpreter,
)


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
