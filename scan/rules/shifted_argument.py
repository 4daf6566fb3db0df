"""shifted-argument: the parameters moved, and an unchanged call now feeds the wrong one."""

import ast
from collections.abc import Iterator
from dataclasses import replace

from vibebot.scan.callers import JudgedCall, is_old_call, unjudged_calls
from vibebot.scan.context import Scan
from vibebot.scan.finding import Finding
from vibebot.scan.index.likeness import related
from vibebot.scan.index.nodes import Function, last_name
from vibebot.scan.index.signatures import call_problem, kept, misfit, parameters, slot_names
from vibebot.scan.rule import Rule, fixer


def shifted_arguments(scan: Scan) -> Iterator[Finding]:
    for call in unjudged_calls(scan):
        path, new, bound, _, _ = call.callee
        did_fit = call.old and not call_problem(call.old, call.node, call.was_bound)
        if call.old and did_fit and not call_problem(new, call.node, bound):
            found = _first_shift(scan, call, call.old)
            if found and is_old_call(scan, call.path, call.node):
                yield from [found] * kept(scan.head, path, new).arguments


def _first_shift(scan: Scan, call: JudgedCall, old: Function) -> Finding | None:
    name, new, bound = last_name(call.node), call.callee.function, call.callee.bound
    before, after = parameters(old), parameters(new)
    old_slots, new_slots = slot_names(old)[call.was_bound :], slot_names(new)[bound:]
    slots = zip(call.node.args, old_slots, new_slots, strict=False)
    for argument, was, now in slots:
        if isinstance(argument, ast.Starred):
            break
        word = last_name(argument)
        is_moved = was != now and (was in after or now in slot_names(old))
        is_default = ast.unparse(argument) == after[now] == after.get(was, after[now])
        is_meant = is_default or (word and word != was and related(word, now))
        if is_moved and not is_meant and _by_position(old) != _by_position(new):
            message = f"This argument of `{name}` was for `{was}`, and now goes to `{now}`."
            found = call.finding(scan, SHIFTED_ARGUMENT, message)
            found = replace(found, details=_keywords(call, old))
            # As many parameters as before may have been renamed, or put in the callers' order.
            is_sure = len(before) != len(after) or (word and related(word, was))
            return found if is_sure else found.rated("likely")
    return None


def _by_position(function: Function) -> list[object]:
    """A key that is equal for two functions that differ only in their parameters' names."""
    places = {name: index for index, name in enumerate(slot_names(function))}
    names = (n.id for line in function.body for n in ast.walk(line) if isinstance(n, ast.Name))
    return [len(places), *(places.get(name, name) for name in names)]


def _keywords(call: JudgedCall, old: Function) -> tuple[str, ...]:
    """The old names of the last arguments, if passing them by those names would mend the call."""
    _, new, bound, _, _ = call.callee
    before, after = slot_names(old)[call.was_bound :], slot_names(new)[bound:]
    keep = next((n for n, was in enumerate(before) if [was] != after[n : n + 1]), 0)
    names = before[keep : len(call.node.args)]
    keywords = [*names, *(keyword.arg for keyword in call.node.keywords if keyword.arg)]
    is_whole = keep + len(names) == len(call.node.args) and not new.args.kwarg
    return tuple(names) if is_whole and not misfit(new, bound + keep, keywords) else ()


SHIFTED_ARGUMENT = Rule(
    "shifted-argument", in_scan=shifted_arguments, fix=fixer("calls.name_arguments"), rank=7
)
