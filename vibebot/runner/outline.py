"""A module cut into its functions, to tell which of them an edit touches."""

import ast
import hashlib
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from vibebot.scan.index.nodes import BLOCKS, Definition, Function, extent, running
from vibebot.scan.source.change import Change
from vibebot.scan.source.codebase import is_test_code
from vibebot.scan.source.text import Source

MODULE = ""


class Part(NamedTuple):
    """A function's lines, and a digest of its body.

    Its signature, decorators and docstring belong to the part around it, which evaluates them.
    """

    first: int
    last: int
    digest: str


# By dotted name, outer parts first. What runs on import is named MODULE.
Outline = dict[str, Part]


@lru_cache(maxsize=256)
def outline(source: Source | None) -> Outline:
    """Empty for a file that is missing or broken."""
    if source is None or source.tree is None:
        return {}
    owners = [MODULE] * len(source.lines)
    texts: dict[str, list[str]] = {MODULE: []}
    spans = {MODULE: range(len(source.lines) + 1)}
    for name, function in functions(source.tree):
        while name in texts:  # as a property and its setter do
            name += "'"
        texts[name], spans[name] = [], extent(function)
        body = _body_lines(function, source)
        if _is_generator(function, source):  # A call then acts otherwise, and enters nothing.
            texts[owners[function.lineno - 1]].append(f"{name} yields")
        owners[body.start - 1 : body.stop - 1] = [name] * len(body)
    for owner, line in zip(owners, source.lines, strict=True):
        texts[owner].append(line)
    return {n: Part(spans[n].start, spans[n][-1], _digest(texts[n])) for n in texts}


def differing(old: Outline, new: Outline) -> set[str]:
    """The names of the parts that are not the same in both."""
    digests = ({(name, part.digest) for name, part in side.items()} for side in (old, new))
    return {name for name, _ in set.symmetric_difference(*digests)} if old and new else {MODULE}


def part_at(parts: Outline, line: int) -> str:
    """The innermost function at `line`."""
    return next((n for n, p in reversed(parts.items()) if p.first <= line <= p.last), MODULE)


def edited_functions(change: Change) -> Iterator[tuple[str, str, Function]]:
    """The path, name and node of each new or changed function outside the tests."""
    for path, old_path in change.changed.items():
        source = change.head.source(path) if is_outlined(path) else None
        if source and source.tree:
            old, new = outline(change.base.source(old_path or "")), outline(source)
            lines = {new[name].first for name in (differing(old, new) & new.keys() if old else new)}
            found = functions(source.tree)
            yield from ((path, name, f) for name, f in found if extent(f).start in lines)


def is_outlined(path: str) -> bool:
    return path.endswith(".py") and not is_test_code(path)


def functions(node: ast.AST, prefix: str = "") -> Iterator[tuple[str, Function]]:
    for child in (child for block in BLOCKS for child in getattr(node, block, ())):
        if isinstance(child, Function):
            yield prefix + child.name, child
        inner = f"{prefix}{child.name}." if isinstance(child, Definition) else prefix
        yield from functions(child, inner)


def _body_lines(function: Function, source: Source) -> range:
    """Those after the signature and the docstring. None, where the body shares their line."""
    body = function.body[ast.get_docstring(function, clean=False) is not None :]
    if not body or source.line(body[0].lineno)[: body[0].col_offset].strip():
        return range(1, 1)
    first = extent(body[0]).start
    above = extent(function.body[0]).stop if body[0] is not function.body[0] else function.lineno
    while first > above and source.line(first - 1).strip()[:1] in ("#", ""):
        first -= 1
    return range(first, extent(function).stop)


def _is_generator(function: Function, source: Source) -> bool:
    may_be = any(
        "yield" in line for line in source.lines[function.lineno - 1 : function.end_lineno]
    )
    return may_be and any(isinstance(n, ast.Yield | ast.YieldFrom) for n in running(function.body))


def _digest(lines: list[str]) -> str:
    return hashlib.blake2b(ascii(lines).encode(), digest_size=10).hexdigest()
