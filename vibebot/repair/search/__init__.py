"""Mend a failing test with no model, by trying single edits on the suspect lines."""

import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

from vibebot.gate.gate import Gate
from vibebot.gate.patch import Patch
from vibebot.repair.problem import Problem
from vibebot.repair.search.mutations import Mutation, mutations
from vibebot.repair.search.restore import RESTORING, restoring_edits
from vibebot.repair.search.rivals import behave_alike
from vibebot.scan.source.text import Source

_COST_OF_A_RANK = 0.1
_MOST_PASSING = 6
_MOST_NEIGHBOURS = 40
_RIVAL_SECONDS = 2.0


@dataclass(frozen=True)
class _Candidate:
    path: str
    source: Source
    mutation: Mutation
    cost: float
    reverts: bool

    @property
    def place(self) -> tuple[str, int]:
        return self.path, self.mutation.line

    @property
    def text(self) -> str:
        return self.mutation.applied(self.source)

    @property
    def files(self) -> dict[str, bytes]:
        return {self.path: self.source.encode(self.text)}

    @property
    def new_line(self) -> str:
        return _edited_line(self.source, self.mutation)


def repair_by_search(gate: Gate, problem: Problem, seconds: float) -> str:
    """Return "" if the gate took an edit, and otherwise why the search stopped."""
    candidates = _candidates(problem)
    deadline, for_other_lines = time.monotonic() + seconds, math.inf
    passing: list[_Candidate] = []
    tried = 0
    for candidate in candidates:
        if time.monotonic() > deadline or len(passing) == _MOST_PASSING:
            break
        if time.monotonic() > for_other_lines and candidate.place != passing[0].place:
            continue
        tried += 1
        gate.progress(f"Trying single edits ({tried} of {len(candidates)})")
        if _passes(gate, problem, candidate):
            passing.append(candidate)
            for_other_lines = min(for_other_lines, time.monotonic() + _RIVAL_SECONDS)
    for rank, best in enumerate(passing):
        if gate.submit(*problem.pending, _patch(problem, best, passing[rank + 1 :])).proof:
            return ""
    if tried < len(candidates) and not passing:
        return f"the search ran out of time after {tried} of {len(candidates)} single edits"
    return f"none of {tried} single edits passes the tests"


def _passes(gate: Gate, problem: Problem, candidate: _Candidate) -> bool:
    first, *others = problem.failures
    runner, head = gate.workspace.open_runner(), problem.change.head
    if not runner.mends(head, candidate.files, first):
        return False
    neighbours = runner.tests_reaching(head, candidate.place, first.path)
    tests = [*(failure.test for failure in others), *neighbours][:_MOST_NEIGHBOURS]
    return not tests or runner.mends(head, candidate.files, first, tests)


def _candidates(problem: Problem) -> list[_Candidate]:
    """The cheapest first, with one candidate for each resulting text."""
    paths = dict.fromkeys(path for path, _ in problem.suspects)
    found = (candidate for path in paths for candidate in _candidates_in(problem, path))
    distinct: dict[tuple[str, int, str], _Candidate] = {}
    for candidate in sorted(found, key=lambda candidate: candidate.cost):
        distinct.setdefault((*candidate.place, candidate.new_line), candidate)
    return list(distinct.values())


def _candidates_in(problem: Problem, path: str) -> Iterator[_Candidate]:
    change = problem.change
    source, old = change.head.source(path), change.base.source(change.old_path(path) or "")
    if source is None:
        return
    ranks = {line: rank for rank, (file, line) in enumerate(problem.suspects) if file == path}
    removed = {old.line(n).strip() for hunk in change.hunks(path) for n in hunk.old if old}
    for mutation in (*restoring_edits(change, path, ranks), *mutations(source, ranks, path)):
        text = mutation.edit.text
        if text.encode(source.encoding, "replace").decode(source.encoding) != text:
            continue
        line = _edited_line(source, mutation)
        whole = line in removed
        likeness = max(
            (SequenceMatcher(None, line, was).quick_ratio() for was in removed), default=0
        )
        cost = (RESTORING if whole else mutation.cost) - likeness / 10
        reverts = whole or mutation.cost == RESTORING
        yield _Candidate(
            path, source, mutation, cost + ranks[mutation.line] * _COST_OF_A_RANK, reverts
        )


def _edited_line(source: Source, mutation: Mutation) -> str:
    edit, start = mutation.edit, source.offset(mutation.line, 1)
    rest = source.text[edit.end : edit.end + 1000].partition("\n")[0]
    return (source.text[start : edit.start] + edit.text + rest).strip()


def _patch(problem: Problem, best: _Candidate, others: Sequence[_Candidate]) -> Patch:
    notes = []
    if best.reverts:
        notes.append("This undoes part of your change. If you meant it, update the test instead.")
    elif best.mutation.line not in problem.change.added_lines(best.path):
        notes.append("This line is not part of your change, so check that the test is right.")
    rivals = [o for o in others if o.path != best.path or not behave_alike(best.text, o.text)]
    if rivals:
        notes.append("Other edits also pass the nearest tests, but behave differently:")
        notes += (f"  {rival.path}:{rival.mutation.line}: {rival.new_line}" for rival in rivals)
    shown = " ".join(best.new_line.split())
    title = f"Write `{shown}`" if len(shown) <= 60 else f"Correct {best.path}:{best.mutation.line}"
    return Patch(
        title, "search", "bugfix", best.files, (problem.finding.id,), note="\n".join(notes)
    )
