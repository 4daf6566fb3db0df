"""Rename a function, class, constant, method or field on request."""

import keyword
from pathlib import Path

from vibebot.errors import CannotRun
from vibebot.gate.patch import Patch
from vibebot.repair.rules.propose import MAX_STEPS, Proposer
from vibebot.scan.checker.ty import Checker
from vibebot.scan.fixes.fix import File
from vibebot.scan.fixes.rename_members import MemberCarry
from vibebot.scan.fixes.rename_uses import Carry, clashes
from vibebot.scan.index.classes import ancestry, first_definition
from vibebot.scan.index.module import read_module
from vibebot.scan.index.resolver import attribute
from vibebot.scan.index.symbols import Symbol, defining
from vibebot.scan.run import scan
from vibebot.scan.settings import ScanSettings
from vibebot.scan.source.change import Change
from vibebot.scan.source.codebase import Codebase
from vibebot.scan.source.edits import Edit, edited_files


def rename_symbol(
    codebase: Codebase, path: str, old: str, new: str, checker: Checker | Path
) -> Patch:
    """`old` is defined in `path`; a member may be given as `Class.name`. Raises CannotRun."""
    place = _find(codebase, path, old)
    old, new = place.word, new.removeprefix(f"{place.owner.name}.")
    if not new.isidentifier() or keyword.iskeyword(new):
        raise CannotRun(f"{new!r} is not a valid Python name; choose another.")
    if old.startswith("__") and old.endswith("__"):
        raise CannotRun(f"Python itself looks up {old}, so it cannot be renamed.")
    edits, note = (_member if place.owner.name else _top_level)(codebase, place, new)
    try:
        files = _with_diagnosed_sites(codebase, edits, old, new, checker)
    except UnicodeEncodeError as error:
        raise CannotRun(f"A file in {error.encoding} cannot hold {new}; choose another.") from None
    return Patch(f"Rename {place.name} to {new}", "rule", "rename", files, (), (old,), note)


def _find(codebase: Codebase, path: str, name: str) -> Symbol:
    """For a member, the definition that the others override."""
    definitions = read_module(codebase, path).definitions
    named = [name] if name in definitions else [n for n in definitions if n.endswith(f".{name}")]
    found = {first_definition(codebase, Symbol(path, each)) for each in named}
    if len(found) > 1:
        raise CannotRun(f"{path} defines {' and '.join(named)}; name the one to rename.")
    if not found:
        raise CannotRun(f"{path} defines no function, class, constant or method called {name}.")
    return found.pop()


def _top_level(codebase: Codebase, old: Symbol, new: str) -> tuple[tuple[Edit, ...], str]:
    module = File(codebase, old.path).module
    if clashes(module, module.tree, old.name, new) or attribute(codebase, old.owner, new):
        raise _taken(new, old.path)
    carry = Carry(codebase, old, old.owner.child(new))
    if carry.edits and carry.clashing:
        raise _taken(new, min(carry.clashing))
    return carry.edits, ""


def _member(codebase: Codebase, old: Symbol, new: str) -> tuple[tuple[Edit, ...], str]:
    carry = MemberCarry(codebase, old.owner, old.word, new)
    for rival in defining(codebase, new):
        if carry.in_family(rival.owner) or rival.owner in ancestry(codebase, old.owner):
            raise _taken(new, f"{rival.owner.name} in {rival.path}")
    return carry.edits, carry.note


def _taken(name: str, where: str) -> CannotRun:
    return CannotRun(f"The name {name} is already used by {where}; choose another.")


def _with_diagnosed_sites(
    codebase: Codebase, edits: tuple[Edit, ...], old: str, new: str, checker: Checker | Path
) -> dict[str, bytes]:
    """ty knows types: with the definition renamed, it points at the uses that are left."""
    proposer = Proposer(lambda change: scan(change, ScanSettings(), checker).findings)
    files = edited_files(codebase, edits)
    for _ in range(MAX_STEPS):
        change = Change(codebase, codebase, {}).patched(files)
        errors = proposer.errors(change)
        sites = [(File(change.head, f.path), f) for f in errors if f.name == old]
        more = [e for file, f in sites for e in file.respell([file.node_at(f)], old, new)]
        if not more:
            break
        files |= edited_files(change.head, more)
    if errors:
        first = errors[0]
        raise CannotRun(f"The rename would break {first.path}:{first.line}: {first.message}")
    return files
