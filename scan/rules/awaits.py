"""missing-await and bad-await: a coroutine taken for its result, or a result for a coroutine."""

import ast
import builtins
import re
from collections.abc import Iterator
from dataclasses import replace

from vibebot.scan.callers import (
    Call,
    Callee,
    Found,
    callee_of,
    calls_of_changed,
    definitions,
    new_calls,
)
from vibebot.scan.case import Case
from vibebot.scan.checker.diagnostic import members
from vibebot.scan.context import Scan
from vibebot.scan.finding import Finding
from vibebot.scan.index.module import Module, read_module
from vibebot.scan.index.nodes import Function, dotted, last_name
from vibebot.scan.index.results import is_coroutine_function, is_generator, is_stub, returned
from vibebot.scan.index.signatures import kept
from vibebot.scan.index.site import Site
from vibebot.scan.index.uses import Use, uses_of
from vibebot.scan.index.variables import assigned
from vibebot.scan.rule import Rule, fixer

_ASYNC_DEF = re.compile(r"async def (\w+)")
_MISTAKES = (Use.DROPPED, Use.OPERATED_ON, Use.LOOKED_AT)
_RUNS = re.compile(r"await|async|run|task|future|gather|wait|coro|defer|soon|spawn|sync", re.I)
_RUNNERS = ("run", "run_until_complete", "create_task", "ensure_future", "gather", "wait_for")


def is_coroutine(case: Case) -> bool:
    is_meant = case.found.says("(?i)expected `[^`]*(Coroutine|Awaitable|Future)")
    return not is_meant and any(map(_is_coroutine, case.found.types or case.found.quoted))


def not_awaited(case: Case, at: Finding) -> Finding | None:
    made = (assigned(case.module, value) for value in case.operands)
    for call in (node for node in made if isinstance(node, ast.Call)):
        callee = callee_of(case.scan, case.path, call)
        if callee and not _gives_coroutine(case.scan, callee):
            continue  # A decorator may run the coroutine, whatever its annotations say.
        if callee is None and len(case.operands) > 1 and not _is_async(case, call):
            continue
        if found := _misuse(case.module, case.path, call):
            return found
        if case.found.code.startswith("invalid-"):
            return _finding(case.module, case.path, call, "so this is a coroutine").rated("likely")
    return None


def unseen_coroutines(scan: Scan) -> Iterator[Finding]:
    """ty has no quarrel with a coroutine that is compared, printed, stored or handed on."""

    def is_unawaited(call: Found, function: Function) -> bool:
        return is_coroutine_function(function) and not isinstance(call[1].parents[0], ast.Await)

    written = new_calls(scan, _ASYNC_DEF, is_unawaited)
    for call in (*calls_of_changed(scan, _became_async), *written):
        if _gives_coroutine(scan, call.callee):
            module = read_module(scan.head, call.path)
            if found := _misuse(module, call.path, call.node) or _left_behind(scan, module, call):
                found = found.rated("likely") if call.certainty != "certain" else found
                yield replace(found, cause=call.cause)


def is_waited_for(case: Case) -> bool:
    is_refused = case.found.code == "invalid-await" or case.found.says(
        "Expected `[^`]*(Coroutine|Awaitable|Future)"
    )
    is_call = bool(case.operands) and isinstance(assigned(case.module, case.operands[0]), ast.Call)
    return is_refused and is_call and _is_waited_for(case.site)


def not_awaitable(case: Case, _: Finding) -> Finding | None:
    value, callee = case.operands[0], case.maker(case.operands[0])
    if not case.is_whole or (callee and (callee.rivals or is_stub(callee.function))):
        return None
    found = _needless(case.module, case.path, case.origin(value), callee)
    is_plain = callee and kept(case.head, callee.path, callee.function).result
    # What it returns may come from a method that a subclass makes async.
    calls = [v for v in returned(callee.function) if isinstance(v, ast.Call)] if callee else []
    is_plain = is_plain and all(hasattr(builtins, dotted(call)) for call in calls)
    return found if is_plain or case.is_evident(value) else found.rated("inferred")


def no_longer_async(scan: Scan) -> Iterator[Finding]:
    """What the async version returned was its result, and so was not meant to be awaited."""
    for call in calls_of_changed(scan, _became_plain):
        path, function, _, _, rivals = call.callee
        results = {ast.dump(value) for value in returned(call.old)} if call.old else set()
        is_same = {ast.dump(value) for value in returned(function)} <= results and not is_stub(
            function
        )
        if (
            is_same
            and not rivals
            and _is_waited_for(call.site)
            and kept(scan.head, path, function).result
        ):
            found = _needless(read_module(scan.head, call.path), call.path, call.node, call.callee)
            yield replace(found, cause=call.cause, certainty=call.certainty)


def _is_coroutine(text: str) -> bool:
    return all(member.startswith("CoroutineType[") for member in members(text))


def _is_async(case: Case, call: ast.Call) -> bool:
    at = case.module.last_name_start(call.func)
    is_named = definitions(case.scan, case.path, call.func)
    return bool(is_named) and "CoroutineType[" in case.scan.checker.type_text(
        case.head, case.path, at
    )


def _gives_coroutine(scan: Scan, callee: Callee) -> bool:
    is_async = all(map(is_coroutine_function, (callee.function, *callee.rivals)))
    return is_async and kept(scan.head, callee.path, callee.function).result


def _became_async(old: Function, new: Function) -> bool:
    return isinstance(old, ast.FunctionDef) and is_coroutine_function(new)


def _became_plain(old: Function, new: Function) -> bool:
    return is_coroutine_function(old) and not is_coroutine_function(new)


