"""The things that a project defines, and how to find them by name."""

import ast
import re
from collections.abc import Iterable
from typing import NamedTuple

from vibebot.scan.index.module import read_module
from vibebot.scan.index.nodes import Binding, Bindings, class_members
from vibebot.scan.source.codebase import Codebase
from vibebot.scan.source.memo import remembered


class Symbol(NamedTuple):
    """A definition, by its dotted name within a file. The name is empty for the module itself.

    It belongs to no snapshot, so one symbol can be looked up in both the base and the head.
    """

    path: str
    name: str = ""

    @property
    def word(self) -> str:
        return self.name.rpartition(".")[2]

    @property
    def owner(self) -> "Symbol":
        return Symbol(self.path, self.name.rpartition(".")[0])

    def child(self, word: str) -> "Symbol":
        return Symbol(self.path, f"{self.name}.{word}".lstrip("."))

    def node(self, codebase: Codebase) -> ast.stmt | None:
        return read_module(codebase, self.path).definition(self.name)

    def bindings(self, codebase: Codebase) -> list[Binding]:
        return read_module(codebase, self.path).defined(self.name)


class Class(NamedTuple):
    """One `class` statement. A symbol can have several, as in the branches of an `if`."""

    path: str
    node: ast.ClassDef

    @property
    def name(self) -> str:
        return self.node.name

    @property
    def members(self) -> Bindings:
        return class_members(self.node)

    def symbol(self, codebase: Codebase) -> Symbol:
        return Symbol(self.path, read_module(codebase, self.path).qualified(self.node))


def as_class(codebase: Codebase, found: Symbol | str | None) -> Class | None:
    node = found.node(codebase) if isinstance(found, Symbol) else None
    return Class(found[0], node) if found and isinstance(node, ast.ClassDef) else None


def named(codebase: Codebase, paths: Iterable[str], name: str) -> list[Class]:
    """The classes called `name` in these files."""
    likely = (path for path in paths if name in _class_names(codebase, path))
    classes = (Class(path, node) for path in likely for node in read_module(codebase, path).classes)
    return [cls for cls in classes if cls.name == name]


@remembered
def _class_names(codebase: Codebase, path: str) -> frozenset[str]:
    return frozenset(re.findall(r"class[ \t]+(\w+)", codebase.text(path)))


def defining(codebase: Codebase, word: str) -> list[Symbol]:
    """Every definition called `word`, at the top level or in a class."""
    name = re.escape(word)
    likely = re.compile(rf"(?:def|class)\s+{name}\b|\b{name}\b(?:\s*:|[\w, ]*=(?!=))")
    paths = (path for path in codebase.mentioning([word]) if likely.search(codebase.text(path)))
    every = (Symbol(p, name) for p in paths for name in read_module(codebase, p).definitions)
    return [symbol for symbol in every if symbol.word == word]
