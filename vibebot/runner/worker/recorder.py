"""Turns what a test runner sees into events."""

# vibebot: noqa: untested-module (it runs, and is tested, in a child process)

import faulthandler
import json
import os
import signal
import sys
import traceback
from collections.abc import Iterator, Sequence
from dataclasses import replace
from subprocess import CalledProcessError
from typing import Literal, Optional, TypeVar

from . import origins
from .audit import Audit
from .tracing import Tracer
from .wire import Event, Frame, Imports, Lines, Request, Result, Setup, encode, file_of

T = TypeVar("T")

STACK_SIGNAL = signal.SIGUSR2
_FRAMES_KEPT = 30
_TEXT_KEPT = 3000


class Recorder:
    def __init__(self, setup: Setup, request: Request, audit: Audit, events: int, sink: int):
        self.copy = setup.copy
        self.files = list(dict.fromkeys(map(file_of, request.targets)))
        self._setup, self._request, self._audit = setup, request, audit
        self._pid, self._events = os.getpid(), events
        self._unfinished: list[str] = self.files
        self._loaded: dict[str, set[int]] = {}
        self._tracer = Tracer(setup.copy, tuple(request.trace))
        self._tracer.take()
        # faulthandler prints the stack even from a loop in C, where no Python handler would run.
        signal.signal(STACK_SIGNAL, self._stop)
        faulthandler.register(STACK_SIGNAL, sink, all_threads=False, chain=True)
        faulthandler.enable(sink, all_threads=False)

    def relative(self, file: object) -> str:
        return os.path.relpath(str(file), self.copy)

    def loading(self, file: str) -> None:
        self._unfinished = [file]
        self._send(Event(loading=file))

    def choose(self, found: "Sequence[tuple[str, T]]") -> "list[tuple[str, T]]":
        """The requested ones among the (id, test) pairs, in the order of the request."""
        places = {target: n for n, target in reversed(list(enumerate(self._request.targets)))}
        skip = set(self._request.skip)
        ranked = [(places.get(id, places.get(file_of(id))), id, test) for id, test in found]
        wanted = [(n, id, test) for n, id, test in ranked if n is not None and id not in skip]
        return [(id, test) for _, id, test in sorted(wanted, key=lambda entry: entry[0])]

    def plan(self, tests: Sequence[str]) -> None:
        self._unfinished = []
        self._send(Event(plan=tuple(tests)))

    def start(self, test: str) -> None:
        self._unfinished = [test]
        self._audit.refused = ""
        self._keep_loaded()

    def finish(self, test: str, status: Literal["passed", "skipped"]) -> None:
        self.report(Result(test, status))

    def fail(self, test: str, line: int, error: BaseException, printed: str = "") -> None:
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
            summary=" ".join(summary.strip().split("\n\n")[0].split())[:300],
            output="\n".join([*shown, said, printed[-_TEXT_KEPT:]]).strip(),
            frames=tuple(Frame(self.relative(f.filename), f.lineno or 1) for f in frames),
            missing=_missing_module(error),
        )
        self.report(result)

    def report(self, result: Result) -> None:
        executed = self._tracer.take() if "::" in result.test else self._keep_loaded()
        self._unfinished = []
        self._send(Event(result=replace(result, executed=executed, refused=self._audit.refused)))

    def answer(self, value: object) -> None:
        self._send(Event(answer=json.dumps(value)))

    def abort(self, error: BaseException) -> None:
        """The runner itself gave up, so whatever it was working on has failed."""
        for test in self._unfinished:
            self.fail(test, 1, error)

    def close(self, running: Optional[Lines] = None) -> None:
        loaded = self._keep_loaded()
        sys.settrace(None)
        outside = origins.outside(self._setup)
        if self._audit.strayed:
            outside[""] = self._audit.strayed
        self._send(Event(imports=Imports(loaded, running or {}, outside)))

    def _stop(self, *_: object) -> None:
        self.close(self._tracer.take())
        os._exit(1)

    def _keep_loaded(self) -> Lines:
        for path, lines in self._tracer.take().items():
            self._loaded.setdefault(path, set()).update(lines)
        return {path: tuple(lines) for path, lines in self._loaded.items()}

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
