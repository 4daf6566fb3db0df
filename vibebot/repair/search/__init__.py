"""Mend a failing test with no model: put back what the base had, or try single edits."""

import math
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from functools import partial

from vibebot.gate.gate import Gate
from vibebot.gate.patch import Patch
from vibebot.mutants.single_edits import PLAUSIBLE, RESTORING, Mutation, mutations
from vibebot.reducer.statement_map import heading
from vibebot.reducer.tokens import old_tokens
from vibebot.repair.defect import Defect
from vibebot.repair.search.choice import Passing, Searched, choose
from vibebot.repair.search.from_base import Base
from vibebot.repair.search.plain import plainest
from vibebot.scan.index.module import read_module
from vibebot.scan.source.edits import Edit
from vibebot.scan.source.text import Source

_COST_OF_A_RANK = 0.1
_MOST_PASSING = 6
_MOST_NEIGHBOURS = 40
_NEAR = 5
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
    def only_reorders(self) -> bool:
        edit = self.mutation.edit
        return sorted(edit.text) == sorted(self.source.text[edit.start : edit.end])

    @property
    def files(self) -> dict[str, bytes]:
        return {self.path: self.source.encode(self.text)}


def repair_by_search(gate: Gate, defect: Defect, seconds: float) -> Searched:
    base = Base(defect.change, [path for path, _ in defect.suspects])
    candidates = _candidates(defect, base)
    deadline = time.monotonic() + seconds
    passing, tried = _try(gate, defect, [each for each in candidates if each.reverts], deadline)
    feature, undone = "", passing[0].patch.files if passing else {}
    if not passing:
        gate.progress("Taking back parts of the diff")
        texts = base.least(partial(_mends, gate, defect), (time.monotonic() + deadline) / 2)
        undone, feature = base.files(texts), base.feature_in(texts)
        passing = [_as_patch(defect, undone)] if undone and not feature else []
    if passing and (doubt := _other_culprit(gate, defect, passing[0], candidates, deadline)):
        return Searched(doubt, undone=undone)
    if passing and not (found := choose(gate, defect, passing)).reason:
        return found
    edits, more = _try(gate, defect, [each for each in candidates if not each.reverts], deadline)
    if edits or passing:
        return (choose(gate, defect, edits) if edits else found)._replace(undone=undone)
    reason = f"none of {tried + more} single edits passes the tests"
    if tried + more < len(candidates):
        reason = (
            f"the search ran out of time after {tried + more} of {len(candidates)} single edits"
        )
    if feature:
        reason += f"; undoing {feature} does, so either that or the test has to change"
    return Searched(reason, undone=undone)


def _other_culprit(
    gate: Gate, defect: Defect, undoing: Passing, candidates: list[_Candidate], deadline: float
) -> str:
    """Taking back a part of the diff may only hide a slip elsewhere in it, and lose that part.

    Another number is no rival, as any slip in a bound can be offset by moving the bound.
    """
    taken = defect.edit(undoing.patch.files)
    others = [
        each
        for each in candidates
        if not each.reverts and each.mutation.cost < PLAUSIBLE
        if not each.mutation.edit.text.lstrip("-").isdigit()
        if each.mutation.line in defect.change.added_lines(each.path)
        if each.only_reorders
        or each.path not in taken.changed
        or each.mutation.line not in taken.line_map(each.path).removed
    ]
    for other in _try(gate, defect, others, (time.monotonic() + deadline) / 2)[0]:
        if gate.check(*defect.pending, other.patch).proof:
            return (
                f"`{undoing.shown}` at {undoing.place} and `{other.shown}` at {other.place} "
                "both pass the tests; add a test that tells them apart"
            )
    return ""


def _try(
    gate: Gate, defect: Defect, candidates: list[_Candidate], deadline: float
) -> tuple[list[Passing], int]:
    """Those that pass, and how many were tried."""
    passing: dict[tuple[str, str], Passing] = {}
    tried, first, for_other_lines = 0, None, math.inf
    for candidate in candidates:
        if time.monotonic() > deadline or len(passing) == _MOST_PASSING:
            break
        if time.monotonic() > for_other_lines and candidate.place != first:
            continue
        tried += 1
        gate.progress(f"Trying single edits ({tried} of {len(candidates)})")
        if _passes(gate, defect, candidate) and (plain := _plainly(gate, defect, candidate)):
            passing.setdefault((plain.place, plain.shown), plain)
            first = first or candidate.place
            for_other_lines = min(for_other_lines, time.monotonic() + _RIVAL_SECONDS)
    return list(passing.values()), tried


def _mends(gate: Gate, defect: Defect, files: dict[str, bytes]) -> bool:
    first, *others = defect.failures
    tests = [failure.test for failure in others[:_MOST_NEIGHBOURS]]
    return gate.workspace.open_runner().mends(defect.change.head, files, first, tests)


