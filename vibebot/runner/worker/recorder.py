"""Turns what a test runner sees into events."""

# vibebot: noqa: untested-module (it runs, and is tested, in a child process)

import faulthandler
import os
import re
import signal
import sys
import time
import traceback
from collections.abc import Iterator, Sequence
from dataclasses import replace
from subprocess import CalledProcessError
from typing import Literal, Optional, TypeVar

from . import imports
from .allowance import Allowance
from .audit import Audit
from .bytecode import borrow
from .observer import Observer
from .scouting import Scout
from .tracing import Tracer
from .wire import (
    Event,
    Lines,
    Needs,
    Place,
    Plan,
    Result,
    Setup,
    Summary,
    encode,
    file_of,
    function_of,
)

T = TypeVar("T")

STACK_SIGNAL, DEADLINE_SIGNAL = signal.SIGUSR2, signal.SIGXCPU
_FRAMES_KEPT = 30
_TEXT_KEPT = 3000
_PARAGRAPH = re.compile(r"\n *\n")
# Spaces within a line are kept: they may be all that tells two values apart.
_LINE_BREAK = re.compile(r"(?<!\s)\s*\n\s*")


class Recorder:
    """Sends events to `events`, and a sign of life to `pulse`. A scout sets `should_stop`."""

    def __init__(self, setup: Setup, plan: Plan, events: int, pulse: int = -1):
        self.copy, self.setup, self._plan = setup.copy, setup, plan
        self.files = list(dict.fromkeys(map(file_of, plan.targets)))
        self.worker, self.should_stop = "", False
        self._observer = Observer(setup.copy)
        self._audit = Audit(setup, self._observer)
        if plan.watch:
            self._observer.watch()
        self._needs_by_summary: dict[str, Needs] = {}
        self._temp = os.environ["TMPDIR"]
        self._positions: dict[str, str] = {}
        self._pid, self._events, self._pulse = os.getpid(), events, pulse
        self._unfinished: list[str] = self.files
        self._loaded: dict[str, set[int]] = {}
        self._started, self._is_closed = _clock(), False
        self._scout = Scout(plan) if plan.scout else None
        self.tracer, self.allowance = Tracer(setup.copy, plan), Allowance(plan)
        # Imports are slow to trace, and tell a scout little.
        if plan.trace or not plan.scout:
            self.tracer.start()

    def answer_signals(self, sink: int) -> None:
        # faulthandler prints the stack even from a loop in C, where no Python handler would run.
        signal.signal(STACK_SIGNAL, self._stop)
        faulthandler.register(STACK_SIGNAL, sink, all_threads=False, chain=True)
        faulthandler.enable(sink, all_threads=False)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        signal.signal(DEADLINE_SIGNAL, self._interrupt)

    def relative(self, file: object) -> str:
        return os.path.relpath(str(file), self.copy)

    def loading(self, file: str, maker: str = "") -> None:
        """Report that `file` is being imported. `maker` is for `borrow`, if pytest compiles it."""
        if maker:
            borrow(os.path.join(self.copy, file), self.setup, maker)
        self._unfinished = [file]
        self.send(Event(loading=file))

    def loaded(self) -> None:
        """Mark the end of loading. An error before the first test now counts for every file."""
        self._unfinished = self.files

    def name(self, test: str, position: int) -> str:
        """The id to report `test` by: without temporary paths, or by `position` if its ids vary."""
        function, bracket, _ = test.partition("::")[2].partition("[")
        if not bracket:
            return test
        function = f"{file_of(test)}::{function}"
        numbered = f"{function}[#{position}]"
        for folder in (self.copy + os.sep, self.copy, self._temp):
            test = test.replace(folder, "")
        self._positions[test] = numbered
        return numbered if function in self._plan.by_position else test

    def choose(self, found: "Sequence[tuple[str, T]]") -> "list[tuple[str, T]]":
        """Filter the (id, test) pairs down to what the plan asks for, and put them in its order."""
        plan, skip = self._plan, set(self._plan.skip)
        places = {target: n for n, target in reversed(list(enumerate(plan.targets)))}

        def is_wanted(id: str) -> bool:
            is_skipped = id in skip or (self._scout and function_of(id) in skip)
            return not is_skipped and (plan.whole or _rank(id, places) is not None)

        wanted = [entry for entry in found if is_wanted(entry[0])]
        if plan.in_order:
            wanted.sort(key=lambda entry: _rank(entry[0], places) or 0)
        if plan.until:
            ends = set(plan.until)
            del wanted[max((n for n, (id, _) in enumerate(wanted, 1) if id in ends), default=0) :]
        return self._scout.order(wanted) if self._scout else wanted

    def begin(self, tests: Sequence[str]) -> None:
        self._unfinished = []
        self.tracer.start()
        self.send(Event(collected=tuple(tests)))

    def hand_over(self) -> None:
        """Report that xdist's workers take over, each with a recorder of its own."""
        self._unfinished = []
        self.tracer.stop()
        self.send(Event(parallel=True))

    def start(self, test: str) -> None:
        self._unfinished, self._started = [test], _clock()
        self._observer.start_test()
        self._keep_loaded(self.tracer.take()[0])

    def finish(
        self, test: str, status: Literal["passed", "skipped"], why: str = "", printed: str = ""
    ) -> None:
        self.report(Result(test, status, summary=why[:300], output=printed[-_TEXT_KEPT:]))

    def fail(
        self, test: str, line: int, error: BaseException, printed: str = "", parameters: str = ""
    ) -> None:
        if isinstance(error, CalledProcessError) and error.stderr:
            printed += os.fsdecode(error.stderr)
        frames = list(self._frames(error))[-_FRAMES_KEPT:]
        said = "".join(traceback.format_exception_only(type(error), error))
        said = said.replace(self.copy + os.sep, "")[:_TEXT_KEPT]
        shown = (
            f"{self.relative(f.filename)}:{f.lineno} in {f.name}\n    {f.line}" for f in frames
        )
        summary = f"{type(error).__name__}: {error.msg}" if isinstance(error, SyntaxError) else said
        result = Result(
            test,
            "failed",
            line,
            summary=_LINE_BREAK.sub(" ", _PARAGRAPH.split(summary.strip())[0])[:300],
            output="\n".join([*shown, said, printed[-_TEXT_KEPT:]]).strip(),
            frames=tuple(Place(self.relative(f.filename), f.lineno or 1) for f in frames),
            missing=_missing_module(error),
            parameters=parameters,
        )
        self.report(result, self._library_errors(error))

    def report(self, result: Result, errors: str = "") -> None:
        is_test = "::" in result.test
        executed, footprint = self.tracer.take() if is_test else (self._all_loaded(), "")
        needs, chance = self._observer.take(errors, result.output)
        if result.status == "failed" and not (needs.refused or needs.ports or needs.files):
            # A shared fixture fails once, and its error is raised again for every later test.
            needs = self._needs_by_summary.get(result.summary, needs)
        if result.status == "failed" and not result.summary.startswith("AssertionError"):
            self._needs_by_summary[result.summary] = needs
        self._unfinished = []
        result = replace(
            result,
            output=result.output if result.status == "failed" else "",
            executed=executed,
            footprint=footprint,
            needs=needs,
            used_chance=chance,
            position=self._positions.get(result.test, ""),
            seconds=round(_clock() - self._started, 4) if is_test else 0,
            worker=self.worker,
        )
        self.send(Event(result=result))
        self.allowance.charge(result)
        if self._scout and is_test and self._scout.has_seen_enough(result):
            self.should_stop = True

    def current(self) -> str:
        """The test that is running, or the file that is loading."""
        return next(iter(self._unfinished), "")

    def abort(self, error: BaseException) -> None:
        """The runner itself gave up, so whatever it was working on has failed."""
        for test in self._unfinished:
            self.fail(test, 1, error)

    def close(self, running: Optional[Lines] = None) -> None:
        loaded, tracer = self._all_loaded(), self.tracer
        tracer.stop()
        outside = imports.outside(self.setup)
        if self._audit.strayed:
            outside[""] = self._audit.strayed
        raised = {path: tuple(lines) for path, lines in tracer.raised.items()}
        needs, ending = (
            self._observer.take()[0],
            (tracer.is_slow, self.should_stop, running is None),
        )
        self.send(Event(summary=Summary(loaded, running or {}, outside, needs, raised, *ending)))
        self._is_closed = True

    def send(self, event: Event) -> None:
        self.write(encode(event))

    def write(self, data: bytes) -> None:
        """Send `data` by bare system calls: a test may have replaced `open`. A fork exits here."""
        if _getpid() != self._pid:
            os._exit(0)
        while data and not self._is_closed:
            data = data[_write(self._events, data) :]
        if self._pulse >= 0:
            _write(self._pulse, b".")

    def _stop(self, *_: object) -> None:
        self.close(self.tracer.take()[0])
        os._exit(1)

    def _interrupt(self, *_: object) -> None:
        """At the deadline: send the summary, and let the runner tear its fixtures down unheard."""
        self.should_stop = True
        self.close(self.tracer.take()[0])
        raise KeyboardInterrupt

    def _keep_loaded(self, ran: Lines) -> None:
        for path, lines in ran.items():
            self._loaded.setdefault(path, set()).update(lines)

    def _all_loaded(self) -> Lines:
        self._keep_loaded(self.tracer.take()[0])
        return {path: tuple(lines) for path, lines in self._loaded.items()}

    def _library_errors(self, error: BaseException) -> str:
        """The text of libraries' exceptions behind `error`: all that shows of a C driver."""
        said = []
        for link in _chain(error):
            module = sys.modules.get(type(link).__module__)
            if "-packages" in (getattr(module, "__file__", None) or ""):
                said.append(" ".join(traceback.format_exception_only(type(link), link)))
        return "".join(said)[:_TEXT_KEPT]

    def _frames(self, error: BaseException) -> Iterator[traceback.FrameSummary]:
        frames = list(traceback.extract_tb(error.__traceback__))
        if isinstance(error, SyntaxError) and error.filename:
            frames.append(traceback.FrameSummary(error.filename, error.lineno, "<module>"))
        return (frame for frame in frames if frame.filename.startswith(self.copy + os.sep))


_getpid, _write = os.getpid, os.write
# In a tuple, where the libraries that freeze time do not look.
_CLOCKS = (time.monotonic,)


def _clock() -> float:
    return _CLOCKS[0]()


def _rank(test: str, targets: "dict[str, int]") -> Optional[int]:
    """The position of the target that covers `test`: itself, its function or its file. Or None."""
    names = (test, test.partition("[")[0], file_of(test))
    return next((targets[name] for name in names if name in targets), None)


def _missing_module(error: BaseException) -> str:
    """The module whose absence caused `error`, even if a library re-raised that; or ""."""
    for link in _chain(error):
        if isinstance(link, ModuleNotFoundError) and link.name:
            return link.name
        if not (link.__cause__ or isinstance(link, ImportError)):
            break
    return ""


def _chain(error: Optional[BaseException]) -> "list[BaseException]":
    links: list[BaseException] = []
    while error is not None and error not in links:
        links.append(error)
        error = error.__cause__ or error.__context__
    return links
