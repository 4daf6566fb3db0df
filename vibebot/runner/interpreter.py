"""Choose the Python that the project's tests run on."""

import os
import sys
from pathlib import Path

from vibebot.errors import CannotRun
from vibebot.runner.settings import SandboxSettings
from vibebot.scan.source.discovery import Interpreter, interpreters, named_interpreter


def find_interpreter(
    checkout: Path | None, settings: SandboxSettings, folder: str = ""
) -> Interpreter:
    """For the code in `folder`. Unlike a scan of libraries, tests make do with any Python."""
    if name := os.environ.get("VIBEBOT_PYTHON") or settings.python:
        if found := named_interpreter(name):
            return found
        raise CannotRun(f"the test interpreter {name} was not found; give a Python's path")
    return next(interpreters(checkout, folder), Interpreter(Path(sys.executable), "vibebot's own"))
