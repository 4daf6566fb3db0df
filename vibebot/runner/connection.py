"""vibebot's end of the conversation with a sandboxed test process."""

import errno
import json
import os
import re
import select
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from vibebot import schema
from vibebot.errors import CannotRun
from vibebot.runner.sandbox.isolation import Confined
from vibebot.runner.worker.wire import Event, Plan, Setup, encode

_INSIDE = Path(__file__).with_name("worker") / "__init__.py"
_START_SECONDS = 30
_LONGEST_EVENT = 64_000_000
_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")

# Loaded by path: putting vibebot's folder on `sys.path` would show the tests our libraries.
BOOTSTRAP = f"""\
import sys
sys.path[:] = [entry for entry in sys.path if entry]
if sys.version_info < (3, 9):
    sys.exit("it is older than Python 3.9")
from importlib import import_module, util
spec = util.spec_from_file_location("_vibebot", {str(_INSIDE)!r})
sys.modules[spec.name] = util.module_from_spec(spec)
import_module("_vibebot.server").serve()
"""


class WorkerLost(Exception):
    """The test process did not start, or stopped answering. The message says what it printed."""


class Worker:
    def __init__(self, confined: Confined, setup: Setup, log: Path) -> None:
        self._confined, self._log, self._copy = confined, log, setup.copy
        assert confined.process.stdout
        if sys.platform == "linux":  # Events wait here while the scan runs.
            import fcntl

            with suppress(OSError):
                fcntl.fcntl(confined.process.stdout, fcntl.F_SETPIPE_SZ, 1 << 20)
        self.send(setup)

    def close(self) -> None:
        self._confined.close()

    def send(self, message: Setup | Plan) -> None:
        assert self._confined.process.stdin
        data = encode(message)
        with suppress(BrokenPipeError):
            while data:
                data = data[os.write(self._confined.process.stdin.fileno(), data) :]

    def receive(self, plan: Plan) -> Iterator[Event]:
        """Yield the events that answer `plan`, up to its exit. Raises WorkerLost if they stop."""
        for event in self._events(plan.timeout + _START_SECONDS):
            if not (ended := event.exit):
                yield event
                continue
            errors = self._confined.refusals()
            ended = replace(
                ended,
                output=_COLOUR.sub("", ended.output).replace(f"{self._copy}/", ""),
                knocked=ended.knocked or errno.ECONNREFUSED in errors,
                offline=ended.offline or errno.ENETUNREACH in errors,
            )
            yield Event(exit=ended)
            return
        said = self._log.read_text(errors="replace").strip().splitlines()
        raise WorkerLost(said[-1][:200] if said else "it stopped without a word")

    def _events(self, patience: float) -> Iterator[Event]:
        """Read events until the pipe is silent. Tests can write to it too, so junk is skipped."""
        assert self._confined.process.stdout
        pipe, unread = self._confined.process.stdout.fileno(), b""
        while len(unread) < _LONGEST_EVENT:
            data = os.read(pipe, 1 << 20) if select.select([pipe], [], [], patience)[0] else b""
            if not data:
                return
            *lines, unread = (unread + data).split(b"\n")
            for line in filter(None, lines):
                with suppress(ValueError, RecursionError, CannotRun):
                    yield schema.load(Event, json.loads(line), "event")