def _misuse(module: Module, path: str, call: ast.Call) -> Finding | None:
    """A coroutine in a variable is misused only if no use of the variable can await it."""
    uses = uses_of(module, call)
    kinds = {use for _, use in uses}
    if uses[0][1] is Use.LOOKED_AT and isinstance(module.site(call).scope, ast.AsyncFunctionDef):
        kinds.discard(Use.RETURNED)  # What was tested was taken for the result.
    if uses[0][1] is not Use.OPERATED_ON and not kinds.issubset(_MISTAKES):
        return None
    node, use = next((each for each in uses if each[1] is Use.OPERATED_ON), uses[0])
    outcome = "so it never runs" if use is Use.DROPPED else "so this is a coroutine, not its result"
    return _finding(module, path, call, outcome, node)


def _left_behind(scan: Scan, module: Module, call: Call) -> Finding | None:
    """A call that passes on what used to be a result, and is now a coroutine."""
    uses, name = uses_of(module, call.node), last_name(call.node)
    found = _finding(module, call.path, call.node, "so this is a coroutine, not its result")
    if any(use is Use.AWAITED for _, use in uses):
        return None
    statements = [ast.unparse(module.statement(node)).replace(name, "") for node, _ in uses]
    if call.old is None:
        is_lost = _was_awaited(scan, call) and not any(map(_RUNS.search, statements))
        return found.rated("likely") if is_lost and _awaits_here(call.site, uses) else None
    if not all(scan.is_old(call.path, node.lineno) for node, _ in uses):
        return None
    if all(use in (*_MISTAKES, Use.RETURNED) for _, use in uses):
        return None if _may_be_awaited(scan, call.site.scope) else found
    if any(use is Use.OPERATED_ON for _, use in uses):
        return found
    takers = [_taker(scan, module, call.path, node).replace(name, "") for node, _ in uses]
    if any(map(_RUNS.search, (*statements, *takers))):
        return None
    return found if all(takers) else found.rated("likely")


def _taker(scan: Scan, module: Module, path: str, node: ast.expr) -> str:
    """The code that a value is handed to, if that code is in sight."""
    outer = module.parent(node)
    match module.parent(outer) if isinstance(outer, ast.keyword) else outer:
        case ast.Call() as call if callee := callee_of(scan, path, call):
            return ast.unparse(callee.function)
        case ast.Assign([ast.Attribute(ast.Name("self"), name)]):
            return "".join(line for line in module.source.lines if f".{name}" in line)
        case ast.Dict() | ast.Tuple() | ast.List() if isinstance(module.parent(outer), ast.Return):
            return ast.unparse(outer)
    return ""


def _was_awaited(scan: Scan, call: Call) -> bool:
    """Whether the diff took nothing from this line but the `await`."""
    change, line = scan.change, call.node.lineno
    old = read_module(scan.base, change.old_path(call.path) or "").source
    was = old.line(change.line_map(call.path).nearest_old_line(line))
    now = read_module(scan.head, call.path).source.line(line)
    return was != now and was.replace("await ", "").strip() == now.strip()


def _awaits_here(site: Site, uses: list[tuple[ast.expr, Use]]) -> bool:
    """Not if the function is no longer async, and returns the coroutine for its caller to await."""
    return isinstance(site.scope, ast.AsyncFunctionDef) or all(
        u is not Use.RETURNED for _, u in uses
    )


def _may_be_awaited(scan: Scan, caller: ast.AST) -> bool:
    """A plain function may return a coroutine on purpose, to a decorator or to a new `await`."""
    if not isinstance(caller, ast.FunctionDef) or caller.decorator_list:
        return not isinstance(caller, ast.AsyncFunctionDef)
    for path in scan.change.changed.keys() & scan.head.mentioning([caller.name]):
        added = map(read_module(scan.head, path).source.line, scan.change.added_lines(path))
        if any(caller.name in line and _RUNS.search(line) for line in added):
            return True
    return False


def _is_waited_for(site: Site) -> bool:
    """Not if the code first asks whether there is anything to await."""
    tests = (ast.unparse(n.test).lower() for n in site.parents if isinstance(n, ast.If | ast.IfExp))
    if any(word in test for test in tests for word in ("await", "coro", "async", "future")):
        return False
    match site.parents[0]:
        case ast.Call(function, [first, *_]) if last_name(function) in _RUNNERS:
            is_asyncio = "asyncio" in dotted(function) or "loop" in ast.unparse(function)
            return is_asyncio and (site.node is first or last_name(function) == "gather")
    return isinstance(site.parents[0], ast.Await)


def _finding(
    module: Module, path: str, call: ast.Call, outcome: str, use: ast.expr | None = None
) -> Finding:
    at = use if isinstance(use, ast.Name) else call.func
    message = f"`{last_name(call)}` is async and is not awaited, {outcome}."
    return MISSING_AWAIT.at(path, *module.last_name_start(at), message, last_name(at))


def _needless(module: Module, path: str, call: ast.expr, callee: Callee | None) -> Finding:
    name, at = last_name(call), module.last_name_start(getattr(call, "func", call))
    found = BAD_AWAIT.at(
        path, *at, f"`{name}` gives no coroutine, so its result cannot be awaited.", name
    )
    return (
        replace(found, owner=f"{callee.path}::")
        if callee and not is_generator(callee.function)
        else found
    )


MISSING_AWAIT = Rule(
    "missing-await",
    in_scan=unseen_coroutines,
    raises=("TypeError", "RuntimeWarning"),
    fix=fixer("awaits.add_await"),
    rank=6,
)
BAD_AWAIT = Rule(
    "bad-await",
    in_scan=no_longer_async,
    raises=("TypeError", "ValueError"),
    fix=fixer("awaits.remove_await"),
    rank=6,
)
