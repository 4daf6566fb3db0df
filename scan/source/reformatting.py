"""Set aside the files of a change in which only the layout, comments or docstrings differ."""

import ast
import re
from dataclasses import replace

from vibebot.scan.source.change import Change
from vibebot.scan.source.codebase import Codebase
from vibebot.scan.source.python_versions import known_versions
from vibebot.scan.source.snapshot import Overlay
from vibebot.scan.source.text import Source

# Layout that some Python refuses: `with (a as b, c):` before 3.9, `except A, B:` before 3.14, and
# an f-string with a line end or its own quote between the braces before 3.12.
_NEWER_LAYOUT = {
    9: r"\bwith \(",
    12: r"""\b[rR]?[fF][rR]?(["']).*\{(?:(?!\1)[^}\n])*(?:\1|$)""",
    14: r"\bexcept\*? [\w.]+,",
}


def without_reformatted(change: Change) -> Change:
    """The change without those files: its base gets them as they are in the head."""
    base, head = change.base, change.head
    edited = [path for path, old in change.changed.items() if path == old and path.endswith(".py")]
    base.load(edited)
    head.load(edited)
    same = {}
    for path in edited:
        old, new = base.source(path), head.source(path)
        if old and new and _is_same_code(old, new) and not _has_newer_layout(head, path, old, new):
            same[path] = new.data
            for source in {old, new}:  # A formatter's commit may have thousands.
                del source.native_tree
    if not same:
        return change
    base = Codebase(Overlay(same, base.snapshot, head.snapshot.files), like=head)
    changed = {path: old for path, old in change.changed.items() if path not in same}
    return replace(change, base=base, changed=changed)


def _is_same_code(old: Source, new: Source) -> bool:
    if "# /// script" in old.text or "# /// script" in new.text or not new.native_tree:
        return False
    waiting: list[tuple[object, object]] = [(old.native_tree, new.native_tree)]
    while waiting:
        was, now = waiting.pop()
        if type(was) is not type(now):
            return False
        if isinstance(was, list) and isinstance(now, list) and len(was) == len(now):
            waiting += zip(was, now, strict=True)
        elif not isinstance(was, ast.AST):
            if was != now:
                return False
        elif not (gist := _gist(old, was)) or gist != _gist(new, now):
            waiting += ((getattr(was, name), getattr(now, name, None)) for name in was._fields)
    return True


def _gist(source: Source, node: object) -> object:
    """What spares a statement a look at its parts, if it is equal for both versions."""
    match node:
        case ast.Expr(ast.Constant(str())):
            return "a docstring"
        case ast.stmt() if not getattr(node, "decorator_list", ()):
            ends = node.col_offset, node.end_col_offset
            return ends, source.lines[node.lineno - 1 : node.end_lineno]
    return None


def _has_newer_layout(head: Codebase, path: str, old: Source, new: Source) -> bool:
    written = "\n".join(set(new.lines).difference(old.lines))
    needed = (minor for minor, form in _NEWER_LAYOUT.items() if re.search(form, written, re.M))
    return any(known.minor < minor for minor in needed for known in known_versions(head, path))
