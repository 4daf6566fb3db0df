"""The piece of a file that the model is shown, and may change."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from vibebot.repair.defect import Defect
from vibebot.scan.index.module import Module
from vibebot.scan.index.nodes import Function
from vibebot.scan.source.codebase import is_test_code
from vibebot.scan.source.text import Source

MAX_RESENT_LINES = 60
_DEF = re.compile(r"\s*(?:async\s+)?def\s+(\w+)")


class Unusable(Exception):
    """A reply that makes no patch. The message says why, to the model as well."""


@dataclass(frozen=True)
class Region:
    """With a `name`, a function short enough to take back whole; else lines around a suspect."""

    path: str
    source: Source = field(compare=False)
    span: range
    name: str = ""

    @property
    def lines(self) -> list[str]:
        return self.source.lines[self.span.start - 1 : self.span.stop - 1]

    def replaced(self, lines: list[str]) -> str:
        """The whole file, with `lines` in place of the region."""
        whole = self.source.lines
        return "\n".join([*whole[: self.span.start - 1], *lines, *whole[self.span.stop - 1 :]])

    def saved(self, text: str) -> dict[str, bytes]:
        """The whole file's new `text`, as a patch holds it."""
        try:
            return {self.path: self.source.encode(text)}
        except UnicodeEncodeError:
            raise Unusable(f"it has characters that {self.source.encoding} cannot hold") from None


def suspect_regions(defect: Defect) -> Iterator[Region]:
    """The likeliest region, then the suspect functions that the diff touches.

    None is in test code, as the gate would refuse the model's edit of it.
    """
    seen: list[Region] = []
    for path, line in (*_known_places(defect), *defect.suspects):
        if (source := defect.change.head.source(path)) and not is_test_code(path):
            broken = source.tree is None and defect.finding.rule == "syntax-error"
            region = _region(path, source, line, broken)
            is_touched = not defect.change.added_lines(path).isdisjoint(region.span)
            if not seen or (region not in seen and region.name and is_touched):
                seen.append(region)
                yield region


def _known_places(defect: Defect) -> Iterator[tuple[str, int]]:
    """Where a test crashes in new code, then the smallest part of the diff that it fails for."""
    for path, line in defect.failures[0].frames[-1:] if defect.failures else ():
        if (path, line) in defect.suspects and line in defect.change.added_lines(path):
            yield path, line
    edit = defect.edit(defect.undone)
    for path in defect.undone:
        for hunk in edit.hunks(path):
            yield path, hunk.old.start if hunk.old else max(hunk.old.start - 1, 1)


def function_at(source: Source, line: int) -> Function | None:
    """The outermost function or method around `line`: an inner one means little by itself."""
    nodes = (site.node for site in Module(source).on_line(line))
    return next((n for n in nodes if isinstance(n, Function) and n.lineno <= line), None)


def indent_of(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]


def _region(path: str, source: Source, line: int, broken: bool) -> Region:
    name, span = "", range(1, len(source.lines) + bool(source.lines[-1]))
    if node := function_at(source, line):
        name, span = node.name, range(node.lineno, (node.end_lineno or 0) + 1)
    elif broken:
        name, span = _function_by_indentation(source, line) or (name, span)
    if name and len(span) <= MAX_RESENT_LINES:
        return Region(path, source, span, name)
    reach = MAX_RESENT_LINES // (2 if name else 6)
    return Region(path, source, range(max(span.start, line - reach), min(span.stop, line + reach)))


def _function_by_indentation(source: Source, line: int) -> tuple[str, range] | None:
    """For a file with a syntax error, which the index cannot read."""
    code = [n for n, text in enumerate(source.lines, 1) if text.strip()[:1] not in ("", "#")]
    for first in reversed(code):
        if first <= line and (match := _DEF.match(source.line(first))):
            depth, last = len(indent_of(match[0])), first
            for number in code[code.index(first) + 1 :]:
                text = source.line(number)
                if len(indent_of(text)) <= depth and text.lstrip()[0] != ")":
                    break
                last = number
            if line <= last:
                return match[1], range(first, last + 1)
    return None
