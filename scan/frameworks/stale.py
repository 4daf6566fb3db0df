"""A name in a string or a template, whose target the diff took away."""

import ast
import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from vibebot.scan.filters.expected import is_expected
from vibebot.scan.finding import Cause
from vibebot.scan.index.module import Module, read_module
from vibebot.scan.index.site import Site
from vibebot.scan.index.symbol_changes import symbol_changes
from vibebot.scan.index.symbols import Symbol
from vibebot.scan.source.change import Change
from vibebot.scan.source.codebase import Codebase


class StaleName(NamedTuple):
    """`name` is spelled at index `start` of the file's text. `successor` is what to put there.

    It is not `certain` if something that we cannot read, such as a library, may supply the name.
    `field` is the model's field that it named, which code also reads as an attribute.
    """

    path: str
    start: int
    name: str
    message: str
    cause: Cause
    successor: str = ""
    certain: bool = True
    field: Symbol | None = None


class Spelling(NamedTuple):
    """`text` as it stands at index `start` of a file."""

    path: str
    start: int
    text: str


def spelling(path: str, module: Module, node: ast.AST | None) -> Spelling | None:
    """Where a keyword or a plain string is written. None for one with escapes, or in pieces."""
    text = node.arg if isinstance(node, ast.keyword) else getattr(node, "value", None)
    if not isinstance(node, ast.keyword | ast.Constant) or not isinstance(text, str):
        return None
    start, end = module.span(node)
    quote = re.compile(r"""\w?["']+|""").match(module.text, start)
    start = quote.end() if quote else start
    return Spelling(path, start, text) if module.text.startswith(text, start, end) else None


def strings(
    codebase: Codebase, words: Collection[str], error: str
) -> Iterator[tuple[Spelling, Site]]:
    """The strings that end in one of `words`, except where the code expects `error`."""
    pattern = re.compile(rf"""(?:{"|".join(map(re.escape, words))})["']""")
    paths = sorted(codebase.snapshot.search(words))
    codebase.load(paths)
    for path in (path for path in paths if pattern.search(codebase.text(path))):
        module = read_module(codebase, path)
        for site in module.matching(pattern):
            found = spelling(path, module, site.node) if type(site.node) is ast.Constant else None
            if found and found.text.endswith(tuple(words)) and not is_expected(site, (error,)):
                yield found, site


def label(site: Site) -> str:
    """What a value is given as: the keyword, the variable, the key, or the function it goes to."""
    match site.parents[0]:
        case ast.keyword(arg=str(name)):
            return name
        case ast.Dict(keys, values) if site.node in values:
            return str(getattr(keys[values.index(site.node)], "value", ""))
        case ast.Assign([target, *_]) | ast.AnnAssign(target) | ast.Call(target):
            return getattr(target, "attr", None) or getattr(target, "id", "")
        case ast.IfExp(test) if site.node is not test:
            return label(site.outer(site.parents[0]))
    return ""


def removal(change: Change, old: str, line: int, message: str) -> Cause:
    """The cause for something that stood on this line of the base's file `old`."""
    path = change.renamed.get(old, old)
    now = change.line_map(path).new_lines(line) if path in change.changed else None
    return Cause(path, now[0], message) if now else Cause(old, line, message, removed=True)


def removal_of(change: Change, old: Symbol, line: int) -> Cause:
    """The cause that its attribute errors have too, so that one suggestion mends both."""
    known, fate = symbol_changes(change).get(old), f"`{old.name}` was removed or renamed"
    return known.cause if known else removal(change, old.path, line, fate)


def replaced_files(change: Change) -> list[str]:
    """The base's `.py` files that the diff edits, moves or deletes, but does not leave broken."""
    edited = {old: new for new, old in change.changed.items() if old and old.endswith(".py")}
    sound = (old for old, new in edited.items() if read_module(change.head, new).parses)
    paths = sorted((*sound, *(path for path in change.deleted if path.endswith(".py"))))
    change.base.load(paths)
    return paths
