"""unguarded-none: the diff dropped a test for None, or let None into code that has no test."""

import ast
from collections import deque
from collections.abc import Iterator
from dataclasses import replace

from vibebot.scan.index.nodes import (
    Function,
    is_binding,
    last_name,
    scope_names,
)
from vibebot.scan.rules.slips.conditions import can_follow, stops, tests_of, variable
from vibebot.scan.rules.slips.nones import (
    defaults,
    guards,
    is_none,
    needs_value,
    unguarded_use,
    why_none,
)
from vibebot.scan.rules.slips.rewrites import Rewrite, Version, line_of
from vibebot.scan.rules.slips.slip import Slip, introduced, quoted, slip_rule
from vibebot.scan.source.change import Change

_OF_COLLECTIONS = {name for kind in (str, bytes, list, set, dict, deque) for name in dir(kind)}


def unguarded_none(change: Change, touched: list[Rewrite]) -> Iterator[Slip]:
    edits = [(r, r.old.definer, r.new.definer) for r in touched if r.old.definer and r.new.definer]
    for rewrite, old, new in edits:
        yield from _lost_guards(change, rewrite)
        yield from _new_defaults(rewrite, old, new)
    yield from introduced(change, touched, _beside_guards)


def _beside_guards(version: Version) -> Iterator[Slip]:
    """The function tests a value for None, and also uses it where that test does not protect it."""
    uses: dict[str, list[ast.AST]] = {}
    for node in version.step_of:
        uses.setdefault(variable(node), []).append(node)
    for name, test in dict(reversed(list(guards(version)))).items():
        guard = version.statement(test)
        if isinstance(guard, ast.Assert | ast.While):
            continue
        for use in uses.get(name, ()):
            # A bare `if items:` may be asking whether a text or a collection is empty.
            attribute = getattr(version.parent(use), "attr", "count")
            is_about_none = isinstance(test, ast.Compare) or attribute not in _OF_COLLECTIONS
            if is_about_none and needs_value(version, use) and _is_exposed(version, use, guard):
                message = f"`{name}` may be None here, to judge by the test on line {test.lineno}."
                yield Slip(version.path, use, name, message, key=name)
                break


def _is_exposed(version: Version, use: ast.AST, guard: ast.stmt) -> bool:
    """Whether a use runs whenever the guard does, and meets the same value."""
    statement, name = version.statement(use), variable(use)
    first, last = sorted((statement, guard), key=line_of)
    is_beside = first is not last and version.parent(first) is version.parent(last)
    choices = (outer for outer, _ in version.site(use).steps() if tests_of(outer))
    is_chosen = any(n is not statement and line_of(n) >= statement.lineno for n in choices)
    if not is_beside or is_chosen or not can_follow(version, first, last):
        return False
    between = version.parts_on(range(first.lineno, last.lineno))
    if any(is_binding(node) and last_name(node) in name.split(".") for node in between):
        return False
    # A call may fill an attribute in, or clear it.
    if "." in name and any(isinstance(n, ast.Call) and line_of(n) != line_of(use) for n in between):
        return False
    return first is statement or not any(stops(n) or isinstance(n, ast.Assert) for n in between)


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


UNGUARDED_NONE = replace(
    slip_rule("unguarded-none", unguarded_none), raises=("TypeError", "AttributeError")
)
