"""Smaller versions of a draft, beyond those that take back a part of it."""

import ast
from collections.abc import Iterator

from vibebot.reducer import Undo
from vibebot.reducer.parts import old_hunk, replaced
from vibebot.reducer.statement_map import StatementMap, own_parts
from vibebot.scan.source.line_map import Hunk, LineMap
from vibebot.scan.source.text import Source


def simplifications(edit: StatementMap) -> Iterator[Undo]:
    """The model's own code, with less around it."""
    written = {ast.dump(n) for old in (*edit.dropped, *edit.changed) for n in ast.walk(old)}
    for statement in (*edit.added, *edit.changed.values()):
        for node in (inner for part in own_parts(statement) for inner in ast.walk(part)):
            for operand in _operands(node) if ast.dump(node) not in written else ():
                yield replaced(edit.after, node, edit.after, operand)


def parts(old: Source, draft: Source) -> Iterator[str]:
    """Each of the draft's changes alone, then all but each. Some may not parse."""
    changes = list[Hunk]()
    for was, now in LineMap.between(old, draft).hunks:
        if len(was) == len(now):
            changes += (
                Hunk(range(a, a + 1), range(b, b + 1)) for a, b in zip(was, now, strict=True)
            )
        else:
            changes.append(Hunk(was, now))
    alone = [old_hunk(draft, old, Hunk(now, was)).applied(old.text) for was, now in changes]
    others = [old_hunk(old, draft, change).applied(draft.text) for change in changes]
    yield from {1: [], 2: alone}.get(len(changes), alone + others)


def _operands(node: ast.AST) -> list[ast.expr]:
    """The `x` of `round(x, 2)`, `x.strip()`, `x or 0` and `x if ok else 0`.

    Only checks and constants are dropped. To drop the `x` of `xs.index(x)` makes another fix,
    which a few inputs may not tell from the model's.
    """
    match node:
        case ast.BoolOp(values=values):
            return values
        case ast.Call(function, args, keywords):
            receiver = [function.value] if isinstance(function, ast.Attribute) else []
            return _sole_variable([*receiver, *args, *(keyword.value for keyword in keywords)])
        case ast.BinOp(left, _, right) | ast.IfExp(_, left, right):
            return _sole_variable([left, right])
    return []


def _sole_variable(operands: list[ast.expr]) -> list[ast.expr]:
    variable = [operand for operand in operands if not _is_constant(operand)]
    return variable if len(variable) == 1 else []


def _is_constant(node: ast.expr) -> bool:
    return not any(isinstance(inner, ast.Name) for inner in ast.walk(node))
