"""Hide from ty the function bodies that an edit cannot concern, which saves most of its time."""

import ast
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from vibebot.scan.index.module import Module, read_module
from vibebot.scan.index.nodes import Function, bindings, extent, running
from vibebot.scan.source.change import Change
from vibebot.scan.source.codebase import Codebase

_WORD = re.compile(r"\w+")
# Its value is of no known type, and so tells ty nothing false.
_HIDDEN = "return eval('')"


class _Body(NamedTuple):
    """`offers` are the names through which other code can depend on it."""

    path: str
    lines: range
    words: frozenset[str]
    offers: frozenset[str]


class Focus(NamedTuple):
    """The texts to show ty, by path. The same bodies are hidden on both sides."""

    base: dict[str, str]
    head: dict[str, str]


def in_focus(change: Change) -> Focus:
    """Shorter texts, with each line where it was, for a change that alters no interface.

    A body stays if the diff touches it, if it mentions a name that the diff defines or edits, or
    if code that stays may depend on what it returns or stores.
    """
    head = change.head
    modules = {p: read_module(head, p) for p in change.changed if head.is_python(p)}
    hidden: set[_Body] = set()
    edited: set[str] = set()
    for path, module in modules.items():
        # A line beside a deletion counts as touched.
        touched = {n for h in change.hunks(path) for n in h.new or (h.new.start - 1, h.new.start)}
        for node in _members(module.tree):
            if touched.isdisjoint(extent(node)):
                hidden.update(_bodies(path, module, node))
            else:
                edited.update(bindings([node], typing=True))
    if "*" in edited:
        return Focus({}, {})
    hidden = {body for body in hidden if edited.isdisjoint(body.words)}
    texts = _without(head, modules, hidden)
    needed = {word for text in texts.values() for word in _WORD.findall(_no_headers(text))}
    while more := {body for body in hidden if not needed.isdisjoint(body.offers)}:
        hidden -= more
        needed = {word for body in more for word in body.words}
    before = set()
    for body in hidden:
        first = change.old_line(body.path, body.lines[0]) or 0
        lines = range(first, first + len(body.lines))
        before.add(body._replace(path=change.old_path(body.path) or "", lines=lines))
    return Focus(_without(change.base, (), before), _without(head, (), hidden))


def _members(scope: ast.Module | ast.ClassDef) -> Iterator[ast.stmt]:
    """The statements at the top and in classes. A class counts too, so that its name can."""
    for node in scope.body:
        yield node
        yield from _members(node) if isinstance(node, ast.ClassDef) else ()


def _bodies(path: str, module: Module, node: ast.stmt) -> Iterator[_Body]:
    """That of a function, unless Python calls it unasked or it shares a line with its header."""
    if not isinstance(node, Function) or node.name.startswith("__"):
        return
    first, lines = node.body[0], range(extent(node.body[0]).start, extent(node).stop)
    if module.source.line(lines[0])[: first.col_offset].strip():
        return
    text = "\n".join(map(module.source.line, lines))
    stored = (
        inner.names if isinstance(inner, ast.Global) else [inner.attr]
        for inner in (running(node.body) if "=" in text else ())
        if isinstance(inner, ast.Global)
        or (isinstance(inner, ast.Attribute) and isinstance(inner.ctx, ast.Store))
    )
    offers = {node.name, *(name for names in stored for name in names)}
    yield _Body(path, lines, frozenset(_WORD.findall(text)), frozenset(offers))


def _no_headers(text: str) -> str:
    """To define a function is not to use it."""
    return re.sub(r"\bdef +\w+", "", text)


def _without(codebase: Codebase, also: Iterable[str], hidden: set[_Body]) -> dict[str, str]:
    """The texts of the files with `hidden` bodies, and of those in `also`."""
    paths = {*also, *(body.path for body in hidden)}
    lines = {path: codebase.text(path).split("\n") for path in paths}
    for body in hidden:
        first = lines[body.path][body.lines[0] - 1]
        stub = first[: len(first) - len(first.lstrip())] + _HIDDEN
        lines[body.path][body.lines[0] - 1 : body.lines[-1]] = [stub, *[""] * len(body.lines[1:])]
    return {path: "\n".join(text) for path, text in lines.items()}
