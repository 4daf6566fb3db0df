"""What a test function demands, and whether a new version of it demands less."""

import ast
import re
from difflib import SequenceMatcher
from enum import IntEnum
from typing import NamedTuple

from vibebot.scan.index.nodes import Function, last_name, statements

_ASSERTING = re.compile(r"_?assert.*|raises|warns|fail(If|Unless)\w*")
_TOLERANT = re.compile(r"approx|isclose|allclose|assert_?(all|array)?_?(almost|close).*", re.I)
_BOUNDING = re.compile(r"assert(Greater|Less)(Equal)?")
_PARTIAL = re.compile(
    r"assert(In|NotIn|Regex|Contains|NotContains|CountEqual|(Starts|Ends)With|_any_call)"
    r"|assert_called(_once)?|startswith|endswith|search|match"
)
_VAGUE = re.compile(r"assert(Not\w+|IsNot\w*|IsInstance)|isinstance|hasattr|callable")
_ORDERINGS = (ast.Lt, ast.LtE, ast.Gt, ast.GtE)


class Strength(IntEnum):
    VAGUE = 0  # `x`, `x is not None`, `x != 0`
    BOUND = 1  # `x > 0`
    PARTIAL = 2  # `"a" in x`
    NEAR = 3  # `x == approx(1)`
    EXACT = 4  # `x == 1`, `raises(KeyError)`


class Assertion(NamedTuple):
    """`node` is the condition of an `assert`, or a call such as `assertEqual` or `raises`."""

    node: ast.expr
    text: str
    lines: range


def assertions(function: Function) -> list[Assertion]:
    found = []
    for statement in statements(function):
        lines = range(getattr(statement, "lineno", 0), getattr(statement, "end_lineno", 0) + 1)
        match statement:
            case ast.Assert(test):
                found.append(Assertion(test, f"assert {ast.unparse(test)}", lines))
            case ast.Expr(ast.Call() as call) | ast.With([ast.withitem(ast.Call() as call), *_]):
                if _ASSERTING.fullmatch(last_name(call)):
                    found.append(Assertion(call, ast.unparse(call), lines))
    return found


def only_in(function: Function, other: Function) -> list[Assertion]:
    shared = {assertion.text for assertion in assertions(other)}
    return [assertion for assertion in assertions(function) if assertion.text not in shared]


def successor(lost: Assertion, old: Function, new: Function) -> Assertion | None:
    """The new assertion that takes the place of `lost`. The most alike are paired first."""
    pairs = [(a, b) for a in only_in(old, new) for b in only_in(new, old)]
    pairs.sort(key=lambda pair: -SequenceMatcher(None, pair[0].text, pair[1].text).quick_ratio())
    while pairs:
        before, after = pairs[0]
        if before.text == lost.text:
            return after
        pairs = [(a, b) for a, b in pairs if a.text != before.text and b.text != after.text]
    return None


def is_looser(new: Assertion, old: Assertion) -> bool:
    """Whether `new` demands less than `old`. Another exact value does not count as less."""
    before, after = strength(old.node), strength(new.node)
    if before == after == Strength.NEAR:
        return _without_tolerance(old.node) == _without_tolerance(new.node)
    if before == after == Strength.BOUND:
        return True
    if _is_negation(old.node) and after == Strength.VAGUE:  # The opposite is now expected.
        return False
    if _is_raising(old.node) and _is_raising(new.node):
        return _is_wider_catch(new.node, old.node)
    return after < before


def strength(node: ast.expr) -> Strength:
    match node:
        case ast.BoolOp(ast.And(), values):
            return max(map(strength, values))
        case ast.Compare(left, [ast.Eq() | ast.Is()], [right]):
            return _of_equality(left, right)
        case ast.Compare(ops=[ast.In() | ast.NotIn()]):
            return Strength.PARTIAL
        case ast.Compare(ops=[first, *_]) if isinstance(first, _ORDERINGS):
            return Strength.BOUND
        case ast.UnaryOp(ast.Not()):  # Few values are false.
            return Strength.PARTIAL
        case ast.Call():
            return _of_call(node)
    return Strength.VAGUE


def _of_call(call: ast.Call) -> Strength:
    name = last_name(call)
    if name == "assertTrue" and call.args:
        return strength(call.args[0])
    if _TOLERANT.fullmatch(name):
        return Strength.NEAR
    if _BOUNDING.fullmatch(name):
        return Strength.BOUND
    if _PARTIAL.fullmatch(name) or name == "assertFalse":
        return Strength.PARTIAL
    if _VAGUE.fullmatch(name) or not _ASSERTING.fullmatch(name):
        return Strength.VAGUE
    return _of_equality(*call.args[:2]) if call.args[1:] else Strength.EXACT


def _of_equality(left: ast.expr, right: ast.expr) -> Strength:
    names = last_name(left), last_name(right)
    if ast.dump(left) == ast.dump(right) or "ANY" in names:
        return Strength.VAGUE
    return Strength.NEAR if "approx" in names else Strength.EXACT


def _without_tolerance(node: ast.expr) -> list[str]:
    """The values that an approximate comparison compares, as text."""
    calls = (inner for inner in ast.walk(node) if isinstance(inner, ast.Call))
    call = next(call for call in calls if _TOLERANT.fullmatch(last_name(call)))
    return [ast.dump(value) for value in call.args[: 1 if last_name(call) == "approx" else 2]]


def _is_negation(node: ast.expr) -> bool:
    return isinstance(node, ast.UnaryOp) or last_name(node) == "assertFalse"


def _is_raising(node: ast.expr) -> bool:
    return isinstance(node, ast.Call) and "raises" in last_name(node).lower() and bool(node.args)


def _is_wider_catch(new: ast.expr, old: ast.expr) -> bool:
    """Whether `new` accepts more exceptions than `old`, or the same ones with any message."""
    assert isinstance(new, ast.Call) and isinstance(old, ast.Call)
    was, now = (
        {ast.unparse(e) for e in getattr(c.args[0], "elts", c.args[:1])} for c in (old, new)
    )
    has_less = len(new.args + new.keywords) < len(old.args + old.keywords)
    return (
        now > was or (now == was and has_less) or bool({"Exception", "BaseException"} & now - was)
    )
