"""Take out of a drafted function what changes only its looks: new comments, names and layout."""

import ast
import io
import tokenize
from contextlib import suppress
from itertools import product

from vibebot.repair.llm.snippets import as_module, shape
from vibebot.scan.index.module import Module
from vibebot.scan.index.nodes import Function, positional, scope_names
from vibebot.scan.source.edits import Edit, edited_text
from vibebot.scan.source.line_map import LineMap
from vibebot.scan.source.text import Source

# How many lines at each end of an edit are tried for being mere restyling.
_RESTYLED_LINES = 8


def without_new_comments(old: list[str], new: list[str]) -> list[str]:
    lines, written = list(new), "\n".join(old)
    with suppress(tokenize.TokenError, SyntaxError):
        tokens = list(tokenize.generate_tokens(io.StringIO("\n".join(new)).readline))
        for token in reversed(tokens):
            if token.type == tokenize.COMMENT and token.string not in written:
                row, column = token.start
                code = lines[row - 1][:column].rstrip()
                lines[row - 1 : row] = [code] if code else []
    return lines


def with_old_names(old: list[str], new: list[str]) -> list[str]:
    """Name a parameter back by its place, and a local where that makes a statement the old one."""
    before = Module(Source.of(as_module(old)))
    was = _function(before)
    known = set(map(ast.dump, before.statements))

    def alike(lines: list[str]) -> int:
        return len(
            known.intersection(map(ast.dump, Module(Source.of(as_module(lines))).statements))
        )

    now = _function(Module(Source.of(as_module(new))))
    if was is None or now is None:
        return new
    if len(positional(was)) == len(positional(now)):
        for theirs, ours in zip(positional(now), positional(was), strict=True):
            new = _renamed(new, theirs.arg, ours.arg) if theirs.arg not in before.mentions else new
    for theirs_name, our_name in product(scope_names(now), scope_names(was)):
        if theirs_name not in before.mentions:
            renamed = _renamed(new, theirs_name, our_name)
            new = renamed if alike(renamed) > alike(new) else new
    return new


def _function(module: Module) -> Function | None:
    return next((node for node in module.statements if isinstance(node, Function)), None)


def _renamed(lines: list[str], name: str, to: str) -> list[str]:
    """Unchanged if the function has a `to` already."""
    module = Module(Source.of(as_module(lines)))
    function = _function(module)
    if function is None or to in module.mentions:
        return lines
    uses = [node for node in module.uses(name, function) if not isinstance(node, ast.alias)]
    starts = (start for node in uses for start in module.offsets(name, node))
    edits = (Edit("", start, start + len(name), to) for start in starts)
    return edited_text(module.text, edits).split("\n")[1:]


def with_old_layout(old: list[str], new: list[str]) -> list[str]:
    """Put the author's comments, quotes and line breaks back wherever the meaning is the same."""
    meaning, lines = shape(new), list(new)
    for hunk in reversed(LineMap(old, new).hunks):
        start, stop = hunk.new.start - 1, hunk.new.stop - 1
        was, now = old[hunk.old.start - 1 : hunk.old.stop - 1], new[start:stop]
        ends = sorted(product(range(_RESTYLED_LINES), repeat=2), reverse=True)

        def keeps_meaning(part: list[str], start: int = start, stop: int = stop) -> bool:
            return shape([*lines[:start], *part, *lines[stop:]]) == meaning

        if keeps_meaning(was):
            lines[start:stop] = was
            continue
        kept, cut = next((i, j) for i, j in ends if keeps_meaning(was[:i] + now[j:]))
        head, was, now = was[:kept], was[kept:], now[cut:]
        tails = (
            now[: max(len(now) - j, 0)] + was[len(was) - i :] for i, j in ends if i <= len(was)
        )
        lines[start:stop] = head + next(tail for tail in tails if keeps_meaning(head + tail))
    return lines
