"""The model, as a task uses it: within the project's budget, and with its instructions."""

from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

from vibebot.assistant.result import NotDone
from vibebot.gate.patch import Refused
from vibebot.model.client import Message, Model, ModelError
from vibebot.model.code import END_OF_CODE
from vibebot.repair.llm.prompt import MAX_GUIDANCE
from vibebot.repair.llm.region import Unusable
from vibebot.workspace import Workspace

# The first draft is the model's best guess. Later ones are of use only if they differ from it.
_TEMPERATURE = 0.7

T = TypeVar("T")


def after_history(model: Model, history: str, prompt: str, reply_tokens: int) -> Message:
    """`prompt` after as much recent history as fits. In that order, a server can cache it."""
    lines = history.splitlines()
    while lines:
        text = model.skills.render("history", history="\n".join(lines), prompt=prompt)
        if model.room([Message("user", text)]) >= reply_tokens:
            return Message("user", text)
        del lines[: len(lines) // 4 + 1]
    return Message("user", prompt)


class Drafter:
    def __init__(self, workspace: Workspace) -> None:
        model = workspace.open_model()
        assert model is not None
        self.model: Model = model
        self._workspace = workspace
        self._asked: set[str] = set()
        # The time that it takes to compact a conversation is not the task's.
        started = model.seconds
        self.history = workspace.options.history(model)
        self._uncounted = model.seconds - started

    def prompt(self, skill: str, **values: str) -> str:
        guidance = self._workspace.guidance()[:MAX_GUIDANCE].strip()
        return self.model.skills.render(skill, guidance=guidance, **values)

    def first_usable(self, attempt: Callable[[], T], giving_up: str, tries: int = 0) -> T:
        """Retry `attempt`. In the end, raise NotDone with the last fault put into `giving_up`."""
        reason = "drafts = 0"
        for _ in range(tries or self._workspace.settings.repair.drafts):
            try:
                result = attempt()
            except (Unusable, Refused) as error:
                reason = str(error)
                self.model.verdict(f"refused: {reason}")
            else:
                self.model.verdict("accepted")
                return result
        raise NotDone(giving_up.format(reason))

    def code(self, skill: str, max_tokens: int, **values: str) -> str:
        return self.reply(skill, self.prompt(skill, **values), max_tokens, stop=END_OF_CODE)

    def reply(
        self,
        purpose: str,
        prompt: str,
        max_tokens: int,
        stop: Sequence[str] = (),
        schema: Mapping[str, object] | None = None,
    ) -> str:
        """The model's reply, or "" if it was cut off. Raises NotDone if a retry cannot help."""
        budget = self._workspace.settings.repair.model_seconds
        left = budget + self._uncounted - self.model.seconds
        if left <= 0:
            raise NotDone(f"the model used up model-seconds = {budget:g}")
        temperature = _TEMPERATURE if prompt in self._asked else 0
        self._asked.add(prompt)
        self._workspace.progress(f"Asking the model ({purpose}, call {self.model.calls + 1})")
        try:
            return self.model.chat(
                [after_history(self.model, self.history, prompt, max_tokens)],
                purpose=purpose,
                max_tokens=max_tokens,
                temperature=temperature,
                schema=schema,
                stop=stop,
                timeout=left,
            )
        except ModelError as error:
            if error.fault == "cut-off":
                return ""
            raise NotDone(str(error)) from None
