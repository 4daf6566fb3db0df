"""The untouched files that a diff can have broken, found from the names that it altered."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from vibebot.scan.finding import Subject
from vibebot.scan.index.import_graph import Edges, reaching, reverse, walk
from vibebot.scan.index.resolver import lineage
from vibebot.scan.index.symbol_changes import SymbolChange
from vibebot.scan.index.symbols import Class, named
from vibebot.scan.source.change import Change
from vibebot.scan.source.codebase import Codebase
from vibebot.scan.source.imports import Import
from vibebot.scan.source.memo import remembered

_STAR = "import *"


class Affected(NamedTuple):
    """`importers` only import, at the margin, a name that is gone; `users` need ty."""

    users: set[str]
    importers: dict[str, list[Import]]


def affected(change: Change, altered: Mapping[Subject, SymbolChange]) -> Affected:
    """One search of the tree serves all names; only an alias or a subclass needs another."""
    head = change.head
    modules = {path for path, name in altered if not name}
    names = {(path, name) for path, name in altered if name and "." not in name}
    members = altered_members(altered)
    words = {_last_part(change.base, path) for path in modules} | {n for _, n in names | members}
    head.mentioning([*words, *([_STAR] if names else [])])
    users = {*_users_of_modules(change, modules), *_users_of_members(head, members)}
    # A mixin can rely on a member of its host without importing it.
    users.update(cls.path for cls in lineage(head, altered_classes(head, altered)))
    importers: dict[str, list[Import]] = {}
    gone = {subject for subject in names if altered[subject].gone}
    for home, name in gone:
        for path in _users_of_name(head, [home], name):
            if imports := _plain_imports(head, path, name):
                importers.setdefault(path, []).extend(imports)
            else:
                users.add(path)
    return Affected(users | set(_users_down_the_line(head, names - gone)), importers)


def altered_classes(codebase: Codebase, altered: Mapping[Subject, SymbolChange]) -> list[Class]:
    owners = {(path, name.partition(".")[0]) for path, name in altered if "." in name}
    return [cls for path, name in sorted(owners) for cls in named(codebase, [path], name)]


def altered_members(altered: Mapping[Subject, SymbolChange]) -> set[Subject]:
    members = ((path, name.rpartition(".")[2]) for path, name in altered if "." in name)
    return {(path, name) for path, name in members if not name.endswith("__")}


def _users_of_modules(change: Change, modules: set[str]) -> Iterator[str]:
    base, head = change.base, change.head
    for module in modules:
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


def _users_of_name(codebase: Codebase, homes: Iterable[str], name: str) -> Iterator[str]:
    """Those that import it from one of `homes`, or name both it and such a module."""
    homes = walk(codebase, homes, _star_importers(codebase))
    tops = {_top_package(codebase, home) for home in homes}
    modules = {_last_part(codebase, home) for home in homes}
    word, qualified = re.compile(rf"{name}\b(?<!\w{name})"), _qualified(name)

    def is_user(path: str, text: str) -> bool:
        if not any(_may_see(path, text, *top) for top in tops):
            return False
        if qualified.search(text) and any(module in text for module in modules):
            return True
        return any(source in homes for source in _sources(codebase, path, name))

    for path in codebase.mentioning([name]):
        text = codebase.text(path)
        if word.search(text) and (path in homes or is_user(path, text)):
            yield path


@remembered
def _star_importers(codebase: Codebase) -> Edges:
    return reverse(codebase.mentioning([_STAR]), lambda path: _sources(codebase, path, "*"))


def _plain_imports(codebase: Codebase, path: str, name: str) -> list[Import]:
    """The imports of `name`, if they always run and the file has no other way to it."""
    source, imports = codebase.source(path), codebase.imports(path)
    wanted = [found for found in imports if found.name in (name, "*")]
    if source is None or _qualified(name).search(source.text):
        return []
    is_plain = all(i.name == name and source.line(i.line).startswith("from ") for i in wanted)
    return wanted if is_plain else []


def _users_down_the_line(codebase: Codebase, names: set[Subject]) -> Iterator[str]:
    seen = set(names)
    while names:
        codebase.mentioning(name for _, name in names)
        homes = defaultdict(list)
        for home, name in names:
            homes[name].append(home)
        users = {(p, name) for name in homes for p in _users_of_name(codebase, homes[name], name)}
        yield from (path for path, _ in users)
        names = {new for path, name in users for new in _passed_on(codebase, path, name)} - seen
        seen |= names


def _top_package(codebase: Codebase, path: str) -> tuple[str, str]:
    """The folder that it lies in, and its name."""
    folder = codebase.own_roots(path)[0]
    for name, moved in codebase.renamed_packages.items():
        if path.startswith(f"{moved}/"):
            return moved, name.partition(".")[0]
    return folder, path.removeprefix(folder).lstrip("/").partition("/")[0].removesuffix(".py")


def _may_see(path: str, text: str, folder: str, top: str) -> bool:
    """A quick test: a user names the package `top`, or lives beside or inside it."""
    is_beside = path.startswith(f"{folder}/{top}/".lstrip("/")) or (folder and folder in path)
    return bool(is_beside) or top in text


def _sources(codebase: Codebase, path: str, name: str) -> Iterator[str]:
    """The files that `path` imports `name` from."""
    modules = (found.module for found in codebase.imports(path) if found.name == name)
    return filter(None, (codebase.resolve(module, path) for module in modules))


def _passed_on(codebase: Codebase, path: str, name: str) -> Iterator[Subject]:
    """The names under which a file offers `name` in turn: its own, an alias's or a subclass's."""
    for pattern in (  # Each starts with plain text, which is found many times faster.
        rf"{name}(?<!\w{name}) +as +(\w+)",
        rf"\n(\w+) *= *(?:[\w.]+\.)?{name}$",
        rf"\nclass (\w+)[^(:\n]*\([^:]*\b{name}\b",
    ):
        yield from ((path, new) for new in re.findall(pattern, f"\n{codebase.text(path)}", re.M))
    if any(found.name == name for found in codebase.imports(path)):
        yield path, name


def _users_of_members(codebase: Codebase, members: set[Subject]) -> Iterator[str]:
    """Any file that leads to the class's file can hold one of its instances."""
    for home in {home for home, _ in members}:
        uses = {name: _qualified(name) for path, name in members if path == home}
        module, text = codebase.module_name(home), codebase.text
        paths = {
            p for n, use in uses.items() for p in codebase.mentioning([n]) if use.search(text(p))
        }
        naming = {path for path in paths if module in text(path)}
        yield from naming | reaching(codebase, paths - naming, [home])


def _qualified(name: str) -> re.Pattern[str]:
    """As an attribute or in a string. A pattern that starts with plain text is found faster."""
    return re.compile(rf"""{name}\b(?<=[.:"']{name})""")


def _last_part(codebase: Codebase, path: str) -> str:
    return codebase.module_name(path).rpartition(".")[2]
