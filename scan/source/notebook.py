"""A Jupyter notebook as a `Source`, so that every rule and fix can treat it as a script.

Its `text` is the Python of its cells, in order. `encode` rewrites only the `source` of cells that
were edited, and leaves every other byte of the file as it was.
"""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from vibebot.scan.source import ipython
from vibebot.scan.source.config import lookup
from vibebot.scan.source.text import Source

# IPython lets a whole cell be indented. The header of such a cell opens a block for it.
_HEADER = re.compile(r"^(?:if True:  )?# Cell (\d+) of the notebook\n", re.MULTILINE)
_INDENTED = re.compile(r"(?:[ \t]*(?:#.*)?\n)*[ \t]+[^\s#]")
_OTHER_LANGUAGE = re.compile(r"\s*%%(?!(time|timeit|prun|debug|capture)\b)")
_SOURCE_KEY = re.compile(r'"source"\s*:\s*')
_STRING = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"')


class Cell(NamedTuple):
    """`number` counts cells of every kind from 1. `start` and `end` span its JSON `source`."""

    number: int
    code: str
    start: int
    end: int


class Position(NamedTuple):
    """Where a line of code is: in its cell, and in the file as it is saved."""

    cell: int
    line: int
    file_line: int
    code: str


class Notebook(Source):
    def __init__(self, data: bytes) -> None:
        """Raises ValueError or RecursionError if this is not a notebook's JSON."""
        super().__init__(data)
        self._file = Source(data)
        document = json.loads(self.text)
        if not isinstance(lookup(document, "cells"), list):
            raise ValueError("it has no list of cells")
        keys = ("metadata.kernelspec.language", "metadata.language_info.name")
        language = str(lookup(document, keys[0]) or lookup(document, keys[1]) or "python").lower()
        cells = list(_code_cells(self.text, document["cells"])) if "py" in language else []
        self.has_spark = bool(re.search("databricks|spark|synapse", str(document.get("metadata"))))
        self._cells = {c.number: c for c in cells if not _OTHER_LANGUAGE.match(c.code)}
        self.text = "".join(_header(c) + _body(c) for c in self._cells.values())
        if any(ipython.binds_unseen(cell.code) for cell in cells):
            self.text += f"# Cell 0 of the notebook\n{ipython.UNSEEN_NAMES}"

    def position(self, line: int) -> Position:
        """Where a line of `text` is in its cell and in the saved file."""
        top = 0
        for cell in self._cells.values():
            lines = cell.code.split("\n")
            if line <= top + 1 + len(lines):
                index = max(line - top - 2, 0)
                return Position(cell.number, index + 1, self._file_line(cell, index), lines[index])
            top += 1 + len(lines)
        return Position(1, 1, 1, "")

    def encode(self, text: str) -> bytes:
        above, *parts = _HEADER.split(text)
        bodies = dict(zip(map(int, parts[::2]), parts[1::2], strict=True))
        pieces, done, saved = [], 0, self._file.text
        for cell in self._cells.values():
            body, above = above + bodies.get(cell.number, ""), ""
            if body != _body(cell):
                code = ipython.unmask(body).removesuffix("\n")
                code = code if cell.code.endswith("\n") else code.rstrip("\n")
                pieces += [saved[done : cell.start], self._as_json(cell, code)]
                done = cell.end
        return self._file.encode("".join(pieces) + saved[done:])

    def _file_line(self, cell: Cell, index: int) -> int:
        """The saved file's line for a line of a cell. One JSON string may hold several."""
        start = cell.start
        for string in _STRING.finditer(self._file.text, cell.start, cell.end):
            start, index = string.start(), index - json.loads(string[0]).count("\n")
            if index < 0:
                break
        return self._file.line_at(start)

    def _as_json(self, cell: Cell, code: str) -> str:
        """A cell's new `source`, in its old layout. An unchanged line keeps its spelling."""
        old = self._file.text[cell.start : cell.end]
        strings = list(_STRING.finditer(old))
        spelled = {json.loads(string[0]): string[0] for string in strings}
        code = code.replace("\n", "\r\n") if any("\r\n" in line for line in spelled) else code
        lines = re.findall(r".*\n|.+", code) if old[0] == "[" else [code]
        items = (spelled.get(s) or json.dumps(s, ensure_ascii=old.isascii()) for s in lines)
        opening, closing = old[: strings[0].start()], old[strings[-1].end() :]
        return opening + f",{opening[1:] or ' '}".join(items) + closing


def is_ipython_builtin(source: Source, name: str) -> bool:
    """Whether this file runs in IPython, and finds `name` there without an import."""
    if not (isinstance(source, Notebook | ipython.CellScript) or "get_ipython()" in source.text):
        return False
    has_spark = getattr(source, "has_spark", "# Databricks" in source.line(1))
    return bool(re.fullmatch(ipython.BUILTINS + f"|{ipython.SPARK_BUILTINS}" * has_spark, name))


def _code_cells(saved: str, cells: list[object]) -> Iterator[Cell]:
    """The code cells. `json` gives no positions, so each gets the next equal `source`."""
    decode = json.JSONDecoder().raw_decode
    values = ((key.end(), *decode(saved, key.end())) for key in _SOURCE_KEY.finditer(saved))
    for number, cell in enumerate(cells, 1):
        source = lookup(cell, "source")
        if not source or not isinstance(source, str | list):
            continue
        start, end = next(((s, e) for s, value, e in values if value == source), (0, 0))
        if not end or not all(isinstance(line, str) for line in source):
            raise ValueError(f"cell {number} has a source that is not text")
        if lookup(cell, "cell_type") == "code":
            yield Cell(number, re.sub(r"\r\n?", "\n", "".join(source)), start, end)


def _header(cell: Cell) -> str:
    opening = "if True:  " if _INDENTED.match(cell.code) else ""
    return f"{opening}# Cell {cell.number} of the notebook\n"


def _body(cell: Cell) -> str:
    return ipython.mask(cell.code) + "\n"
