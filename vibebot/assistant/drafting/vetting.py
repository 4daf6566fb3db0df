"""The rule for keeping a test: it passes repeatedly, runs the function, and fails on a mutant."""

import ast
import time
from collections.abc import Collection, Iterator, Mapping
from functools import partial
from itertools import islice
from typing import NamedTuple

from vibebot.mutants.single_edits import mutations
from vibebot.runner.runner import Runner
from vibebot.scan.finding import Failure
from vibebot.scan.index.listings import Listing
from vibebot.scan.index.nodes import Function
from vibebot.scan.source.codebase import is_test_code

REPEATS = 5
MAX_MUTANTS = 12
_LEAST_SECONDS = 2.0
_SLOWDOWN = 5


class Objection(NamedTuple):
    """Why a drafted test is not kept. `passes` is true if it is weak, and false if it fails."""

    text: str
    passes: bool = True


def judge(runner: Runner, unit: Listing, files: Mapping[str, bytes], test: str) -> Objection | None:
    """`files` hold the test. None if it is worth keeping."""
    assert isinstance(unit.node, Function)
    trial = partial(runner.trial, runner.change.head)
    start = time.monotonic()
    first = trial(files, [test], trace=True)
    patience = max(_LEAST_SECONDS, _SLOWDOWN * (time.monotonic() - start))
    if not first.passed:
        why = f"fails with {first.failures[0].summary}" if first.failures else "did not run"
        return Objection(why, passes=False)
    body = range(unit.node.body[0].lineno, unit.lines.stop)
    executed = set(body).intersection(first.executed.get(unit.path, ()))
    if not executed:
        return Objection(f"never runs {unit.name}")
    if not all(trial(files, [test], patience).passed for _ in range(REPEATS - 1)):
        return Objection("passes only some of the time", passes=False)
    for mutants in (_single_edits(unit, executed), _removals(unit, executed)):
        survived = False
        for text in islice(mutants, MAX_MUTANTS):
            run = trial({**files, unit.path: unit.source.encode(text)}, [test], patience)
            if any(map(_is_caught, run.failures)):
                return None
            survived |= run.passed
        if survived:
            break
    return Objection(f"does not notice when {unit.name} is changed")


def _is_caught(failure: Failure) -> bool:
    """A mutant that crashes or hangs fails any test, even one that checks nothing."""
    return not failure.hung and bool(failure.frames) and is_test_code(failure.frames[-1][0])


def _single_edits(unit: Listing, lines: Collection[int]) -> Iterator[str]:
    edits = sorted(mutations(unit.source, lines), key=lambda edit: edit.cost)
    return (edit.applied(unit.source) for edit in edits)


def _removals(unit: Listing, lines: Collection[int]) -> Iterator[str]:
    """Cruder, so only for code in which every single edit crashes, or that has none."""
    text = unit.source.text
    for node in ast.walk(unit.node):
        simple = isinstance(node, ast.Return | ast.Raise | ast.Expr | ast.Assign | ast.AugAssign)
        if isinstance(node, ast.stmt) and simple and node.lineno in lines:
            start, end = unit.source.span(node)
            yield f"{text[:start]}pass{text[end:]}"
