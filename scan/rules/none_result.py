"""none-result: the result of a function that always returns None is put to use."""

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from vibebot.scan.callers import calls_of_changed
from vibebot.scan.checker.diagnostic import MISUSES, Diagnostic
from vibebot.scan.checker.sites import operands
from vibebot.scan.filters import expected
from vibebot.scan.finding import Finding
from vibebot.scan.index.callees import Callee, give_result, result_makers, subjects
from vibebot.scan.index.kinds import kind_of
from vibebot.scan.index.module import Module, read_module
from vibebot.scan.index.nodes import Function, last_name
from vibebot.scan.index.resolver import define
from vibebot.scan.index.results import gives_none, returned
from vibebot.scan.index.uses import Use, uses_of
from vibebot.scan.index.variables import assigned
from vibebot.scan.rule import Rule
from vibebot.scan.settings import ScanSettings
from vibebot.scan.source.change import Change
from vibebot.scan.source.codebase import Codebase
from vibebot.scan.suspect import Suspect

_IN_PLACE = ("sort", "reverse", "append", "extend", "insert", "remove", "clear", "update", "add")
_GIVE_NONE = ("builtins.print", "random.shuffle")


def seen_by_checker(codebase: Codebase, module: Module, found: Diagnostic) -> Suspect | None:
    for node in operands(module, found) if found.may_be_about_none else ():
        result = assigned(module, node)
        call = result.value if isinstance(result, ast.Await) else result
        if not isinstance(call, ast.Call) or _first_crash(module, result) is not node:
            continue
        own = result_makers(codebase, found.path, call)
        is_none = _gives_none(own, result) or _works_in_place(codebase, found, call)
        if is_none and _is_meant(module, node):
            finding = _finding(module, found.path, call, node, "always returns None")
            return Suspect(finding, subjects(codebase, own))
    return None


def now_none(change: Change, _: Sequence[str], __: ScanSettings) -> Iterator[Finding]:
    """A test or a print of the result does not crash, but no longer does what it did."""
    head = change.head
    for call in calls_of_changed(change, lambda old, new: bool(returned(old)) and gives_none(new)):
        module, outer = read_module(head, call.path), call.site.parents[0]
        result = outer if isinstance(outer, ast.Await) else call.node
        is_direct = give_result(head, call.callees)
        if not (call.old and is_direct and _gives_none(call.callees, result)):
            continue
        crash = _first_crash(module, result)
        node, use = (crash, Use.OPERATED_ON) if crash else uses_of(module, result)[0]
        is_old = change.old_line(call.path, node.lineno) is not None
        is_stale = is_old and use is not Use.DROPPED and _always_gave_a_value(call.old)
        if (crash or is_stale) and _is_meant(module, node):
            found = _finding(module, call.path, call.node, node, "now always returns None")
            is_promised = use is Use.RETURNED and _promises_value(call.site.scope)
            is_sure = is_promised or use in (Use.OPERATED_ON, Use.LOOKED_AT)
            yield replace(found, cause=call.cause, severity="error" if is_sure else "warning")


def _gives_none(own: list[Callee], result: ast.expr) -> bool:
    kind = ast.AsyncFunctionDef if isinstance(result, ast.Await) else ast.FunctionDef
    return bool(own) and all(isinstance(f, kind) and gives_none(f) for _, f, _ in own)


def _works_in_place(codebase: Codebase, found: Diagnostic, call: ast.Call) -> bool:
    """As `names.sort()` does."""
    match call.func:
        case ast.Attribute(receiver, name) if name in _IN_PLACE:
            return kind_of(codebase, found.path, receiver) in ("list", "dict", "set")
    return define(codebase, found.path, call.func) in _GIVE_NONE


def _always_gave_a_value(old: Function) -> bool:
    """Otherwise its callers were ready for None. A result that was None's too is no loss."""
    last = old.body[-1]
    returns = [node for node in ast.walk(old) if isinstance(node, ast.Return)]
    is_total = isinstance(last, ast.Return) and len(returned(old)) >= len(returns)
    only_passes_on = all(isinstance(value, ast.Call | ast.Await) for value in returned(old))
    return is_total and (_promises_value(old) or not only_passes_on)


def _promises_value(scope: ast.AST) -> bool:
    hint = getattr(scope, "returns", None)
    return hint is not None and not re.search("None|Optional|Any|object", ast.unparse(hint))


def _first_crash(module: Module, result: ast.expr) -> ast.expr | None:
    """The first use that None cannot bear, unless a test of the result comes before it."""
    for node, use in uses_of(module, result):
        if use is Use.OPERATED_ON:
            return node
        if use is Use.LOOKED_AT and not isinstance(
            module.parent(node), ast.Call | ast.FormattedValue
        ):
            return None
        if any(isinstance(n, ast.If) and node in ast.walk(n.test) for n in module.ancestors(node)):
            return None
    return None


def _is_meant(module: Module, node: ast.expr) -> bool:
    return expected.is_meant_to_work(module, module.site(node), ("TypeError", "AttributeError"))


def _finding(module: Module, path: str, call: ast.Call, use: ast.expr, fact: str) -> Finding:
    at = use if isinstance(use, ast.Name) else call.func
    message = f"`{last_name(call)}` {fact}, but its result is used here."
    return NONE_RESULT.at(path, *module.last_name_start(at), message, last_name(at))


NONE_RESULT = Rule(
    "none-result",
    from_checker=dict.fromkeys(MISUSES, seen_by_checker),
    in_change=now_none,
    inferred=True,
)
