"""Turn a reply that holds a whole function into the smallest change to the old one."""

import ast
import re
from itertools import product

from vibebot.model.code import code_blocks
from vibebot.repair.llm.imports import with_imports
from vibebot.repair.llm.region import Region, Unusable, indent_of
from vibebot.scan.index.nodes import Definition, Function
from vibebot.scan.source import syntax
from vibebot.scan.source.codebase import Codebase
from vibebot.scan.source.line_map import LineMap

# How many lines at each end of an edit are tried for being mere restyling.
_RESTYLED_LINES = 8
# Small models often indent a docstring by one space more than the statement after it.
_DOCSTRING = re.compile(r':\n +("""(?:(?!""").)*""")\n(?=\n*( +))', re.DOTALL)


def with_function(codebase: Codebase, region: Region, reply: str) -> str:
    """The file with the reply's function in place of the old one."""
    tree, draft = _find(region, reply)
    old = region.lines
    lines = reindented(draft, indent_of(old[0]), indent_step(old))
    lines = _without_restyling(old, _with_old_heading(old, lines))
    return with_imports(codebase, region, region.replaced(lines), tree)


def parse(lines: list[str]) -> ast.Module | None:
    """Code at any indentation, with its line numbers kept."""
    tree = syntax.parse(_as_module(lines))
    return tree and ast.increment_lineno(tree, -1)


def shape(lines: list[str]) -> str:
    """The `meaning` of code at any indentation."""
    return syntax.meaning(_as_module(lines))


def _as_module(lines: list[str]) -> str:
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


def _find(region: Region, reply: str) -> tuple[ast.Module, list[str]]:
    """The last version in the reply: a model that quotes the old function does so first."""
    for block in reversed(code_blocks(reply)):
        if f"def {region.name}" not in block:
            continue
        tree = parse(lines := block.split("\n"))
        if tree is None:
            aligned = _DOCSTRING.sub(r":\n\2\1\n", block).split("\n")
            tree = parse(lines := _from_def_on(aligned, region.name))
        if tree is None:
            raise Unusable("the code is not valid Python")
        if found := [node for node in _functions(tree) if node.name == region.name]:
            return tree, lines[found[-1].lineno - 1 : found[-1].end_lineno]
    raise Unusable(f"the reply has no function named {region.name}")


def _from_def_on(lines: list[str], name: str) -> list[str]:
    """Cut away the prose around a function that came without a fence."""
    first = next(n for n, line in enumerate(lines) if f"def {name}" in line)
    inside = (indent_of(lines[first]) + " ", indent_of(lines[first]) + "\t", ")")
    after = (
        n for n, line in enumerate(lines) if n > first and line and not line.startswith(inside)
    )
    return lines[first : next(after, None)]


def _functions(tree: ast.Module | None) -> list[Function]:
    return [node for node in ast.walk(tree) if isinstance(node, Function)] if tree else []


def indent_step(lines: list[str]) -> str:
    """What one level of indentation is in this code."""
    tree = parse(lines)
    found = (node for node in ast.walk(tree) if isinstance(node, Definition)) if tree else ()
    pairs = [(lines[node.lineno - 1], lines[node.body[0].lineno - 1]) for node in found]
    if tree is None:
        pairs = [(lines[0], line) for line in lines[1:] if line.strip()]
    steps = (indent_of(inner).removeprefix(indent_of(outer)) for outer, inner in pairs)
    return next(filter(None, steps), "    ")


def _with_old_heading(old: list[str], new: list[str]) -> list[str]:
    """Models drop and rewrite docstrings and annotations, and neither is ever the bug."""
    before, after = _functions(parse(old)), _functions(parse(new))
    if not (before and after):
        return new
    (old_head, old_doc), (new_head, new_doc) = _heading(before[0], old), _heading(after[0], new)
    if not (old_head and new_head):
        return new
    same = _signature(before[0]) == _signature(after[0])
    return [*(old[:old_head] if same else new[:new_head]), *old[old_head:old_doc], *new[new_doc:]]


def _heading(node: Function, lines: list[str]) -> tuple[int, int]:
    """How many lines the signature takes, and how many with the docstring."""
    first = node.body[0]
    if lines[first.lineno - 1][: first.col_offset].strip():  # the body shares the signature's line
        return 0, 0
    head = min(inner.lineno for inner in ast.walk(first) if hasattr(inner, "lineno")) - 1
    if ast.get_docstring(node) is not None:
        return head, first.end_lineno or head
    while head and lines[head - 1].strip()[:1] in ("", "#"):
        head -= 1
    return head, head


def _signature(node: Function) -> tuple[type, str]:
    for argument in ast.walk(node.args):
        if isinstance(argument, ast.arg):
            argument.annotation = None
    return type(node), ast.dump(node.args)


def _without_restyling(old: list[str], new: list[str]) -> list[str]:
    """Put the author's comments, quotes and line breaks back wherever the meaning is the same."""
    meaning, lines = shape(new), list(new)
    for hunk in reversed(LineMap(old, new).hunks):
        start, stop = hunk.new.start - 1, hunk.new.stop - 1
        was, now = old[hunk.old.start - 1 : hunk.old.stop - 1], new[start:stop]
        ends = sorted(product(range(_RESTYLED_LINES), repeat=2), reverse=True)

        def keeps_meaning(part: list[str], start: int = start, stop: int = stop) -> bool:
            return shape([*lines[:start], *part, *lines[stop:]]) == meaning

        if keeps_meaning(was):
            lines[start:stop] = was
            continue
        kept, cut = next((i, j) for i, j in ends if keeps_meaning(was[:i] + now[j:]))
        head, was, now = was[:kept], was[kept:], now[cut:]
        tails = (
            now[: max(len(now) - j, 0)] + was[len(was) - i :] for i, j in ends if i <= len(was)
        )
        lines[start:stop] = head + next(tail for tail in tails if keeps_meaning(head + tail))
    return lines
