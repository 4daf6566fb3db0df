"""Parse syntax that is too new for `ast`, by writing older syntax of the same length over it.

`type X = int` reads as an assignment, a `lazy` import as a plain one, and a string that only a
later Python can read as the list of the expressions in it.
"""

import ast
import re
from collections.abc import Iterator

import libcst as cst
from libcst.metadata import MetadataWrapper, PositionProvider

from vibebot.scan.source.syntax import parse_natively


class TypeVar(ast.AST):
    """Stands in for the node of Python 3.12. `bound` holds the bound and the default."""

    _fields = ("name", "bound")


def parse_newer(text: str) -> ast.Module | None:
    try:
        draft = _Draft(text)
    except (cst.ParserSyntaxError, cst.CSTValidationError, RecursionError):
        return None
    return draft.tree()


class _Draft:
    def __init__(self, text: str) -> None:
        self._text = text
        self._letters = list(text)
        self._ranges = MetadataWrapper(cst.parse_module(text)).resolve(PositionProvider)
        # libcst counts a final line end even where the text has none.
        self._line_starts = [0, *(end.end() for end in re.finditer("\n", f"{text}\n"))]
        self._keywords: set[tuple[int, int]] = set()
        self._type_params: dict[int, list[TypeVar]] = {}

    def tree(self) -> ast.Module | None:
        spans = {node: self._span(node) for node in self._ranges}
        # Outer nodes come first: the expressions in a string are put back after it is blanked.
        for node in sorted(spans, key=lambda node: (spans[node].start, -spans[node].stop)):
            self._overwrite(node, spans[node])
        # `ast` counts columns in bytes, so a letter gives way to as many as it had.
        pairs = zip(self._text, self._letters, strict=True)
        tree = parse_natively("".join(a if a == b else b.ljust(len(a.encode())) for a, b in pairs))
        for outer in ast.walk(tree) if tree else ():
            for _, body in ast.iter_fields(outer):
                if isinstance(body, list) and body and isinstance(body[0], ast.stmt):
                    body[:] = self._restored(body)
        return tree

    def _overwrite(self, node: cst.CSTNode, span: slice) -> None:
        text, letters = self._text, self._letters
        match node:
            case cst.FormattedString() | cst.TemplatedString() | cst.ConcatenatedString():
                if letters[span.start] == text[span.start] and not parse_natively(
                    f"({text[span]})"
                ):
                    self._blank(span, "[", "]")
            case cst.FormattedStringExpression() | cst.TemplatedStringExpression():
                if letters[span.start] != "{":
                    end = self._span(node.expression).stop
                    end = span.stop - len(text[end : span.stop].lstrip(") \t\n"))
                    letters[span.start + 1 : end + 1] = text[span.start + 1 : end] + ","
            case cst.TypeParameters():
                self._blank(span, " ", " ")
                letters[span] = "".join(letters[span]).replace(" \n", "\\\n")
                self._type_params[self._position(node)[0]] = [*map(self._type_param, node.params)]
            case cst.TypeAlias() | cst.LazyImport() | cst.LazyImportFrom():
                letters[span.start : span.start + 4] = "0;  "
                self._keywords.add(self._position(node))
            case (
                cst.ExceptHandler(type=cst.Tuple(lpar=[]) as caught)
                | cst.ExceptStarHandler(type=cst.Tuple(lpar=[]) as caught)
            ):
                letters[self._span(caught)] = text[self._span(caught)].replace(",", "|")

    def _restored(self, body: list[ast.stmt]) -> Iterator[ast.stmt]:
        """Join each `0;` to the statement whose keyword it replaced, and put back `[T]`."""
        statements = iter(body)
        for node in statements:
            if (start := (node.lineno, node.col_offset)) in self._keywords:
                node = next(statements)
                node.lineno, node.col_offset = start
            if type_params := self._type_params.pop(node.lineno, None):
                vars(node).update(type_params=type_params, _fields=(*node._fields, "type_params"))
            yield node

    def _type_param(self, node: cst.TypeParam) -> TypeVar:
        bounds: list[ast.AST] = []
        for bound in filter(None, (getattr(node.param, "bound", None), node.default)):
            line, column = self._position(bound)
            in_place = "\n" * (line - 1) + f"{'(':{column}}{self._text[self._span(bound)]})"
            if tree := parse_natively(in_place):
                bounds += ast.iter_child_nodes(tree.body[0])
        (line, column), (last, end) = self._position(node), self._position(node, end=True)
        found = TypeVar()
        vars(found).update(name=node.param.name.value, bound=bounds)
        vars(found).update(lineno=line, col_offset=column, end_lineno=last, end_col_offset=end)
        return found

    def _blank(self, span: slice, first: str, last: str) -> None:
        self._letters[span] = f"{first}{re.sub('.', ' ', self._text[span][1:-1])}{last}"

    def _span(self, node: cst.CSTNode) -> slice:
        ends = self._ranges[node].start, self._ranges[node].end
        return slice(*(self._line_starts[at.line - 1] + at.column for at in ends))

    def _position(self, node: cst.CSTNode, *, end: bool = False) -> tuple[int, int]:
        """A node's line and its column in bytes, as `ast` gives them."""
        at = self._ranges[node].end if end else self._ranges[node].start
        start = self._line_starts[at.line - 1]
        return at.line, len(self._text[start : start + at.column].encode())
