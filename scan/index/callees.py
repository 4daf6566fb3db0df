"""The functions that a call can run, found by following its receiver back to a class.

A rule asks this to confirm what ty inferred, since an annotation or a union can mislead ty.
"""

import ast
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from vibebot.scan.index.classes import descendants, has_foreign_base, remakers
from vibebot.scan.index.import_graph import reached
from vibebot.scan.index.module import read_module
from vibebot.scan.index.nodes import Binding, Function, decorators, dotted, last_name
from vibebot.scan.index.resolver import define, define_member, lineage
from vibebot.scan.index.results import literal_kind, returned, yielded
from vibebot.scan.index.signatures import initializer, kept
from vibebot.scan.index.symbols import Class, Symbol, as_class
from vibebot.scan.index.variables import bindings_of, reaching
from vibebot.scan.source.codebase import Codebase, is_test_file

_MAX_STEPS = 6
_MOST_FILES = 100
_MOST_READ = 20
_INTERCEPTORS = frozenset(["__getattribute__", "__init_subclass__", "__new__"])


class Instance(NamedTuple):
    """An object of the class or, unless `exact`, of any subclass."""

    cls: Class
    exact: bool = False

    def classes(self, codebase: Codebase) -> list[Class]:
        return [self.cls, *([] if self.exact else descendants(codebase, [self.cls]))]

    def suppliers(self, codebase: Codebase, name: str) -> list[Class]:
        """Its `classes`; of a base that is used everywhere, those that may redefine `name`.

        Empty if there are too many of those to read.
        """
        if self.exact or len(codebase.mentioning([self.cls.name])) <= _MOST_FILES:
            return self.classes(codebase)
        paths = codebase.mentioning([f"def {name}(", f"{name} =", f"{name}:"])
        if len(paths) > _MOST_READ:
            return []
        near = (Class(path, node) for path in paths for node in read_module(codebase, path).classes)
        return [self.cls, *(cls for cls in near if self.cls in lineage(codebase, [cls])[1:])]


class Callee(NamedTuple):
    """Python supplies the first argument if it is `bound`."""

    path: str
    function: Function
    bound: bool = False


def subjects(codebase: Codebase, found: Iterable[Callee]) -> tuple[tuple[str, str], ...]:
    """Their keys among the symbol changes."""
    names = ((path, read_module(codebase, path).qualified(node)) for path, node, _ in found)
    return tuple((path, ".".join(name.split(".")[-2:])) for path, name in names)


def give_result(codebase: Codebase, found: Iterable[Callee]) -> bool:
    """Whether what these functions return is what a call of them gives."""
    return all(f.name != "__init__" and kept(codebase, path, f).result for path, f, _ in found)


def callees(codebase: Codebase, path: str, call: ast.Call) -> list[Callee]:
    """The function, or the method and then its overrides, or `__init__`. Empty if unsure."""
    func, meaning = call.func, define(codebase, path, call.func)
    if not isinstance(func, ast.Name | ast.Attribute):
        return []
    if cls := as_class(codebase, meaning):
        written = initializer(cls.node)
        found = Callee(cls.path, written, True) if written else method(codebase, cls, "__init__")
        return [found] if found else []
    if isinstance(meaning, Symbol) and isinstance(node := meaning.node(codebase), Function):
        return [Callee(meaning.path, node, "classmethod" in decorators(node))]
    owner = instance_of(codebase, path, func.value) if isinstance(func, ast.Attribute) else None
    if owner is None:
        return []
    if dotted(getattr(func, "value", func)) == "super":
        every = [method(codebase, owner.cls, last_name(func), inherited=True)]
    else:
        name = last_name(func)
        every = [method(codebase, cls, name) for cls in owner.suppliers(codebase, name)]
    return [] if None in every else list(dict.fromkeys(filter(None, every)))


def result_makers(codebase: Codebase, path: str, call: ast.Call) -> list[Callee]:
    """The callees, if what they return is what the call gives.

    Only for a call that ty knows the type of: where we cannot tell the receiver's class, this
    gives every method of that name which the file can reach.
    """
    found = callees(codebase, path, call)
    if not found and isinstance(func := call.func, ast.Attribute):
        is_open = not define(codebase, path, func) and not instance_of(codebase, path, func.value)
        found = list(namesakes(codebase, path, func.attr)) if is_open else []
    return found if give_result(codebase, found) else []


def namesakes(codebase: Codebase, path: str, name: str) -> Iterator[Callee]:
    """The functions and methods of this name in the files that `path` reaches."""
    for file in reached(codebase, [path]):
        if f"def {name}(" in codebase.text(file):
            nodes = read_module(codebase, file).statements
            yield from (
                Callee(file, n) for n in nodes if isinstance(n, Function) and n.name == name
            )


def method(codebase: Codebase, cls: Class, name: str, *, inherited: bool = False) -> Callee | None:
    """What an instance of exactly this class runs; with `inherited`, what `super()` runs."""
    family = lineage(codebase, [cls])
    if any(any(remakers(kin)) or _INTERCEPTORS & kin.members.keys() for kin in family):
        return None
    for kin in family[inherited:]:
        if found := [b for b in kin.members.get(name, ()) if "overload" not in decorators(b)]:
            node = found[0]
            if len(found) > 1 or not isinstance(node, Function):
                return None
            return Callee(kin.path, node, "staticmethod" not in decorators(node))
        if has_foreign_base(codebase, kin):
            return None
    return None


