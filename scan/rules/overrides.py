"""bad-override: a call fits a method, but not the override that a subclass runs in its place."""

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from vibebot.scan.callers import calls_named, is_meant_to_work, written_calls
from vibebot.scan.finding import Cause, Finding
from vibebot.scan.index.callees import Callee, instance_of, method
from vibebot.scan.index.classes import descendants
from vibebot.scan.index.kinds import is_never_awaitable
from vibebot.scan.index.module import Module, read_module
from vibebot.scan.index.nodes import Function, last_name, positional
from vibebot.scan.index.resolver import lineage
from vibebot.scan.index.results import is_coroutine_function
from vibebot.scan.index.signatures import arity, call_problem, kept
from vibebot.scan.index.site import Site
from vibebot.scan.index.symbol_changes import Changed, symbol_changes
from vibebot.scan.index.symbols import Class
from vibebot.scan.index.uses import Use, uses_of
from vibebot.scan.rule import Rule
from vibebot.scan.settings import ScanSettings
from vibebot.scan.source.change import Change
from vibebot.scan.source.codebase import Codebase

_ON_SELF = re.compile(r"self\.(\w+)\([^)]")
# A caller that looks at the receiver may be choosing its arguments to suit.
_INSPECTS = re.compile(r"isinstance|type\(|signature|argspec|__code__|__class__|argument_is")


def bad_overrides(change: Change, paths: Sequence[str], _: ScanSettings) -> Iterator[Finding]:
    head = change.head
    causes = dict(_uneven_methods(change, paths))
    calls = [*calls_named(head, head.mentioning(causes), causes)]
    for path in filter(change.old_path, paths):
        written = written_calls(change, [path], {*_ON_SELF.findall(head.text(path))})
        calls += [call for call in written if _uses_option(head, path, call[2])]
    for path, site, call in calls:
        name = last_name(call)
        for heir, override, problem in _misfits(head, path, site, call):
            if not is_meant_to_work(head, path, site) or _was_misfit(change, path, name, heir):
                continue
            module, function = read_module(head, override.path), override.function
            message = f"`{heir.name}.{name}` {problem} when {path}:{call.lineno} calls it."
            found = BAD_OVERRIDE.at(
                override.path, *module.name_start(name, function), message, name
            )
            # An annotation says that the subclass may be passed, and not that it ever is.
            is_sure = _is_on_self(head, path, call) or causes.get(name) is not None
            cause = causes.get(name) or Cause(path, call.lineno, f"`{name}` is called here")
            is_old = change.old_line(override.path, function.lineno) is not None
            found = replace(found, cause=cause if is_old else None)
            yield found if is_sure else replace(found, severity="warning")


def _uneven_methods(change: Change, paths: Sequence[str]) -> Iterator[tuple[str, Cause | None]]:
    """The new or changed methods that take other arguments than a relative's namesake does.

    Those that were there before come with the cause of their change.
    """
    head, changes = change.head, symbol_changes(change)
    for path in paths:
        added = change.line_map(path).added
        for node in read_module(head, path).classes:
            for own in (n for n in node.body if isinstance(n, Function) and n.name[:2] != "__"):
                found = changes.get((path, f"{node.name}.{own.name}"))
                cause = (
                    found.cause
                    if found and found.changed & (Changed.SHAPE | Changed.ASYNC)
                    else None
                )
                if cause or own.lineno in added:
                    cls = [Class(path, node)]
                    family = [*lineage(head, cls), *(descendants(head, cls) if cause else ())]
                    others = (m for kin in family for m in kin.members.get(own.name, ()))
                    if any((type(m), arity(m)) != (type(own), arity(own)) for m in others):
                        yield own.name, cause


def _uses_option(codebase: Codebase, path: str, call: ast.Call) -> bool:
    """Whether `self.method(...)` passes what an override could have done without so far."""
    if not (call.args or call.keywords) or not _is_on_self(codebase, path, call):
        return False
    owner = instance_of(codebase, path, getattr(call.func, "value", call))
    own = owner and method(codebase, owner.cls, last_name(call))
    if not own:
        return False
    required = len(positional(own.function)) - len(own.function.args.defaults) - own.bound
    return bool(call.keywords) or len(call.args) > required


def _is_on_self(codebase: Codebase, path: str, call: ast.Call) -> bool:
    receiver = getattr(call.func, "value", None)
    return isinstance(receiver, ast.Name) and bool(
        read_module(codebase, path).site(receiver).own_class()
    )


def _misfits(
    codebase: Codebase, path: str, site: Site, call: ast.Call
) -> Iterator[tuple[Class, Callee, str]]:
    name, receiver = last_name(call), getattr(call.func, "value", None)
    is_method = isinstance(call.func, ast.Attribute) and not isinstance(receiver, ast.Call)
    owner = instance_of(codebase, path, receiver) if is_method and receiver else None
    declared = owner and method(codebase, owner.cls, name)
    if not owner or not declared or call_problem(declared.function, call, declared.bound):
        return
    for heir in (cls for cls in owner.classes(codebase)[1:] if name in cls.members):
        override = method(codebase, heir, name)
        if override is None or override.function not in heir.node.body:
            continue
        keeps = kept(codebase, override.path, override.function)
        problem = call_problem(override.function, call, override.bound) if keeps.arguments else ""
        if not problem and keeps.result:
            problem = _async_mismatch(
                codebase, read_module(codebase, path), call, declared, override
            )
        if problem and _gets_there(codebase, heir, owner.cls, site):
            yield heir, override, problem


def _async_mismatch(
    codebase: Codebase, module: Module, call: ast.Call, declared: Callee, override: Callee
) -> str:
    uses = {use for _, use in uses_of(module, call)}
    if is_coroutine_function(declared.function):
        is_plain = isinstance(override.function, ast.FunctionDef) and uses == {Use.AWAITED}
        return (
            "is not async, but is awaited"
            if is_plain and is_never_awaitable(codebase, override)
            else ""
        )
    is_misused = is_coroutine_function(override.function) and uses <= {Use.DROPPED, Use.OPERATED_ON}
    return "is async, but is not awaited" if is_misused else ""


def _gets_there(codebase: Codebase, heir: Class, base: Class, site: Site) -> bool:
    """Not if the subclass replaces the calling method, or sets what decides whether it calls."""
    caller = site.scope
    if _INSPECTS.search(ast.unparse(caller)):
        return False
    if not isinstance(caller, Function) or caller not in base.node.body:
        return True
    between = [kin for kin in lineage(codebase, [heir]) if kin not in lineage(codebase, [base])]
    replacements = (m for kin in between for m in kin.members.get(caller.name, ()))
    if any(f".{caller.name}(" not in ast.unparse(node) for node in replacements):
        return False
    tests = (node.test for node in ast.walk(caller) if isinstance(node, ast.If | ast.IfExp))
    asked = {n.attr for test in tests for n in ast.walk(test) if isinstance(n, ast.Attribute)}
    switches = {name for kin in descendants(codebase, [base]) for name in kin.members}
    return asked.isdisjoint(switches - {last_name(site.node)})


def _was_misfit(change: Change, path: str, name: str, heir: Class) -> bool:
    calls = calls_named(change.base, [change.old_path(path) or ""], [name])
    return any(
        old.name == heir.name for call in calls for old, _, _ in _misfits(change.base, *call)
    )


BAD_OVERRIDE = Rule("bad-override", in_change=bad_overrides)
