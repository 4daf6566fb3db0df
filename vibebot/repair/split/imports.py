"""The import blocks of the two modules: new ones, and copies cut down to what is needed."""

import ast
import re
from collections.abc import Collection, Sequence
from dataclasses import replace

from vibebot.repair.split.blocks import Block, BlockKind
from vibebot.repair.split.names import Names
from vibebot.scan.fixes.fix import File
from vibebot.scan.fixes.import_editor import rewrite
from vibebot.scan.source.edits import edited_text

LINE_LENGTH = 79


def from_import(module: str, names: Sequence[str], indent: str = "") -> str:
    line = f"{indent}from {module} import {', '.join(names)}"
    if len(line) <= LINE_LENGTH:
        return line
    listed = "".join(f"{indent}    {name},\n" for name in names)
    return f"{indent}from {module} import (\n{listed}{indent})"


def written(kind: BlockKind, text: str, gap: int) -> Block:
    """A block of new text."""
    return Block(kind, ast.Pass(), range(0), text, gap, Names())


def keeping(block: Block, names: Collection[str]) -> Block | None:
    """A copied block cut down to what binds `names`; None if nothing is left."""
    if not block.names.binds.intersection(names):
        return None
    if block.kind == "setup":
        return block
    file = File.holding(block.text)
    aliases = (node for node in file.module.nodes if isinstance(node, ast.alias))
    unwanted = [alias for alias in aliases if file.module.imported(alias).bound not in names]
    text = edited_text(block.text, rewrite(file, dict.fromkeys(unwanted)))
    if text != block.text and block.kind == "import" and "#" not in text:
        one_line = ast.unparse(ast.parse(text))
        text = one_line if len(one_line) <= LINE_LENGTH else text
    return replace(block, text=re.sub(r"(?<=:\n)\n+|\n+\Z|(?<=\n\n)\n+", "", text))
