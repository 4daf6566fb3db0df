"""bad-await: `await` on the result of a function that is not async."""

import ast
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace

from vibebot.scan.callers import calls_of_changed
from vibebot.scan.checker.diagnostic import Diagnostic, Kind
from vibebot.scan.checker.sites import operands
from vibebot.scan.filters import expected
from vibebot.scan.finding import Finding
from vibebot.scan.fixes.awaits import remove_await
from vibebot.scan.index.callees import give_result, result_makers, subjects
from vibebot.scan.index.kinds import is_never_awaitable
from vibebot.scan.index.module import Module, read_module
from vibebot.scan.index.nodes import Function, dotted, last_name
from vibebot.scan.index.resolver import define
from vibebot.scan.index.results import is_coroutine_function, returned
from vibebot.scan.index.site import Site
from vibebot.scan.index.variables import assigned
from vibebot.scan.rule import Rule
from vibebot.scan.settings import ScanSettings
from vibebot.scan.source.change import Change
from vibebot.scan.source.codebase import Codebase
from vibebot.scan.suspect import Suspect

_RUNNERS = ("run", "run_until_complete", "create_task", "ensure_future", "gather", "wait_for")


def seen_by_checker(codebase: Codebase, module: Module, found: Diagnostic) -> Suspect | None:
    path, is_await = found.path, found.kind is Kind.NOT_AWAITABLE
    for node in operands(module, found) if is_await or found.wants_awaitable else ():
        call, site = assigned(module, node), module.site(node)
        if not (isinstance(call, ast.Call) and _is_waited_for(site)) or _is_asked(site):
            continue
        own = result_makers(codebase, path, call)
        # ty objects if any member of a union cannot be awaited, so each result is looked at.
        is_sure = all(is_never_awaitable(codebase, callee) for callee in own)
        if not own:
            library = str(define(codebase, path, call.func)).partition(".")[0]
            is_sure = library in sys.stdlib_module_names and not found.is_about_union
        if is_sure and expected.is_meant_to_work(module, site, ("TypeError", "ValueError")):
            return Suspect(_finding(module, path, call), subjects(codebase, own))
    return None


def no_longer_async(change: Change, _: Sequence[str], __: ScanSettings) -> Iterator[Finding]:
    head = change.head
    for call in calls_of_changed(change, _became_plain):
        first, *overrides = call.callees
        # What the async version returned was its result, and so was not meant to be awaited.
        results = {ast.dump(value) for value in returned(call.old)} if call.old else ()
        if (
            _is_waited_for(call.site)
            and give_result(head, call.callees)
            and is_never_awaitable(head, first, results)
            and all(is_never_awaitable(head, callee) for callee in overrides)
        ):
            found = _finding(read_module(head, call.path), call.path, call.node)
            yield replace(found, cause=call.cause)


def _became_plain(old: Function, new: Function) -> bool:
    return is_coroutine_function(old) and not is_coroutine_function(new)


def _is_waited_for(site: Site) -> bool:
    match site.parents[0]:
        case ast.Call(function, [first, *_]) if last_name(function) in _RUNNERS:
            is_asyncio = "asyncio" in dotted(function) or "loop" in ast.unparse(function)
            return is_asyncio and (site.node is first or last_name(function) == "gather")
    return isinstance(site.parents[0], ast.Await)


def _is_asked(site: Site) -> bool:
    """Whether the code first asks if there is anything to await."""
    tests = (ast.unparse(n.test).lower() for n in site.parents if isinstance(n, ast.If | ast.IfExp))
    return any(word in test for test in tests for word in ("await", "coro", "async", "future"))


def _finding(module: Module, path: str, call: ast.Call) -> Finding:
    name = last_name(call)
    message = f"`{name}` gives no coroutine, so its result cannot be awaited."
    return BAD_AWAIT.at(path, *module.last_name_start(call.func), message, name)


BAD_AWAIT = Rule(
    "bad-await",
    from_checker=dict.fromkeys((Kind.NOT_AWAITABLE, Kind.WRONG_ARGUMENT), seen_by_checker),
    in_change=no_longer_async,
    inferred=True,
    fix=remove_await,
    rank=6,
)
