"""The one loop of typed actions, for a task that no single prompt covers."""

import ast
import json
import re
from dataclasses import asdict, dataclass

from vibebot import schema
from vibebot.assistant.advice import advice
from vibebot.assistant.destination import file_for_tests
from vibebot.assistant.drafter import Drafter
from vibebot.assistant.examples import check_examples
from vibebot.assistant.locate import Locator
from vibebot.assistant.quote import answer_text, misquote
from vibebot.assistant.result import NotDone, TaskResult
from vibebot.assistant.route import Task
from vibebot.assistant.tools import Tools
from vibebot.errors import CannotRun
from vibebot.gate.gate import Gate
from vibebot.gate.guards.places import in_scope
from vibebot.gate.patch import Patch
from vibebot.model.client import Message
from vibebot.repair.llm.region import Unusable
from vibebot.report.markup import fence
from vibebot.scan.index.listings import listings
from vibebot.scan.source.codebase import is_test_code
from vibebot.workspace import Workspace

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


def run(workspace: Workspace, gate: Gate, task: Task, locator: Locator) -> TaskResult:
    codebase, paths = workspace.change.head, locator.paths
    others = [path for path in paths if path in codebase.snapshot.files and path[-3:] != ".py"]
    if others and others == paths and (task.quoted or not locator.definitions()):
        raise CannotRun(f"the model reads and edits only Python, which {others[0]} is not")
    return _Loop(workspace, gate, task, locator).run()


class _Loop:
    """A question can neither edit nor ask back: given `ask`, a small model reads nothing."""

    def __init__(self, workspace: Workspace, gate: Gate, task: Task, locator: Locator) -> None:
        self._workspace, self._gate = workspace, gate
        self._locator = locator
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
            except Unusable as error:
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
        """What the task names is shown at once, which saves the model those steps."""
        tools, named = self._tools, self._locator.definitions()[:_MAX_QUOTED]
        files = [path for path in self._locator.files() if path.endswith(".py")][:_MAX_QUOTED]
        shown = [tools.show(named)] if named else [tools.read(path, "") for path in files]
        if self._editing and files:
            word = named[0].word if named else files[0]
            self._tests = file_for_tests(self._workspace.change.head, files[0], word)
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
        text = {"type": "string"}
        fields = {"action": {**text, "enum": self._actions}, "path": text, "text": text}
        form = {
            "type": "object",
            "properties": fields,
            "required": [*fields],
            "additionalProperties": False,
        }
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
            verdict = self._gate.check(self._patch())
            return (
                "The tests pass: you are done." if verdict.proof else f"Not yet: {verdict.reason}."
            )
        if step.action == "ask":
            return self._locator.ask(f"The model asks: {step.text[:300]}", ())
        if step.action == "patch":
            return f"{tools.patch(step.path, step.text)} {self._next_step()}"
        act = {"locate": tools.locate, "read": tools.read, "grep": tools.grep, "map": tools.map}
        return act[step.action](step.path, step.text)

    def _next_step(self) -> str:
        """A small model loses its place unless it is told."""
        code = [path for path in self._tools.files if not is_test_code(path)]
        if not code:
            return "Next, patch the code."
        if len(code) < len(self._tools.files):
            return "If the whole task is covered, say done."
        tests = file_for_tests(self._workspace.change.head, code[0], code[0])
        return f"Next, patch {self._tests or tests} with a new test."

    def _may_change(self, path: str) -> bool:
        if is_test_code(path):
            return self._workspace.in_scope(path)
        named = [typed for typed in self._locator.paths if not is_test_code(typed)]
        return path in self._locator.modules and in_scope(path, named)

    def _patch(self) -> Patch:
        if not self._tools.files:
            raise Unusable("nothing is patched yet")
        title = f"Edit {', '.join(self._tools.files)}"
        return Patch(title, "model", "feature", dict(self._tools.files), note=_NOTE)

    def _submit(self) -> TaskResult:
        patch = self._patch()
        check_examples(self._workspace, self._text, patch.files)
        verdict = self._gate.submit(patch)
        if not verdict.proof:
            raise Unusable(verdict.reason)
        named = {each.word for each in self._locator.definitions()}
        if named and named.isdisjoint(self._words_patched()):
            return TaskResult("unconfirmed", f"the edit neither changes nor tests {min(named)}")
        return TaskResult("done", "a test that failed without the edit passes with it")

    def _words_patched(self) -> set[str]:
        """Those of the functions and constants that are new or changed."""
        before, after = self._workspace.change.head, self._gate.change.head
        found = (each for path in self._tools.files for each in listings(after, path))
        changed = (each for each in found if each.text not in before.text(each.path))
        texts = (f"{e.name} {e.text}" for e in changed if not isinstance(e.node, ast.ClassDef))
        return set(re.findall(r"\w+", " ".join(texts)))

    def _answer(self, said: str) -> str | TaskResult:
        """The answer must name something that was read, whose lines are then quoted."""
        seen, words = self._tools.seen, set(re.findall(r"\w+", said))
        about = list({(each.path, each.name): each for each in seen if each.word in words}.values())
        if not about and (unread := self._locator.defining(sorted(words))[:_MAX_QUOTED]):
            return (
                f"{self._tools.show(unread)}\nCheck your answer against this, and say done again."
            )
        if not about:
            raise Unusable("the answer must name a function or class that you have read")
        if wrong := misquote(said, seen, self._text):
            raise Unusable(f"`{wrong[:80]}` is not in the files")
        return TaskResult("done", answer=answer_text(about[:_MAX_QUOTED], self._text, said))


def json_object(reply: str) -> object:
    """None if the reply holds none."""
    try:
        return json.loads(reply[reply.find("{") : reply.rfind("}") + 1])
    except (ValueError, RecursionError):
        return None


def _parsed(reply: str, actions: tuple[str, ...]) -> Action:
    try:
        step = schema.load(Action, json_object(reply), "the reply", ignore_unknown=True)
    except CannotRun:
        raise Unusable("the reply is not one JSON object with action, path and text") from None
    if step.action not in actions:
        raise Unusable(f"the actions are {', '.join(actions)}")
    return step
