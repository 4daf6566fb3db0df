"""The calls whose meaning a diff can have changed without ty having anything to say."""

import ast
import re
from collections.abc import Callable, Collection, Container, Iterator
from functools import lru_cache
from typing import NamedTuple

from vibebot.scan.filters import expected
from vibebot.scan.finding import Cause
from vibebot.scan.index.callees import Callee, callees, sources
from vibebot.scan.index.import_graph import reached
from vibebot.scan.index.module import Module, read_module
from vibebot.scan.index.nodes import Function, decorators, last_name
from vibebot.scan.index.signatures import initializer
from vibebot.scan.index.site import Site
from vibebot.scan.index.symbol_changes import symbol_changes
from vibebot.scan.index.symbols import defining
from vibebot.scan.source.change import Change
from vibebot.scan.source.codebase import Codebase
from vibebot.scan.source.text_search import words_before

_CALLED = re.compile(r"\b(?<!def )(\w++)\(")
_CRASHES = ("TypeError", "AttributeError", "RuntimeWarning")

Found = tuple[str, Site, ast.Call]


class Call(NamedTuple):
    """`old` and `cause` are there if the diff changed the callee."""

    path: str
    site: Site
    node: ast.Call
    callees: list[Callee]
    old: Function | None = None
    cause: Cause | None = None


def calls_of_changed(
    change: Change, matters: Callable[[Function, Function], bool]
) -> Iterator[Call]:
    """Every call, in any file, of a function whose change from old to new `matters`."""
    head = change.head
    changed = {
        new: (path, name, old, found.cause)
        for (path, name), found in symbol_changes(change).items()
        if isinstance(old := initializer(found.old) or found.old, Function)
        if isinstance(new := initializer(found.new) or found.new, Function)
        if matters(old, new)
    }
    words = {_spelling(name) for _, name, _, _ in changed.values()}
    for path, site, node in calls_named(head, head.mentioning(words), words):
        found = callees(head, path, node) or _by_name_of_receiver(head, path, node)
        if found and found[0].function in changed and is_meant_to_work(head, path, site):
            yield Call(path, site, node, found, *changed[found[0].function][2:])


def new_calls(
    change: Change, paths: Collection[str], definition: re.Pattern[str]
) -> Iterator[Call]:
    """The calls that the diff wrote, of the functions whose names `definition` captures."""
    head = change.head
    near = reached(head, paths)
    names = {name for path in near for name in _defined(head.text(path), definition)}
    for path, site, node in written_calls(change, paths, names):
        found = callees(head, path, node)
        if found and is_meant_to_work(head, path, site):
            yield Call(path, site, node, found)


def written_calls(change: Change, paths: Collection[str], names: Container[str]) -> Iterator[Found]:
    """The calls of these names on lines that the diff wrote, and did not only move or indent."""
    moved = _removed_lines(change)
    for path in paths:
        module, added = read_module(change.head, path), change.line_map(path).added
        texts = ((n, module.source.line(n).strip()) for n in added)
        written = ((n, _CALLED.findall(text)) for n, text in texts if text not in moved)
        lines = {n for n, called in written if any(name in names for name in called)}
        yield from _calls_on(path, module, lines, names)


def calls_named(
    codebase: Codebase, paths: Collection[str], names: Collection[str]
) -> Iterator[Found]:
    """The calls of anything with one of these names, or that was imported under another."""
    for path in paths:
        text = codebase.text(path)
        aliases = (
            alias
            for name in words_before(text, " as ")
            if name in names
            for alias in re.findall(rf"{name}(?<!\w{name}) as (\w+)", text)
        )
        if wanted := words_before(text, "(") & {*names, *aliases}:
            call = re.compile(rf"(?:{'|'.join(wanted)})\(")
            starts = [m.start() for m in call.finditer(text) if _CALLED.match(text, m.start())]
            if starts:
                module = read_module(codebase, path)
                yield from _calls_on(path, module, set(map(module.source.line_at, starts)), wanted)


def _calls_on(path: str, module: Module, lines: set[int], names: Container[str]) -> Iterator[Found]:
    for site in module.on_lines(lines):
        match site.node:
            case ast.Call(function) if (
                function.end_lineno in lines and last_name(function) in names
            ):
                yield path, site, site.node


def is_meant_to_work(codebase: Codebase, path: str, site: Site) -> bool:
    return expected.is_meant_to_work(read_module(codebase, path), site, _CRASHES)


def _spelling(name: str) -> str:
    """What a call says: `total` for `Cart.total`, but `Cart` for `Cart.__init__`."""
    return name.removesuffix(".__init__").rpartition(".")[2]


@lru_cache(maxsize=8192)
def _defined(text: str, definition: re.Pattern[str]) -> list[str]:
    return definition.findall(text)


@lru_cache(maxsize=4)
def _removed_lines(change: Change) -> set[str]:
    lines = {
        line
        for path in change.deleted
        if path.endswith(".py")
        for line in change.base.text(path).split("\n")
    }
    for path, old in change.changed.items():
        if old and path.endswith(".py") and (source := change.base.source(old)):
            lines.update(map(source.line, change.line_map(path).removed))
    return set(map(str.strip, lines))


def _by_name_of_receiver(codebase: Codebase, path: str, call: ast.Call) -> list[Callee]:
    """`mailer.send()`, where `mailer` was passed in and only the class `Mailer` defines `send`."""
    func = call.func
    if not isinstance(func, ast.Attribute) or not _was_passed_in(codebase, path, func.value):
        return []
    match defining(codebase, func.attr):
        case [symbol] if isinstance(node := symbol.node(codebase), Function):
            owner = read_module(codebase, symbol.path).site(node).scope
            is_named = _plain(last_name(func.value)) == _plain(symbol.owner.word)
            if is_named and owner not in read_module(codebase, path).ancestors(call):
                return [Callee(symbol.path, node, "staticmethod" not in decorators(node))]
    return []


def _was_passed_in(codebase: Codebase, path: str, node: ast.AST) -> bool:
    """Whether this is a parameter with no annotation, or an attribute that holds one."""
    match sources(codebase, path, node) if isinstance(node, ast.Name | ast.Attribute) else []:
        case [(_, ast.arg(annotation=None))]:
            return True
        case [(file, ast.Assign(value=ast.Name() as value))] if isinstance(node, ast.Attribute):
            return _was_passed_in(codebase, file, value)
    return False


def _plain(name: str) -> str:
    return name.replace("_", "").lower()
