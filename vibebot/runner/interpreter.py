"""Find the Python that the project's tests belong to, without running anything."""

import base64
import hashlib
import os
import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from vibebot.errors import CannotRun
from vibebot.runner.settings import SandboxSettings


@dataclass(frozen=True)
class Interpreter:
    """`origin` says how it was found."""

    path: Path
    origin: str


def find_interpreter(checkout: Path | None, settings: SandboxSettings) -> Interpreter:
    if named := os.environ.get("VIBEBOT_PYTHON") or settings.python:
        found = shutil.which(os.path.expanduser(named))
        if not found:
            raise CannotRun(f"the test interpreter {named} was not found; give a Python's path")
        return Interpreter(Path(found).absolute(), "set by the user")
    for prefix, origin in _environments(checkout):
        if found := shutil.which(prefix / "bin" / "python"):
            return Interpreter(Path(found).absolute(), origin)
    for folder in map(Path, os.get_exec_path()):
        usable = folder.is_absolute() and not _is_hooks(folder.parent)
        if usable and (found := shutil.which(folder / "python3")):
            return Interpreter(Path(found), "on PATH")
    return Interpreter(Path(sys.executable), "vibebot's own")


def _environments(checkout: Path | None) -> Iterator[tuple[Path, str]]:
    active = [Path(p) for p in [os.environ.get("VIRTUAL_ENV")] if p and not _is_hooks(Path(p))]
    # vibebot's own environment, and one that is active under pre-commit, may be a tool's.
    if not os.environ.get("PRE_COMMIT"):
        yield from ((p, "the active environment") for p in active if p != Path(sys.prefix))
    if checkout:
        for name in filter(
            None, [os.environ.get("UV_PROJECT_ENVIRONMENT"), ".venv", "venv", "env"]
        ):
            yield checkout / name, f"the project's {name}"
        yield from ((prefix, "Poetry's environment") for prefix in _poetry(checkout))
        yield from ((prefix, "named in environment.yml") for prefix in _conda(checkout))
    yield from ((prefix, "the active environment") for prefix in active)
    if os.environ.get("CONDA_PREFIX") and os.environ.get("CONDA_DEFAULT_ENV") != "base":
        yield Path(os.environ["CONDA_PREFIX"]), "the active conda environment"


def _is_hooks(prefix: Path) -> bool:
    """Whether pre-commit built this environment for a hook, and so without the project."""
    own = bool(os.environ.get("PRE_COMMIT")) and prefix == Path(sys.prefix) != Path(sys.base_prefix)
    return own or prefix.name.startswith("py_env-") or any(prefix.glob(".install_state_v*"))


def _poetry(checkout: Path) -> list[Path]:
    """Poetry names an environment after a hash of the project's path. The newest comes first.

    Asking Poetry would be slow, and would load the project's plugins outside the sandbox.
    """
    from platformdirs import user_cache_path

    cache = Path(os.environ.get("POETRY_CACHE_DIR") or user_cache_path("pypoetry"))
    folder = Path(os.environ.get("POETRY_VIRTUALENVS_PATH") or cache / "virtualenvs")
    digest = base64.urlsafe_b64encode(hashlib.sha256(os.fsencode(checkout.resolve())).digest())
    return sorted(folder.glob(f"*-{digest[:8].decode()}-py*"), key=os.path.getmtime, reverse=True)


def _conda(checkout: Path) -> Iterator[Path]:
    for file in checkout.glob("environment.y*ml"):
        with suppress(OSError, ValueError):
            name = re.search(r"""^name:\s*["']?([\w.-]+)""", file.read_text(), re.MULTILINE)
            known = Path("~/.conda/environments.txt").expanduser().read_text().splitlines()
            yield from (path for path in map(Path, known) if name and path.name == name[1])
