"""The single edits that undo common slips, made on the text so that everything else survives."""

import ast
import builtins
import re
from collections.abc import Collection, Iterator
from functools import singledispatchmethod
from typing import NamedTuple

from vibebot.scan.index.module import Module
from vibebot.scan.index.nodes import Function, is_binding
from vibebot.scan.source.edits import Edit, edited_text
from vibebot.scan.source.text import Source

# How unlikely an edit is. The search tries, and prefers, the cheaper ones.
RESTORING, LIKELY, PLAUSIBLE, REMOTE = 0.0, 1.0, 2.0, 3.0

# For each operator or name, what may have been meant, the likeliest first.
_OPERATORS = {
    "<": ("<=", ">", ">=", "==", "!="),
    "<=": ("<", ">=", ">", "=="),
    ">": (">=", "<", "<=", "==", "!="),
    ">=": (">", "<=", "<", "=="),
    "==": ("!=", "<=", ">=", "<", ">"),
    "!=": ("==", "<", ">"),
    "is": ("is not", "=="),
    "is not": ("is", "!="),
    "in": ("not in",),
    "not in": ("in",),
    "and": ("or",),
    "or": ("and",),
    "+": ("-", "*"),
    "-": ("+", "/"),
    "*": ("/", "+", "//", "**"),
    "/": ("//", "*", "%", "-"),
    "//": ("/", "%", "*"),
    "%": ("//", "/"),
    "**": ("*",),
    "&": ("|", "^", "-"),
    "|": ("&", "^"),
    "^": ("&", "|", "**"),
    "<<": (">>",),
    ">>": ("<<",),
}
_TWINS = (
    ("min", "max"),
    ("any", "all"),
    ("floor", "ceil"),
    ("append", "extend"),
    ("lower", "upper"),
    ("startswith", "endswith"),
    ("removeprefix", "removesuffix"),
    ("strip", "lstrip", "rstrip"),
    ("split", "rsplit"),
    ("partition", "rpartition"),
    ("find", "rfind"),
    ("keys", "values", "items"),
    ("pop", "popleft"),
    ("ljust", "rjust"),
    ("bisect_left", "bisect_right"),
)
_OPERATOR = re.compile(r"#[^\n]*|(is\s+not|not\s+in|[a-z]+|[-+*/%&|^<>=!]+)")
_SIMPLE = (ast.Name, ast.Attribute, ast.Call, ast.Subscript)


class Mutation(NamedTuple):
    """An edit that begins on `line`, and how unlikely it is to be the fix.

    It `swaps_name` if it takes another variable or attribute for one that is no misspelling.
    """

    edit: Edit
    line: int
    cost: float
    swaps_name: bool = False

    def applied(self, source: Source) -> str:
        return edited_text(source.text, [self.edit])


def mutations(source: Source, lines: Collection[int], path: str = "") -> list[Mutation]:
    """Every one that begins on one of `lines`."""
    module = Module(source)
    found = _edits_below(module.tree, _Editor(path, source, module, module.tree), lines)
    return [m for m in found if m.line in lines and m.applied(source) != source.text]


def _edits_below(node: ast.AST, editor: "_Editor", lines: Collection[int]) -> Iterator[Mutation]:
    for field, value in ast.iter_fields(node):
        for child in value if isinstance(value, list) else [value]:
            if field in ("annotation", "returns") or not isinstance(child, ast.AST):
                continue
            if isinstance(child, ast.stmt | ast.expr) and not _touches(child, lines):
                continue
            # Before Python 3.12, positions inside an f-string of several lines are wrong.
            if isinstance(child, ast.JoinedStr) and child.lineno != child.end_lineno:
                continue
            yield from editor.edits(child)
            yield from editor.edits_by_role(node, field, child)
            inner = editor.inside(child) if isinstance(child, Function) else editor
            yield from _edits_below(child, inner, lines)


def _touches(node: ast.stmt | ast.expr, lines: Collection[int]) -> bool:
    first = min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))
    return any(first <= line <= (node.end_lineno or first) for line in lines)


