"""bad-override: a call fits a method, but not the override that a subclass runs in its place."""

import ast
import re
from collections.abc import Iterator
from dataclasses import replace

from vibebot.scan.callers import Callee, callee_of, calls_named, written_calls
from vibebot.scan.context import Scan
from vibebot.scan.filters.expected import is_meant_to_work
from vibebot.scan.finding import Cause, Finding
from vibebot.scan.index.classes import descendants, is_remade
from vibebot.scan.index.module import Module, read_module
from vibebot.scan.index.nodes import Function, dotted, last_name, positional
from vibebot.scan.index.resolver import lineage
from vibebot.scan.index.results import is_coroutine_function, is_stub, literal_kind, returned
from vibebot.scan.index.signatures import arity, call_problem, kept
from vibebot.scan.index.site import Site
from vibebot.scan.index.symbol_changes import Changed, symbol_changes
from vibebot.scan.index.symbols import Class, named
from vibebot.scan.index.uses import Use, uses_of
from vibebot.scan.rule import Rule
from vibebot.scan.source.codebase import Codebase

_CALLS = Changed.SHAPE | Changed.ASYNC | Changed.OPTIONS
# A caller that looks at the receiver may be choosing its arguments to suit.
_INSPECTS = re.compile(r"isinstance|type\(|signature|argspec|__code__|__class__|argument_is")


def bad_overrides(scan: Scan) -> Iterator[Finding]:
    head, causes = scan.head, dict(_uneven_methods(scan))
    calls = [*calls_named(head, head.mentioning(causes), causes)]
    edited = (head.text(path) for path in scan.code if scan.change.changed.get(path))
    on_self = {name for text in edited for name in re.findall(r"self\.(\w+)\([^)]", text)}
    calls += (c for c in written_calls(scan, on_self) if _uses_option(scan, *c))
    scan.checker.show(head, {path for path, _, _ in calls})
    for path, site, call in calls:
        name, callee = last_name(call), callee_of(scan, path, call)
        if not (
            callee
            and callee.rivals
            and is_meant_to_work(read_module(head, path), site, ("TypeError",))
        ):
            continue
        for heir, override, problem in _misfits(scan, path, site, call, callee):
            is_old = scan.is_old(heir.path, override.lineno)
            cause = causes.get(name) or Cause(path, call.lineno, f"`{name}` is called here")
            if is_old and scan.is_old(path, call.lineno) and not _was_even(scan, heir, override):
                continue
            place = read_module(head, heir.path).name_start(name, override)
            message = f"`{heir.name}.{name}` {problem} when {path}:{call.lineno} calls it."
            found = replace(
                BAD_OVERRIDE.at(heir.path, *place, message, name), cause=cause if is_old else None
            )
            # An annotation says that the subclass may be passed, and not that it ever is. And a
            # new subclass may never be put to the use that leads to this call.
            is_sure = (is_old and dotted(call.func) == f"self.{name}") or causes.get(name)
            yield found if is_sure else found.rated("likely")


def _uneven_methods(scan: Scan) -> Iterator[tuple[str, Cause | None]]:
    """The new or changed methods that take other arguments than a relative's namesake does.

    Those that were there before come with the cause of their change.
    """
    for path in (path for path in scan.code if path in scan.change.changed):
        added = scan.change.added_lines(path)
        for node in read_module(scan.head, path).classes:
            for own in (n for n in node.body if isinstance(n, Function) and n.name[:2] != "__"):
                found = symbol_changes(scan.change).get((path, f"{node.name}.{own.name}"))
                cause = found.cause if found and found.changed & _CALLS else None
                if cause or own.lineno in added:
                    cls = [Class(path, node)]
                    family = [
                        *lineage(scan.head, cls),
                        *(descendants(scan.head, cls) if cause else ()),
                    ]
                    others = (m for kin in family for m in kin.members.get(own.name, ()))
                    if any(_form(other) != _form(own) for other in others):
                        yield own.name, cause


def _form(method: ast.AST | None) -> tuple[object, ...]:
    return type(method), method and arity(method)


def _was_even(scan: Scan, heir: Class, override: Function) -> bool:
    """Whether the override took what its base took, before the diff."""
    olds = named(scan.base, [scan.change.old_path(heir.path) or ""], heir.name)
    methods = (m for kin in lineage(scan.base, olds) for m in kin.members.get(override.name, ()))
    return len({str(_form(method)) for method in methods}) == 1


def _uses_option(scan: Scan, path: str, site: Site, call: ast.Call) -> bool:
    """Whether `self.method(...)` passes what an override could have done without so far."""
    owner = next((node for node in site.parents if isinstance(node, ast.ClassDef)), None)
    if not (
        owner and dotted(call.func) == f"self.{last_name(call)}" and scan.change.old_path(path)
    ):
        return False
    family = lineage(scan.head, [Class(path, owner)]) if call.args or call.keywords else []
    own = next((m for kin in family for m in kin.members.get(last_name(call), ())), None)
    if not isinstance(own, Function):
        return False
    return bool(call.keywords) or len(call.args) >= len(positional(own)) - len(own.args.defaults)


def _misfits(
    scan: Scan, path: str, site: Site, call: ast.Call, callee: Callee
) -> Iterator[tuple[Class, Function, str]]:
    head, module, declared = scan.head, read_module(scan.head, path), callee.function
    owner = _class_of(scan, path, getattr(call.func, "value", call))
    if owner is None or call_problem(declared, call, callee.bound):
        return
    for heir in descendants(head, [owner]):
        match heir.members.get(declared.name):
            case [ast.FunctionDef() | ast.AsyncFunctionDef() as override]:
                keeps = kept(head, heir.path, override)
                problem = call_problem(override, call, callee.bound) if keeps.arguments else ""
                problem = problem or keeps.result * _async_mismatch(
                    module, call, declared, override
                )
                if (
                    problem
                    and not is_remade(lineage(head, [heir]))
                    and _gets_there(head, heir, owner, site)
                ):
                    yield heir, override, problem


def _class_of(scan: Scan, path: str, value: ast.expr) -> Class | None:
    module = read_module(scan.head, path)
    if own := module.site(value).own_class():
        return Class(path, own)
    is_name = isinstance(value, ast.Name | ast.Attribute)
    places = scan.checker.classes(scan.head, path, module.last_name_start(value)) if is_name else []
    nodes = (
        n for p in places[:1] for n in read_module(scan.head, p.path).classes if n.lineno == p.line
    )
    return next((Class(places[0].path, node) for node in nodes if len(places) == 1), None)


def _async_mismatch(module: Module, call: ast.Call, declared: Function, override: Function) -> str:
    uses = {use for _, use in uses_of(module, call)}
    if is_coroutine_function(declared):
        is_plain = isinstance(override, ast.FunctionDef) and all(
            map(literal_kind, returned(override))
        )
        is_wrong = is_plain and uses == {Use.AWAITED} and not is_stub(override)
        return "is not async, but is awaited" if is_wrong else ""
    is_misused = is_coroutine_function(override) and uses <= {Use.DROPPED, Use.OPERATED_ON}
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


BAD_OVERRIDE = Rule("bad-override", in_scan=bad_overrides)
