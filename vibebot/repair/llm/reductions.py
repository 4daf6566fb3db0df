"""Smaller versions of a draft: each takes back one thing that the model changed or added."""

import ast
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import NamedTuple

from vibebot.repair.brackets import with_expression
from vibebot.repair.llm.region import indent_of
from vibebot.scan.index.module import Module
from vibebot.scan.index.nodes import Function, extent, statements
from vibebot.scan.source.line_map import Hunk, LineMap
from vibebot.scan.source.text import Source


class Reduction(NamedTuple):
    """It `goes_back` to what the author had, or else is the model's code with less around it."""

    text: str
    goes_back: bool = True


def reductions(old: Source, draft: str) -> Iterator[Reduction]:
    """The largest steps first: hunks, statements, then expressions. Some may not parse."""
    before, after = Module(old), Module(Source.of(draft))
    lines, line_map = after.source.lines, LineMap.between(old, after.source)
    for was, now in line_map.hunks if len(line_map.hunks) > 1 else ():
        yield Reduction(_spliced(lines, now, old.lines[was.start - 1 : was.stop - 1]))
    gone, added = _touched(before, line_map.removed), _touched(after, line_map.added)
    for statement in added:
        yield Reduction(_spliced(lines, extent(statement), []))
        for block in (getattr(statement, name, []) for name in ("body", "orelse")):
            if block and isinstance(statement, ast.If | ast.Try | ast.With):
                yield Reduction(_unwrapped(lines, statement, block))
    written = {ast.dump(node) for statement in gone for node in ast.walk(statement)}
    for statement in added:
        if twin := _twin(statement, gone):
            yield from _put_back(before, twin, after, statement)
        for node in (inner for part in _own_parts(statement) for inner in ast.walk(part)):
            for operand in _operands(node) if ast.dump(node) not in written else ():
                yield Reduction(_replaced(after, node, after, operand), goes_back=False)


def parts(old: Source, draft: str) -> Iterator[str]:
    """Each of the draft's changes alone, then all but each. Some may not parse."""
    lines, changes = draft.split("\n"), list[Hunk]()
    for was, now in LineMap(old.lines, lines).hunks:
        if len(was) == len(now):
            changes += (
                Hunk(range(a, a + 1), range(b, b + 1)) for a, b in zip(was, now, strict=True)
            )
        else:
            changes.append(Hunk(was, now))
    alone = [[change] for change in changes]
    others = [[each for each in changes if each != change] for change in changes]
    for kept in {1: [], 2: alone}.get(len(changes), alone + others):
        text = list(old.lines)
        for was, now in reversed(kept):
            text[was.start - 1 : was.stop - 1] = lines[now.start - 1 : now.stop - 1]
        yield "\n".join(text)


def _touched(module: Module, lines: set[int]) -> list[ast.stmt]:
    """The statements with one of `lines` outside their blocks."""
    nodes = (site.node for site in module.on_lines(lines) if isinstance(site.node, ast.stmt))
    return [node for node in nodes if not lines.isdisjoint(_heading(node))]


def _heading(statement: ast.stmt) -> range:
    body = getattr(statement, "body", None)
    stop = max(extent(body[0]).start, statement.lineno + 1) if body else extent(statement).stop
    return range(statement.lineno, stop)


def _blocks(node: ast.AST) -> list[ast.AST]:
    return statements(node)[1:] if isinstance(node, ast.stmt) else []


def _own_parts(node: ast.AST) -> list[ast.AST]:
    inner = _blocks(node)
    return [part for part in ast.iter_child_nodes(node) if part not in inner]


def _twin(statement: ast.stmt, among: list[ast.stmt]) -> ast.stmt | None:
    def likeness(other: ast.stmt) -> float:
        ours, theirs = (ast.unparse(each).partition("\n")[0] for each in (statement, other))
        return SequenceMatcher(None, ours, theirs).ratio()

    return max((s for s in among if type(s) is type(statement)), key=likeness, default=None)


def _put_back(before: Module, old: ast.AST, after: Module, new: ast.AST) -> Iterator[Reduction]:
    """The old node in the new one's place, then the same for each part in which they differ."""
    if ast.dump(old) == ast.dump(new):
        return
    if isinstance(old, Function) and isinstance(new, Function):
        heading = list(map(before.source.line, _heading(old)))
        yield Reduction(_spliced(after.source.lines, _heading(new), heading))
    elif all(isinstance(n, ast.expr | ast.stmt) and not _blocks(n) for n in (old, new)):
        yield Reduction(_replaced(after, new, before, old))
    olds, news = _own_parts(old), _own_parts(new)
    if type(old) is type(new) and len(olds) == len(news) and not isinstance(new, ast.JoinedStr):
        for pair in zip(olds, news, strict=True):
            yield from _put_back(before, pair[0], after, pair[1])


def _operands(node: ast.AST) -> list[ast.expr]:
    """The `x` of `round(x, 2)`, `x.strip()`, `x or 0` and `x if ok else 0`.

    Only checks and constants are dropped. To drop the `x` of `xs.index(x)` makes another fix,
    which a few inputs may not tell from the model's.
    """
    match node:
        case ast.BoolOp(values=values):
            return values
        case ast.Call(function, args, keywords):
            receiver = [function.value] if isinstance(function, ast.Attribute) else []
            return _sole_variable([*receiver, *args, *(keyword.value for keyword in keywords)])
        case ast.BinOp(left, _, right) | ast.IfExp(_, left, right):
            return _sole_variable([left, right])
    return []


def _sole_variable(operands: list[ast.expr]) -> list[ast.expr]:
    variable = [operand for operand in operands if not _is_constant(operand)]
    return variable if len(variable) == 1 else []


def _is_constant(node: ast.expr) -> bool:
    return not any(isinstance(inner, ast.Name) for inner in ast.walk(node))


def _replaced(module: Module, node: ast.AST, origin: Module, kept: ast.AST) -> str:
    """The text of `module` with `kept`, from `origin`, in the place of `node`."""
    (start, end), code = module.span(node), origin.text[slice(*origin.span(kept))]
    if isinstance(kept, ast.expr):
        return with_expression(module.text, start, end, code)
    return module.text[:start] + code + module.text[end:]


def _unwrapped(lines: list[str], statement: ast.stmt, block: list[ast.stmt]) -> str:
    inner = lines[extent(block[0]).start - 1 : block[-1].end_lineno]
    deep, margin = indent_of(inner[0]), indent_of(lines[statement.lineno - 1])
    moved = [margin + line.removeprefix(deep) if line.strip() else "" for line in inner]
    return _spliced(lines, extent(statement), moved)


def _spliced(lines: list[str], span: range, new: list[str]) -> str:
    return "\n".join([*lines[: span.start - 1], *new, *lines[span.stop - 1 :]])
