"""Everyday slips that can be planted in a function, each as an edit of the file's bytes."""

import ast
import re
from collections.abc import Iterator
from itertools import accumulate, pairwise
from typing import Any

# [start, end, *pieces]: the pieces replace those bytes. A piece is text, or the [start, end] of
# other bytes in the file, so that the table holds no project's code.
Edit = list[Any]
Function = ast.FunctionDef | ast.AsyncFunctionDef
KINDS = (
    *("lost statement", "lost guard", "lost condition", "operator", "negation", "bound"),
    *("constant", "lost argument", "swapped arguments", "name", "dropped call"),
)
_OPERATORS = {"+": "-", "-": "+", "*": "+", "//": "/", "and": "or", "or": "and", "==": "!="}
_OPERATORS |= {"!=": "==", "is": "is not", "is not": "is", "in": "not in", "not in": "in"}
_BOUNDS = {"<": "<=", "<=": "<", ">": ">=", ">=": ">"}


def edited(data: bytes, edit: Edit) -> bytes:
    start, end, *pieces = edit
    middle = (each.encode() if isinstance(each, str) else data[slice(*each)] for each in pieces)
    return b"".join([data[:start], *middle, data[end:]])


class Slips:
    def __init__(self, data: bytes) -> None:
        self._data = data
        self._starts = [0, 0, *accumulate(map(len, data.splitlines(keepends=True)))]

    def line(self, edit: Edit) -> int:
        return self._data.count(b"\n", 0, edit[0]) + 1

    def within(self, function: Function) -> Iterator[tuple[str, Edit]]:
        """Each slip with its kind. A few may not parse."""
        nodes = [node for statement in function.body for node in ast.walk(statement)]
        for node in (function, *nodes):
            yield from self._statements(node)
            yield from self._operators(node)
            yield from self._values(node)
            yield from self._arguments(node) if isinstance(node, ast.Call) else ()
        yield from self._names(function, nodes)

    def _span(self, node: ast.expr | ast.stmt | ast.keyword | ast.arg) -> list[int]:
        assert node.end_lineno and node.end_col_offset is not None
        start = self._starts[node.lineno] + node.col_offset
        return [start, self._starts[node.end_lineno] + node.end_col_offset]

    def _statements(self, node: ast.AST) -> Iterator[tuple[str, Edit]]:
        body = getattr(node, "body", None)
        for each in body if isinstance(body, list) and len(body) > 1 else ():
            lines = [self._starts[each.lineno], self._starts[each.end_lineno + 1]]
            match each:
                case ast.Assign() | ast.AugAssign() | ast.Expr(ast.Call()):
                    yield "lost statement", lines
                case ast.If(body=[ast.Return() | ast.Raise() | ast.Continue()], orelse=[]):
                    yield "lost guard", lines

    def _operators(self, node: ast.AST) -> Iterator[tuple[str, Edit]]:
        match node:
            case (
                ast.BinOp(left, _, right)
                | ast.Compare(left, _, [right])
                | ast.BoolOp(_, [left, right, *_])
            ):
                start, end = self._span(left)[1], self._span(right)[0]
                if found := re.search(rb"[^\s()]+( not| in)?", self._data[start:end]):
                    span, old = [start + found.start(), start + found.end()], found[0].decode()
                    for kind, table in (("operator", _OPERATORS), ("bound", _BOUNDS)):
                        yield from [(kind, [*span, table[old]])] if old in table else ()

    def _values(self, node: ast.AST) -> Iterator[tuple[str, Edit]]:
        match node:
            case ast.BoolOp(_, [_, _] as values):
                yield from (("lost condition", [*self._span(node), self._span(v)]) for v in values)
            case ast.UnaryOp(ast.Not(), operand):
                yield "negation", [*self._span(node), self._span(operand)]
            case ast.BinOp(left, ast.Add() | ast.Sub(), ast.Constant(1)):
                yield "bound", [*self._span(node), self._span(left)]
            case ast.Constant(bool(value)):
                yield "constant", [*self._span(node), str(not value)]
            case ast.Constant(int(value)):
                yield "constant", [*self._span(node), str(value + 1)]
            case ast.Call(ast.Attribute(inner), [], []) | ast.Call(ast.Name(), [inner], []):
                yield "dropped call", [*self._span(node), self._span(inner)]

    def _arguments(self, call: ast.Call) -> Iterator[tuple[str, Edit]]:
        given: list[ast.expr | ast.keyword] = [*call.args, *call.keywords]
        for before, each in pairwise(given):
            first, second = self._span(before), self._span(each)
            if isinstance(each, ast.keyword) or each is given[-1]:
                yield "lost argument", [first[1], second[1]]
            if not isinstance(each, ast.keyword | ast.Starred):
                between = [first[1], second[0]]
                yield "swapped arguments", [first[0], second[1], second, between, first]

    def _names(self, function: Function, nodes: list[ast.AST]) -> Iterator[tuple[str, Edit]]:
        """A local name gives way to another that is bound above it."""
        names = [node for node in nodes if isinstance(node, ast.Name)]
        bound = [(a.arg, a.lineno) for a in function.args.args if a.arg not in ("self", "cls")]
        bound += [(name.id, name.lineno) for name in names if isinstance(name.ctx, ast.Store)]
        for name in (name for name in names if isinstance(name.ctx, ast.Load)):
            above = {other for other, line in bound if line < name.lineno}
            for other in sorted(above - {name.id}) if name.id in above else ():
                yield "name", [*self._span(name), other]
