"""Turns what a test runner sees into events."""

# vibebot: noqa: untested-module (it runs, and is tested, in a child process)

import faulthandler
import json
import os
import re
import signal
import sys
import traceback
from collections.abc import Iterator, Sequence
from dataclasses import replace
from subprocess import CalledProcessError
from typing import Literal, Optional, TypeVar

from . import origins
from .audit import Audit
from .bytecode import borrow
from .footprints import Footprints
from .observer import Observer
from .wire import Call, Event, Frame, Imports, Lines, Needs, Request, Result, Setup, encode, file_of

T = TypeVar("T")

STACK_SIGNAL = signal.SIGUSR2
_FRAMES_KEPT = 30
_TEXT_KEPT = 3000
# Spaces within a line are kept: they may be all that tells two values apart.
_LINE_BREAK = re.compile(r"(?<!\s)\s*\n\s*")


class Recorder:
    def __init__(self, setup: Setup, request: Request, events: int, sink: int):
        self.copy = setup.copy
        self.files = list(dict.fromkeys(map(file_of, request.targets)))
        self._setup, self._request = setup, request
        self._observer = Observer(setup.copy)
        self._audit = Audit(setup, self._observer)
        if request.watch:
            self._observer.watch()
        self._needs_by_summary: dict[str, Needs] = {}
        self._temp = os.environ["TMPDIR"]
        self._positions: dict[str, str] = {}
        self._pid, self._events = os.getpid(), events
        self._unfinished: list[str] = self.files
        self._loaded: dict[str, set[int]] = {}
        self._tracer = Footprints(setup.copy, request)
        # faulthandler prints the stack even from a loop in C, where no Python handler would run.
        signal.signal(STACK_SIGNAL, self._stop)
        faulthandler.register(STACK_SIGNAL, sink, all_threads=False, chain=True)
        faulthandler.enable(sink, all_threads=False)

    def relative(self, file: object) -> str:
        return os.path.relpath(str(file), self.copy)

    def loading(self, file: str, maker: str = "") -> None:
        """`maker` is for `borrow`, where the test runner does the compiling."""
        if maker:
            borrow(os.path.join(self.copy, file), self._setup, maker)
        self._unfinished = [file]
        self._send(Event(loading=file))

    def loaded(self) -> None:
        """Whatever goes wrong from now until the first test, it does for every file."""
        self._unfinished = self.files

    def name(self, test: str, position: int) -> str:
        """The id of a function's case, which is made to be the same in every run."""
        function, bracket, _ = test.partition("::")[2].partition("[")
        if not bracket:
            return test
        function = f"{file_of(test)}::{function}"
        numbered = f"{function}[#{position}]"
        for folder in (self.copy + os.sep, self.copy, self._temp):
            test = test.replace(folder, "")
        self._positions[test] = numbered
        return numbered if function in self._request.by_position else test

    def choose(self, found: "Sequence[tuple[str, T]]") -> "list[tuple[str, T]]":
        """The requested ones among the (id, test) pairs."""
        places = {target: n for n, target in reversed(list(enumerate(self._request.targets)))}
        skip = set(self._request.skip)
        ranked = [(_rank(id, places), id, test) for id, test in found]
        wanted = [(n, id, test) for n, id, test in ranked if n is not None and id not in skip]
        if self._request.in_order:
            wanted.sort(key=lambda entry: entry[0])
        return [(id, test) for _, id, test in wanted]

    def plan(self, tests: Sequence[str]) -> None:
        self._unfinished = []
        self._tracer.note_state()  # unittest sets a class up before its first test starts.
        self._send(Event(plan=tuple(tests)))

    def start(self, test: str) -> None:
        self._unfinished = [test]
        self._observer.start_test()
        self._keep_loaded(self._tracer.before_test())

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
            summary=_LINE_BREAK.sub(" ", summary.strip().split("\n\n")[0])[:300],
            output="\n".join([*shown, said, printed[-_TEXT_KEPT:]]).strip(),
            frames=tuple(Frame(self.relative(f.filename), f.lineno or 1) for f in frames),
            missing=_missing_module(error),
            parameters=parameters,
        )
        self.report(result, self._library_errors(error))

    def report(self, result: Result, errors: str = "") -> None:
        is_test = "::" in result.test
        executed, footprint = self._tracer.after_test() if is_test else (self._all_loaded(), "")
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
        )
        self._send(Event(result=result))

    def answer(self, value: object) -> None:
        self._send(Event(answer=json.dumps(value)))

    def current(self) -> str:
        """The test that is running, or the file that is loading."""
        return next(iter(self._unfinished), "")

    def compared(self, call: Call) -> None:
        self._send(Event(call=call))

    def abort(self, error: BaseException) -> None:
        """The runner itself gave up, so whatever it was working on has failed."""
        for test in self._unfinished:
            self.fail(test, 1, error)

    def close(self, running: Optional[Lines] = None) -> None:
        loaded, sharing = self._all_loaded(), self._tracer.close()
        outside = origins.outside(self._setup)
        if self._audit.strayed:
            outside[""] = self._audit.strayed
        needs = self._observer.take()[0]
        self._send(Event(imports=Imports(loaded, running or {}, outside, needs, sharing)))

    def _stop(self, *_: object) -> None:
        self.close(self._tracer.after_test()[0])
        os._exit(1)

    def _keep_loaded(self, ran: Lines) -> None:
        for path, lines in ran.items():
            self._loaded.setdefault(path, set()).update(lines)

    def _all_loaded(self) -> Lines:
        self._keep_loaded(self._tracer.outside_tests())
        return {path: tuple(lines) for path, lines in self._loaded.items()}

    def _library_errors(self, error: BaseException) -> str:
        """A driver written in C passes no audit hook, so its own exception is all there is."""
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

    def _send(self, event: Event) -> None:
        """By bare system calls: the test may have replaced `open`, or forked and run on."""
        if _getpid() != self._pid:
            os._exit(0)
        data = encode(event)
        while data:
            data = data[_write(self._events, data) :]


_getpid, _write = os.getpid, os.write


def _rank(test: str, targets: "dict[str, int]") -> Optional[int]:
    """A target is a test, a function with all its cases, or a file."""
    names = (test, test.partition("[")[0], file_of(test))
    return next((targets[name] for name in names if name in targets), None)


def _missing_module(error: BaseException) -> str:
    """Libraries often re-raise a missing dependency as an error of their own."""
    seen: list[BaseException] = []
    link: Optional[BaseException] = error
    while link is not None and link not in seen:
        if isinstance(link, ModuleNotFoundError) and link.name:
            return link.name
        seen.append(link)
        link = link.__cause__ or (link.__context__ if isinstance(link, ImportError) else None)
    return ""


def _chain(error: Optional[BaseException]) -> "list[BaseException]":
    links: list[BaseException] = []
    while error is not None and error not in links:
        links.append(error)
        error = error.__cause__ or error.__context__
    return links
