"""The tests' verdict on a change: a scout for quick bad news, and then the real run."""

import math
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from vibebot.runner.blame import old_id
from vibebot.runner.clues import count_tests
from vibebot.runner.excuses import signature
from vibebot.runner.run import Run, as_failure
from vibebot.runner.runner import Runner
from vibebot.runner.scout import Forecast
from vibebot.runner.selection import ALONGSIDE, anchors
from vibebot.runner.tally import Outcome, Tally, outcome_of
from vibebot.runner.worker.wire import Plan, Result, file_of, function_of
from vibebot.scan.finding import Failure
from vibebot.scan.source.change import Change
from vibebot.scan.source.codebase import Codebase

_MOST_TOLD = _MOST_HANGS = 3
# A suite that takes more, or has more files, waits for the scout and is cut short after a failure.
_LONG_SECONDS, _MANY_FILES = 30, 50
_PREVIEWED_FILES, _PREVIEW_SECONDS = 2, 5
# At the deadline, a test that had run for this long may hang. On the base it then has to be quick.
_STUCK_SECONDS, _QUICK_SECONDS, _BASE_SECONDS = 2.0, 0.3, 1.5
_UNFINISHED = "the tests ran out of time, or kept crashing; raise --test-timeout if they are slow"
_OVERDUE = "the tests took longer than the time that they were given"


class Examination:
    """Runs the tests of a change. The first run starts at once, and `finish` gives the outcome.

    `selected` are the test files for the changed `paths`. With a `deadline`, only a scout runs.
    `tell` hears of the first failure in each of the first few files, as it comes.
    """

    def __init__(
        self,
        runner: Runner,
        change: Change,
        paths: Collection[str],
        selected: Mapping[str, str],
        deadline: float,
        wants_lines: bool,
        tell: Callable[[Failure], None],
    ) -> None:
        self._runner, self._change, self._deadline, self._tell = runner, change, deadline, tell
        self.selected, self._told = selected, set[str]()
        self._alongside = {file for file, why in selected.items() if why == ALONGSIDE}
        self._forecast = Forecast(runner, change, paths, selected)
        self._traces = self._forecast.traces
        self._real = [] if deadline else self._real_plans(paths, wants_lines)
        scout, start = self._forecast.scout(deadline), partial(runner.start, change.head)
        is_long = (self._forecast.seconds or 0) > _LONG_SECONDS or len(selected) > _MANY_FILES
        self._beside = None
        if scout and not (deadline or is_long) and runner.spare:  # It only shows failures sooner.
            self._beside, scout = start(scout, self._watch, workers=runner.spare), None
        first = scout or next(iter(self._real), None)
        self._started = start(first, self._watch) if first else None

    def finish(self) -> Outcome:
        runner, tally = self._runner, Tally(self._alongside)
        if self._beside:
            self._beside()
        run = self._started() if self._started else Run(Plan((), 0))
        if run.plan.scout:
            self._blame_scout(tally, run)
        if not self._deadline and not any(failure.hung for failure in tally.failures()):
            tally = self._real_run(tally, None if run.plan.scout else run)
        if runner.cached:
            failing = {result.test: signature(result) for result in tally.excused()}
            results = [*filter(None, [run.stuck]), *tally.results.values()]
            self._traces.save(runner.cached, results, failing)
        outcome = outcome_of(runner, tally, self.selected)
        return self._partial(outcome, run) if self._deadline else outcome

    def _real_plans(self, paths: Collection[str], wants_lines: bool) -> list[Plan]:
        """A whole run for each suite. It is traced only if lines are wanted or traces lacking."""
        runner, head = self._runner, self._change.head
        edited = self._forecast.edited if wants_lines else ()
        record = bool(edited or (runner.cached and not self._forecast.is_traced))
        like = Plan((), runner.tests.timeout, record=record, edited=edited)
        like = replace(like, alongside=tuple(self._alongside))
        homes = {suite.home for suite in runner.suites(head, self.selected)}
        hooked = runner.suites(head, anchors(self._change, paths)).items()
        bare = [files[0] for suite, files in hooked if not (suite.home in homes or suite.command)]
        plans = runner.whole_plans(head, [*self.selected, *bare], like)
        return [plan for plan in plans if not self._alongside.issuperset(plan.targets)]

    def _watch(self, result: Result) -> None:
        is_news = result.status == "failed" and not self._is_known_to_fail(result)
        if is_news and len(self._told) < _MOST_TOLD and file_of(result.test) not in self._told:
            self._told.add(file_of(result.test))
            self._tell(as_failure(result, {}))

    def _is_known_to_fail(self, result: Result) -> bool:
        return self._traces.failing.get(result.test) == signature(result)

    def _blame_scout(self, tally: Tally, run: Run) -> None:
        """Blame the scout's failures. If none is the change's, scout on while there is time."""
        runner, change = self._runner, self._change
        while True:
            for result in filter(self._is_known_to_fail, run.failed):
                tally.results[result.test] = run.results.pop(result.test)
            if run.stuck and self._may_hang(run.stuck):
                run.results[run.stuck.test], run.stalled = run.stuck, True
            has_stopped = any("::" in result.test for result in run.failed)
            tally.add(runner, change, run)
            has_more = has_stopped and not run.planned <= tally.results.keys()
            if not has_more or tally.failures() or time.time() > self._deadline - 1:
                return
            files = tuple(file for file in run.plan.targets if file not in tally.results)
            plan = replace(run.plan, targets=files, skip=(*run.plan.skip, *tally.results))
            run = runner.start(change.head, plan, self._watch)()

    def _may_hang(self, stuck: Result) -> bool:
        """Whether the test that the deadline interrupted ends at once on the base."""
        was_slow = self._traces.seconds.get(function_of(stuck.test), 0) > _QUICK_SECONDS
        if was_slow or stuck.seconds < _STUCK_SECONDS or not stuck.executed:
            return False
        test = old_id(self._change, stuck.test)
        plan = Plan((test,), _BASE_SECONDS, database="quickest")
        before = self._runner.run(self._change.base, plan).of(test)
        return bool(before and before.status != "failed" and before.seconds < _QUICK_SECONDS)

    def _real_run(self, scouted: Tally, first: Run | None) -> Tally:
        """Run and blame every suite. After a scout's failure, the time for this is limited."""
        runner, change, tally = self._runner, self._change, Tally(self._alongside)
        deadline = time.time() + _LONG_SECONDS if scouted.failures() else 0
        for plan in self._real:
            first = (
                first or runner.start(change.head, replace(plan, deadline=deadline), self._watch)()
            )
            for run in _to_the_end(runner, change.head, first):
                tally.add(runner, change, run)
                if any(failure.hung for failure in tally.failures()):
                    return tally
            first = None
        for each in scouted.blamed("diff"):
            if each.test not in tally.results:
                tally.blames[each.test] = each
        if not tally.failures():
            if deadline and tally.problems:  # It passed the scout's test, so it has to finish.
                return self._real_run(Tally(), None)
            tally.explain_skips(runner, change)
        return tally

    def _partial(self, outcome: Outcome, run: Run) -> Outcome:
        """The outcome of a scout alone: never a pass or a gap, and with an estimated total."""
        left = self.selected.keys() - set(run.plan.targets if run.planned else ())
        total = len(run.planned) + count_tests(self._change.head, left)
        outcome = replace(outcome, planned=max(total, outcome.run), gaps=())
        if outcome.failures:
            return outcome
        tally = outcome.tally
        remarks = [*(problem.reason for problem in tally.problems), *tally.unchecked.values()]
        remarks += (
            f"{t} gave no verdict" for t, r in tally.results.items() if r.status == "failed"
        )
        remarks += ["the time ran out"] * run.overdue
        return replace(outcome, status="skipped", reason=next(iter(remarks), ""))


