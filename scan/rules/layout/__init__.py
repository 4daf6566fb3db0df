"""Warnings about how the code is arranged. They advise, and never block."""

from collections.abc import Sequence

from vibebot.scan.rule import Rule
from vibebot.scan.rules import later
from vibebot.scan.source.change import Change


def _adds_module(change: Change, paths: Sequence[str], _: object) -> bool:
    return any(change.old_path(path) != path for path in paths)


IMPORT_CYCLE = Rule(
    "import-cycle",
    "warning",
    in_change=later("layout.cycles.import_cycles"),
    repair="split",
    advice="Move what {path} and {name} share into a module of its own.",
    rank=0,
)
GOD_MODULE = Rule(
    "god-module",
    "warning",
    in_change=later("layout.sizes.god_modules"),
    repair="split",
    advice="Move one group of related definitions out of {path}.",
    rank=1,
)
CROWDED_FOLDER = Rule(
    "crowded-folder",
    "warning",
    in_change=later("layout.sizes.crowded_folders", _adds_module),
    repair="none",
    advice="Gather related modules of {name} into a subpackage.",
    rank=2,
)
UNTESTED_MODULE = Rule(
    "untested-module",
    "warning",
    in_change=later("layout.untested.untested_modules", _adds_module),
    repair="none",
    advice="Add a test that imports {name}.",
    rank=3,
)
