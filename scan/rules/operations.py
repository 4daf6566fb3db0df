"""bad-operation: a value of a sure type is called, indexed, added or raised, and cannot be."""

import ast
import re

from vibebot.scan.checker.diagnostic import Diagnostic, Kind
from vibebot.scan.checker.sites import operands, site_of
from vibebot.scan.filters import expected
from vibebot.scan.index.callees import result_makers, subjects
from vibebot.scan.index.kinds import BUILT_IN, kind_of
from vibebot.scan.index.module import Module
from vibebot.scan.index.nodes import bare, last_name
from vibebot.scan.index.resolver import define
from vibebot.scan.index.site import Site
from vibebot.scan.index.symbols import Symbol
from vibebot.scan.index.variables import assigned, reaching
from vibebot.scan.rule import Rule
from vibebot.scan.source.codebase import Codebase
from vibebot.scan.suspect import Subject, Suspect

_CANNOT = {
    Kind.NOT_CALLABLE: "cannot be called",
    Kind.NOT_ITERABLE: "cannot be looped over or unpacked in this way",
    Kind.NOT_SUBSCRIPTABLE: "cannot be indexed in this way",
    Kind.BAD_CONTEXT_MANAGER: "cannot be used in this kind of `with`",
    Kind.BAD_OPERATOR: "cannot be used with this operator",
    Kind.BAD_RAISE: "cannot be raised",
    Kind.BAD_EXCEPT: "cannot be caught",
    Kind.BAD_ASSIGNMENT: "cannot have its items assigned",
    Kind.WRONG_ARGUMENT: "cannot be used here",
    Kind.NO_OVERLOAD: "of numbers cannot be joined as text",
    Kind.NOT_AWAITABLE: "cannot be awaited",
}
_STRICT_BUILTINS = ("builtins.len", "builtins.range", "builtins.enumerate", "builtins.abs")
_PLAIN_MODULES = ("asyncio", "threading", "time", "datetime", "os", "math", "random", "uuid")
_OF_NUMBERS = re.compile(r"(list|set|List|Set)\[(int|float)\]")
_CONTAINERS = frozenset(["list", "tuple", "dict", "set", "frozenset", "dict view"])
_ERRORS = ("TypeError", "AttributeError")


def bad_operation(codebase: Codebase, module: Module, found: Diagnostic) -> Suspect | None:
    path, site = found.path, None if found.is_about_union else site_of(module, found)
    nodes = _at_fault(codebase, module, found, site) if site else []
    if site is None or not nodes or _is_in_type(site):
        return None
    kinds = [kind_of(codebase, path, n) or _from_stdlib(codebase, module, found, n) for n in nodes]
    is_another_rules = "coroutine" in kinds or ("None" in kinds) != found.is_about_none
    if not all(kinds) or is_another_rules or not expected.is_meant_to_work(module, site, _ERRORS):
        return None
    if found.kind is Kind.BAD_OPERATOR and _may_support(found, site.node, kinds):
        return None
    at = bare(nodes[0]) if isinstance(nodes[0], ast.Call) else nodes[0]
    assert isinstance(at, ast.expr)
    name = last_name(at) if isinstance(at, ast.Name | ast.Attribute) else ""
    things = " and ".join(_with_article(kind) for kind in kinds)
    message = f"{things[0].upper()}{things[1:]} {_CANNOT[found.kind]}."
    finding = BAD_OPERATION.at(path, *module.last_name_start(at), message, name)
    causes = tuple(s for node in nodes for s in _subjects(codebase, module, path, node))
    doubtful = expected.depends_on_environment(site)
    return Suspect(finding, causes, doubtful, detail=f"{found.kind.value} {finding.name}")


