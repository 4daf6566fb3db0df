"""unguarded-none: the diff dropped a test for None, or let None into code that has no test."""

import ast
import re
from collections.abc import Iterator

from vibebot.scan.index.module import Module, read_module
from vibebot.scan.index.nodes import Function, last_name, scope_names
from vibebot.scan.rules.slips.nones import (
    defaults,
    guards,
    is_none,
    needs_value,
    none_result,
    only_definition,
    unguarded_use,
    why_none,
)
from vibebot.scan.rules.slips.rewrites import Rewrite, Version, line_of
from vibebot.scan.rules.slips.slip import Slip, quoted, slip_rule
from vibebot.scan.source.change import Change
from vibebot.scan.source.codebase import is_test_code


def unguarded_none(change: Change, touched: list[Rewrite]) -> Iterator[Slip]:
    for rewrite in touched:
        old, new = rewrite.old.definer, rewrite.new.definer
        if not old or not new:
            continue
        yield from _lost_guards(change, rewrite)
        yield from _new_defaults(rewrite, old, new)
        had_result = any(isinstance(node, ast.Return) for node in rewrite.old.statements)
        if had_result and (result := none_result(new)) and not none_result(old):
            yield from _careless_callers(change, rewrite, new, result)


def _lost_guards(change: Change, rewrite: Rewrite) -> Iterator[Slip]:
    """Most tests go because the value can no longer be None, so there has to be a sign of it."""
    version = rewrite.new
    kept = dict(guards(version))
    for name, guard in dict(guards(rewrite.old)).items():
        use = None if name in kept else unguarded_use(version, name)
        was = use and rewrite.origin(use)
        if not use or not was or name not in was.words or was.node.lineno < guard.lineno:
            continue
        if reason := why_none(change.head, version, use):
            cause = rewrite.removed(guard, f"The diff removed the test {quoted(guard)}.")
            yield Slip(version.path, use, name, f"`{name}` may be None here: {reason}.", cause)


def _new_defaults(rewrite: Rewrite, old: Function, new: Function) -> Iterator[Slip]:
    version, before = rewrite.new, defaults(old)
    for name, default in defaults(new).items():
        if not is_none(default) or name not in before or is_none(was := before[name]):
            continue
        cause = rewrite.added(default, f"The diff changed its default from {quoted(was)} to None.")
        _, *assignments = scope_names(new)[name]
        tests = [test for guarded, test in guards(version) if guarded == name]
        if not assignments and (use := unguarded_use(version, name)):
            message = f"`{name}` is now None by default, and is used here with no test."
            yield Slip(version.path, use, name, message, cause)
        elif tests and isinstance(was, ast.Constant) and was.value:
            is_replaced = any(line_of(node) < tests[0].lineno for node in assignments)
            are_old = all(rewrite.is_kept(t) and not isinstance(t, ast.Compare) for t in tests)
            if are_old and not is_replaced:
                message = f"`{name}` was true by default and is now None, which reverses this test."
                yield Slip(version.path, tests[0], name, message, cause)


def _careless_callers(
    change: Change, rewrite: Rewrite, function: Function, result: ast.Return
) -> Iterator[Slip]:
    """Calls are found by name, so it has to be one that no built-in type or other function has."""
    name, head = function.name, change.head
    is_common = any(hasattr(kind, name) for kind in (str, dict, list, set))
    if is_common or function.decorator_list or not only_definition(head, name):
        return
    cause = rewrite.added(result, f"The diff lets `{name}` return None.")
    called = re.compile(rf"(?<!def )\b{name}\(")
    for path in head.mentioning([f"{name}("]):
        if is_test_code(path) or not called.search(head.text(path)):
            continue
        module = read_module(head, path)
        for call in (site.node for site in module.matching(called)):
            if not isinstance(call, ast.Call) or last_name(call) != name:
                continue
            is_old = path not in change.changed or change.old_line(path, call.lineno)
            if is_old and not isinstance(call.func, ast.Call) and (use := _use(path, module, call)):
                message = f"`{name}` can now return None, and its result is used here with no test."
                yield Slip(path, use, name, message, cause)


def _use(path: str, module: Module, call: ast.Call) -> ast.AST | None:
    """Where the result of a call has to be more than None."""
    match module.parent(call), module.function(call):
        case ast.Assign([ast.Name(name)]), caller if caller:
            is_only = len(scope_names(caller).get(name, ())) == 1
            return unguarded_use(Version(path, module.source, [caller]), name) if is_only else None
    return call if needs_value(module, call) else None


UNGUARDED_NONE = slip_rule("unguarded-none", unguarded_none)
