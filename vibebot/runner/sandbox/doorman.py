"""Decides on each `connect` in the sandbox, whether Python, a C driver or a child program makes it.

A seccomp filter has the kernel hold the call and ask the supervisor. That needs no user namespace
and no recent Landlock. It stops mistakes: hostile code can change an address once it has been read.
"""

# vibebot: noqa: untested-module (it runs, and is tested, in a child process)

import ctypes
import errno
import fcntl
import os
import stat
import struct
import sys
from collections.abc import Sequence
from contextlib import suppress

# The architecture's number in a filter, then those of the calls seccomp, connect and bind.
_MACHINES = {"x86_64": (0xC000003E, 317, 42, 49), "aarch64": (0xC00000B7, 277, 203, 200)}
_OLDEST_LINUX = (5, 5)  # The first that can let a held call continue.
_PR_SET_NO_NEW_PRIVS, _SET_FILTER = 38, 1
_NO_SLOWDOWN, _NEW_LISTENER = 4, 8
_LOAD, _JUMP_IF_EQUAL, _RETURN = 0x20, 0x15, 0x06
_ALLOW, _ASK = 0x7FFF0000, 0x7FC00000
_RECEIVE, _SEND, _CONTINUE = 0xC0502100, 0xC0182101, 1
_AF_UNIX, _AF_INET, _AF_INET6 = 1, 2, 10
_LISTENING = "0A"


def is_supported() -> bool:
    """Whether this kernel can hold calls, and lets us read their addresses (Yama below 2)."""
    if sys.platform != "linux" or os.uname().machine not in _MACHINES:
        return False
    with suppress(OSError), open("/proc/sys/kernel/yama/ptrace_scope") as scope:
        if int(scope.read()) >= 2:
            return False
    return tuple(map(int, os.uname().release.partition("-")[0].split(".")[:2])) >= _OLDEST_LINUX


class Doorman:
    """Holds the calls of this process's future children. Raises OSError if the kernel will not.

    They may reach their own servers, the sockets at or under `places`, and the local `ports`.
    `ports` is None in a private network, which needs no doorman. The number of each error that is
    given out is written to the pipe `refusals`, as one byte.
    """

    def __init__(self, places: Sequence[str], ports: Sequence[int] | None, refusals: int) -> None:
        self._places = tuple(f"{os.path.realpath(path)}/" for path in places)
        self._ports, self._refusals = ports, refusals
        os.set_inheritable(refusals, False)
        self._bound: dict[str, str] = {}  # The sandbox's own sockets: inode to descriptor.
        self._own_ports: dict[int, str] = {}  # Each with the inode that was last seen listening.
        machine, seccomp, connect, self._bind = _MACHINES[os.uname().machine]
        steps = [
            (_LOAD, 0, 0, 4),  # The architecture.
            (_JUMP_IF_EQUAL, 0, 3, machine),
            (_LOAD, 0, 0, 0),  # The call's number.
            (_JUMP_IF_EQUAL, 2, 0, connect),
            (_JUMP_IF_EQUAL, 1, 0, self._bind),
            (_RETURN, 0, 0, _ALLOW),
            (_RETURN, 0, 0, _ASK),
        ]
        code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *each) for each in steps))
        program = struct.pack("HP", len(steps), ctypes.addressof(code))
        libc = ctypes.CDLL(None, use_errno=True)
        libc.prctl(_PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
        self._calls = libc.syscall(seccomp, _SET_FILTER, _NO_SLOWDOWN | _NEW_LISTENER, program)
        if self._calls < 0:
            raise OSError(ctypes.get_errno(), "seccomp")

    def serve(self) -> None:
        while True:
            with suppress(OSError):  # The caller has been killed or interrupted.
                call = fcntl.ioctl(self._calls, _RECEIVE, bytes(80))
                ticket, pid, number, handle, pointer, size = struct.unpack_from("QI4xi12xQQQ", call)
                try:
                    error = self._judge(f"/proc/{pid}", number, handle & 0xFFFFFFFF, pointer, size)
                except (OSError, ValueError, OverflowError):
                    error = 0 if number == self._bind else errno.EACCES
                answer = struct.pack("QqiI", ticket, 0, -error, 0 if error else _CONTINUE)
                fcntl.ioctl(self._calls, _SEND, answer)

    def _judge(self, process: str, number: int, handle: int, pointer: int, size: int) -> int:
        """The error that the call gets, or 0."""
        descriptor = f"{process}/fd/{handle}"
        if number == self._bind:
            self._bound[str(os.stat(descriptor).st_ino)] = descriptor
            return 0
        with open(f"{process}/mem", "rb", buffering=0) as memory:
            address = os.pread(memory.fileno(), min(size & 0xFFFFFFFF, 128), pointer)
        family = int.from_bytes(address[:2], sys.byteorder)
        if family == _AF_UNIX:
            return 0 if self._may_use_socket(process, address[2:]) else errno.EACCES
        if family not in (_AF_INET, _AF_INET6) or self._ports is None:
            return 0
        if not _is_local(address[4:8] if family == _AF_INET else address[8:24]):
            return self._refuse(errno.ENETUNREACH)
        port = int.from_bytes(address[2:4], "big")
        is_tcp = b"TCP" in os.getxattr(descriptor, "system.sockprotoname")
        if not is_tcp or port in self._ports or self._listens_on(port):
            return 0
        return self._refuse(errno.ECONNREFUSED)

    def _may_use_socket(self, process: str, name: bytes) -> bool:
        if name.startswith(b"\0"):  # An abstract socket has a name, and no file.
            shown = os.fsdecode(name.replace(b"\0", b"@"))
            rows = _table(f"{process}/net/unix")
            holders = {row[6] for row in rows if " ".join(row[7:]) == shown}
            return not holders or not holders.isdisjoint(self._bound)
        written = os.fsdecode(name.partition(b"\0")[0]).replace("/proc/self/", f"{process}/")
        path = os.path.realpath(os.path.join(f"{process}/cwd", written))
        try:
            outside, inside = os.stat(path), os.stat(f"{process}/root{path}")
        except OSError:  # It is not there, or only in bubblewrap's own /tmp.
            return True
        is_shared = stat.S_ISSOCK(outside.st_mode) and os.path.samestat(outside, inside)
        return not is_shared or f"{path}/".startswith(self._places)

    def _listens_on(self, port: int) -> bool:
        """Whether only the sandbox listens on `port`. Cached, as the kernel's tables are slow."""
        with suppress(KeyError, OSError):
            inode = self._own_ports[port]
            if str(os.stat(self._bound[inode]).st_ino) == inode:
                return True
        rows = [*_table("/proc/net/tcp"), *_table("/proc/net/tcp6")]
        holders = {r[9] for r in rows if r[3] == _LISTENING and r[1].endswith(f":{port:04X}")}
        if is_own := bool(holders) and holders <= self._bound.keys():
            self._own_ports[port] = holders.pop()
        return is_own

    def _refuse(self, error: int) -> int:
        with suppress(OSError):  # A full pipe has said enough.
            os.write(self._refusals, bytes([error]))
        return error


def _is_local(host: bytes) -> bool:
    host = host.removeprefix(bytes(10) + b"\xff\xff")  # An IPv4 address, written as IPv6.
    return host[:1] == b"\x7f" if len(host) == 4 and any(host) else int.from_bytes(host) <= 1


def _table(path: str) -> list[list[str]]:
    with suppress(FileNotFoundError), open(path, errors="surrogateescape") as lines:
        return [row for line in lines if len(row := line.split()) > 6]
    return []
