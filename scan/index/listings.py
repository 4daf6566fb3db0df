"""A file's functions, classes and constants with their code, for whatever shows or replaces one."""

import ast
import copy
from dataclasses import dataclass
from functools import lru_cache

from vibebot.scan.index.module import Module
from vibebot.scan.index.nodes import Definition, Function
from vibebot.scan.source.text import Source


@dataclass(frozen=True)
class Listing:
    """`name` is qualified by its class, as in `Cart.total`."""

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
        """Decorators included."""
        first = min(node.lineno for node in (self.node, *getattr(self.node, "decorator_list", ())))
        return range(first, (self.node.end_lineno or first) + 1)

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


@lru_cache(maxsize=64)
def listings(source: Source | None, path: str = "") -> tuple[Listing, ...]:
    """In the order of the file, leaving out whatever is inside a function."""
    if source is None:
        return ()
    module = Module(source)
    return tuple(
        Listing(path, name, node, source)
        for name, node in module.definitions.items()
        if isinstance(node, Definition | ast.Assign | ast.AnnAssign) and not module.function(node)
    )
