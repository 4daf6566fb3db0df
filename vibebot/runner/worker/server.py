"""A warm process that forks once for each run, and never imports the project's code itself."""

# vibebot: noqa: untested-module (it runs, and is tested, in a child process)

import gc
import json
import math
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

from . import imports, network
from .reaping import adopt_orphans, end_tree
from .recorder import DEADLINE_SIGNAL, STACK_SIGNAL, Recorder
from .wire import CRASHED, Event, Exit, Plan, Setup, encode

OUTPUT_KEPT = 16_000
# vibebot: noqa: hard-coded-path
_SHARED_FOLDERS = ("/tmp", "/var/tmp", "/run", "/dev/shm")
_STACK_SECONDS = 0.5
# A test that is killed leaves its rows behind on a server.
_TEARDOWN_SECONDS = 5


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
    imports.preload(setup)
    gc.freeze()  # Or each fork would copy and sweep all that was preloaded.
    for message in messages:
        plan = Plan(**message)
        (output, sink), (pulses, pulse) = os.pipe(), os.pipe()
        before, entries = network.failures(setup), _shared_entries(setup)
        child = os.fork()
        if not child:
            os.close(requests.fileno())
            _run(setup, plan, events, sink, pulse)
        os.close(sink)
        has_servers = setup.ports or setup.sockets or setup.network == "open"
        watched = _Child(child, output, pulses, requests.fileno())
        ended = watched.supervise(plan, _TEARDOWN_SECONDS if has_servers else _STACK_SECONDS)
        for pipe in (output, pulses, pulse):
            os.close(pipe)
        knocked, offline = (now > then for now, then in zip(network.failures(setup), before))
        ended = replace(ended, knocked=knocked, offline=offline)
        ended = replace(ended, littered=bool(_shared_entries(setup) - entries))
        with open(events, "wb", closefd=False) as stream:
            stream.write(encode(Event(exit=ended)))


def _shared_entries(setup: Setup) -> "set[str]":
    folders = (path for path in setup.writable if path in _SHARED_FOLDERS and os.path.isdir(path))
    return {os.path.join(folder, name) for folder in folders for name in os.listdir(folder)}


def _run(setup: Setup, plan: Plan, events: int, sink: int, pulse: int) -> NoReturn:
    status = 127 if plan.command else CRASHED
    try:
        os.setsid()
        os.dup2(sink, 1)
        os.dup2(sink, 2)
        os.chdir(os.path.join(setup.copy, plan.home))
        imports.prefer_copy(setup, plan.home)
        if plan.command:
            signal.signal(signal.SIGINT, signal.SIG_DFL)
            os.execvp(plan.command[0], list(plan.command))
        recorder = Recorder(setup, plan, events, pulse)
        recorder.answer_signals(sink)
        if plan.call:
            if plan.django_settings:
                os.environ.setdefault("DJANGO_SETTINGS_MODULE", plan.django_settings)
            module = import_module(plan.call, __package__)
            recorder.send(Event(answer=json.dumps(module.run(json.loads(plan.argument)))))
        else:
            status = _run_tests(plan, recorder)
        recorder.close()
    except BaseException:
        traceback.print_exc()
    finally:
        with suppress(Exception):
            sys.stdout.flush()
            sys.stderr.flush()
        os._exit(status)


def _run_tests(plan: Plan, recorder: Recorder) -> int:
    """Run the plan with Django's runner, pytest or unittest, and return the exit status."""
    has_pytest = find_spec("pytest")
    if plan.manage and (plan.prefers_django or not has_pytest):
        from .with_django import run
    elif has_pytest:
        from .with_pytest import run
    else:
        from .with_unittest import run
    recorder.send(Event(runner=run.__module__.rpartition("_")[2]))
    if plan.compare:
        from .comparing import Comparer

        Comparer(plan.compare, recorder).watch()
    try:
        return run(plan, recorder)
    except BaseException as error:
        recorder.abort(error)
        if isinstance(error, SystemExit) and isinstance(error.code or 0, int):
            return int(error.code or 0)
        traceback.print_exc()
        return CRASHED


class _Child:
    """The forked process of one run. Only the end of its output is kept."""

    def __init__(self, pid: int, output: int, pulses: int, requests: int) -> None:
        self._pid, self._output, self._pulses, self._requests = pid, output, pulses, requests
        self._kept, self._is_closed, self._last_pulse = b"", False, time.time()

    def supervise(self, plan: Plan, teardown: float) -> Exit:
        """Wait until it exits, stalls or meets the deadline, then end all that it started."""
        deadline = plan.deadline or math.inf
        status = self._wait(deadline, plan.timeout)
        silence = time.time() - self._last_pulse
        overdue = status is None and time.time() >= deadline
        timed_out = status is None and not overdue
        if overdue and plan.command:
            with suppress(ProcessLookupError):
                os.killpg(self._pid, signal.SIGINT)
        elif status is None:
            os.kill(self._pid, DEADLINE_SIGNAL if overdue else STACK_SIGNAL)
        if status is None:
            status = self._wait(time.time() + (teardown if overdue else _STACK_SECONDS), math.inf)
        end_tree(self._pid)
        while select.select([self._output], [], [], 0)[0] and self._read():
            pass
        status, output = -signal.SIGKILL if status is None else status, self._kept
        return Exit(
            status, timed_out, output.decode(errors="replace"), overdue=overdue, silence=silence
        )

    def _wait(self, deadline: float, patience: float) -> Optional[int]:
        """The exit status, or None if the child is still running."""
        while time.time() < min(deadline, self._last_pulse + patience):
            exited, status = os.waitpid(self._pid, os.WNOHANG)
            if exited:
                return os.waitstatus_to_exitcode(status)
            # The output closes just before the child exits, unless a grandchild holds it open.
            output, pause = ([], 0.001) if self._is_closed else ([self._output], 0.05)
            ready = select.select([self._requests, self._pulses, *output], [], [], pause)[0]
            if self._requests in ready:
                break
            if self._pulses in ready:
                os.read(self._pulses, 1 << 16)
                self._last_pulse = time.time()
            if self._output in ready:
                self._read()
        return None

    def _read(self) -> bool:
        data = os.read(self._output, 1 << 16)
        self._kept, self._is_closed = (self._kept + data)[-OUTPUT_KEPT:], not data
        return bool(data)
