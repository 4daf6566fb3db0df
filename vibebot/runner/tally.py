"""Add up runs and blames, and say what the tests showed."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Literal

from vibebot.runner.blame import Blame, blame, old_id, recall
from vibebot.runner.excuses import is_assertion, reason_for_skip, signature
from vibebot.runner.obstacles import Obstacle, is_accepted, stopped_by
from vibebot.runner.run import FileLines, Run, add_lines
from vibebot.runner.runner import Runner
from vibebot.runner.worker.wire import EXPECTED_FAILURE, OFFLINE, Result, file_of
from vibebot.scan.finding import Failure
from vibebot.scan.source.change import Change

Status = Literal["passed", "failed", "none", "skipped", "inconclusive"]

_BLAMED_FIRST = 25


@dataclass
class Tally:
    """The results and blames of all runs. Files `alongside` count only if the change breaks them.

    `unchecked` says why a test gave no verdict, and `problems` why a whole suite did not.
    `set_aside` passed on the base, and are skipped by an edit to their own file. `left_out`
    counts the tests that a run's allowance had no time for.
    """

    alongside: Collection[str] = ()
    results: dict[str, Result] = field(default_factory=dict)
    loaded: FileLines = field(default_factory=dict)
    blames: dict[str, Blame] = field(default_factory=dict)
    obstacles: dict[str, Obstacle] = field(default_factory=dict)
    unchecked: dict[str, str] = field(default_factory=dict)
    set_aside: list[str] = field(default_factory=list)
    problems: list[Obstacle] = field(default_factory=list)
    left_out: int = 0

    def add(
        self,
        runner: Runner,
        change: Change,
        run: Run,
        check: Callable[[list[Blame]], None] = lambda blames: None,
    ) -> None:
        """Blame a run's failures, and add its results. `check` sees each batch, and may raise."""
        if run.problem:
            self.problems.append(stopped_by(runner, run))
            return
        add_lines(self.loaded, run.loaded.items())
        self.left_out += len(run.left_out)
        for file in {file_of(test) for test, why in run.left_out.items() if why == OFFLINE}:
            self._note(runner, file, Obstacle(OFFLINE, kind="time"))
        failed = run.failed
        for batch in filter(None, (failed[:_BLAMED_FIRST], failed[_BLAMED_FIRST:])):
            blames = blame(runner, change, run, batch)
            self.blames |= {each.test: each for each in blames}
            run.results |= {each.test: self._settle(runner, each) for each in blames}
            check(blames)
        self.results |= run.results
        if not run.plan.scout:
            runner.known(change.head).update(run.results)

    def _settle(self, runner: Runner, found: Blame) -> Result:
        """Note any obstacle, and return the result to count. A flaky test counts as skipped."""
        result = found.result
        # A new test that runs into the very error of an old one, as in a fixture, tells nothing.
        is_new_error = found.kind == "diff" and not (found.before or is_assertion(result))
        if is_new_error and signature(result) in map(signature, self.excused()):
            said = f"it fails as tests did before this change: {result.summary}"
            found.kind, found.obstacle = "unknown", Obstacle(said, kind="differs")
        if found.obstacle:
            self._note(runner, found.test.rstrip(":"), found.obstacle)
        if found.kind == "ours":
            return Result(found.test, "passed", seconds=result.seconds)
        return Result(found.test, "skipped") if found.kind == "flaky" else result

    def explain_skips(self, runner: Runner, change: Change) -> None:
        """Find the skipped tests that passed on the base, or that would run outside the sandbox."""
        skipped = [
            result
            for result in self.reaching()
            if result.status == "skipped" and result.test not in self.blames
            if result.summary != EXPECTED_FAILURE or file_of(result.test) in change.changed
            if not runner.tests.at(result.test).command
        ]
        before = recall(runner, change.base, (old_id(change, each.test) for each in skipped))()
        for now, was in zip(skipped, before, strict=True):
            if was and was.status == "passed" and file_of(now.test) in change.changed:
                self.set_aside.append(now.test)
            elif was and was.status == "passed":
                said = f"it passed before this change, and is now skipped: {now.summary}"
                self._note(runner, now.test, Obstacle(said, kind="skipped"))
            elif was and (obstacle := reason_for_skip(runner, was)):
                said = f"it is skipped, and {obstacle.reason}"
                self._note(runner, now.test, obstacle._replace(reason=said))

    def reaching(self) -> list[Result]:
        return [each for each in self.results.values() if file_of(each.test) not in self.alongside]

    def blamed(self, kind: str) -> list[Blame]:
        return [each for each in self.blames.values() if each.kind == kind]

    def excused(self) -> list[Result]:
        return [each.result for each in (*self.blamed("old"), *self.blamed("unknown"))]

    def count(self) -> int:
        """How many tests ran. A file that could not be loaded does not count."""
        tests = (result for result in self.results.values() if "::" in result.test)
        return sum(r.count for r in tests if r.status != "skipped" or r.test in self.blames)

    def failures(self) -> tuple[Failure, ...]:
        return tuple(each.failure for each in self.blamed("diff"))

    def _note(self, runner: Runner, test: str, obstacle: Obstacle) -> None:
        if file_of(test) not in self.alongside:
            self.obstacles[test] = obstacle
            self.unchecked[test] = obstacle.with_remedy(runner.workers.top)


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
    tally: Tally = field(default_factory=Tally, compare=False, repr=False)
    gaps: tuple[str, ...] = ()
    planned: int = 0
    changed_lines: int = 0
    executed_lines: int = 0


