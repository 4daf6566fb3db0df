"""Follow imports and attributes to the place where something is defined. No types are inferred."""

import ast
import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from vibebot.scan.index.lookup import join
from vibebot.scan.index.module import Module, read_module
from vibebot.scan.source.codebase import Codebase


class Place(NamedTuple):
    """A definition, by its dotted name within a file. The name is empty for the module itself."""

    path: str
    name: str = ""

    @property
    def word(self) -> str:
        return self.name.rpartition(".")[2]

    @property
    def owner(self) -> "Place":
        return Place(self.path, self.name.rpartition(".")[0])

    def child(self, word: str) -> "Place":
        return Place(self.path, f"{self.name}.{word}".lstrip("."))

    def node(self, codebase: Codebase) -> ast.stmt | None:
        return read_module(codebase, self.path).definitions.get(self.name)


class Imported(NamedTuple):
    """`from module import name as alias`, or `import name as alias` if `module` is empty."""

    module: str
    name: str
    alias: str | None = None

    @classmethod
    def of(cls, module: Module, alias: ast.alias) -> "Imported":
        statement = module.parent[alias]
        if isinstance(statement, ast.ImportFrom):
            return cls("." * statement.level + (statement.module or ""), alias.name, alias.asname)
        return cls("", alias.name, alias.asname)

    @property
    def bound(self) -> str:
        return self.alias or self.name.partition(".")[0]

    @property
    def clause(self) -> str:
        return f"{self.name} as {self.alias}" if self.alias else self.name

    def __str__(self) -> str:
        return f"from {self.module} import {self.clause}".removeprefix("from  ")


def star_sources(codebase: Codebase, path: str) -> list[str]:
    stars = (codebase.resolve(i.module, path) for i in codebase.imports(path) if i.name == "*")
    return [source for source in stars if source]


def follow(
    codebase: Codebase,
    importer: str,
    imported: Imported,
    names: Sequence[str] = (),
    seen: frozenset[Place] = frozenset(),
) -> Place | None:
    """What an import binds, or the chain of attributes `names` on that."""
    module, rest = imported.module, [imported.name, *names]
    if not module:
        module, rest = imported.name if imported.alias else imported.bound, list(names)
    # A namespace package has no file of its own.
    while (path := codebase.resolve(module, importer)) is None and rest:
        module = join(module, rest.pop(0))
    place = Place(path) if path else None
    for name in rest:
        place = attribute(codebase, place, name, seen) if place else None
    return place


def attribute(
    codebase: Codebase, owner: Place, name: str, seen: frozenset[Place] = frozenset()
) -> Place | None:
    """Where an attribute of a module or a class is defined."""
    if owner.name:
        inherited = (ancestor.child(name) for ancestor in lineage(codebase, owner, seen))
        return next((place for place in inherited if place.node(codebase)), None)
    here, module = owner.child(name), read_module(codebase, owner.path)
    if here not in seen:
        seen |= {here}
        if name in module.definitions:
            return here
        for alias in module.bindings(name):
            if isinstance(alias, ast.alias):
                return follow(codebase, owner.path, Imported.of(module, alias), (), seen)
        for source in star_sources(codebase, owner.path):
            if found := attribute(codebase, Place(source), name, seen):
                return found
    submodule = owner.path.endswith("__init__.py") and codebase.resolve(f".{name}", owner.path)
    return Place(submodule) if submodule else None


def resolve(
    codebase: Codebase, path: str, node: ast.AST, seen: frozenset[Place] = frozenset()
) -> Place | None:
    """The definition that a name or a chain of attributes stands for; the class, for `self`."""
    module = read_module(codebase, path)
    names: list[str] = []
    while isinstance(node, ast.Attribute):
        names, node = [node.attr, *names], node.value
    if own := module.own_class(node):
        place: Place | None = Place(path, module.qualified(own))
        if place and isinstance(node, ast.Call) and names:
            bases = lineage(codebase, place, seen)[1:]
            place = next((base for base in bases if base.child(names[0]).node(codebase)), None)
    elif not isinstance(node, ast.Name):
        return None
    elif aliases := [n for n in module.visible(node.id, node) if isinstance(n, ast.alias)]:
        return follow(codebase, path, Imported.of(module, aliases[0]), names, seen)
    elif (scope := module.home(node.id, node)) is module.tree:
        place = attribute(codebase, Place(path), node.id, seen)
    else:
        place = Place(path, module.qualified(scope, node.id))
    for name in names:
        place = attribute(codebase, place, name, seen) if place else None
    return place


def lineage(codebase: Codebase, cls: Place, seen: frozenset[Place] = frozenset()) -> list[Place]:
    """A class, then those of its ancestors that the project defines."""
    node, marker = cls.node(codebase), cls.child("__mro__")
    found = [cls]
    if isinstance(node, ast.ClassDef) and marker not in seen:
        for base in node.bases:
            plain = base.value if isinstance(base, ast.Subscript) else base
            if parent := resolve(codebase, cls.path, plain, seen | {marker}):
                found += lineage(codebase, parent, seen | {marker})
    return list(dict.fromkeys(found))


def first_definition(codebase: Codebase, member: Place) -> Place:
    """The definition that `member` overrides, if any, as far up as the project has one."""
    inherited = (cls.child(member.word) for cls in reversed(lineage(codebase, member.owner)))
    return next((place for place in inherited if place.node(codebase)), member)


def matching(codebase: Codebase, words: Collection[str], pattern: re.Pattern[str]) -> list[str]:
    """The files worth parsing: those with one of `words`, in which `pattern` finds something."""
    paths = sorted(codebase.snapshot.search(words))
    codebase.load(paths)
    return [p for p in paths if (source := codebase.source(p)) and pattern.search(source.text)]


def defining(codebase: Codebase, word: str) -> list[Place]:
    """Every definition called `word`, at the top level or in a class."""
    name = re.escape(word)
    likely = re.compile(rf"(?:def|class)\s+{name}\b|\b{name}\b(?:\s*:|[\w, ]*=(?!=))")
    paths = matching(codebase, [word], likely)
    every = (Place(p, name) for p in paths for name in read_module(codebase, p).definitions)
    return [place for place in every if place.word == word]
