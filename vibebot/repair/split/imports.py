"""Edit import statements as text, so that their form and comments survive."""

import ast
import re
from collections.abc import Collection, Sequence
from dataclasses import replace

from vibebot.repair.split.blocks import Block, Import, Kind
from vibebot.repair.split.names import Names, bound_name
from vibebot.scan.source.text import Source

LINE_LENGTH = 79


def from_import(module: str, names: Sequence[str], indent: str = "") -> str:
    line = f"{indent}from {module} import {', '.join(names)}"
    if len(line) <= LINE_LENGTH:
        return line
    listed = "".join(f"{indent}    {name},\n" for name in names)
    return f"{indent}from {module} import (\n{listed}{indent})"


def written(kind: Kind, text: str, gap: int) -> Block:
    """A block of new text."""
    return Block(kind, ast.Pass(), range(0), text, gap, Names())


def keeping(block: Block, names: Collection[str]) -> Block | None:
    """A copied block cut down to what binds `names`; None if nothing is left."""
    if not block.names.binds.intersection(names):
        return None
    if block.kind == "setup":
        return block
    text = block.text
    for name in sorted(block.names.binds.difference(names)):
        while (shorter := _without(text, name)) != text:
            text = shorter
    if text != block.text and block.kind == "import" and "#" not in text:
        one_line = ast.unparse(ast.parse(text))
        text = one_line if len(one_line) <= LINE_LENGTH else text
    return replace(block, text=re.sub(r"(?<=:\n)\n+|\n+\Z|(?<=\n\n)\n+", "", text))


def spare_submodules(blocks: Sequence[Block], here: str, there: str) -> set[Block]:
    """Each `import a.b` that only the code `there` spells out, if `a` gets bound without it."""
    plain = {b: b.node.names[0] for b in blocks if isinstance(b.node, ast.Import)}
    spare = {
        block
        for block, alias in plain.items()
        if block.text == f"import {alias.name}" and alias.name in there and alias.name not in here
    }
    bound = {name for block in plain.keys() - spare for name in block.names.binds}
    return {block for block in spare if block.name in bound}


def _without(text: str, name: str) -> str:
    """Remove one import of `name`, with its line if it has that to itself."""
    source = Source(text.encode())
    top = source.tree.body if source.tree else []
    statements = [n for node in top for n in (node.body if isinstance(node, ast.If) else [node])]
    for statement in statements:
        for alias in statement.names if isinstance(statement, Import) else ():
            if bound_name(alias) != name:
                continue
            alone = isinstance(statement, Import) and len(statement.names) == 1
            start, end = source.span(statement if alone else alias)
            before, after = text[:start], text[end:]
            rest_of_line = re.match(r" *,? *(#.*)?(\n|\Z)", after)
            if rest_of_line and not before.rpartition("\n")[2].strip():
                return before.rstrip(" \t") + after[rest_of_line.end() :]
            if comma := re.match(r" *[,;] *", after):
                return before + after[comma.end() :]
            return re.sub(r"[,;][\s\\]*\Z", "", before) + after
    return text
