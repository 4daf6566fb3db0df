"""Pieces of code at any indentation, as lists of lines."""

import ast

from vibebot.repair.llm.region import indent_of
from vibebot.scan.index.nodes import Definition
from vibebot.scan.source import syntax


def parse(lines: list[str]) -> ast.Module | None:
    """Code at any indentation, with its line numbers kept."""
    tree = syntax.parse(as_module(lines))
    return tree and ast.increment_lineno(tree, -1)


def shape(lines: list[str]) -> str:
    """The `meaning` of code at any indentation."""
    return syntax.meaning(as_module(lines))


def as_module(lines: list[str]) -> str:
    """With one line more at the top."""
    indented = indent_of(next((line for line in lines if line.strip()), ""))
    return "\n".join(["if 1:" if indented else "", *lines])


def reindented(lines: list[str], margin: str, step: str) -> list[str]:
    """A definition moved to `margin`, with `step` for a level. Strings keep their content."""
    old_margin, old_step = indent_of(lines[0]), indent_step(lines)
    tree = parse(lines)
    if tree is None:
        return lines
    docstrings = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)}
    literals = (node for node in ast.walk(tree) if isinstance(node, ast.Constant | ast.JoinedStr))
    strings = (node for node in literals if node not in docstrings)
    quoted = {n for node in strings for n in range(node.lineno, node.end_lineno or 0)}

    def moved(line: str) -> str:
        indent = indent_of(line).removeprefix(old_margin).replace(old_step, step)
        return margin + indent + line.strip() if line.strip() else ""

    return [line if n in quoted else moved(line) for n, line in enumerate(lines)]


def indent_step(lines: list[str]) -> str:
    """What one level of indentation is in this code."""
    tree = parse(lines)
    found = (node for node in ast.walk(tree) if isinstance(node, Definition)) if tree else ()
    pairs = [(lines[node.lineno - 1], lines[node.body[0].lineno - 1]) for node in found]
    if tree is None:
        pairs = [(lines[0], line) for line in lines[1:] if line.strip()]
    steps = (indent_of(inner).removeprefix(indent_of(outer)) for outer, inner in pairs)
    return next(filter(None, steps), "    ")
