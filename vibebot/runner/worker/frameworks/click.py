"""click: whether each command's callback takes exactly its options and arguments."""

import inspect
import re
import sys
from collections.abc import Iterator
from typing import Any

from ..loads import Flaw
from ..session import Session

_EDITS = re.compile(
    r"\.params(\.(pop|update|setdefault|append|extend|insert)|\[.*\] =)|del .*params"
)


def owns(path: str, text: str) -> bool:
    return "click" in text


def check(session: Session) -> Iterator[Flaw]:
    if "click" not in sys.modules:
        return
    commands = list(session.instances(sys.modules["click"].Command))
    for command in commands:
        inner = getattr(command, "commands", None)
        commands += [c for c in inner.values() if c not in commands] if type(inner) is dict else []
        # A command class of the project's or a library's may call it with other arguments.
        if command.callback and type(command).invoke.__module__ == "click.core":
            yield from _mismatches(session, command)


def _mismatches(session: Session, command: Any) -> Iterator[Flaw]:
    callback, passed = command.callback, 0
    # `pass_context` and its like each hand on one more positional argument.
    while getattr(callback, "__globals__", {}).get("__name__") == "click.decorators":
        callback, passed = inspect.getclosurevars(callback).nonlocals["f"], passed + 1
    if not (inspect.isfunction(callback) and session.path(callback)):
        return
    given = dict.fromkeys(each.name for each in command.params if each.expose_value)
    try:
        inspect.signature(callback, follow_wrapped=False).bind(*range(passed), **given)
    except TypeError as error:
        message = (
            f"click cannot call `{callback.__name__}` with its options and arguments: {error}."
        )
        # Code that reaches into `ctx.params` can add a value, or take one away.
        certain = not any(_EDITS.search(session.text(p)) for p in session.mentions(".params"))
        yield Flaw(session.place(callback), f"{command.name}: {error}", message, certain)
