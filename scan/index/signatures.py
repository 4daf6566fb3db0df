"""Match arguments to parameters, and see through decorators that only pass them on."""

import ast
import re
from typing import NamedTuple

from vibebot.scan.index.module import Module, read_module
from vibebot.scan.index.nodes import (
    Function,
    class_members,
    decorators,
    dotted,
    last_name,
    positional,
    scope_names,
)
from vibebot.scan.index.resolver import define
from vibebot.scan.index.results import returned
from vibebot.scan.index.symbols import Symbol
from vibebot.scan.source.codebase import Codebase
from vibebot.scan.source.memo import remembered
from vibebot.scan.source.syntax import parse

_TRANSPARENT = re.compile(r"(static|class|abstract)method|override|final|(lru_)?cache")
_CONTEXT_MANAGERS = ("contextmanager", "asynccontextmanager")
_ONLY_READS = re.compile(r"print|str|repr|len|tuple|sorted|format|debug|info|warning|get|items")


class Kept(NamedTuple):
    """What is certainly the same with a function's decorators as without them."""

    arguments: bool
    result: bool


def arity(node: ast.AST) -> tuple[object, ...]:
    """Equal for two functions that take the same calls."""
    if not isinstance(node, Function):
        return ()
    names = [part.arg for part in ast.iter_child_nodes(node.args) if isinstance(part, ast.arg)]
    return names, len(node.args.defaults), [*map(bool, node.args.kw_defaults)]


def is_widened(old: Function, new: Function) -> bool:
    """Whether `new` takes every call that `old` does, and means the same by it."""
    was, now = old.args, new.args
    before, after = ([arg.arg for arg in positional(each)] for each in (old, new))
    required = (
        {a.arg for a, value in zip(args.kwonlyargs, args.kw_defaults, strict=True) if not value}
        for args in (now, was)
    )
    return (
        after[: len(before)] == before
        and len(after) - len(now.defaults) <= len(before) - len(was.defaults)
        and len(now.posonlyargs) <= len(was.posonlyargs)
        and {arg.arg for arg in was.kwonlyargs} <= {arg.arg for arg in now.kwonlyargs}
        and next(required) <= next(required)
        and (not was.vararg or (bool(now.vararg) and after == before))
        and (not was.kwarg or bool(now.kwarg))
    )


def call_problem(function: Function, call: ast.Call, bound: bool) -> str:
    """Why the call certainly raises TypeError, or "". Python supplies `self` if it is `bound`."""
    args, slots = function.args, [arg.arg for arg in positional(function)]
    given = bound + sum(not isinstance(argument, ast.Starred) for argument in call.args)
    if given > len(slots) and not args.vararg:
        return "is given too many positional arguments"
    named = [arg.arg for arg in (*args.args, *args.kwonlyargs)]
    keywords = [keyword.arg for keyword in call.keywords]
    for keyword in filter(None, keywords):
        if keyword not in named and not args.kwarg:
            return f"has no parameter `{keyword}`"
        if keyword in named and keyword in slots[:given]:
            return f"is given `{keyword}` twice"
    if None in keywords or given < bound + len(call.args):
        return ""
    required = slots[given : len(slots) - len(args.defaults)]
    required += [
        a.arg for a, value in zip(args.kwonlyargs, args.kw_defaults, strict=True) if not value
    ]
    missing = [f"`{name}`" for name in required if name not in keywords]
    return f"is called without {', '.join(missing)}" if missing else ""


@remembered
def initializer(node: ast.AST | None) -> Function | None:
    """The `__init__` that Python writes for a dataclass or a NamedTuple that inherits no field."""
    if not isinstance(node, ast.ClassDef) or class_members(node).keys() & {"__init__", "__new__"}:
        return None
    shape = [*map(last_name, node.bases)], decorators(node)
    if shape not in (([], ["dataclass"]), (["NamedTuple"], [])):
        return None
    fields = [
        n for n in node.body if isinstance(n, ast.AnnAssign) and "ClassVar" not in ast.unparse(n)
    ]
    if re.search(
        r"(?i)kw_only|\binit=", " ".join(map(ast.unparse, (*node.decorator_list, *fields)))
    ):
        return None
    clauses = (
        last_name(n.target) + (f"={ast.unparse(n.value)}" if n.value else "") for n in fields
    )
    body = ", ".join(last_name(field.target) for field in fields)
    tree = parse(f"def __init__(self, {', '.join(clauses)}): {body}")
    return next((n for n in tree.body if isinstance(n, Function)), None) if tree else None


