"""Which statements of one version of a file are which statements of another."""

import ast
import re
from collections.abc import Iterable
from difflib import SequenceMatcher
from itertools import product

from vibebot.scan.index.module import Module
from vibebot.scan.index.nodes import extent, last_name
from vibebot.scan.source.line_map import LineMap
from vibebot.scan.source.text import Source

_BLOCK_MEMBER = ast.stmt | ast.ExceptHandler | ast.match_case
_ALIKE = 0.6
_METHOD = re.compile(r"\.\w+(?=\()")


class StatementMap:
    """A compound statement stands for its heading here. One that only `moved` is in no list.

    `changed` maps an old statement to what it became. `dropped` and `added` have no counterpart.
    """

    def __init__(self, old: Source, new: Source) -> None:
        self.before, self.after = Module(old), Module(new)
        self.lines = lines = LineMap.between(old, new)
        # A line that is added inside a statement changes its old version too, and the reverse.
        was, now = _lines_of(self.before, lines.removed), _lines_of(self.after, lines.added)
        kept = (lines.new_lines(line)[0] for line in was - lines.removed)
        self.dropped = _on(self.before, was.union(filter(None, map(lines.old_line, now))))
        self.added = _on(self.after, now.union(kept))
        self.moved: dict[ast.stmt, ast.stmt] = {}
        self.changed: dict[ast.stmt, ast.stmt] = {}
        waiting: dict[str, list[ast.stmt]] = {}
        for statement in self.added:
            waiting.setdefault(_outline(statement), []).append(statement)
        for statement in list(self.dropped):
            if same := waiting.get(_outline(statement)):
                self._pair(self.moved, statement, same.pop(0))
        near = {pair: like for pair in self._neighbours() if (like := self._likeness(*pair))}
        for first, second in sorted(near, key=near.__getitem__, reverse=True):
            if first in self.dropped and second in self.added:
                self._pair(self.changed, first, second)

    def successor(self, old: ast.stmt) -> ast.stmt | None:
        """What any statement of the old version is now."""
        if old in self.dropped:
            return None
        lines = self.lines.new_lines(old.lineno)
        same = (new for new in _on(self.after, set(lines)) if type(new) is type(old))
        return self.changed.get(old) or self.moved.get(old) or next(same, None)

    def _pair(self, pairs: dict[ast.stmt, ast.stmt], old: ast.stmt, new: ast.stmt) -> None:
        pairs[old] = new
        self.dropped.remove(old)
        self.added.remove(new)

    def _neighbours(self) -> Iterable[tuple[ast.stmt, ast.stmt]]:
        """Old and new statements that touch the same hunk."""
        sides = {hunk: (list[ast.stmt](), list[ast.stmt]()) for hunk in self.lines.hunks}
        for n, (side, found) in enumerate((("old", self.dropped), ("new", self.added))):
            for statement in found:
                for hunk in self.lines.touching(heading(statement), side):
                    sides[hunk][n].append(statement)
        return (pair for olds, news in sides.values() for pair in product(olds, news))

    def _likeness(self, old: ast.stmt, new: ast.stmt) -> float:
        """0 unless `new` may be an edit of `old`."""
        was, now = code_of(self.before, old), code_of(self.after, new)
        ratio = SequenceMatcher(None, was, now).ratio()
        if hasattr(old, "body") or hasattr(new, "body"):
            return ratio * (type(old) is type(new))
        if isinstance(old, ast.Expr) and isinstance(new, ast.Expr):
            # Two calls with the same arguments are alike as text, whatever they do.
            callees = SequenceMatcher(None, _first_word(was), _first_word(now)).ratio()
            return ratio * (callees >= _ALIKE or _METHOD.sub("", was) == _METHOD.sub("", now))
        if isinstance(old, ast.Expr) and last_name(old.value) not in now:
            return 0  # What it called is called no more, and may have had checks of its own.
        # The first word is a keyword such as `return`, or what is assigned to.
        is_edit = ratio >= _ALIKE or was in now or _first_word(was) == _first_word(now)
        return ratio * is_edit


def heading(statement: ast.stmt) -> range:
    """Its lines, without those of its blocks."""
    lines, body = extent(statement), getattr(statement, "body", None)
    if isinstance(statement, ast.Match):
        return range(lines.start, statement.cases[0].pattern.lineno)
    return range(lines.start, max(extent(body[0]).start, statement.lineno + 1)) if body else lines


def own_parts(node: ast.AST) -> list[ast.AST]:
    """Its children, without its blocks."""
    return [part for part in ast.iter_child_nodes(node) if not isinstance(part, _BLOCK_MEMBER)]


def code_of(module: Module, statement: ast.stmt) -> str:
    """Its heading, on one line."""
    return " ".join(word for n in heading(statement) for word in module.source.line(n).split())


def _on(module: Module, lines: set[int]) -> list[ast.stmt]:
    """The statements with one of `lines` outside their blocks, in the order of the file."""
    nodes = (site.node for site in module.on_lines(lines) if isinstance(site.node, ast.stmt))
    found = (node for node in nodes if not lines.isdisjoint(heading(node)))
    return sorted(found, key=lambda node: (node.lineno, node.col_offset))


def _lines_of(module: Module, lines: set[int]) -> set[int]:
    return {line for statement in _on(module, lines) for line in heading(statement)}


def _outline(statement: ast.stmt) -> str:
    parts = map(ast.dump, own_parts(statement))
    return " ".join([type(statement).__name__, getattr(statement, "name", ""), *parts])


def _first_word(code: str) -> str:
    return code.partition(" ")[0].partition("(")[0]
