"""A value that is used as what it is not: None, a tuple of another length, or any wrong type."""

import ast
from dataclasses import replace

from vibebot.scan.callers import definitions
from vibebot.scan.case import Case
from vibebot.scan.checker.diagnostic import ATTRIBUTE, class_name, members
from vibebot.scan.checker.ruff import FORMAT_CODES
from vibebot.scan.finding import Finding
from vibebot.scan.index.nodes import Function, last_name
from vibebot.scan.index.resolver import define
from vibebot.scan.index.results import gives_none, returned
from vibebot.scan.index.signatures import kept
from vibebot.scan.index.symbol_changes import Changed
from vibebot.scan.index.uses import Use, use
from vibebot.scan.index.variables import assigned
from vibebot.scan.rule import Rule
from vibebot.scan.rules.slips import UNGUARDED_NONE
from vibebot.scan.rules.slips.conditions import quoted

_IN_PLACE = ("sort", "reverse", "append", "extend", "insert", "remove", "clear", "update", "add")
_GIVE_NONE = ("builtins.print", "random.shuffle")
_STRICT_BUILTINS = ("builtins.len", "builtins.range", "builtins.enumerate", "builtins.abs")
_CONTAINERS = {"list", "tuple", "dict", "set", "frozenset", "deque", "defaultdict", "Counter"}
_NUMBERS = ("int", "float", "bool", "None")


def none_result(case: Case) -> ast.expr | None:
    """The operand that holds the result of a function which always returns None."""
    is_about_none = "None" in (*case.found.types, *case.found.union) or case.found.says("`None")
    for value in (
        case.operands if is_about_none or case.found.code == "no-matching-overload" else ()
    ):
        if isinstance(call := case.origin(value), ast.Call) and _gives_none(case, value, call):
            return value
    return None


def uses_none(case: Case, _: Finding) -> Finding | None:
    """A test of the result does not crash, but is wrong if the function had a result before."""
    value = none_result(case)
    assert value is not None
    at, name = case.at(NONE_RESULT, value), last_name(case.origin(value))
    was = case.scan.alteration(case.subjects(value))
    had_result = was is not None and isinstance(was.old, Function) and bool(returned(was.old))
    fact = "now always returns None" if had_result else "always returns None"
    at = replace(at, message=f"`{name}` {fact}, but its result is used here.")
    if use(case.module.site(value)) is Use.OPERATED_ON:
        return at
    if had_result and case.scan.is_old(case.path, at.line):
        return at
    return None if case.found.code == "redundant-condition" else at.rated("inferred")


def may_be_none(case: Case) -> bool:
    """Whether None is the only type that ty objects to."""
    found = case.found
    if found.code in ATTRIBUTE:
        return found.lacking == ["None"]
    if found.code in ("invalid-explicit-return", "invalid-assignment", "invalid-yield"):
        return False
    blamed = [
        note for note in found.notes.split("\n") if "element `" in note or "variant `" in note
    ]
    is_optional = any("None" in members(text) for text in found.types)
    return is_optional and all("`None`" in note for note in blamed) and not _is_literal_none(case)


def unguarded_none(case: Case, at: Finding) -> Finding | None:
    if not (values := case.operands):
        return None
    types = [members(text) for text in case.found.types]
    value = next((v for v, each in zip(values, types, strict=False) if "None" in each), values[0])
    at = case.at(UNGUARDED_NONE, value)
    was = case.scan.alteration(case.subjects(value)) if case.scan.altered else None
    if was and Changed.RESULT in was.changed and case.scan.is_old(case.path, at.line):
        name = last_name(case.origin(value))
        message = f"`{name}` can now return None, and its result is used here with no test."
        return replace(at, message=message, certainty="likely", subjects=case.subjects(value))
    # To ty, an attribute that starts as None, or is filled from outside, may always be None.
    is_guess = isinstance(case.origin(value), ast.Attribute) and (
        case.found.types == ["None"] or case.found.is_partly_unknown
    )
    if is_guess or _is_global(case, value):
        return None
    return replace(
        at, message=f"{quoted(value)} may be None here. {at.message}", certainty="inferred"
    )


def is_about_length(case: Case) -> bool:
    is_index = case.found.code == "index-out-of-bounds" and case.found.says("tuple")
    return bool(case.operands) and (is_index or case.found.says("values to unpack"))


