"""missing-await and bad-await: a coroutine taken for its result, or a result for a coroutine."""

import ast
import builtins
import re
from collections.abc import Iterator
from dataclasses import replace

from vibebot.scan.callers import Callee, JudgedCall, unjudged_calls
from vibebot.scan.case import Case
from vibebot.scan.checker.diagnostic import members
from vibebot.scan.context import Scan
from vibebot.scan.finding import Finding
from vibebot.scan.index.module import Module, read_module
from vibebot.scan.index.nodes import dotted, last_name
from vibebot.scan.index.results import is_coroutine_function, is_stub, returned, yielded
from vibebot.scan.index.signatures import kept
from vibebot.scan.index.site import Site
from vibebot.scan.index.symbols import Symbol
from vibebot.scan.index.uses import Use, assigned, uses_of
from vibebot.scan.rule import Rule, fixer

_MISTAKES = {Use.DROPPED, Use.OPERATED_ON, Use.LOOKED_AT}
_RUNS = re.compile(r"await|async|run|task|future|gather|wait|coro|defer|soon|spawn|sync", re.I)
_RUNNERS = ("run", "run_until_complete", "create_task", "ensure_future", "gather", "wait_for")
_WANTS_AWAITABLE = "(?i)expected `[^`]*(Coroutine|Awaitable|Future)"
_NOT_AWAITED = "`{}` is async and is not awaited, so {}."
_NO_RESULT = "this is a coroutine, not its result"


def is_coroutine(case: Case) -> bool:
    is_one = any(map(_is_coroutine, case.found.types or case.found.quoted))
    return is_one and bool(case.operands) and not case.found.says(_WANTS_AWAITABLE)


def not_awaited(case: Case, _: Finding) -> Finding | None:
    call = assigned(case.module, value := case.operand(_is_coroutine))
    found = _misuse(case.module, case.path, call) if isinstance(call, ast.Call) else None
    if not found and case.found.code not in ("unused-coroutine", "redundant-condition"):
        message = _NOT_AWAITED.format(last_name(call), _NO_RESULT)
        found = replace(case.at(MISSING_AWAIT, call), message=message, certainty="likely")
    # A decorator may run the coroutine, whatever its annotations say.
    is_unsure = (callee := case.maker(value)) and not _gives_coroutine(case.scan, callee)
    # So may a wrapper that takes the function's name, as in `load = blocking(load)`.
    bound = [b for subject in case.subjects(value) for b in Symbol(*subject).bindings(case.head)]
    is_wrapped = {ast.AsyncFunctionDef, ast.Name} <= {*map(type, bound)}
    return found.rated("inferred") if found and (is_unsure or is_wrapped) else found


def is_waited_for(case: Case) -> bool:
    is_refused = case.found.code == "invalid-await" or case.found.says(_WANTS_AWAITABLE)
    is_call = bool(case.operands) and isinstance(assigned(case.module, case.operands[0]), ast.Call)
    return is_refused and is_call and (_is_waited_for(case.site) or _asks_first(case.site))


def not_awaitable(case: Case, _: Finding) -> Finding | None:
    value, callee = case.operands[0], case.maker(case.operands[0])
    is_open = callee and (callee.rivals or is_stub(callee.function))
    if is_open or not case.is_whole or _asks_first(case.site):
        return None
    found = _needless(case.at(BAD_AWAIT, case.origin(value)), callee)
    # What it returns may come from a method that a subclass makes async.
    calls = [v for v in returned(callee.function) if isinstance(v, ast.Call)] if callee else []
    is_plain = callee and kept(case.head, callee.path, callee.function).result
    is_plain = is_plain and all(hasattr(builtins, dotted(call)) for call in calls)
    return found if is_plain or case.is_evident(value) else found.rated("inferred")


def unseen_awaits(scan: Scan) -> Iterator[Finding]:
    """Report what ty allows: a coroutine compared or handed on, an unknown result awaited."""
    for call in unjudged_calls(scan):
        callee, module = call.callee, read_module(scan.head, call.path)
        if not is_coroutine_function(call.old) and _gives_coroutine(scan, callee):
            if found := _misuse(module, call.path, call.node) or _handed_on(scan, module, call):
                found = found if call.certainty == "certain" else found.rated("likely")
                yield replace(found, cause=call.cause)
        elif call.old and is_coroutine_function(call.old) and _is_waited_for(call.site):
            # What the async version returned was its result, and so is not meant to be awaited.
            function = callee.function
            is_same = {*map(ast.dump, returned(function))} <= {*map(ast.dump, returned(call.old))}
            is_open = is_coroutine_function(function) or is_stub(function) or callee.rivals
            if is_same and not is_open and kept(scan.head, callee.path, function).result:
                yield _needless(call.finding(scan, BAD_AWAIT, ""), callee)


def _is_coroutine(text: str) -> bool:
    return all(member.startswith("CoroutineType[") for member in members(text))


