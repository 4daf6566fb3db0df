"""Match arguments to parameters, and see through decorators that only pass them on."""

import ast
import re
from collections.abc import Collection
from itertools import product
from typing import NamedTuple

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
# Where a wrapper only passes on, shows or reads its keywords. Any other mention may alter them.
_READS = (
    r"\*\*{0}|\{{{0}|{0}\.(get|items)\(|(?<!del ){0}\[[^]]*\](?! .?= )|(print|debug|info|repr)\(.*"
)


class Kept(NamedTuple):
    """What is certainly the same with a function's decorators as without them."""

    arguments: bool
    result: bool


def parameters(function: Function) -> dict[str, str]:
    """Each named parameter in order, with the source of its default."""
    return {name: ast.unparse(node) if node else "" for name, node in defaults(function).items()}


def defaults(function: Function) -> dict[str, ast.expr | None]:
    """Each named parameter in order, with its default if it has one."""
    args, in_order = function.args, positional(function)
    values = [*[None] * (len(in_order) - len(args.defaults)), *args.defaults, *args.kw_defaults]
    return dict(zip((arg.arg for arg in (*in_order, *args.kwonlyargs)), values, strict=True))


def slot_names(function: Function) -> list[str]:
    """The parameters that can be given by position."""
    return [arg.arg for arg in positional(function)]


def arity(node: ast.AST | None) -> str:
    """A text that is equal for two functions if they take the same calls."""
    if not isinstance(node, Function):
        return ""
    args = node.args
    groups = (args.posonlyargs, args.args, [args.vararg], args.kwonlyargs, [args.kwarg])
    names = [[arg.arg for arg in group if arg] for group in groups]
    return str((names, len(args.defaults), [*map(bool, args.kw_defaults)]))


def call_problem(function: Function, call: ast.Call, bound: bool) -> str:
    """Why the call certainly raises TypeError, or "". Python supplies `self` if it is `bound`."""
    count = sum(not isinstance(argument, ast.Starred) for argument in call.args)
    keywords = [keyword.arg for keyword in call.keywords if keyword.arg]
    problem = misfit(function, bound + count, keywords)
    unpacks = count + len(keywords) < len(call.args) + len(call.keywords)
    return "" if unpacks and problem.startswith("is called without") else problem


def misfit(function: Function, count: int, keywords: Collection[str]) -> str:
    """Why a call with `count` positional arguments and these keywords raises TypeError, or ""."""
    args, slots = function.args, slot_names(function)
    if count > len(slots) and not args.vararg:
        return "is given too many positional arguments"
    named = [arg.arg for arg in (*args.args, *args.kwonlyargs)]
    for keyword in keywords:
        if keyword not in named and not args.kwarg:
            return f"has no parameter `{keyword}`"
        if keyword in named and keyword in slots[:count]:
            return f"is given `{keyword}` twice"
    given = {*slots[:count], *(keyword for keyword in keywords if keyword in named)}
    missing = [
        f"`{n}`" for n, default in parameters(function).items() if not (default or n in given)
    ]
    return f"is called without {', '.join(missing)}" if missing else ""


def refuses_old_calls(old: Function, new: Function) -> bool:
    """Whether `new` refuses the fewest or all of `old`'s arguments, by position or name."""
    if (old.args.vararg and not new.args.vararg) or (old.args.kwarg and not new.args.kwarg):
        return True
    slots, every = slot_names(old), parameters(old)
    required = [name for name, default in every.items() if not default]
    fewest_unnamed = len(old.args.posonlyargs) or slots[:1] in (["self"], ["cls"])
    for given, cut in product((required, every), (fewest_unnamed, len(slots))):
        unnamed = [name for name in slots[:cut] if name in given]
        if misfit(new, len(unnamed), {*given} - {*unnamed}):
            return True
    return False


def is_widened(old: Function, new: Function) -> bool:
    """Whether `new` takes every call that `old` does, and means the same by it."""
    before, after = slot_names(old), slot_names(new)
    is_in_order = before == (after if old.args.vararg else after[: len(before)])
    return is_in_order and not refuses_old_calls(old, new)


