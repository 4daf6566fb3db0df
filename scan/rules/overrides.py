"""bad-override: a call fits a method, but not the override that a subclass runs in its place."""

import ast
import re
from collections.abc import Iterator
from dataclasses import replace

from vibebot.scan.callers import (
    CallSite,
    JudgedCall,
    callee_of,
    calls_named,
    class_of,
    is_old_call,
    written_calls,
)
from vibebot.scan.context import Scan
from vibebot.scan.finding import Cause, Finding
from vibebot.scan.index.classes import descendants, is_remade, members_named
from vibebot.scan.index.module import read_module
from vibebot.scan.index.nodes import Function, dotted, last_name
from vibebot.scan.index.resolver import lineage
from vibebot.scan.index.results import is_coroutine_function, is_stub, literal_kind, returned
from vibebot.scan.index.signatures import arity, call_problem, kept
from vibebot.scan.index.symbol_changes import Changed, symbol_changes
from vibebot.scan.index.symbols import Class, named
from vibebot.scan.index.uses import Use, uses_of
from vibebot.scan.rule import Rule

_CALLS = Changed.SHAPE | Changed.ASYNC | Changed.OPTIONS
# A caller that looks at the receiver may be choosing its arguments to suit.
_INSPECTS = re.compile(r"isinstance|type\(|signature|argspec|__code__|__class__|argument_is")


def bad_overrides(scan: Scan) -> Iterator[Finding]:
    causes = dict(_uneven_methods(scan))
    for path, site, node in (*calls_named(scan, causes.keys()), *_with_options(scan)):
        callee = callee_of(scan, path, node)
        if callee and callee.rivals and not call_problem(callee.function, node, callee.bound):
            call = JudgedCall(path, site, node, callee, cause=causes.get(callee.function.name))
            yield from filter(None, (_finding(scan, call, *each) for each in _misfits(scan, call)))


def _finding(
    scan: Scan, call: JudgedCall, heir: Class, override: Function, problem: str
) -> Finding | None:
    name, line, is_old = override.name, call.node.lineno, scan.is_old(heir.path, override.lineno)
    was = lineage(scan.base, named(scan.base, [scan.change.old_path(heir.path) or ""], heir.name))
    if is_old and is_old_call(scan, call.path, call.node) and _is_uneven(was, name):
        return None
    message = f"`{heir.name}.{name}` {problem} when {call.path}:{line} calls it."
    place = read_module(scan.head, heir.path).name_start(name, override)
    cause = call.cause or Cause(call.path, line, f"`{name}` is called here")
    found = BAD_OVERRIDE.at(heir.path, *place, message, name)
    found = replace(found, cause=cause) if is_old else found
    # An annotation says that the subclass may be passed, and not that it ever is. And a new
    # subclass may never be put to the use that leads to this call.
    is_sure = call.cause or (is_old and dotted(call.node.func) == f"self.{name}")
    return found if is_sure else found.rated("likely")


def _with_options(scan: Scan) -> Iterator[CallSite]:
    """New calls on `self` that may pass an option which an override could do without so far."""
    text = "".join(scan.head.text(path) for path in scan.edited if scan.change.old_path(path))
    optional = set(re.findall(r"def (\w+)\([^)]*=", text))
    calls = written_calls(scan, set(re.findall(r"self\.(\w+)\([^)]", text)))
    return (each for each in calls if each[2].keywords or last_name(each[2]) in optional)


def _uneven_methods(scan: Scan) -> Iterator[tuple[str, Cause | None]]:
    """The new or changed methods that take other arguments than a relative's namesake does.

    Those that were there before come with the cause of their change.
    """
    head, changes = scan.head, symbol_changes(scan.change)
    for cls in (Class(p, node) for p in scan.edited for node in read_module(head, p).classes):
        for own in (n for n in cls.node.body if isinstance(n, Function) and n.name[:2] != "__"):
            found = changes.get((cls.path, f"{cls.name}.{own.name}"))
            cause = found.cause if found and found.changed & _CALLS else None
            if cause or (scan.base.modules and not scan.is_old(cls.path, own.lineno)):
                family = [*lineage(head, [cls]), *(descendants(head, cls) if cause else ())]
                yield from [(own.name, cause)] * _is_uneven(family, own.name)


def _is_uneven(family: list[Class], name: str) -> bool:
    return len({(type(method), arity(method)) for method in members_named(family, name)}) > 1


def _misfits(scan: Scan, call: JudgedCall) -> Iterator[tuple[Class, Function, str]]:
    head, declared = scan.head, call.callee.function
    owner = class_of(scan, call.path, getattr(call.node.func, "value", call.node))
    uses = {use for _, use in uses_of(read_module(head, call.path), call.node)}
    for heir in descendants(head, owner) if owner else ():
        match heir.members.get(declared.name):
            case [ast.FunctionDef() | ast.AsyncFunctionDef() as override] if owner:
                keeps = kept(head, heir.path, override)
                problem = keeps.arguments * call_problem(override, call.node, call.callee.bound)
                problem = problem or keeps.result * _async_mismatch(declared, override, uses)
                if problem and _gets_there(scan, heir, owner, call):
                    yield heir, override, problem


def _async_mismatch(declared: Function, override: Function, uses: set[Use]) -> str:
    if not is_coroutine_function(declared):
        is_misused = is_coroutine_function(override) and uses <= {Use.DROPPED, Use.OPERATED_ON}
        return "is async, but is not awaited" if is_misused else ""
    is_plain = type(override) is ast.FunctionDef and all(map(literal_kind, returned(override)))
    is_wrong = is_plain and uses == {Use.AWAITED} and not is_stub(override)
    return "is not async, but is awaited" if is_wrong else ""


def _gets_there(scan: Scan, heir: Class, base: Class, call: JudgedCall) -> bool:
    """Whether the call can reach the override: a subclass may replace or switch off its caller."""
    caller, family = call.site.scope, lineage(scan.head, [heir])
    if is_remade(family) or _INSPECTS.search(ast.unparse(caller)):
        return False
    if not isinstance(caller, Function) or caller not in base.node.body:
        return True
    replacements = members_named({*family} - {*lineage(scan.head, [base])}, caller.name)
    if any(f".{caller.name}(" not in ast.unparse(node) for node in replacements):
        return False
    tests = (node.test for node in ast.walk(caller) if isinstance(node, ast.If | ast.IfExp))
    asked = {n.attr for test in tests for n in ast.walk(test) if isinstance(n, ast.Attribute)}
    switches = {name for kin in descendants(scan.head, base) for name in kin.members}
    return asked.isdisjoint(switches - {last_name(call.node)})


BAD_OVERRIDE = Rule("bad-override", in_scan=bad_overrides)
