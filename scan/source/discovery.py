"""Which interpreters a project's code may run on, the likeliest first. Nothing is run."""

import os
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from vibebot.scan.source.environment import read_text
from vibebot.scan.source.managers import PYTHON, Found, made_for

ACTIVE, ACTIVE_CONDA = "the active environment", "the active conda environment"
_TOOL_RECEIPTS = ("pipx_metadata.json", "uv-receipt.toml")


class Interpreter(NamedTuple):
    """`origin` says how it was found. One that `is_shared` may have nothing of this project's."""

    path: Path
    origin: str
    is_shared: bool = False


def named_interpreter(name: str) -> Interpreter | None:
    found = shutil.which(os.path.expanduser(name))
    return Interpreter(Path(found).absolute(), "set by the user") if found else None


def interpreters(top: Path | None, folder: str = "") -> Iterator[Interpreter]:
    """The interpreters that the code in `folder` of `top` may run on, the likeliest first."""
    for prefix, origin in _prefixes(top, folder):
        if found := shutil.which(str(prefix / PYTHON)):
            is_own = origin == ACTIVE and prefix == Path(sys.prefix)
            yield Interpreter(Path(found).absolute(), origin, is_shared=is_own)
    for place in map(Path, os.get_exec_path()):
        usable = place.is_absolute() and not _is_hooks(place.parent)
        if usable and (found := shutil.which(str(place / "python3"))):
            yield Interpreter(Path(found), "on PATH", is_shared=True)
            return


def has_own(top: Path | None, folder: str) -> bool:
    """Whether `folder` may run on another interpreter than the folder above it."""
    places = [checkout / folder for checkout in _checkouts(top)]
    own = (prefix / PYTHON for place in places for prefix, _ in made_for(place))
    return any(map(os.path.exists, (*own, *(place / ".python-version" for place in places))))


def pyenv_versions(top: Path, folder: str) -> Iterator[Interpreter]:
    """What pyenv's shim stands for in a folder. A pin of "3.12" means the newest 3.12.x."""
    root = Path(os.environ.get("PYENV_ROOT") or os.path.expanduser("~/.pyenv"))
    pins = (read_text(place / ".python-version") for place in upwards(top, folder))
    pinned = os.environ.get("PYENV_VERSION") or next(filter(None, pins), "")
    for name in (pinned or read_text(root / "version")).replace(":", " ").split()[:1]:
        installed = sorted(root.glob("versions/*"), key=lambda p: (len(p.name), p.name))
        for prefix in reversed(installed):
            if f"{prefix.name}.".startswith(f"{name}."):
                is_shared = not (prefix / "pyvenv.cfg").exists()
                yield Interpreter(prefix / "bin" / "python", "pyenv's version", is_shared)
                return


def is_tool_environment(prefix: Path) -> bool:
    """Whether pre-commit, pipx or `uv tool` built it for a program, and so without the project."""
    return _is_hooks(prefix) or any((prefix / name).exists() for name in _TOOL_RECEIPTS)


def upwards(top: Path, folder: str) -> list[Path]:
    return [top / folder, *(top / parent for parent in Path(folder).parents)]


def _prefixes(top: Path | None, folder: str) -> Iterator[Found]:
    active = [Path(p) for p in [os.environ.get("VIRTUAL_ENV")] if p and not _is_hooks(Path(p))]
    checkouts = _checkouts(top)
    for checkout in checkouts:  # One shell has one active environment, and a monorepo has many.
        for inner in upwards(checkout, folder)[:-1]:
            yield from made_for(inner)
    # vibebot's own environment, and one that is active under pre-commit, may be a tool's.
    if not os.environ.get("PRE_COMMIT"):
        yield from ((p, ACTIVE) for p in active if p != Path(sys.prefix))
    for checkout in checkouts:
        yield from made_for(checkout, is_top=True)
    yield from ((prefix, ACTIVE) for prefix in active)
    if os.environ.get("CONDA_PREFIX") and os.environ.get("CONDA_DEFAULT_ENV") != "base":
        yield Path(os.environ["CONDA_PREFIX"]), ACTIVE_CONDA


def _checkouts(top: Path | None) -> list[Path]:
    """The checkout and, for a linked worktree, the main one, which has the environment."""
    if top is None:
        return []
    git_dir = top / read_text(top / ".git").removeprefix("gitdir:").strip()
    is_linked = git_dir.parent.name == "worktrees" and git_dir.parents[1].name == ".git"
    return [top, git_dir.parents[2].resolve()] if is_linked else [top]


def _is_hooks(prefix: Path) -> bool:
    own = bool(os.environ.get("PRE_COMMIT")) and prefix == Path(sys.prefix) != Path(sys.base_prefix)
    return own or prefix.name.startswith("py_env-") or any(prefix.glob(".install_state_v*"))