def raises(case: Case) -> bool:
    """ty also objects to types in expressions, and to containers whose items differ in type."""
    names = case.class_names
    if case.found.says("<class '|<special|type\\[") or any("<class" in t for t in case.found.types):
        return case.found.code in ("invalid-exception-caught", "invalid-raise")
    match case.node if case.found.code == "unsupported-operator" else None:
        case ast.AugAssign() if names[0] in _CONTAINERS:
            return names[-1] in _NUMBERS
        case ast.Compare(ops=[ast.In() | ast.NotIn()]):
            return names[-1] not in _CONTAINERS
        case ast.BinOp() | ast.Compare():
            return not _CONTAINERS.issuperset(names) or {*names} == {"list", "tuple"}
    return True


def is_strict(case: Case) -> bool:
    """Of the arguments and assignments that ty dislikes, only a few kinds are sure to raise."""
    if case.found.says("^Method `__getitem__`"):
        return isinstance(case.site.parents[0], ast.Subscript) and case.found.says(
            "type `(list|str|tuple|bytes|Literal)"
        )
    if case.found.code == "invalid-argument-type" and case.call:
        return define(case.head, case.path, case.call.func) in _STRICT_BUILTINS
    return case.found.says("^Cannot assign to a subscript")


def bad_operation(case: Case, at: Finding) -> Finding | None:
    """An error if the whole type is at fault, and is evident or is the diff's own doing."""
    values = case.operands
    if case.found.says("^Method `__getitem__`"):
        values = [*values, getattr(case.site.parents[0], "slice", values[0])]
    if len(case.found.types) == 2:
        at = replace(
            at, message=f"{at.message[:-1]} between {' and '.join(map(_named, case.found.types))}."
        )
    elif case.found.says("values to unpack") and case.found.related:
        at = replace(at, message=f"{at.message[:-1]}, {case.found.related[0][0].lower()}.")
    is_item = case.found.code == "not-iterable" and isinstance(
        getattr(case.site.parents[0], "target", None), ast.Tuple
    )
    is_sure = (
        case.is_whole
        and bool(values)
        and (all(map(case.is_evident, values)) or any(map(case.is_reshaped, values)))
    )
    if is_sure and not (is_item and "[" in case.found.types[0]):
        return at
    return wrong_type(case, at)


def wrong_type(case: Case, at: Finding) -> Finding | None:
    is_guess = case.found.is_partly_unknown or any("<class" in text for text in case.found.types)
    is_guess |= case.found.says("assignable to attribute `\\w+` of type `(Literal|None`)")
    is_guess |= case.found.code == "unsupported-operator" and not raises(case)
    is_mixed_in = case.class_names == ["self"]  # It may count on a fellow base.
    return None if is_guess or is_mixed_in else at.rated("inferred")


def changed_signature(case: Case) -> bool:
    """Many overrides are narrower on purpose, so only an edit that set the two apart counts."""
    return isinstance(case.node, Function) and case.node.name in case.scan.by_word


def why_constant(case: Case) -> str:
    """A flag or a hook that ty takes for constant is set elsewhere, so only these forms count."""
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


def _gives_none(case: Case, value: ast.expr, call: ast.Call) -> bool:
    if callee := case.maker(value):
        is_awaited = isinstance(assigned(case.module, value), ast.Await)
        every = [callee.function, *callee.rivals]
        is_none = all(isinstance(each, Function) and gives_none(each) for each in every)
        is_run = is_awaited == isinstance(callee.function, ast.AsyncFunctionDef)
        return is_none and is_run and kept(case.head, callee.path, callee.function).result
    if last_name(call) in _IN_PLACE:
        places = definitions(case.scan, case.path, call.func)
        return bool(places) and all(place.standard == "builtins" for place in places)
    return define(case.head, case.path, call.func) in _GIVE_NONE


def _is_literal_none(case: Case) -> bool:
    made = (case.origin(value) for value in case.operands if isinstance(value, ast.Constant))
    return any(isinstance(each, ast.Constant) and each.value is None for each in made)


def _is_global(case: Case, value: ast.expr) -> bool:
    return (
        isinstance(value, ast.Name)
        and not case.site.is_local(value.id)
        and bool(case.site.scopes())
    )


def _named(text: str) -> str:
    return f"`{class_name(text) if text.startswith('Literal[') else text.rstrip('*')}`"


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
