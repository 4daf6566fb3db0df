"""bad-call: arguments that do not fit a function, method or constructor of the project."""

import ast
import re
from dataclasses import replace
from typing import NamedTuple

from vibebot.scan.checker.annotations import made_class
from vibebot.scan.checker.diagnostic import Diagnostic, Kind
from vibebot.scan.checker.export import reached
from vibebot.scan.checker.sites import call_site
from vibebot.scan.filters import expected
from vibebot.scan.fixes import calls as fixes
from vibebot.scan.index.callees import namesakes
from vibebot.scan.index.classes import (
    descendants,
    has_foreign_base,
    is_pydantic_model,
    is_rebuilt,
    remakers,
)
from vibebot.scan.index.module import Module, read_module
from vibebot.scan.index.nodes import Function, decorators, last_name, scope_names
from vibebot.scan.index.resolver import define, lineage
from vibebot.scan.index.signatures import arity, is_known_decorator
from vibebot.scan.index.site import Site
from vibebot.scan.index.symbols import Class, Symbol, as_class, named
from vibebot.scan.question import Question
from vibebot.scan.rule import Rule
from vibebot.scan.source.codebase import Codebase
from vibebot.scan.suspect import Subject, Suspect, about_class, about_module, unconfirmed

_CONSTRUCTORS = ("__init__", "__new__")
PROBLEMS = {
    Kind.MISSING_ARGUMENT: "is called without {}",
    Kind.UNKNOWN_KEYWORD: "has no parameter {}",
    Kind.TOO_MANY_ARGUMENTS: "is given too many positional arguments",
    Kind.ARGUMENT_TWICE: "is given {} twice",
    Kind.POSITIONAL_AS_KEYWORD: "takes {} only by position",
}


class _Callee(NamedTuple):
    subjects: tuple[Subject, ...]
    doubtful: bool
    question: Question | None = None


class Misfit(NamedTuple):
    site: Site
    call: ast.Call
    suspect: Suspect


def bad_call(codebase: Codebase, module: Module, found: Diagnostic) -> Suspect | None:
    wrong = misfit(BAD_CALL, module, found)
    callee = wrong and _callee(codebase, found, wrong.site, wrong.call)
    if wrong is None or callee is None:
        return None
    question = callee.question and callee.question._replace(arguments=arguments_of(wrong.call))
    finding = replace(wrong.suspect.finding, question=question)
    classes = (
        cls
        for path, name in callee.subjects
        for cls in named(codebase, [path], name.partition(".")[0])
    )
    is_unsure = any(map(is_rebuilt, lineage(codebase, classes)))
    return replace(
        wrong.suspect,
        finding=unconfirmed(finding) if is_unsure else finding,
        subjects=callee.subjects,
        doubtful=callee.doubtful or expected.depends_on_environment(wrong.site),
    )


def misfit(rule: Rule, module: Module, found: Diagnostic) -> Misfit | None:
    """The call that ty objects to, unless its arguments are unclear or the failure is meant."""
    site = call_site(module, found)
    if site is None or not isinstance(call := site.node, ast.Call):
        return None
    kind, words = found.kind, found.parameters
    if kind is Kind.NO_OVERLOAD:  # Of its many causes, only a keyword is sure to be a crash.
        known, kind = found.keywords, Kind.UNKNOWN_KEYWORD
        words = [
            k.arg for k in call.keywords if k.arg and known is not None and k.arg not in known
        ][:1]
    unpacks = any(isinstance(a, ast.Starred) for a in call.args)
    unpacks |= kind is Kind.MISSING_ARGUMENT and any(not k.arg for k in call.keywords)
    if (
        (not words if kind is Kind.UNKNOWN_KEYWORD else unpacks)
        or not isinstance(call.func, ast.Name | ast.Attribute)
        or not expected.is_meant_to_work(module, site, ("TypeError",))
    ):
        return None
    name = last_name(call.func)
    message = f"`{name}` {PROBLEMS[kind].format(', '.join(f'`{word}`' for word in words))}."
    at, detail = rule.at(found.path, *module.last_name_start(call.func), message, name), kind.name
    if keyword := next((k for k in call.keywords if [k.arg] == words), None):
        at = rule.at(found.path, *module.start(keyword), message, words[0])
        detail += f" {words[0]}"
    return Misfit(site, call, Suspect(at, detail=detail))


def arguments_of(call: ast.Call) -> tuple[int, tuple[str, ...]]:
    return len(call.args), tuple(keyword.arg for keyword in call.keywords if keyword.arg)


