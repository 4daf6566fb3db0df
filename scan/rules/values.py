"""A value that is used as what it is not: None, a tuple of another length, or any wrong type."""

import ast
import re
from dataclasses import replace

from vibebot.scan.case import Case
from vibebot.scan.checker.diagnostic import ATTRIBUTE, class_name, members
from vibebot.scan.checker.ruff import FORMAT_CODES
from vibebot.scan.finding import Finding
from vibebot.scan.index.nodes import Function, last_name
from vibebot.scan.index.resolver import define
from vibebot.scan.index.results import is_stub, result_kinds, returned
from vibebot.scan.index.signatures import kept
from vibebot.scan.index.symbol_changes import Changed
from vibebot.scan.index.uses import Use, assigned, use
from vibebot.scan.rule import Rule
from vibebot.scan.rules.slips import UNGUARDED_NONE
from vibebot.scan.rules.slips.conditions import quoted

_STRICT_BUILTINS = ("builtins.len", "builtins.range", "builtins.enumerate", "builtins.abs")
_CONTAINERS = {"list", "tuple", "dict", "set", "frozenset", "deque", "defaultdict", "Counter"}
_NUMBERS = ("int", "float", "bool", "None")


def none_result(case: Case) -> ast.expr | None:
    """The operand that holds the result of a function which always returns None."""
    is_about_none = case.found.says("None|^No overload") or "None" in "".join(case.found.types)
    return next((value for value in case.operands if is_about_none and _is_none(case, value)), None)


def uses_none(case: Case, _: Finding) -> Finding | None:
    """The finding for a use of that result. A mere test counts if there was a result before."""
    value = none_result(case)
    assert value is not None
    at, was = case.at(NONE_RESULT, value), case.alteration(value)
    had_result = was is not None and isinstance(was.old, Function) and bool(returned(was.old))
    fact = "now always returns None" if had_result else "always returns None"
    name = last_name(case.origin(value))
    at = replace(at, message=f"`{name}` {fact}, but its result is used here.")
    is_left_over = had_result and case.scan.is_old(case.path, at.line)
    if is_left_over or use(case.module.site(value)) is Use.OPERATED_ON:
        return at
    return None if case.found.code == "redundant-condition" else at.rated("inferred")


def _is_none(case: Case, value: ast.expr) -> bool:
    if not isinstance(call := case.origin(value), ast.Call):
        return False
    if (callee := case.maker(value)) is None:
        places = case.scan.definitions(case.path, call.func)
        is_standard = bool(places) and all(p.standard in ("builtins", "random") for p in places)
        return is_standard and case.scan.type_text(case.path, call.func).endswith(") -> None")
    function, is_awaited = callee.function, isinstance(assigned(case.module, value), ast.Await)
    if is_awaited != isinstance(function, ast.AsyncFunctionDef) or function.name == "__init__":
        return False
    every = (function, *callee.rivals)
    kinds = (result_kinds(f) if isinstance(f, Function) and not is_stub(f) else {""} for f in every)
    return set().union(*kinds) == {"None"} and kept(case.head, callee.path, function).result


def may_be_none(case: Case) -> bool:
    """Whether None is the only type that ty objects to."""
    found = case.found
    if found.code in ATTRIBUTE:
        return found.lacking == ["None"]
    is_given = found.code in ("invalid-explicit-return", "invalid-assignment", "invalid-yield")
    if is_given or all(isinstance(value, ast.Constant) for value in case.operands):
        return False
    blamed = re.findall(r"(?:element|variant) `.*", found.notes)
    return any(map(_is_optional, found.types)) and all("`None`" in note for note in blamed)


def unguarded_none(case: Case, _: Finding) -> Finding | None:
    value = case.operand(_is_optional)
    at, was, made = case.at(UNGUARDED_NONE, value), case.alteration(value), case.origin(value)
    if was and Changed.RESULT in was.changed and case.scan.is_old(case.path, at.line):
        message = f"`{last_name(made)}` can now return None, and its result is used here untested."
        return replace(at, message=message, certainty="likely", subjects=case.subjects(value))
    # To ty, a global or an attribute that starts as None and is filled later may always be None.
    is_global = type(value) is ast.Name and case.site.scopes() and not case.site.is_local(value.id)
    if is_global or (isinstance(made, ast.Attribute) and case.found.types == ["None"]):
        return None
    return replace(at, message=f"{quoted(value)} may be None here. {at.message}").rated("inferred")


def _is_optional(text: str) -> bool:
    return "None" in members(text)


def is_about_length(case: Case) -> bool:
    is_index = case.found.code == "index-out-of-bounds" and case.found.says("tuple")
    return bool(case.operands) and (is_index or case.found.says("values to unpack"))


