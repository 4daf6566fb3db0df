"""The versions of Python 3 that a file is meant to run on, each given by its minor number."""

import re
from typing import NamedTuple

from vibebot.scan.source.codebase import Codebase
from vibebot.scan.source.config import Table, lookup, read_toml, strings
from vibebot.scan.source.memo import remembered
from vibebot.scan.source.requirements import oldest_minor
from vibebot.scan.source.text import Source

_SCRIPT_BLOCK = re.compile(r"^# /// script\n((?:#.*\n)+?)# ///$", re.MULTILINE)
# What tools are told to assume. It is often out of date, so it can only make a rule more lenient.
_TARGETS = (
    "tool.ruff.target-version",
    "tool.mypy.python_version",
    "tool.pyright.pythonVersion",
    "tool.ty.environment.python-version",
)


class Version(NamedTuple):
    """`reason` ends a sentence about it, as in "Python 3.9, which the project supports"."""

    minor: int
    reason: str


def known_versions(codebase: Codebase, path: str) -> list[Version]:
    """The Pythons that a file must work on: the oldest declared, then the one in use."""
    for constraint in strings(script_metadata(codebase.source(path)).get("requires-python")):
        minor = oldest_minor(constraint)
        return [Version(minor, "which this script supports")] if minor else []
    project, environment = codebase.project_of(path), codebase.environment_of(path)
    floor = project.oldest_python
    found = [Version(floor, "which the project supports")] if floor else []
    used, reason = project.pinned_python, "which the project pins"
    if environment and not used:
        used, reason = environment.python, "which its environment has"
    return [*found, Version(used, reason)] if used and used > (floor or 0) else found


def newest_named(codebase: Codebase, path: str) -> int:
    """The latest Python that the project declares, pins, has or gives its tools; else 0."""
    projects = codebase.project_of(path).lineage
    targets = strings([project.declared(keys) for project in projects for keys in _TARGETS])
    targets += strings(lookup(read_toml(codebase.source("ruff.toml")), "target-version"))
    minors = [oldest_minor(target.replace("py3", "3.")) or 0 for target in targets]
    return max([0, *minors, *(version.minor for version in known_versions(codebase, path))])


@remembered
def script_metadata(source: Source | None) -> Table:
    """The `# /// script` block in which a script declares its own Python and dependencies."""
    block = source and "# /// script" in source.text and _SCRIPT_BLOCK.search(source.text)
    lines = [line[1:] for line in block[1].splitlines()] if block else []
    return read_toml(Source.of("\n".join(lines))) if lines else {}
