"""The code that the detectors of slips read."""

import ast
from dataclasses import replace
from typing import NamedTuple

from vibebot.scan.finding import Cause, Finding
from vibebot.scan.index.module import Module
from vibebot.scan.rule import Rule
from vibebot.scan.source.line_map import LineMap


class Code(NamedTuple):
    """One version of a file, with the `nodes` of it that are to be looked at."""

    path: str
    module: Module
    nodes: list[ast.AST]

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
    """With the fix that puts `text` at these indexes of the file, if there are any."""
    return replace(found, details=(title, text, *map(str, offsets))) if offsets else found
