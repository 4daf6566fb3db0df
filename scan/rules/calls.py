"""Arguments that do not fit a function, method or constructor."""

import ast
import re
from collections.abc import Iterator
from dataclasses import replace

from vibebot.scan.callers import JudgedCall, callee_of, exact_class, unjudged_calls
from vibebot.scan.case import Case
from vibebot.scan.context import Scan
from vibebot.scan.filters.expected import is_expected
from vibebot.scan.finding import Finding
from vibebot.scan.fixes.typos import near_names
from vibebot.scan.index.classes import (
    descendants,
    has_foreign_base,
    is_remade,
    members_named,
    outside_bases,
)
from vibebot.scan.index.nodes import Function, decorators, dotted, extent, last_name
from vibebot.scan.index.resolver import define, lineage
from vibebot.scan.index.signatures import arity, call_problem, is_plain, kept
from vibebot.scan.index.standard_library import VALUE_TYPES
from vibebot.scan.index.symbol_changes import Changed
from vibebot.scan.index.symbols import Class, as_class
from vibebot.scan.question import Question, about_class, about_module
from vibebot.scan.rule import Rule, fixer
from vibebot.scan.rules import libraries

PROBLEMS = {
    "missing-argument": "is called without {}",
    "unknown-argument": "has no parameter {}",
    "too-many-positional-arguments": "is given too many positional arguments",
    "parameter-already-assigned": "is given {} twice",
    "positional-only-parameter-as-kwarg": "takes {} only by position",
}
_OWN_CLASS = ("cls", "self.__class__")
# A pydantic model takes its fields as arguments, as ty believes, unless it says one of these.
_OTHER_ARGUMENTS = re.compile(r"alias|(model|root)_validator|class Config|extra")


def problem(case: Case) -> tuple[str, list[str]] | None:
    """The code and the parameters at fault, unless the call's arguments or callee are unclear."""
    call, code, words = case.call, case.found.code, case.found.parameters
    if call is None or not isinstance(call.func, ast.Name | ast.Attribute) or case.found.union:
        return None
    if code == "no-matching-overload":  # Of its many causes, only a keyword is sure to be a crash.
        known = case.found.keywords
        words = [k.arg for k in call.keywords if k.arg and known is not None and k.arg not in known]
        return ("unknown-argument", words[:1]) if words else None
    if code == "missing-argument" and not words:  # A ParamSpec's `*args` may always be empty.
        return None
    unpacks = any(isinstance(argument, ast.Starred) for argument in call.args)
    unpacks |= code == "missing-argument" and any(not keyword.arg for keyword in call.keywords)
    return None if unpacks and code != "unknown-argument" else (code, words)


def is_library_misfit(case: Case) -> bool:
    if not (case.call and problem(case)) or _class_called(case, case.call):
        return False
    callee = case.found.callee
    return not callee.path if callee else bool(libraries.outside_name(case, case.call.func))


def of_library(case: Case, _: Finding) -> Finding | None:
    call, at = _described(case, libraries.BAD_CALL)
    receiver, method = getattr(call.func, "value", call.func), case.found.method
    at = replace(at, near=tuple(near_names(at.name, case.found.keywords or ())))
    if name := libraries.outside_name(case, call.func):
        question = Question((name[0],), tuple(name[1:]), proves="crash")
        return libraries.rated(case, at, _with_arguments(question, call), "certain")
    if method[1:] != (last_name(call.func),):
        return at.rated("inferred")
    question = _with_arguments(libraries.about_kind(case, *method), call)
    is_exact = method[0] in VALUE_TYPES and case.is_evident(receiver)
    # The object may be one of the project's, with a method of its own.
    if is_exact or dotted(receiver) == "super" or not case.head.mentioning([f"def {method[1]}("]):
        question = question._replace(proves="crash")
    return libraries.rated(case, at, question, "certain" if is_exact else "inferred")


def of_project(case: Case, _: Finding) -> Finding | None:
    head, (call, at) = case.head, _described(case, BAD_CALL)
    if cls := _class_called(case, call):
        return _of_constructor(case, call, at, cls)
    callee = callee_of(case.scan, case.path, call)
    # A decorator may change the signature, whatever its annotations claim.
    if callee is None or not is_plain(callee.function):
        return at.rated("inferred")
    path, function, bound, owner, rivals = callee
    question = about_module(head, path, function.name)
    if owner:  # The receiver's own class is asked: a subclass may have had the method replaced.
        owner = exact_class(case.scan, case.path, getattr(call.func, "value", call)) or owner
        question = about_class(head, owner, function.name)
    question = _with_arguments(question if bound else question._replace(on="object"), call)
    at = replace(at, subjects=(callee.subject,), question=question)
    # `super()` may lead to a class beside this one's own bases.
    heirs = descendants(head, *case.around) if function.name in ("__init__", "__new__") else []
    if any(len(c.node.bases) > 1 for c in heirs) or {*map(arity, rivals)} - {arity(function)}:
        return at if _is_reshaped(case, at) else None
    return at.unproven("likely") if owner and is_remade(lineage(head, [owner])) else at


