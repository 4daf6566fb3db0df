"""The lines that a test has to execute to say anything about a patch."""

import ast
from collections.abc import Collection, Iterable, Iterator, Mapping

from vibebot.scan.finding import Finding
from vibebot.scan.index.outline import Function
from vibebot.scan.source.change import Hunk, diff_lines
from vibebot.scan.source.codebase import Codebase

_DECLARATIONS = ast.Import | ast.ImportFrom | ast.ClassDef | Function


class Witness:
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
            hunks = _hunks(before, after, path)
            edited = {line for hunk in hunks for line in hunk.new or [hunk.new.start]}
            edited = _moved(edited, _hunks(after, final, path))
            mended = _moved({f.line for f in fixed if f.path == path}, _hunks(start, final, path))
            source = final.source(path) if final.is_python(path) else None
            module = source.tree.body if source and source.tree else []
            for node, span, in_body in _statements(module):
                lines = mended if isinstance(node, _DECLARATIONS) else mended | edited
                if not lines.isdisjoint(span):
                    (bodies if in_body else tops).setdefault(path, set()).update(span)
        self.lines = bodies or tops

    def ran(self, *traces: Mapping[str, Collection[int]]) -> bool:
        wanted = self.lines.items()
        return any(lines.intersection(seen.get(p, ())) for seen in traces for p, lines in wanted)


def _hunks(old: Codebase, new: Codebase, path: str) -> list[Hunk]:
    before, after = old.source(path), new.source(path)
    return diff_lines(before.lines if before else [], after.lines if after else [])


def _moved(lines: set[int], hunks: list[Hunk]) -> set[int]:
    moved: set[int] = set()
    for line in lines:
        shift = sum(len(hunk.new) - len(hunk.old) for hunk in hunks if hunk.old.stop <= line)
        moved.update(next((hunk.new for hunk in hunks if line in hunk.old), [line + shift]))
    return moved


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
