"""The node that a diagnostic is about. ty gives no columns for what spans several lines."""

import ast

from vibebot.scan.checker.diagnostic import Diagnostic
from vibebot.scan.index.module import Module
from vibebot.scan.index.nodes import last_name
from vibebot.scan.index.site import Site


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
