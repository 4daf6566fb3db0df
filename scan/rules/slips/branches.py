"""missing-elif: a case that was handled, and then runs into the `else` that refuses all others."""

import ast
from collections.abc import Iterator
from itertools import pairwise

from vibebot.scan.index.nodes import BLOCKS, is_binding
from vibebot.scan.rules.slips.conditions import stops, variable
from vibebot.scan.rules.slips.rewrites import Rewrite, Version
from vibebot.scan.rules.slips.slip import Slip, introduced, quoted, slip_rule
from vibebot.scan.source.change import Change


def missing_elif(change: Change, touched: list[Rewrite]) -> Iterator[Slip]:
    return introduced(change, touched, _slips)


def _slips(version: Version) -> Iterator[Slip]:
    blocks = (getattr(node, field, ()) for node in version.statements for field in BLOCKS)
    for first, second in (pair for block in blocks for pair in pairwise(block)):
        if not isinstance(first, ast.If) or first.orelse or any(map(stops, ast.walk(first))):
            continue
        subject, values = _case(first.test)
        rest: list[ast.stmt] = [second]
        while subject and len(rest) == 1 and isinstance(branch := rest[0], ast.If):
            same, others = _case(branch.test)
            rest = branch.orelse if same == subject and values.isdisjoint(others) else []
        is_set = any(variable(node) == subject and is_binding(node) for node in ast.walk(first))
        if rest and second not in rest and isinstance(rest[-1], ast.Raise) and not is_set:
            message = (
                f"This is no `elif`, so {quoted(first.test)} also ends in the `raise` "
                f"on line {rest[-1].lineno}."
            )
            yield Slip(version.path, second, subject, message, key=(subject, values))


def _case(test: ast.expr) -> tuple[str, frozenset[object]]:
    """The variable and the literals of `kind == "a"` or `kind in ("a", "b")`."""
    match test:
        case ast.Compare(left, [ast.Eq()], [ast.Constant(value)]):
            return variable(left), frozenset([value])
        case ast.Compare(left, [ast.In()], [ast.Tuple(items) | ast.List(items) | ast.Set(items)]):
            values = [item.value for item in items if isinstance(item, ast.Constant)]
            return variable(left) if len(values) == len(items) else "", frozenset(values)
    return "", frozenset()


MISSING_ELIF = slip_rule("missing-elif", missing_elif)
