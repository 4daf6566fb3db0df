"""shifted-argument: the parameters moved, and an unchanged call now feeds the wrong one."""

import ast
from collections.abc import Iterator
from dataclasses import replace

from vibebot.scan.callers import Call, calls_of_changed
from vibebot.scan.context import Scan
from vibebot.scan.finding import Finding
from vibebot.scan.index.likeness import parameters, related
from vibebot.scan.index.module import Module, read_module
from vibebot.scan.index.nodes import Function, last_name, positional
from vibebot.scan.index.signatures import call_problem, kept
from vibebot.scan.rule import Rule, fixer
from vibebot.scan.source.change import Change
from vibebot.scan.source.memo import remembered


def shifted_arguments(scan: Scan) -> Iterator[Finding]:
    change = scan.change
    for call in calls_of_changed(scan, lambda old, new: bool(_moves(old, new))):
        path, new, bound = call.callee[:3]
        if (
            call.old is None
            or call_problem(new, call.node, bound)  # that is a bad-call
            or call_problem(call.old, call.node, bound)
            or not kept(change.head, path, new).arguments
            or not _is_unchanged(change, call)
        ):
            continue
        moves = _moves(call.old, new)
        for index, argument in enumerate(call.node.args, bound):
            if isinstance(argument, ast.Starred):
                break
            if index in moves and (found := _judge(change, call, argument, *moves[index])):
                yield found
                break


def _moves(old: Function, new: Function) -> dict[int, tuple[str, str]]:
    """The positions that went from one parameter to another. A rename is not such a move."""
    before, after = ([arg.arg for arg in positional(f)] for f in (old, new))
    is_renamed = len(before) == len(after) and _by_position(old) == _by_position(new)
    return {
        index: (was, now)
        for index, (was, now) in enumerate(zip(before, after, strict=False))
        if was != now and (was in parameters(new) or now in before) and not is_renamed
    }


def _by_position(function: Function) -> list[object]:
    """The names that the body reads, with each parameter's position in place of its name."""
    places = {arg.arg: index for index, arg in enumerate(positional(function))}
    names = (n.id for line in function.body for n in ast.walk(line) if isinstance(n, ast.Name))
    return [places.get(name, name) for name in names]


def _is_unchanged(change: Change, call: Call) -> bool:
    """Whether the base has a call with the same arguments in the same file."""
    if call.path not in change.changed:
        return True
    old = read_module(change.base, change.old_path(call.path) or "")
    return ast.dump(call.node) in _calls_of(old, last_name(call.node))


@remembered
def _calls_of(module: Module, name: str) -> set[str]:
    return {ast.dump(n) for n in module.nodes if isinstance(n, ast.Call) and last_name(n) == name}


def _judge(change: Change, call: Call, argument: ast.expr, was: str, now: str) -> Finding | None:
    assert call.old is not None
    before, after = parameters(call.old), parameters(call.callee.function)
    word = last_name(argument)
    is_default = ast.unparse(argument) == after[now] == after.get(was, after[now])
    if is_default or (word and word != was and related(word, now)):
        return None
    # As many parameters as before may have been renamed, or put in the order that callers used.
    is_sure = len(before) != len(after) or (bool(word) and related(word, was))
    name = last_name(call.node)
    message = f"This argument of `{name}` was for `{was}`, and now goes to `{now}`."
    place = read_module(change.head, call.path).last_name_start(call.node.func)
    found = SHIFTED_ARGUMENT.at(call.path, *place, message, name)
    found = replace(found, cause=call.cause, details=_keywords(call, call.old))
    return found.rated(call.certainty if is_sure else "likely")


def _keywords(call: Call, old: Function) -> tuple[str, ...]:
    """The old names of the last arguments, if passing them by those names would mend the call."""
    _, new, bound = call.callee[:3]
    before, after = ([arg.arg for arg in positional(each)][bound:] for each in (old, new))
    keep = next((n for n, was in enumerate(before) if [was] != after[n : n + 1]), 0)
    names = before[keep : len(call.node.args)]
    keywords = [*(ast.keyword(name, call.node) for name in names), *call.node.keywords]
    mended = ast.Call(call.node.func, call.node.args[:keep], keywords)
    is_whole = keep + len(names) == len(call.node.args) and not new.args.kwarg
    return tuple(names) if is_whole and not call_problem(new, mended, bound) else ()


SHIFTED_ARGUMENT = Rule(
    "shifted-argument", in_scan=shifted_arguments, fix=fixer("calls.name_arguments"), rank=7
)
