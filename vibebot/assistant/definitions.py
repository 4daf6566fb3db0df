"""The functions, classes and constants that a project defines."""

import ast
import copy
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from vibebot.scan.index.nodes import Function
from vibebot.scan.source.codebase import Codebase
from vibebot.scan.source.text import Source


@dataclass(frozen=True)
class Definition:
    """`name` is qualified by its class, as in `Cart.total`."""

    path: str
    name: str
    node: Function | ast.ClassDef | ast.Assign | ast.AnnAssign
    source: Source

    @property
    def word(self) -> str:
        return self.name.rpartition(".")[2]

    @property
    def owner(self) -> str:
        return self.name.rpartition(".")[0]

    @property
    def is_function(self) -> bool:
        return isinstance(self.node, Function)

    @property
    def lines(self) -> range:
        """Decorators included."""
        first = min(node.lineno for node in (self.node, *getattr(self.node, "decorator_list", ())))
        return range(first, (self.node.end_lineno or first) + 1)

    @property
    def text(self) -> str:
        return "\n".join(map(self.source.line, self.lines))

    @property
    def signature(self) -> str:
        head = copy.copy(self.node)
        if isinstance(head, Function | ast.ClassDef):
            head.body, head.decorator_list = [], []
        return ast.unparse(head).removesuffix(":")


def definitions(codebase: Codebase, path: str) -> list[Definition]:
    source = codebase.source(path)
    return defined_in(source, path) if source else []


def defined_in(source: Source, path: str) -> list[Definition]:
    """In the order of the file. Of a name's several definitions, such as overloads, the last."""
    found = _walk(source.tree, "", path, source) if source.tree else ()
    return list({definition.name: definition for definition in found}.values())


def find(codebase: Codebase, names: Collection[str], paths: Collection[str]) -> list[Definition]:
    """A name may leave out its class, or start with its module."""
    words = {name.rpartition(".")[2] for name in names}
    forms = [form.format(w) for w in words for form in ("def {}", "class {}", "{} =", "{}: ")]
    candidates = sorted(codebase.snapshot.search(forms).intersection(paths)) if words else []
    codebase.load(candidates)
    endings = tuple(f".{name}" for name in names)
    return [
        found
        for path in candidates
        for found in definitions(codebase, path)
        if f".{codebase.module_name(path)}.{found.name}".endswith(endings)
    ]


def _walk(parent: ast.AST, prefix: str, path: str, source: Source) -> Iterator[Definition]:
    for node in ast.iter_child_nodes(parent):
        match node:
            case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name):
                yield Definition(path, prefix + name, node, source)
            case ast.ClassDef(name=name):
                yield Definition(path, prefix + name, node, source)
                yield from _walk(node, f"{prefix}{name}.", path, source)
            case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
                yield Definition(path, prefix + name, node, source)
            case ast.If() | ast.Try():
                yield from _walk(node, prefix, path, source)
