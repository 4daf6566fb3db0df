"""What a model is told of the earlier turns of a conversation."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Literal

from vibebot import schema
from vibebot.assistant.drafting.drafter import after_history
from vibebot.errors import CannotRun
from vibebot.model.client import Model, ModelError
from vibebot.model.forms import TEXT, json_form, json_object

Strategy = Literal["managed", "regular"]

MANAGED_LIMIT = 24_000
MAX_REPLY = 2_000
_CHARACTERS_PER_TOKEN = 3
_COMPACTION_TOKENS = 400
_MAX_ENTRIES, _MAX_ENTRY = 12, 160


@dataclass(frozen=True)
class _Memory:
    facts: tuple[str, ...] = ()
    tasks: tuple[str, ...] = ()
    decisions: tuple[str, ...] = ()


_KINDS = [field.name for field in fields(_Memory)]
_MEMORY_FORM = json_form(**{kind: {"type": "array", "items": TEXT} for kind in _KINDS})


def turn(said: str, reply: str) -> str:
    return f"User: {said}\nvibebot: {reply.strip()}\n"


class Context:
    """Turns are only appended, until a model is needed and they have outgrown the limit.

    `managed` then files them into a typed memory, and `regular` replaces them by a summary.
    Long replies are spilt into `folder`. `room` is in characters, by default the model's context.
    """

    def __init__(
        self,
        folder: Path,
        strategy: Strategy = "managed",
        room: int = 0,
        progress: Callable[[str], None] = lambda message: None,
    ) -> None:
        self.strategy, self._folder, self._room, self._progress = strategy, folder, room, progress
        self.clear()

    def clear(self) -> None:
        self.turns: list[str] = []
        self._filed: dict[str, list[str]] = {kind: [] for kind in _KINDS}
        self._summary = ""

    @property
    def memory(self) -> str:
        """What is left of the turns that were compacted."""
        rows = (f"{kind[:-1].title()}: {each}\n" for kind in _KINDS for each in self._filed[kind])
        return self._summary + "".join(rows)

    def add(self, said: str, reply: str) -> None:
        if self.strategy == "managed" and len(reply) > MAX_REPLY:
            file = self._folder / f"output-{len([*self._folder.iterdir()]) + 1}.txt"
            file.write_text(reply, encoding="utf-8", errors="replace")
            edge = MAX_REPLY // 4
            reply = f"{reply[:edge]}\n[The whole output is in {file}]\n{reply[-edge:]}"
        self.turns.append(turn(said, reply))

    def history(self, model: Model) -> str:
        with suppress(CannotRun, ModelError):  # The turns stay, and the next task tries again.
            room = self._room or model.room([]) * _CHARACTERS_PER_TOKEN
            limit = min(MANAGED_LIMIT, room // 2) if self.strategy == "managed" else room * 3 // 4
            if sum(map(len, self.turns)) > limit:
                self.compact(model)
        return self.memory + "".join(self.turns)

    def compact(self, model: Model) -> None:
        """One call to the model. If it fails, nothing is forgotten."""
        self._progress("Compacting the conversation")
        is_managed = self.strategy == "managed"
        skill = "remember" if is_managed else "summarise"
        history, prompt = self.memory + "".join(self.turns), model.skills.render(skill)
        message = after_history(model, history, prompt, _COMPACTION_TOKENS)
        form = _MEMORY_FORM if is_managed else None
        reply = model.chat([message], purpose=skill, max_tokens=_COMPACTION_TOKENS, schema=form)
        if not (self._file(reply) if is_managed else reply.strip()):
            model.verdict("refused: nothing to keep")
            raise CannotRun("the model's reply held nothing to keep, so the turns stay as they are")
        model.verdict("accepted")
        if not is_managed:
            self.clear()
            self._summary = f"Summary: {reply.strip()}\n"
        self.turns = []

    def _file(self, reply: str) -> bool:
        """Add the reply's entries to the memory, from which only the oldest of a kind go."""
        try:
            new = asdict(schema.load(_Memory, json_object(reply), "the reply", ignore_unknown=True))
        except CannotRun:
            return False
        for kind, entries in self._filed.items():
            entries += (" ".join(entry.split())[:_MAX_ENTRY] for entry in new[kind])
            entries[:] = list(dict.fromkeys(entries))[-_MAX_ENTRIES:]
        return any(new.values())
