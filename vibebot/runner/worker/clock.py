"""The time limit on loading. It is kept inside the process, so what was learnt is not lost."""

# vibebot: noqa: untested-module (it runs, and is tested, in a child process)

import signal
import sys
import time

_TICK = 0.25
_PATIENCE = 3


class OutOfTime(BaseException):
    """Not an Exception, which the code under review might catch."""


class Clock:
    """Interrupts code that only waits, and whatever is running when the time is up."""

    def __init__(self, seconds: float) -> None:
        self._deadline, self._used, self._idle = time.monotonic() + seconds, 0.0, 0.0
        if sys.platform != "win32":
            signal.signal(signal.SIGALRM, self._tick)
            signal.setitimer(signal.ITIMER_REAL, _TICK, _TICK)

    def stop(self) -> None:
        if sys.platform != "win32":
            signal.setitimer(signal.ITIMER_REAL, 0)

    def check(self) -> None:
        if time.monotonic() > self._deadline:
            self.stop()
            raise OutOfTime("it took too long")

    def _tick(self, *_: object) -> None:
        self.check()
        before, self._used = self._used, time.process_time()
        self._idle = self._idle + _TICK if self._used - before < _TICK / 100 else 0
        if self._idle >= _PATIENCE:
            self._idle = 0
            raise OutOfTime("it waits for something")
