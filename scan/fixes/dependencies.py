"""The answer to an import of a library that is installed, but not declared."""

import re

from vibebot.scan.finding import Finding
from vibebot.scan.fixes.fix import Fix
from vibebot.scan.index.renames import DiffMap
from vibebot.scan.source.config import lookup, read_toml, strings
from vibebot.scan.source.edits import Edit
from vibebot.scan.source.text import Source

# The start of the list, and the white space up to its first entry.
_LIST = re.compile(r"""dependencies["']?\s*=\s*\[(?P<rest>[^\S\n]*(?:#.*)?\n)?(?P<indent>[ \t]*)""")


def declare_dependency(diff: DiffMap, found: Finding) -> list[Fix]:
    """Add the library to pyproject.toml, unless the diff took it out or it has a lock."""
    project, environment = diff.head.project_of(found.path), diff.head.environment_of(found.path)
    path = project.path("pyproject.toml")
    source = diff.head.source(path)
    if found.cause or project.locked or not (environment and source):
        return []
    fixes = []
    for installed in environment.providers(found.name):
        entry = f"{installed.name}>={installed.version.partition('+')[0]}".removesuffix(">=")
        if edit := _insertion(path, source, entry):
            fixes.append(Fix(f"Declare {installed.name} as a dependency", installed.name, (edit,)))
    return fixes


def _insertion(path: str, source: Source, entry: str) -> Edit | None:
    """The edit that adds `entry`. tomllib keeps no positions, so each likely list is tried."""
    before = strings(lookup(read_toml(source), "project.dependencies"))
    for start in _LIST.finditer(source.text):
        if start["rest"]:
            at, text = start.start("indent"), f'{start["indent"] or "    "}"{entry}",\n'
        else:
            at, text = start.end(), f'"{entry}", ' if before else f'"{entry}"'
        edited = Source(f"{source.text[:at]}{text}{source.text[at:]}".encode("utf-8-sig"))
        if lookup(read_toml(edited), "project.dependencies") == [entry, *before]:
            return Edit(path, at, at, text)
    return None
