"""stale-variable and stale-key: the diff renamed something in most places, and left one behind."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from vibebot.scan.finding import Cause, Finding
from vibebot.scan.index.module import Module, read_module
from vibebot.scan.index.nodes import is_binding, last_name
from vibebot.scan.rules.slips import STALE_KEY, STALE_VARIABLE
from vibebot.scan.rules.slips.code import Code, Revision
from vibebot.scan.rules.slips.conditions import line_of, stops
from vibebot.scan.source.change import Change
from vibebot.scan.source.codebase import Codebase, is_test_code
from vibebot.scan.source.line_map import LineMap
from vibebot.scan.source.memo import remembered
from vibebot.scan.source.text import Source

_TOKEN = r"""["'][\w.-]{3,}["']|\w+|\S"""
# Code with a longer hunk was written anew.
_LONGEST_HUNK = 60


class _Token(NamedTuple):
    text: str
    line: int
    column: int


def stale_variables(file: Revision) -> Iterator[Finding]:
    """Report a use that a rename missed, where the old name still has another value."""
    module = file.new.module
    for (name, new_name), swaps in _swaps(file.new.module, file.old, file.lines).items():
        places: dict[ast.AST | None, dict[ast.Name, int]] = defaultdict(dict)
        for old, new in swaps if len(swaps) > 1 and name.isidentifier() else ():
            if isinstance(node := module.node_at(new.line, new.column), ast.Name):
                places[module.function(node)][node] = old.line
        for function, old_lines in places.items():
            targets = list(filter(is_binding, old_lines))
            if function and 0 < len(targets) < len(old_lines):
                was = _function_at(file.old, old_lines[targets[0]])
                if was and not _mentions(was, new_name):
                    yield from _stale_use(file, name, targets[0], old_lines, was)


def stale_keys(change: Change, files: list[Revision]) -> Iterator[Finding]:
    renames: dict[tuple[str, str], list[tuple[Code, _Token]]] = defaultdict(list)
    for old, code, lines in files:
        for words, swaps in _swaps(code.module, old, lines).items():
            if all(word[0] == '"' and len(word) > 1 for word in words):
                renames[words[0][1:-1], words[1][1:-1]] += ((code, new) for _, new in swaps)
    for (key, new_key), places in renames.items():
        if len(places) > 1:
            yield from _stale_key(change, key, new_key, places)


@remembered
def _swaps(
    new: Module, old: Module, lines: LineMap
) -> dict[tuple[str, str], list[tuple[_Token, _Token]]]:
    """For each word and the word that replaced it, the old and the new places."""
    swaps = defaultdict(list)
    for hunk in lines.hunks:
        if all(0 < len(side) <= _LONGEST_HUNK for side in hunk):
            was, now = _tokens(old.source, hunk.old), _tokens(new.source, hunk.new)
            for gone, came in LineMap([t.text for t in was], [t.text for t in now]).hunks:
                for a, b in zip(gone, came, strict=True) if len(gone) == len(came) else ():
                    swaps[was[a - 1].text, now[b - 1].text].append((was[a - 1], now[b - 1]))
    return swaps


def _tokens(source: Source, lines: range) -> list[_Token]:
    matches = ((line, each) for line in lines for each in re.finditer(_TOKEN, source.line(line)))
    return [_Token(each[0].replace("'", '"'), line, each.start() + 1) for line, each in matches]


def _function_at(module: Module, line: int) -> ast.AST | None:
    return module.function(list(module.on_line(line))[-1].node)


def _mentions(scope: ast.AST, name: str) -> list[ast.AST]:
    nodes = (n for n in ast.walk(scope) if name in (getattr(n, "id", ""), getattr(n, "arg", "")))
    return sorted((n for n in nodes if not isinstance(n, ast.keyword)), key=line_of)


def _stale_use(
    file: Revision, old: str, target: ast.Name, renamed: dict[ast.Name, int], was: ast.AST
) -> Iterator[Finding]:
    """`renamed` has the old line of each renamed mention, and `was` is the old function.

    A use after the last renamed one may well want the other value: that was the point.
    """
    module, new = file.new.module, target.id
    home, statement = module.home(new, target), module.statement(target)
    first = target.lineno if hasattr(statement, "body") else statement.end_lineno or 0
    uses = [use for use in _mentions(home, old) if module.home(old, use) is home]
    # Code that compares the two, as in `if checked != given`, knows that they differ.
    tests = (node for node in ast.walk(home) if isinstance(node, ast.Compare))
    compared = (_mentions(test, old) and _mentions(test, new) for test in tests)
    if not any(map(is_binding, uses)) or any(compared):
        return
    for use in (use for use in uses if first < line_of(use) <= max(map(line_of, renamed))):
        if not isinstance(use, ast.Name) or is_binding(use):
            return
        line = file.lines.nearest_old_line(use.lineno)
        earlier = [n for n in _mentions(was, old) if is_binding(n) and line_of(n) < line]
        had_its_value = bool(earlier) and line_of(earlier[-1]) == renamed[target]
        if had_its_value and old in file.old.source.line(line) and _follows(module, target, use):
            message = f"`{old}` here no longer has the value from line {first}: `{new}` has."
            cause = Cause(file.new.path, target.lineno, f"The diff renamed `{old}` to `{new}`.")
            yield file.new.at(STALE_VARIABLE, use, message, old, cause)
            return


def _follows(module: Module, first: ast.AST, later: ast.AST) -> bool:
    """Whether `later` can run after `first`: no other branch or exit lies between them."""
    mine, its = {*module.ancestors(first)}, {*module.ancestors(later)}
    for node in (node for node in mine if isinstance(node, ast.If)):
        for block in (node.body, node.orelse):
            is_left = mine.intersection(block) and not its.intersection(block)
            if is_left and (node in its or stops(block[-1])):
                return False
    return True


def _stale_key(
    change: Change, old: str, new: str, places: list[tuple[Code, _Token]]
) -> Iterator[Finding]:
    """Report leftover uses of a renamed key, unless the new one is old or the old one common."""
    nodes = ((code.module, code.module.node_at(at.line, at.column)) for code, at in places)
    containers = {_container(*each) for each in nodes} - {""}
    left = _counts(change.head, old) if containers else {}
    if not 0 < sum(left.values()) <= len(places) or _counts(change.base, new):
        return
    edited = {code.path for code, _ in places}
    message = f"'{old}' is still used here, but is '{new}' in {len(places)} other places."
    cause = Cause(places[0][0].path, places[0][1].line, f"The diff renamed '{old}' to '{new}'.")
    # A rename within one file may be that file's own business.
    for path in left if len(edited) > 1 else edited & left.keys():
        module = read_module(change.head, path)
        for node, _ in module.matching(_spelt(old)):
            if not (isinstance(node, ast.Constant) and node.value == old):
                continue
            if change.old_line(path, node.lineno) and _container(module, node) in containers:
                yield Code(path, module, ()).at(STALE_KEY, node, message, old, cause)


def _spelt(key: str) -> re.Pattern[str]:
    return re.compile(rf"""["']{re.escape(key)}["']""")


def _counts(codebase: Codebase, key: str) -> dict[str, int]:
    paths = (path for path in codebase.mentioning([key]) if not is_test_code(path))
    return {path: n for path in paths if (n := len(_spelt(key).findall(codebase.text(path))))}


def _container(module: Module, key: ast.AST) -> str:
    """The last name of what a string is looked up in, passed to or compared with."""
    match module.parent(key) if isinstance(key, ast.Constant) else None:
        case ast.Subscript(owner) | ast.Compare(_, [ast.In() | ast.NotIn()], [owner]):
            return last_name(owner)
        case ast.Call(ast.Attribute(owner, "get" | "pop" | "setdefault") | owner, [first, *_]):
            return last_name(owner) if first is key else ""
        case ast.Compare(owner):
            return last_name(owner)
    return ""
