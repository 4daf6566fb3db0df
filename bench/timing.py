"""The one way in which the benchmarks time a command, or work in their own process."""

import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

# Reads a running command's output, and may write to it. Returns the lines that it read.
Talk = Callable[[subprocess.Popen[str]], Iterable[str]]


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
        timer = threading.Timer(limit, os.killpg, [process.pid, signal.SIGKILL])
        timer.daemon = True
        timer.start()
        try:
            output = "".join(talk(process))
        except BaseException:
            os.killpg(process.pid, signal.SIGTERM)
            raise
        _, status, usage = os.wait4(process.pid, 0)
        timer.cancel()
        process.returncode = os.waitstatus_to_exitcode(status)
    seconds, cpu = time.perf_counter() - started, usage.ru_utime + usage.ru_stime
    megabytes = usage.ru_maxrss / (1024**2 if sys.platform == "darwin" else 1024)
    return Timing(process.returncode, output, seconds, cpu, megabytes)


def cpu_seconds() -> float:
    """Of this process and of the children that have ended."""
    return sum(os.times()[:4])
