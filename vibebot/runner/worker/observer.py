"""Notes what a test looks for in vain, as evidence for or against blaming the sandbox."""

# vibebot: noqa: untested-module (it runs, and is tested, in a child process)

import os
import pathlib
import random
import sys
from collections import defaultdict
from contextlib import suppress
from types import FrameType
from typing import Any, Callable, Optional

from .tracing import SPAWNING, listen
from .wire import Needs

_READING = ("open", "os.listdir", "os.scandir", "sqlite3.connect")
_LIBRARY = os.path.dirname(os.__file__) + os.sep
_OURS = os.path.dirname(__file__) + os.sep
_MOST_KEPT = 200
# Written in C, so that no audit event tells of their connections.
_DRIVERS = "psycopg psycopg2 MySQLdb _mysql_connector mariadb pyodbc oracledb asyncpg grpc pycurl"
_lstat = os.lstat


class Observer:
    def __init__(self, copy: str) -> None:
        self._top = copy + os.sep
        self._seen: defaultdict[str, set[Any]] = defaultdict(set)
        self._early: defaultdict[str, set[Any]] = defaultdict(set)
        self._random_state: object = None
        self._home, self._connected = os.environ["HOME"] + os.sep, False

    def watch(self) -> None:
        """Start to note look-ups. This patches standard functions, so only repeats do it."""
        listen(self._on_event, {*_READING, *SPAWNING, "socket.connect"})
        stat = _Spy(os.stat, self._on_path)
        for supporting in (os.supports_fd, os.supports_dir_fd, os.supports_follow_symlinks):
            if os.stat in supporting:
                supporting.add(stat)
        os.stat = stat
        if hasattr(pathlib, "_normal_accessor"):  # Before Python 3.11 it keeps its own reference.
            pathlib._normal_accessor.stat = stat
        self._random_state = random.getstate()
        look_up = type(os.environ).__getitem__

        def noting(environ: Any, name: str) -> str:
            try:
                return look_up(environ, name)
            except KeyError:
                if isinstance(name, str) and self._is_called_by_project(directly=True):
                    self.note("variables", name)
                raise

        type(os.environ).__getitem__ = noting  # type: ignore[method-assign]

    def note(self, kind: str, value: object) -> None:
        if len(self._seen[kind]) < _MOST_KEPT:
            self._seen[kind].add(value)

    def start_test(self) -> None:
        """Set aside what was seen since the last test, as on import. It counts for later ones."""
        self._note_random_state()
        for kind, values in self._seen.items():
            self._early[kind] |= values
        self._seen.clear()

    def take(self, errors: str = "", printed: str = "") -> "tuple[Needs, bool]":
        """The needs since the test began, and whether it drew on the `random` module."""
        self._note_random_state()
        seen, early, self._seen = self._seen, self._early, defaultdict(set)
        needs = Needs(
            refused=max(seen["refused"], default=""),
            ports=tuple(seen["ports"] | early["ports"]),
            sockets=tuple(seen["sockets"] | early["sockets"]),
            variables=tuple(seen["variables"] | early["variables"]),
            files=self._still_absent(seen["files"]),
            early_files=self._still_absent(early["files"]),
            errors=f"{errors}\n{printed}" if seen["spawned"] else errors,
            spawned=bool(seen["spawned"]),
            home=tuple(p for p in seen["home"] | early["home"] if _is_absent(self._home + p)),
            connected=self._connected or any(map(sys.modules.__contains__, _DRIVERS.split())),
        )
        return needs, bool(seen["chance"] or early["chance"])

    def _on_event(self, event: str, args: Any) -> None:
        if event in _READING:
            self._on_path(args[0], is_listed=event.startswith("os."))
            return
        self._connected = True  # or a child program may
        if event in SPAWNING:
            self.note("spawned", True)

    def _on_path(self, path: Any = None, is_listed: bool = False) -> None:
        """Note a path that is absent, or a folder that is listed: ignored ones are empty here."""
        with suppress(TypeError, ValueError, OSError):
            full = os.path.abspath(os.fsdecode(path))
            if "__pycache__" in full:
                return
            if full.startswith(self._top) and (is_listed or _is_absent(full)):
                if self._is_called_by_project(directly=False):
                    self.note("files", full[len(self._top) :] + "/" * is_listed)
            elif full.startswith(self._home) and self._is_called_by_project(directly=True):
                self.note("home", full[len(self._home) :])

    def _note_random_state(self) -> None:
        if self._random_state and self._random_state != random.getstate():
            self._random_state = random.getstate()
            self.note("chance", True)

    def _still_absent(self, paths: "set[str]") -> "tuple[str, ...]":
        return tuple(path for path in paths if path[-1] == "/" or _is_absent(self._top + path))

    def _is_called_by_project(self, directly: bool) -> bool:
        """Whether project code is on the stack; `directly`, with no library in between."""
        frame: Optional[FrameType] = sys._getframe(1)
        while frame is not None:
            file = frame.f_code.co_filename
            if file.startswith(self._top):
                return True
            is_standard = file.startswith((_LIBRARY, "<frozen")) and "site-packages" not in file
            if directly and not (is_standard or file.startswith(_OURS)):
                return False
            frame = frame.f_back
        return False


class _Spy:
    """Wraps a function. Unlike a closure, it is not bound when a class holds it as an attribute."""

    def __init__(self, real: Callable[..., Any], tell: Callable[..., None]) -> None:
        self._real, self._tell, self.__name__ = real, tell, real.__name__

    def __call__(self, *args: Any, **options: Any) -> Any:
        self._tell(*args[:1])
        return self._real(*args, **options)


def _is_absent(path: str) -> bool:
    try:
        _lstat(path)
    except (OSError, ValueError):
        return True
    return False