def is_known_decorator(name: str) -> bool:
    """Whether this is one of Python's own that leave the signature alone."""
    return name in _CONTEXT_MANAGERS or _TRANSPARENT.fullmatch(name) is not None


def kept(codebase: Codebase, path: str, function: Function) -> Kept:
    each = [_kept_by(codebase, path, mark, function) for mark in function.decorator_list]
    return Kept(all(k.arguments for k in each), all(k.result for k in each))


def _kept_by(codebase: Codebase, path: str, mark: ast.expr, function: Function) -> Kept:
    meaning = define(codebase, path, mark)
    if not isinstance(meaning, Symbol):
        return Kept(
            is_known_decorator(last_name(mark)), bool(_TRANSPARENT.fullmatch(last_name(mark)))
        )
    decorator = meaning.node(codebase)
    if isinstance(mark, ast.Call):
        decorator = _returned_function(decorator)
    if (
        type(decorator) is not ast.FunctionDef
        or decorator.decorator_list
        or not positional(decorator)
    ):
        return Kept(False, False)
    name = positional(decorator)[0].arg
    if len(scope_names(decorator)[name]) > 1:
        return Kept(False, False)
    if [*{ast.unparse(value) for value in returned(decorator)}] == [name]:
        return Kept(True, True)
    wrapper = _returned_function(decorator)
    module = read_module(codebase, meaning.path)
    if wrapper is None or not _passes_on(module, wrapper, name):
        return Kept(False, False)
    is_async = isinstance(wrapper, ast.AsyncFunctionDef)
    results = {ast.unparse(value).partition("(")[0] for value in returned(wrapper)}
    is_same = not is_async or isinstance(function, ast.AsyncFunctionDef)
    return Kept(True, is_same and results == {"await " * is_async + name})


def _returned_function(outer: ast.AST | None) -> Function | None:
    """The inner function that `outer` always returns."""
    if not isinstance(outer, ast.FunctionDef) or outer.decorator_list:
        return None
    match [*{ast.unparse(value) for value in returned(outer)}]:
        case [name]:
            inner, *others = scope_names(outer).get(name, [outer])
            is_plain = not others and set(decorators(inner)) <= {"wraps"}
            return (
                inner if isinstance(inner, Function) and inner is not outer and is_plain else None
            )
    return None


def _passes_on(module: Module, wrapper: Function, name: str) -> bool:
    """Whether it calls `name` with exactly the arguments that it was given."""
    args = wrapper.args
    if not (args.vararg and args.kwarg) or args.kwonlyargs or args.defaults:
        return False
    packs = (args.vararg.arg, args.kwarg.arg)
    passed = [*(arg.arg for arg in positional(wrapper)), f"*{packs[0]}", f"**{packs[1]}"]
    nodes = [node for statement in wrapper.body for node in ast.walk(statement)]
    calls = {ast.unparse(n) for n in nodes if isinstance(n, ast.Call) and dotted(n.func) == name}
    uses = (node for node in nodes if isinstance(node, ast.Name) and node.id in packs)
    return calls == {f"{name}({', '.join(passed)})"} and all(_only_reads(module, n) for n in uses)


def _only_reads(module: Module, use: ast.Name) -> bool:
    match module.parent(use):
        case ast.Call() | ast.Attribute() as user:
            return _ONLY_READS.fullmatch(last_name(user)) is not None
        case ast.Subscript(ctx=context):
            return isinstance(context, ast.Load)
        case ast.Starred() | ast.keyword(arg=None) | ast.FormattedValue() | ast.Tuple():
            return isinstance(use.ctx, ast.Load)
    return False
