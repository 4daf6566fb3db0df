"""What a piece of code tests, and which of its statements never lead to the next."""

import ast
import re
from collections.abc import Iterable, Iterator

from vibebot.scan.index.nodes import dotted, is_binding, last_name, names_in

_NEVER_RETURNS = (
    r"(?i)(^|_)(exit|quit|abort|die|fail(ure|ed)?|fatal|panic|bail|(re)?raise|throw|skip|usage"
    r"|exec[lv]p?e?|never|unreachable|error)($|_)"
)
_LOGGER = r"(?i)log|print|show|warn"
_LONGEST_QUOTE = 60


def quoted(node: ast.AST) -> str:
    """A node's first line in backticks, cut to a length that suits a message."""
    text = ast.unparse(node).partition("\n")[0].removesuffix(":")
    return f"`{text}`" if len(text) <= _LONGEST_QUOTE else f"`{text[: _LONGEST_QUOTE - 3]}...`"


def line_of(node: ast.AST) -> int:
    return getattr(node, "lineno", 0)


def variable(node: ast.AST) -> str:
    """The text "a.b.c" for that expression; "" for one that is more than names and dots."""
    if isinstance(node, ast.NamedExpr):
        return node.target.id
    return dotted(node) if isinstance(node, ast.Name | ast.Attribute) else ""


def tests_of(node: ast.AST) -> list[ast.expr]:
    """The expressions whose value decides which part of `node` runs."""
    match node:
        case ast.If() | ast.While() | ast.IfExp() | ast.Assert():
            return [node.test]
        case ast.BoolOp():
            return node.values[:-1]
        case ast.comprehension():
            return node.ifs
        case ast.Match():
            return [node.subject]
    return []


def subjects(node: ast.AST) -> Iterator[str]:
    """What an expression looks at: `a.b` and `c` for `a.b.get(len(c))`, and `f` for `f()`."""
    match node:
        case ast.Name("self" | "cls"):
            pass
        case ast.Name() | ast.Attribute() | ast.NamedExpr():
            yield variable(node) or ast.unparse(node)
        case ast.Call(ast.Attribute(owner) as func):
            yield from set(subjects(owner)) or subjects(func)
            yield from (name for arg in (*node.args, *node.keywords) for name in subjects(arg))
        case ast.Call(func):
            given = {name for arg in (*node.args, *node.keywords) for name in subjects(arg)}
            yield from given or subjects(func)
        case _:
            yield from (name for child in ast.iter_child_nodes(node) for name in subjects(child))


def bound_by(parts: Iterable[ast.AST]) -> set[str]:
    return {name for part in parts for name in names_in(part) if is_binding(part)}


def stops(statement: ast.AST) -> bool:
    """Whether the next statement is never reached. A call is judged by its name."""
    match statement:
        case ast.Return() | ast.Raise() | ast.Continue() | ast.Break():
            return True
        case ast.Assert(test=ast.Constant(value)):
            return not value
        case ast.Expr(ast.Call(func) | ast.Await(ast.Call(func))):
            name = last_name(func)
            is_message = "error" in name.lower() and re.search(_LOGGER, ast.unparse(func))
            return bool(re.search(_NEVER_RETURNS, name)) and not is_message
    return False
