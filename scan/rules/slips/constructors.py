"""unset-attribute: an attribute left `__init__`, and a constructor still reads it."""

import ast
from collections.abc import Iterator

from vibebot.scan.index.classes import descendants
from vibebot.scan.index.nodes import Function, own_name, running
from vibebot.scan.index.resolver import lineage
from vibebot.scan.index.symbols import Class, Symbol, as_class
from vibebot.scan.rules.slips.rewrites import Rewrite
from vibebot.scan.rules.slips.slip import Slip, slip_rule
from vibebot.scan.source.change import Change
from vibebot.scan.source.codebase import Codebase


def unset_attribute(change: Change, touched: list[Rewrite]) -> Iterator[Slip]:
    for rewrite in touched:
        old, new = rewrite.old.definer, rewrite.new.definer
        if old and old.name == "__init__":
            stores, kept = _stores(old), _stores(new) if new else {}
            if lost := {name: node for name, node in stores.items() if name not in kept}:
                yield from _early_reads(change.head, rewrite, lost)


def _early_reads(
    codebase: Codebase, rewrite: Rewrite, lost: dict[str, ast.Attribute]
) -> Iterator[Slip]:
    """An attribute that no method sets any more is left to `missing-attribute`."""
    owner = as_class(codebase, Symbol(rewrite.file.path, rewrite.name).owner)
    moved = {name for name in lost if owner and name in owner.members}
    if owner is None or not moved:
        return
    for cls in (owner, *descendants(codebase, [owner])):
        for constructor in _methods([cls], "__init__"):
            for read in _on_self(constructor, ast.Load):
                if read.attr in moved and not _may_be_set(lineage(codebase, [cls]), read.attr):
                    name = read.attr
                    message = f"`{name}` is not set yet when the constructor of `{cls.name}` runs."
                    cause = rewrite.removed(
                        lost[name], f"The diff moved it out of `{rewrite.name}`."
                    )
                    yield Slip(cls.path, read, name, message, cause)
                    break


def _may_be_set(family: list[Class], name: str) -> bool:
    """By a class body, a constructor, or a method that one of them leads to."""
    declared = (binding for cls in family for binding in cls.members.get(name, ()))
    if any(isinstance(binding, ast.Name | Function) for binding in declared):
        return True
    reached = ["__init__", "__new__", "__getattr__"]
    for method in (method for word in reached for method in _methods(family, word)):
        if name in _stores(method) or method.name == "__getattr__":
            return True
        used = {node.attr for node in ast.walk(method) if isinstance(node, ast.Attribute)}
        reached += used.difference(reached)
    return False


def _methods(classes: list[Class], name: str) -> list[Function]:
    return [m for cls in classes for m in cls.members.get(name, ()) if isinstance(m, Function)]


def _stores(method: Function) -> dict[str, ast.Attribute]:
    return {node.attr: node for node in _on_self(method, ast.Store)}


def _on_self(method: Function, context: type) -> Iterator[ast.Attribute]:
    for node in running(method.body):
        match node:
            case ast.Attribute(ast.Name(owner), _, use) if isinstance(use, context):
                yield from [node] if owner == own_name(method) else []


UNSET_ATTRIBUTE = slip_rule("unset-attribute", unset_attribute)
