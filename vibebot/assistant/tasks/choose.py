"""Have the model choose among the typed tasks, for wording that the patterns do not know."""

import re
from typing import cast

from vibebot.assistant.drafting.drafter import Drafter
from vibebot.assistant.result import NotDone
from vibebot.assistant.tasks.route import Kind, Task, UnknownWording, route
from vibebot.model.forms import TEXT, json_form, json_object
from vibebot.workspace import Options, open_disk

# A guess must never lead to a forge, so those tasks are not among the choices.
_CHOICES = ("fix", "review", "question", "rename", "split", "tests", "add", "edit")
_FORM = json_form("task", task={**TEXT, "enum": [*_CHOICES, "none"]}, old=TEXT, new=TEXT)
_CHOICE_TOKENS = 60


def choose(typed: str, options: Options) -> Task:
    """Ask the model which task is meant. Raises UnknownWording if it gives no usable answer."""
    with open_disk(options) as workspace:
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
