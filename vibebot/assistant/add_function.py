"""Add a function and its tests. The two are drafted apart, so that each checks the other."""

import ast
import keyword
import re
from dataclasses import dataclass

from vibebot.assistant.advice import advice
from vibebot.assistant.destination import Destination
from vibebot.assistant.drafter import Drafter
from vibebot.assistant.examples import check_examples
from vibebot.assistant.locate import Locator
from vibebot.assistant.placement import likely_files
from vibebot.assistant.result import NotDone, TaskResult
from vibebot.assistant.route import PATH, Task
from vibebot.assistant.splice import drafted, saved, with_block
from vibebot.assistant.write_tests import (
    TEST_TOKENS,
    Draft,
    drafted_tests,
    path_for_tests,
    placeholders,
    sift,
    submit,
)
from vibebot.errors import CannotRun
from vibebot.gate.gate import Gate
from vibebot.gate.patch import Patch
from vibebot.repair.llm.region import Unusable
from vibebot.report.plain import count
from vibebot.scan.index.listings import Listing, listings, listings_in
from vibebot.scan.index.module import read_module
from vibebot.scan.index.nodes import Function
from vibebot.scan.source.syntax import parse_natively
from vibebot.scan.source.text import Source
from vibebot.workspace import Workspace

_FUNCTION_TOKENS = 400
_NOTE = "The model wrote the tests as well as the function, so check that they say what you meant."
_SIGNATURE = re.compile(
    r"(?P<name>[^\W\d]\w*)(?P<parameters>\((?:[^()]|\([^()]*\))*\)(?: ?-> ?[\w.]+(?:\[.*?\]+)?)?)"
)
_NAMED = re.compile(
    r"\b(?:(?:called|named) |(?:function|helper|def) (?=`|\w+_|\w+ (?:that|which)\b))"
    r"[`'\"]?(?P<name>[^\W\d]\w*)(?P<parameters>)"
)
_ASIDES = re.compile(
    r"[,.]? (?:and|with|plus)(?: (?:add|write|a|some|its|unit))* tests?(?: (?:for|of) it)?"
    r"| (?:in|to|into) FILE|^[`'\",:]+"
)


@dataclass(frozen=True)
class _Wanted:
    """`parameters` is in brackets, or empty if the task leaves them open."""

    name: str
    parameters: str
    purpose: str

    @property
    def signature(self) -> str:
        return self.name + self.parameters


def run(workspace: Workspace, gate: Gate, task: Task, locator: Locator) -> TaskResult:
    wanted, codebase = _wanted(task.text), workspace.change.head
    likely = likely_files(codebase, locator.modules, wanted.signature, wanted.purpose)
    path = locator.one_file(f"Which file should {wanted.name} go in?", likely or locator.modules)
    source = codebase.source(path)
    if source is None or source.tree is None:
        raise CannotRun(f'{path} is not Python that can be read; try "fix {path}" first')
    if wanted.name in read_module(codebase, path).names:
        raise CannotRun(f"{path} already has a {wanted.name}; choose another name")
    return _Attempt(workspace, gate, task, locator, wanted, path, source).run()


def _wanted(text: str) -> _Wanted:
    text = PATH.sub(lambda path: "FILE" if path[0].strip("`'\"").endswith(".py") else path[0], text)
    match = min(
        filter(None, (_SIGNATURE.search(text), _NAMED.search(text))),
        default=None,
        key=lambda m: m.start("name"),
    )
    if not match or keyword.iskeyword(match["name"]):
        raise CannotRun('name the function, as in "add a function total(prices) that sums them"')
    if not parse_natively(f"def {match['name']}{match['parameters'] or '()'}: ..."):
        raise CannotRun(f"{match[0]} is not a valid signature; write it as Python does")
    purpose = re.sub(r"^\s*(?:that|which|to)\b", "", _ASIDES.sub("", text[match.end() :]))
    purpose = purpose.strip(" .") or match["name"].replace("_", " ")
    return _Wanted(match["name"], match["parameters"], f"{purpose[0].upper()}{purpose[1:]}.")


