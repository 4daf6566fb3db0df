"""The bundled bugs and splits, each given to a real review."""

import time
from dataclasses import replace
from functools import partial

from vibebot.eval.cases import Bug, Split, all_bugs, bundled
from vibebot.eval.playground import Playground
from vibebot.eval.suite import Case, Score
from vibebot.review import review


def bugs() -> list[Case]:
    return [Case(bug.name, bug.base, bug.edits, partial(_mend, bug)) for bug in all_bugs()]


def splits() -> list[Case]:
    found = bundled(Split, "splits.toml")
    return [Case(split.name, split.base, split.edits, partial(_split, split)) for split in found]


def _mend(bug: Bug, space: Playground) -> list[Score]:
    """One review, seen three ways. The model's row counts only the bugs that reached it."""
    before = space.model_seconds()
    whole = _review("bugs: whole ladder", bug, space)
    waited = space.model_seconds() - before
    if not whole.calls:
        return [replace(whole, method="bugs: search"), whole]
    search = Score("bugs: search", False, False, whole.seconds - waited)
    return [search, replace(whole, method="bugs: model", seconds=waited), whole]


def _split(split: Split, space: Playground) -> list[Score]:
    outcome = _review("splits", split, space)
    left = review(replace(space.options, mode="scan-only")).findings
    tidy = not any(finding.rule in ("god-module", "import-cycle") for finding in left)
    return [replace(outcome, right=outcome.right and tidy)]


def _review(method: str, case: Bug | Split, space: Playground) -> Score:
    started = time.monotonic()
    report = review(space.options)
    seconds = time.monotonic() - started
    space.apply(report)
    reported = bool(report.suggestions)
    right = reported and space.passes(case.all_tests)
    return Score(method, reported, right, seconds, report.model_calls)
