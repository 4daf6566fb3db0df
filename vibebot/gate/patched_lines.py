"""The lines that a test has to execute to say anything about a patch."""

import ast
from collections.abc import Collection, Iterable, Iterator, Mapping

from vibebot.scan.finding import Finding
from vibebot.scan.index.module import read_module
from vibebot.scan.index.nodes import Function
from vibebot.scan.source.codebase import Codebase
from vibebot.scan.source.line_map import LineMap

_DECLARATIONS = ast.Import | ast.ImportFrom | ast.ClassDef | Function


class PatchedLines:
    """The statements that a patch changed or mended, as lines of the `final` tree.

    Importing a module runs its `def` and `import` lines, which vouches for nothing. So these
    count only where the patch is about nothing else, and never beside a function's body.
    """

    def __init__(
        self,
        paths: Iterable[str],
        versions: tuple[Codebase, Codebase, Codebase],
        start: Codebase,
        fixed: Collection[Finding],
    ) -> None:
        """`versions` are before the patch, after it and final. `fixed` has lines of `start`."""
        before, after, final = versions
        bodies: dict[str, set[int]] = {}
        tops: dict[str, set[int]] = {}
        for path in {*paths, *(finding.path for finding in fixed)}:
            hunks = LineMap.between(before.source(path), after.source(path)).hunks
            edited = {line for hunk in hunks for line in hunk.new or [hunk.new.start]}
            edited = _moved(edited, path, after, final)
            mended = _moved({f.line for f in fixed if f.path == path}, path, start, final)
            module = read_module(final, path).tree.body if final.is_python(path) else []
            for node, span, in_body in _statements(module):
                lines = mended if isinstance(node, _DECLARATIONS) else mended | edited
                if not lines.isdisjoint(span):
                    (bodies if in_body else tops).setdefault(path, set()).update(span)
        self.lines = bodies or tops

    def ran(self, *traces: Mapping[str, Collection[int]]) -> bool:
        wanted = self.lines.items()
        return any(lines.intersection(seen.get(p, ())) for seen in traces for p, lines in wanted)


def _moved(lines: set[int], path: str, old: Codebase, new: Codebase) -> set[int]:
    line_map = LineMap.between(old.source(path), new.source(path))
    return {moved for line in lines for moved in line_map.new_lines(line)}


def _statements(
    nodes: Iterable[ast.AST], in_body: bool = False
) -> Iterator[tuple[ast.AST, range, bool]]:
    """Each statement with its own lines: for a compound one, those of its header."""
    for node in nodes:
        blocks = (ast.stmt, ast.ExceptHandler, ast.match_case)
        inner = [child for child in ast.iter_child_nodes(node) if isinstance(child, blocks)]
        if isinstance(node, ast.stmt | ast.ExceptHandler):
            first = min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))
            body = getattr(inner[0], "lineno", first) if inner else (node.end_lineno or first) + 1
            is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
            if not is_docstring:
                yield node, range(first, max(body, node.lineno + 1)), in_body
        yield from _statements(inner, in_body or isinstance(node, Function))
