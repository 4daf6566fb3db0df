"""Put drafted definitions into a file, with the imports that they need."""

import ast
import re
import textwrap
from collections.abc import Sequence

from vibebot.model.code import code_blocks
from vibebot.repair.llm.function import parse, reindented
from vibebot.repair.llm.imports import with_imports
from vibebot.repair.llm.region import Region, Unusable, indent_of
from vibebot.scan.source.codebase import Codebase
from vibebot.scan.source.text import Source


def drafted(reply: str) -> Source:
    """The reply's code blocks that are valid Python, as one file."""
    blocks = (
        textwrap.dedent(block).encode(errors="replace").decode() for block in code_blocks(reply)
    )
    valid = [
        block
        for block in blocks
        if block.strip() and "\0" not in block and parse(block.split("\n"))
    ]
    # The empty lines keep a comment in the draft from being read as a coding cookie.
    source = Source("\n".join(["\n", *valid]).encode())
    if not valid or source.tree is None:
        raise Unusable("the reply has no valid Python" if reply else "the reply was cut off")
    return source


def indent_step(source: Source) -> str:
    """What one level of indentation is in this file."""
    first = re.search(r"^(?:def|class|async def) .*:\n+([ \t]+)\S", source.text, re.MULTILINE)
    return first[1] if first else "    "


def with_block(source: Source, block: str, inside: ast.ClassDef | None = None) -> str:
    """The file with `block` as the last member of a class, or as its last definition."""
    lines, step = source.text.rstrip("\n").split("\n"), indent_step(source)
    if inside:
        margin, at = indent_of(source.line(inside.body[-1].lineno)), inside.end_lineno or 0
        added = ["", *_moved(block, margin, step)]
        return "\n".join([*lines[:at], *added, *lines[at:], ""])
    body = source.tree.body if source.tree else []
    guards = (
        n for n, node in enumerate(body) if source.line(node.lineno).startswith("if __name__")
    )
    guard = next(guards, 0)
    at = (body[guard - 1].end_lineno or 0) if guard else len(lines)
    parts = (
        "\n".join(lines[:at]),
        "\n".join(_moved(block, "", step)),
        "\n".join(lines[at:]),
    )
    return "\n\n\n".join(part.strip("\n") for part in parts if part.strip()) + "\n"


def with_replaced(source: Source, span: range, block: str) -> str:
    margin = indent_of(source.line(span.start))
    return Region("", source, span).replaced(_moved(block, margin, indent_step(source)))


def saved(codebase: Codebase, path: str, text: str, draft: Sequence[ast.stmt]) -> bytes:
    """`text` as the new content of `path`, importing what the code of `draft` needs."""
    region = Region(path, codebase.source(path) or Source(b""), range(0))
    return region.saved(with_imports(codebase, region, text, ast.Module(list(draft), [])))[path]


def _moved(block: str, margin: str, step: str) -> list[str]:
    """`reindented` takes a function, so a class goes to it without its heading."""
    lines = block.split("\n")
    tree = parse(lines) if not indent_of(block) else None
    if not (tree and isinstance(tree.body[0], ast.ClassDef)):
        return reindented(lines, margin, step)
    heading = tree.body[0].lineno
    body = "\n".join(lines[heading:]).strip("\n").split("\n")
    return [*(margin + line for line in lines[:heading]), *reindented(body, margin + step, step)]
