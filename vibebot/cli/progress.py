"""Progress on stderr, for steps that turn out to be slow."""

import os
import shutil
import sys
import threading
import time
from collections.abc import Sequence

from vibebot.report.plain import one_line
from vibebot.report.types import ReportedFinding

_CLEAR_BELOW, _UP = "\r\x1b[J", "\x1b[A"
# With wrapping off, a row of wide characters still takes one line, and so can be erased.
_NO_WRAP, _WRAP = "\x1b[?7l", "\x1b[?7h"
_REDRAW_SECONDS, _LOG_SECONDS = 0.2, 15
_ROWS_FOR_ONE = 3


def colour() -> bool | None:
    """False if colour is turned off, or else None, with which click colours only a terminal."""
    return False if os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb" else None


class Progress:
    """A terminal gets the findings so far and a status line, which the report then replaces.

    A log gets a line for each slow step, and now and then the count of tests.
    """

    def __init__(self, rewrite: bool | None = None) -> None:
        self._rewrite = sys.stderr.isatty() and colour() is None if rewrite is None else rewrite
        self._timer: threading.Timer | None = None
        self._lock = threading.Lock()
        self._status, self._found = "", list[str]()
        self._rows, self._drawn_at = 0, time.monotonic()

    def __call__(self, message: str) -> None:
        self._cancel()
        self._status = one_line(f"vibebot: {message}...")
        delay = 0 if self._rows else 0.4 if self._rewrite else 3
        self._timer = threading.Timer(delay, self._draw)
        self._timer.daemon = True
        self._timer.start()

    def found(self, findings: Sequence[ReportedFinding]) -> None:
        """Show the findings so far. Each call passes all of them, not only the new ones."""
        lines = [one_line(f"{f.path}:{f.line}: {f.severity}: {f.message}") for f in findings]
        new, self._found = [line for line in lines if line not in self._found], lines
        if new and self._rewrite:
            self._draw()
        elif new and sys.stderr.isatty():  # a terminal on which nothing may be erased
            print(*new, sep="\n", file=sys.stderr, flush=True)
        elif new:  # A log hears only of a failed test, as the rest of its run may take long.
            failed = (f for f in findings if f.rule == "test-failure" and f.severity == "warning")
            for found in failed:
                if any(one_line(found.message) in line for line in new):
                    print(one_line(f"vibebot: {found.message}"), file=sys.stderr, flush=True)

    def tested(self, done: int, planned: int) -> None:
        waited = time.monotonic() - self._drawn_at
        if waited > (_REDRAW_SECONDS if self._rows else _LOG_SECONDS):
            self._draw(f" {done}/{planned}")

    def clear(self) -> None:
        self._cancel()
        if self._rows:
            print(self._erasing(), end="", file=sys.stderr, flush=True)
        self._rows, self._found = 0, []

    def _cancel(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer.join()

    def _erasing(self) -> str:
        return _UP * (self._rows - 1) + _CLEAR_BELOW

    def _draw(self, count: str = "") -> None:
        if not self._rewrite:
            self._drawn_at = time.monotonic()
            print(self._status + count, file=sys.stderr, flush=True)
            return
        columns, height = shutil.get_terminal_size()
        width = max(columns - 1, 20)
        cuts = range(0, _ROWS_FOR_ONE * width, width)
        rows = [line[n : n + width] for line in self._found for n in cuts if line[n:]]
        if len(rows) > height - 2:  # What has scrolled off the screen cannot be erased.
            rows[max(height - 3, 1) :] = ["and more"]
        rows.append(self._status[: width - len(count)] + count)
        with self._lock:
            text = self._erasing() + _NO_WRAP + "\n".join(rows) + _WRAP
            self._rows, self._drawn_at = len(rows), time.monotonic()
            print(text, end="", file=sys.stderr, flush=True)
