"""missing-await: a coroutine that is dropped, or used as if it were its result."""

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from vibebot.scan.callers import Call, calls_of_changed, new_calls
from vibebot.scan.checker.diagnostic import MISUSES, Diagnostic, Kind
from vibebot.scan.checker.sites import operands
from vibebot.scan.filters import expected
from vibebot.scan.finding import Finding
from vibebot.scan.fixes.awaits import add_await
from vibebot.scan.index.callees import callees, give_result, namesakes, subjects
from vibebot.scan.index.module import Module, read_module
from vibebot.scan.index.nodes import Function, last_name
from vibebot.scan.index.resolver import define
from vibebot.scan.index.results import is_coroutine_function
from vibebot.scan.index.uses import Use, uses_of
from vibebot.scan.index.variables import assigned
from vibebot.scan.rule import Rule
from vibebot.scan.settings import ScanSettings
from vibebot.scan.source.change import Change
from vibebot.scan.source.codebase import Codebase
from vibebot.scan.suspect import Suspect

_ASYNC_DEF = re.compile(r"async def (\w+)")
_MISTAKES = (Use.DROPPED, Use.OPERATED_ON, Use.LOOKED_AT)
_RUNS = re.compile(r"await|async|run|task|future|gather|wait|coro|defer|soon|spawn|sync", re.I)


def seen_by_checker(codebase: Codebase, module: Module, found: Diagnostic) -> Suspect | None:
    """ty knows the coroutines of libraries, and of receivers that we cannot follow."""
    path = found.path
    calls = [assigned(module, n) for n in operands(module, found)] if found.has_coroutine else []
    for call in (node for node in calls if isinstance(node, ast.Call)):
        site = module.site(call)
        own = callees(codebase, path, call)
        if not own and not define(codebase, path, call.func):
            own = list(namesakes(codebase, path, last_name(call)))
        is_coroutine = any(is_coroutine_function(callee.function) for callee in own)
        if (
            (is_coroutine or len(calls) == 1)
            and give_result(codebase, own)
            and expected.is_meant_to_work(module, site, ("TypeError", "RuntimeWarning"))
            and (finding := _misuse(module, path, call))
        ):
            return Suspect(finding, subjects(codebase, own))
    return None


def in_change(change: Change, paths: Sequence[str], _: ScanSettings) -> Iterator[Finding]:
    head = change.head
    for call in (*calls_of_changed(change, _became_async), *new_calls(change, paths, _ASYNC_DEF)):
        is_async = all(is_coroutine_function(callee.function) for callee in call.callees)
        if is_async and give_result(head, call.callees):
            module = read_module(head, call.path)
            if found := _misuse(module, call.path, call.node) or _left_behind(change, module, call):
                yield replace(found, cause=call.cause)


def _became_async(old: Function, new: Function) -> bool:
    return isinstance(old, ast.FunctionDef) and is_coroutine_function(new)


def _misuse(module: Module, path: str, call: ast.Call) -> Finding | None:
    """A coroutine in a variable is misused only if no use of the variable can await it."""
    uses = uses_of(module, call)
    if uses[0][1] is not Use.OPERATED_ON and not all(use in _MISTAKES for _, use in uses):
        return None
    node, use = next((each for each in uses if each[1] is Use.OPERATED_ON), uses[0])
    outcome = "so it never runs" if use is Use.DROPPED else "so this is a coroutine, not its result"
    message = f"`{last_name(call)}` is async and is not awaited, {outcome}."
    at = node.func if isinstance(node, ast.Call) else node
    return MISSING_AWAIT.at(path, *module.last_name_start(at), message, last_name(at))


def _left_behind(change: Change, module: Module, call: Call) -> Finding | None:
    """An old call that passes on what used to be a result, and is now a coroutine."""
    uses = uses_of(module, call.node)
    if (
        call.old is None
        or any(change.old_line(call.path, node.lineno) is None for node, _ in uses)
        or any(use is Use.AWAITED for _, use in uses)
    ):
        return None
    name = last_name(call.node)
    is_returned = all(use in (*_MISTAKES, Use.RETURNED) for _, use in uses)
    if is_returned and _may_be_awaited(change, call.site.scope):
        return None
    message = f"`{name}` is now async and is not awaited, so this is a coroutine, not its result."
    found = MISSING_AWAIT.at(call.path, *module.last_name_start(call.node.func), message, name)
    if is_returned or any(use is Use.OPERATED_ON for _, use in uses):
        return found
    takers = [_taker(change.head, module, call.path, node) for node, _ in uses]
    texts = (*(ast.unparse(module.statement(node)) for node, _ in uses), *filter(None, takers))
    if any(_RUNS.search(text.replace(name, "")) for text in texts):
        return None
    return found if all(takers) else replace(found, severity="warning")


def _taker(codebase: Codebase, module: Module, path: str, node: ast.expr) -> str:
    """The code that a value is handed to, if that code is in sight."""
    outer = module.parent(node)
    match module.parent(outer) if isinstance(outer, ast.keyword) else outer:
        case ast.Call() as call:
            return "".join(ast.unparse(each.function) for each in callees(codebase, path, call))
        case ast.Assign([ast.Attribute(ast.Name("self"), name)]):
            return "".join(line for line in module.source.lines if f".{name}" in line)
        case ast.Dict() | ast.Tuple() | ast.List() if isinstance(module.parent(outer), ast.Return):
            return ast.unparse(outer)
    return ""


def _may_be_awaited(change: Change, caller: ast.AST) -> bool:
    """A plain function may return a coroutine on purpose, to a decorator or to a new `await`."""
    if not isinstance(caller, ast.FunctionDef) or caller.decorator_list:
        return not isinstance(caller, ast.AsyncFunctionDef)
    for path in change.changed.keys() & change.head.mentioning([caller.name]):
        added = map(read_module(change.head, path).source.line, change.line_map(path).added)
        if any(caller.name in line and _RUNS.search(line) for line in added):
            return True
    return False


MISSING_AWAIT = Rule(
    "missing-await",
    from_checker=dict.fromkeys(
        (*MISUSES, Kind.UNUSED_COROUTINE, Kind.CONSTANT_CONDITION), seen_by_checker
    ),
    in_change=in_change,
    inferred=True,
    fix=add_await,
    rank=6,
)
