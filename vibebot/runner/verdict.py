"""The tests' verdict on a change: a scout for quick bad news, and then the real run."""

import time
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import replace

from vibebot.runner import reruns, traces
from vibebot.runner.edits import edited_functions
from vibebot.runner.likeliest import Clues, count_tests
from vibebot.runner.outcome import Outcome, Tally, conclude, is_failed
from vibebot.runner.reruns import Batch, Failing, signature
from vibebot.runner.runner import Run, Runner, as_failure
from vibebot.runner.worker.wire import Request, Result, file_of, function_of
from vibebot.scan.finding import Failure
from vibebot.scan.index.nodes import extent
from vibebot.scan.source.change import Change

_SCOUTED_FILES, _MOST_TOLD = 6, 3
# A suite that takes less needs no scout, and one that takes more is cut short after a failure.
_SHORT_SECONDS, _LONG_SECONDS = 2.5, 30
_FEW_TESTS, _MANY_FILES = 100, 50
_SCOUT_SHARE, _FIRST_SCOUT_SECONDS, _START_SECONDS = 0.1, 2.0, 15
# At the deadline, a test that had run for this long may hang. On the base it then has to be quick.
_STUCK_SECONDS, _QUICK_SECONDS, _BASE_SECONDS = 2.0, 0.3, 1.5


class Examination:
    """`selected` are the test files that imports lead to from `paths`, the changed files.

    With a `deadline`, only a scout runs. Otherwise the real run follows, in which the `anchors`
    let a project's runner find tests that we cannot. It records lines if `wants_lines`.
    """

    def __init__(
        self,
        runner: Runner,
        change: Change,
        paths: Collection[str],
        selected: Mapping[str, str],
        *,
        anchors: Collection[str] = (),
        deadline: float = 0,
        wants_lines: bool = False,
    ) -> None:
        self._runner, self._change, self._paths = runner, change, paths
        self._traces, self._is_over = traces.load(runner.cached), False
        edited = list(edited_functions(change)) if change.base.snapshot.files else []
        self._edited = tuple(f"{path}:{extent(node).start}" for path, _, node in edited)
        self._entering = self._tests_entering({(path, node.name) for path, _, node in edited})
        self.selected = self._with_traced(selected)
        self._seconds = self._expected_seconds()
        self._deadline, self._scout = deadline, self._plan_scout(deadline)
        self._real = [] if deadline else self._plan_real(anchors, wants_lines)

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
        is_long = (self._seconds or 0) > _LONG_SECONDS or len(self.selected) > _MANY_FILES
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

    def scout(self, trace: tuple[str, ...]) -> Run:
        """Only the scout's run, with the lines of the files in `trace`."""
        request = self._scout and replace(self._scout, trace=trace)
        return self._runner.run(self._change.head, request) if request else Run()

    def _tests_entering(self, functions: set[tuple[str, str]]) -> list[str]:
        """By the traces: those that enter an edited function, or use a file edited elsewhere."""
        known, with_functions = self._traces, {path for path, _ in functions}
        rest = (
            p for path in self._paths if path not in with_functions for p in known.places_in(path)
        )
        found = [
            *known.touching(f"{path}::{name}" for path, name in functions),
            *known.touching(rest),
        ]
        return [t for t in dict.fromkeys(found) if file_of(t) in self._change.head.snapshot.files]

    def _with_traced(self, selected: Mapping[str, str]) -> dict[str, str]:
        """A trace may add a file that no import leads to."""
        files = dict.fromkeys(map(file_of, self._entering), "used the change when it last ran")
        return {**selected, **{file: why for file, why in files.items() if file not in selected}}

    def _expected_seconds(self) -> float | None:
        known = self._traces.seconds_by_file()
        times = [known[file] for file in self.selected if file in known]
        return sum(times) if times and len(times) > 0.8 * len(self.selected) else None

    def _count(self, files: Iterable[str]) -> int:
        return sum(count_tests(self._change.head.text(file)) for file in files)

    def _plan_scout(self, deadline: float) -> Request | None:
        runner, known, changed = self._runner, self._traces, self._change.changed
        if deadline:
            seconds = runner.tests.quick_seconds
        elif self._seconds is not None:
            seconds = self._seconds * _SCOUT_SHARE if self._seconds > _SHORT_SECONDS else 0
        else:
            is_small = len(self.selected) < 2 or self._count(self.selected) < _FEW_TESTS
            seconds = 0 if is_small else _FIRST_SCOUT_SECONDS
        # A file whose tests are known to pass the edit by comes after those not yet seen.
        entering, seen = set(map(file_of, self._entering)), set(map(file_of, known.footprints))
        ranked = list(self.selected)
        if entering:
            ranked.sort(key=lambda file: file in seen and file not in {*entering, *changed})
        suites = runner.suites(self._change.head, ranked[:_SCOUTED_FILES])
        if not (seconds and suites) or (not deadline and any(suite.command for suite in suites)):
            return None
        files = [file for group in suites.values() for file in group]
        named = Clues(self._change, self._paths).tests_in(files)
        traced = dict.fromkeys(test for test in self._entering if file_of(test) in files)
        # What a trace shows of a test counts for more than its words, unless it was edited since.
        unknown = (t for t in named if t not in known.footprints or file_of(t) in changed)
        likely = [*(t for t in named if t in traced), *unknown, *traced]
        slow = (t for t, took in known.seconds.items() if took > max(seconds / 2, _STUCK_SECONDS))
        return Request(
            tuple(files),
            runner.tests.timeout,
            skip=tuple(
                test for test in slow if file_of(test) in files and file_of(test) not in changed
            ),
            record=bool(runner.cached),
            edited=self._edited,
            quick_database=True,
            deadline=deadline or time.time() + seconds + _START_SECONDS,
            scout=seconds,
            likely=tuple(dict.fromkeys(likely)),
        )

    def _plan_real(self, anchors: Collection[str], wants_lines: bool) -> list[Request]:
        """Tracing costs time, so it is done only for the lines, or where traces are lacking."""
        seen = set(map(file_of, self._traces.footprints))
        lacking = self._runner.cached and len(self.selected.keys() - seen) > 0.2 * len(
            self.selected
        )
        is_traced = bool(lacking or (wants_lines and self._edited))
        edited = self._edited if wants_lines else ()
        request = Request((), self._runner.tests.timeout, record=is_traced, edited=edited)
        return self._runner.plan(self._change.head, [*self.selected], request, anchors)

    def _blame(self, scout: Request, run: Run) -> Tally:
        """The base is asked first, as that spares the repeats of a failure that is not new."""
        runner, change, tally = self._runner, self._change, Tally()
        failed = [result for result in run.results.values() if result.status == "failed"]
        news = [result for result in failed if not self._is_known_to_fail(result)]
        context = reruns.in_their_files(scout, news)
        before = reruns.earlier(runner, change, [Failing(r, context, context, {}) for r in news])
        cleared = (r for r in failed if r not in news or reruns.is_no_worse(r, before[r.test]))
        for result in cleared:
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
        total = run.planned + self._count(file for file in self.selected if file not in scouted)
        outcome = replace(outcome, planned=max(total, outcome.run), gaps=())
        if outcome.failures:
            return outcome
        tally = outcome.tally
        remarks = [*(problem.reason for problem in tally.problems), *tally.unchecked.values()]
        if excused := [test for test in tally.excused if test not in tally.unchecked]:
            remarks.append(f"{excused[0]} gave no verdict")
        remarks += ["the time ran out"] * run.overdue
        return replace(outcome, status="skipped", reason=next(iter(remarks), ""))
