"""The untouched files that a diff can have broken, and that ty therefore has to read.

ty can list references only among the files that it has read, and reading is what costs. So a
search of the text picks the files, and ty's diagnostics decide.
"""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from vibebot.scan.finding import Subject
from vibebot.scan.index.import_graph import reaching
from vibebot.scan.index.resolver import lineage
from vibebot.scan.index.symbol_changes import SymbolChange
from vibebot.scan.index.symbols import named
from vibebot.scan.source.change import Change
from vibebot.scan.source.codebase import Codebase
from vibebot.scan.source.imports import Import

_STAR = "import *"
_MOST_SOUGHT = 30


class Affected(NamedTuple):
    """`users` need ty. `importers` need none: they only import a gone name, unindented."""

    users: set[str]
    importers: dict[str, list[Import]]


def affected(change: Change, altered: Mapping[Subject, SymbolChange]) -> Affected:
    head, found = change.head, Affected(set(), {})
    if len(altered) > _MOST_SOUGHT and 2 * len(change.changed) > len(head.modules):
        return Affected(set(head.mentioning([""])), {})  # Most files are read anyway.
    words = [name.rpartition(".")[2] or _last_part(head, path) for path, name in altered]
    head.mentioning([*words, _STAR] if words else ())  # One search serves all.
    for path, name in altered:
        owner, _, word = name.rpartition(".")
        if not name:
            found.users.update(_users_of_module(change, path))
        elif owner:  # A mixin can rely on a member of its host without importing it.
            found.users.update(cls.path for cls in lineage(head, named(head, [path], owner)))
            found.users.update(() if word.endswith("__") else _users_of_member(head, path, word))
    waiting = {(path, name): each.gone for (path, name), each in altered.items()}
    seen: set[Subject] = set()
    while waiting := {k: v for k, v in waiting.items() if k[1].isidentifier() and k not in seen}:
        seen.update(waiting)
        homes = defaultdict(set)
        for (home, name), is_gone in waiting.items():
            homes[name, is_gone].add(home)
        for name, is_gone in homes:
            for path in _users_of_name(head, homes[name, is_gone], name):
                if imports := is_gone and _plain_imports(head, path, name):
                    found.importers.setdefault(path, []).extend(imports)
                    continue
                found.users.update([path] if name in head.text(path) else ())
                waiting |= {(path, new): is_gone for new in _passed_on(head, path, name, is_gone)}
    return found


def _users_of_module(change: Change, module: str) -> Iterator[str]:
    base, head = change.base, change.head
    word, full = _last_part(base, module), base.module_name(module)
    in_string = re.compile(rf"""["']({re.escape(full)}|\.+{re.escape(word)})[.:"']""")
    package = posixpath.dirname(module.removesuffix("/__init__.py")) + "/__init__.py"
    for path in head.mentioning([word]):
        text = head.text(path)
        is_named = path == package or ("." in full and full in text) or in_string.search(text)
        if is_named or module in base.dependencies(path):
            yield path
    if module.endswith("/__init__.py"):
        yield from (p for p in head.modules if p.startswith(module.removesuffix("__init__.py")))


def _users_of_member(codebase: Codebase, home: str, name: str) -> set[str]:
    """The files that spell `.name` and whose imports lead to the class's file."""
    module, text = codebase.module_name(home), codebase.text
    paths = {path for path in codebase.mentioning([name]) if _is_qualified(name, text(path))}
    naming = {path for path in paths if module in text(path)}
    return naming | reaching(codebase, paths - naming, [home])


def _users_of_name(codebase: Codebase, homes: set[str], name: str) -> Iterator[str]:
    """The files that import `name` from one of `homes`, or name both it and that module."""
    modules = {_last_part(codebase, home) for home in homes}
    word = re.compile(rf"{name}\b(?<!\w{name})")
    for path in codebase.mentioning([name, _STAR]):
        text = codebase.text(path)
        imports = codebase.imports(path) if _STAR in text or word.search(text) else ()
        sources = {codebase.resolve(i.module, path) for i in imports if i.name in (name, "*")}
        is_named = _is_qualified(name, text) and any(module in text for module in modules)
        if is_named or not homes.isdisjoint([path, *sources]):
            yield path


def _plain_imports(codebase: Codebase, path: str, name: str) -> list[Import]:
    """The imports of `name`, if they always run and the file has no other way to it."""
    source = codebase.source(path)
    wanted = [found for found in codebase.imports(path) if found.name in (name, "*")]
    if source is None or _is_qualified(name, source.text):
        return []
    is_plain = all(i.name == name and source.line(i.line).startswith("from ") for i in wanted)
    return wanted if is_plain else []


def _passed_on(codebase: Codebase, path: str, name: str, is_gone: bool) -> Iterator[str]:
    """The names under which a file offers `name` in turn: its own, an alias's or a subclass's."""
    imported = {found.name for found in codebase.imports(path)}
    if "*" in imported or (name in imported and not is_gone):
        yield name
    aliases = rf"{name}(?<!\w{name}) +as +(\w+)", rf"\n(\w+) *= *(?:[\w.]+\.)?{name}$"
    for pattern in () if is_gone else (*aliases, rf"\nclass (\w+)[^(:\n]*\([^:]*\b{name}\b"):
        yield from re.findall(pattern, f"\n{codebase.text(path)}", re.M)


def _is_qualified(name: str, text: str) -> bool:
    """Whether `name` follows a dot or a quote. The pattern starts with it, for speed."""
    return re.search(rf"""{name}\b(?<=[.:"']{name})""", text) is not None


def _last_part(codebase: Codebase, path: str) -> str:
    return codebase.module_name(path).rpartition(".")[2]