@remembered
def initializer(node: ast.AST | None) -> Function | None:
    """The `__init__` that Python writes for a dataclass or a NamedTuple that inherits no field."""
    if not isinstance(node, ast.ClassDef) or class_members(node).keys() & {"__init__", "__new__"}:
        return None
    header = [*map(last_name, node.bases), *decorators(node)]
    if header not in (["dataclass"], ["NamedTuple"]):
        return None
    if re.search(r"(?i)kw_only|\binit=", ast.unparse(node)):
        return None
    annotated = (line for line in node.body if isinstance(line, ast.AnnAssign))
    fields = {dotted(n.target): n.value for n in annotated if "ClassVar" not in ast.unparse(n)}
    clauses = (f"{name}={ast.unparse(value)}" if value else name for name, value in fields.items())
    tree = parse(f"def __init__(self, {', '.join(clauses)}): {', '.join(fields)}")
    return next((n for n in tree.body if isinstance(n, Function)), None) if tree else None


def is_plain(node: ast.AST) -> bool:
    """Whether its only decorators are those of Python's own that leave the signature alone."""
    return all(_TRANSPARENT.fullmatch(n) or n.endswith("contextmanager") for n in decorators(node))


def kept(codebase: Codebase, path: str, function: Function) -> Kept:
    each = [_kept_by(codebase, path, mark, function) for mark in function.decorator_list]
    return Kept(all(k.arguments for k in each), all(k.result for k in each))


def _kept_by(codebase: Codebase, path: str, mark: ast.expr, function: Function) -> Kept:
    meaning = define(codebase, path, mark)
    if not isinstance(meaning, Symbol):
        is_transparent = _TRANSPARENT.fullmatch(last_name(mark)) is not None
        return Kept(is_transparent or last_name(mark).endswith("contextmanager"), is_transparent)
    decorator: ast.AST | None = meaning.node(codebase)
    decorator = _handed_back(decorator) if isinstance(mark, ast.Call) else decorator
    wrapper = _handed_back(decorator)
    given = positional(decorator)[:1] if isinstance(decorator, Function) else []
    if [wrapper] == given:
        return Kept(True, True)
    if not (given and isinstance(wrapper, Function) and _passes_on(wrapper, given[0].arg)):
        return Kept(False, False)
    is_async = isinstance(wrapper, ast.AsyncFunctionDef)
    results = {ast.unparse(value).partition("(")[0] for value in returned(wrapper)}
    is_same = not is_async or isinstance(function, ast.AsyncFunctionDef)
    return Kept(True, is_same and results == {"await " * is_async + given[0].arg})


def _handed_back(outer: ast.AST | None) -> ast.AST | None:
    """The parameter or the inner function that `outer` always returns."""
    if not isinstance(outer, ast.FunctionDef) or outer.decorator_list:
        return None
    local, names = scope_names(outer), {ast.unparse(value) for value in returned(outer)}
    is_rebound = any(len(local[name]) > 1 for name in slot_names(outer))
    match [local.get(name) for name in names]:
        case [[inner]] if not is_rebound and set(decorators(inner)) <= {"wraps"}:
            return inner
    return None


def _passes_on(wrapper: Function, name: str) -> bool:
    """Whether `wrapper` calls `name` with exactly the arguments that it was given."""
    args = wrapper.args
    if not (args.vararg and args.kwarg) or args.kwonlyargs or args.defaults:
        return False
    rest, options = args.vararg.arg, args.kwarg.arg
    passed = ", ".join([*slot_names(wrapper), f"*{rest}", f"**{options}"])
    nodes = (node for statement in wrapper.body for node in ast.walk(statement))
    calls = {ast.unparse(n) for n in nodes if isinstance(n, ast.Call) and dotted(n.func) == name}
    other_uses = re.sub(_READS.format(options), "", "\n".join(map(ast.unparse, wrapper.body)))
    is_altered = len(scope_names(wrapper)[rest]) > 1 or options in re.findall(r"\w+", other_uses)
    return calls == {f"{name}({passed})"} and not is_altered
