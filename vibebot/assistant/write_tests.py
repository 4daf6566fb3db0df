"""Write tests for one function, and keep those that earn it."""

import ast
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from vibebot.assistant.destination import Destination, file_for_tests
from vibebot.assistant.drafted_tests import DraftedTest, cases
from vibebot.assistant.drafter import Drafter
from vibebot.assistant.excerpt import in_context
from vibebot.assistant.locate import Locator
from vibebot.assistant.result import TaskResult
from vibebot.assistant.route import Task
from vibebot.assistant.splice import drafted
from vibebot.assistant.vetting import REPEATS, Fault, judge
from vibebot.errors import CannotRun
from vibebot.gate.gate import Gate
from vibebot.gate.patch import Patch
from vibebot.repair.llm.region import Unusable
from vibebot.report.plain import count
from vibebot.scan.index.listings import Listing, listings
from vibebot.scan.index.nodes import Function, positional
from vibebot.scan.source.codebase import Codebase, is_test_code, is_test_file
from vibebot.workspace import Workspace

MAX_CASES = 6
TEST_TOKENS = 400


class Draft(NamedTuple):
    """The distinct tests in a reply, and its imports."""

    cases: list[DraftedTest]
    imports: list[ast.stmt]


def run(workspace: Workspace, gate: Gate, task: Task, locator: Locator) -> TaskResult:
    unit = _unit(workspace, locator)
    destination = Destination(workspace.change.head, path_for_tests(workspace, locator, unit), unit)
    drafter = Drafter(workspace)
    # The bare request would only say again what the skill does.
    says_more = len(task.text.partition(unit.word)[2].split()) > 2
    wish = task.text if says_more else ""
    values = {"code": in_context(unit, task.text), "wish": wish, **placeholders(unit)}
    reason, dropped = "drafts = 0", list[str]()
    for _ in range(drafter.drafts):
        reply = drafter.code("write-tests", TEST_TOKENS, **values)
        try:
            draft = drafted_tests(reply, unit)
            kept, faults = sift(workspace, destination, unit, draft, {})
            dropped += (f"Dropped: {fault.text}" for fault in faults)
            if not kept:
                raise Unusable(faults[-1].text)
            title = f"Add {count(len(kept), 'test')} of {unit.name}"
            note = f"Each passed {REPEATS} times, runs {unit.name}, and fails on a mutant of it."
            files = destination.with_cases(kept, draft.imports)
            submit(gate, drafter, Patch(title, "model", "tests", files, note=note))
        except Unusable as error:
            reason = str(error)
            drafter.model.verdict(f"refused: {reason}")
        else:
            return TaskResult(
                "done", f"{count(len(kept), 'new test')} in {destination.path}", dropped
            )
    return TaskResult(
        "not-done", f"no drafted test was worth keeping (the last: {reason})", dropped
    )


def sift(
    workspace: Workspace,
    destination: Destination,
    unit: Listing,
    draft: Draft,
    code: Mapping[str, bytes],
) -> tuple[list[DraftedTest], list[Fault]]:
    """The tests to keep, and what is wrong with the others. `code` is laid over the project."""
    kept: list[DraftedTest] = []
    faults = []
    workspace.progress("Trying the drafted tests")
    for case in draft.cases:
        case = destination.named(case, kept)
        files = {**code, **destination.with_cases([case], draft.imports)}
        if fault := judge(workspace.open_runner(), unit, files, destination.id(case)):
            faults.append(fault._replace(text=f"{case.name} {fault.text}"))
        else:
            kept.append(case)
    return kept, faults


def submit(gate: Gate, drafter: Drafter, patch: Patch) -> None:
    verdict = gate.submit(patch)
    if not verdict.proof:
        raise Unusable(verdict.reason)
    drafter.model.verdict("accepted")


def drafted_tests(reply: str, unit: Listing) -> Draft:
    tree = drafted(reply).tree
    assert tree is not None
    found = list({case.code: case for case in cases(tree, unit.word)}.values())
    if not found:
        raise Unusable(f"the reply has no plain test that calls {unit.word}")
    imports: list[ast.stmt] = [
        node for node in tree.body if isinstance(node, ast.Import | ast.ImportFrom)
    ]
    return Draft(found[:MAX_CASES], imports)


def placeholders(unit: Listing) -> dict[str, str]:
    """What a skill needs to show the form of a test."""
    assert isinstance(unit.node, Function)
    names = [arg.arg for arg in positional(unit.node)]
    arguments = ", ".join(f"<{name}>" for name in names if name not in ("self", "cls"))
    call = f"{unit.owner}(<arguments>)." * bool(unit.owner) + f"{unit.word}({arguments})"
    if isinstance(unit.node, ast.AsyncFunctionDef):
        call = f"asyncio.run({call})"
    return {"name": unit.name, "word": unit.word.strip("_"), "call": call}


def path_for_tests(workspace: Workspace, locator: Locator, unit: Listing) -> str:
    named = [path for path in locator.paths if is_test_file(path)]
    path = named[0] if named else file_for_tests(workspace.change.head, unit.path, unit.word)
    if not workspace.in_scope(path):
        raise CannotRun(f"the tests belong in {path}, which is outside --scope; widen the scope")
    return path


def _unit(workspace: Workspace, locator: Locator) -> Listing:
    """The function that is named; or of a class or a file, one that no test mentions."""
    codebase, named = workspace.change.head, locator.definitions()
    if functions := [each for each in named if each.is_function]:
        return locator.one_definition("Which function should be tested?", functions)
    files = [path for path in locator.files() if path.endswith(".py") and not is_test_code(path)]
    if not files and (code := locator.names[0]):
        raise locator.unknown(code[0])
    path = locator.one_file("Which file should be tested?", files)
    owners = {each.name for each in named}
    functions = [
        each
        for each in listings(codebase, path)
        if each.is_function and each.word[0] != "_" and (not owners or each.owner in owners)
    ]
    if not functions:
        raise CannotRun(f"{path} has no public function to test; name one")
    return locator.one_definition(
        "Which function should be tested?", _untested(codebase, functions)
    )


def _untested(codebase: Codebase, functions: Sequence[Listing]) -> Sequence[Listing]:
    tests = sorted(filter(is_test_code, codebase.importers([functions[0].path])))
    text = "".join(map(codebase.text, tests))
    return [each for each in functions if f"{each.word}(" not in text] or functions
