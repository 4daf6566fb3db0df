"""Starts the sandboxed command, and ends its whole process tree when vibebot is gone.

It is a process of its own, so that it outlives a SIGKILL of vibebot for long enough to do that.
Its arguments are a pipe that vibebot holds open, bytes of memory, the rules for Landlock and for
the doorman, and the command.
"""

# vibebot: noqa: untested-module (it runs, and is tested, in a child process)

import json
import os
import resource
import sys
from _thread import start_new_thread

from vibebot.runner.worker.reaping import adopt_orphans, end_tree

FILE_BYTES = 1 << 30


def main() -> None:
    lifeline, memory, rules, doors, *command = sys.argv[1:]
    adopt_orphans()
    if doors:
        from vibebot.runner.sandbox.doorman import Doorman

        doorman = Doorman(**json.loads(doors))
    child = os.fork()
    if not child:
        os.close(int(lifeline))
        os.setpgid(0, 0)
        _limit(int(memory))
        if rules:
            from vibebot.runner.sandbox.landlock import confine

            confine(**json.loads(rules))
        try:
            os.execv(command[0], command)
        except OSError as error:
            sys.exit(f"{command[0]}: {error.strerror}")
    if doors:
        start_new_thread(doorman.serve, ())
    for stream in (0, 1, 2):
        os.close(stream)
    os.read(int(lifeline), 1)
    end_tree(child)


def _limit(memory: int) -> None:
    """Limit memory, file size and core dumps. RLIMIT_AS would count merely reserved space too."""
    limits = {resource.RLIMIT_CORE: 0, resource.RLIMIT_FSIZE: FILE_BYTES}
    if sys.platform == "linux":
        limits[resource.RLIMIT_DATA] = memory
    for kind, wanted in limits.items():
        current = resource.getrlimit(kind)[0]
        allowed = wanted if current == resource.RLIM_INFINITY else min(wanted, current)
        resource.setrlimit(kind, (allowed, allowed))
