"""Mend a failing test with no model, by trying single edits on the suspect lines."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from difflib import SequenceMatcher

from vibebot.gate.gate import Gate
from vibebot.gate.patch import Patch
from vibebot.reducer.tokens import old_tokens
from vibebot.repair.problem import Problem
from vibebot.repair.search.choice import Passing, Searched, choose
from vibebot.repair.search.mutations import RESTORING, Mutation, mutations
from vibebot.repair.search.plain import plainest
from vibebot.scan.source.edits import Edit
from vibebot.scan.source.line_map import LineMap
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


def repair_by_search(gate: Gate, problem: Problem, seconds: float) -> Searched:
    candidates = _candidates(problem)
    deadline, for_other_lines = time.monotonic() + seconds, math.inf
    passing: dict[tuple[str, str], Passing] = {}
    tried, first = 0, None
    for candidate in candidates:
        if time.monotonic() > deadline or len(passing) == _MOST_PASSING:
            break
        if time.monotonic() > for_other_lines and candidate.place != first:
            continue
        tried += 1
        gate.progress(f"Trying single edits ({tried} of {len(candidates)})")
        if _passes(gate, problem, candidate) and (plain := _plainly(gate, problem, candidate)):
            passing.setdefault((plain.place, plain.shown), plain)
            first = first or candidate.place
            for_other_lines = min(for_other_lines, time.monotonic() + _RIVAL_SECONDS)
    if passing:
        return choose(gate, problem, list(passing.values()))
    if tried < len(candidates):
        return Searched(
            f"the search ran out of time after {tried} of {len(candidates)} single edits"
        )
    return Searched(f"none of {tried} single edits passes the tests")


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
        line = _edited_line(candidate.source, candidate.mutation)
        distinct.setdefault((*candidate.place, line), candidate)
    return list(distinct.values())


def _candidates_in(problem: Problem, path: str) -> Iterator[_Candidate]:
    change = problem.change
    source, old = change.head.source(path), change.base.source(change.old_path(path) or "")
    if source is None:
        return
    ranks = {line: rank for rank, (file, line) in enumerate(problem.suspects) if file == path}
    removed = {old.line(n).strip() for hunk in change.hunks(path) for n in hunk.old if old}
    tokens = old_tokens(old, source, ranks) if old else ()
    restoring = (Mutation(Edit(path, *undo), line, RESTORING) for line, undo in tokens)
    for mutation in (*restoring, *mutations(source, ranks, path)):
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


def _plainly(gate: Gate, problem: Problem, candidate: _Candidate) -> Passing | None:
    """The edit as a patch, in its plainest form. None if it is absurd."""
    source, (path, line) = candidate.source, candidate.place
    text = candidate.text if candidate.reverts else plainest(source, candidate.text, line)
    if text is None:
        return None
    lines = text.split("\n")
    added = sorted(LineMap(source.lines, lines).added) or [line]
    shown = " ".join(word for number in added for word in lines[number - 1].split())
    title = f"Write `{shown}`" if len(shown) <= 60 else f"Correct {path}:{line}"
    patch = Patch(title, "search", "bugfix", {path: source.encode(text)}, (problem.finding.id,))
    if not candidate.reverts and line not in problem.change.added_lines(path):
        note = "This line is not part of your change, so check that the test is right."
        patch = replace(patch, note=note)
    cost = RESTORING if candidate.reverts else candidate.mutation.cost
    return Passing(patch, f"{path}:{line}", shown, cost, candidate.mutation.swaps_name)