def proof_runs(
    runner: Runner, codebase: Codebase, files: Sequence[str], like: Plan
) -> Iterator[Run]:
    """Run each suite of `files` as the user would, within the runner's budget.

    Many files get a short run of the first few beforehand, which is not `whole` and can only bring
    bad news. On a limited budget that run is all, as the whole suite would not finish.
    """
    end, is_limited = time.time() + min(runner.budget, 1e9), runner.budget < math.inf
    if len(files) > _MANY_FILES and not runner.tests.command:
        first, deadline = tuple(files[:_PREVIEWED_FILES]), min(end, time.time() + _PREVIEW_SECONDS)
        run = runner.run(codebase, replace(like, targets=first, deadline=deadline))
        yield from [run] * bool(run.failed and not run.problem)
        if is_limited:
            yield Run(like, problem=_OVERDUE, overdue=True)
            return
    for plan in runner.whole_plans(codebase, files, like):
        yield from _to_the_end(runner, codebase, runner.run(codebase, replace(plan, deadline=end)))


def _to_the_end(runner: Runner, codebase: Codebase, run: Run) -> Iterator[Run]:
    """Yield `run`, and after each test that hangs, a new run of the tests that are left."""
    for _ in range(_MOST_HANGS):
        yield run
        plan = run.plan
        if run.overdue:
            yield Run(plan, problem=_OVERDUE, overdue=True)
        if run.problem or run.overdue or not run.cut_short:
            return
        run = runner.run(codebase, run.remainder(plan))
    yield Run(plan, problem=_UNFINISHED, stalled=True) if run.cut_short else run
