"""Fixes for whatever the diff took away, wherever its absence shows."""

import ast

from vibebot.scan.finding import Finding
from vibebot.scan.fixes.fix import File, Fix, rename_title
from vibebot.scan.fixes.import_candidates import translate
from vibebot.scan.fixes.import_editor import add_import
from vibebot.scan.fixes.moved_modules import carry_modules
from vibebot.scan.fixes.rename_members import MemberCarry
from vibebot.scan.fixes.rename_uses import Carry
from vibebot.scan.index.module import read_module
from vibebot.scan.index.renames import DiffMap
from vibebot.scan.index.resolver import attribute
from vibebot.scan.index.symbols import Symbol
from vibebot.scan.source.memo import remembered


def existed(diff: DiffMap, owner: Symbol, name: str) -> bool:
    """Whether a module or class had `name` in the base. If so, a near name is no answer."""
    if not owner.name and read_module(diff.base, diff.origin(owner.path)).bindings(name):
        return True
    return _former(diff, owner, name) is not None


def follow_gone(diff: DiffMap, owner: Symbol, name: str) -> list[Fix]:
    """Carry a removed name's uses to where it went, or bring back its import."""
    old = _former(diff, owner, name)
    if owner.name:
        return [_carry_member(diff, name, new) for new in (diff.successors(old) if old else ())]
    file, before = File(diff.head, owner.path), File(diff.base, diff.origin(owner.path))
    bindings = before.module.bindings(name)
    if old and not old.name and old.path not in diff.head.snapshot.files:
        return follow_module(diff, old.path)
    if old and old.name and not old.node(diff.head):
        through_a_star = not bindings and old.path in diff.head.snapshot.files
        start = old if through_a_star else owner.child(name)
        return [
            _carry(diff, start, _nearest(diff, start.owner, new)) for new in diff.successors(old)
        ]
    # Taking a name out of `__all__` as well, or out of a plain module, is no accident.
    is_package = owner.path.endswith("__init__.py")
    exported = _listed(file, name) or (is_package and not _listed(before, name))
    if old and old.name and not (bindings and exported):
        return [_carry(diff, owner.child(name), old)]
    restored = (translate(file, before, n) for n in bindings[:1] if isinstance(n, ast.alias))
    title = f"Restore the export of {name}"
    return [Fix(title, f"`{new}`", (add_import(file, new),)) for new in restored]


def follow_abstract(diff: DiffMap, found: Finding) -> list[Fix]:
    """Rename the implementations of an abstract method that was renamed."""
    cls = Symbol(*found.owner or (found.path, ""))
    for word in found.details:
        new = attribute(diff.head, cls, word)
        old = diff.predecessor(new) if new else None
        if new and old and old.word != word and attribute(diff.head, cls, old.word):
            return [_carry_member(diff, old.word, new)]
    return []


def follow_module(diff: DiffMap, old: str) -> list[Fix]:
    """Repoint the imports of a module that moved, or whose importer did."""
    was = diff.base.module_name(old)
    return [
        Fix(f"Repoint imports of {was}" + f" to {now}" * (now != was), now, carry_modules(diff))
        for now in map(diff.head.module_name, diff.modules.get(old, [old]))
    ]


def _former(diff: DiffMap, owner: Symbol, name: str) -> Symbol | None:
    was = diff.predecessor(owner) if owner.name else Symbol(diff.origin(owner.path))
    return attribute(diff.base, was, name) if was else None


def _listed(file: File, name: str) -> bool:
    return any(isinstance(node, ast.Constant) for node in file.module.mentions.get(name, []))


def _nearest(diff: DiffMap, module: Symbol, new: Symbol) -> Symbol:
    """`new` as `module` imports it, if it does: a mock has to go where the name is used."""
    return module.child(new.name) if attribute(diff.head, module, new.name) == new else new


@remembered
def _carry(diff: DiffMap, old: Symbol, new: Symbol) -> Fix:
    edits = Carry(diff.checker, diff.haunted, old, new).edits
    if old.path == new.path:
        return Fix(rename_title(old.name, new.name), new.name, edits, old.name)
    home = diff.head.module_name(new.path)
    if old.name == new.name:
        return Fix(f"Finish moving {old.name} to {home}", f"{home}.{new.name}", edits)
    dotted = f"{home}.{new.name}"
    return Fix(rename_title(old.name, dotted), dotted, edits, old.name)


@remembered
def _carry_member(diff: DiffMap, old: str, new: Symbol) -> Fix:
    carry = MemberCarry(diff.checker, diff.head, new, old, new.word)
    return Fix(rename_title(old, new.word), new.word, carry.edits, old, carry.note)