class _Editor:
    """Makes the edits for nodes in one function, or at the top of the module."""

    def __init__(self, path: str, source: Source, module: Module, scope: ast.AST) -> None:
        self._path, self._source, self._module, self._scope = path, source, module, scope
        self._in_function = scope is not module.tree

    def inside(self, function: ast.AST) -> "_Editor":
        if self._in_function:
            return self
        return _Editor(self._path, self._source, self._module, function)

    @singledispatchmethod
    def edits(self, node: ast.AST) -> Iterator[Mutation]:
        return iter(())

    @edits.register
    def _(self, node: ast.Compare) -> Iterator[Mutation]:
        for left, right in zip([node.left, *node.comparators], node.comparators, strict=False):
            yield from self._operators(left, right)
        if isinstance(node.ops[0], ast.In | ast.NotIn):
            yield self._swap(node.left, node.comparators[0], PLAUSIBLE)

    @edits.register
    def _(self, node: ast.BoolOp) -> Iterator[Mutation]:
        for left, right in zip(node.values, node.values[1:], strict=False):
            yield from self._operators(left, right)
            yield self._swap(left, right, REMOTE)

    @edits.register
    def _(self, node: ast.BinOp) -> Iterator[Mutation]:
        yield from self._operators(node.left, node.right)
        if isinstance(node.op, ast.Mult | ast.Div | ast.FloorDiv | ast.Mod):
            yield from self._factors(node)
        if not isinstance(node.op, ast.Mult | ast.BitAnd | ast.BitOr | ast.BitXor):
            yield self._swap(
                node.left, node.right, PLAUSIBLE if isinstance(node.op, ast.Add) else LIKELY
            )
        if isinstance(node.op, ast.Add | ast.Sub) and getattr(node.right, "value", None) == 1:
            tail = re.search(r"\s*[-+]\s*1$", self._text(node))
            if tail:
                yield self._replace(node, self._text(node)[: tail.start()], LIKELY - 0.1)

    @edits.register
    def _(self, node: ast.AugAssign) -> Iterator[Mutation]:
        start, end, operator = self._between(node.target, node.value)
        for rank, other in enumerate((*_OPERATORS.get(operator[:-1], ()), "")):
            yield self._at(start, end, f"{other}=", LIKELY + rank / 2)

    @edits.register
    def _(self, node: ast.Assign) -> Iterator[Mutation]:
        if len(node.targets) == 1 and isinstance(node.targets[0], _SIMPLE):
            start, end, _ = self._between(node.targets[0], node.value)
            yield self._at(start, end, "+=", PLAUSIBLE)

    @edits.register
    def _(self, node: ast.UnaryOp) -> Iterator[Mutation]:
        yield self._replace(node, re.sub(r"^(not|[-+~])\s*", "", self._text(node)), LIKELY)

    @edits.register
    def _(self, node: ast.IfExp) -> Iterator[Mutation]:
        yield self._swap(node.body, node.orelse, PLAUSIBLE)

    @edits.register
    def _(self, node: ast.Call) -> Iterator[Mutation]:
        for left, right in zip(node.args, node.args[1:], strict=False):
            yield self._swap(left, right, LIKELY + 0.5)

    @edits.register
    def _(self, node: ast.Tuple) -> Iterator[Mutation]:
        if len(node.elts) == 2:
            yield self._swap(node.elts[0], node.elts[1], PLAUSIBLE)

    @edits.register
    def _(self, node: ast.Constant) -> Iterator[Mutation]:
        value = node.value
        if isinstance(value, bool):
            yield self._replace(node, str(not value), LIKELY)
        elif isinstance(value, int | float):
            steps: tuple[float, ...] = (value + 1, value - 1) if isinstance(value, int) else ()
            nearby = (getattr(other, "value", None) for other in ast.walk(self._scope))
            known = {other for other in nearby if type(other) is type(value)}
            for other in steps:
                yield self._replace(node, str(other), LIKELY + 0.5)
            for other in sorted({0, 1, *known} - set(steps), key=lambda n: abs(n - value))[:6]:
                yield self._replace(node, str(other), REMOTE)

    @edits.register
    def _(self, node: ast.Name) -> Iterator[Mutation]:
        for twin in _twins(node.id):
            yield self._replace(node, twin, LIKELY)
        variables = self._constants() if node.id.isupper() else self._variables()
        if node.id not in ("self", "cls") and (node.id in variables or self._is_unbound(node.id)):
            for other in variables:
                cost = PLAUSIBLE + isinstance(node.ctx, ast.Store)
                yield self._replace(node, other, cost)._replace(swaps_name=node.id in variables)

    @edits.register
    def _(self, node: ast.Attribute) -> Iterator[Mutation]:
        end = self._source.span(node)[1]
        start = end - len(node.attr)
        for twin in _twins(node.attr):
            yield self._at(start, end, twin, LIKELY)
        if isinstance(node.value, ast.Name):
            is_known = not self._is_unbound(node.attr)
            for other in self._attributes(node.value.id, node.lineno):
                yield self._at(start, end, other, PLAUSIBLE + 0.5)._replace(swaps_name=is_known)

    @edits.register
    def _(self, node: ast.Expr) -> Iterator[Mutation]:
        if self._in_function and not isinstance(node.value, ast.Constant):
            yield self._replace(node, f"return {self._text(node)}", LIKELY + 0.5)

    @edits.register
    def _(self, node: ast.Break | ast.Continue) -> Iterator[Mutation]:
        yield self._replace(node, "continue" if isinstance(node, ast.Break) else "break", LIKELY)

    def edits_by_role(self, parent: ast.AST, field: str, node: ast.AST) -> Iterator[Mutation]:
        """Edits that add something, and so make sense only in certain places."""
        if not isinstance(node, (*_SIMPLE, ast.BinOp)):
            return
        if field in ("test", "ifs") or isinstance(parent, ast.BoolOp | ast.Return):
            yield self._replace(node, f"not {self._text(node)}", LIKELY + 0.5)
        counts = field in ("slice", "lower", "upper") or _calls(parent, "range", field)
        whole = field in ("args", "value") and isinstance(
            parent, ast.Call | ast.Return | ast.Assign
        )
        if counts or whole or isinstance(parent, ast.Compare):
            for step in (" + 1", " - 1"):
                yield self._replace(node, self._text(node) + step, PLAUSIBLE if counts else REMOTE)

    def _factors(self, node: ast.BinOp) -> Iterator[Mutation]:
        for factor in (node.left, node.right):
            for step in (" + 1", " - 1") if isinstance(factor, _SIMPLE) else ():
                yield self._replace(factor, f"({self._text(factor)}{step})", REMOTE)

    def _operators(self, left: ast.expr, right: ast.expr) -> Iterator[Mutation]:
        start, end, operator = self._between(left, right)
        for rank, other in enumerate(_OPERATORS.get(operator, ())):
            yield self._at(start, end, other, LIKELY + rank * 0.4)

    def _between(self, left: ast.expr, right: ast.expr) -> tuple[int, int, str]:
        gap = self._source.span(left)[1], self._source.span(right)[0]
        found = (match for match in _OPERATOR.finditer(self._source.text, *gap) if match[1])
        match = next(found, None)
        return (*match.span(), " ".join(match[1].split())) if match else (gap[0], gap[0], "")

    def _swap(self, left: ast.expr, right: ast.expr, cost: float) -> Mutation:
        (start, middle), (resume, end) = self._source.span(left), self._source.span(right)
        text = self._text(right) + self._source.text[middle:resume] + self._text(left)
        return self._at(start, end, text, cost)

    def _variables(self) -> list[str]:
        nodes = ast.walk(self._scope) if self._in_function else ()
        bound = (n for n in nodes if isinstance(n, ast.Name | ast.arg) and is_binding(n))
        names = dict.fromkeys(n.arg if isinstance(n, ast.arg) else n.id for n in bound)
        return [name for name in names if name not in ("self", "cls")]

    def _constants(self) -> list[str]:
        return [name for name in self._module.members() if name.isupper()]

    def _is_unbound(self, name: str) -> bool:
        """A misspelt name: it is no builtin, and the file mentions it nowhere else."""
        return not hasattr(builtins, name) and self._source.text.count(name) == 1

    def _attributes(self, receiver: str, line: int) -> list[str]:
        """The other attributes that this file reads on the same name, the nearest first."""
        uses = (node for node in self._module.nodes if isinstance(node, ast.Attribute))
        same = (node for node in uses if getattr(node.value, "id", None) == receiver)
        nearest = sorted(same, key=lambda node: abs(node.lineno - line))
        return list(dict.fromkeys(node.attr for node in nearest))[:8]

    def _text(self, node: ast.expr | ast.stmt) -> str:
        return self._source.text[slice(*self._source.span(node))]

    def _replace(self, node: ast.expr | ast.stmt, text: str, cost: float) -> Mutation:
        return self._at(*self._source.span(node), text, cost)

    def _at(self, start: int, end: int, text: str, cost: float) -> Mutation:
        return Mutation(Edit(self._path, start, end, text), self._source.line_at(start), cost)


def _calls(node: ast.AST, function: str, field: str) -> bool:
    return field == "args" and getattr(getattr(node, "func", None), "id", None) == function


def _twins(name: str) -> list[str]:
    return [twin for family in _TWINS if name in family for twin in family]
