"""Import the changed modules, and then let their frameworks check themselves."""

# vibebot: noqa: untested-module (it runs, and is tested, in a child process)

import signal
import sys
import time
from dataclasses import asdict
from typing import Any

from .frameworks import framework
from .loads import Job, Target
from .session import Session

_TICK = 0.25
_PATIENCE = 3


class OutOfTime(BaseException):
    """Not an Exception, which the code under review might catch."""


def run(fields: dict[str, Any]) -> dict[str, Any]:
    for name in ("targets", "companions"):
        fields[name] = [Target(**target) for target in fields[name]]
    session = Session(Job(**fields))
    sys.argv[1:] = []
    if sys.platform != "win32":
        signal.signal(signal.SIGALRM, _Clock(session.job.seconds).tick)
        signal.setitimer(signal.ITIMER_REAL, _TICK, _TICK)
    try:
        _load_and_ask(session)
    finally:
        if sys.platform != "win32":
            signal.setitimer(signal.ITIMER_REAL, 0)
    return asdict(session.reply)


def _load_and_ask(session: Session) -> None:
    frameworks = {name: framework(name) for name in session.job.frameworks}
    starts = (each.start for each in frameworks.values() if hasattr(each, "start"))
    if not all(session.attempt("", start) for start in starts):
        return
    for target in session.job.targets:
        session.load(target)
    for name, each in frameworks.items():
        try:
            session.reply.problems[name] = tuple(each.check(session))
        except BaseException as error:
            session.reply.unasked[name] = session.describe(error)


class _Clock:
    """Stops a module that only waits, and after the deadline each module in its turn."""

    def __init__(self, seconds: float) -> None:
        self._deadline, self._used, self._idle = time.monotonic() + seconds, 0.0, 0.0

    def tick(self, *_: object) -> None:
        before, self._used = self._used, time.process_time()
        self._idle = self._idle + _TICK if self._used - before < _TICK / 100 else 0
        if self._idle >= _PATIENCE or time.monotonic() > self._deadline:
            self._idle = 0
            raise OutOfTime("it took too long")
