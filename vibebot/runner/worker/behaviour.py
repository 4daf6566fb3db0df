"""Make one call in a fork that can change nothing outside itself, and say how it ended."""

# vibebot: noqa: untested-module (it runs, and is tested, in a child process)

import dis
import hashlib
import inspect
import io
import json
import os
import random
import signal
import sys
from collections.abc import Callable
from itertools import islice
from typing import Any, NoReturn, Optional

from .describing import describe
from .wire import Behaviour, encode

SHOWN = 120
_MOST_YIELDED = 100
_WAITING_SECONDS = 5
_WRITING = os.O_WRONLY | os.O_RDWR
_EFFECTS = (
    *("socket.", "subprocess.", "shutil.", "sqlite3.connect", "ctypes.", "signal."),
    *("os.system", "os.exec", "os.fork", "os.spawn", "os.posix_spawn", "os.kill", "os.truncate"),
    *("os.remove", "os.rename", "os.rmdir", "os.mkdir", "os.link", "os.symlink", "os.ch"),
)

# Sets the fork up. Returns the call to make, and its arguments by name.
Preparation = Callable[[], "tuple[Callable[[], Any], dict[str, Any]]"]


def behaviour_of(prepare: Preparation, cpu_seconds: float) -> Optional[Behaviour]:
    """None if the call cannot be made, waits, or reaches for a file, a process or the network."""
    reading, writing = os.pipe()
    child = os.fork()
    if not child:
        _in_the_fork(prepare, cpu_seconds, writing)
    os.close(writing)
    with open(reading, "rb") as pipe:
        said = pipe.read()
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if status == -signal.SIGPROF:
        return Behaviour("hung")
    return Behaviour(**json.loads(said)) if said and not status else None


def _in_the_fork(prepare: Preparation, cpu_seconds: float, pipe: int) -> NoReturn:
    try:
        _cut_off(pipe)
        call, arguments = prepare()
        sys.addaudithook(_leave_on_effect)
        behaviour = _observe(call, arguments, cpu_seconds)
        os.write(pipe, encode(behaviour))
    finally:
        os._exit(0)


def _cut_off(kept: int) -> None:
    """The test's open files and connections must not hear from the fork."""
    null = os.open(os.devnull, os.O_RDWR)
    for handle in range(max(256, kept + 64)):
        if handle != kept and _is_open(handle):
            os.dup2(null, handle)
    for number in (signal.SIGPROF, signal.SIGALRM):
        signal.signal(number, signal.SIG_DFL)
    signal.alarm(_WAITING_SECONDS)
    sys.dont_write_bytecode = True
    random.seed(0)


def _is_open(handle: int) -> bool:
    try:
        os.get_inheritable(handle)
    except OSError:
        return False
    return True


def _leave_on_effect(event: str, args: Any) -> None:
    if event.startswith(_EFFECTS) or (event == "open" and args[2] & _WRITING):
        os._exit(1)


def _observe(call: Callable[[], Any], arguments: "dict[str, Any]", cpu_seconds: float) -> Behaviour:
    before = {name: describe(value) for name, value in arguments.items()}
    printed = sys.stdout = io.StringIO()
    # CPU time, so that a busy machine does not look like an endless loop.
    signal.setitimer(signal.ITIMER_PROF, cpu_seconds)
    try:
        result = _finished(call())
    except BaseException as error:
        return _failure(error)
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
    shown, after = describe(result), {name: describe(each) for name, each in arguments.items()}
    digest = hashlib.sha256(ascii((shown, after, printed.getvalue())).encode()).hexdigest()
    changed = {name: text[:SHOWN] for name, text in after.items() if text != before[name]}
    # A function that returns nothing is known by what it prints, or does to its arguments.
    if result is None and printed.getvalue():
        shown = f"the output {printed.getvalue()!r}"
    return Behaviour("returned", shown[:SHOWN], digest[:16], changed)


def _finished(result: Any) -> Any:
    """A generator or a coroutine has done nothing yet. One that needs an event loop is left out."""
    if inspect.isgenerator(result) or isinstance(result, (map, filter, zip)):
        return list(islice(result, _MOST_YIELDED))
    if inspect.iscoroutine(result):
        try:
            result.send(None)
        except StopIteration as stop:
            return stop.value
    if inspect.iscoroutine(result) or inspect.isasyncgen(result):
        os._exit(1)
    return result


def _failure(error: BaseException) -> Behaviour:
    last = error.__traceback__
    while last and last.tb_next:
        last = last.tb_next
    assert last
    code = last.tb_frame.f_code
    meant = dis.opname[code.co_code[last.tb_lasti]] == "RAISE_VARARGS"
    name = type(error).__name__
    return Behaviour("raised" if meant else "crashed", name, name, line=last.tb_lineno or 0)
