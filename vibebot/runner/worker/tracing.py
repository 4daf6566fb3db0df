"""Record which of the project's functions and lines run."""

# vibebot: noqa: untested-module (it runs, and is tested, in a child process)

import os
import sys
import threading
from types import CodeType, FrameType
from typing import Any, Callable, Optional

from .wire import Lines, Request

_monitoring: Any = getattr(sys, "monitoring", None)
_UNCLAIMED_TOOLS = (4, 3)


def listen(method: Callable[[str, Any], None], events: "set[str]") -> None:
    """Every `id()` is an audit event, and a method makes a far slower hook than a function."""
    sys.addaudithook(lambda event, args: method(event, args) if event in events else None)


class _Code:
    """`place` is "path:first line". `lines` is None unless they are recorded."""

    def __init__(self, code: CodeType, place: str, lines: "Optional[set[int]]") -> None:
        self.code, self.place, self.lines = code, place, lines


class Tracer:
    """`on_edited` is given the frame of each call of an edited function, in a narrowed run."""

    def __init__(self, copy: str, request: Request, on_edited: Callable[[FrameType], None]) -> None:
        self._top, self._prefixes = copy + os.sep, tuple(request.trace)
        self._records, self._edited = request.record, frozenset(request.edited)
        self._on_edited, self._followed = on_edited, self._edited if request.narrowed else ()
        self._paths: dict[str, str] = {}
        self._lines: dict[str, set[int]] = {}
        # By `id`: equal functions of two files are equal code objects, and slow to hash.
        self._codes: dict[int, _Code] = {}
        self._entered: set[_Code] = set()
        self._foreign: set[object] = set()
        self._trace = self._on_call
        self._is_on = bool(self._prefixes or self._records or self._edited)
        self._tool = self._start_monitoring() if self._is_on else None
        self._was_displaced = False
        self.is_slow = self._is_on and self._tool is None
        if self.is_slow:
            self._resume()
            listen(self._on_audit, {"sys.settrace"})

    def take(self) -> "tuple[Lines, Optional[set[str]]]":
        """The lines and the places of the functions that ran since the last call.

        The second is None if another tracer took over meanwhile. Ours then resumes here.
        """
        entered, self._entered = self._entered, set()
        taken = {
            path: tuple(filter(None, lines)) for path, lines in list(self._lines.items()) if lines
        }
        for path in taken:
            self._lines[path].clear()
        if self._tool is not None:
            for known in list(entered):  # This brings back the events that were disabled.
                _monitoring.set_local_events(self._tool, known.code, 0)
                _monitoring.set_local_events(self._tool, known.code, _monitoring.events.LINE)
        elif self._is_on:
            self._resume()
        is_whole, self._was_displaced = not self._was_displaced, False
        return taken, {known.place for known in list(entered)} if is_whole else None

    def codes(self) -> "list[CodeType]":
        """All of the project's code that has run."""
        return [known.code for known in list(self._codes.values())]

    def stop(self) -> None:
        self._is_on = False
        sys.settrace(None)

    def _know(self, code: CodeType) -> Optional[_Code]:
        file = code.co_filename
        if file not in self._paths:
            real = os.path.realpath(file) if file.startswith(self._top) else ""
            self._paths[file] = real[len(self._top) :] if real.startswith(self._top) else ""
        path = self._paths[file]
        if not path:
            return None
        place = f"{path}:{0 if code.co_name == '<module>' else code.co_firstlineno}"
        has_lines = path.startswith(self._prefixes) or place in self._edited
        lines = self._lines.setdefault(path, set()) if has_lines else None
        return self._codes.setdefault(id(code), _Code(code, place, lines))

    # From Python 3.12: each line is reported once, and then runs at full speed.

    def _start_monitoring(self) -> Optional[int]:
        free = (n for n in _UNCLAIMED_TOOLS if _monitoring and _monitoring.get_tool(n) is None)
        tool = next(free, None)
        if tool is not None:
            _monitoring.use_tool_id(tool, "vibebot")
            _monitoring.register_callback(tool, _monitoring.events.PY_START, self._on_start)
            _monitoring.register_callback(tool, _monitoring.events.LINE, self._on_line)
            _monitoring.set_events(tool, _monitoring.events.PY_START)
        return tool

    def _on_start(self, code: CodeType, offset: int) -> Any:
        known = self._codes.get(id(code))
        if known is None:
            known = self._know(code)
            if known is None:
                return _monitoring.DISABLE
            _monitoring.set_local_events(self._tool, code, _monitoring.events.LINE)
        self._entered.add(known)
        if known.place not in self._followed:
            return _monitoring.DISABLE
        self._on_edited(sys._getframe(1))
        return None

    def _on_line(self, code: CodeType, line: int) -> Any:
        known = self._codes.get(id(code))
        if known is not None:
            self._entered.add(known)
            if known.lines is not None:
                known.lines.add(line)
            else:  # One line shows that the test entered it.
                _monitoring.set_local_events(self._tool, code, 0)
        return _monitoring.DISABLE

    # Before that: every call is reported.

    def _resume(self) -> None:
        threading.settrace(self._trace)
        if sys.gettrace() is not self._trace:
            sys.settrace(self._trace)

    def _on_audit(self, event: str, args: Any) -> None:
        """This event comes before the change, so it shows whose turn is ending."""
        if sys.gettrace() is not self._trace:
            is_new_thread = sys._getframe(2).f_code.co_name == "_bootstrap_inner"
            self._was_displaced = self._was_displaced or not is_new_thread

    def _on_call(self, frame: FrameType, event: str, arg: object) -> Any:
        file = frame.f_globals.get("__file__")  # Unlike `f_code`, this wakes no audit hook.
        if type(file) is str and file in self._foreign:
            return None
        code = frame.f_code
        known = self._codes.get(id(code)) or self._know(code)
        if known is None:
            if code.co_filename == file:
                self._foreign.add(file)
            return None
        self._entered.add(known)
        if known.place in self._followed:
            self._on_edited(frame)
        if known.lines is None:
            return None
        add = known.lines.add

        def on_line(frame: FrameType, event: str, arg: object) -> Any:
            if event == "line":
                add(frame.f_lineno)
            return on_line

        return on_line
