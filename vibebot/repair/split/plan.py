"""From a group of definitions to the finished files, checked against the module they came from."""

import ast
from collections import Counter
from pathlib import Path

from vibebot.gate.patch import Patch
from vibebot.repair.split.block_graph import BlockGraph
from vibebot.repair.split.blocks import Block, Declined, is_docstring, read_blocks
from vibebot.repair.split.cycle import Cut
from vibebot.repair.split.groups import Group
from vibebot.repair.split.lint import follow_ruff
from vibebot.repair.split.move import move
from vibebot.repair.split.new_module import choose_target
from vibebot.scan.source.text import Source


def plan_split(
    module: BlockGraph, group: Group, workdir: Path, wish: str = "", cut: Cut | None = None
) -> Patch:
    """The old module, then the new one, which `wish` may name. A `cut` repoints its importer."""
    target = choose_target(module, group, wish, cut.source.text if cut else "")
    texts = move(module, group, target)
    if cut:
        texts[cut.importer] = cut.repointed(target.stem)
    texts, broken = follow_ruff(module.codebase, texts, module.path, workdir)
    try:
        files = {
            p: (module.codebase.source(p) or module.source).encode(t) for p, t in texts.items()
        }
    except UnicodeEncodeError as error:
        raise Declined(f"the new import cannot be written in {error.encoding}") from error
    after = [b for path in (module.path, target.path) for b in read_blocks(Source(files[path]))]
    if _code(after) != _code(module.blocks):
        raise Declined("the code would not be the same after the move")
    notes = [f"{group.size:,} lines move unchanged, and {module.path} still offers every name."]
    if any(isinstance(block.node, ast.ClassDef) for block in group.blocks):
        notes.append("The moved classes get a new __module__, which reprs and pickles show.")
    if broken:
        notes.append(f"With the project's settings, ruff now reports {', '.join(broken)}.")
    title = f"Move {group.summary()} to {target.path}"
    return Patch(title, "model" if wish else "rule", "split", files, note="\n".join(notes))


def _code(blocks: list[Block]) -> Counter[tuple[str, str]]:
    """The syntax tree and the text of all but imports and the module's description."""
    code = (b for b in blocks if b.kind in ("definition", "statement") and not is_docstring(b.node))
    return Counter((ast.dump(block.node), block.text) for block in code)
