"""Imports that the project's dependencies, or its own wheel, do not supply."""

from collections.abc import Sequence

from vibebot.scan.rule import Rule, fixer
from vibebot.scan.rules import later
from vibebot.scan.source.change import Change


def _may_differ(change: Change, paths: Sequence[str], _: object) -> bool:
    """Whether the diff does more than edit modules apart from their imports."""
    edited = [path for path in paths if change.old_path(path) == path and "setup" not in path]
    if change.deleted or len(edited) < len(change.changed):
        return True
    return any(i.line in change.added_lines(p) for p in edited for i in change.head.imports(p))


_UNSUPPLIED = later("dependencies.undeclared.unsupplied", _may_differ)
MISSPELT_IMPORT = Rule(
    "misspelt-import",
    in_change=_UNSUPPLIED,
    fix=fixer("libraries.nearest_name"),
    repair="none",
    rank=0,
)
UNDECLARED_DEPENDENCY = Rule(
    "undeclared-dependency",
    noqa=("DEP001", "DEP004"),
    in_change=_UNSUPPLIED,
    fix=fixer("dependencies.declare_dependency"),
    repair="none",
    rank=40,
)
UNPACKAGED_MODULE = Rule(
    "unpackaged-module",
    in_change=later("dependencies.unpackaged.unpackaged", _may_differ),
    repair="none",
    rank=41,
)
