"""Arguments that do not fit a function, method or constructor."""

import ast
import re
from collections.abc import Iterator
from dataclasses import replace

from vibebot.scan.callers import Call, Found, callee_of, calls_of_changed, exact_class, new_calls
from vibebot.scan.case import Case
from vibebot.scan.context import Scan
from vibebot.scan.finding import Finding
from vibebot.scan.fixes.typos import near_names
from vibebot.scan.index.classes import descendants, has_foreign_base, is_remade, outside_bases
from vibebot.scan.index.module import read_module
from vibebot.scan.index.nodes import Function, decorators, dotted, last_name, own_name
from vibebot.scan.index.resolver import define, lineage
from vibebot.scan.index.signatures import arity, call_problem, is_known_decorator, is_widened, kept
from vibebot.scan.index.standard_library import VALUE_TYPES
from vibebot.scan.index.symbol_changes import Changed
from vibebot.scan.index.symbols import Class, Symbol, as_class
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
_CONSTRUCTORS = ("__init__", "__new__")
# A pydantic model takes its fields as arguments, as ty believes, unless it says one of these.
_OTHER_ARGUMENTS = re.compile(r"alias|(model|root)_validator|class Config|extra")
_DECORATED = re.compile(
    r"@(?!property|staticmethod|classmethod|pytest).*\n(?:[ \t]*@.*\n)*[ \t]*(?:async )?def (\w+)"
)


def problem(case: Case) -> tuple[str, list[str]] | None:
    """The code and the parameters at fault, unless the call's arguments are unclear."""
    call, code, words = case.call, case.found.code, case.found.parameters
    if call is None or not isinstance(call.func, ast.Name | ast.Attribute):
        return None
    if code == "no-matching-overload":  # Of its many causes, only a keyword is sure to be a crash.
        known = case.found.keywords
        words = [k.arg for k in call.keywords if k.arg and known is not None and k.arg not in known]
        return ("unknown-argument", words[:1]) if words else None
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
    if case.found.union:  # as where platforms differ
        return None
    if name := libraries.outside_name(case, call.func):
        question, is_exact = Question((name[0],), tuple(name[1:])), True
    elif method[1:] == (last_name(call.func),):
        question = libraries.about_kind(case, *method)
        is_exact = method[0] in VALUE_TYPES and case.is_evident(receiver)
    else:
        return at.rated("inferred")
    # The object may be one of the project's, with a method of its own.
    is_own = (
        not is_exact and dotted(receiver) != "super" and case.head.mentioning([f"def {method[1]}("])
    )
    question = question._replace(
        arguments=_arguments(call), proves="nothing" if is_own else "crash"
    )
    return libraries.rated(case, at, question, "certain" if is_exact else "inferred")


def of_project(case: Case, _: Finding) -> Finding | None:
    call, at = _described(case, BAD_CALL)
    if cls := _class_called(case, call):
        return _of_constructor(case, call, at, cls)
    callee = callee_of(case.scan, case.path, call)
    if callee is None or case.found.union:
        return at.rated("inferred") if callee is None and not case.found.union else None
    function, owner = callee.function, callee.owner
    if not all(map(is_known_decorator, decorators(function))):
        return None  # A decorator may change the signature, whatever its annotations claim.
    at = replace(at, subjects=(callee.subject,))
    if owner is None:
        question = about_module(case.head, callee.path, function.name)
    else:
        # The receiver's own class is asked, since a subclass may have had the method replaced.
        owner = exact_class(case.head, case.path, getattr(call.func, "value", call)) or owner
        question = about_class(case.head, owner, function.name)
        question = question if callee.bound else question._replace(on="object")
    at = replace(at, question=question._replace(arguments=_arguments(call)))
    is_fellow = function.name in _CONSTRUCTORS and _has_fellow_bases(case)
    if is_fellow or any(arity(rival) != arity(function) for rival in callee.rivals):
        return at if _is_reshaped(case, at) else None
    return _unproven(at) if owner and is_remade(lineage(case.head, [owner])) else at


def became_property(case: Case) -> bool:
    """A call left over from when a property was a method."""
    callee = case.operands[0]
    found = case.scan.alteration(case.subjects(callee)) if type(callee) is ast.Attribute else None
    return bool(found and found.new and "property" in " ".join(decorators(found.new)))


def of_property(case: Case, at: Finding) -> Finding:
    return replace(at, message=f"`{at.name}` is a property, and its value cannot be called.")


def unseen_misfits(scan: Scan) -> Iterator[Finding]:
    """ty sees only a decorator's wrapper, which takes anything, and no untyped object's method."""
    said = {
        (found.path, found.line)
        for found in scan.checker.diagnostics(scan.head, scan.code)
        if found.code in PROBLEMS
    }
    changed = calls_of_changed(scan, lambda old, new: not is_widened(old, new))
    for call in (*changed, *new_calls(scan, _DECORATED, _may_not_fit)):
        lines = range(call.node.lineno, (call.node.end_lineno or 0) + 1)
        if not any((call.path, line) in said for line in lines):
            yield from filter(None, [_unseen_misfit(scan, call)])


