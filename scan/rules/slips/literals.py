"""The strings of some code, and the pieces that they are written in."""

import ast
import re
from collections.abc import Iterable

from vibebot.scan.index.module import Module
from vibebot.scan.rules.slips.steps import Step

_PIECE = re.compile(
    r"""\#[^\n]*|(?P<prefix>[A-Za-z]{0,2})(?P<quote>"{3}|'{3}|"|')(?P<text>(?:\\.|[^\\])*?)(?P=quote)""",
    re.DOTALL,
)


def string_literals(steps: Iterable[Step]) -> dict[str, ast.Constant]:
    """By their text, leaving out docstrings."""
    used = (step for step in steps if step.shape != (ast.Expr, ast.Constant))
    constants = (part for step in used for part in step.parts if isinstance(part, ast.Constant))
    return {node.value: node for node in constants if isinstance(node.value, str)}


def pieces(module: Module, string: ast.AST) -> list[re.Match[str]]:
    """Python joins literals that stand side by side. Each has the groups `prefix` and `text`."""
    return [piece for piece in _PIECE.finditer(module.text, *module.span(string)) if piece["quote"]]