def raises(case: Case) -> bool:
    """Whether the operation fails at run time: ty also objects to types and to items' types."""
    names = [class_name(text) for text in case.found.types]
    if case.found.says("<class '|<special|type\\[") or any("<class" in t for t in case.found.types):
        return case.found.code in ("invalid-exception-caught", "invalid-raise")
    match case.node if case.found.code == "unsupported-operator" else None:
        case ast.AugAssign() if names[0] in _CONTAINERS:
            return names[-1] in _NUMBERS
        case ast.Compare(ops=[ast.In() | ast.NotIn()]):
            return names[-1] not in _CONTAINERS
        case ast.BinOp(op=ast.Add()) if {*names} <= {"set", "dict"}:
            return True
        case ast.BinOp() | ast.Compare():
            return not _CONTAINERS.issuperset(names) or {*names} == {"list", "tuple"}
    return True


def is_strict(case: Case) -> bool:
    """Whether this is one of the few bad arguments or assignments that are sure to raise."""
    if case.found.says("^Method `__getitem__` of type .*"):
        is_sequence = case.found.says("type `(list|str|tuple|bytes|Literal)")
        return is_sequence and isinstance(case.site.parents[0], ast.Subscript)
    if case.found.code == "invalid-argument-type" and case.call:
        return define(case.head, case.path, case.call.func) in _STRICT_BUILTINS
    return case.found.says("^Cannot assign to a subscript")


def bad_operation(case: Case, at: Finding) -> Finding:
    """An error if the whole type is at fault, and is evident or is the diff's own doing."""
    found, values, outer = case.found, case.operands, case.site.parents[0]
    if found.says("^Method `__getitem__`"):
        values = [*values, getattr(outer, "slice", values[0])]
    if len(found.types) == 2:
        named = (class_name(t) if t.startswith("Literal[") else t.rstrip("*") for t in found.types)
        at = replace(at, message=f"{at.message[:-1]} between `{'` and `'.join(named)}`.")
    elif found.says("values to unpack") and found.related:
        at = replace(at, message=f"{at.message[:-1]}, {found.related[0][0].lower()}.")
    # In `for a, b in rows`, ty may mean the items, whose type rests on an annotation.
    is_item = found.says("\\[.*not iterable") and type(getattr(outer, "target", None)) is ast.Tuple
    is_sure = bool(values) and not is_item and case.is_whole
    is_sure = is_sure and (all(map(case.is_evident, values)) or any(map(case.is_reshaped, values)))
    return at if is_sure else at.rated("inferred")


def is_cast(case: Case) -> bool:
    return case.call is not None and last_name(case.call) == "cast"


def changed_signature(case: Case) -> bool:
    """Whether the diff changed the method. Many overrides are narrower on purpose."""
    return isinstance(case.node, Function) and case.node.name in case.scan.by_word


def why_constant(case: Case) -> str:
    """Why a condition is always true; "" for a flag or hook, which may be set elsewhere."""
    match assigned(case.module, case.node), case.site.parents[0]:
        case ast.Constant(str() | bytes() | int() as text) as value, ast.BoolOp(ast.Or(), choices):
            is_beside_test = any(isinstance(choice, ast.Compare) for choice in choices)
            is_plain = text and text is not True and value in choices
            return "it is not part of the comparison" if is_beside_test and is_plain else ""
        case ast.Attribute(), outer if case.found.says("^Method "):
            return "" if isinstance(outer, ast.Assert) else "it is a method, and is not called"
        case ast.Call() | ast.Tuple(), _ if "`tuple[" in case.found.message:
            return "it is a tuple, whatever is in it"
    return ""


def constant_condition(case: Case, _: Finding) -> Finding:
    message = f"{quoted(case.node)} is always true: {why_constant(case)}."
    return CONSTANT_CONDITION.at(case.path, *case.found.start, message)


_ERRORS = ("TypeError", "AttributeError")
NONE_RESULT = Rule("none-result", raises=_ERRORS)
BAD_UNPACKING = Rule("bad-unpacking", raises=("ValueError", "IndexError", "TypeError"))
BAD_OPERATION = Rule("bad-operation", raises=_ERRORS)
BAD_FORMAT = Rule(
    "bad-format", noqa=FORMAT_CODES, raises=("TypeError", "KeyError", "IndexError", "ValueError")
)
WRONG_TYPE = Rule(
    "wrong-type", "warning", raises=(*_ERRORS, "ValueError", "KeyError"), repair="none"
)
CONSTANT_CONDITION = Rule(
    "constant-condition", "warning", ("F631", "F634", "SIM222"), repair="none"
)