def _at_fault(codebase: Codebase, module: Module, found: Diagnostic, site: Site) -> list[ast.expr]:
    """Of the assignments and arguments that ty dislikes, only a few kinds raise."""
    node, path = site.node, found.path
    match found.kind, node, site.parents[0]:
        case Kind.BAD_ASSIGNMENT, ast.Subscript(whole), _:
            return [whole] if found.is_about_item_assignment else []
        case Kind.WRONG_ARGUMENT, _, ast.Subscript(whole, index) if found.is_about_indexing:
            is_sequence = kind_of(codebase, path, whole) in ("list", "str", "tuple", "bytes")
            return [whole, index] if is_sequence else []
        case Kind.WRONG_ARGUMENT, ast.expr(), ast.Call(function):
            is_strict = define(codebase, path, function) in _STRICT_BUILTINS
            is_hinted = isinstance(node, ast.Name) and kind_of(codebase, path, node) == "float"
            return [node] if is_strict and not is_hinted else []  # an int passes for a `float`
        case Kind.NOT_ITERABLE, ast.expr(), ast.For(ast.Tuple()) | ast.comprehension(ast.Tuple()):
            # This is about the items, and what a loose annotation says of those is often wrong.
            is_container = kind_of(codebase, path, node) not in ("int", "float", "function")
            return [] if is_container and not codebase.project_of(path).is_type_checked else [node]
        case Kind.NOT_AWAITABLE, ast.Call(), _:
            return []
        case Kind.NOT_AWAITABLE, ast.expr(), _:
            is_plain = kind_of(codebase, path, node) in BUILT_IN
            return [node] if is_plain and not isinstance(assigned(module, node), ast.Call) else []
        case Kind.NO_OVERLOAD, ast.Call(_, arguments) as call, _:
            return arguments if _joins_numbers(codebase, module, path, call) else []
        case Kind.BAD_ASSIGNMENT | Kind.WRONG_ARGUMENT, _, _:
            return []
    return operands(module, found)


def _may_support(found: Diagnostic, node: ast.AST, kinds: list[str]) -> bool:
    """Whether ty objects to something other than the operator on values of these kinds."""
    if {"class", "None"} & {*kinds} and " | " in ast.unparse(node):
        return True  # a union of types, which depends on the version of Python
    if kinds[0][0].isupper() and kinds[0] not in ("None", found.first_operand):
        return True  # An earlier `|=` has left ty with a class other than the one we see.
    # ty also objects if the items of two containers differ in type, and Python does not.
    match node:
        case ast.AugAssign() if kinds[0] in ("list", "dict", "set"):
            return kinds[-1] not in ("int", "float", "bool", "None")
        case ast.Compare(ops=[ast.In() | ast.NotIn()]):
            return kinds[-1] in _CONTAINERS
        case ast.BinOp(op=ast.Add()):
            return kinds[0] == kinds[-1] and kinds[0] in ("list", "tuple")
    return len(kinds) > 1 and _CONTAINERS.issuperset(kinds)


def _from_stdlib(codebase: Codebase, module: Module, found: Diagnostic, node: ast.expr) -> str:
    """For these two kinds ty gives the whole type, and its stubs of Python's own are right."""
    call = assigned(module, node)
    is_whole = found.kind in (Kind.BAD_OPERATOR, Kind.BAD_CONTEXT_MANAGER)
    name = define(codebase, found.path, call) if is_whole and isinstance(call, ast.Call) else ""
    is_plain = isinstance(name, str) and name.partition(".")[0] in _PLAIN_MODULES
    return f"result of `{last_name(call)}`" if is_plain else ""


def _joins_numbers(codebase: Codebase, module: Module, path: str, call: ast.Call) -> bool:
    """As in `", ".join(ids)`, where the list is written out or annotated as one of numbers."""
    match call:
        case ast.Call(ast.Attribute(ast.Constant(str()), "join"), [items]):
            given = reaching(module, items) if isinstance(items, ast.Name) else None
            if isinstance(given, ast.arg) and given.annotation:
                return _OF_NUMBERS.fullmatch(ast.unparse(given.annotation)) is not None
            kinds = (kind_of(codebase, path, n) for n in getattr(items, "elts", ()))
            return "int" in kinds or kind_of(codebase, path, items) == "range"
    return False


def _is_in_type(site: Site) -> bool:
    hints = (
        (child, getattr(outer, field, None))
        for outer, child in site.steps()
        for field in ("annotation", "returns")
    )
    return any(child is hint for child, hint in hints)


def _with_article(kind: str) -> str:
    return kind if kind == "None" else f"{'an' if kind[0] in 'aeiouAEIOU' else 'a'} {kind}"


def _subjects(codebase: Codebase, module: Module, path: str, node: ast.expr) -> list[Subject]:
    """The definitions that give the value its type."""
    value = assigned(module, node)
    makers = result_makers(codebase, path, value) if isinstance(value, ast.Call) else []
    meaning = define(codebase, path, value)
    named = [(meaning.path, meaning.name)] if isinstance(meaning, Symbol) and meaning.name else []
    return [*named, *subjects(codebase, makers)]


BAD_OPERATION = Rule(
    "bad-operation", from_checker=dict.fromkeys(_CANNOT, bad_operation), inferred=True
)
