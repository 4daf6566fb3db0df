"""Record executed lines, at the cost of one dictionary look-up for a call in any other file."""

# vibebot: noqa: untested-module (it runs, and is tested, in a child process)

import os
import sys
import threading
from types import FrameType
from typing import Any

from .wire import Lines


class Tracer:
    def __init__(self, copy: str, prefixes: "tuple[str, ...]") -> None:
        self._top = copy + os.sep
        self._prefixes = tuple(self._top + prefix for prefix in prefixes)
        self._lines: dict[str, set[int]] = {}
        self._by_file: dict[str, Any] = {}

    def take(self) -> Lines:
        """The lines since the last call. Tracing resumes here if a test or plugin ended it."""
        if self._prefixes:
            threading.settrace(self._on_call)
            sys.settrace(self._on_call)
        taken = {
            path: tuple(filter(None, lines)) for path, lines in list(self._lines.items()) if lines
        }
        for path in taken:
            self._lines[path].clear()
        return taken

    def _on_call(self, frame: FrameType, event: str, arg: object) -> Any:
        try:
            return self._by_file[frame.f_code.co_filename]
        except KeyError:
            file = frame.f_code.co_filename
            return self._by_file.setdefault(file, self._line_tracer(file))

    def _line_tracer(self, file: str) -> Any:
        file = os.path.realpath(file) if file.startswith(self._top) else file
        if not file.startswith(self._prefixes):
            return None
        add = self._lines.setdefault(file[len(self._top) :], set()).add

        def on_line(frame: FrameType, event: str, arg: object) -> Any:
            if event == "line":
                add(frame.f_lineno)
            return on_line

        return on_line
