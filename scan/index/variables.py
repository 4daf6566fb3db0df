"""Which assignment a read of a variable sees, where the order of the statements settles it."""

import ast
from typing import TypeVar

from vibebot.scan.index.module import Module
from vibebot.scan.index.nodes import BLOCKS, Binding, Function, extent, scope_names, statements

T = TypeVar("T", bound=ast.AST)


def bindings_of(module: Module, name: ast.Name) -> list[Binding]:
    """Those in the variable's own scope, and each `global` or `nonlocal` that may add more."""
    home = module.home(name.id, name)
    if home is module.tree:
        return module.defined(name.id)
    inner = statements(home) if "nonlocal " in module.text and isinstance(home, Function) else ()
    declared = (n for n in inner if isinstance(n, ast.Nonlocal) and name.id in n.names)
    return [*scope_names(home).get(name.id, ()), *declared]


def reaching(module: Module, name: ast.Name) -> Binding | None:
    """The only binding, or else the latest one if every path to this read goes through it."""
    found, site = bindings_of(module, name), module.site(name)
    if len(found) < 2:
        return next(iter(found), None)
    is_tangled = any(
        isinstance(b, ast.Global | ast.Nonlocal) or isinstance(module.parent(b), ast.NamedExpr)
        for b in found
    )
    earlier = [binding for binding in found if binding.lineno < site.statement.lineno]
    if is_tangled or not earlier or site.scope is not site.home(name.id):
        return None
    latest = max(earlier, key=lambda binding: (binding.lineno, binding.col_offset))
    statement = module.statement(latest)
    for outer, child in site.steps():
        blocks = (getattr(outer, field, None) for field in BLOCKS)
        if any(
            isinstance(block, list) and child in block and statement in block for block in blocks
        ):
            return latest if statement is not child and not hasattr(statement, "body") else None
        is_loop = isinstance(outer, ast.For | ast.AsyncFor | ast.While)
        if is_loop and any(binding.lineno in extent(outer) for binding in found):
            return None
    return None


def assigned(module: Module, node: T) -> T | ast.expr:
    """The value that a variable holds here, if one assignment gives it. Else the node itself."""
    target = reaching(module, node) if isinstance(node, ast.Name) else None
    match module.parent(target) if isinstance(target, ast.Name) else None:
        case ast.Assign([ast.Name()], value) | ast.AnnAssign(value=ast.expr() as value):
            return value
    return node
