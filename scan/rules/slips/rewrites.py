"""The functions that a diff touched, each in its old and its new version."""

import ast
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from vibebot.scan.finding import Cause
from vibebot.scan.index.module import Module
from vibebot.scan.index.nodes import BLOCKS, Function, extent
from vibebot.scan.rules.slips.steps import Step, pair_steps
from vibebot.scan.source.change import Change
from vibebot.scan.source.codebase import is_test_code
from vibebot.scan.source.line_map import LineMap
from vibebot.scan.source.memo import remembered
from vibebot.scan.source.text import Source

_EMPTY = Source(b"")


class Revision(NamedTuple):
    """One changed file. `old` is empty if the diff added it, and `new` if it deleted it."""

    path: str
    old: Source
    new: Source
    lines: LineMap


class Version(Module):
    """The index of a few statements of a file, which costs far less than that of the whole."""

    def __init__(self, path: str, source: Source, body: Sequence[ast.stmt]) -> None:
        super().__init__(source)
        self.path = path
        self.tree = ast.Module(list(body), [])
        self.definer = body[0] if body and isinstance(body[0], Function) else None

    @cached_property
    def steps(self) -> list[Step]:
        found = (node for node in self.statements if isinstance(node, ast.stmt))
        return [Step(node) for node in sorted(found, key=lambda n: (n.lineno, n.col_offset))]

    @cached_property
    def step_of(self) -> dict[ast.AST, Step]:
        """For every part of every step."""
        return {part: step for step in self.steps for part in step.parts}

    def parts_on(self, lines: range) -> list[ast.AST]:
        """Those of the steps that start on these lines."""
        start, stop = (
            bisect_left(self.steps, line, key=lambda step: step.node.lineno)
            for line in (lines.start, lines.stop)
        )
        return [part for step in self.steps[start:stop] for part in step.parts]


@dataclass(frozen=True, eq=False)
class Rewrite:
    """A function with the dotted `name` or, with no name, the touched code outside functions.

    One version is empty if the diff added or deleted the function.
    """

    file: Revision
    name: str
    old: Version
    new: Version

    @cached_property
    def origins(self) -> dict[Step, Step]:
        """The old step that a new one came from. A step that was written anew has none."""
        is_edit = self.old.tree.body and self.new.tree.body
        return pair_steps(self.old.steps, self.new.steps) if is_edit else {}

    @cached_property
    def edited(self) -> list[tuple[Step, Step]]:
        """The old and the new version of each step that differs."""
        return [(was, now) for now, was in self.origins.items() if was.words != now.words]

    def origin(self, node: ast.AST) -> Step | None:
        """The old version of the step that holds a new node."""
        return self.origins.get(self.new.step_of[node]) if node in self.new.step_of else None

    def is_kept(self, node: ast.AST) -> bool:
        """Whether the old version had the same step as the one that holds a new node."""
        was = self.origin(node)
        return was is not None and was.words == self.new.step_of[node].words

    def added(self, node: ast.AST, message: str) -> Cause:
        return Cause(self.file.path, line_of(node), message)

    def removed(self, old_node: ast.AST, message: str) -> Cause:
        return Cause(self.file.path, line_of(old_node), message, removed=True)


def line_of(node: ast.AST) -> int:
    return getattr(node, "lineno", 0)


@remembered
def rewrites(change: Change, paths: tuple[str, ...]) -> list[Rewrite]:
    """Tests are left out: they do odd things on purpose, and running them shows their slips."""
    files = []
    for path in paths:
        new = None if is_test_code(path) else change.head.source(path)
        if new and new.tree:
            old = change.base.source(change.old_path(path) or "") or _EMPTY
            files += [Revision(path, old, new, change.line_map(path))] if old.tree else []
    return [rewrite for file in files if file.lines.hunks for rewrite in _in_file(file)]


def deleted_functions(change: Change) -> Iterator[Version]:
    """Those of the files that the diff deleted, from which code may have moved."""
    for path in change.deleted:
        if source := path.endswith(".py") and change.base.source(path):
            yield from (Version(path, source, [node]) for node in _pieces(source)[0].values())


def _in_file(file: Revision) -> Iterator[Rewrite]:
    (olds, old_rest), (news, new_rest) = _pieces(file.old), _pieces(file.new)
    lines = file.lines

    def rewrite(name: str, old: Sequence[ast.stmt], new: Sequence[ast.stmt]) -> Rewrite:
        versions = Version(file.path, file.old, old), Version(file.path, file.new, new)
        return Rewrite(file, name.rstrip("'"), *versions)

    def text(source: Source, node: ast.stmt) -> list[str]:
        return source.lines[node.lineno - 1 : node.end_lineno]

    # A function was renamed if one that is gone ended on the same line.
    gone = {olds[name].end_lineno: name for name in olds if name not in news}
    for name, new in news.items():
        last = lines.nearest_old_line(new.end_lineno or 0)
        old = olds.get(name) or olds.get(gone.pop(last, ""))
        if old is None or text(file.old, old) != text(file.new, new):
            yield rewrite(name, [old] if old else [], [new])
    yield from (rewrite(name, [olds[name]], []) for name in gone.values())
    was = [node for node in old_rest if _is_edited(node, lines)]
    starts = {line for node in was for line in lines.new_lines(node.lineno)}
    now = [n for n in new_rest if n.lineno in starts or not lines.added.isdisjoint(extent(n))]
    yield rewrite("", was, now)


def _is_edited(old: ast.stmt, lines: LineMap) -> bool:
    """Whether a statement lost lines, or got new ones in its middle."""
    first, last = (lines.new_lines(line).start for line in (old.lineno, old.end_lineno or 0))
    return not lines.removed.isdisjoint(extent(old)) or last - first + 1 != len(extent(old))


def _pieces(source: Source) -> tuple[dict[str, Function], list[ast.stmt]]:
    """The outermost functions by dotted name, and the simple statements outside them."""
    functions: dict[str, Function] = {}
    rest: list[ast.stmt] = []
    waiting: list[tuple[ast.AST, str]] = [(source.tree, "")] if source.tree else []
    while waiting:
        node, prefix = waiting.pop()
        if isinstance(node, Function):
            name = prefix + node.name
            while name in functions:  # such as a property's setter
                name += "'"
            functions[name] = node
        elif inner := [child for block in BLOCKS for child in getattr(node, block, ())]:
            prefix += f"{node.name}." if isinstance(node, ast.ClassDef) else ""
            waiting += [(child, prefix) for child in reversed(inner)]
        elif isinstance(node, ast.stmt):
            rest.append(node)
    return functions, rest
