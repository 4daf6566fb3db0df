"""The code that the detectors of slips read."""

import ast
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

from vibebot.scan.finding import Cause, Finding
from vibebot.scan.index.module import Module
from vibebot.scan.index.nodes import children
from vibebot.scan.rule import Rule
from vibebot.scan.source.line_map import LineMap

Node = TypeVar("Node", bound=ast.AST)


class Code:
    """One version of a file. Of its nodes, those on some `lines` are to be looked at, or all."""

    def __init__(self, path: str, module: Module, lines: Iterable[int] | None = None) -> None:
        self.path, self.module = path, module
        nodes: list[ast.AST] = [module.tree, *(site.node for site in module.on_lines(lines or ()))]
        self._nodes: defaultdict[type, list[Any]] = defaultdict(list)
        for node in nodes:
            self._nodes[type(node)].append(node)
            if lines is None and type(node) is not ast.Name:
                nodes += children(node)

    def nodes(self, *kinds: type[Node]) -> list[Node]:
        return [node for kind in kinds for node in self._nodes[kind]]

    def at(
        self, rule: Rule, node: ast.expr, message: str, name: str = "", cause: Cause | None = None
    ) -> Finding:
        return replace(rule.at(self.path, *self.module.start(node), message, name), cause=cause)


class Revision(NamedTuple):
    """A changed file. `old` is empty if the diff added it."""

    old: Module
    new: Code
    lines: LineMap


def with_insertion(found: Finding, title: str, text: str, *offsets: int) -> Finding:
    """The finding, with a fix that puts `text` at each of these offsets in the file."""
    return replace(found, details=(title, text, *map(str, offsets))) if offsets else found
