"""The parts of an edit to one file, from whole hunks down to expressions. Some may not parse."""

import ast
from collections.abc import Iterator
from itertools import pairwise

from vibebot.reducer import Undo
from vibebot.reducer.brackets import expression_at
from vibebot.reducer.statement_map import StatementMap, heading, own_parts
from vibebot.scan.index.module import Module
from vibebot.scan.index.nodes import BLOCKS, Function, extent
from vibebot.scan.source.line_map import Hunk
from vibebot.scan.source.text import Source

EXITS = ast.Return | ast.Raise | ast.Break | ast.Continue


def all_parts(edit: StatementMap) -> Iterator[Undo]:
    """The largest first. A lone hunk is the whole edit, and no part of it."""
    hunks = edit.lines.hunks
    for old, new in edit.changed.items():  # all but one statement
        if not _has_blocks(old):
            alone = replaced(edit.before, old, edit.after, new).applied(edit.before.text)
            yield Undo(0, len(edit.after.text), alone)
    for hunk in hunks if len(hunks) > 1 else ():
        yield old_hunk(edit.before.source, edit.after.source, hunk)
    for statement in edit.dropped:
        yield from put_back(edit, statement)
    for statement in edit.added:
        yield with_lines(edit.after.source, extent(statement), [])
        yield from unwrapped(edit.after.source, statement)
    for old, new in edit.changed.items():
        yield from old_expressions(edit, old, new)


def old_hunk(old: Source, new: Source, hunk: Hunk) -> Undo:
    return with_lines(new, hunk.new, old.lines[hunk.old.start - 1 : hunk.old.stop - 1])


def put_back(edit: StatementMap, statement: ast.stmt) -> Iterator[Undo]:
    """A dropped statement, below the one that it followed or above the one that followed it.

    If none of its block is left, it goes at the end or the start of the block that took its place.
    """
    block, new = block_of(edit.before, statement), edit.after.source
    index = block.index(statement)
    above = next(filter(None, map(edit.successor, reversed(block[:index]))), None)
    below = next(filter(None, map(edit.successor, block[index + 1 :])), None)
    if not (above or below) and (successor := _new_block(edit, statement)):
        above, below = successor[-1], successor[0]
    places = [(above, extent(above).stop)] if above and not isinstance(above, EXITS) else []
    places += [(below, extent(below).start)] if below else []
    # A neighbour that moved into another block would put the statement behind a condition.
    level = [place for place in places if place[0].col_offset == statement.col_offset]
    for neighbour, line in level or places:
        lines = _at_margin(edit.before.source, extent(statement), new.line(neighbour.lineno))
        yield with_lines(new, range(line, line), lines)


def _new_block(edit: StatementMap, statement: ast.stmt) -> list[ast.stmt]:
    """The new version of the block that the old `statement` was in. Empty if it has none."""
    old = edit.before.parent(statement)
    new = edit.successor(old) if isinstance(old, ast.stmt) else None
    return getattr(new, next(n for n in BLOCKS if statement in getattr(old, n, ())), [])


def block_of(module: Module, statement: ast.stmt) -> list[ast.stmt]:
    blocks = (getattr(module.parent(statement), name, []) for name in BLOCKS)
    return next(block for block in blocks if statement in block)


def unwrapped(source: Source, statement: ast.stmt) -> Iterator[Undo]:
    """Each block of an `if`, `try` or `with`, in the place of the whole statement."""
    for block in (getattr(statement, name, []) for name in ("body", "orelse")):
        if block and isinstance(statement, ast.If | ast.Try | ast.With | ast.AsyncWith):
            inner = range(extent(block[0]).start, extent(block[-1]).stop)
            lines = _at_margin(source, inner, source.line(statement.lineno))
            yield with_lines(source, extent(statement), lines)


def old_expressions(edit: StatementMap, old: ast.AST, new: ast.AST) -> Iterator[Undo]:
    """The old node in the new one's place, then the same for each part in which they differ."""
    if ast.dump(old) == ast.dump(new):
        return
    if isinstance(old, Function) and isinstance(new, Function):
        yield old_hunk(edit.before.source, edit.after.source, Hunk(heading(old), heading(new)))
    elif all(isinstance(n, ast.expr | ast.stmt) and not _has_blocks(n) for n in (old, new)):
        yield replaced(edit.after, new, edit.before, old)
    olds, news = own_parts(old), own_parts(new)
    if isinstance(old, ast.Call) and isinstance(new, ast.Call) and len(news) > len(olds):
        spans = sorted(map(edit.after.span, news[1:]))
        yield from (Undo(before[1], added[1], "") for before, added in pairwise(spans))
    if type(old) is type(new) and len(olds) == len(news) and not isinstance(new, ast.JoinedStr):
        for pair in zip(olds, news, strict=True):
            yield from old_expressions(edit, *pair)


def replaced(module: Module, node: ast.AST, origin: Module, kept: ast.AST) -> Undo:
    """`kept`, from `origin`, in the place of `node`."""
    (start, end), code = module.span(node), origin.text[slice(*origin.span(kept))]
    if isinstance(kept, ast.expr):
        return expression_at(module.text, start, end, code)
    return Undo(start, end, code)


def with_lines(source: Source, span: range, lines: list[str]) -> Undo:
    """`lines` in the place of those of `span`, which may be empty or at the end of the file."""
    if span.stop <= len(source.lines):
        text = "".join(f"{line}\n" for line in lines)
        return Undo(source.offset(span.start, 1), source.offset(span.stop, 1), text)
    above = "\n".join(source.lines[: span.start - 1])
    return Undo(len(above), len(source.text), "\n".join([""] * (span.start > 1) + lines))


def _has_blocks(node: ast.AST) -> bool:
    return len(own_parts(node)) < len(list(ast.iter_child_nodes(node)))


def _at_margin(source: Source, span: range, like: str) -> list[str]:
    """These lines of `source`, indented as the line `like` is."""
    lines = source.lines[span.start - 1 : span.stop - 1]
    old, new = (line[: len(line) - len(line.lstrip())] for line in (lines[0], like))
    return [new + line[len(old) :] if line and line.startswith(old) else line for line in lines]
