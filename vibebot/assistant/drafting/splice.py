"""Put drafted definitions into a file, with the imports that they need."""

import ast
import textwrap
from collections.abc import Sequence

from vibebot.model.code import code_blocks
from vibebot.repair.llm.imports import with_imports
from vibebot.repair.llm.region import Region, Unusable, indent_of
from vibebot.repair.llm.snippets import indent_step, parse, reindented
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
    source = Source.of("\n".join(valid))
    if not valid or source.tree is None:
        raise Unusable("the reply has no valid Python" if reply else "the reply was cut off")
    return source


def with_block(source: Source, block: str, inside: ast.ClassDef | None = None) -> str:
    """The file with `block` as the last member of a class, or as its last definition."""
    lines, step = source.text.rstrip("\n").split("\n"), indent_step(source.lines)
    if inside:
        margin, at = indent_of(source.line(inside.body[-1].lineno)), inside.end_lineno or 0
        added = ["", *reindented(block.split("\n"), margin, step)]
        return "\n".join([*lines[:at], *added, *lines[at:], ""])
    body = source.tree.body if source.tree else []
    guards = (
        n for n, node in enumerate(body) if source.line(node.lineno).startswith("if __name__")
    )
    guard = next(guards, 0)
    at = (body[guard - 1].end_lineno or 0) if guard else len(lines)
    parts = (
        "\n".join(lines[:at]),
        "\n".join(reindented(block.split("\n"), "", step)),
        "\n".join(lines[at:]),
    )
    return "\n\n\n".join(part.strip("\n") for part in parts if part.strip()) + "\n"


def with_replaced(source: Source, span: range, block: str) -> str:
    margin = indent_of(source.line(span.start))
    return Region("", source, span).replaced(
        reindented(block.split("\n"), margin, indent_step(source.lines))
    )


def saved(codebase: Codebase, path: str, text: str, draft: Sequence[ast.stmt]) -> bytes:
    """`text` as the new content of `path`, importing what the code of `draft` needs."""
    region = Region(path, codebase.source(path) or Source(b""), range(0))
    return region.saved(with_imports(codebase, region, text, ast.Module(list(draft), [])))[path]
