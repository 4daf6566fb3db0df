"""bad-call: arguments that do not fit a function, method or constructor of the project."""

import ast
import re
from dataclasses import replace
from typing import NamedTuple

from vibebot.scan.checker.annotations import made_class
from vibebot.scan.checker.diagnostic import Diagnostic, Kind
from vibebot.scan.checker.export import reached
from vibebot.scan.filters import expected
from vibebot.scan.fixes import calls as fixes
from vibebot.scan.index.classes import descendants, has_foreign_base, remakers
from vibebot.scan.index.module import Module, read_module
from vibebot.scan.index.nodes import Function, last_name, scope_names
from vibebot.scan.index.resolver import define, lineage
from vibebot.scan.index.site import Site
from vibebot.scan.index.symbols import Class, Symbol, as_class
from vibebot.scan.rule import Rule
from vibebot.scan.source.codebase import Codebase
from vibebot.scan.suspect import Subject, Suspect

_KEEPS_SIGNATURE = re.compile(
    r"(static|class|abstract)method|override|final|(lru_)?cache|(async)?contextmanager"
)
_CONSTRUCTORS = ("__init__", "__new__")
_PROBLEMS = {
    Kind.MISSING_ARGUMENT: "is called without {}",
    Kind.UNKNOWN_KEYWORD: "has no parameter {}",
    Kind.TOO_MANY_ARGUMENTS: "is given too many positional arguments",
    Kind.ARGUMENT_TWICE: "is given {} twice",
    Kind.POSITIONAL_AS_KEYWORD: "takes {} only by position",
}


class _Callee(NamedTuple):
    subjects: tuple[Subject, ...]
    doubtful: bool


def bad_call(codebase: Codebase, module: Module, found: Diagnostic) -> Suspect | None:
    site = _site(module, found)
    if site is None or not isinstance(call := site.node, ast.Call):
        return None
    unpacks = any(isinstance(a, ast.Starred) for a in call.args)
    unpacks |= found.kind is Kind.MISSING_ARGUMENT and any(not k.arg for k in call.keywords)
    if (
        (unpacks and found.kind is not Kind.UNKNOWN_KEYWORD)
        or not isinstance(call.func, ast.Name | ast.Attribute)
        or _is_patched(site, last_name(call.func))
        or expected.is_for_type_checkers(module, site)
        or expected.is_expected(site, ("TypeError",))
    ):
        return None
    callee = _callee(codebase, found, site, call)
    if callee is None:
        return None
    words = found.parameters
    problem = _PROBLEMS[found.kind].format(", ".join(f"`{word}`" for word in words))
    name = last_name(call.func)
    at = BAD_CALL.at(found.path, *module.last_name_start(call.func), "", name)
    detail = found.kind.name
    if keyword := next((k for k in call.keywords if [k.arg] == words), None):
        line, column = module.start(keyword)
        at, detail = replace(at, line=line, column=column, name=words[0]), f"{detail} {words[0]}"
    doubtful = callee.doubtful or expected.depends_on_environment(site)
    finding = replace(at, message=f"`{name}` {problem}.")
    return Suspect(finding, callee.subjects, doubtful, detail=detail)


def called_property(codebase: Codebase, module: Module, found: Diagnostic) -> Suspect | None:
    """A call left over from when a property was a method. Only the diff can show that it was."""
    site = _site(module, found)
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


def _site(module: Module, found: Diagnostic) -> Site | None:
    """ty points at the argument at fault or, with no such one, at the whole call."""

    def is_meant(part: ast.expr | ast.keyword) -> bool:
        if found.column:
            return (module.start(part), module.end(part)) == ((found.line, found.column), found.end)
        return (part.lineno, part.end_lineno) == (found.line, found.end[0])

    whole = around = None
    for site in module.on_line(found.line):
        if isinstance(call := site.node, ast.Call):
            if is_meant(call) and (not whole or last_name(call.func) in found.names):
                whole = site
            if any(map(is_meant, call.args)) or any(map(is_meant, call.keywords)):
                around = site
    return whole if found.spans_call else around or whole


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
        return _Callee(((place[0], function.name),), doubtful=not is_direct)
    is_exact = made_class(codebase, found.path, site, getattr(call.func, "value", call.func))
    has_rival = not is_exact and _has_rival(
        codebase, found.path, Class(place[0], scope), function, around
    )
    return _Callee(((place[0], f"{scope.name}.{function.name}"),), has_rival or not is_by_name)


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
        return None
    names = (".__init__", ".__new__", "")
    subjects = tuple((member.path, member.name + name) for member in family for name in names)
    return _Callee(subjects, doubtful)


def _is_patched(site: Site, name: str) -> bool:
    """Whether the test around the call puts a mock in the callee's place."""
    target = re.compile(rf"(patch[.\w]*|setattr)\(.*[.']({name}|__init__)'")
    return any(target.search(ast.unparse(scope)) for scope in site.scopes()[:1])


def _is_remade(function: Function) -> bool:
    """A decorator may change the signature, whatever its annotations claim."""
    return not all(_KEEPS_SIGNATURE.fullmatch(last_name(mark)) for mark in function.decorator_list)


def _has_rival(
    codebase: Codebase, caller: str, cls: Class, method: Function, around: list[Class]
) -> bool:
    """Whether the receiver could be of a class whose method of this name takes other arguments."""
    heirs = descendants(codebase, around if method.name in _CONSTRUCTORS else [cls])
    if method.name in _CONSTRUCTORS:
        return any(len(heir.node.bases) > 1 for heir in heirs)
    others = [m for heir in lineage(codebase, heirs) for m in heir.members.get(method.name, ())]
    for path in reached(codebase, [caller]) if not around else ():
        if f"def {method.name}(" in codebase.text(path):
            every = read_module(codebase, path).statements
            others += [n for n in every if isinstance(n, Function) and n.name == method.name]
    return any(_parameters(other) != _parameters(method) for other in others)


def _parameters(node: object) -> list[str]:
    arguments = ast.walk(node.args) if isinstance(node, Function) else ()
    defaults = len(node.args.defaults) if isinstance(node, Function) else 0
    return [*(arg.arg for arg in arguments if isinstance(arg, ast.arg)), str(defaults)]


BAD_CALL = Rule(
    "bad-call",
    from_checker={Kind.NOT_CALLABLE: called_property, **dict.fromkeys(_PROBLEMS, bad_call)},
    inferred=True,
    fix=fixes.bad_call,
    rank=4,
)
