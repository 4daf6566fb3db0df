"""Confine this process with Linux's Landlock, and with a network of its own where it may."""

import ctypes
import os
import stat
import struct
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_PR_SET_NO_NEW_PRIVS = 38
_CLONE_NEWUSER, _CLONE_NEWNET = 0x10000000, 0x40000000
_SIOCSIFFLAGS, _IFF_UP = 0x8914, 1

_WRITE_FILE, _READ_FILE, _TRUNCATE = 1 << 1, 1 << 2, 1 << 14
_CHANGE_FOLDER = sum(1 << bit for bit in range(4, 14))
_CONNECT_TO_SOCKET = 1 << 16
_MAKE_DEVICE = 1 << 6 | 1 << 11
_SCOPES = 0b11  # Signals and abstract sockets stay inside the sandbox.

# The third version, in Linux 6.2, is the first that can forbid truncating a file.
OLDEST_ABI = 3
_FIRST_SCOPED_ABI = 6
_FIRST_SOCKET_ABI = 9


def abi() -> int:
    """The kernel's Landlock version; negative if it has none."""
    return int(_libc().syscall(_CREATE_RULESET, None, 0, 1)) if sys.platform == "linux" else -1


def confine(
    writable: Sequence[str], hidden: Sequence[str], sockets: Sequence[str], network: str, level: int
) -> None:
    """Restrict this process and its children for good. `level` is the version of Landlock."""
    if network == "private":
        _leave_network()
    everything = _WRITE_FILE | _READ_FILE | _TRUNCATE | _CHANGE_FOLDER
    connect = _CONNECT_TO_SOCKET if level >= _FIRST_SOCKET_ABI and network != "open" else 0
    scopes = _SCOPES if level >= _FIRST_SCOPED_ABI else 0
    attributes = struct.pack("QQQ", everything | connect, 0, scopes)
    ruleset = _checked(_libc().syscall(_CREATE_RULESET, attributes, len(attributes), 0))
    for path in _all_but(hidden, "/"):
        _allow(ruleset, path, _READ_FILE)
    for path in writable:
        _allow(ruleset, path, everything & ~_MAKE_DEVICE)
    for path in sockets if connect else ():
        _allow(ruleset, os.path.realpath(path), connect)
    _checked(_libc().prctl(_PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
    _checked(_libc().syscall(_RESTRICT_SELF, ruleset, 0))


def _all_but(hidden: Sequence[str], folder: str) -> Iterator[str]:
    """Paths that cover all of `folder` but `hidden`. Landlock can only allow, never deny."""
    with suppress(OSError):
        for name in os.listdir(folder):
            path = os.path.join(folder, name)
            if path in hidden:
                continue
            inside = [secret for secret in hidden if secret.startswith(f"{path}/")]
            yield from _all_but(inside, path) if inside else [path]


def _allow(ruleset: int, path: str, access: int) -> None:
    with suppress(OSError):
        handle = os.open(path, os.O_PATH | os.O_NOFOLLOW)
        if not stat.S_ISDIR(os.fstat(handle).st_mode):
            access &= ~_CHANGE_FOLDER
        _libc().syscall(_ADD_RULE, ruleset, 1, struct.pack("=Qi", access, handle), 0)
        os.close(handle)


def _leave_network() -> None:
    import fcntl
    import socket

    user, group = os.getuid(), os.getgid()
    _checked(_libc().unshare(_CLONE_NEWUSER | _CLONE_NEWNET))
    maps = {"setgroups": "deny", "uid_map": f"{user} {user} 1", "gid_map": f"{group} {group} 1"}
    for name, text in maps.items():
        with open(f"/proc/self/{name}", "w") as file:
            file.write(text)
    with socket.socket() as probe:
        fcntl.ioctl(probe, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))


def _libc() -> ctypes.CDLL:
    return ctypes.CDLL(None, use_errno=True)


def _checked(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result
