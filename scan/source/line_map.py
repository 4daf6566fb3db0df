"""Which lines of one version of a file are which lines of another."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Sequence
from difflib import SequenceMatcher
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from vibebot.scan.source.text import Source

_MOST_AT_ONCE = 400
_ANCHOR_STEP = 20


class Hunk(NamedTuple):
    """The line numbers that were replaced, and those that replace them. Either may be empty."""

    old: range
    new: range


class LineMap:
    """The differences between two lists of lines, which count from 1.

    >>> lines = LineMap(["a", "b", "c"], ["a", "x", "y", "c"])
    >>> lines.old_line(4), lines.old_line(3), lines.nearest_old_line(3), lines.new_lines(2)
    (3, None, 2, range(2, 4))
    """

    def __init__(self, old: Sequence[str], new: Sequence[str]) -> None:
        # The shared start and end are cut first: most edits are small and difflib is quadratic.
        shortest = min(len(old), len(new))
        start = next((n for n in range(shortest) if old[n] != new[n]), shortest)
        end = next((n for n in range(shortest - start) if old[~n] != new[~n]), shortest - start)
        olds, news = range(start, len(old) - end), range(start, len(new) - end)
        anchors = _anchors(old, new, olds, news) if len(olds) > _MOST_AT_ONCE else []
        self.hunks: list[Hunk] = []
        for (i, j), stop in pairwise([(start, start), *anchors, (olds.stop, news.stop)]):
            matcher = SequenceMatcher(None, old[i : stop[0]], new[j : stop[1]])
            self.hunks += [
                Hunk(range(i + a + 1, i + b + 1), range(j + c + 1, j + d + 1))
                for tag, a, b, c, d in matcher.get_opcodes()
                if tag != "equal"
            ]

    @classmethod
    def between(cls, old: Source | None, new: Source | None) -> "LineMap":
        """The map between two files. A missing file has no lines."""
        return cls(old.lines if old else [], new.lines if new else [])

    @cached_property
    def added(self) -> set[int]:
        """The lines of the new version that the old one lacks."""
        return {line for hunk in self.hunks for line in hunk.new}

    @cached_property
    def removed(self) -> set[int]:
        """The lines of the old version that the new one lacks."""
        return {line for hunk in self.hunks for line in hunk.old}

    def old_line(self, line: int) -> int | None:
        """Where a line of the new version was, or None if it is added."""
        return None if line in self.added else self.nearest_old_line(line)

    def nearest_old_line(self, line: int) -> int:
        """As `old_line`, but an added line maps to the line that it replaces or precedes."""
        old, new = self._last_hunk(line, "new")
        if line in new:
            return old.start + min(line - new.start, max(len(old) - 1, 0))
        return line - new.stop + old.stop

    def new_lines(self, line: int) -> range:
        """Where a line of the old version is now, or the lines that replace it."""
        old, new = self._last_hunk(line, "old")
        moved = line - old.stop + new.stop
        return new if line in old else range(moved, moved + 1)

    def touching(self, lines: range, side: str) -> list[Hunk]:
        """The hunks that overlap or adjoin these lines of the "old" or the "new" version."""
        first = bisect_left(self.hunks, lines.start, key=lambda hunk: getattr(hunk, side).stop)
        stop = bisect_right(self.hunks, lines.stop, key=lambda hunk: getattr(hunk, side).start)
        return self.hunks[first:stop]

    def _last_hunk(self, line: int, side: str) -> Hunk:
        """The last hunk that starts at or above `line`, or an empty one at the top."""
        count = bisect_right(self.hunks, line, key=lambda hunk: getattr(hunk, side).start)
        return self.hunks[count - 1] if count else Hunk(range(0), range(0))


def _anchors(
    old: Sequence[str], new: Sequence[str], olds: range, news: range
) -> list[tuple[int, int]]:
    """Where to cut a long comparison into short ones, as a patience diff does.

    Of the lines that each side has once, take the longest run that keeps its order.
    """
    counts = Counter(old), Counter(new)
    places = {new[j]: j for j in news if counts[0][new[j]] == counts[1][new[j]] == 1}
    ends: list[tuple[int, int]] = []  # For each length, the lowest end of such a run.
    before = {}
    for pair in ((i, places[old[i]]) for i in olds if old[i] in places):
        length = bisect_right(ends, pair[1], key=lambda end: end[1])
        before[pair] = ends[length - 1 : length]
        ends[length : length + 1] = [pair]
    run = ends[-1:]
    for pair in run:
        run += before[pair]
    return run[::-1][::_ANCHOR_STEP]
