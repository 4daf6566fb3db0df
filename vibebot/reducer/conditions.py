"""The conditions of a statement, which are what its guards and branches hang on."""

import ast
from collections.abc import Iterable, Iterator

from vibebot.reducer.statement_map import own_parts
from vibebot.scan.index.nodes import is_type_checking


def conditions(statements: Iterable[ast.AST]) -> Iterator[ast.expr]:
    """The outermost ones in their headings: each test, filter, comparison, `and`, `or` or `not`."""
    for node in statements:
        if isinstance(node, ast.If) and is_type_checking(node):
            continue
        tests = (getattr(node, "test", None), *getattr(node, "ifs", ()))
        for part in own_parts(node):
            is_logic = isinstance(part, ast.Compare | ast.BoolOp) or _is_negation(part)
            if isinstance(part, ast.expr) and (is_logic or part in tests):
                yield part
            else:
                yield from conditions([part])


def clauses(found: Iterable[ast.expr]) -> Iterator[ast.expr]:
    """`a`, `b` and `c < d` for `a and not (b or c < d)`."""
    for node in found:
        if isinstance(node, ast.BoolOp):
            yield from clauses(node.values)
        elif isinstance(node, ast.UnaryOp) and _is_negation(node):
            yield from clauses([node.operand])
        else:
            yield node
            yield from clauses(conditions([node]))


def count_clauses(statements: Iterable[ast.AST]) -> int:
    return sum(not isinstance(each, ast.Constant) for each in clauses(conditions(statements)))


def _is_negation(node: ast.AST) -> bool:
    return isinstance(getattr(node, "op", None), ast.Not)
