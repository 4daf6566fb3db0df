"""Which functions a change edits, and whether it changes what the code does."""

import ast
from collections.abc import Iterator

from vibebot.scan.index.nodes import BLOCKS, Definition, Function, extent
from vibebot.scan.source.change import Change
from vibebot.scan.source.codebase import is_test_code


def edited_lines(change: Change, path: str) -> set[int]:
    """The new lines of each hunk. One that only deletes gives the line above the gap."""
    return {line for hunk in change.hunks(path) for line in hunk.new or [hunk.new.start - 1]}


def edited_functions(change: Change) -> Iterator[tuple[str, str, Function]]:
    """The path, dotted name and node of each function outside the tests with an edited line."""
    for path in change.changed:
        is_code = path.endswith(".py") and not is_test_code(path)
        source = change.head.source(path) if is_code else None
        if source and source.tree:
            edited = edited_lines(change, path)
            for name, function in functions(source.tree):
                own = edited.intersection(extent(function))
                if own and own.difference(*(extent(inner) for _, inner in functions(function))):
                    yield path, name, function


def functions(node: ast.AST, prefix: str = "") -> Iterator[tuple[str, Function]]:
    for child in (child for block in BLOCKS for child in getattr(node, block, ())):
        if isinstance(child, Function):
            yield prefix + child.name, child
        inner = f"{prefix}{child.name}." if isinstance(child, Definition) else prefix
        yield from functions(child, inner)


def changes_behaviour(change: Change, path: str) -> bool:
    """False for an edit to nothing but a module's layout, comments and docstrings."""
    if not path.endswith(".py") or change.changed.get(path) != path:
        return True
    old, new = change.base.source(path), change.head.source(path)
    return not (old and new and old.tree and new.tree and _is_same(old.tree, new.tree))


def _is_same(old: ast.AST, new: ast.AST) -> bool:
    waiting: list[tuple[object, object]] = [(old, new)]
    while waiting:
        a, b = waiting.pop()
        if type(a) is not type(b):
            return False
        if isinstance(a, ast.AST):
            waiting += ((getattr(a, name, None), getattr(b, name, None)) for name in a._fields)
        elif isinstance(a, list) and isinstance(b, list):
            ours, theirs = ([node for node in side if not _is_prose(node)] for side in (a, b))
            if len(ours) != len(theirs):
                return False
            waiting += zip(ours, theirs, strict=True)
        elif a != b:
            return False
    return True


def _is_prose(node: object) -> bool:
    match node:
        case ast.Expr(ast.Constant(str(text))):
            return ">>>" not in text
    return False
