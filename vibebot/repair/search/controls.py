"""Controls for an edit to a condition: the same code with `True` or `False` in its place.

If a control passes too, the tests see one outcome only. They cannot then tell a corrected
condition from one that switches the code off.
"""

import ast
from collections.abc import Iterator

from vibebot.repair.search.mutations import Mutation
from vibebot.scan.index.module import Module
from vibebot.scan.source.text import Source

# Moving a bound changes the outcome for one value alone, and the failing test has that value.
_BOUNDS = ({"<", "<="}, {">", ">="})


def controls(source: Source, mutation: Mutation) -> Iterator[Mutation]:
    """None, unless `mutation` is inside a condition. The innermost one is replaced."""
    module, edit = Module(source), mutation.edit
    if {source.text[edit.start : edit.end], edit.text} in _BOUNDS:
        return
    spans = [module.span(node) for node in module.nodes if _is_condition(module, node)]
    if edit.text.startswith("not "):
        spans.append((edit.start, edit.end))
    if around := [(start, end) for start, end in spans if start <= edit.start <= edit.end <= end]:
        start, end = min(around, key=lambda span: span[1] - span[0])
        for constant in ("True", "False"):
            yield mutation._replace(edit=edit._replace(start=start, end=end, text=constant))


def _is_condition(module: Module, node: ast.AST) -> bool:
    if not isinstance(node, ast.expr):
        return False
    parent = module.parent(node)
    return (
        isinstance(node, ast.Compare | ast.BoolOp)
        or isinstance(getattr(node, "op", None), ast.Not)
        or node in (getattr(parent, "test", None), *getattr(parent, "ifs", ()))
    )
