"""Note the changed lines that the tests execute, but would pass with even if they were wrong."""

import ast
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from vibebot.checks import Checked
from vibebot.checks.tests import is_wanted
from vibebot.mutants.telling import Mutant, telling_mutants
from vibebot.reducer.statement_map import heading
from vibebot.runner.edits import edited_functions
from vibebot.runner.runner import Runner
from vibebot.runner.worker.wire import Result, file_of
from vibebot.scan.filters.silence import has_noqa, is_sample
from vibebot.scan.finding import Finding, with_ids
from vibebot.scan.index.module import Module, read_module
from vibebot.scan.index.nodes import extent
from vibebot.scan.rules.run_time import UNCHECKED_LINES, UNEXECUTED_LINES
from vibebot.scan.source.change import Change
from vibebot.scan.source.edits import Edit, edited_text
from vibebot.workspace import Workspace

MOST_NOTES = 5
_LEAST_SECONDS = 2.0
# Most mutants fail one of the first few tests, which saves loading the others.
_FIRST_TESTS = 10
_FOR_PEOPLE = ("__repr__", "__rich_repr__")


@dataclass(frozen=True)
class _Candidate:
    """`tests` are those that execute the mutant's statement, the likeliest to notice first."""

    path: str
    function: str
    module: Module
    mutant: Mutant
    tests: Sequence[Result]

    def files(self, edit: Edit) -> dict[str, bytes]:
        source = self.module.source
        return {self.path: source.encode(edited_text(source.text, [edit]))}


def note_unchecked_lines(workspace: Workspace, checked: Checked) -> Checked:
    """Each note is a mutant that all the tests of its statement were seen to pass with."""
    outcome, seconds = checked.tests, workspace.settings.tests.mutant_seconds
    if not (outcome and outcome.status == "passed" and checked.change.base.snapshot.files):
        return checked
    runner, results = workspace.open_runner(), list(outcome.tally.results.values())
    if seconds is None:
        seconds = max(_LEAST_SECONDS, sum(result.seconds for result in results) / 2)
    has_errors = any(found.severity == "error" for found in checked.findings)
    # Code that is wrong on purpose must not reach a server, even one that the tests may use.
    allowed, is_sealed = runner.workers.allowed, runner.workers.isolation.stops_drivers
    if not seconds or has_errors or not is_sealed or allowed.ports or allowed.sockets:
        return checked
    deadline, notes = time.monotonic() + seconds, dict[tuple[str, str], Finding]()
    candidates = _in_turn(list(_candidates(workspace, checked, results)))
    for number, each in enumerate(candidates, 1):
        if len(notes) == MOST_NOTES or time.monotonic() > deadline:
            break
        if (each.path, each.function) not in notes:
            workspace.progress(f"Seeing what the tests notice ({number} of {len(candidates)})")
            if note := _try(runner, checked.change, each, deadline):
                notes[each.path, each.function] = note
    found = with_ids(notes.values(), lambda _: None)
    return replace(checked, findings=(*checked.findings, *found))


def _candidates(
    workspace: Workspace, checked: Checked, results: Sequence[Result]
) -> Iterator[_Candidate]:
    """Of code that is new and not just moved, in functions of which no other note speaks."""
    assert checked.tests
    change, loaded = checked.change, checked.tests.tally.loaded
    noted = {(f.path, f.name) for f in checked.findings if f.rule == UNEXECUTED_LINES.name}
    passed = (result for result in results if result.status == "passed")
    tests = sorted(passed, key=lambda r: (file_of(r.test) not in change.changed, r.seconds))
    old = _packed("".join(line for path in change.changed for line in change.removed_text(path)))
    for path, name, function in edited_functions(change):
        is_ours = is_wanted(workspace, UNCHECKED_LINES, path) and not is_sample(change.head, path)
        if not is_ours or (path, name) in noted or function.name in _FOR_PEOPLE:
            continue
        module, added = read_module(change.head, path), change.added_lines(path)
        for statement in (node for node in ast.walk(function) if isinstance(node, ast.stmt)):
            lines = set(heading(statement))
            # What runs on import is seen by tests that did not execute it.
            is_own = module.function(statement) is function and lines.isdisjoint(
                loaded.get(path, ())
            )
            if is_own and lines & added:
                own = [each for each in tests if lines.intersection(each.executed.get(path, ()))]
                for mutant in telling_mutants(module, statement, lines) if own else ():
                    code = _packed(module.text[slice(*module.span(mutant.part))])
                    if code not in old and not added.isdisjoint(extent(mutant.part)):
                        yield _Candidate(path, name, module, mutant, own)


def _packed(code: str) -> str:
    return "".join(code.split())


def _in_turn(candidates: list[_Candidate]) -> list[_Candidate]:
    """Each function's most telling mutant, then each one's second, and so on."""
    queues: dict[tuple[str, str], list[_Candidate]] = {}
    for each in sorted(candidates, key=lambda each: each.mutant.kind):
        queues.setdefault((each.path, each.function), []).append(each)
    places = ((n, each) for queue in queues.values() for n, each in enumerate(queue))
    return [each for _, each in sorted(places, key=lambda place: place[0])]


def _try(runner: Runner, change: Change, each: _Candidate, deadline: float) -> Finding | None:
    def passes(edit: Edit, tests: Sequence[str]) -> bool:
        left = deadline - time.monotonic()
        return left > 0 and runner.trial(change.head, each.files(edit), tests, left).passed

    source, (_, edit, said, part, equality) = each.module.source, each.mutant
    line = source.line_at(edit.start)
    note = UNCHECKED_LINES.at(each.path, line, edit.start - source.offset(line, 1) + 1)
    tests = [result.test for result in each.tests]
    # A fixture may hand the statement's work on to the other tests of its file.
    files = list(dict.fromkeys(map(file_of, tests)))
    if has_noqa(change.head, note) or not (
        passes(edit, tests[:_FIRST_TESTS]) and passes(edit, files)
    ):
        return None
    step = "add a test that tells them apart" if said.startswith("with ") else "test what it is for"
    if equality and passes(_trap(each.module, part, equality), tests):
        step = f"no test has `{equality}`"
    return replace(note, message=f"the tests still pass {said}; {step}", name=each.function)


def _trap(module: Module, comparison: ast.AST, equality: str) -> Edit:
    """An edit that ends the tests' process if the two sides of the comparison are ever equal."""
    start, end = module.span(comparison)
    text = f"(__import__('os')._exit(1) if {equality} else {module.text[start:end]})"
    return Edit("", start, end, text)