UNREACHED = Outcome("none", 0, "no test reaches this change")


def outcome_of(runner: Runner, tally: Tally, selected: Mapping[str, str]) -> Outcome:
    failures, done = tally.failures(), set(map(file_of, tally.results))
    if not (selected or tally.results or failures):
        return UNREACHED
    is_cut = failures and (tally.problems or any(failure.hung for failure in failures))
    unrun = tuple(file for file in selected if is_cut and file not in done)
    gaps = [*(("", problem) for problem in tally.problems), *tally.obstacles.items()]
    gaps = [(test, gap) for test, gap in gaps if not is_accepted(runner, test, gap)]
    status, reason = _status(runner, tally, gaps)
    return Outcome(
        status,
        tally.count(),
        f"stopped early, with {len(unrun)} of the test files not run" if unrun else reason,
        runner.isolation(),
        tuple(each.test for each in tally.blamed("flaky")),
        selected,
        failures,
        unrun,
        tally.unchecked,
        tally,
        tuple(dict.fromkeys(gap.gap for _, gap in gaps if status == "inconclusive")),
    )


def _status(runner: Runner, tally: Tally, gaps: list[tuple[str, Obstacle]]) -> tuple[Status, str]:
    remarks = []
    if old := [(each.test, each.before) for each in tally.blamed("old") if each.before]:
        test, before = old[0]
        remarks.append(f"{len(old)} failed before this change too ({test}: {before.summary})")
    if aside := tally.set_aside:
        remarks.append(f"{len(aside)} that passed before now skipped ({aside[0]})")
    if tally.left_out:
        remarks.append(f"{tally.left_out} left out, as they were slow and unrelated or offline")
    if tally.blamed("diff"):
        return "failed", "; ".join(remarks)
    if gaps:
        (test, gap), *others = gaps
        where = f"{test}{f' (and {len(others)} more)' if others else ''}: " if test else ""
        remedy = gap.with_remedy(runner.workers.top)
        return "inconclusive", f"{where}{remedy}; to go without, pass --accept-gap {gap.gap}"
    if accepted := {gap.gap for gap in (*tally.problems, *tally.obstacles.values())}:
        remarks.append(f"some gave no verdict, which is accepted ({', '.join(sorted(accepted))})")
    if any(result.status == "passed" for result in tally.reaching()):
        return "passed", "; ".join(remarks)
    if tally.reaching() or accepted:
        nothing = "no test passed: each was skipped or flaky, or reported nothing"
        return "inconclusive", "; ".join(remarks) or nothing
    return "none", "the test files that reach this change hold no test to run"
