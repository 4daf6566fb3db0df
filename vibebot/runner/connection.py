"""vibebot's end of the conversation with a sandboxed test process."""

import errno
import json
import os
import select
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from vibebot import schema
from vibebot.errors import CannotRun
from vibebot.runner.sandbox.isolation import Confined
from vibebot.runner.worker.wire import Call, Event, Exit, Imports, Request, Result, Setup, encode

_INSIDE = Path(__file__).with_name("worker") / "__init__.py"
_START_SECONDS = 30
_LONGEST_EVENT = 64_000_000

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


@dataclass
class Transcript:
    """What one request brought. It is `parallel` if xdist's workers ran the tests."""

    results: dict[str, Result] = field(default_factory=dict)
    calls: list[Call] = field(default_factory=list)
    loading: str | None = None
    answer: str = ""
    plan: tuple[str, ...] | None = None
    imports: Imports = field(default_factory=Imports)
    exit: Exit = field(default_factory=lambda: Exit(0, False, ""))
    runner: str = ""
    parallel: bool = False


# Told of each result as it comes, with how many tests are done, and of how many.
Watcher = Callable[[Result, int, int], None]


class Worker:
    def __init__(self, confined: Confined, setup: Setup, log: Path) -> None:
        self._confined, self._log = confined, log
        assert confined.process.stdout
        if sys.platform == "linux":  # Events wait here while the scan runs.
            import fcntl

            with suppress(OSError):
                fcntl.fcntl(confined.process.stdout, fcntl.F_SETPIPE_SZ, 1 << 20)
        self.send(setup)

    def close(self) -> None:
        self._confined.close()

    def send(self, message: Setup | Request) -> None:
        assert self._confined.process.stdin
        data = encode(message)
        with suppress(BrokenPipeError):
            while data:
                data = data[os.write(self._confined.process.stdin.fileno(), data) :]

    def receive(self, request: Request, watcher: Watcher) -> Transcript:
        """The answer to the `request` that was sent last."""
        seen = Transcript()
        for event in self._events(request.timeout + _START_SECONDS):
            if event.exit:
                seen.exit = self._with_refusals(event.exit)
                return seen
            if event.imports:
                seen.imports = _joined(seen.imports, event.imports)
            if event.result and event.result.test not in seen.results:
                seen.results[event.result.test] = event.result
                done = len(seen.results)
                watcher(event.result, done, max(done, len(seen.plan or ())))
            seen.calls += [event.call] if event.call else []
            seen.answer = event.answer or seen.answer
            seen.loading = event.loading or seen.loading
            seen.plan = seen.plan if event.plan is None else event.plan
            seen.runner = seen.runner or event.runner
            seen.parallel |= event.parallel
        said = self._log.read_text(errors="replace").strip().splitlines()
        raise WorkerLost(said[-1][:200] if said else "it stopped without a word")

    def _with_refusals(self, ended: Exit) -> Exit:
        errors = self._confined.refusals()
        return replace(
            ended,
            knocked=ended.knocked or errno.ECONNREFUSED in errors,
            offline=ended.offline or errno.ENETUNREACH in errors,
        )

    def _events(self, patience: float) -> Iterator[Event]:
        """Tests can write to this pipe too, so nothing in it is trusted to be well formed."""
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


def _joined(first: Imports, last: Imports) -> Imports:
    """Each of xdist's workers sends its own."""
    paths = {*first.loaded, *last.loaded}
    loaded = {path: (*first.loaded.get(path, ()), *last.loaded.get(path, ())) for path in paths}
    outside = {**last.outside, **first.outside}
    return replace(last, loaded=loaded, outside=outside, slowed=first.slowed or last.slowed)
