"""misspelt-import: a module that nothing supplies, one slip away from one that is known."""

import sys
from dataclasses import replace

from vibebot.scan.finding import Finding
from vibebot.scan.fixes.typos import near_names
from vibebot.scan.rules.dependencies import MISSPELT_IMPORT
from vibebot.scan.rules.dependencies.imports import Needed, foreign
from vibebot.scan.rules.dependencies.supply import supply_of
from vibebot.scan.source.change import Change
from vibebot.scan.source.codebase import Codebase


def misspelt(change: Change, use: Needed) -> Finding | None:
    if not (meant := _meant_by(change, use)):
        return None
    message = f"There is no module `{use.top}`; `{meant[0]}` is one slip away."
    found = MISSPELT_IMPORT.at(use.path, use.line, use.column, message, use.top)
    # Short names are crowded: `cupy` is no slip for `copy`, even where it is not installed.
    is_rival = len(use.top) == len(meant[0]) <= 4
    is_missing = not is_rival and supply_of(change.head, use.path).is_missing_here(use.top)
    is_sure = is_missing or _is_no_name(use.top, meant[0])
    return replace(found, near=tuple(meant), severity="error" if is_sure else "warning")


def _meant_by(change: Change, use: Needed) -> list[str]:
    """The modules near one that is neither declared, installed, locked nor imported elsewhere."""
    head, supply = change.head, supply_of(change.head, use.path)
    if supply.environment and supply.environment.has(use.top):
        return []
    is_common = len(head.mentioning([f"import {use.top}", f"from {use.top}"])) > 2
    if is_common or supply.declaration(use.module) or not (near := _near(head, use.path, use.top)):
        return []
    users = change.base.mentioning([use.top])
    is_known = any(any(foreign(change.base, user, {use.top})) for user in users)
    locked = (found.name for found in supply.project.locked)
    return [] if is_known or supply.among(locked, use.module) else near


def _near(codebase: Codebase, path: str, wrong: str) -> list[str]:
    supply = supply_of(codebase, path)
    known = {name for name in sys.stdlib_module_names if name[0] != "_"}
    known.update(found.name.replace("-", "_") for found in supply.project.dependencies)
    known.update(found.module.partition(".")[0] for found in codebase.imports(path))
    for distribution in supply.environment.distributions.values() if supply.environment else ():
        known.update(distribution.modules)
    stems = (*(file.removesuffix(".py") for file in codebase.modules), *codebase.folders)
    own = near_names(wrong, {stem.rpartition("/")[2] for stem in stems})
    known.update(name for name in own if codebase.resolve(name, path))
    near = near_names(wrong, known - {""})
    # `ujson`, `regex` and `urllib3` are named after what they improve on.
    return [name for name in near if name not in wrong or wrong == f"{name}s"]


def _is_no_name(wrong: str, right: str) -> bool:
    """Whether nobody would publish this: two letters swapped, or one lost from inside a long name.

    A changed letter often makes another library, as with `scipy` and `scapy`.
    """
    is_swap = len(right) > 3 and sorted(wrong) == sorted(right)
    shorter = {right[:n] + right[n + 1 :] for n in range(1, len(right) - 1)}
    return is_swap or (len(right) > 6 and wrong in shorter and "_" not in set(right) - set(wrong))
