"""Write tests for one function, and keep those that earn it."""

import ast
from collections.abc import Mapping

from vibebot.assistant.drafting.destination import Destination, file_for_tests
from vibebot.assistant.drafting.drafted_tests import DraftedTest, cases
from vibebot.assistant.drafting.drafter import Drafter
from vibebot.assistant.drafting.excerpt import in_context
from vibebot.assistant.drafting.splice import drafted
from vibebot.assistant.drafting.vetting import REPEATS, Objection, judge
from vibebot.assistant.result import TaskResult
from vibebot.assistant.tasks.job import Job
from vibebot.errors import CannotRun
from vibebot.gate.patch import Patch
from vibebot.repair.llm.region import Unusable
from vibebot.report.plain import count
from vibebot.scan.index.listings import Listing, listings
from vibebot.scan.index.nodes import Function, positional
from vibebot.scan.source.codebase import is_test_code, is_test_file

MAX_CASES = 6
TEST_TOKENS = 400


class Draft:
    """The distinct tests of `unit` in a reply. Raises Unusable if it has none."""

    def __init__(self, reply: str, unit: Listing) -> None:
        tree = drafted(reply).tree
        assert tree is not None
        self.cases = list({case.code: case for case in cases(tree, unit.word)}.values())[:MAX_CASES]
        self.imports = [node for node in tree.body if isinstance(node, ast.Import | ast.ImportFrom)]
        if not self.cases:
            raise Unusable(f"the reply has no plain test that calls {unit.word}")

    def sift(
        self, job: Job, destination: Destination, code: Mapping[str, bytes]
    ) -> tuple[list[DraftedTest], list[Objection]]:
        """The tests to keep, and what is wrong with the rest. `code` is laid over the project."""
        kept: list[DraftedTest] = []
        faults, runner = [], job.workspace.open_runner()
        for number, case in enumerate(self.cases, 1):
            job.workspace.progress(f"Trying drafted test {number} of {len(self.cases)}")
            case = destination.named(case, kept)
            files = {**code, **destination.with_cases([case], self.imports)}
            if fault := judge(runner, destination.unit, files, destination.id(case)):
                faults.append(fault._replace(text=f"{case.name} {fault.text}"))
            else:
                kept.append(case)
        return kept, faults


def run(job: Job) -> TaskResult:
    unit, text = _unit(job), job.task.text
    destination = Destination(job.codebase, path_for_tests(job, unit), unit)
    drafter = Drafter(job.workspace)
    # The bare request would only say again what the skill does.
    wish = text if len(text.partition(unit.word)[2].split()) > 2 else ""
    values = {"code": in_context(unit, text), "wish": wish, **placeholders(unit)}

    def attempt() -> TaskResult:
        draft = Draft(drafter.code("write-tests", TEST_TOKENS, **values), unit)
        kept, faults = draft.sift(job, destination, {})
        job.notices += (f"Dropped: {fault.text}" for fault in faults)
        if not kept:
            raise Unusable(faults[-1].text)
        title = f"Add {count(len(kept), 'test')} of {unit.name}"
        note = f"Each passed {REPEATS} times, runs {unit.name}, and fails on a mutant of it."
        files = destination.with_cases(kept, draft.imports)
        job.submit(Patch(title, "model", "tests", files, note=note))
        return TaskResult("done", f"{count(len(kept), 'new test')} in {destination.path}")

    return drafter.first_usable(attempt, "no drafted test was worth keeping (the last: {})")


def placeholders(unit: Listing) -> dict[str, str]:
    """What a skill needs to show the form of a test."""
    assert isinstance(unit.node, Function)
    names = [arg.arg for arg in positional(unit.node)]
    arguments = ", ".join(f"<{name}>" for name in names if name not in ("self", "cls"))
    call = f"{unit.owner}(<arguments>)." * bool(unit.owner) + f"{unit.word}({arguments})"
    if isinstance(unit.node, ast.AsyncFunctionDef):
        call = f"asyncio.run({call})"
    return {"name": unit.name, "word": unit.word.strip("_"), "call": call}


def path_for_tests(job: Job, unit: Listing) -> str:
    named = [path for path in job.paths if is_test_file(path)]
    path = named[0] if named else file_for_tests(job.codebase, unit.path, unit.word)
    if not job.workspace.in_scope(path):
        raise CannotRun(f"the tests belong in {path}, which is outside --scope; widen the scope")
    return path


def _unit(job: Job) -> Listing:
    """The function to test: the named one, or an untested one of the named class or file."""
    codebase, named = job.codebase, job.definitions()
    if functions := [each for each in named if each.is_function]:
        return job.one_definition("Which function should be tested?", functions)
    files = [path for path in job.files() if path.endswith(".py") and not is_test_code(path)]
    if not files and (code := job.names[0]):
        raise job.unknown(code[0])
    path = job.one_file("Which file should be tested?", files)
    owners = {each.name for each in named}
    functions = [
        each
        for each in listings(codebase, path)
        if each.is_function and each.word[0] != "_" and (not owners or each.owner in owners)
    ]
    if not functions:
        raise CannotRun(f"{path} has no public function to test; name one")
    tests = "".join(map(codebase.text, filter(is_test_code, codebase.importers([path]))))
    untested = [each for each in functions if f"{each.word}(" not in tests]
    return job.one_definition("Which function should be tested?", untested or functions)
