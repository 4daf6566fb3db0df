"""Scripted conversations, each held with both ways to keep the context."""

import re
from dataclasses import dataclass, replace
from functools import partial
from typing import get_args

from vibebot.assistant.chat.context import Context, Strategy
from vibebot.assistant.chat.conversation import Conversation
from vibebot.assistant.tasks.do import do
from vibebot.eval.playground import Exercise, Playground, Score, bundled, table
from vibebot.workdir import private_workdir


@dataclass(frozen=True)
class _Script:
    """The last answer `says` this word; or, once all is applied, the test file `hidden` passes.

    `room` stands in for the model's context, so that a few lines are enough to fill it.
    """

    name: str
    lines: tuple[str, ...]
    room: int
    says: str = ""
    hidden: str = ""


def cases() -> list[Exercise]:
    files = table("chat.toml")["files"]
    return [
        Exercise(f"{script.name}-{way}", files, {}, partial(_attempt, script, way), True)
        for script in bundled(_Script, "chat.toml")
        for way in get_args(Strategy)
    ]


def _attempt(script: _Script, strategy: Strategy, space: Playground) -> list[Score]:
    """Hold one conversation and score it. Only the model's time is counted."""
    before = space.model_seconds()
    with private_workdir() as folder:
        context = Context(folder, strategy, script.room)
        chat = Conversation(replace(space.options, dry_run=False), context, do, lambda _: None)
        reports = list(filter(None, map(chat.say, script.lines)))
        chat.say("/apply")
    # Only the model's own sentence counts, and only if it was written after a compaction.
    words = re.findall(r"\w+", reports[-1].answer.partition("\n")[0])
    right = bool(context.memory) and (not script.says or script.says in words)
    right = right and (not script.hidden or space.passes({"tests/test_hidden.py": script.hidden}))
    seconds, calls = space.model_seconds() - before, sum(each.model_calls for each in reports)
    return [Score(f"chat: {strategy}", reports[-1].task == "done", right, seconds, calls)]
