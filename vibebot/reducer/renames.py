"""The old version of a file, with the renames that an edit made, so that old code fits the new."""

import ast
from collections.abc import Iterator, Mapping

from vibebot.reducer.statement_map import StatementMap, own_parts
from vibebot.scan.index.nodes import Function
from vibebot.scan.source.edits import Edit, edited_text
from vibebot.scan.source.text import Source

_NAME_FIELDS = ("id", "arg", "attr", "name")


def renames(edit: StatementMap, old: ast.AST, new: ast.AST) -> dict[str, str]:
    """Names that stand where others stood, if `new` has lost the one and `old` lacks the other."""
    had, has = ({_name(node) for node in ast.walk(scope)} for scope in (old, new))
    inside = set(ast.walk(old))
    swaps = (swap for pair in edit.changed.items() if pair[0] in inside for swap in _swaps(*pair))
    return {was: now for was, now in swaps if was not in has and now not in had}


def with_renames(edit: StatementMap, elsewhere: Mapping[str, str]) -> Source:
    """`elsewhere` are the renames of the whole change. Each function's own are added to them."""
    before, left = edit.before, {_name(node) for node in edit.after.nodes}
    scopes: dict[ast.AST, Mapping[str, str]] = {
        before.tree: {was: now for was, now in elsewhere.items() if was not in left}
    }
    for function in {before.function(old) or old for old in edit.changed}:
        if isinstance(function, Function) and (successor := edit.successor(function)):
            scopes[function] = renames(edit, function, successor)
    edits = (
        Edit("", start, start + len(name), names[name])
        for scope, names in scopes.items()
        for node in ast.walk(scope)
        if (name := _name(node)) in names
        for start in before.offsets(name, node)
    )
    return Source.of(edited_text(before.text, {edit.start: edit for edit in edits}.values()))


def _swaps(old: ast.AST, new: ast.AST) -> Iterator[tuple[str, str]]:
    if type(old) is type(new):
        if _name(old) != _name(new) and _name(old) and _name(new):
            yield _name(old), _name(new)
        for pair in zip(own_parts(old), own_parts(new), strict=False):
            yield from _swaps(*pair)


def _name(node: ast.AST) -> str:
    names = (getattr(node, field, None) for field in _NAME_FIELDS)
    return next((name for name in names if isinstance(name, str) and name.isidentifier()), "")