def called_property(codebase: Codebase, module: Module, found: Diagnostic) -> Suspect | None:
    """A call left over from when a property was a method. Only the diff can show that it was."""
    site = call_site(module, found)
    callee = getattr(site.node, "func", None) if site else None
    if not (site and isinstance(callee, ast.Attribute)) or expected.is_expected(
        site, ("TypeError",)
    ):
        return None
    name = callee.attr
    getter = re.compile(rf"property\s+def {name}\(")
    homes = (path for path in reached(codebase, [found.path]) if getter.search(codebase.text(path)))
    subjects = tuple(
        (path, f"{owner.name}.{name}")
        for path in homes
        for owner in read_module(codebase, path).classes
        if name in Class(path, owner).members
    )
    message = f"`{name}` is a property, and its value cannot be called."
    finding = BAD_CALL.at(found.path, *module.last_name_start(callee), message, name)
    return Suspect(finding, subjects, doubtful=True)


def _callee(codebase: Codebase, found: Diagnostic, site: Site, call: ast.Call) -> _Callee | None:
    meaning = define(codebase, found.path, call.func)
    if cls := as_class(codebase, meaning):
        return _constructor(codebase, cls, doubtful=False)
    around = [Class(found.path, s) for s in site.scopes() if isinstance(s, ast.ClassDef)][:1]
    if around and ast.unparse(call.func) in ("cls", "type(self)", "self.__class__"):
        return _constructor(codebase, around[0], doubtful=bool(descendants(codebase, around)))
    place = found.signature
    defined = meaning.node(codebase) if isinstance(meaning, Symbol) else None
    if isinstance(defined, Function):
        place = meaning[0], defined.lineno
    declared = _sole_function(codebase, *place) if place else None
    if place is None or declared is None:
        return None
    function, scope = declared
    is_by_name = last_name(call.func) == function.name
    if not isinstance(scope, ast.ClassDef):
        is_direct = is_by_name or defined is function
        question = about_module(codebase, place[0], function.name)
        return _Callee(((place[0], function.name),), not is_direct, question)
    is_exact = made_class(codebase, found.path, site, getattr(call.func, "value", call.func))
    has_rival = not is_exact and _has_rival(
        codebase, found.path, Class(place[0], scope), function, around
    )
    # The receiver's own class is asked, since a subclass may have had the method replaced.
    cls = is_exact or Class(place[0], scope)
    receiver = getattr(call.func, "value", call.func)
    is_on_class = as_class(codebase, define(codebase, found.path, receiver)) and not isinstance(
        receiver, ast.Call
    )
    question = about_class(codebase, cls, function.name)
    question = question._replace(on="object") if is_on_class else question
    subjects = ((place[0], f"{scope.name}.{function.name}"),)
    return _Callee(subjects, has_rival or not is_by_name, question)


def _sole_function(codebase: Codebase, path: str, line: int) -> tuple[Function, ast.AST] | None:
    """The function at this line, with its scope, if its signature is sure to be the one called."""
    for site in reversed(list(read_module(codebase, path).on_line(line))):
        if isinstance(function := site.node, Function):
            is_sole = len(scope_names(site.scope).get(function.name, ())) == 1
            return (function, site.scope) if is_sole and not _is_remade(function) else None
    return None


def _constructor(codebase: Codebase, cls: Class, *, doubtful: bool) -> _Callee | None:
    family = lineage(codebase, [cls])
    for member in family:
        if any(remakers(member)):
            return None
        methods = [m for name in _CONSTRUCTORS for m in member.members.get(name, ())]
        if any(not isinstance(m, Function) or _is_remade(m) for m in methods) or len(methods) > 2:
            return None
    if "__init__" not in cls.members and any(has_foreign_base(codebase, kin) for kin in family):
        # ty derives a pydantic model's arguments from its fields, but a validator may supply one.
        text = " ".join(ast.unparse(kin.node) for kin in family)
        if not is_pydantic_model(codebase, family) or re.search("(model|root)_validator", text):
            return None
    names = (".__init__", ".__new__", "")
    subjects = tuple((member.path, member.name + name) for member in family for name in names)
    return _Callee(subjects, doubtful, about_class(codebase, cls)._replace(on="object"))


def _is_remade(function: Function) -> bool:
    """A decorator may change the signature, whatever its annotations claim."""
    return not all(map(is_known_decorator, decorators(function)))


def _has_rival(
    codebase: Codebase, caller: str, cls: Class, method: Function, around: list[Class]
) -> bool:
    """Whether the receiver could be of a class whose method of this name takes other arguments."""
    heirs = descendants(codebase, around if method.name in _CONSTRUCTORS else [cls])
    if method.name in _CONSTRUCTORS:
        return any(len(heir.node.bases) > 1 for heir in heirs)
    others = [m for heir in lineage(codebase, heirs) for m in heir.members.get(method.name, ())]
    others += [] if around else [n.function for n in namesakes(codebase, caller, method.name)]
    return any(arity(other) != arity(method) for other in others)


BAD_CALL = Rule(
    "bad-call",
    from_checker={Kind.NOT_CALLABLE: called_property, **dict.fromkeys(PROBLEMS, bad_call)},
    inferred=True,
    fix=fixes.bad_call,
    rank=4,
)