def instance_of(codebase: Codebase, path: str, node: ast.AST, steps: int = 0) -> Instance | None:
    """The project's class that an expression is an instance of, if its source plainly says so."""
    module = read_module(codebase, path)
    if steps > _MAX_STEPS:
        return None
    if own := module.site(node).own_class():
        return Instance(Class(path, own))
    if isinstance(node, ast.Name) and type(given := reaching(module, node)) is ast.arg:
        if given.annotation is None:
            return _from_fixture(codebase, path, given, steps + 1)
        return _annotated(codebase, path, given.annotation)
    if isinstance(node, ast.Call):
        return _made_by(codebase, path, node, steps + 1)
    if isinstance(node, ast.Name | ast.Attribute):
        each = {
            _bound_to(codebase, *found, steps + 1) for found in sources(codebase, path, node, steps)
        }
        return each.pop() if len(each) == 1 else None
    return None


def sources(
    codebase: Codebase, path: str, node: ast.Name | ast.Attribute, steps: int = 0
) -> list[tuple[str, ast.AST]]:
    """With its file, each statement that gives a variable or an attribute a value but None."""
    module = read_module(codebase, path)
    found: list[tuple[str, Binding]] = []
    if isinstance(node, ast.Name) and module.site(node).is_local(node.id):
        latest = reaching(module, node)
        found = [(path, binding) for binding in ([latest] if latest else bindings_of(module, node))]
    elif isinstance(meaning := define(codebase, path, node), Symbol) and not meaning.owner.name:
        found = [(meaning.path, binding) for binding in meaning.bindings(codebase)]
    elif isinstance(node, ast.Attribute):
        owner = instance_of(codebase, path, node.value, steps + 1)
        is_own = owner and any(node.attr in kin.members for kin in lineage(codebase, [owner.cls]))
        family = lineage(codebase, owner.suppliers(codebase, node.attr) if owner and is_own else [])
        found = [
            (kin.path, binding) for kin in family for binding in kin.members.get(node.attr, ())
        ]
    statements = (
        (p, read_module(codebase, p).parent(b) if type(b) is ast.Name else b) for p, b in found
    )
    return [(file, each) for file, each in statements if not _assigns_none(each)]


def value_of(statement: ast.AST) -> ast.expr | None:
    """The value of a plain assignment, which unpacks nothing."""
    match statement:
        case ast.Assign([ast.Name() | ast.Attribute()], value) | ast.AnnAssign(value=value):
            return value
    return None


def _assigns_none(statement: ast.AST) -> bool:
    return isinstance(statement, ast.Assign) and literal_kind(statement.value) == "None"


def _bound_to(codebase: Codebase, path: str, statement: ast.AST, steps: int) -> Instance | None:
    if isinstance(statement, ast.AnnAssign):
        return _annotated(codebase, path, statement.annotation)
    value = value_of(statement)
    return instance_of(codebase, path, value, steps) if value else None


def _made_by(codebase: Codebase, path: str, call: ast.Call, steps: int) -> Instance | None:
    meaning = define(codebase, path, call.func) if not isinstance(call.func, ast.Call) else ""
    if cls := as_class(codebase, meaning):
        return Instance(cls, exact=True)
    factory = meaning.node(codebase) if isinstance(meaning, Symbol) else None
    if not isinstance(factory, ast.FunctionDef) or not kept(codebase, meaning[0], factory).result:
        return None
    made = {instance_of(codebase, meaning[0], value, steps) for value in returned(factory)}
    return (made.pop() if len(made) == 1 else None) or _annotated(
        codebase, meaning[0], factory.returns
    )


def _from_fixture(codebase: Codebase, path: str, parameter: ast.arg, steps: int) -> Instance | None:
    """What pytest passes to a test from the nearest fixture of the parameter's name."""
    test = read_module(codebase, path).site(parameter).scope
    is_test = isinstance(test, Function) and test.name.startswith("test") and is_test_file(path)
    if not is_test or parameter.arg in " ".join(
        map(ast.unparse, getattr(test, "decorator_list", ()))
    ):
        return None
    for file in (path, *conftests(codebase, path)):
        if count := codebase.text(file).count(f"def {parameter.arg}("):
            fixture = Symbol(file, parameter.arg).node(codebase)
            if (
                count > 1
                or not isinstance(fixture, Function)
                or "fixture" not in decorators(fixture)
            ):
                return None
            given = [*returned(fixture), *yielded(fixture)]
            return instance_of(codebase, file, given[0], steps) if len(given) == 1 else None
    return None


def conftests(codebase: Codebase, path: str) -> list[str]:
    """Those that apply to a file, nearest first."""
    folders = ["", *(path[: slash.end()] for slash in re.finditer("/", path))]
    paths = (f"{folder}conftest.py" for folder in reversed(folders))
    return [conftest for conftest in paths if conftest in codebase.snapshot.files]


def _annotated(codebase: Codebase, path: str, hint: ast.expr | None) -> Instance | None:
    match hint:
        case ast.BinOp(inner, ast.BitOr(), ast.Constant(None)):
            return _annotated(codebase, path, inner)
        case ast.Subscript(head, inner) if last_name(head) == "Optional":
            return _annotated(codebase, path, inner)
        case ast.Constant(str(name)) if name.isidentifier():
            cls = as_class(codebase, define_member(codebase, Symbol(path), name))
        case _:
            cls = as_class(codebase, define(codebase, path, hint)) if hint else None
    return Instance(cls) if cls else None