def _of_constructor(case: Case, call: ast.Call, at: Finding, cls: Class) -> Finding | None:
    head, family = case.head, lineage(case.head, [cls])
    makers = [*members_named(family, "__init__"), *members_named(family, "__new__")]
    if any(not isinstance(maker, Function) or maker.decorator_list for maker in makers):
        return at.rated("inferred")
    ends = (".__init__", ".__new__", "")
    subjects = tuple((kin.path, kin.name + end) for end in ends for kin in family)
    at = replace(at, subjects=subjects, question=_with_arguments(about_class(head, cls), call))
    if dotted(call.func) in _OWN_CLASS and descendants(head, cls):  # It may be any of them.
        return at if _is_reshaped(case, at) else None
    if outside_bases(head, family) == {"pydantic.BaseModel"} and not makers:
        has_others = _OTHER_ARGUMENTS.search(" ".join(ast.unparse(kin.node) for kin in family))
        is_meant_to_fail = is_expected(case.site, ("ValidationError", "ValueError"))
        return None if has_others or is_meant_to_fail else replace(at, question=None)
    if is_remade(family) or (not makers and has_foreign_base(head, family)):
        return at.unproven("inferred" if case.found.callee else "doubtful")
    return at


def became_property(case: Case) -> bool:
    """Whether the callee was a method, and the diff made it a property."""
    found = case.alteration(case.operands[0]) if type(case.operands[0]) is ast.Attribute else None
    return bool(found and found.new and "property" in " ".join(decorators(found.new)))


def of_property(case: Case, at: Finding) -> Finding:
    return replace(at, message=f"`{at.name}` is a property, and its value cannot be called.")


def unseen_misfits(scan: Scan) -> Iterator[Finding]:
    """Report bad calls that ty misses: through a wrapper, or on an untyped object."""
    every = scan.checker.diagnostics(scan.head, scan.code)
    said = {(found.path, found.line) for found in every if found.code in PROBLEMS}
    for call in unjudged_calls(scan):
        fault = call_problem(call.callee.function, call.node, call.callee.bound)
        is_unseen = fault and not any((call.path, line) in said for line in extent(call.node))
        if is_unseen and (rule := _rule_for(scan, call)):
            yield call.finding(scan, rule, f"`{last_name(call.node)}` {fault}.")


def _rule_for(scan: Scan, call: JudgedCall) -> Rule | None:
    path, function, bound, owner, rivals = call.callee
    fits = (isinstance(r, Function) and not call_problem(r, call.node, bound) for r in rivals)
    is_old = call.old and call_problem(call.old, call.node, call.was_bound)
    if any(fits) or is_old or (not call.old and is_plain(function)):
        return None
    is_clear = kept(scan.head, path, function).arguments and not is_remade([owner] if owner else [])
    if is_clear and call.certainty == "certain":
        return BAD_CALL if is_plain(function) else BAD_WRAPPED_CALL
    is_alike = call.old and decorators(call.old) == decorators(function)
    return STALE_CALL if owner and is_alike else None


def _described(case: Case, rule: Rule) -> tuple[ast.Call, Finding]:
    """The call and its finding, which points at the bad keyword or else at the callee."""
    call, fault = case.call, problem(case)
    assert call and fault
    (code, words), at = fault, case.at(rule, call)
    message = f"`{at.name}` {PROBLEMS[code].format(', '.join(f'`{word}`' for word in words))}."
    if keyword := next((each for each in call.keywords if [each.arg] == words), None):
        at = rule.at(case.path, *case.module.start(keyword), name=words[0])
    return call, replace(at, message=message, details=(code,))


def _class_called(case: Case, call: ast.Call) -> Class | None:
    if dotted(call.func) in _OWN_CLASS:
        return next(iter(case.around), None)
    return as_class(case.head, define(case.head, case.path, call.func))


def _is_reshaped(case: Case, at: Finding) -> bool:
    found = case.scan.alteration(at.subjects)
    return found is not None and bool(found.changed & (Changed.SHAPE | Changed.GONE))


def _with_arguments(question: Question, call: ast.Call) -> Question:
    keywords = tuple(keyword.arg for keyword in call.keywords if keyword.arg)
    return question._replace(arguments=(len(call.args), keywords))


_FIX = fixer("calls.bad_call")
BAD_CALL = Rule("bad-call", in_scan=unseen_misfits, raises=("TypeError",), fix=_FIX, rank=4)
BAD_WRAPPED_CALL = Rule("bad-wrapped-call", in_scan=unseen_misfits, fix=_FIX, rank=5)
STALE_CALL = Rule("stale-call", "warning", in_scan=unseen_misfits, repair="none")
