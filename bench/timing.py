"""The one way in which the benchmarks time a command, or work in their own process."""

import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

# Reads a running command's output, and may write to it. Returns the lines that it read.
Talk = Callable[[subprocess.Popen[str]], Iterable[str]]

_SAMPLE_SECONDS = 0.1


class Timing(NamedTuple):
    """`cpu_seconds` are those of all its processes, and `megabytes` the peak of the largest.

    No peak is below this process's own, which a child inherits.
    """

    status: int
    output: str
    seconds: float
    cpu_seconds: float
    megabytes: float


def read_all(process: subprocess.Popen[str]) -> Iterable[str]:
    assert process.stdin and process.stdout
    process.stdin.close()
    return process.stdout


def measure(
    command: Sequence[str | Path],
    folder: Path,
    env: Mapping[str, str] = {},
    limit: float = 600,
    talk: Talk = read_all,
) -> Timing:
    """It is killed after `limit` seconds. Bytecode is kept, as it is for users."""
    started = time.perf_counter()
    with subprocess.Popen(
        command,
        cwd=folder,
        env={**os.environ, "PYTHONDONTWRITEBYTECODE": "", **env},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
        start_new_session=True,
    ) as process:
        ended, ticks = threading.Event(), dict[str, int]()
        watch = partial(_watch, process.pid, started + limit, ended, ticks)
        threading.Thread(target=watch, daemon=True).start()
        try:
            output = "".join(talk(process))
        except BaseException:
            os.killpg(process.pid, signal.SIGTERM)
            raise
        _, status, usage = os.wait4(process.pid, 0)
        ended.set()
        process.returncode = os.waitstatus_to_exitcode(status)
    seconds = time.perf_counter() - started
    cpu = max(usage.ru_utime + usage.ru_stime, sum([*ticks.values()]) / os.sysconf("SC_CLK_TCK"))
    megabytes = usage.ru_maxrss / (1024**2 if sys.platform == "darwin" else 1024)
    return Timing(process.returncode, output, seconds, cpu, megabytes)


def _watch(pid: int, deadline: float, ended: threading.Event, ticks: dict[str, int]) -> None:
    """Note each descendant's CPU time: no parent is told that of a sandbox which was killed."""
    while not ended.wait(_SAMPLE_SECONDS):
        if time.perf_counter() > deadline:
            os.killpg(pid, signal.SIGKILL)
            return
        family = [str(pid)]
        for member in family:
            with suppress(OSError, IndexError):  # It has just ended, or this is not Linux.
                fields = Path(f"/proc/{member}/stat").read_text().rpartition(")")[2].split()
                ticks[member] = int(fields[11]) + int(fields[12])
                for children in Path(f"/proc/{member}/task").glob("*/children"):
                    family += children.read_text().split()


def cpu_seconds() -> float:
    """Of this process and of the children that have ended."""
    return sum(os.times()[:4])
