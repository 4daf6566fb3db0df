"""Ask for one draft of each suspect function, until the gate takes one.

A refused draft is not asked for again. Of the further drafts that passed the tests of real bugs,
three in four only fitted those tests.
"""

from itertools import islice

from vibebot.errors import CannotRun
from vibebot.gate.gate import Gate
from vibebot.model.client import Model, ModelError
from vibebot.model.code import END_OF_CODE, START_OF_CODE, with_fences
from vibebot.repair.defect import Defect
from vibebot.repair.llm.find_replace import with_edits
from vibebot.repair.llm.function import with_function
from vibebot.repair.llm.prompt import Prompt, build_prompt
from vibebot.repair.llm.region import Region, Unusable, suspect_regions
from vibebot.repair.llm.submit import Unsettled, submit_draft
from vibebot.settings import RepairSettings

_MOST_FUNCTIONS = 2


def repair_by_model(
    gate: Gate, defect: Defect, model: Model, guidance: str, settings: RepairSettings
) -> str:
    """Return "" if the gate took a draft, and otherwise why it took none."""
    regions = list(islice(suspect_regions(defect), min(settings.drafts, _MOST_FUNCTIONS)))
    if not regions:
        return "the model was not asked: " + (
            "it may not edit tests, and no other code is suspect"
            if settings.drafts
            else "drafts = 0"
        )
    deadline, reasons, notes = model.seconds + settings.model_seconds, [], list[str]()
    try:
        for region in regions:
            if (left := deadline - model.seconds) <= 0:
                reasons.append(f"the model used up model-seconds = {settings.model_seconds:g}")
                break
            prompt = build_prompt(defect, region, model, guidance)
            notes += prompt.notes
            gate.progress(f"Asking the model about {region.name or region.path}")
            if not (refusal := _draft(gate, defect, model, region, prompt, left)):
                return ""
            reasons.append(f"the model's draft was refused: {refusal[:200]}")
    except (Unsettled, ModelError, CannotRun) as stop:
        reasons.append(str(stop))
    return "; ".join(dict.fromkeys([*reasons, *notes]))


def _draft(
    gate: Gate, defect: Defect, model: Model, region: Region, prompt: Prompt, seconds: float
) -> str:
    """Why the model's draft of `region` was refused, or "" if the gate took it."""
    reply = model.chat(
        (prompt.message,),
        purpose="bugfix",
        max_tokens=prompt.reply_tokens,
        temperature=0,
        stop=END_OF_CODE if region.name else (),
        timeout=seconds,
        opening=START_OF_CODE if region.name else "",
    )
    reply, head = with_fences(reply), defect.change.head
    try:
        text = with_function(head, region, reply) if region.name else with_edits(region, reply)
        verdict = submit_draft(gate, defect, region, text, prompt.notes)
    except Unsettled as hint:
        model.verdict(f"refused: {hint}")
        raise
    except Unusable as error:
        model.verdict(f"unusable: {error}")
        return str(error)
    model.verdict("accepted" if verdict.proof else f"refused: {verdict.reason}")
    return "" if verdict.proof else verdict.reason
