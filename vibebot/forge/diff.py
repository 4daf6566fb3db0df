"""The lines of a pull request on which a forge lets a comment sit."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from vibebot.report.edits import PatchHunk
from vibebot.report.types import ReportedFinding


@dataclass(frozen=True, order=True)
class Anchor:
    """Lines `first` to `last` of the new file (RIGHT) or of the old one (LEFT)."""

    path: str
    first: int
    last: int
    side: Literal["LEFT", "RIGHT"] = "RIGHT"


@dataclass(frozen=True)
class _Line:
    """Lines share a `run` if neither a removed line nor the end of a hunk lies between them."""

    text: str
    added: bool
    run: int


class Diff:
    def __init__(self, hunks: Iterable[PatchHunk]) -> None:
        self._right = defaultdict[str, dict[int, _Line]](dict)
        self._left: dict[tuple[str, int], Anchor] = {}
        run = 0
        for old_path, path, old, new, lines in hunks:
            run += 1
            for text in lines:
                if text.startswith("-"):
                    self._left[old_path, old] = self._left[path, old] = Anchor(
                        path, old, old, "LEFT"
                    )
                    old, run = old + 1, run + 1
                else:
                    self._right[path][new] = _Line(text[1:], text[0] == "+", run)
                    old, new = old + (text[0] != "+"), new + 1

    def text(self, anchor: Anchor) -> tuple[str, ...] | None:
        """The anchored lines, or None if GitHub could not apply a suggestion to that range."""
        shown = self._right[anchor.path]
        numbers = range(anchor.first, anchor.last + 1)
        if not numbers or any(number not in shown for number in numbers):
            return None
        if shown[anchor.first].run != shown[anchor.last].run:
            return None
        return tuple(shown[number].text for number in numbers)

    def guilty_line(self, findings: Sequence[ReportedFinding]) -> Anchor | None:
        """Where to comment: a lone finding's added line, else the cause, else any line shown."""
        shown = (found for found in findings if found.line in self._right[found.path])
        own = next((Anchor(found.path, found.line, found.line) for found in shown), None)
        cause = findings[0].cause
        if cause is None or (own and not findings[1:] and self._right[own.path][own.last].added):
            return own
        if cause.removed:
            return self._left.get((cause.path, cause.line), own)
        if cause.line in self._right[cause.path]:
            return Anchor(cause.path, cause.line, cause.line)
        return own
