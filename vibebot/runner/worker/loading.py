"""Import the changed modules, and then let their frameworks check themselves."""

# vibebot: noqa: untested-module (it runs, and is tested, in a child process)

import signal
import sys
from dataclasses import asdict
from typing import Any, NoReturn

from .frameworks import framework
from .loads import Job, Target
from .session import Session


class OutOfTime(BaseException):
    """Not an Exception, which the code under review might catch."""


def run(fields: dict[str, Any]) -> dict[str, Any]:
    for name in ("targets", "companions"):
        fields[name] = [Target(**target) for target in fields[name]]
    session = Session(Job(**fields))
    sys.argv[1:] = []
    if sys.platform != "win32":
        # It rings again and again, so that each module which waits is given up in its turn.
        signal.signal(signal.SIGALRM, _give_up)
        signal.setitimer(signal.ITIMER_REAL, session.job.seconds, 0.2)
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


def _give_up(*_: object) -> NoReturn:
    raise OutOfTime("it took too long")
