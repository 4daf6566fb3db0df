"""Put each failure down to the change or to something else, and say what the tests showed."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from typing import Literal

from vibebot.runner import reruns
from vibebot.runner.environment_failures import excuse, reason_for_skip
from vibebot.runner.fairness import doubt, is_assertion, is_new_crash
from vibebot.runner.obstacles import Obstacle, unsettled
from vibebot.runner.reruns import UNTRIED, Batch, Failing, signature
from vibebot.runner.run import Run
from vibebot.runner.runner import Runner, as_failure
from vibebot.runner.sandbox.isolation import UNSUPPORTED
from vibebot.runner.worker.wire import EXIT, EXPECTED_FAILURE, Result, file_of
from vibebot.scan.finding import Failure
from vibebot.scan.source.change import Change

Status = Literal["passed", "failed", "none", "skipped", "inconclusive"]


@dataclass(frozen=True)
class Outcome:
    """`selected` says why each test file was picked; `unrun` are those left after a failure.

    `unchecked` says, by test or file, why it gave no verdict, and `gaps` names those reasons that
    the user has not accepted. A scout ran some of the `planned` tests. Of the `changed_lines` in
    functions, tests ran `executed_lines`.
    """

    status: Status
    run: int
    reason: str = ""
    isolation: str = ""
    flaky: tuple[str, ...] = ()
    selected: Mapping[str, str] = field(default_factory=dict)
    failures: tuple[Failure, ...] = ()
    unrun: tuple[str, ...] = ()
    unchecked: Mapping[str, str] = field(default_factory=dict)
    tally: "Tally" = field(default_factory=lambda: Tally(), compare=False, repr=False)
    gaps: tuple[str, ...] = ()
    planned: int = 0
    changed_lines: int = 0
    executed_lines: int = 0


@dataclass
class Tally:
    """The results of one pass. The change has `broken` some, and the `excused` fail otherwise.

    `old` says how a test failed on the base too, `obstacles` why one gave no verdict, and
    `problems` why a whole suite did not. `set_aside` passed on the base, and are skipped by an
    edit to their own file.
    """

    results: dict[str, Result] = field(default_factory=dict)
    loaded: dict[str, set[int]] = field(default_factory=dict)
    broken: list[Failing] = field(default_factory=list)
    flaky: list[str] = field(default_factory=list)
    excused: dict[str, str] = field(default_factory=dict)
    old: dict[str, str] = field(default_factory=dict)
    obstacles: dict[str, Obstacle] = field(default_factory=dict)
    unchecked: dict[str, str] = field(default_factory=dict)
    set_aside: list[str] = field(default_factory=list)
    problems: list[Obstacle] = field(default_factory=list)
    _passed_alone: set[str] = field(default_factory=set)

    def add(self, runner: Runner, change: Change, batch: Batch) -> None:
        if batch.run.problem:
            self.problems.append(stopped_by(runner, batch.run))
            return
        # A file that does not reach the change counts only if the change breaks it.
        aside = set(batch.unreached) & {t for t in batch.run.results if "::" not in t}
        self.results |= {test: r for test, r in batch.run.results.items() if test not in aside}
        self.flaky += batch.flaky
        for path, lines in batch.run.loaded.items():
            self.loaded.setdefault(path, set()).update(lines)
        alone = reruns.earlier(runner, change, batch.failing)
        self._passed_alone |= {test for test, r in alone.items() if r and r.status == "passed"}
        on_base = _on_base(runner, change, batch.failing, alone)
        merged = [reruns.earlier(runner, side, batch.failing) for side in change.other_parents]
        new = []
        for each in batch.failing:
            result, test = each.result, each.result.test
            sides = (side[test] for side in (on_base, *merged))
            before = next((r for r in sides if reruns.is_no_worse(result, r)), None)
            obstacle = excuse(runner, result, on_base[test])
            if before and not obstacle and is_new_crash(each, before):
                said = f"{result.summary} (before, it failed with {before.summary})"
                each, before = each._replace(result=replace(result, summary=said)), None
            obstacle = obstacle or (doubt(runner, change, each, before) if before else None)
            if not (obstacle or before):
                new.append(_with_new_parts(each, on_base[test]))
                continue
            self.excused[test] = signature(result)
            if obstacle and test not in aside:
                self._note(runner, test.rstrip(":"), obstacle)
            elif before and test not in aside:
                self.old[test] = before.summary
        # A new test that meets the very error of an old one, as in a fixture, tells nothing new.
        for each in [
            e for e in new if on_base[e.result.test] is None and not is_assertion(e.result)
        ]:
            if signature(each.result) in self.excused.values():
                said = f"it fails as tests did before this change: {each.result.summary}"
                self._note(runner, each.result.test, Obstacle(said, kind="differs"))
                self.excused[each.result.test] = signature(each.result)
                new.remove(each)
        # One pass on the base may have been luck.
        is_open = not self.broken and all(each.result.used_chance for each in new)
        lucky = [each for each in new if is_open and each.result.test in self._passed_alone]
        flaky = reruns.flaky_earlier(runner, change, lucky)
        self.flaky += sorted(flaky)
        self.broken += (each for each in new if each.result.test not in flaky)

    def lonely(self) -> Iterator[str]:
        """The tests whose result may rest on which others ran before them."""
        yield from (test for test, result in self.results.items() if result.skipped_midway)
        for test in (each.result.test for each in self.broken):
            if "::" in test and test not in self._passed_alone and not test.endswith(EXIT):
                yield test

    def explain_skips(self, runner: Runner, change: Change) -> None:
        """Find the skipped tests that passed on the base, or that would run outside the sandbox."""
        skipped = [
            result
            for test, result in self.results.items()
            if result.status == "skipped" and test not in self.flaky
            if result.summary != EXPECTED_FAILURE or file_of(test) in change.changed
            if not runner.tests.at(test).command
        ]
        old_ids = [reruns.old_id(change, result.test) for result in skipped]
        before = reruns.recall(runner, change.base, old_ids, reruns.alone(runner))
        for now, was in zip(skipped, before, strict=True):
            if was and was.status == "passed" and file_of(now.test) in change.changed:
                self.set_aside.append(now.test)
            elif was and was.status == "passed":
                said = f"it passed before this change, and is now skipped: {now.summary}"
                self._note(runner, now.test, Obstacle(said, kind="skipped"))
            elif was and (obstacle := reason_for_skip(runner, was)):
                said = f"it is skipped, and {obstacle.reason}"
                self._note(runner, now.test, obstacle._replace(reason=said))

    def count(self) -> int:
        """A file that could not be loaded is no test that ran."""
        tests = (result for result in self.results.values() if "::" in result.test)
        return sum(r.count for r in tests if r.status != "skipped" or r.test in self.flaky)

    def failures(self) -> tuple[Failure, ...]:
        return tuple(as_failure(each.result, each.loaded) for each in self.broken)

    def _note(self, runner: Runner, test: str, obstacle: Obstacle) -> None:
        self.obstacles[test] = obstacle
        self.unchecked[test] = obstacle.with_remedy(runner.workers.top)


UNREACHED = Outcome("none", 0, "no test reaches this change")


def is_failed(result: Result | None) -> bool:
    return result is not None and result is not UNTRIED and result.status == "failed"


def conclude(runner: Runner, tally: Tally, selected: Mapping[str, str]) -> Outcome:
    judged = {*tally.excused, *tally.flaky, *(each.result.test for each in tally.broken)}
    results = tally.results.values()
    done = {file_of(result.test) for result in results}
    done -= {file_of(r.test) for r in results if r.status == "failed" and r.test not in judged}
    is_cut = tally.problems or any(each.result.hung for each in tally.broken)
    unrun = tuple(f for f in selected if f not in done) if tally.broken and is_cut else ()
    gaps = [*(("", problem) for problem in tally.problems), *tally.obstacles.items()]
    gaps = [(test, gap) for test, gap in gaps if not is_accepted(runner, test, gap)]
    status, reason = _status(runner, tally, gaps, len(unrun))
    if not (selected or tally.results or tally.broken):
        return UNREACHED
    return Outcome(
        status,
        tally.count(),
        reason,
        runner.isolation(),
        tuple(tally.flaky),
        selected,
        tally.failures(),
        unrun,
        tally.unchecked,
        tally,
        tuple(dict.fromkeys(gap.gap for _, gap in gaps if status == "inconclusive")),
    )


def _with_new_parts(failing: Failing, before: Result | None) -> Failing:
    """The last error that a custom command printed may be that of an old failure."""
    new = [part for part in failing.result.parts if before and part not in before.parts]
    if not (new and before and before.parts):
        return failing
    return failing._replace(result=replace(failing.result, summary=f"{', '.join(new)} now fails"))


def stopped_by(runner: Runner, run: Run) -> Obstacle:
    kind = "windows" if UNSUPPORTED else "time" if run.overdue or run.stalled else "environment"
    lacking = [] if UNSUPPORTED else unsettled(runner)
    return lacking[0] if lacking else Obstacle(run.problem or "the tests did not finish", kind=kind)


def is_accepted(runner: Runner, test: str, gap: Obstacle) -> bool:
    """By its name ("port:5432"), its kind ("port"), or the test or its file."""
    names = filter(None, (gap.gap, gap.gap.partition(":")[0], test, file_of(test)))
    return any(n == p or fnmatchcase(n, p) for n in names for p in runner.accepted_gaps)


def _on_base(
    runner: Runner, change: Change, failing: Sequence[Failing], alone: dict[str, Result | None]
) -> dict[str, Result | None]:
    """A test that fails there `alone` may only have missed the tests before it."""
    found = dict(alone)
    lonely = [
        each
        for each in failing
        if (before := found[each.result.test]) and is_failed(before) and not before.hung
        if before.summary != each.result.summary or "::" in before.test
        if not (each.context.targets or runner.tests.at(each.result.test).command)
    ]
    if lonely:
        context = reruns.widened(lonely[0].session)
        after = reruns.earlier(runner, change, [each._replace(context=context) for each in lonely])
        found |= {test: r for test, r in after.items() if r and r is not UNTRIED}
    for result in (each.result for each in failing):
        if "::" not in result.test and change.old_path(result.test) is None:
            found[result.test] = reruns.control(runner, change.base, result)
    return found


def _status(
    runner: Runner, tally: Tally, gaps: list[tuple[str, Obstacle]], unrun: int
) -> tuple[Status, str]:
    remarks = []
    if tally.old:
        test, summary = next(iter(tally.old.items()))
        remarks.append(f"{len(tally.old)} failed before this change too ({test}: {summary})")
    if tally.set_aside:
        remarks.append(
            f"{len(tally.set_aside)} that passed before now skipped ({tally.set_aside[0]})"
        )
    if tally.broken:
        early = f"stopped early, with {unrun} of the test files not run"
        return "failed", early if unrun else "; ".join(remarks)
    if gaps:
        (test, gap), *others = gaps
        where = f"{test}{f' (and {len(others)} more)' if others else ''}: " if test else ""
        remedy = gap.with_remedy(runner.workers.top)
        return "inconclusive", f"{where}{remedy}; to go without, pass --accept-gap {gap.gap}"
    if accepted := {gap.gap for gap in (*tally.problems, *tally.obstacles.values())}:
        remarks.append(f"some gave no verdict, which is accepted ({', '.join(sorted(accepted))})")
    if any(result.status == "passed" for result in tally.results.values()):
        return "passed", "; ".join(remarks)
    if tally.results or accepted:
        nothing = "no test passed: each was skipped or flaky, or reported nothing"
        return "inconclusive", "; ".join(remarks) or nothing
    return "none", "the test files that reach this change hold no test to run"
