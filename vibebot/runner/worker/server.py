"""A warm process that forks once for each run, and never imports the project's code itself."""

# vibebot: noqa: untested-module (it runs, and is tested, in a child process)

import gc
import json
import os
import select
import signal
import sys
import time
import traceback
from contextlib import suppress
from dataclasses import replace
from importlib import import_module
from importlib.util import find_spec
from typing import NoReturn, Optional

from . import network, origins
from .reaping import adopt_orphans, end_tree
from .recorder import STACK_SIGNAL, Recorder
from .wire import Event, Exit, Request, Setup, encode

OUTPUT_KEPT = 16_000
_STACK_SECONDS = 0.5


def serve() -> None:
    """Read the setup and then requests from stdin, and write events to stdout."""
    requests, events = os.fdopen(os.dup(0), "rb"), os.dup(1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    messages = (json.loads(line) for line in requests if line.strip())
    setup = Setup(**next(messages))
    adopt_orphans()
    if setup.relay >= 0:
        network.hand_out_listeners(setup.ports, setup.relay)
    origins.preload(setup)
    gc.freeze()  # Or each fork would copy and sweep all that was preloaded.
    for message in messages:
        request = Request(**message)
        output, sink = os.pipe()
        before = network.failures(setup)
        child = os.fork()
        if not child:
            os.close(requests.fileno())
            _run(setup, request, events, sink)
        os.close(sink)
        ended = _supervise(child, output, requests.fileno(), request.timeout)
        os.close(output)
        knocked, offline = (now > then for now, then in zip(network.failures(setup), before))
        ended = replace(ended, knocked=knocked, offline=offline)
        with open(events, "wb", closefd=False) as stream:
            stream.write(encode(Event(exit=ended)))


def _run(setup: Setup, request: Request, events: int, sink: int) -> NoReturn:
    try:
        os.setsid()
        os.dup2(sink, 1)
        os.dup2(sink, 2)
        os.chdir(os.path.join(setup.copy, request.home))
        origins.prefer_copy(setup, request.home)
        if request.command:
            os.execvp(request.command[0], list(request.command))
        recorder = Recorder(setup, request, events, sink)
        if request.call:
            if request.django_settings:
                os.environ.setdefault("DJANGO_SETTINGS_MODULE", request.django_settings)
            module = import_module(request.call, __package__)
            recorder.answer(module.run(json.loads(request.argument)))
        else:
            _run_tests(request, recorder)
        recorder.close()
    except BaseException:
        traceback.print_exc()
    finally:
        with suppress(Exception):
            sys.stdout.flush()
            sys.stderr.flush()
        os._exit(127 if request.command else 0)


def _run_tests(request: Request, recorder: Recorder) -> None:
    has_pytest = find_spec("pytest")
    if request.manage and (request.prefers_django or not has_pytest):
        from .with_django import run
    elif has_pytest:
        from .with_pytest import run
    else:
        from .with_unittest import run
    if request.compare:
        from .comparing import Comparer

        Comparer(request.compare, recorder.copy, recorder.current, recorder.compared).watch()
    try:
        run(request, recorder)
    except BaseException as error:
        recorder.abort(error)


def _supervise(child: int, output: int, requests: int, timeout: float) -> Exit:
    """Keep the end of the child's output until it exits, runs out of time or is not wanted."""
    tail = _Tail(output)
    status = _wait(child, tail, requests, timeout)
    timed_out = status is None
    if timed_out:
        os.kill(child, STACK_SIGNAL)
        status = _wait(child, tail, requests, _STACK_SECONDS)
    end_tree(child)
    while select.select([output], [], [], 0)[0] and tail.read():
        pass
    return Exit(-signal.SIGKILL if status is None else status, timed_out, tail.text())


def _wait(child: int, tail: "_Tail", requests: int, seconds: float) -> Optional[int]:
    """The exit status, or None if the child is still running."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        exited, status = os.waitpid(child, os.WNOHANG)
        if exited:
            return os.waitstatus_to_exitcode(status)
        # The output closes just before the child exits, unless a grandchild holds it open.
        watched, pause = ([requests], 0.001) if tail.closed else ([requests, tail.pipe], 0.1)
        ready = select.select(watched, [], [], pause)[0]
        if requests in ready:
            break
        if ready:
            tail.read()
    return None


class _Tail:
    def __init__(self, pipe: int) -> None:
        self.pipe, self.closed = pipe, False
        self._kept = b""

    def read(self) -> bool:
        data = os.read(self.pipe, 1 << 16)
        self._kept = (self._kept + data)[-OUTPUT_KEPT:]
        self.closed = not data
        return bool(data)

    def text(self) -> str:
        return self._kept.decode(errors="replace")
