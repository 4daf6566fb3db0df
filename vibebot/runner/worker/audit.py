"""The innermost fence: it stops honest mistakes in Python code, and notes what it saw denied."""

# vibebot: noqa: untested-module (it runs, and is tested, in a child process)

import errno
import os
import socket
import sys
from contextlib import suppress
from types import CodeType
from typing import Any
from weakref import WeakSet

from .imports import is_users
from .observer import Observer
from .wire import Setup

_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND
_LOOPBACK = ("localhost", "127.", "::1", "::ffff:127.")
_ANY_ADDRESS = ("", "::", "0.0.0.0")

# For each event, the positions of the paths that it changes and of their folders' descriptors.
_CHANGES_ENTRY = {
    "os.remove": [(0, 1)],
    "os.rmdir": [(0, 1)],
    "os.mkdir": [(0, 2)],
    "os.rename": [(0, 2), (1, 3)],
    "os.link": [(0, 2), (1, 3)],
    "os.symlink": [(1, 2)],
    "shutil.rmtree": [(0, 1)],
}
_CHANGES_FILE = ("os.chmod", "os.chown", "os.truncate", "os.utime", "os.setxattr")


class Audit:
    """An audit hook that refuses writes and connections. `strayed` ran from the user's checkout."""

    def __init__(self, setup: Setup, observer: Observer) -> None:
        self.strayed = ""
        self._setup, self._observer = setup, observer
        self._writable = tuple(f"{path}/" for path in setup.writable)
        self._hidden = tuple(f"{path}/" for path in setup.hidden)
        self._bound: WeakSet[socket.socket] = WeakSet()
        checks = dict.fromkeys(_CHANGES_ENTRY, self._change_entry)
        checks.update(dict.fromkeys(_CHANGES_FILE, self._change_file))
        checks.update({"open": self._open, "exec": self._exec})
        checks.update(dict.fromkeys(("socket.connect", "socket.sendto"), self._connect))
        if setup.network != "open":
            checks.update(dict.fromkeys(("socket.getaddrinfo", "socket.gethostbyname"), self._ask))
            checks["socket.bind"] = lambda event, args: self._bound.add(args[0])

        def hook(event: str, args: Any) -> None:
            if event in checks:
                checks[event](event, args)

        sys.addaudithook(hook)

    def _exec(self, event: str, args: Any) -> None:
        if isinstance(args[0], CodeType) and is_users(args[0].co_filename, self._setup):
            self.strayed = args[0].co_filename

    def _open(self, event: str, args: Any) -> None:
        if isinstance(args[0], int):
            return
        if args[2] & _WRITING:
            self._change_file(event, args)
        elif f"{os.path.normpath(os.fsdecode(args[0]))}/".startswith(self._hidden):
            self._refuse(f"reading {os.fsdecode(args[0])}")

    def _change_file(self, event: str, args: Any) -> None:
        if not isinstance(args[0], int):
            path = os.fsdecode(args[0])
            if not path.startswith(("/dev/std", "/dev/fd/")):
                self._change(os.path.realpath(path))

    def _change_entry(self, event: str, args: Any) -> None:
        for at, folder_at in _CHANGES_ENTRY[event]:
            path = os.fsdecode(args[at])
            if len(args) > folder_at and args[folder_at] not in (None, -1):
                if not os.path.isdir("/proc/self/fd"):
                    continue
                path = os.path.join(f"/proc/self/fd/{args[folder_at]}", path)
            folder, name = os.path.split(path)
            if event != "os.mkdir" or not os.path.isdir(path):
                self._change(os.path.normpath(os.path.join(os.path.realpath(folder), name)))

    def _change(self, path: str) -> None:
        if not f"{path}/".startswith(self._writable) or is_users(path, self._setup):
            self._refuse(f"changing {path}", noted="__pycache__" not in path)

    def _connect(self, event: str, args: Any) -> None:
        address, network = args[1], self._setup.network
        if isinstance(address, (str, bytes)):
            if os.fsdecode(address)[:1] != "\0":
                self._connect_to_file(os.path.realpath(os.fsdecode(address)))
        elif args[0].family in (socket.AF_INET, socket.AF_INET6) and network != "open":
            host, port = address[:2]
            if not _is_local(host):
                self._refuse(f"connecting to {host} port {port}")
            if port not in self._setup.ports and not self._listens_on(port):
                self._observer.note("ports", port)
                if network != "private":
                    self._refuse(f"connecting to {host} port {port}", code=errno.ECONNREFUSED)

    def _connect_to_file(self, path: str) -> None:
        if path not in self._setup.sockets:
            self._observer.note("sockets", path)
            if self._setup.network != "open":
                self._change(path)

    def _ask(self, event: str, args: Any) -> None:
        if not _is_local(args[0]) and args[0] != socket.gethostname():
            action = f"looking up {args[0]}"
            self._observer.note("refused", action)
            raise socket.gaierror(socket.EAI_AGAIN, f"vibebot's sandbox does not allow {action}")

    def _listens_on(self, port: int) -> bool:
        for bound in list(self._bound):
            with suppress(OSError, TypeError, IndexError):
                if bound.getsockname()[1] == port:
                    return True
        return False

    def _refuse(self, action: str, noted: bool = True, code: int = errno.EACCES) -> None:
        if noted:
            self._observer.note("refused", action)
        raise OSError(code, f"vibebot's sandbox does not allow {action}")


def _is_local(host: Any) -> bool:
    name = os.fsdecode(host) if isinstance(host, (str, bytes)) else ""
    return name in _ANY_ADDRESS or name.startswith(_LOOPBACK)
