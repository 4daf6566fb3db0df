"""bad-wrapped-call: arguments that do not fit a function behind one of the project's decorators.

ty sees only the wrapper, which takes anything.
"""

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from vibebot.scan.callers import calls_of_changed, new_calls
from vibebot.scan.finding import Finding
from vibebot.scan.fixes.calls import bad_call
from vibebot.scan.index.module import read_module
from vibebot.scan.index.nodes import Function, decorators, last_name
from vibebot.scan.index.signatures import call_problem, is_known_decorator, kept
from vibebot.scan.rule import Rule
from vibebot.scan.settings import ScanSettings
from vibebot.scan.source.change import Change

_DECORATED = re.compile(
    r"@(?!property|staticmethod|classmethod|pytest).*\n(?:[ \t]*@.*\n)*[ \t]*(?:async )?def (\w+)"
)


def bad_wrapped_calls(change: Change, paths: Sequence[str], _: ScanSettings) -> Iterator[Finding]:
    head = change.head
    for call in (*calls_of_changed(change, _matters), *new_calls(change, paths, _DECORATED)):
        problems = [call_problem(function, call.node, bound) for _, function, bound in call.callees]
        path, function, bound = call.callees[0]
        if (
            all(problems)
            and _is_wrapped(function)
            and not (call.old and call_problem(call.old, call.node, bound))
            and kept(head, path, function).arguments
        ):
            name = last_name(call.node)
            place = read_module(head, call.path).last_name_start(call.node.func)
            found = BAD_WRAPPED_CALL.at(call.path, *place, f"`{name}` {problems[0]}.", name)
            yield replace(found, cause=call.cause)


def _matters(old: Function, new: Function) -> bool:
    return _is_wrapped(new) and ast.dump(old.args) != ast.dump(new.args)


def _is_wrapped(function: Function) -> bool:
    return not all(map(is_known_decorator, decorators(function)))


BAD_WRAPPED_CALL = Rule("bad-wrapped-call", in_change=bad_wrapped_calls, fix=bad_call, rank=5)
