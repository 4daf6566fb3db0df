"""Answer a question about the code. Nothing is run, and nothing can be changed."""

import re

from vibebot.assistant import loop
from vibebot.assistant.drafter import Drafter
from vibebot.assistant.excerpt import in_context
from vibebot.assistant.locate import Locator
from vibebot.assistant.quote import answer_text, misquote, quote
from vibebot.assistant.result import NotDone, TaskResult
from vibebot.assistant.route import Task
from vibebot.assistant.tools import grep
from vibebot.errors import CannotRun
from vibebot.gate.gate import Gate
from vibebot.scan.index.listings import Listing
from vibebot.workspace import Workspace

_MAX_SUBJECTS = 3
_ANSWER_TOKENS = 160
_TRIES = 2
_USES = re.compile(
    r"(?:(?:who|what|which \w+) (?:calls?|uses?)|.*\b(?:callers|uses|usages) of) \S+(?: in \S+)?$"
    r"|where .* (?:called|used)\b",
    re.IGNORECASE,
)
_PLACE = re.compile(r"(?:where(?: is|'s)|find|locate) \S+(?: defined)?\W*$", re.I)


def run(workspace: Workspace, gate: Gate, task: Task, locator: Locator) -> TaskResult:
    codebase, found = workspace.change.head, locator.definitions()
    code, _ = locator.names
    if not found and code and not grep(codebase, codebase.modules, code[0].split(".")[-1], True):
        raise locator.unknown(code[0])
    if found and _USES.match(task.text):
        lines = grep(
            codebase, filter(workspace.in_scope, codebase.modules), found[0].word, whole=True
        )
        return TaskResult(
            "done", answer="\n".join([f"Lines that mention {found[0].word}:", *lines])
        )
    if found and _PLACE.match(task.text):
        lines = [line for d in found for line in quote(d.path, d.source, [d.node.lineno])]
        return TaskResult("done", answer="\n".join(lines))
    if len(found) > _MAX_SUBJECTS and len({each.word for each in found}) == 1:
        found = [locator.one_definition("Which one?", found)]
    if not workspace.options.does.uses_model and not found:
        raise CannotRun(f"this question needs a model; leave out --{workspace.options.mode}")
    if not workspace.options.does.uses_model:
        summary = "with no model, these lines are the whole answer"
        return TaskResult("unconfirmed", summary, answer=answer_text(found, task.text))
    if not 0 < len(found) <= _MAX_SUBJECTS:
        return loop.run(workspace, gate, task, locator)
    try:
        return TaskResult(
            "done", answer=answer_text(found, task.text, _said(workspace, task, found))
        )
    except NotDone as reason:
        return TaskResult("not-done", str(reason), answer=answer_text(found, task.text))


def _said(workspace: Workspace, task: Task, found: list[Listing]) -> str:
    drafter = Drafter(workspace)
    code = "\n\n".join(in_context(each, task.text) for each in found)
    prompt = drafter.prompt("answer", code=code, task=task.text)
    for _ in range(_TRIES):
        said = drafter.reply("answer", prompt, _ANSWER_TOKENS).strip()
        wrong = misquote(said, found, drafter.history + task.text)
        if said and not wrong:
            drafter.model.verdict("accepted")
            return said
        reason = f"it quotes `{wrong[:80]}`, which is not in the file" if said else "it was cut off"
        drafter.model.verdict(f"refused: {reason}")
    raise NotDone(f"the model's answer is withheld, because {reason}")
