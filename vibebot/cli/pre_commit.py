"""The user's configuration for pre-commit or prek, and which files it keeps from vibebot's hook.

The names that they pass cannot tell. They come in batches, and leave out the files that the
change did not touch, which it may still have broken.
"""

import re
import tomllib
from collections.abc import Callable, Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

import yaml

from vibebot.scan.source.config import Table, lookup, strings, table

# In prek's order. pre-commit reads only the second.
_CONFIGS = ("prek.toml", ".pre-commit-config.yaml", ".pre-commit-config.yml", "pyproject.toml")
_STAGE_OF_ID = {"vibebot": "pre-commit", "vibebot-push": "pre-push"}


def configurations(folder: Path) -> Iterator[tuple[Path, Table]]:
    for file in (folder / name for name in _CONFIGS):
        with suppress(OSError, ValueError, yaml.YAMLError):
            text = file.read_text("utf-8-sig")
            data = tomllib.loads(text) if file.suffix == ".toml" else yaml.safe_load(text)
            if config := table(lookup(data, "tool.prek") if file.stem == "pyproject" else data):
                yield file, config


def our_hooks(config: Table, stage: str) -> list[Table]:
    hooks = (hook for repo in _tables(config.get("repos")) for hook in _tables(repo.get("hooks")))
    return [hook for hook in hooks if _is_ours(hook, stage)]


def left_out(folder: Path, stage: str, prefix: str = "") -> Callable[[str, bool], bool]:
    """A test of a path, and of whether the change touches it. A hook may be listed twice.

    prek runs the hooks of a nested project in its `folder`, which is at `prefix` in the repository.
    """
    found = [config for _, config in configurations(folder)]
    config = next((each for each in found if our_hooks(each, stage)), found[0] if found else {})
    hooks = our_hooks(config, stage)

    def test(path: str, changed: bool) -> bool:
        if not path.startswith(prefix):
            return changed
        path = path.removeprefix(prefix)
        by_every_hook = bool(hooks) and all(_leaves_out(hook, path, changed) for hook in hooks)
        return by_every_hook or _leaves_out(config, path, changed)

    return test


def _tables(value: object) -> list[Table]:
    return list(map(table, value)) if isinstance(value, list) else []


def _is_ours(hook: Table, stage: str) -> bool:
    name, entry = str(hook.get("id")), str(hook.get("entry", ""))
    if not (name in _STAGE_OF_ID or re.search(r"vibebot\S* hook\b", entry)):
        return False
    if stages := strings(hook.get("stages")):  # once named `commit` and `push`
        return stage in stages or stage.removeprefix("pre-") in stages
    return bool(entry) or _STAGE_OF_ID[name] == stage


def _leaves_out(patterns: Table, path: str, changed: bool) -> bool:
    """Whether `exclude` or `files` rules `path` out. `files` applies only to changed paths."""
    is_picked = not changed or _matches(patterns.get("files", ""), path)
    return _matches(patterns.get("exclude", "^$"), path) or not is_picked


def _matches(pattern: object, path: str) -> bool:
    """Match a regular expression, or prek's `{glob: ...}`, in which `*` also matches a slash."""
    if isinstance(pattern, dict):
        globs = (plain for glob in strings(pattern) for plain in _spelt_out(glob))
        return any(fnmatchcase(path, glob) for glob in globs)
    with suppress(re.error):  # prek takes a few forms that Python does not.
        return bool(re.search(str(pattern), path))
    return False


def _spelt_out(glob: str) -> list[str]:
    """`**/*.{a,b}` gives `*/*.a`, `*/*.b`, `*.a` and `*.b`."""
    if not (match := re.search(r"\*\*/|\{([^{}]*)\}", glob)):
        return [glob]
    choices = ("*/", "") if match[1] is None else match[1].split(",")
    globs = (glob[: match.start()] + choice + glob[match.end() :] for choice in choices)
    return [plain for each in globs for plain in _spelt_out(each)]
