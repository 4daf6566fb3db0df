"""Write the two modules: the new one with the group, and the old one importing it back."""

import ast
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import takewhile

from vibebot.repair.split.block_graph import BlockGraph
from vibebot.repair.split.blocks import BANNER, LOGGER, Block, ImportNode, is_docstring, join
from vibebot.repair.split.groups import Group
from vibebot.repair.split.imports import from_import, keeping, written
from vibebot.repair.split.names import is_future
from vibebot.repair.split.new_module import NewModule
from vibebot.scan.fixes.import_editor import name_order

_PRAGMA = re.compile(r"# *(ruff|flake8|mypy|pylint|pyright):")


def move(module: BlockGraph, group: Group, target: NewModule) -> dict[str, str]:
    """The new text of both files."""
    moved = group.blocks | set(_headings(module, group.blocks))
    return {
        module.path: join(_old_module(module, moved, target)) + "\n",
        target.path: join(_new_module(module, moved, group, target)) + "\n",
    }


def _headings(module: BlockGraph, moved: frozenset[Block]) -> Iterator[Block]:
    """A comment that stands apart goes with the code below it, a banner with its section."""
    for index, block in enumerate(module.blocks):
        if block.kind == "comment" and index and not _PRAGMA.match(block.text):
            section = list(takewhile(lambda b: b.kind != "comment", module.blocks[index + 1 :]))
            below = section if BANNER.search(block.text) else section[:1]
            if 2 * len(moved.intersection(below)) > len(below):
                yield block


def _new_module(
    module: BlockGraph, moved: frozenset[Block], group: Group, target: NewModule
) -> Iterator[Block]:
    if module.blocks[0].kind == "comment":
        notice = re.sub(r"\A#!.*\n*", "", module.blocks[0].text)
        yield from [written("comment", notice, 0)] if notice else []
    documented = any(is_docstring(block.node) for block in module.blocks[:2])
    if documented:
        about, name = group.topic.replace("_", " "), module.codebase.module_name(module.path)
        yield written("statement", f'"""The {about} part of {name}."""', 1)
    for block in module.blocks[1:]:
        if block.kind == "comment" and _PRAGMA.match(block.text):
            yield block
    header = list(_new_imports(module, moved, target))
    yield from (replace(b, gap=b.gap if n else 1) for n, b in enumerate(header))
    body = _spaced(module.blocks, {block: block for block in moved})
    first_gap = 2 if body[0].is_code or body[0].kind == "comment" else 1
    yield from (replace(body[0], gap=first_gap), *body[1:])


def _new_imports(module: BlockGraph, moved: frozenset[Block], target: NewModule) -> Iterator[Block]:
    needed = module.closure(moved)
    used = _uses(block for block in needed if block.kind != "typing") | {"*"}
    for_checker = sorted(_left_for_the_checker(module, moved, used))
    typing = [b for b in module.blocks if b.kind == "typing" and _only_imports(b)]
    guard = next((b for b in typing if for_checker or b.names.binds & used), None)
    used |= _uses([guard] if guard else [])
    kept: dict[Block, Block | None] = {}
    for block in module.blocks:
        if is_future(block.node):
            kept[block] = block
        elif block.kind == "setup" and block in needed:
            name = f'"{module.codebase.module_name(module.path)}"'
            kept[block] = replace(block, text=LOGGER.sub(name, block.text))
        elif block in typing or (block.kind == "import" and (block.name != "*" or block in needed)):
            kept[block] = keeping(block, used)
    blocks = _spaced(module.blocks, kept)
    if for_checker:
        blocks = _with_checker_import(blocks, guard, target.origin, for_checker)
    yield from blocks


def _left_for_the_checker(module: BlockGraph, moved: frozenset[Block], used: set[str]) -> set[str]:
    """The names in annotations whose definitions stay behind."""
    staying = (b for b in module.blocks if b not in moved)
    own = (b for b in staying if not b.copied or (b.kind == "typing" and not _only_imports(b)))
    return used & {name for block in own for name in block.names.binds}


