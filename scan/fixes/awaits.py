"""Add a missing `await`, or remove a needless one."""

import ast

from vibebot.scan.finding import Finding
from vibebot.scan.fixes.fix import File, Fix
from vibebot.scan.index.nodes import last_name
from vibebot.scan.index.renames import DiffMap
from vibebot.scan.index.uses import assigned
from vibebot.scan.source.edits import Edit


def add_await(diff: DiffMap, found: Finding) -> list[Fix]:
    """Await the call, if it is in an `async def`. To make one is for the author to decide."""
    file, call = File(diff.head, found.path), _call_at(diff, found)
    if call is None or not _can_await(file, call):
        return []
    name = last_name(call)
    return [Fix(f"Await {name}", f"`await {name}(...)`", tuple(_awaited(file, call)))]


def remove_await(diff: DiffMap, found: Finding) -> list[Fix]:
    """Drop the `await`, for the project's functions only: `time.sleep` needs replacing."""
    file, call = File(diff.head, found.path), _call_at(diff, found)
    if not (call and found.owner and isinstance(waiting := file.module.parent(call), ast.Await)):
        return []
    start, end = file.module.span(waiting)
    rest = file.module.text[start:end].removeprefix("await").lstrip(" ")
    edit = Edit(file.path, start, end - len(rest), "")
    return [Fix(f"Stop awaiting {last_name(call)}", "to drop the `await`", (edit,))]


def _call_at(diff: DiffMap, found: Finding) -> ast.Call | None:
    """The call that a finding is about: it points at the callee, or at the result's variable."""
    file = File(diff.head, found.path)
    node = file.node_at(found)
    outer = file.module.parent(node)
    call = outer if getattr(outer, "func", None) is node else assigned(file.module, node)
    return call if isinstance(call, ast.Call) else None


def _can_await(file: File, call: ast.Call) -> bool:
    """Whether `await` is legal here, and would not make a generator expression async."""
    site = file.module.site(call)
    is_lazy = any(isinstance(scope, ast.GeneratorExp) for scope in site.visible_scopes())
    return isinstance(site.scope, ast.AsyncFunctionDef) and not is_lazy


def _awaited(file: File, call: ast.Call) -> list[Edit]:
    start, end = file.module.span(call)
    match file.module.parent(call):
        case ast.Attribute(operand) | ast.Subscript(operand) | ast.Call(operand) if operand is call:
            return [file.insert(start, "(await "), file.insert(end, ")")]
    return [file.insert(start, "await ")]
