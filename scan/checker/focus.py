"""Hide from ty the code that an edit cannot concern, which saves most of its time.

Words decide, whatever their scope, so more code stays than has to. Every line keeps its number.
"""

import ast
import re
from collections.abc import Iterable, Iterator, Sequence, Set
from typing import NamedTuple

from vibebot.scan.index.import_graph import reached
from vibebot.scan.index.module import read_module
from vibebot.scan.index.nodes import (
    Definition,
    Function,
    bindings,
    extent,
    statements,
    stored_attributes,
)
from vibebot.scan.source.change import Change

_WORD = re.compile(r"\b(?<!def )\w+")  # To define a function is not to use it.
# Its value is of no known type, and so tells ty nothing false.
_UNKNOWN_RESULT = "return eval('')"


class _Part(NamedTuple):
    """Lines that `stub` can stand in for. Through `offers`, other code can depend on them."""

    path: str
    lines: range
    stub: str
    words: frozenset[str]
    offers: frozenset[str]


class Focus(NamedTuple):
    """The texts to show ty, by path. The same code is hidden on both sides."""

    base: dict[str, str]
    head: dict[str, str]


def in_focus(change: Change) -> Focus:
    """Shorter texts, for a change that alters no interface.

    Code stays if the diff touches it, if it mentions a name that the diff defines anew, or if
    code that stays may depend on what it defines, returns or stores.
    """
    head = change.head
    files = [_File(change, path) for path in sorted(change.changed) if head.is_python(path)]
    edited = {name for file in files for name in file.edited}
    redefined = {name for file in files for name in file.redefined}
    if "*" in edited:
        return Focus({}, {})

    def hiding(hidden: list[_Part], parts: list[_Part]) -> list[_Part]:
        """Add those of `parts` that offer nothing to the code that stays."""
        needed = _words(line for file in files for line in file.shown([*hidden, *parts]))
        needed = needed.union(*(file.removed_words for file in files))
        while more := {part for part in parts if not needed.isdisjoint(part.offers)}:
            parts = [part for part in parts if part not in more]
            needed = frozenset(word for part in more for word in part.words)
        return [*hidden, *parts]

    bodies = [part for f in files for part in f.idle_bodies() if redefined.isdisjoint(part.words)]
    hidden = hiding([], bodies)
    # A file that another one imports may be asked for any of its names.
    paths = [file.path for file in files]
    imported = {path for other in reached(head, paths) for path in head.outer_dependencies(other)}
    imported.update(*map(head.dependencies, paths))
    leaves = (file for file in files if file.path not in imported)
    hidden = hiding(hidden, [part for f in leaves for part in f.idle_definitions(hidden, edited)])
    return Focus(
        {file.old_path: "\n".join(file.shown_before(hidden)) for file in files},
        {file.path: "\n".join(file.shown(hidden)) for file in files},
    )


def edited_part(change: Change, path: str) -> str:
    """A changed file without the bodies of its untouched functions."""
    file = _File(change, path)
    return "\n".join(file.shown(file.idle_bodies()))


class _File:
    """`edited` are the names that the diff touches; `redefined`, those not only in a body."""

    def __init__(self, change: Change, path: str) -> None:
        self.path, self.old_path = path, change.old_path(path) or ""
        self._map = change.line_map(path)
        self._new = read_module(change.head, path)
        self._old = read_module(change.base, self.old_path)
        self._old_extents = set(map(extent, self._old.statements))
        self.removed_words = _words(map(self._old.source.line, self._map.removed))
        self.edited: set[str] = set()
        self.redefined: set[str] = set()
        for module, lines in ((self._old, self._map.removed), (self._new, self._map.added)):
            for node in (n for n in _members(module.tree) if not lines.isdisjoint(extent(n))):
                names = bindings([node], typing=True)
                self.edited.update(names)
                self.redefined.update(() if lines.isdisjoint(_header(node)) else names)

    def shown(self, hidden: Iterable[_Part]) -> list[str]:
        return _without(self._new.source.lines, (p for p in hidden if p.path == self.path))

    def shown_before(self, hidden: Iterable[_Part]) -> list[str]:
        own = (p._replace(lines=self._before(p.lines)) for p in hidden if p.path == self.path)
        return _without(self._old.source.lines, own)

    def idle_bodies(self) -> Iterator[_Part]:
        """Those of the untouched functions, apart from the ones that Python calls unasked."""
        for node in filter(self._is_kept, _members(self._new.tree)):
            if isinstance(node, Function) and node.name[:2] != "__" and self._is_plain(node.body):
                lines = range(_header(node).stop, extent(node).stop)
                words = _words(map(self._new.source.line, lines))
                # An annotation gives the result, but does not say whether this is a generator.
                gives = [] if node.returns and "yield" not in words else [node.name]
                indent = self._new.source.line(lines[0])[: node.body[0].col_offset]
                offers = frozenset([*gives, *_stored(node)])
                yield _Part(self.path, lines, indent + _UNKNOWN_RESULT, words, offers)

    def idle_definitions(self, hidden: list[_Part], edited: Set[str]) -> Iterator[_Part]:
        """The imports, functions and classes at the top that have nothing to do with the edit."""
        lines, body = self.shown(hidden), self._new.tree.body
        for node in body if self._is_plain(body) else ():
            if isinstance(node, Definition | ast.Import | ast.ImportFrom) and self._is_kept(node):
                words = _words(lines[n - 1] for n in extent(node))
                names = frozenset(bindings([node]))
                is_special = words & {"__future__", "global"} or names & {"*", "__getattr__"}
                if not is_special and edited.isdisjoint(words | names):
                    yield _Part(self.path, extent(node), "pass", words, names)

    def _is_kept(self, node: ast.stmt) -> bool:
        is_added = not self._map.added.isdisjoint(extent(node))
        return not is_added and self._before(extent(node)) in self._old_extents

    def _before(self, lines: range) -> range:
        first = self._map.nearest_old_line(lines.start)
        return range(first, first + len(lines))

    def _is_plain(self, body: Sequence[ast.stmt]) -> bool:
        """Whether each statement starts a line."""
        line = self._new.source.line
        return not any(line(extent(node).start)[: node.col_offset].strip() for node in body)


def _members(scope: ast.Module | ast.ClassDef) -> Iterator[ast.stmt]:
    """The statements at the top and in classes. A class counts too, so that its name can."""
    for node in scope.body:
        yield node
        yield from _members(node) if isinstance(node, ast.ClassDef) else ()


def _header(node: ast.stmt) -> range:
    """The lines of a definition above its body. Any other statement is all header."""
    if not isinstance(node, Definition):
        return extent(node)
    return range(extent(node).start, max(extent(node.body[0]).start, node.lineno + 1))


def _stored(function: Function) -> Iterator[str]:
    """The attributes and the global variables that it gives a value."""
    for node in statements(function):
        yield from node.names if isinstance(node, ast.Global) else ()
        yield from (attribute.attr for attribute in stored_attributes(node))


def _words(lines: Iterable[str]) -> frozenset[str]:
    return frozenset(_WORD.findall("\n".join(lines)))


def _without(text: Sequence[str], hidden: Iterable[_Part]) -> list[str]:
    lines = list(text)
    for part in hidden:
        lines[part.lines[0] - 1 : part.lines[-1]] = [part.stub, *[""] * len(part.lines[1:])]
    return lines
