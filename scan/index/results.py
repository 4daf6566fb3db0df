"""What a function's own text says of its result. Types are left to ty."""

import ast

from vibebot.scan.index.nodes import (
    Function,
    decorators,
    own_name,
    own_statements,
    running,
    scope_names,
)
from vibebot.scan.source.memo import remembered

_DISPLAYS = ast.List | ast.Dict | ast.Set | ast.ListComp | ast.DictComp | ast.SetComp


def literal_kind(node: ast.AST) -> str:
    """The kind of a literal, such as "str", "list" or "tuple of 2"; "" for other code."""
    match node:
        case ast.Constant(value) if value is not ...:
            return "None" if value is None else type(value).__name__
        case ast.Tuple(items):
            return f"tuple of {len(items)}"
        case ast.JoinedStr():
            return "str"
    is_display = isinstance(node, _DISPLAYS | ast.GeneratorExp | ast.Lambda)
    return type(node).__name__.lower().removesuffix("comp") if is_display else ""


@remembered
def _results(function: Function) -> list[ast.expr]:
    """What a function returns: both sides of a choice, and a variable's only value."""
    nodes = own_statements(function)
    waiting = [node.value or ast.Constant(None) for node in nodes if isinstance(node, ast.Return)]
    values = {node.targets[0]: node.value for node in nodes if isinstance(node, ast.Assign)}
    found = []
    for value in waiting:
        match value, isinstance(value, ast.Name) and scope_names(function).get(value.id):
            case ast.IfExp(_, first, second), _:
                waiting += [first, second]
            case _, [ast.Name() as target] if target in values:
                waiting += [] if values[target] in waiting else [values[target]]
            case _:
                found.append(value)
    return found


def returned(function: Function) -> list[ast.expr]:
    """The expressions that it can return, apart from None."""
    return [value for value in _results(function) if literal_kind(value) != "None"]


@remembered
def yielded(function: Function) -> list[ast.expr]:
    """The values that a function yields; a bare `yield` or a `yield from` stands for itself."""
    nodes = [n for n in running(function.body) if isinstance(n, ast.Yield | ast.YieldFrom)]
    return [node.value if isinstance(node, ast.Yield) and node.value else node for node in nodes]


def is_coroutine_function(node: ast.AST | None) -> bool:
    return isinstance(node, ast.AsyncFunctionDef) and not yielded(node)


def is_abstract(node: ast.AST) -> bool:
    return any(name.startswith("abstract") for name in decorators(node))


def is_stub(function: Function) -> bool:
    """Whether it only holds a place for an override, and so says nothing about the result."""
    body = function.body[ast.get_docstring(function) is not None :]
    match body:
        case [] | [ast.Expr(ast.Constant())]:
            return True
        case [ast.Pass() | ast.Return(None | ast.Constant(None))] if own_name(function) in (
            "self",
            "cls",
        ):
            return True
    return is_abstract(function) or (isinstance(body[-1], ast.Raise) and not returned(function))


def result_kinds(function: Function) -> set[str]:
    """The `literal_kind` of each result, to tell whether two versions return the same."""
    if yielded(function):
        return {f"generator of {literal_kind(value)}" for value in yielded(function)}
    runs_off = not isinstance(function.body[-1], ast.Return | ast.Raise)
    return {*map(_kind_with_items, _results(function)), *["None"] * runs_off}


def _kind_with_items(value: ast.expr) -> str:
    match value:
        case ast.ListComp(item) | ast.List([item, *_]) if isinstance(item, ast.Tuple):
            return f"list of {literal_kind(item)}"
    return literal_kind(value)
