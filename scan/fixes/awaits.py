"""Add a missing `await`, or remove a needless one, at every such call of one function."""

import ast

from vibebot.scan.callers import calls_named
from vibebot.scan.finding import Finding
from vibebot.scan.fixes.fix import File, Fix
from vibebot.scan.index.callees import callees
from vibebot.scan.index.nodes import last_name
from vibebot.scan.index.renames import DiffMap
from vibebot.scan.index.results import is_generator
from vibebot.scan.index.uses import Use, uses_of
from vibebot.scan.index.variables import assigned
from vibebot.scan.source.edits import Edit


def add_await(diff: DiffMap, found: Finding) -> list[Fix]:
    """Only inside an `async def`: to make its caller async is a decision for the author."""
    call = _call_at(diff, found)
    file = File(diff.head, found.path)
    if call is None or not _can_await(file, call):
        return []
    others = (
        (other, node)
        for other, node in _fellow_calls(diff, found, call)
        if _can_await(other, node)
        and all(use in (Use.DROPPED, Use.OPERATED_ON) for _, use in uses_of(other.module, node))
    )
    edits = {edit for each in ((file, call), *others) for edit in _awaited(*each)}
    return [
        Fix(f"Await {last_name(call)}", f"`await {last_name(call)}(...)`", tuple(sorted(edits)))
    ]


def remove_await(diff: DiffMap, found: Finding) -> list[Fix]:
    """Only for the project's own functions: `await time.sleep(1)` wants another function."""
    call = _call_at(diff, found)
    own = callees(diff.head, found.path, call) if call else []
    if call is None or not own or is_generator(own[0].function):
        return []
    edits = tuple(
        Edit(file.path, start, start + len(text) - len(text.removeprefix("await").lstrip(" ")), "")
        for file, node in _fellow_calls(diff, found, call)
        if isinstance(waiting := file.module.parent(node), ast.Await)
        for start, end in [file.module.span(waiting)]
        for text in [file.module.text[start:end]]
    )
    return [Fix(f"Stop awaiting {last_name(call)}", "to drop the `await`", edits)] if edits else []


def _call_at(diff: DiffMap, found: Finding) -> ast.Call | None:
    """The finding is on the name of the callee, or on a variable that holds the result."""
    file = File(diff.head, found.path)
    node = file.node_at(found)
    outer = file.module.parent(node)
    call = outer if getattr(outer, "func", None) is node else assigned(file.module, node)
    return call if isinstance(call, ast.Call) else None


def _fellow_calls(diff: DiffMap, found: Finding, call: ast.Call) -> list[tuple[File, ast.Call]]:
    """The calls of the same function that the same cause has broken."""
    head, names = diff.head, [last_name(call)]
    own = callees(head, found.path, call)
    if not (own and found.cause):
        return [(File(head, found.path), call)]
    every = calls_named(head, head.mentioning(names), names)
    return [(File(head, p), node) for p, _, node in every if callees(head, p, node) == own]


def _can_await(file: File, call: ast.Call) -> bool:
    """In a generator expression, `await` would make the generator asynchronous."""
    site = file.module.site(call)
    is_lazy = any(isinstance(scope, ast.GeneratorExp) for scope in site.visible_scopes())
    return isinstance(site.scope, ast.AsyncFunctionDef) and not is_lazy


def _awaited(file: File, call: ast.Call) -> list[Edit]:
    start, end = file.module.span(call)
    match file.module.parent(call):
        case ast.Attribute(operand) | ast.Subscript(operand) | ast.Call(operand) if operand is call:
            return [file.insert(start, "(await "), file.insert(end, ")")]
    return [file.insert(start, "await ")]
