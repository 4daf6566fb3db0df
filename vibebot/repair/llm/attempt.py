"""Ask for drafts until the gate takes one, or a bound is reached."""

from dataclasses import dataclass
from itertools import islice

from vibebot.errors import CannotRun
from vibebot.gate.gate import Gate
from vibebot.gate.patch import Verdict
from vibebot.model.client import Message, Model, ModelError
from vibebot.model.code import END_OF_CODE, START_OF_CODE, with_fences
from vibebot.repair.llm.find_replace import with_edits
from vibebot.repair.llm.function import with_function
from vibebot.repair.llm.prompt import Prompt, build_prompt, describe_failure
from vibebot.repair.llm.region import Region, Unusable, suspect_regions
from vibebot.repair.llm.snippets import shape
from vibebot.repair.llm.submit import Unsettled, submit_draft
from vibebot.repair.problem import Problem
from vibebot.settings import RepairSettings

# The first draft is the model's best guess. The others are only of use if they differ from it.
_TEMPERATURE = 0.9
_MAX_REPEATS = 2
# The draft that explains the failure first, which costs more tokens but finds other fixes.
_EXPLAINING = 2
# The draft that goes to the second suspect function, if there is one.
_RUNNER_UP = 3
_LATER_DRAFT = "an earlier draft was refused, and later ones more often just fit the tests"


class _Stop(Exception):
    """The attempt is over, for the reason in the message."""


@dataclass(frozen=True)
class _Draft:
    """A draft that was turned down."""

    region: Region
    conversation: tuple[Message, ...]
    verdict: Verdict


def repair_by_model(
    gate: Gate, problem: Problem, model: Model, guidance: str, settings: RepairSettings
) -> str:
    """Return "" if the gate took a draft, and otherwise why the attempt stopped."""
    attempt = _Attempt(gate, problem, model, guidance, settings)
    try:
        attempt.run()
    except (_Stop, Unsettled, ModelError, CannotRun) as stop:
        return "; ".join([str(stop), *attempt.notes])
    return ""


class _Attempt:
    def __init__(
        self, gate: Gate, problem: Problem, model: Model, guidance: str, settings: RepairSettings
    ) -> None:
        self._gate = gate
        self._problem = problem
        self._model = model
        self._guidance = guidance
        self._settings = settings
        self._deadline = model.seconds + settings.model_seconds
        self._prompts: dict[Region, Prompt] = {}
        self._refused: dict[str, _Draft] = {}
        self._repeats: list[str] = []

    @property
    def notes(self) -> list[str]:
        return list(dict.fromkeys(n for prompt in self._prompts.values() for n in prompt.notes))

    def run(self) -> None:
        regions = list(islice(suspect_regions(self._problem), 2))
        drafts = self._settings.drafts
        if not (regions and drafts):
            raise _Stop(
                "the model was not asked: " + ("no code to show" if drafts else "drafts = 0")
            )
        for number in range(1, drafts + 1):
            region = regions[-1] if number == _RUNNER_UP else regions[0]
            temperature = _TEMPERATURE if region in self._prompts else 0
            if region not in self._prompts:
                self._prompts[region] = build_prompt(
                    self._problem, region, self._model, self._guidance
                )
            self._gate.progress(f"Asking the model (draft {number} of {drafts})")
            message, purpose = self._prompts[region].message, "bugfix"
            if number == _EXPLAINING and region.name and self._problem.failures:
                purpose, temperature = "bugfix-explain", 0
                text = self._model.skills.render(purpose, prompt=message.content)
                message = Message("user", text)
            if self._ask(region, (message,), purpose, temperature):
                return
            if len(self._repeats) >= _MAX_REPEATS:
                break
        if self._repair():
            return
        if len(self._repeats) >= _MAX_REPEATS:
            raise _Stop(self._repeats[-1])
        raise _Stop(f"none of the model's drafts passed{self._last_refusal()}")

    def _repair(self) -> bool:
        if not self._refused:
            return False
        # The latest that got as far as the tests: the server still has it in its cache.
        best = max(reversed(self._refused.values()), key=lambda draft: bool(draft.verdict.failures))
        feedback = f"That was refused: {best.verdict.reason}"
        if best.verdict.failures:
            head, failure = self._problem.change.head, best.verdict.failures[0]
            feedback = describe_failure(head, failure, [], self._model.secrets)
        turn = Message("user", self._model.skills.render("bugfix-retry", verdict=feedback))
        self._gate.progress("Asking the model to repair its draft")
        return self._ask(best.region, (*best.conversation, turn), "bugfix-retry", 0)

    def _ask(
        self, region: Region, messages: tuple[Message, ...], purpose: str, temperature: float
    ) -> bool:
        left = self._deadline - self._model.seconds
        if left <= 0:
            raise _Stop(f"the model used up model-seconds = {self._settings.model_seconds:g}")
        try:
            reply = self._model.chat(
                messages,
                purpose=purpose,
                max_tokens=self._prompts[region].reply_tokens,
                temperature=temperature,
                stop=END_OF_CODE if region.name else (),
                timeout=left,
                opening=START_OF_CODE if region.name and purpose != "bugfix-explain" else "",
            )
        except ModelError as error:
            if error.fault != "cut-off":
                raise
            self._repeats.append(str(error))
            return False
        return self._judge(region, (*messages, Message("assistant", with_fences(reply))))

    def _judge(self, region: Region, conversation: tuple[Message, ...]) -> bool:
        head = self._problem.change.head
        key = reply = conversation[-1].content
        try:
            text = with_function(head, region, reply) if region.name else with_edits(region, reply)
            key = shape(text.split("\n"))
            if key in self._refused:
                return self._repeated()
            notes = [_LATER_DRAFT, *self.notes] if self._refused else self.notes
            verdict = submit_draft(self._gate, self._problem, region, text, notes)
            self._model.verdict("accepted" if verdict.proof else f"refused: {verdict.reason}")
        except Unsettled as hint:
            self._model.verdict(f"refused: {hint}")
            raise
        except Unusable as error:
            if key in self._refused:
                return self._repeated()
            verdict = Verdict(None, str(error))
            self._model.verdict(f"unusable: {error}")
        if not verdict.proof:
            self._refused[key] = _Draft(region, conversation, verdict)
        return bool(verdict.proof)

    def _repeated(self) -> bool:
        self._model.verdict("repeated")
        self._repeats.append(f"the model kept repeating itself{self._last_refusal()}")
        return False

    def _last_refusal(self) -> str:
        last = next(reversed(self._refused.values()), None)
        return f" (the last: {last.verdict.reason[:200]})" if last else ""
