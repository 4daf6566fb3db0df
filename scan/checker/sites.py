"""The node that a diagnostic is about. ty gives no columns for what spans several lines."""

import ast

from vibebot.scan.checker.diagnostic import Diagnostic, Kind
from vibebot.scan.index.module import Module
from vibebot.scan.index.nodes import last_name
from vibebot.scan.index.site import Site

# For these kinds ty underlines the whole operation; for the others, the operand.
_UNDERLINED = {
    Kind.NOT_CALLABLE: (ast.Call,),
    Kind.NO_OVERLOAD: (ast.Call,),
    Kind.NO_ATTRIBUTE: (ast.Attribute,),
    Kind.NO_ATTRIBUTE_ON_SOME: (ast.Attribute,),
    Kind.NOT_SUBSCRIPTABLE: (ast.Subscript,),
    Kind.BAD_OPERATOR: (ast.BinOp, ast.UnaryOp, ast.Compare, ast.AugAssign),
}


def import_site(module: Module, found: Diagnostic) -> Site | None:
    for site in reversed(list(module.on_line(found.line))):
        node = site.node
        if isinstance(node, ast.Import | ast.ImportFrom) and module.start(node) <= found.start:
            return site
    return None


def attribute_site(module: Module, found: Diagnostic) -> Site | None:
    for site in module.on_line(found.end[0]):
        if isinstance(node := site.node, ast.Attribute) and node.attr in found.names:
            line, column = module.end(node)
            if (node.lineno, line) == (found.line, found.end[0]) and found.end[1] in (0, column):
                return site
    return None


def call_site(module: Module, found: Diagnostic) -> Site | None:
    """ty points at the argument at fault or, with no such one, at the whole call."""

    def is_meant(part: ast.expr | ast.keyword) -> bool:
        if found.column:
            return (module.start(part), module.end(part)) == (found.start, found.end)
        return (part.lineno, part.end_lineno) == (found.line, found.end[0])

    whole = around = None
    for site in module.on_line(found.line):
        if isinstance(call := site.node, ast.Call):
            if is_meant(call) and (not whole or last_name(call.func) in found.names):
                whole = site
            if any(map(is_meant, call.args)) or any(map(is_meant, call.keywords)):
                around = site
    return whole if found.spans_call else around or whole


def site_of(module: Module, found: Diagnostic) -> Site | None:
    """The node that ty underlines. It gives no columns for one that spans several lines."""
    nodes = ast.expr | ast.AugAssign
    for site in module.on_line(found.line):
        if isinstance(node := site.node, nodes):
            start, end = module.start(node), module.end(node)
            if (start, end) == (found.start, found.end):
                return site
            is_tall = not found.column and (start[0], end[0]) == (found.line, found.end[0])
            if is_tall and isinstance(node, _UNDERLINED.get(found.kind, nodes)):
                return site
    return None


def operands(module: Module, found: Diagnostic) -> list[ast.expr]:
    """Those whose types ty objects to: `a` in `a[0]`, or both sides of `a + b`."""
    site = site_of(module, found)
    if site is None:
        return []
    match site.node if found.kind in _UNDERLINED else None:
        case ast.Call(function, arguments):
            return [function] if found.kind is Kind.NOT_CALLABLE else arguments
        case ast.Subscript(operand) | ast.Attribute(operand) | ast.UnaryOp(_, operand):
            return [operand]
        case ast.BinOp(left, _, right) | ast.AugAssign(left, _, right):
            return [left, right]
        case ast.Compare(left, _, others):
            return [left, *others]
    return [site.node] if isinstance(site.node, ast.expr) else []
