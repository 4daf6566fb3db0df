"""Choose the best isolation that works here, and start a command inside it."""

import json
import os
import shutil
import site
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import Literal

from vibebot.errors import CannotRun
from vibebot.runner.settings import Mechanism, SandboxSettings

DEVICES = tuple(
    f"/dev/{name}" for name in ("null", "zero", "full", "tty", "ptmx", "pts", "shm", "urandom")
)

_KEPT = """
    PATH LANG LANGUAGE LC_* TZ USER LOGNAME CI LD_LIBRARY_PATH PYENV_* ASDF_* DJANGO_SETTINGS_MODULE
"""
_SUPERVISOR = f"""\
import sys
sys.path.append({str(Path(__file__).parents[3])!r})
from vibebot.runner.sandbox.supervisor import main
main()
"""
# Why none of the project's code can be run on this system. Empty where it can.
UNSUPPORTED = (
    "tests are not run on Windows, where vibebot has no sandbox; use WSL, or leave them to CI"
    if sys.platform == "win32"
    else ""
)
_NEVER_KEPT = "GIT_*"
# vibebot: noqa: hard-coded-path
_SHARED_FOLDERS = ("/tmp", "/var/tmp", "/run")


@dataclass(frozen=True)
class Isolation:
    """A level of the sandbox. An "audited" `network` is ours, closed to tests only by checks.

    `stops_drivers` means that C code and child programs, too, reach no server that the user has not
    allowed, by TCP or at a Unix socket.
    """

    mechanism: Mechanism
    network: Literal["open", "private", "audited"]
    stops_drivers: bool = False

    def __str__(self) -> str:
        if self.network == "open":
            return f"{self.mechanism}, network allowed"
        partial = self.network == "audited" and self.mechanism != "audit-hook"
        return f"{self.mechanism}, network by audit hook" if partial else self.mechanism


@dataclass(frozen=True)
class Walls:
    """What the sandbox may use. `needed` stays readable even in a replaced folder such as /tmp.

    Of the folders in `programs`, only the programs must. `sockets` and local `ports` may be
    connected to.
    """

    writable: Sequence[str] = ()
    hidden: tuple[str, ...] = ()
    needed: Sequence[str] = ()
    programs: Sequence[str] = ()
    sockets: Sequence[str] = ()
    ports: Sequence[int] = ()


def available_isolation(settings: SandboxSettings) -> Isolation:
    """The best level that works when tried. Raises CannotRun if the settings demand more."""
    for isolation in _candidates(settings.network):
        if settings.mechanism in (None, isolation.mechanism):
            for kind in (replace(isolation, stops_drivers=True), isolation):
                if _works(kind, shutil.which("bwrap")):
                    return kind
    if settings.require:
        raise CannotRun(
            "a sandbox is required, but no OS-level one works here; "
            "install bubblewrap, or use Linux 6.2 or later with Landlock"
        )
    if settings.mechanism not in (None, "audit-hook"):
        raise CannotRun(f"{settings.mechanism} does not work here; unset the sandbox's mechanism")
    return Isolation("audit-hook", "open" if settings.network else "audited")


def environment(pass_env: Sequence[str], python: Path, temp: Path, copy: Path) -> dict[str, str]:
    """The variables that tests get. HOME is private, so that they can still write there."""
    fixed = {
        "HOME": str(temp / "home"),
        "TMPDIR": str(temp),
        "PYTHONUSERBASE": site.getuserbase(),
        "PYTHONHASHSEED": "0",
    }
    patterns = (*_KEPT.split(), *pass_env)
    kept = {
        name: value
        for name, value in os.environ.items()
        if any(fnmatchcase(name, p) for p in patterns) and not fnmatchcase(name, _NEVER_KEPT)
    }
    return (fixed | kept) | {
        "PATH": os.pathsep.join([str(python.parent), kept.get("PATH", os.defpath)]),
        "GIT_CEILING_DIRECTORIES": os.pathsep.join([str(temp.parent), str(copy.parent)]),
    }


class Confined:
    """A command in the sandbox. Its process tree ends with `close`, or with this process."""

    def __init__(
        self,
        command: Sequence[str],
        isolation: Isolation,
        walls: Walls,
        *,
        memory_mb: int,
        cwd: Path,
        env: Mapping[str, str],
        stderr: int,
        pass_fds: Sequence[int] = (),
    ) -> None:
        lifeline, self._held = os.pipe()
        self._refusals, refusals = os.pipe()
        for end in (self._refusals, refusals):
            os.set_blocking(end, False)
        supervisor = [sys.executable, "-IS", "-c", _SUPERVISOR, str(lifeline), str(memory_mb << 20)]
        try:
            self.process = subprocess.Popen(
                [
                    *supervisor,
                    _landlock_rules(isolation, walls),
                    _doorman_rules(isolation, walls, refusals),
                    *_wrapper(isolation, walls),
                    *command,
                ],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=stderr,
                bufsize=0,
                cwd=cwd,
                env=env,
                pass_fds=[lifeline, *([refusals] if isolation.stops_drivers else ()), *pass_fds],
                start_new_session=True,
            )
        finally:
            os.close(lifeline)
            os.close(refusals)

    def refusals(self) -> set[int]:
        """The errors that the doorman has given to network connections since it was last asked."""
        with suppress(BlockingIOError):
            return set(os.read(self._refusals, 1 << 16))
        return set()

    def close(self) -> None:
        with self.process:
            os.close(self._held)
            os.close(self._refusals)


