"""Import the changed modules, and then let their frameworks check themselves."""

# vibebot: noqa: untested-module (it runs, and is tested, in a child process)

import gc
import sys
from dataclasses import asdict
from typing import Any

from .frameworks import framework
from .loads import LoadJob, LoadTarget
from .session import Session


def run(fields: dict[str, Any]) -> dict[str, Any]:
    for name in ("targets", "companions"):
        fields[name] = [LoadTarget(**target) for target in fields[name]]
    frameworks = {name: framework(name) for name in fields["frameworks"]}
    session = Session(LoadJob(**fields))
    sys.argv[1:] = []
    gc.disable()  # Imports make many objects and little garbage, and this process ends soon.
    if all(session.attempt("", f.start) for f in frameworks.values() if hasattr(f, "start")):
        for target in session.job.targets:
            session.load(target)
        for name, each in frameworks.items():
            try:
                session.clock.check()
                session.reply.flaws[name] = tuple(each.check(session))
            except BaseException as error:
                session.reply.unasked[name] = session.describe(error)
    session.clock.stop()
    return asdict(session.reply)
