"""Have the model choose among the typed tasks, for wording that the patterns do not know."""

import re
from dataclasses import replace
from typing import cast

from vibebot.assistant.drafter import Drafter
from vibebot.assistant.loop import json_object
from vibebot.assistant.result import NotDone
from vibebot.assistant.route import Kind, Task, UnknownWording, route
from vibebot.git.target import UNCHANGED_DISK
from vibebot.workspace import Options, open_workspace

# A guess must never lead to a forge, so those tasks are not among the choices.
_CHOICES = ("fix", "review", "question", "rename", "split", "tests", "add", "edit")
_TEXT = {"type": "string"}
_FORM = {
    "type": "object",
    "properties": {"task": {**_TEXT, "enum": [*_CHOICES, "none"]}, "old": _TEXT, "new": _TEXT},
    "required": ["task"],
    "additionalProperties": False,
}
_CHOICE_TOKENS = 60


def choose(typed: str, options: Options) -> Task:
    """Asks once. Raises UnknownWording if the model is down, or chooses nothing usable."""
    with open_workspace(replace(options, comparison=UNCHANGED_DISK)) as workspace:
        drafter = Drafter(workspace)
        try:
            reply = drafter.reply(
                "route", drafter.prompt("route", task=typed), _CHOICE_TOKENS, schema=_FORM
            )
        except NotDone as reason:
            raise UnknownWording(f"the model could not be asked: {reason}") from None
        guess = _guess(reply, typed)
        drafter.model.verdict("accepted" if guess else "refused: no task was chosen")
    if guess is None:
        raise UnknownWording("nor can the model")
    return route(typed, guess)


def _guess(reply: str, typed: str) -> Task | None:
    words = re.findall(r"\w+(?:\.\w+)*", typed)
    match json_object(reply):
        case {"task": "rename", "old": str(old), "new": str(new)} if {old, new} <= set(words):
            return Task("rename", typed, old, new.rpartition(".")[2])
        case {"task": str(kind)} if kind in _CHOICES and kind != "rename":
            return Task(cast(Kind, kind), typed)
    return None