def _gives_coroutine(scan: Scan, callee: Callee) -> bool:
    function = callee.function
    if is_stub(function) and re.match("Async(Iter|Gen)", last_name(function.returns or function)):
        return False  # Its implementations yield.
    is_async = all(map(is_coroutine_function, (function, *callee.rivals)))
    return is_async and kept(scan.head, callee.path, function).result


def _misuse(module: Module, path: str, call: ast.Call) -> Finding | None:
    """The finding for a call whose coroutine is misused, if no use of it can await it."""
    uses = uses_of(module, call)
    kinds = {use for _, use in uses}
    if uses[0][1] is Use.LOOKED_AT and isinstance(module.site(call).scope, ast.AsyncFunctionDef):
        kinds.discard(Use.RETURNED)  # What was tested was taken for the result.
    if uses[0][1] is not Use.OPERATED_ON and not kinds <= _MISTAKES:
        return None
    node, use = next((each for each in uses if each[1] is Use.OPERATED_ON), uses[0])
    outcome = "it never runs" if use is Use.DROPPED else _NO_RESULT
    at = node if isinstance(node, ast.Name) else call.func
    message = _NOT_AWAITED.format(last_name(call), outcome)
    return MISSING_AWAIT.at(path, *module.last_name_start(at), message, last_name(at))


def _handed_on(scan: Scan, module: Module, call: JudgedCall) -> Finding | None:
    """The finding for a call that passes on what was a result, and is now a coroutine."""
    uses, name, scope = uses_of(module, call.node), last_name(call.node), call.site.scope
    found = call.finding(scan, MISSING_AWAIT, _NOT_AWAITED.format(name, _NO_RESULT))
    handed = [module.statement(node) for node, use in uses if use not in (*_MISTAKES, Use.RETURNED)]
    if any(_RUNS.search(ast.unparse(statement).replace(name, "")) for statement in handed):
        return None
    # A plain function may return a coroutine on purpose, to a decorator or to a new `await`.
    is_returned = any(use is Use.RETURNED for _, use in uses)
    is_passed_up = is_returned and not isinstance(scope, ast.AsyncFunctionDef)
    if call.old is None:
        line = module.source.line(call.node.lineno).strip()
        removed = (old for old in scan.change.removed_code if name in old)
        was_awaited = line in {old.replace("await ", "") for old in removed}
        return found.rated("likely") if was_awaited and not is_passed_up else None
    if not all(scan.is_old(call.path, node.lineno) for node, _ in uses):
        return None
    if is_passed_up and (not isinstance(scope, ast.FunctionDef) or scope.decorator_list):
        return None
    holders = {last_name(node) for statement in handed for node in ast.walk(statement)}
    holders |= {getattr(scope, "name", "")} if is_passed_up else set()
    if _is_newly_run(scan, holders - {"", "self", name}):
        return None
    return found.rated("likely") if handed else found


def _is_newly_run(scan: Scan, names: set[str]) -> bool:
    """Whether the diff wrote a line that awaits or runs something by one of these names."""
    sources = ((read_module(scan.head, p).source, scan.change.added_lines(p)) for p in scan.edited)
    lines = (source.line(number) for source, added in sources for number in added if names)
    running = (line for line in lines if _RUNS.search(line) and "async def" not in line)
    return any(names.intersection(re.findall(r"\w+", line)) for line in running)


def _asks_first(site: Site) -> bool:
    """Whether a condition around this asks if there is anything to await."""
    tests = (ast.unparse(n.test).lower() for n in site.parents if isinstance(n, ast.If | ast.IfExp))
    return any(word in test for test in tests for word in ("await", "coro", "async", "future"))


def _is_waited_for(site: Site) -> bool:
    """Whether a value is awaited or given to asyncio, with no test for a coroutine first."""
    if _asks_first(site):
        return False
    match site.parents[0]:
        case ast.Call(function, [first, *_]) if last_name(function) in _RUNNERS:
            is_asyncio = "asyncio" in dotted(function) or "loop" in ast.unparse(function)
            return is_asyncio and (site.node is first or last_name(function) == "gather")
    return isinstance(site.parents[0], ast.Await)


def _needless(at: Finding, callee: Callee | None) -> Finding:
    """A `bad-await` finding. It has an `owner` if dropping the `await` is enough."""
    owner = (callee.path, "") if callee and not yielded(callee.function) else None
    message = f"`{at.name}` gives no coroutine, so its result cannot be awaited."
    return replace(at, message=message, owner=owner)


MISSING_AWAIT = Rule(
    "missing-await",
    in_scan=unseen_awaits,
    raises=("TypeError", "RuntimeWarning"),
    fix=fixer("awaits.add_await"),
    rank=6,
)
BAD_AWAIT = Rule(
    "bad-await",
    in_scan=unseen_awaits,
    raises=("TypeError", "ValueError"),
    fix=fixer("awaits.remove_await"),
    rank=6,
)