def _with_checker_import(
    blocks: list[Block], guard: Block | None, origin: str, names: list[str]
) -> list[Block]:
    head, indent = "if TYPE_CHECKING:", "    "
    if guard and isinstance(guard.node, ast.If):
        head = f"if {ast.unparse(guard.node.test)}:"
        indent = re.findall(r"^[ \t]+(?=\w)", guard.text, re.MULTILINE)[0]
    line = from_import(origin, names, indent)
    if first := next((block for block in blocks if block.kind == "typing"), None):
        return [replace(b, text=f"{b.text}\n{line}") if b is first else b for b in blocks]
    if guard is None:
        at = sum(is_future(block.node) for block in blocks)
        blocks.insert(at, written("import", "from typing import TYPE_CHECKING", 1))
    at = len(list(takewhile(lambda block: block.kind == "import", blocks)))
    return [*blocks[:at], written("typing", f"{head}\n{line}", 1), *blocks[at:]]


def _old_module(module: BlockGraph, moved: frozenset[Block], target: NewModule) -> list[Block]:
    kept: dict[Block, Block | None] = {b: b for b in module.blocks if b not in moved}
    exported = _exported(module)
    relied_on = module.outside.used | (exported or module.outside.starred)
    # Last to first: dropping `if TYPE_CHECKING:` frees the import of that name.
    freed = _uses(moved)
    for block in reversed([block for block in kept if block.copied]):
        is_logger = isinstance(block.node, ast.Assign | ast.AnnAssign)
        if is_logger or (block.kind == "typing" and not _only_imports(block)):
            continue
        others = _uses(b for b, now in kept.items() if now and b is not block)
        unused = (freed & block.names.binds) - others - relied_on - _offered(module, block)
        if unused:
            kept[block] = keeping(block, block.names.binds - unused)
            freed |= block.uses
    blocks = _spaced(module.blocks, kept)
    names = sorted({name for block in moved for name in block.names.binds}, key=name_order)
    plain = exported | {name for name in _uses(blocks) - relied_on if name.startswith("_")}
    clauses = [name if name in plain else f"{name} as {name}" for name in names]
    return _with_import(blocks, from_import(target.module, clauses))


def _with_import(blocks: list[Block], statement: str) -> list[Block]:
    """Put the import below the others, and above all code."""
    opening = takewhile(lambda b: b.copied or b.kind == "comment" or is_docstring(b.node), blocks)
    above = (
        n
        for n, block in enumerate(opening)
        if block.kind == "import" or is_docstring(block.node) or (n, block.kind) == (0, "comment")
    )
    at = max(above, default=-1) + 1
    rest = blocks[at:]
    if rest and (not at or not rest[0].gap):
        rest[0] = replace(rest[0], gap=2 if rest[0].is_code else 1)
    package = re.match(r"from \w*\.", statement)
    is_among_its_like = at and package and package[0] in blocks[at - 1].text
    return [*blocks[:at], written("import", statement, 0 if is_among_its_like else 1), *rest]


def _spaced(
    blocks: list[Block], kept: dict[Block, Block | None] | dict[Block, Block]
) -> list[Block]:
    """The kept blocks in order. Where some are gone, the widest gap among them remains."""
    result: list[Block] = []
    gaps: list[int] = []
    for block in blocks:
        gaps.append(block.gap)
        if now := kept.get(block):
            code = any(b.is_code for b in (*result[-1:], block))
            gap = block.gap if len(gaps) == 1 else min(max(gaps), 2 if code else 1)
            result.append(replace(now, gap=gap))
            gaps = []
    return result


def _exported(module: BlockGraph) -> set[str]:
    """The names in `__all__`."""
    blocks = (b for b in module.blocks if "__all__" in b.names.binds | b.names.needs)
    nodes = (node for block in blocks for node in ast.walk(block.node))
    return {str(node.value) for node in nodes if isinstance(node, ast.Constant)}


def _offered(module: BlockGraph, block: Block) -> set[str]:
    """The names that an import passes on by design, whether or not the project uses them."""
    aliases = [
        a for node in ast.walk(block.node) if isinstance(node, ImportNode) for a in node.names
    ]
    origin = block.node if isinstance(block.node, ast.ImportFrom) else None
    own = origin and (origin.level or module.codebase.resolve(origin.module or "", module.path))
    everything = "F401" in block.text or (own and module.path.endswith("__init__.py"))
    return set(block.names.binds) if everything else {a.name for a in aliases if a.asname == a.name}


def _only_imports(block: Block) -> bool:
    return isinstance(block.node, ast.If) and all(
        isinstance(n, ImportNode) for n in block.node.body
    )


def _uses(blocks: Iterable[Block]) -> set[str]:
    return {name for block in blocks for name in block.uses}
