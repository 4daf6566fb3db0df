"""Record which of the project's functions and lines run."""

# vibebot: noqa: untested-module (it runs, and is tested, in a child process)

import os
import sys
import threading
from types import CodeType, FrameType
from typing import Any, Callable, Optional

from .wire import Lines, Plan

_monitoring: Any = getattr(sys, "monitoring", None)
_UNCLAIMED_TOOLS = (4, 3)
# The slow tracer lets a test go after so many calls, or it could make that time out.
_MOST_CALLS = 2_000_000
SPAWNING = ("subprocess.Popen", "os.system", "os.posix_spawn", "os.fork", "os.forkpty", "os.spawn")


def listen(method: Callable[[str, Any], None], events: "set[str]") -> None:
    """Call `method` on these audit events. A plain function filters them far faster."""
    sys.addaudithook(lambda event, args: method(event, args) if event in events else None)


class _Code:
    """One function of the project. `place` is "path::name"; `lines` is None unless recorded."""

    def __init__(self, code: CodeType, path: str, lines: "Optional[set[int]]") -> None:
        self.code, self.path, self.place, self.lines = code, path, f"{path}::{code.co_name}", lines


class Tracer:
    """Traces the project's code. For a scout, `raised` has the lines that exceptions passed."""

    def __init__(self, copy: str, plan: Plan) -> None:
        self._top, self._prefixes = copy + os.sep, tuple(plan.trace)
        self._edited = frozenset(plan.edited)
        self._wants_raised = bool(plan.scout and plan.trace)
        self._paths: dict[str, str] = {}
        self._lines: dict[str, set[int]] = {}
        self.raised: dict[str, set[int]] = {}
        # By `id`: equal functions of two files are equal code objects, and slow to hash.
        self._codes: dict[int, _Code] = {}
        self._entered: set[_Code] = set()
        self._foreign: set[object] = set()
        self._trace, self._calls = self._on_call, 0
        wanted = self._prefixes or plan.record or self._edited
        self._is_wanted = bool(wanted) and not plan.coverage  # which needs the same hook
        self._tool: Optional[int] = None
        self.is_on = self.is_slow = self._is_partial = self._is_paused = False
        if plan.record:
            listen(self._on_spawn, {*SPAWNING})

    def start(self) -> None:
        if self._is_wanted and not self.is_on:
            self.is_on, self._tool = True, self._start_monitoring()
            self.is_slow = self._tool is None
            if self.is_slow:
                self._resume()
                listen(self._on_audit, {"sys.settrace"})

    def take(self) -> "tuple[Lines, str]":
        """The lines that ran since the last call, and the footprint.

        That has a line for each function entered ("path::name"), and one more. It is empty if a
        process was started, or tracing broke off.
        """
        entered, self._entered, self._calls = self._entered, set(), 0
        taken = {
            path: tuple(filter(None, lines)) for path, lines in list(self._lines.items()) if lines
        }
        for path in taken:
            self._lines[path].clear()
        if self._tool is not None:
            for known in list(entered):  # This brings back the events that were disabled.
                _monitoring.set_local_events(self._tool, known.code, 0)
                _monitoring.set_local_events(self._tool, known.code, _monitoring.events.LINE)
        elif self.is_on and not self._is_paused:
            self._resume()
        places = {".", *(known.place for known in list(entered))}
        is_whole, self._is_partial = self.is_on and not self._is_partial, False
        return taken, "\n".join(places) if is_whole else ""

    def pause(self, is_paused: bool) -> bool:
        """Spare the runner's own work a slow tracer. Returns whether it was paused."""
        was = self._is_paused
        if self.is_slow and self.is_on and is_paused != was:
            self._is_paused = True
            sys.settrace(None if is_paused else self._trace)
            self._is_paused = is_paused
        return was

    def stop(self) -> None:
        if self.is_slow:
            sys.settrace(None)
        self.is_on = False

    def _on_spawn(self, event: str, args: Any) -> None:
        self._is_partial = True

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
        return self._codes.setdefault(id(code), _Code(code, path, lines))

    # From Python 3.12: each line is reported once, and then runs at full speed.

    def _start_monitoring(self) -> Optional[int]:
        free = (n for n in _UNCLAIMED_TOOLS if _monitoring and _monitoring.get_tool(n) is None)
        tool = next(free, None)
        if tool is not None:
            _monitoring.use_tool_id(tool, "vibebot")
            _monitoring.register_callback(tool, _monitoring.events.PY_START, self._on_start)
            _monitoring.register_callback(tool, _monitoring.events.LINE, self._on_line)
            _monitoring.register_callback(tool, _monitoring.events.RAISE, self._on_raise)
            raising = _monitoring.events.RAISE if self._wants_raised else 0
            _monitoring.set_events(tool, _monitoring.events.PY_START | raising)
        return tool

    def _on_start(self, code: CodeType, offset: int) -> Any:
        known = self._codes.get(id(code))
        if known is None:
            known = self._know(code)
            if known is None:
                return _monitoring.DISABLE
            _monitoring.set_local_events(self._tool, code, _monitoring.events.LINE)
        self._entered.add(known)
        return _monitoring.DISABLE

    def _on_raise(self, code: CodeType, offset: int, error: BaseException) -> None:
        known = self._codes.get(id(code))
        if known is not None and known.lines is not None:
            self.raised.setdefault(known.path, set()).add(sys._getframe(1).f_lineno or 0)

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
        """On `sys.settrace`, note whether another tracer had taken the place of ours."""
        if sys.gettrace() is not self._trace and not self._is_paused:
            is_new_thread = sys._getframe(2).f_code.co_name == "_bootstrap_inner"
            self._is_partial = self._is_partial or not is_new_thread

    def _on_call(self, frame: FrameType, event: str, arg: object) -> Any:
        self._calls += 1
        if self._calls > _MOST_CALLS:
            self._is_partial = True
            sys.settrace(None)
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
        if known.lines is None:
            return None
        add, path = known.lines.add, known.path

        def on_line(frame: FrameType, event: str, arg: object) -> Any:
            if event == "line":
                add(frame.f_lineno)
            elif event == "exception":
                self.raised.setdefault(path, set()).add(frame.f_lineno or 0)
            return on_line

        return on_line