def _may_not_fit(call: Found, function: Function) -> bool:
    is_method = own_name(function) in ("self", "cls")
    return bool(function.decorator_list and call_problem(function, call[2], is_method))


def _unseen_misfit(scan: Scan, call: Call) -> Finding | None:
    path, function, bound, owner, rivals = call.callee
    fault = call_problem(function, call.node, bound)
    fits = (isinstance(r, Function) and not call_problem(r, call.node, bound) for r in rivals)
    if not fault or any(fits) or (call.old and call_problem(call.old, call.node, bound)):
        return None
    is_clear = kept(scan.head, path, function).arguments and not is_remade([owner] if owner else [])
    if is_clear and call.certainty == "certain":
        is_wrapped = not all(map(is_known_decorator, decorators(function)))
        rule = BAD_WRAPPED_CALL if is_wrapped else BAD_CALL
    elif call.old and decorators(call.old) == decorators(function) and owner:
        rule = STALE_CALL
    else:
        return None
    name, place = (
        last_name(call.node),
        read_module(scan.head, call.path).last_name_start(call.node.func),
    )
    return replace(rule.at(call.path, *place, f"`{name}` {fault}.", name), cause=call.cause)


def _described(case: Case, rule: Rule) -> tuple[ast.Call, Finding]:
    """On the keyword at fault, or else on the callee's name."""
    call, fault = case.call, problem(case)
    assert call and fault
    code, words = fault
    listed = ", ".join(f"`{word}`" for word in words)
    at = replace(case.at(rule, call), details=(code,))
    at = replace(at, message=f"`{at.name}` {PROBLEMS[code].format(listed)}.")
    if keyword := next((each for each in call.keywords if [each.arg] == words), None):
        line, column = case.module.start(keyword)
        at = replace(at, line=line, column=column, name=words[0])
    return call, at


def _class_called(case: Case, call: ast.Call) -> Class | None:
    if ast.unparse(call.func) in ("cls", "type(self)", "self.__class__"):
        around = (scope for scope in case.site.scopes() if isinstance(scope, ast.ClassDef))
        return next((Class(case.path, node) for node in around), None)
    return as_class(case.head, define(case.head, case.path, call.func))


def _of_constructor(case: Case, call: ast.Call, at: Finding, cls: Class) -> Finding | None:
    head, family = case.head, lineage(case.head, [cls])
    makers = [m for kin in family for name in _CONSTRUCTORS for m in kin.members.get(name, ())]
    if any(not isinstance(m, Function) or m.decorator_list for m in makers) or case.found.union:
        return None
    subjects = (
        (kin.path, kin.name + end) for kin in family for end in (".__init__", ".__new__", "")
    )
    question = about_class(head, cls)._replace(arguments=_arguments(call))
    at = replace(at, subjects=tuple(subjects), question=question)
    if not isinstance(define(head, case.path, call.func), Symbol) and descendants(head, [cls]):
        return at if _is_reshaped(case, at) else None  # `cls` may be any of them.
    if outside_bases(head, family) == {"pydantic.BaseModel"} and not makers:
        is_plain = not _OTHER_ARGUMENTS.search(" ".join(ast.unparse(kin.node) for kin in family))
        return replace(at, question=None) if is_plain else None
    is_inherited = not makers and any(has_foreign_base(head, kin) for kin in family)
    if is_inherited or is_remade(family):
        return _unproven(at).rated("inferred" if case.found.callee else "doubtful")
    return at


def _has_fellow_bases(case: Case) -> bool:
    """Whether `super()` may lead to a class beside this one's own bases."""
    around = [Class(case.path, s) for s in case.site.scopes() if isinstance(s, ast.ClassDef)][:1]
    return any(len(heir.node.bases) > 1 for heir in descendants(case.head, around))


def _is_reshaped(case: Case, at: Finding) -> bool:
    found = case.scan.alteration(at.subjects)
    return found is not None and bool(found.changed & (Changed.SHAPE | Changed.GONE))


def _unproven(at: Finding) -> Finding:
    question = at.question and at.question._replace(proves="crash")
    return replace(at, certainty="likely", question=question)


def _arguments(call: ast.Call) -> tuple[int, tuple[str, ...]]:
    return len(call.args), tuple(keyword.arg for keyword in call.keywords if keyword.arg)


_FIX = fixer("calls.bad_call")
BAD_CALL = Rule("bad-call", in_scan=unseen_misfits, raises=("TypeError",), fix=_FIX, rank=4)
BAD_WRAPPED_CALL = Rule("bad-wrapped-call", in_scan=unseen_misfits, fix=_FIX, rank=5)
STALE_CALL = Rule("stale-call", "warning", in_scan=unseen_misfits, repair="none")