def _passes(gate: Gate, defect: Defect, candidate: _Candidate) -> bool:
    first, *others = defect.failures
    runner, head = gate.workspace.open_runner(), defect.change.head
    if not runner.mends(head, candidate.files, first):
        return False
    neighbours = runner.tests_reaching(head, candidate.place, first.path)
    tests = [*(failure.test for failure in others), *neighbours][:_MOST_NEIGHBOURS]
    return not tests or runner.mends(head, candidate.files, first, tests)


def _candidates(defect: Defect, base: Base) -> list[_Candidate]:
    """The cheapest first, with one candidate for each resulting text."""
    paths = dict.fromkeys(path for path, _ in defect.suspects)
    found = (candidate for path in paths for candidate in _candidates_in(defect, path, base))
    distinct: dict[tuple[str, int], _Candidate] = {}
    for candidate in sorted(found, key=lambda candidate: candidate.cost):
        if (text := candidate.text) != candidate.source.text:
            distinct.setdefault((candidate.path, hash(text)), candidate)
    return list(distinct.values())


def _candidates_in(defect: Defect, path: str, base: Base) -> Iterator[_Candidate]:
    change = defect.change
    source, old = change.head.source(path), change.base.source(change.old_path(path) or "")
    if source is None:
        return
    ranks = {line: rank for rank, (file, line) in enumerate(defect.suspects) if file == path}
    removed = set(map(str.strip, change.removed_text(path)))
    undos = list(old_tokens(old, source, ranks)) if old else []
    for undo in base.slips(path):
        # A lost statement has no line of its own, so the nearest suspect stands for it.
        start = source.line_at(undo.start)
        if near := [line for line in ranks if abs(line - start) <= _NEAR]:
            undos.append((min(near, key=lambda line: abs(line - start)), undo))
    restoring = (Mutation(Edit(path, *undo), line, RESTORING) for line, undo in undos)
    classes = {line for node in read_module(change.head, path).classes for line in heading(node)}
    for mutation in (*restoring, *mutations(source, ranks, path)):
        text = mutation.edit.text
        if source.line_at(mutation.edit.start) in classes:  # as in `Base.feature_in`
            continue
        if text.encode(source.encoding, "replace").decode(source.encoding) != text:
            continue
        line = _edited_line(source, mutation)
        whole = line in removed
        likeness = max(
            (SequenceMatcher(None, line, was).quick_ratio() for was in removed), default=0
        )
        cost = (RESTORING if whole else mutation.cost) - likeness / 10
        cost += len(text) / 10_000  # Of two parts of the diff, the smaller is taken back.
        reverts = whole or mutation.cost == RESTORING
        yield _Candidate(
            path, source, mutation, cost + ranks[mutation.line] * _COST_OF_A_RANK, reverts
        )


def _edited_line(source: Source, mutation: Mutation) -> str:
    edit = mutation.edit
    start = source.offset(source.line_at(edit.start), 1)
    rest = source.text[edit.end : edit.end + 1000].partition("\n")[0]
    return (source.text[start : edit.start] + edit.text + rest).strip()


def _plainly(gate: Gate, defect: Defect, candidate: _Candidate) -> Passing | None:
    """The edit as a patch, in its plainest form. None if it is absurd."""
    if candidate.reverts:
        return _as_patch(defect, candidate.files)
    source, (path, line), mutation = candidate.source, candidate.place, candidate.mutation
    if (text := plainest(source, candidate.text, line)) is None:
        return None
    found = _as_patch(defect, {path: source.encode(text)})
    if line not in defect.change.added_lines(path):
        note = "This line is not part of your change, so check that the test is right."
        found = found._replace(patch=replace(found.patch, note=note))
    return found._replace(cost=mutation.cost, swaps_name=mutation.swaps_name)


def _as_patch(defect: Defect, files: Mapping[str, bytes]) -> Passing:
    """At the cost of an edit that restores the base."""
    path, edit = next(iter(files)), defect.edit(files)
    hunks, lines = edit.hunks(path), edit.head.text(path).split("\n")
    added = [n for hunk in hunks for n in hunk.new] or [hunks[0].new.start]
    shown = " ".join(word for number in added for word in lines[number - 1].split())
    place = f"{path}:{hunks[0].old.start}"
    verb = "Write" if any(hunk.old for hunk in hunks) else "Put back"
    title = f"{verb} `{shown}`" if len(shown) <= 60 and len(files) == 1 else f"Correct {place}"
    patch = Patch(title, "search", "bugfix", files, (defect.finding.id,))
    return Passing(patch, place, shown, RESTORING, False)
