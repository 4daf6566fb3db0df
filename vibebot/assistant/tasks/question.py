"""Answer a question about the code. Nothing is run, and nothing can be changed."""

import re

from vibebot.assistant.drafting.drafter import Drafter
from vibebot.assistant.drafting.excerpt import in_context
from vibebot.assistant.drafting.quote import answer_text, misquote, quote
from vibebot.assistant.drafting.tools import grep
from vibebot.assistant.result import NotDone, TaskResult
from vibebot.assistant.tasks import edit
from vibebot.assistant.tasks.job import Job
from vibebot.errors import CannotRun
from vibebot.repair.llm.region import Unusable

_MAX_SUBJECTS = 3
_ANSWER_TOKENS = 160
_TRIES = 2
_USES = re.compile(
    r"(?:(?:who|what|which \w+) (?:calls?|uses?)|.*\b(?:callers|uses|usages) of) \S+(?: in \S+)?$"
    r"|where .* (?:called|used)\b",
    re.IGNORECASE,
)
_PLACE = re.compile(r"(?:where(?: is|'s)|find|locate) \S+(?: defined)?\W*$", re.I)


def run(job: Job) -> TaskResult:
    workspace, task = job.workspace, job.task
    codebase, found = job.codebase, job.definitions()
    code, _ = job.names
    if not found and code and not grep(codebase, codebase.modules, code[0].split(".")[-1], True):
        raise job.unknown(code[0])
    if found and _USES.match(task.text):
        word = found[0].word
        lines = grep(codebase, filter(workspace.in_scope, codebase.modules), word, whole=True)
        return TaskResult("done", answer="\n".join([f"Lines that mention {word}:", *lines]))
    if found and _PLACE.match(task.text):
        lines = [line for d in found for line in quote(d.path, d.source, [d.node.lineno])]
        return TaskResult("done", answer="\n".join(lines))
    if len(found) > _MAX_SUBJECTS and len({each.word for each in found}) == 1:
        found = [job.one_definition("Which one?", found)]
    if not workspace.options.does.uses_model and not found:
        raise CannotRun(f"this question needs a model; leave out --{workspace.options.mode}")
    if not workspace.options.does.uses_model:
        summary = "with no model, these lines are the whole answer"
        return TaskResult("unconfirmed", summary, answer=answer_text(found, task.text))
    if not 0 < len(found) <= _MAX_SUBJECTS:
        return edit.run(job)
    drafter = Drafter(workspace)
    shown = "\n\n".join(in_context(each, task.text) for each in found)
    prompt = drafter.prompt("answer", code=shown, task=task.text)

    def ask() -> str:
        if not (said := drafter.reply("answer", prompt, _ANSWER_TOKENS).strip()):
            raise Unusable("it was cut off")
        if wrong := misquote(said, found, drafter.history + task.text):
            raise Unusable(f"it quotes `{wrong[:80]}`, which is not in the file")
        return said

    try:
        said = drafter.first_usable(ask, "the model's answer is withheld, because {}", _TRIES)
    except NotDone as reason:
        return TaskResult("not-done", str(reason), answer_text(found, task.text))
    return TaskResult("done", answer=answer_text(found, task.text, said))
