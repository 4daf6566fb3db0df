"""The tests' verdict on a change: a scout for quick bad news, and then the real run."""

import time
from collections.abc import Callable, Iterable
from dataclasses import replace

from vibebot.runner import reruns, traces
from vibebot.runner.outcome import Outcome, Tally, conclude, is_failed
from vibebot.runner.planning import Planner
from vibebot.runner.reruns import Batch, Failing, signature
from vibebot.runner.run import Run
from vibebot.runner.runner import Runner, as_failure
from vibebot.runner.worker.wire import Request, Result, file_of, function_of
from vibebot.scan.finding import Failure
from vibebot.scan.source.change import Change

_MOST_TOLD = 3
# A suite that takes more, or has more files, is cut short after a failure.
_LONG_SECONDS, _MANY_FILES = 30, 50
# At the deadline, a test that had run for this long may hang. On the base it then has to be quick.
_STUCK_SECONDS, _QUICK_SECONDS, _BASE_SECONDS = 2.0, 0.3, 1.5


class Examination:
    """With a `deadline`, only a scout runs. Otherwise the `real` runs follow."""

    def __init__(
        self,
        runner: Runner,
        change: Change,
        planner: Planner,
        deadline: float,
        real: list[Request],
    ) -> None:
        self._runner, self._change, self._planner = runner, change, planner
        self.selected, self._traces = planner.selected, planner.traces
        self._deadline, self._scout, self._real = deadline, planner.scout(deadline), real
        self._is_over = False

    def start(self, tell: Callable[[Failure], None]) -> None:
        """The first run begins, and the caller can do other work meanwhile.

        `tell` hears of the first failure in each of the first few files, as it comes.
        """
        workers, told, count = self._runner.workers, set[str](), self._runner.workers.watcher

        def watch(result: Result, done: int, planned: int) -> None:
            count(result, done, planned)
            is_news = result.status == "failed" and not self._is_known_to_fail(result)
            is_wanted = workers.shown is self._change.head and len(told) < _MOST_TOLD
            if is_news and is_wanted and not self._is_over and file_of(result.test) not in told:
                told.add(file_of(result.test))
                tell(as_failure(result, {}))

        workers.watcher = watch
        if first := self._scout or next(iter(self._real), None):
            self._runner.start(self._change.head, first)

    def _is_known_to_fail(self, result: Result) -> bool:
        return self._traces.failing.get(result.test) == signature(result)

    def finish(self) -> Outcome:
        runner, is_whole = self._runner, not self._deadline
        run = runner.run(self._change.head, self._scout) if self._scout else Run()
        # Before a short real run, it is enough that the scout's failures have been shown.
        is_long = (self._planner.seconds or 0) > _LONG_SECONDS or len(self.selected) > _MANY_FILES
        must_blame = is_long or run.stuck or not is_whole
        tally = self._blame(self._scout, run) if self._scout and must_blame else Tally()
        if is_whole and not any(each.result.hung for each in tally.broken):
            tally = self._real_run(tally.broken)
        self._is_over = True
        if runner.cached:
            is_slow = run.stuck and run.stuck.test not in tally.results
            slow = [replace(run.stuck, seconds=run.silence)] if run.stuck and is_slow else []
            self._traces.learn([*slow, *tally.results.values()], tally.excused)
            traces.save(runner.cached, self._traces)
        outcome = conclude(runner, tally, self.selected)
        return outcome if is_whole else self._partial(outcome, run)

    def _blame(self, scout: Request, run: Run) -> Tally:
        """The base is asked first, as that spares the repeats of a failure that is not new."""
        runner, change, tally = self._runner, self._change, Tally()
        failed = [result for result in run.results.values() if result.status == "failed"]
        doubtful = [result for result in failed if not self._is_known_to_fail(result)]
        cleared = [result for result in failed if result not in doubtful]
        # One that fails there alone may only lack the tests before it.
        for context in (reruns.alone(runner), reruns.in_their_files(scout, doubtful)):
            asked = [Failing(result, context, context, {}) for result in doubtful]
            before = reruns.earlier(runner, change, asked)
            doubtful = [r for r in doubtful if reruns.is_no_worse(r, before[r.test])]
        for result in (*cleared, *doubtful):
            tally.excused[result.test] = signature(result)
            tally.results[result.test] = run.results.pop(result.test)
        if run.stuck and self._may_hang(run.stuck, run.silence):
            run.results[run.stuck.test], run.stalled = run.stuck, True
        for batch in reruns.confirmed(runner, change.head, scout, run):
            tally.add(runner, change, batch)
            if tally.broken:
                break
        return tally

    def _may_hang(self, stuck: Result, seconds: float) -> bool:
        was_slow = self._traces.seconds.get(function_of(stuck.test), 0) > _QUICK_SECONDS
        if was_slow or seconds < _STUCK_SECONDS or not stuck.executed:
            return False
        context = Request((), _BASE_SECONDS, quick_database=True)
        test = reruns.old_id(self._change, stuck.test)
        before = self._runner.run(self._change.base, replace(context, targets=(test,))).of(test)
        return bool(before and not is_failed(before) and before.seconds < _QUICK_SECONDS)

    def _real_run(self, scouted: list[Failing]) -> Tally:
        """With a failure in hand it goes on for a while, so that a second cause is found too."""
        runner, change, tally = self._runner, self._change, Tally()
        deadline = time.time() + _LONG_SECONDS if scouted else 0
        for request in self._real:
            for batch in reruns.session(runner, change.head, replace(request, deadline=deadline)):
                tally.add(runner, change, batch)
                if any(each.result.hung for each in tally.broken):
                    return tally
            self._ask_after_all_others(tally, request)
        tally.broken += (each for each in scouted if each.result.test not in tally.results)
        if tally.broken:
            return tally
        if scouted and tally.problems:  # The real run passed that test, so it has to finish.
            return self._real_run([])
        tally.explain_skips(runner, change)
        return tally

    def _ask_after_all_others(self, tally: Tally, request: Request) -> None:
        """A test may fail, or skip itself, only for want of one that was left out."""
        tests = tuple(test for test in tally.lonely() if file_of(test) in request.targets)
        if not (tests and set(request.unreached) - set(request.targets)):
            return
        wide = replace(reruns.widened(request), until=tests)
        run = self._runner.run(self._change.head, wide)
        results = {test: run.results[test] for test in tests if test in run.results}
        changed = {t: r for t, r in results.items() if r.status != tally.results[t].status}
        tally.broken = [each for each in tally.broken if each.result.test not in changed]
        run.results = changed
        batches: Iterable[Batch] = reruns.confirmed(self._runner, self._change.head, wide, run)
        for batch in batches if changed else ():
            tally.add(self._runner, self._change, batch)

    def _partial(self, outcome: Outcome, run: Run) -> Outcome:
        """A scout never gives a pass, and leaves no gap. The files that it left are estimated."""
        scouted = self._scout.targets if self._scout and run.planned else ()
        total = run.planned + self._planner.count(
            file for file in self.selected if file not in scouted
        )
        outcome = replace(outcome, planned=max(total, outcome.run), gaps=())
        if outcome.failures:
            return outcome
        tally = outcome.tally
        remarks = [*(problem.reason for problem in tally.problems), *tally.unchecked.values()]
        if excused := [test for test in tally.excused if test not in tally.unchecked]:
            remarks.append(f"{excused[0]} gave no verdict")
        remarks += ["the time ran out"] * run.overdue
        return replace(outcome, status="skipped", reason=next(iter(remarks), ""))
