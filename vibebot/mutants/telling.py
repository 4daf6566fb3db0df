"""The few edits of a statement that a good test would notice.

An edit that may leave the behaviour as it was tells nothing, so where in doubt there is none.
"""

import ast
import re
from collections.abc import Iterator
from typing import NamedTuple

from vibebot.mutants.single_edits import mutations
from vibebot.scan.index.module import Module
from vibebot.scan.index.nodes import dotted, last_name
from vibebot.scan.source.edits import Edit

# The kinds of edit, the most telling first.
CLAUSE, NEGATION, BOUNDARY, ARGUMENT, CALL, OPERATOR, RESULT = range(7)

_BOUNDARIES = {("<", "<="), ("<=", "<"), (">", ">="), (">=", ">")}
_OPERATORS = {("+", "-"), ("-", "+"), ("*", "/"), ("/", "*"), ("+=", "-="), ("-=", "+=")}
_RESULTS = {("True", "False"), ("False", "True")}
_TELLING = _BOUNDARIES | _OPERATORS | _RESULTS
_SAYING = re.compile(r"(.*[._])?(log|logger|logging|warnings|warn|print|debug)([._].*)?", re.I)
_CACHING = re.compile(r"cache|memo(?!ry)", re.I)
# What only frees or hastens something shows in no result.
_TIDYING = {"close", "aclose", "flush", "sleep", "collect", "select_related", "prefetch_related"}
_LONGEST = 60


class Mutant(NamedTuple):
    """`said` finishes "the tests still pass", as in "with `>` in place of `>=`".

    `part` is the code that it puts in doubt, such as "amount >= 50", and `equality` the case that
    tells the two sides of a boundary apart: "amount == 50".
    """

    kind: int
    edit: Edit
    said: str
    part: ast.AST
    equality: str = ""


def telling_mutants(module: Module, statement: ast.stmt, lines: set[int]) -> Iterator[Mutant]:
    """Those that begin on `lines`, which are in `statement` and outside its blocks."""
    if _is_incidental(statement) or statement in getattr(module.parent(statement), "finalbody", ()):
        return
    source, sites = module.source, module.on_lines(lines)
    nodes = [site.node for site in sites if getattr(site.node, "lineno", 0) in lines]
    for node in nodes:
        yield from _removals(module, node)
    for edit in (each.edit for each in mutations(source, lines)):
        was, now = source.text[edit.start : edit.end], edit.text
        if (was, now) not in _TELLING:
            continue
        around = [n for n in nodes if module.span(n)[0] <= edit.start < module.span(n)[1]]
        said = f"with `{_short(now)}` in place of `{_short(was)}`"
        if (was, now) in _BOUNDARIES:
            compared = next((n for n in reversed(around) if isinstance(n, ast.Compare)), None)
            if compared and not _is_clamp(compared, module.parent(compared)):
                yield Mutant(BOUNDARY, edit, said, compared, _equality(compared))
        elif (was, now) in _OPERATORS:
            yield Mutant(OPERATOR, edit, said, [statement, *around][-1])
        elif (was, now) in _RESULTS and isinstance(statement, ast.Return):
            yield Mutant(RESULT, edit, said, statement)


def _removals(module: Module, node: ast.AST) -> Iterator[Mutant]:
    """Edits that switch a part off. The search has none of these, as they are never a fix."""

    def code(part: ast.AST) -> str:
        return module.text[slice(*module.span(part))]

    def mutant(kind: int, part: ast.AST, text: str, said: str) -> Mutant:
        return Mutant(kind, Edit("", *module.span(part), text), said, part)

    match node:
        case ast.If(test) | ast.IfExp(test):
            said = f"with `{_short(code(test))}` negated"
            yield mutant(NEGATION, test, f"not ({code(test)})", said)
        case ast.BoolOp(operator, values) if _is_condition(module, node):
            for each in values:
                neutral = str(isinstance(operator, ast.And))
                yield mutant(CLAUSE, each, neutral, f"without the condition `{_short(code(each))}`")
        case ast.Call(keywords=keywords):
            # A constant may be the default, spelt out.
            for given in (word for word in keywords if word.arg and dotted(word.value)):
                yield mutant(ARGUMENT, given, "**{}", f"without the argument `{code(given)}`")
        case ast.Expr(ast.Call() | ast.Await()) | ast.Delete():
            yield mutant(CALL, node, "pass", f"without `{_short(code(node))}`")
        case ast.Return(ast.expr() as value) if not isinstance(value, ast.Constant):
            yield mutant(RESULT, value, "None", f"with `None` in place of `{_short(code(value))}`")


def _is_incidental(statement: ast.stmt) -> bool:
    """Whether it logs, words a message, keeps a cache or tidies up, or only leads to that."""
    match statement:
        case ast.If(test, body, orelse):
            leads = (_is_incidental(n) and not isinstance(n, ast.Raise) for n in (*body, *orelse))
            return all(leads) or _fills_cache(test, body)
        case ast.Expr(ast.Call(function) | ast.Await(ast.Call(function))):
            if _SAYING.fullmatch(dotted(function)) or last_name(function) in _TIDYING:
                return True
        case ast.Assign([ast.Name("msg" | "message")]) | ast.Raise() | ast.Assert() | ast.Pass():
            return True
    return not hasattr(statement, "body") and bool(_CACHING.search(ast.unparse(statement)))


def _fills_cache(test: ast.expr, body: list[ast.stmt]) -> bool:
    """By its name, or as in `if self._index is None: self._index = build()`."""
    code, targets = ast.unparse(test), (t for each in body for t in getattr(each, "targets", ()))
    stored = (dotted(target) for target in targets if isinstance(target, ast.Attribute))
    return bool(_CACHING.search(code)) or any(f"{name} is None" in code for name in stored)


def _is_condition(module: Module, node: ast.AST) -> bool:
    """True for the `a or b` of `if a or b:`, and false for that of `x = a or b`."""
    parent = module.parent(node)
    if isinstance(parent, ast.BoolOp | ast.UnaryOp):
        return _is_condition(module, parent)
    return node is getattr(parent, "test", None) or node in getattr(parent, "ifs", ())


def _is_clamp(compared: ast.Compare, outer: ast.AST) -> bool:
    """As in `if x > top: x = top`, which does the same with `>=`."""
    sides = {ast.unparse(side) for side in (compared.left, *compared.comparators)}
    match outer:
        case ast.If(_, [ast.Assign([one], other), *_]) | ast.IfExp(_, one, other):
            return sides == {ast.unparse(one), ast.unparse(other)}
    return False


def _equality(compared: ast.Compare) -> str:
    """Empty where working the sides out once more might change something."""
    calls = (node for node in ast.walk(compared) if isinstance(node, ast.Call | ast.NamedExpr))
    if len(compared.ops) > 1 or any(last_name(call) != "len" for call in calls):
        return ""
    return ast.unparse(ast.Compare(compared.left, [ast.Eq()], compared.comparators))


def _short(code: str) -> str:
    line = " ".join(code.split())
    return line if len(line) <= _LONGEST else f"{line[: _LONGEST - 3]}..."
