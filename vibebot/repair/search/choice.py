"""Choose among the single edits that pass the tests, or say why none can be trusted."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from vibebot.gate.gate import Gate
from vibebot.gate.patch import Patch
from vibebot.mutants.single_edits import REMOTE, RESTORING
from vibebot.repair.challenge import Challenge
from vibebot.repair.defect import Defect
from vibebot.repair.undoing import is_part_of
from vibebot.scan.source.codebase import is_test_file

# An edit that is less likely than the best by this much is listed, but casts no doubt on it.
_MARGIN = 1.5


class Passing(NamedTuple):
    """`shown` is the edited line, and `cost` that of its kind of edit."""

    patch: Patch
    place: str
    shown: str
    cost: float
    swaps_name: bool

    @property
    def reverts(self) -> bool:
        return self.cost == RESTORING


class Searched(NamedTuple):
    """`reason` is empty if the gate took an edit. `rivals` and `undone` are as in a `Defect`."""

    reason: str = ""
    rivals: tuple[Patch, ...] = ()
    undone: Mapping[str, bytes] = {}


def choose(gate: Gate, defect: Defect, passing: Sequence[Passing]) -> Searched:
    """`passing` has the likeliest first."""
    gate.progress("Challenging the edits that pass")
    challenge = Challenge(gate.workspace.open_runner(), defect, [each.patch for each in passing])
    sound = [each for each in passing if not challenge.flaw(each.patch, each.reverts)]
    if not sound:
        best = passing[0]
        why = f"`{best.shown}` passes the tests, but {challenge.flaw(best.patch, best.reverts)}."
        return Searched(f"{why} {challenge.other_way(best.patch, best.reverts)}".rstrip(". "))

    def refusal(edit: Passing) -> str:
        return gate.check(*defect.pending, edit.patch).reason

    while True:
        close = [each for each in sound if each.cost < sound[0].cost + _MARGIN]
        # Between edits that are as likely, what the base did is evidence.
        backed = [each for each in close if each.reverts or challenge.restores(each.patch)]
        has_evidence, best = bool(backed), (backed or sound)[0]
        sound.remove(best)
        others = [each for each in sound if challenge.difference(best.patch, each.patch)]
        rivals = [
            each for each in others if each in close and not has_evidence and not refusal(each)
        ]
        doubt = "" if has_evidence else _why_a_guess(gate, defect, challenge, best)
        if not (rivals or doubt):
            patch = challenge.annotated(best.patch, best.reverts)
            patch = _listing(patch, others if challenge.has_inputs else sound)
            verdict = gate.submit(*defect.pending, patch)
            if not (reason := verdict.reason):
                return Searched()
            if verdict.is_hint:
                return Searched(f"`{best.shown}` passes, but {reason}")
        elif not (reason := refusal(best)):
            return _rivalry(challenge, best, rivals) if rivals else Searched(doubt)
        if not sound:
            return Searched(f"the gate refused `{best.shown}`: {reason}")


def _why_a_guess(gate: Gate, defect: Defect, challenge: Challenge, edit: Passing) -> str:
    but = f"`{edit.shown}` passes, but"
    if challenge.examples == 1 and edit.cost >= REMOTE:
        return f"{but} is a guess from only one example; add another"
    if challenge.examples_changed(edit.patch) > 1:
        return ""
    # A function has many names to try, so one of them fits one example by chance.
    if edit.swaps_name or _is_tested_as_written(gate, defect, edit.patch):
        return f"{but} only one example tells it from your code; add another"
    return ""


def _is_tested_as_written(gate: Gate, defect: Defect, patch: Patch) -> bool:
    """Whether the diff's own test files pass through the line that `patch` would change.

    If only an old test objects to that line, it is more likely to lack a case than to be mistyped.
    """
    change, edit, runner = defect.change, defect.edit(patch.files), gate.workspace.open_runner()
    if any(is_part_of(change, failure) for failure in defect.failures):
        return False
    files = [path for path in change.changed if is_test_file(path) and change.head.source(path)]
    places = ((path, line) for path in patch.files for line in edit.line_map(path).removed)
    return any(runner.tests_reaching(change.head, at, file) for at in places for file in files)


def _rivalry(challenge: Challenge, best: Passing, rivals: Sequence[Passing]) -> Searched:
    both = f"`{best.shown}` and `{rivals[0].shown}` both pass the tests"
    hint = f"{both}, but {challenge.difference(best.patch, rivals[0].patch)}; add a test of that"
    return Searched(hint, tuple(each.patch for each in (best, *rivals)))


def _listing(patch: Patch, others: Sequence[Passing]) -> Patch:
    heading = ["Less likely edits also pass the nearest tests:"] * bool(others)
    lines = (patch.note, *heading, *(f"  {each.place}: {each.shown}" for each in others))
    return replace(patch, note="\n".join(filter(None, lines)))
