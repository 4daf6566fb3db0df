"""A source file as text, and the way back to bytes in the form that it was saved in."""

import ast
import codecs
import io
import re
import tokenize
from bisect import bisect_right
from collections import defaultdict, deque
from collections.abc import Iterator
from difflib import SequenceMatcher
from functools import cached_property

from vibebot.scan.source.imports import Import, read_imports, without_definitions
from vibebot.scan.source.syntax import parse_as_newer, parse_natively

_LINE_END = re.compile(r"\r\n|\r|\n")
_DEFINITION = re.compile(r"(?:async\s+def|def|class)\s+(\w+)")


class Source:
    """`text` has no BOM and only LF line ends. Lines and columns count from 1, in characters."""

    def __init__(self, data: bytes) -> None:
        """Raises SyntaxError, UnicodeError or LookupError where Python could not decode it."""
        self.data = data
        self.encoding, _ = tokenize.detect_encoding(io.BytesIO(data).readline)
        self._saved = data.decode(self.encoding)
        self.text = _LINE_END.sub("\n", self._saved) if b"\r" in data else self._saved

    @classmethod
    def of(cls, text: str) -> "Source":
        """Text that is decoded already, so that a coding cookie in it means nothing."""
        source = cls(b"")
        source.data, source.text, source._saved = text.encode(), text, text
        return source

    @cached_property
    def lines(self) -> list[str]:
        """The lines without their ends. Unlike with `str.splitlines`, a form feed starts none."""
        return self.text.split("\n")

    @cached_property
    def tree(self) -> ast.Module | None:
        """The syntax tree, or None if it is broken. Syntax newer than our Python is read too."""
        return self.native_tree or parse_as_newer(self.text)

    @cached_property
    def native_tree(self) -> ast.Module | None:
        return parse_natively(self.text)

    @cached_property
    def imports(self) -> tuple[Import, ...]:
        return tuple(read_imports(self.text))

    @cached_property
    def outer_imports(self) -> tuple[Import, ...]:
        """The imports outside functions and classes. Their line numbers are not true."""
        return tuple(read_imports(without_definitions(self.text)))

    def line(self, number: int) -> str:
        return self.lines[number - 1] if 0 < number <= len(self.lines) else ""

    def headers(self, line: int, closers: str = ")") -> Iterator[str]:
        """The first line of each block around `line`, innermost first and without its indent.

        Indentation decides, which is quick and works in a broken file. A line that starts with
        one of `closers` continues a header, and starts none.
        """
        depth = len(self.line(line)) - len(self.line(line).lstrip())
        while depth and (line := line - 1) > 0:
            text = self.line(line).lstrip()
            indent = len(self.line(line)) - len(text)
            if text and text[0] not in f"#{closers}" and indent < depth:
                depth = indent
                yield text

    def enclosing(self, line: int) -> Iterator[str]:
        """The names of the functions and classes around `line`, innermost first."""
        return (match[1] for match in map(_DEFINITION.match, self.headers(line)) if match)

    def offset(self, line: int, column: int) -> int:
        """The index in `text` of a finding's position."""
        return self._line_starts[line - 1] + column - 1

    def line_at(self, offset: int) -> int:
        """The line of an index in `text`."""
        return bisect_right(self._line_starts, offset)

    def place(self, offset: int) -> tuple[int, int]:
        """The line and column of an index in `text`."""
        line = self.line_at(offset)
        return line, offset - self.offset(line, 0)

    def column(self, line: int, col_offset: int) -> int:
        """The column for an offset as `ast` gives it, in UTF-8 bytes."""
        return len(self.line(line).encode()[:col_offset].decode()) + 1

    def span(
        self, node: ast.expr | ast.stmt | ast.arg | ast.keyword | ast.alias
    ) -> tuple[int, int]:
        """Where `node` starts and ends in `text`."""
        last, end = node.end_lineno or node.lineno, node.end_col_offset or 0
        return (
            self.offset(node.lineno, self.column(node.lineno, node.col_offset)),
            self.offset(last, self.column(last, end)),
        )

    def encode(self, text: str) -> bytes:
        """Save the edited `text` with this file's encoding, BOM and line ends.

        Raises UnicodeEncodeError if the encoding lacks one of its characters.
        """
        old_ends = _LINE_END.findall(self._saved)
        usual = max(sorted(set(old_ends)), key=old_ends.count, default="\n")
        *lines, rest = text.split("\n")
        ends = [usual] * len(lines)
        if len(set(old_ends)) > 1:
            matcher = SequenceMatcher(None, self.lines[:-1], lines, autojunk=False)
            for _, old, old_stop, new, new_stop in matcher.get_opcodes():
                kept = min(old_stop - old, new_stop - new)
                ends[new : new + kept] = old_ends[old : old + kept]
        saved = "".join(map(str.__add__, lines, ends)) + rest
        if self._saved.encode(self.encoding) == self.data:
            return saved.encode(self.encoding)
        return self._as_spelt(saved)

    def _as_spelt(self, saved: str) -> bytes:
        """Encode `saved`, keeping a character's bytes where it has two spellings, as in cp932."""
        spellings: defaultdict[str, deque[bytes]] = defaultdict(deque)
        decoder, start = codecs.getincrementaldecoder(self.encoding)(), 0
        for stop in range(1, len(self.data) + 1):
            if character := decoder.decode(self.data[stop - 1 : stop]):
                spellings[character].append(self.data[start:stop])
                start = stop
        data = b"".join(
            spellings[each].popleft() if spellings[each] else each.encode(self.encoding)
            for each in saved
        )
        if data.decode(self.encoding, "replace") != saved:  # as with shifts between alphabets
            raise UnicodeEncodeError(self.encoding, saved, 0, 1, "the file's bytes cannot be kept")
        return data

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(end.end() for end in re.finditer("\n", self.text))]
