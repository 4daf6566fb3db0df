"""The model, as a task uses it: within the project's budget, and with its instructions."""

from collections.abc import Mapping, Sequence

from vibebot.assistant.context import after_history
from vibebot.assistant.result import NotDone
from vibebot.model.client import Model, ModelError
from vibebot.model.code import END_OF_CODE
from vibebot.repair.llm.prompt import MAX_GUIDANCE
from vibebot.workspace import Workspace

# The first draft is the model's best guess. Later ones are of use only if they differ from it.
_TEMPERATURE = 0.7


class Drafter:
    def __init__(self, workspace: Workspace) -> None:
        model = workspace.open_model()
        assert model is not None
        self.model: Model = model
        self.drafts = workspace.settings.repair.drafts
        self._workspace = workspace
        self._asked: set[str] = set()
        # The time that it takes to compact a conversation is not the task's.
        started = model.seconds
        self.history = workspace.options.history(model)
        self._uncounted = model.seconds - started

    def prompt(self, skill: str, **values: str) -> str:
        guidance = self._workspace.guidance()[:MAX_GUIDANCE].strip()
        return self.model.skills.render(skill, guidance=guidance, **values)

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
        """Empty if it was cut off. Raises NotDone if there is no point in asking again."""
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
