"""The one loop of typed actions, for a task that no single prompt covers."""

import ast
import json
import re
from dataclasses import asdict, dataclass

from vibebot import schema
from vibebot.assistant.drafting.advice import advice
from vibebot.assistant.drafting.destination import file_for_tests
from vibebot.assistant.drafting.drafter import Drafter
from vibebot.assistant.drafting.examples import check_examples
from vibebot.assistant.drafting.quote import answer_text, misquote
from vibebot.assistant.drafting.tools import Tools
from vibebot.assistant.result import NotDone, TaskResult
from vibebot.assistant.tasks.job import Job
from vibebot.errors import CannotRun
from vibebot.gate.guards.places import in_scope
from vibebot.gate.patch import Patch, Refused
from vibebot.model.client import Message
from vibebot.model.forms import TEXT, json_form, json_object
from vibebot.repair.llm.region import Unusable
from vibebot.report.markup import fence
from vibebot.scan.index.listings import listings
from vibebot.scan.source.codebase import is_test_code

MAX_STEPS = 20
MAX_WASTED = 3
_ACTION_TOKENS = 500
_MAX_QUOTED = 3
_READING = ("locate", "read", "grep", "map", "done")
_NOTE = "A test that the model may have written is the proof, so check that it says what you meant."


@dataclass(frozen=True)
class Action:
    action: str
    path: str = ""
    text: str = ""


def run(job: Job) -> TaskResult:
    codebase, paths = job.codebase, job.paths
    others = [path for path in paths if path in codebase.snapshot.files and path[-3:] != ".py"]
    if others and others == paths and (job.task.quoted or not job.definitions()):
        raise CannotRun(f"the model reads and edits only Python, which {others[0]} is not")
    return _Loop(job).run()


