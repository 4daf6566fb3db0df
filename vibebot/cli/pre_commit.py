"""Which files the user's pre-commit configuration keeps from vibebot's hook.

The names that pre-commit passes cannot tell. They come in batches, and leave out the files that
the change did not touch, which it may still have broken.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import yaml

from vibebot import schema
from vibebot.errors import CannotRun

_CONFIG = ".pre-commit-config.yaml"
_STAGE_OF_ID = {"vibebot": "pre-commit", "vibebot-push": "pre-push"}


@dataclass(frozen=True)
class _Patterns:
    files: str = ""
    exclude: str = "^$"

    def leave_out(self, path: str, changed: bool) -> bool:
        """`files` picks the changes to review, but what those break is reported anywhere."""
        return bool(re.search(self.exclude, path) or (changed and not re.search(self.files, path)))


@dataclass(frozen=True)
class _Hook(_Patterns):
    id: str = ""
    entry: str = ""
    stages: tuple[str, ...] = ()

    def is_ours(self, stage: str) -> bool:
        if not (self.id in _STAGE_OF_ID or re.search(r"vibebot\S* hook\b", self.entry)):
            return False
        if self.stages:  # once named `commit` and `push`
            return stage in self.stages or stage.removeprefix("pre-") in self.stages
        return bool(self.entry) or _STAGE_OF_ID[self.id] == stage


@dataclass(frozen=True)
class _Repo:
    hooks: tuple[_Hook, ...] = ()


@dataclass(frozen=True)
class _Config(_Patterns):
    repos: tuple[_Repo, ...] = ()


def left_out(root: Path, stage: str) -> Callable[[str, bool], bool]:
    """A test of a path, and of whether the change touches it. A hook may be listed twice."""
    try:
        data = yaml.safe_load((root / _CONFIG).read_bytes())
        config = schema.load(_Config, data, _CONFIG, ignore_unknown=True)
    except (OSError, yaml.YAMLError, CannotRun):  # so pre-commit was given another, with --config
        config = _Config()
    hooks = [hook for repo in config.repos for hook in repo.hooks if hook.is_ours(stage)]

    def test(path: str, changed: bool) -> bool:
        by_every_hook = bool(hooks) and all(hook.leave_out(path, changed) for hook in hooks)
        return by_every_hook or config.leave_out(path, changed)

    return test