def _candidates(network: bool) -> Iterator[Isolation]:
    if sys.platform == "darwin":
        yield Isolation("sandbox-exec", "open" if network else "audited")
    elif not UNSUPPORTED:
        yield Isolation("bubblewrap", "open" if network else "private")
        yield Isolation("landlock", "open" if network else "private")
        if not network:
            yield Isolation("landlock", "audited")


@cache
def _works(isolation: Isolation, bwrap: str | None) -> bool:
    from vibebot.runner.sandbox import doorman, landlock

    if isolation.stops_drivers and (isolation.network == "open" or not doorman.is_supported()):
        return False
    if isolation.mechanism == "bubblewrap" and not bwrap:
        return False
    if isolation.mechanism == "landlock" and landlock.abi() < landlock.OLDEST_ABI:
        return False
    echo = ["/bin/sh", "-c", "echo ok"]
    probe = Confined(
        echo, isolation, Walls(), memory_mb=1024, cwd=Path("/"), env={}, stderr=subprocess.DEVNULL
    )
    assert probe.process.stdout
    try:
        return probe.process.stdout.read() == b"ok\n"
    finally:
        probe.close()


def writable_paths(isolation: Isolation, walls: Walls) -> list[str]:
    """The paths that the tests may write to, under this level of isolation."""
    private = _SHARED_FOLDERS if isolation.mechanism == "bubblewrap" else ()
    return [*walls.writable, *DEVICES, *private]


def _landlock_rules(isolation: Isolation, walls: Walls) -> str:
    from vibebot.runner.sandbox import landlock

    rules = {
        "writable": writable_paths(isolation, walls),
        "hidden": walls.hidden,
        "sockets": walls.sockets,
        "network": isolation.network,
        "level": landlock.abi(),
    }
    return json.dumps(rules) if isolation.mechanism == "landlock" else ""


def _doorman_rules(isolation: Isolation, walls: Walls, refusals: int) -> str:
    rules = {
        "places": [*walls.writable, *walls.sockets],
        "ports": None if isolation.network == "private" else walls.ports,
        "refusals": refusals,
    }
    return json.dumps(rules) if isolation.stops_drivers else ""


def _wrapper(isolation: Isolation, walls: Walls) -> list[str]:
    if isolation.mechanism == "bubblewrap":
        return [shutil.which("bwrap") or "bwrap", *_bubblewrap(isolation, walls), "--"]
    if isolation.mechanism == "sandbox-exec":
        return ["/usr/bin/sandbox-exec", "-p", "\n".join(seatbelt_profile(isolation, walls))]
    return []


def _bubblewrap(isolation: Isolation, walls: Walls) -> Iterator[str]:
    yield from ("--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL")
    yield from ("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc")
    if isolation.network == "open":
        yield "--share-net"
    # The sockets of agents and daemons lie here, and a read-only mount would not close them.
    for shared in filter(os.path.isdir, _SHARED_FOLDERS):
        yield from ("--tmpfs", shared)
    programs = (program for folder in walls.programs for program in _programs(folder))
    resolver = os.path.realpath("/etc/resolv.conf")
    bound: list[str] = []
    for path in sorted({*walls.needed, *walls.sockets, *programs, resolver}, key=len):
        for place in dict.fromkeys([os.path.realpath(path), path]):
            if _is_replaced(place) and not place.startswith(tuple(bound)):
                yield from ("--ro-bind-try", place, place)
                bound.append(f"{place}/")
    for path in walls.hidden:
        yield from ("--tmpfs", path) if os.path.isdir(path) else ("--ro-bind", os.devnull, path)
    for path in walls.writable:
        yield from ("--bind", path, path)


def _is_replaced(path: str) -> bool:
    return os.path.normpath(path).startswith(tuple(f"{shared}/" for shared in _SHARED_FOLDERS))


def _programs(folder: str) -> list[str]:
    """What to mount so that the programs in a PATH `folder` under /tmp or /run stay in reach."""
    if folder.rstrip("/") in _SHARED_FOLDERS or _is_replaced(folder):
        with suppress(OSError):
            paths = [os.path.join(folder, name) for name in os.listdir(folder)]
            if _is_replaced(folder) and all(map(os.path.isfile, paths)):
                return [folder, *map(os.path.realpath, filter(os.path.islink, paths))]
            return [path for path in paths if os.path.isfile(path) and os.access(path, os.X_OK)]
    return []


def seatbelt_profile(isolation: Isolation, walls: Walls) -> Iterator[str]:
    """The lines of a profile for macOS's sandbox-exec, where the last matching rule wins."""

    def under(paths: Sequence[str]) -> str:
        return " ".join(f"(subpath {json.dumps(path, ensure_ascii=False)})" for path in paths)

    yield "(version 1) (allow default) (deny file-write*)"
    yield f'(allow file-write* (subpath "/dev") {under(walls.writable)})'
    if walls.hidden:
        yield f"(deny file-read* {under(walls.hidden)})"
    if isolation.network != "open":
        yield '(deny network-outbound) (allow network-outbound (remote ip "localhost:*"))'
        if reachable := [*walls.writable, *walls.sockets]:
            yield f"(allow network-outbound {under(reachable)})"
