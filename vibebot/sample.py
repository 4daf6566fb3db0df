"""Build a throwaway repository with a staged change."""

import os
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from vibebot.git.repository import git
from vibebot.git.suggestions import IDENTITY

_NO_CONFIG = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}


def create_repository(root: Path, committed: Mapping[str, str], staged: Mapping[str, str]) -> None:
    """Also drops git's repository variables from this process: they point at the user's own."""
    root.mkdir(parents=True, exist_ok=True)
    run = partial(git, root, env=_NO_CONFIG | IDENTITY)
    for name in run("rev-parse", "--local-env-vars").split():
        os.environ.pop(name, None)
    run("init", "--template=", "--initial-branch=main")
    write_files(root, committed)
    run("add", "--all", "--force")
    run("commit", "--allow-empty", "--message", "Start")
    write_files(root, staged)
    run("add", "--all", "--force")


def write_files(root: Path, files: Mapping[str, str]) -> None:
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text, encoding="utf-8", errors="replace")
