"""One possible answer to a finding, as narrow edits that leave the text around them alone."""

import ast
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

from vibebot.scan.finding import Finding
from vibebot.scan.index.module import Module, read_module
from vibebot.scan.source.codebase import Codebase
from vibebot.scan.source.edits import Edit
from vibebot.scan.source.snapshot import Overlay


@dataclass(frozen=True)
class Fix:
    """Edits that answer a finding. One `title` means one cause. `answer` is shown in a hint."""

    title: str
    answer: str
    edits: tuple[Edit, ...]
    renamed: str = ""
    note: str = ""

    def plus(self, *edits: Edit) -> "Fix":
        return replace(self, edits=(*self.edits, *edits))


class File(NamedTuple):
    codebase: Codebase
    path: str

    @classmethod
    def holding(cls, text: str) -> "File":
        """A file on its own, for editing a piece of code."""
        # The BOM keeps a comment in `text` from being read as a coding cookie.
        return cls(Codebase(Overlay({"_.py": text.encode("utf-8-sig")})), "_.py")

    @property
    def module(self) -> Module:
        return read_module(self.codebase, self.path)

    def replace(self, node: ast.AST, text: str) -> Edit:
        return Edit(self.path, *self.module.span(node), text)

    def insert(self, offset: int, text: str) -> Edit:
        return Edit(self.path, offset, offset, text)

    def respell(self, nodes: Iterable[ast.AST], old: str, new: str) -> tuple[Edit, ...]:
        starts = (at for node in nodes for at in self.module.offsets(old, node))
        return tuple(Edit(self.path, at, at + len(old), new) for at in starts)

    def offset(self, found: Finding) -> int:
        source = self.codebase.source(self.path)
        return source.offset(found.line, found.column) if source else -1

    def spelling(self, found: Finding) -> tuple[Edit, ...]:
        """Where a finding's name stands, as an edit that changes nothing."""
        start, name = self.offset(found), found.name
        is_there = self.codebase.text(self.path).startswith(name, start)
        return (Edit(self.path, start, start + len(name), name),) * is_there

    def node_at(self, found: Finding) -> ast.AST:
        return self.module.node_at(found.line, found.column)


def files_with(codebase: Codebase, words: Collection[str]) -> list[File]:
    """The modules, stubs and notebooks that have one of `words` as a whole word."""
    whole = re.compile(rf"\b(?:{'|'.join(map(re.escape, words))})\b")
    paths = sorted(codebase.snapshot.search(words)) if words else []
    codebase.load(paths)
    return [File(codebase, path) for path in paths if whole.search(codebase.text(path))]


def typo_title(old: str, new: str) -> str:
    return f"Correct {old} to {new}"


def rename_title(old: str, new: str) -> str:
    return f"Finish renaming {old} to {new}"
