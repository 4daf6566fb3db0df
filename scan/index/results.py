"""What an expression or a function gives, as far as its own text shows.

A kind is the name of a built-in type, such as "str" or "None", or a word such as "generator".
It is "" where the text does not settle it.
"""

import ast

from vibebot.scan.index.nodes import (
    Function,
    decorators,
    extent,
    own_name,
    own_statements,
    running,
    scope_names,
    statements,
)
from vibebot.scan.source.memo import remembered

_DISPLAYS: dict[type, str] = {
    ast.JoinedStr: "str",
    ast.List: "list",
    ast.ListComp: "list",
    ast.Dict: "dict",
    ast.DictComp: "dict",
    ast.Set: "set",
    ast.SetComp: "set",
    ast.Tuple: "tuple",
    ast.GeneratorExp: "generator",
    ast.Lambda: "function",
}


def literal_kind(node: ast.AST) -> str:
    if isinstance(node, ast.Constant) and node.value is not ...:
        return "None" if node.value is None else type(node.value).__name__
    return _DISPLAYS.get(type(node), "")


def length(node: ast.AST) -> int | None:
    """That of a tuple which is written out."""
    if isinstance(node, ast.Tuple) and not any(isinstance(n, ast.Starred) for n in node.elts):
        return len(node.elts)
    return None


@remembered
def returned(function: Function) -> list[ast.expr]:
    """The expressions that it can return, apart from None. A variable stands for its one value."""
    nodes = sorted(own_statements(function), key=lambda node: extent(node).start)
    waiting = [node.value for node in nodes if isinstance(node, ast.Return) and node.value]
    values = {n.targets[0]: n.value for n in nodes if isinstance(n, ast.Assign)}
    is_shared = any(isinstance(node, ast.Nonlocal) for node in statements(function))
    found = []
    for value in waiting:
        match value, isinstance(value, ast.Name) and scope_names(function).get(value.id):
            case ast.IfExp(_, first, second), _:
                waiting += [first, second]
            case _, [ast.Name() as target] if target in values and not is_shared:
                waiting += [] if values[target] in waiting else [values[target]]
            case _ if literal_kind(value) != "None":
                found.append(value)
    return found


@remembered
def yielded(function: Function) -> list[ast.expr]:
    """The values; a bare `yield` or a `yield from` stands for itself."""
    nodes = [n for n in running(function.body) if isinstance(n, ast.Yield | ast.YieldFrom)]
    return [node.value if isinstance(node, ast.Yield) and node.value else node for node in nodes]


def is_generator(function: Function) -> bool:
    return bool(yielded(function))


def is_coroutine_function(node: ast.AST | None) -> bool:
    return isinstance(node, ast.AsyncFunctionDef) and not is_generator(node)


def is_abstract(node: ast.AST) -> bool:
    return any(name.startswith("abstract") for name in decorators(node))


def is_stub(function: Function) -> bool:
    """Whether it only holds a place for an override, and so says nothing about the result."""
    body = function.body[ast.get_docstring(function) is not None :]
    match body:
        case [] | [ast.Expr(ast.Constant())]:
            return True
        case [ast.Pass()] if own_name(function) in ("self", "cls"):
            return True
    return is_abstract(function) or (isinstance(body[-1], ast.Raise) and not returned(function))


def gives_none(function: Function) -> bool:
    return not (returned(function) or is_generator(function) or is_stub(function))


def result_summary(function: Function) -> frozenset[tuple[str, int | None]]:
    """Differs between two versions if their results are plainly of another kind or length."""
    if is_generator(function):
        return frozenset(("generator", length(value)) for value in yielded(function))
    values = returned(function)
    items = (item for value in values for item in _items(value))
    kinds = {(literal_kind(value), length(value)) for value in (*values, *items)}
    return frozenset(kinds | ({("None", None)} if may_give_none(function) else set()))


def may_give_none(function: Function) -> bool:
    """Whether it says `return None`, or runs off its end after a branch or a loop."""
    results = [node.value for node in own_statements(function) if isinstance(node, ast.Return)]
    choices = (c for v in results for c in ((v.body, v.orelse) if type(v) is ast.IfExp else (v,)))
    is_stated = any(choice is None or literal_kind(choice) == "None" for choice in choices)
    return is_stated or not isinstance(function.body[-1], ast.Return | ast.Raise)


def _items(value: ast.expr) -> list[ast.expr]:
    """What stands for the items of a list that is written out."""
    return value.elts[:1] if isinstance(value, ast.List) else [getattr(value, "elt", value)]
