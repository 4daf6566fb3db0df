"""A module cut into top-level blocks of text, each with the comments that belong to it."""

import ast
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Literal

from vibebot.repair.split.names import Names, read_names
from vibebot.scan.index.module import Module
from vibebot.scan.index.nodes import Function, last_name
from vibebot.scan.source.text import Source

# "typing" is `if TYPE_CHECKING:`. "setup" is what each module repeats for itself: a conditional
# import or its logger. "comment" stands apart from any code.
BlockKind = Literal["comment", "import", "typing", "setup", "definition", "statement"]
ImportNode = ast.Import | ast.ImportFrom

BANNER = re.compile(r"#.*[-=#*~]{3}")
LOGGER = re.compile(r"(?<=getLogger\()__name__(?=\))")
_FILE_COMMENT = re.compile(r"#!|#.*(coding[:=]|copyright|licen[sc]e|spdx-)", re.IGNORECASE)


class Declined(Exception):
    """There is no safe split. The message says why."""


@dataclass(frozen=True, eq=False)
class Block:
    """`text` covers `lines` and has no final line end. `gap` counts the blank lines above it."""

    kind: BlockKind
    node: ast.stmt
    lines: range
    text: str
    gap: int
    names: Names

    @property
    def copied(self) -> bool:
        """Whether a new module gets a copy of this block, where others are moved."""
        return self.kind in ("import", "typing", "setup")

    @property
    def is_code(self) -> bool:
        return isinstance(self.node, Function | ast.ClassDef)

    @property
    def uses(self) -> frozenset[str]:
        return self.names.needs | self.names.hints

    @property
    def name(self) -> str:
        return min(self.names.binds, default=f"line {self.lines[0]}")


def read_blocks(source: Source) -> list[Block]:
    if source.tree is None:
        raise Declined("Python cannot parse it")
    blocks: list[Block] = []
    module = Module(source)
    names, done = read_names(module), 0
    for node, lines in _extents(source, module.tree):
        text = "\n".join(map(source.line, lines))
        block = Block(_kind(node), node, lines, text, lines[0] - done - 1, names.get(node, Names()))
        if blocks and blocks[-1].kind == "definition" and is_docstring(node):
            last = blocks.pop()
            block = replace(last, lines=range(last.lines[0], lines.stop), text=join([last, block]))
        blocks.append(block)
        done = lines[-1]
    return blocks


def join(blocks: Iterable[Block]) -> str:
    return "\n".join("\n" * block.gap + block.text for block in blocks).lstrip("\n")


def size(blocks: Iterable[Block]) -> int:
    return sum(len(block.lines) for block in blocks)


def is_docstring(node: ast.stmt) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _extents(source: Source, tree: ast.Module) -> Iterator[tuple[ast.stmt, range]]:
    done = 0
    for node in tree.body:
        first = node.lineno
        for decorator in getattr(node, "decorator_list", [])[:1]:
            above = range(decorator.lineno, 0, -1)
            first = next(line for line in above if source.line(line).lstrip().startswith("@"))
        if first <= done:
            raise Declined(f"line {first} holds more than one statement")
        start = first
        while start - 1 > done and source.line(start - 1).strip():
            start -= 1
        if not done and any(_FILE_COMMENT.match(source.line(n)) for n in range(start, first)):
            start = first
        yield from _comments(source, range(done + 1, start))
        done = _last_line(source, node)
        yield node, range(start, done + 1)
    yield from _comments(source, range(done + 1, len(source.lines) + 1))


def _last_line(source: Source, node: ast.stmt) -> int:
    """The last line of a statement, counting the indented comments after its body."""
    last = node.end_lineno or node.lineno
    for number in range(last + 1, len(source.lines) + 1):
        if re.match(r"[ \t]+#", source.line(number)):
            last = number
        elif source.line(number).strip():
            break
    return last


def _comments(source: Source, between: range) -> Iterator[tuple[ast.stmt, range]]:
    if filled := [line for line in between if source.line(line).strip()]:
        yield ast.Pass(lineno=0), range(filled[0], filled[-1] + 1)


def _kind(node: ast.stmt) -> BlockKind:
    match node:
        case ast.Pass(lineno=0):
            return "comment"
        case ast.Import() | ast.ImportFrom():
            return "import"
        case ast.If(orelse=[]) if last_name(node.test) == "TYPE_CHECKING":
            return "typing"
        case ast.If() | ast.Try() if _only_imports(node):
            return "setup"
        case ast.Assign([ast.Name()], value) | ast.AnnAssign(ast.Name(), value=ast.expr() as value):
            is_logger = re.fullmatch(
                r"(\w+\.)?getLogger\((__name__|'[\w.]+')\)", ast.unparse(value)
            )
            return "setup" if is_logger else "definition"
    return "definition" if isinstance(node, Function | ast.ClassDef) else "statement"


def _only_imports(node: ast.stmt) -> bool:
    """Whether `node` only imports, and perhaps sets a flag or a None for a missing module."""
    inner = [each for each in ast.walk(node) if isinstance(each, ast.stmt)]
    return any(isinstance(each, ImportNode) for each in inner) and all(
        isinstance(each, ImportNode | ast.If | ast.Try | ast.Pass)
        or (isinstance(each, ast.Assign) and isinstance(each.value, ast.Constant))
        for each in inner
    )
