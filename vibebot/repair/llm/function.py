"""Turn a reply that holds a whole function into the smallest change to the old one."""

import ast
import re

from vibebot.model.code import code_blocks
from vibebot.repair.llm.imports import with_imports
from vibebot.repair.llm.region import Region, Unusable, indent_of
from vibebot.repair.llm.restyling import with_old_layout, with_old_names, without_new_comments
from vibebot.repair.llm.snippets import indent_step, parse, reindented
from vibebot.scan.index.nodes import Function
from vibebot.scan.source.codebase import Codebase

# Small models often indent a docstring by one space more than the statement after it.
_DOCSTRING = re.compile(r':\n +("""(?:(?!""").)*""")\n(?=\n*( +))', re.DOTALL)


def with_function(codebase: Codebase, region: Region, reply: str) -> str:
    """The file with the reply's function in place of the old one."""
    tree, draft = _find(region, reply)
    old = region.lines
    lines = reindented(draft, indent_of(old[0]), indent_step(old))
    # The gate cannot count the statements of a broken file, so there it must see the comments
    # that may stand in for some.
    lines = with_old_names(old, without_new_comments(old, lines) if region.source.tree else lines)
    lines = with_old_layout(old, _with_old_heading(old, lines))
    return with_imports(codebase, region, region.replaced(lines), tree)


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