class _Loop:
    """The model's actions on one task. A question gets no `ask`: a small model would not read."""

    def __init__(self, job: Job) -> None:
        self._job, task, workspace = job, job.task, job.workspace
        issue = f"\nThe issue reports:\n{fence(task.quoted, 'text')}" if task.quoted else ""
        self._text = task.text + issue
        self._editing = task.kind != "question"
        self._actions = (*_READING, "ask", "patch", "test") if self._editing else _READING
        self._drafter = Drafter(workspace)
        self._tools = Tools(workspace, self._text, self._may_change)
        self._tests = ""
        self._steps: list[str] = []
        self._taken: set[object] = set()

    def run(self) -> TaskResult:
        start, wasted = self._start(), 0
        for _ in range(MAX_STEPS):
            reply = self._ask(start)
            try:
                step = _parsed(reply, self._actions)
                reply = json.dumps(asdict(step), ensure_ascii=False)
                outcome = self._take(step)
            except (Unusable, Refused) as error:
                self._drafter.model.verdict(f"refused: {error}")
                outcome, wasted = f"Refused: {error}.", wasted + 1
                if wasted == MAX_WASTED:
                    raise NotDone(
                        f"the model was getting nowhere (the last step: {error})"
                    ) from None
            else:
                self._drafter.model.verdict("accepted")
                if step.action not in ("patch", "test"):  # Wrong patches can take turns for ever.
                    wasted = 0
            if isinstance(outcome, TaskResult):
                return outcome
            self._steps.append(f"You: {reply.strip()}\n{outcome}")
        raise NotDone(f"the model did not finish in {MAX_STEPS} steps")

    def _start(self) -> str:
        """The code for the first prompt: what the task names, or else the project's map."""
        tools, named = self._tools, self._job.definitions()[:_MAX_QUOTED]
        files = [path for path in self._job.files() if path.endswith(".py")][:_MAX_QUOTED]
        shown = [tools.show(named)] if named else [tools.read(path, "") for path in files]
        if self._editing and files:
            word = named[0].word if named else files[0]
            self._tests = file_for_tests(self._job.codebase, files[0], word)
            shown.append(f"Its tests belong in {self._tests}.")
        return "\n\n".join(shown) or tools.map("", "")

    def _ask(self, start: str) -> str:
        skill, drafter = "edit" if self._editing else "explore", self._drafter
        tips = advice(drafter.model.skills, self._text) if self._editing else ""
        for first in range(len(self._steps) + 1):  # the oldest steps go until the rest fit
            steps = "\n\n".join(self._steps[first:])
            prompt = drafter.prompt(skill, task=self._text, advice=tips, code=start, steps=steps)
            if drafter.model.room([Message("user", prompt)]) >= _ACTION_TOKENS:
                break
        form = json_form(action={**TEXT, "enum": self._actions}, path=TEXT, text=TEXT)
        return drafter.reply(skill, prompt, _ACTION_TOKENS, schema=form)

    def _take(self, step: Action) -> str | TaskResult:
        tools = self._tools
        state = (step, step.action == "done" and len(tools.seen), *tools.files.items())
        if state in self._taken:
            raise Unusable("that step was taken already, and nothing has changed since")
        self._taken.add(state)
        if step.action == "done":
            return self._submit() if self._editing else self._answer(step.text)
        if step.action == "test":
            verdict = self._job.gate.check(self._patch())
            return (
                "The tests pass: you are done." if verdict.proof else f"Not yet: {verdict.reason}."
            )
        if step.action == "ask":
            return self._job.ask(f"The model asks: {step.text[:300]}", ())
        if step.action == "patch":
            return f"{tools.patch(step.path, step.text)} {self._next_step()}"
        act = {"locate": tools.locate, "read": tools.read, "grep": tools.grep, "map": tools.map}
        return act[step.action](step.path, step.text)

    def _next_step(self) -> str:
        """What the model should do after a patch. A small one loses its place unless it is told."""
        code = [path for path in self._tools.files if not is_test_code(path)]
        if not code:
            return "Next, patch the code."
        if len(code) < len(self._tools.files):
            return "If the whole task is covered, say done."
        tests = file_for_tests(self._job.codebase, code[0], code[0])
        return f"Next, patch {self._tests or tests} with a new test."

    def _may_change(self, path: str) -> bool:
        if is_test_code(path):
            return self._job.workspace.in_scope(path)
        named = [typed for typed in self._job.paths if not is_test_code(typed)]
        return path in self._job.modules and in_scope(path, named)

    def _patch(self) -> Patch:
        if not self._tools.files:
            raise Unusable("nothing is patched yet")
        title = f"Edit {', '.join(self._tools.files)}"
        return Patch(title, "model", "feature", dict(self._tools.files), note=_NOTE)

    def _submit(self) -> TaskResult:
        patch = self._patch()
        check_examples(self._job.workspace, self._text, patch.files)
        self._job.submit(patch)
        named = {each.word for each in self._job.definitions()}
        if named and named.isdisjoint(self._words_patched()):
            return TaskResult("unconfirmed", f"the edit neither changes nor tests {min(named)}")
        return TaskResult("done", "a test that failed without the edit passes with it")

    def _words_patched(self) -> set[str]:
        """Every word in the functions and constants that the patch adds or changes."""
        before, after = self._job.codebase, self._job.gate.change.head
        found = (each for path in self._tools.files for each in listings(after, path))
        changed = (each for each in found if each.text not in before.text(each.path))
        texts = (f"{e.name} {e.text}" for e in changed if not isinstance(e.node, ast.ClassDef))
        return set(re.findall(r"\w+", " ".join(texts)))

    def _answer(self, said: str) -> str | TaskResult:
        """The answer must name something that was read, whose lines are then quoted."""
        seen, words = self._tools.seen, set(re.findall(r"\w+", said))
        about = list({(each.path, each.name): each for each in seen if each.word in words}.values())
        if not about and (unread := self._job.defining(sorted(words))[:_MAX_QUOTED]):
            return (
                f"{self._tools.show(unread)}\nCheck your answer against this, and say done again."
            )
        if not about:
            raise Unusable("the answer must name a function or class that you have read")
        if wrong := misquote(said, seen, self._text):
            raise Unusable(f"`{wrong[:80]}` is not in the files")
        return TaskResult("done", answer=answer_text(about[:_MAX_QUOTED], self._text, said))


def _parsed(reply: str, actions: tuple[str, ...]) -> Action:
    try:
        step = schema.load(Action, json_object(reply), "the reply", ignore_unknown=True)
    except CannotRun:
        raise Unusable("the reply is not one JSON object with action, path and text") from None
    if step.action not in actions:
        raise Unusable(f"the actions are {', '.join(actions)}")
    return step
