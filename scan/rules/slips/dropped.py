"""dropped-value: a statement that only computes a value, and does nothing with it."""

import ast
import re
from collections.abc import Iterator

from vibebot.scan.index.nodes import last_name
from vibebot.scan.rules.slips.conditions import variable
from vibebot.scan.rules.slips.rewrites import Rewrite, Version
from vibebot.scan.rules.slips.slip import Slip, insertion, introduced, quoted, slip_rule
from vibebot.scan.source.change import Change

# Libraries use the other operators, such as `>>` and `|`, for their effect.
_ARITHMETIC = ast.Add | ast.Sub | ast.Mult | ast.Div | ast.Mod
_PURE_FUNCTIONS = re.compile(
    r"max|min|abs|round|sorted|reversed|isinstance|zip|map|filter|enumerate|re\.(sub|escape)"
    r"|os\.path\.(join|abspath|normpath|realpath|expanduser|basename|dirname)|dataclasses\.replace"
)
_PURE_METHODS = re.compile(
    r"[lr]?strip|upper|casefold|capitalize|remove(prefix|suffix)|(starts|ends)with|splitlines"
    r"|with_(suffix|name)|union|intersection|difference|_replace"
)
_EXCEPTION = re.compile(r"([A-Z]\w*)?(Exception|[a-zA-Z]Error)")


def dropped_value(change: Change, touched: list[Rewrite]) -> Iterator[Slip]:
    """A function of the project may share its name with a pure one, and yet have an effect."""
    slips = introduced(change, touched, _slips)
    return (s for s in slips if not s.name or not change.head.mentioning([f"def {s.name}("]))


def _slips(version: Version) -> Iterator[Slip]:
    for step in version.steps if version.definer else ():
        if not isinstance(step.node, ast.Expr):
            continue
        value, fix = step.node.value, None
        if isinstance(value, ast.Call) and _is_exception(value.func):
            message = f"{quoted(value.func)} is made here, but not raised."
            fix = insertion(version, "Raise the exception", "raise ", version.span(step.node)[0])
        elif _is_pure(value):
            message = f"The result of {quoted(value)} is dropped."
        else:
            continue
        if not _is_a_probe(version, step.node):
            yield Slip(version.path, value, last_name(value), message, fix=fix, key=step.words)


def _is_exception(func: ast.expr) -> bool:
    """Some libraries spell methods with a capital, as in `self.ShowError(text)`."""
    is_method = re.match(r"self\.|(.*\.)?(Show|Log|Report|Set|Print|On)[A-Z]", variable(func))
    return bool(_EXCEPTION.fullmatch(last_name(func))) and bool(variable(func)) and not is_method


def _is_pure(value: ast.expr) -> bool:
    match value:
        case ast.Compare():
            return True
        case ast.BinOp(op=operator):
            return isinstance(operator, _ARITHMETIC)
        case ast.ListComp(element):
            return _is_pure(element)
        case ast.Call(ast.Attribute(ast.Constant(str()))):
            return True
        case ast.Call(ast.Attribute(owner, "replace"), [ast.Constant(str()), _], []):
            return variable(owner) != "os"
        case ast.Call(ast.Attribute(_, name)) if _PURE_METHODS.fullmatch(name):
            return True
        case ast.Call(func):
            return _PURE_FUNCTIONS.fullmatch(variable(func)) is not None
    return False


def _is_a_probe(version: Version, statement: ast.stmt) -> bool:
    """Whether it is run to see if it raises, or is one of the equations that a `with` collects."""
    outer = version.parent(statement)
    if isinstance(outer, ast.Try):
        expected = (last_name(handler.type) for handler in outer.handlers if handler.type)
        return len(outer.body) == 1 or any(name != "Exception" for name in expected)
    return isinstance(outer, ast.With) and all(isinstance(n, ast.Expr) for n in outer.body)


DROPPED_VALUE = slip_rule("dropped-value", dropped_value, "B015", "B018", "PLW0133")
