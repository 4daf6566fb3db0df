"""Within one scope: which assignment a variable's value came from, and what is done with it."""

import ast
from enum import Enum, auto
from typing import TypeVar

from vibebot.scan.index.module import Module
from vibebot.scan.index.nodes import (
    BLOCKS,
    Binding,
    Function,
    dotted,
    extent,
    is_binding,
    scope_names,
    statements,
)
from vibebot.scan.index.site import Site

T = TypeVar("T", bound=ast.AST)

# These raise TypeError for None and for a coroutine alike.
_CONSUMERS = """
    len sum min max sorted reversed enumerate zip iter next any all list tuple set frozenset dict
    int float abs round range json.loads
""".split()  # noqa: SIM905
_SHOWS = ("print", "str", "repr", "format", "json.dumps")


class Use(Enum):
    DROPPED = auto()
    AWAITED = auto()
    # Indexed, iterated, called, added to, or asked for an attribute: None could do none of it.
    OPERATED_ON = auto()
    # Tested, compared or printed, which any object allows.
    LOOKED_AT = auto()
    RETURNED = auto()
    HANDED_ON = auto()


_BY_PARENT: dict[type, Use] = {
    ast.Expr: Use.DROPPED,
    ast.Await: Use.AWAITED,
    ast.Return: Use.RETURNED,
    **dict.fromkeys((ast.BinOp, ast.UnaryOp, ast.AugAssign, ast.Starred), Use.OPERATED_ON),
    **dict.fromkeys((ast.For, ast.AsyncFor, ast.withitem), Use.OPERATED_ON),
    **dict.fromkeys((ast.FormattedValue, ast.Compare, ast.comprehension), Use.LOOKED_AT),
}


def use(site: Site) -> Use:
    """What happens to the value of this very expression."""
    node, outer = site.node, site.parents[0]
    match outer:
        case ast.Attribute(attr=name) if not name.startswith(("__", "cr_")):
            return Use.HANDED_ON if name in ("close", "send", "throw") else Use.OPERATED_ON
        case ast.Subscript(used) | ast.Call(used) | ast.comprehension(iter=used) if used is node:
            return Use.OPERATED_ON
        case (
            ast.Assign([ast.Tuple() | ast.List()])
            | ast.keyword(arg=None)
            | ast.Call(ast.Attribute(ast.Constant(str()), "join"))
            | ast.Compare(ops=[ast.Lt() | ast.LtE() | ast.Gt() | ast.GtE()])
        ):
            return Use.OPERATED_ON
        case ast.Compare(_, [ast.In() | ast.NotIn()], [searched]) if searched is node:
            return Use.OPERATED_ON
        case ast.Call(function, [first, *_]) if _is_own_meaning(site, name := dotted(function)):
            if name in _CONSUMERS and first is node:
                return Use.OPERATED_ON
            return Use.LOOKED_AT if name in _SHOWS else Use.HANDED_ON
        case ast.UnaryOp(ast.Not()):
            return Use.LOOKED_AT
        case ast.BinOp(left, ast.Mod() | ast.BitOr()) if left is not node:
            return Use.HANDED_ON
        case ast.BoolOp(values=values):
            is_tested = node is not values[-1] or use(site.outer(outer)) is Use.LOOKED_AT
            return Use.LOOKED_AT if is_tested else Use.HANDED_ON
    is_test = getattr(outer, "test", None) is node
    return Use.LOOKED_AT if is_test else _BY_PARENT.get(type(outer), Use.HANDED_ON)


def _is_own_meaning(site: Site, builtin: str) -> bool:
    return builtin not in scope_names(site.home(builtin))


def uses_of(module: Module, call: ast.expr) -> list[tuple[ast.expr, Use]]:
    """Each use of a call's result in order: the call itself, or the reads of its variable.

    A read that may see this assignment or another could do anything with the value.
    """
    site = module.site(call)
    match site.parents[0]:
        case ast.Assign([ast.Name() as target]) | ast.AnnAssign(ast.Name() as target):
            home = site.home(target.id)
            names = (n for n in module.uses(target.id, home) if isinstance(n, ast.Name))
            sources = ((name, reaching(module, name)) for name in names if not is_binding(name))
            if reads := [(read, source) for read, source in sources if source in (target, None)]:
                return [
                    (n, use(module.site(n)) if source else Use.HANDED_ON) for n, source in reads
                ]
            if isinstance(home, Function) and home is site.scope and target.id[0] != "_":
                return [(call, Use.DROPPED)]
    return [(call, use(site))]


def bindings_of(module: Module, name: ast.Name) -> list[Binding]:
    """A variable's bindings in its scope, and each `global` or `nonlocal` that may add more."""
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
        if any(type(block) is list and child in block and statement in block for block in blocks):
            return latest if statement is not child and not hasattr(statement, "body") else None
        is_loop = isinstance(outer, ast.For | ast.AsyncFor | ast.While)
        if is_loop and any(binding.lineno in extent(outer) for binding in found):
            break
    return None


def assigned(module: Module, node: T) -> T | ast.expr:
    """The value that a variable holds here, if one assignment gives it. Else the node itself."""
    target = reaching(module, node) if isinstance(node, ast.Name) else None
    match module.parent(target) if isinstance(target, ast.Name) else None:
        case ast.Assign([ast.Name()], value) | ast.AnnAssign(value=ast.expr() as value):
            return value
    return node
