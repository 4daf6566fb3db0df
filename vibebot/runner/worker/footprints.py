"""What each test touches, so that a later review can run the likeliest ones first."""

# vibebot: noqa: untested-module (it runs, and is tested, in a child process)

import os
import sys
from contextlib import suppress
from typing import Any

from .observer import SPAWNING
from .tracing import Tracer, listen
from .wire import Lines, Request

# Keeps a footprint from being empty where a test touched nothing, as a skipped one does.
_KNOWN = "."
# A test may replace these.
_normpath, _join, _getcwd, _fsdecode = os.path.normpath, os.path.join, os.getcwd, os.fsdecode


class Footprints(Tracer):
    """A footprint has a line for each function entered ("path::name") and file opened ("path").

    A test that started a process, or that another tracer followed, has an empty one.
    """

    def __init__(self, copy: str, request: Request) -> None:
        super().__init__(copy, request)
        self._opened: set[str] = set()
        self._spawned = False
        if request.record:
            listen(self._note, {"open", *SPAWNING})

    def outside_tests(self) -> Lines:
        """The lines that ran since the last test, as imports do."""
        self._opened, self._spawned = set(), False
        return self.take()[0]

    def after_test(self) -> "tuple[Lines, str]":
        lines, entered = self.take()
        if entered is None or self._spawned or not self.is_on:
            return lines, ""
        return lines, "\n".join({_KNOWN, *entered, *self._opened})

    def _note(self, event: str, args: Any) -> None:
        if event != "open":
            self._spawned = True
        elif not sys._getframe(2).f_code.co_filename.startswith("<frozen importlib"):
            with suppress(OSError, ValueError, TypeError):
                path = _normpath(_join(_getcwd(), _fsdecode(args[0])))
                if path.startswith(self._top) and "__pycache__" not in path:
                    self._opened.add(path[len(self._top) :])