class _Attempt:
    def __init__(
        self,
        workspace: Workspace,
        gate: Gate,
        task: Task,
        locator: Locator,
        wanted: _Wanted,
        path: str,
        source: Source,
    ) -> None:
        self._workspace, self._gate = workspace, gate
        self._task, self._locator = task, locator
        self._wanted, self._path, self._source = wanted, path, source
        self._drafter = Drafter(workspace)

    def run(self) -> TaskResult:
        """Only the function is drafted again: among many tests, some suit a wrong function."""
        reason, tests = "drafts = 0", None
        for _ in range(self._drafter.drafts):
            try:
                unit = self._draft_function()
                check_examples(self._workspace, self._task.text, {unit.path: unit.source.data})
                tests = tests or self._draft_tests(unit)
                return self._submit(unit, tests)
            except Unusable as error:
                reason = str(error)
                self._drafter.model.verdict(f"refused: {reason}")
        raise NotDone(f"no draft of {self._wanted.name} passed its tests (the last: {reason})")

    def _draft_function(self) -> Listing:
        codebase, wanted = self._workspace.change.head, self._wanted
        # A small model uses whatever it is shown, so it sees only what the task names.
        words = set(re.findall(r"\w+", wanted.purpose))
        known = [each.signature for each in listings(codebase, self._path) if each.name in words]
        reply = self._drafter.code(
            "add-function",
            _FUNCTION_TOKENS,
            advice=advice(self._drafter.model.skills, self._task.text),
            signatures="\n".join(known),
            signature=wanted.name + (wanted.parameters or "(...)"),
            purpose=wanted.purpose,
        )
        draft = drafted(reply)
        own = next((d for d in listings_in(draft) if d.name == wanted.name and d.is_function), None)
        if own is None or draft.tree is None:
            raise Unusable(f"the reply has no function named {wanted.name}")
        if wanted.parameters and _parameters(own.signature) != _parameters(
            f"def {wanted.signature}"
        ):
            raise Unusable(f"the signature is not {wanted.signature}")
        after = Source(
            saved(codebase, self._path, with_block(self._source, own.text), draft.tree.body)
        )
        unit = next((d for d in listings_in(after, self._path) if d.name == wanted.name), None)
        if unit is None:
            raise Unusable("the function does not fit into the file")
        return unit

    def _draft_tests(self, unit: Listing) -> Draft:
        values = {"signature": unit.signature.partition("def ")[2], "purpose": self._wanted.purpose}
        reply = self._drafter.code("test-new-function", TEST_TOKENS, **values, **placeholders(unit))
        return drafted_tests(reply, unit)

    def _submit(self, unit: Listing, draft: Draft) -> TaskResult:
        """One test that fails sinks the pair: to drop it would be to drop the evidence."""
        workspace, code = self._workspace, {unit.path: unit.source.data}
        path = path_for_tests(workspace, self._locator, unit)
        destination = Destination(self._gate.change.patched(code).head, path, unit)
        kept, faults = sift(workspace, destination, unit, draft, code)
        failing = [fault for fault in faults if not fault.passes]
        if failing or not kept:
            raise Unusable((failing or faults)[0].text)
        title = f"Add {unit.name}, with {count(len(kept), 'test')}"
        files = code | destination.with_cases(kept, draft.imports)
        submit(self._gate, self._drafter, Patch(title, "model", "feature", files, note=_NOTE))
        return TaskResult("done", f"{unit.name} is in {unit.path}, and passes its tests in {path}")


def _parameters(heading: str) -> list[str]:
    node = ast.parse(f"{heading}: ...").body[0]
    assert isinstance(node, Function)
    return [arg.arg for arg in ast.walk(node.args) if isinstance(arg, ast.arg)]
