"""What each test touches, and whether an edited function can act on tests that do not call it."""

# vibebot: noqa: untested-module (it runs, and is tested, in a child process)

import os
import resource
import sys
from contextlib import suppress
from stat import S_ISDIR
from types import CodeType, FrameType
from typing import Any, Optional

from .lasting import LastingState
from .tracing import Tracer, listen
from .wire import Lines, Request, Sharing

_SPAWNING = frozenset(("subprocess.Popen", "os.system", "os.posix_spawn", "os.fork", "os.forkpty"))
_CHANGING = frozenset(("os.remove", "os.rename", "os.mkdir", "os.rmdir", "sqlite3.connect"))
# Folders of caches, and the one from which pytest gives each test an empty folder.
_UNSHARED = ("__pycache__", ".hypothesis", "/pytest-of-")
# Keeps a footprint from being empty where a test touched nothing, as a skipped one does.
_KNOWN = ":"
_STARTS_A_TEST = ("pytest_runtestloop", "run_cases")
_CALLS_FOLLOWED, _THEN_ONE_IN = 50, 97
# A test may replace these.
_normpath, _join, _getcwd, _fsdecode = os.path.normpath, os.path.join, os.getcwd, os.fsdecode
_lstat = os.lstat


class Footprints:
    """A footprint has a line for each function entered ("path:12") and file opened ("path:").

    A test that started a process, or that another tracer followed, has an empty one.
    """

    def __init__(self, copy: str, request: Request) -> None:
        self._top, self._records = copy + os.sep, request.record
        self._opened: set[str] = set()
        self._writable, self._written = (self._top, os.environ["TMPDIR"]), dict[str, object]()
        self._spawned = self._lingering = self._in_test = False
        self._reaped = _reaped()
        self._shared: set[str] = set()
        self._callers: dict[int, CodeType] = {}
        self._edited: dict[int, CodeType] = {}
        self._followed: dict[int, int] = {}
        self._state = LastingState(self._top)
        self._is_whole = True
        if self._records:
            listen(self._on_audit, {"open", *_CHANGING, *_SPAWNING})
        self._tracer = Tracer(copy, request, self._on_edited)

    def outside_tests(self) -> Lines:
        """The lines that ran since the last test, as imports do. They count for every test."""
        lines, entered = self._tracer.take()
        self._shared.update(entered or (), self._opened)
        self._opened, self._is_whole = set(), self._is_whole and entered is not None
        return lines

    def note_state(self) -> None:
        if self._records:
            self._state.note_new_modules()

    def before_test(self) -> Lines:
        lines, self._followed, self._in_test = self.outside_tests(), {}, True
        self.note_state()
        return lines

    def after_test(self) -> "tuple[Lines, str]":
        lines, entered = self._tracer.take()
        if not self._records:
            return lines, ""
        opened, self._opened, self._in_test = self._opened, set(), False
        written, self._written = self._written, {}
        if any(_stamp(path) != before for path, before in list(written.items())):
            self._shared.update(entered or ())  # Any later test may read what this one left.
        is_known = entered is not None and not self._used_a_process()
        return lines, "\n".join({_KNOWN, *(entered or ()), *opened}) if is_known else ""

    def close(self) -> Optional[Sharing]:
        self._tracer.stop()
        if not (self._records and self._is_whole):
            return None
        changed = self._state.changed()
        names = {name.rpartition(".")[2] for name in changed}
        called = {name for code in self._edited.values() for name in code.co_names}
        helpers = (code for code in self._tracer.codes() if code.co_name in called)
        reasons = (_how_it_shares(code, names) for code in (*self._callers.values(), *helpers))
        reason = next(filter(None, reasons), "")
        return Sharing("\n".join(self._shared), tuple(changed), reason, self._tracer.is_slow)

    def _on_edited(self, frame: FrameType) -> None:
        """Note who calls it, for the first calls of each test and a sample of the rest."""
        calls = self._followed[id(frame.f_code)] = self._followed.get(id(frame.f_code), 0) + 1
        if not self._in_test or (calls > _CALLS_FOLLOWED and calls % _THEN_ONE_IN):
            return
        self._state.note_new_modules()
        self._edited[id(frame.f_code)] = frame.f_code
        caller: Optional[FrameType] = frame
        while caller is not None and caller.f_code.co_name not in _STARTS_A_TEST:
            code = caller.f_code
            if code.co_name == "pytest_fixture_setup":
                if getattr(caller.f_locals.get("fixturedef"), "scope", "") != "function":
                    self._callers[id(code)] = code
            elif code.co_filename.startswith(self._top):
                self._callers[id(code)] = code
            caller = caller.f_back

    def _on_audit(self, event: str, args: Any) -> None:
        if event == "open" and isinstance(args[0], (str, bytes, os.PathLike)):
            with suppress(OSError, ValueError):
                self._on_open(_normpath(_join(_getcwd(), _fsdecode(args[0]))), sys._getframe(2))
            if args[2] & (os.O_WRONLY | os.O_RDWR):
                self._on_write(args[0])
        elif event in _CHANGING:
            for name in args[: 2 if event == "os.rename" else 1]:
                self._on_write(name)
        elif event in _SPAWNING:
            self._spawned = True

    def _on_write(self, name: Any) -> None:
        with suppress(OSError, ValueError, TypeError):
            path = _normpath(_join(_getcwd(), _fsdecode(name)))
            inside = [path[len(top) :] for top in self._writable if path.startswith(top)]
            is_shared = inside and not any(part in inside[0] for part in _UNSHARED)
            if self._in_test and is_shared and path not in self._written:
                self._written[path] = _stamp(path)

    def _on_open(self, path: str, opener: FrameType) -> None:
        is_ours = path.startswith(self._top) and "__pycache__" not in path
        if is_ours and not opener.f_code.co_filename.startswith("<frozen importlib"):
            self._opened.add(f"{path[len(self._top) :]}:")

    def _used_a_process(self) -> bool:
        """One that is still running, as a server or a pool is, may serve any later test."""
        reaped, self._reaped = self._reaped, _reaped()
        spawned, self._spawned = self._spawned, False
        self._lingering = self._lingering or (spawned and reaped == self._reaped)
        return spawned or reaped != self._reaped or _has_children(self._lingering)


def _how_it_shares(code: CodeType, changed: "set[str]") -> str:
    if code.co_name == "<module>":
        return "runs on import"
    if code.co_name == "pytest_fixture_setup":
        return "runs in a fixture that tests share"
    used = changed.intersection((code.co_name, *code.co_names, *code.co_freevars))
    return f"runs with {min(used)}, which keeps state between tests" if used else ""


def _stamp(path: str) -> object:
    """What tells whether a file has changed. Of a folder, only that it is there."""
    with suppress(OSError):
        found = _lstat(path)
        return S_ISDIR(found.st_mode) or (found.st_mtime_ns, found.st_size)
    return None


def _reaped() -> int:
    """A number that grows whenever a child process has ended."""
    return resource.getrusage(resource.RUSAGE_CHILDREN).ru_minflt


def _has_children(guess: bool) -> bool:
    if not hasattr(os, "waitid"):  # macOS, before Python 3.13
        return guess
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return False
    return True
