"""stale-key: the diff renamed a key in most of the places that use it, and left one behind."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator

from vibebot.scan.index.module import Module, read_module
from vibebot.scan.index.nodes import last_name
from vibebot.scan.rules.slips.rewrites import Rewrite
from vibebot.scan.rules.slips.slip import Slip, slip_rule
from vibebot.scan.source.change import Change
from vibebot.scan.source.codebase import Codebase, is_test_code

_KEY = re.compile(r"[\w.-]{3,}")
_Places = list[tuple[Rewrite, ast.AST]]


def stale_key(change: Change, touched: list[Rewrite]) -> Iterator[Slip]:
    renames: dict[tuple[str, str], _Places] = defaultdict(list)
    for rewrite in touched:
        for old, new in (swap for was, now in rewrite.edited for swap in was.swaps(now)):
            if _key(old) and _key(new):
                renames[_key(old), _key(new)].append((rewrite, new))
    for (name, new_name), places in renames.items():
        if len(places) >= 2:
            yield from _left_behind(change, name, new_name, places)


def _left_behind(change: Change, old: str, new: str, places: _Places) -> Iterator[Slip]:
    """If the new key is not new, or the old one is still common, they are two different keys."""
    containers = {_container(rewrite.new, node) for rewrite, node in places} - {""}
    left = _counts(change.head, old) if containers else {}
    if not 0 < sum(left.values()) <= len(places) or _counts(change.base, new):
        return
    edited = {rewrite.file.path for rewrite, _ in places}
    # A rename within one file may be that file's own business.
    for path in left if len(edited) > 1 else edited & left.keys():
        module = read_module(change.head, path)
        for site in module.matching(_spelt(old)):
            is_old = path not in change.changed or change.old_line(path, site.line)
            if _key(site.node) == old and is_old and _container(module, site.node) in containers:
                message = (
                    f"'{old}' is still used here, but is '{new}' in {len(places)} other places."
                )
                cause = places[0][0].added(places[0][1], f"The diff renamed '{old}' to '{new}'.")
                yield Slip(path, site.node, old, message, cause)


def _key(node: ast.AST) -> str:
    value = node.value if isinstance(node, ast.Constant) else None
    return value if isinstance(value, str) and _KEY.fullmatch(value) else ""


def _spelt(key: str) -> re.Pattern[str]:
    return re.compile(rf"""["']{re.escape(key)}["']""")


def _counts(codebase: Codebase, key: str) -> dict[str, int]:
    paths = (path for path in codebase.mentioning([key]) if not is_test_code(path))
    return {path: n for path in paths if (n := len(_spelt(key).findall(codebase.text(path))))}


def _container(module: Module, key: ast.AST) -> str:
    """The last name of what a string is looked up in, passed to or compared with."""
    match module.parent(key):
        case ast.Subscript(owner) | ast.Compare(_, [ast.In() | ast.NotIn()], [owner]):
            return last_name(owner)
        case ast.Call(ast.Attribute(owner, "get" | "pop" | "setdefault"), [first, *_]):
            return last_name(owner) if first is key else ""
        case ast.Call(func, [first, *_]):
            return last_name(func) if first is key else ""
        case ast.Compare(owner):
            return last_name(owner)
    return ""


STALE_KEY = slip_rule("stale-key", stale_key)
