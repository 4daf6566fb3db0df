"""dropped-value and unadapted-copy: code that computes something to no purpose."""

import ast
import re
from collections import Counter
from collections.abc import Iterator

from vibebot.scan.finding import Finding
from vibebot.scan.index.module import Module
from vibebot.scan.index.nodes import last_name
from vibebot.scan.rules.slips import DROPPED_VALUE, UNADAPTED_COPY
from vibebot.scan.rules.slips.code import Code, with_insertion
from vibebot.scan.rules.slips.conditions import quoted, variable
from vibebot.scan.source.codebase import Codebase

# Libraries use the other operators, such as `>>` and `|`, for their effect.
_ARITHMETIC = ast.Add | ast.Sub | ast.Mult | ast.Div | ast.Mod
_PURE_FUNCTIONS = (
    r"max|min|abs|round|sorted|reversed|isinstance|zip|map|filter|enumerate|re\.(sub|escape)"
    r"|os\.path\.(join|abspath|normpath|realpath|expanduser|basename|dirname)|dataclasses\.replace"
)
_PURE_METHODS = (
    r"[lr]?strip|upper|casefold|capitalize|remove(prefix|suffix)|(starts|ends)with|splitlines"
    r"|with_(suffix|name)|union|intersection|difference|_replace"
)
# Some libraries spell methods with a capital, as in `self.ShowError(text)`.
_EXCEPTION = (
    r"(?!self\.)(\w+\.)*(?!(Show|Log|Report|Set|Print|On)[A-Z])"
    r"([A-Z]\w*[a-zA-Z]Error|([A-Z]\w*)?Exception)"
)
_NEW_EACH_TIME = r"(next|pop|read|rand|recv|time|uuid|accept|object)[\w.]*\("


def dropped_values(head: Codebase, code: Code) -> Iterator[Finding]:
    for node in code.nodes(ast.Expr):
        value, name = node.value, last_name(node.value)
        if isinstance(value, ast.Call) and re.fullmatch(_EXCEPTION, variable(value.func)):
            message = f"{quoted(value.func)} is made here, but not raised."
            starts = [code.module.span(node)[0]]
        elif _is_pure(value):
            message, starts = f"The result of {quoted(value)} is dropped.", []
        else:
            continue
        if not code.module.function(node) or _is_a_probe(code.module, node):
            continue
        # A function of the project may share its name with a pure one, and yet have an effect.
        if not (name and head.mentioning([f"def {name}("])):
            found = code.at(DROPPED_VALUE, value, message, name)
            yield with_insertion(found, "Raise the exception", "raise ", *starts)


def repeats(code: Code) -> Iterator[Finding]:
    """Report the same expression twice, where only two different ones make sense."""
    for node in code.nodes(ast.BoolOp, ast.IfExp, ast.Compare, ast.Dict, ast.If):
        parts = _alternatives(node)
        # Few parts are alike even in this, and it is far quicker to tell than their whole text.
        looks = Counter(map(_look, parts))
        seen = set()
        for part in (part for part in parts if looks[_look(part)] > 1):
            if (text := ast.unparse(part)) in seen and not re.search(_NEW_EACH_TIME, text):
                message = f"{quoted(part)} is here twice: one was probably meant to differ."
                yield code.at(UNADAPTED_COPY, part, message)
                break
            seen.add(text)


def _is_pure(value: ast.expr) -> bool:
    match value:
        case ast.Compare() | ast.Call(ast.Attribute(ast.Constant(str()))):
            return True
        case ast.BinOp(op=operator):
            return isinstance(operator, _ARITHMETIC)
        case ast.ListComp(element):
            return _is_pure(element)
        case ast.Call(ast.Attribute(owner, "replace"), [ast.Constant(str()), _], []):
            return variable(owner) != "os"
        case ast.Call(ast.Attribute(_, name)) if re.fullmatch(_PURE_METHODS, name):
            return True
        case ast.Call(func):
            return re.fullmatch(_PURE_FUNCTIONS, variable(func)) is not None
    return False


def _is_a_probe(module: Module, statement: ast.stmt) -> bool:
    """Whether it is run to see if it raises, or is one of the equations that a `with` collects."""
    outer = module.parent(statement)
    if isinstance(outer, ast.Try):
        expected = (last_name(handler.type) for handler in outer.handlers if handler.type)
        return len(outer.body) == 1 or any(name != "Exception" for name in expected)
    return isinstance(outer, ast.With) and all(isinstance(n, ast.Expr) for n in outer.body)


def _alternatives(node: ast.AST) -> list[ast.expr]:
    """The parts of a node that should differ. `x != x` is left out: it tests for NaN."""
    match node:
        case ast.BoolOp():
            return node.values
        case ast.IfExp():
            return [node.body, node.orelse]
        case ast.Compare(left, [ast.Lt() | ast.Gt() | ast.LtE() | ast.GtE() | ast.Is()], [right]):
            return [left, right]
        case ast.Dict():
            return [key or value for key, value in zip(node.keys, node.values, strict=True)]
        case ast.If(test, _, [ast.If(other)]):
            return [test, other]
    return []


def _look(part: ast.expr) -> object:
    return part.value if isinstance(part, ast.Constant) else (type(part), last_name(part))
