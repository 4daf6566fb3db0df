"""A file's functions, classes and constants with their code, for whatever shows or replaces one."""

import ast
import copy
from collections.abc import Collection
from dataclasses import dataclass

from vibebot.scan.index.module import Module, read_module
from vibebot.scan.index.nodes import Definition, Function, extent
from vibebot.scan.index.symbols import defining
from vibebot.scan.source.codebase import Codebase
from vibebot.scan.source.text import Source


@dataclass(frozen=True)
class Listing:
    """One definition with its code. `name` is qualified by its class, as in `Cart.total`."""

    path: str
    name: str
    node: Definition | ast.Assign | ast.AnnAssign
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
        """The lines of the definition, decorators included."""
        return extent(self.node)

    @property
    def text(self) -> str:
        return "\n".join(map(self.source.line, self.lines))

    @property
    def signature(self) -> str:
        """The heading on one line, without its colon; for a constant, the whole assignment."""
        head = copy.copy(self.node)
        if isinstance(head, Definition):
            head.body, head.decorator_list = [], []
        return ast.unparse(head).removesuffix(":")


def listings(codebase: Codebase, path: str) -> list[Listing]:
    """A file's definitions in order, leaving out whatever is inside a function."""
    return _listings(read_module(codebase, path), path)


def listings_in(source: Source, path: str = "") -> list[Listing]:
    """The definitions of a draft, which is in no codebase."""
    return _listings(Module(source), path)


def find_listings(
    codebase: Codebase, names: Collection[str], paths: Collection[str]
) -> list[Listing]:
    """The definitions of `names` in `paths`. A name may lack its class, or have its module."""
    words = {name.rpartition(".")[2] for name in names}
    files = {symbol.path for word in words for symbol in defining(codebase, word)}
    found = (
        each for path in sorted(files.intersection(paths)) for each in listings(codebase, path)
    )
    endings = tuple(f".{name}" for name in names)
    return [e for e in found if f".{codebase.module_name(e.path)}.{e.name}".endswith(endings)]


def _listings(module: Module, path: str) -> list[Listing]:
    return [
        Listing(path, name, node, module.source)
        for name, node in module.definitions.items()
        if isinstance(node, Definition | ast.Assign | ast.AnnAssign) and not module.function(node)
    ]
