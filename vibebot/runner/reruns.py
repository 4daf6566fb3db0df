"""Run test files as the project would, and tell real failures from flaky ones."""

import math
import re
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from posixpath import dirname
from typing import NamedTuple

from vibebot.runner.run import Run
from vibebot.runner.runner import EVERYTHING, Runner
from vibebot.runner.worker.wire import EXIT, Request, Result, file_of
from vibebot.scan.source.change import Change
from vibebot.scan.source.codebase import Codebase, is_test_file

_MANY_FILES, _PREVIEWED_FILES, _PREVIEW_SECONDS = 50, 2, 3
_CONFIRMED_FIRST, _GROWTH = 25, 20
_MAX_INTERRUPTIONS = 3
_STALL_SECONDS = 10
_WIDE_SECONDS = 60
_ROUNDS_FOR_CHANCE, _ROUNDS_FOR_A_SCOUT = 4, 2
_CHANCE = re.compile(
    r"\b(u?random|secrets|threading)[.(]|\b(Random|default_rng|getpid|Thread\w*)\("
    r"|\b(time|time_ns|monotonic|perf_counter|now|utcnow)\(\)"
)
_ADDRESS = re.compile(r"0x[0-9a-f]{6,}|\b\d{12,}|\.\.\.[0-9a-fx]+>")
_UNFINISHED = "the tests ran out of time, or kept crashing; raise --test-timeout if they are slow"
_OVERDUE = "the tests took longer than the time that they were given"
UNTRIED = Result("", "failed", summary="it could not be tried without the change")


class Failing(NamedTuple):
    """A failure that repeats. `session` showed it first, and `context` is enough to show it.

    A `context` with no targets stands for the test alone. The message `varies` from run to run.
    """

    result: Result
    context: Request
    session: Request
    loaded: dict[str, set[int]]
    varies: bool = False


@dataclass
class Batch:
    """A run, with the next few of its failures confirmed. Several batches may share one run."""

    run: Run
    failing: list[Failing] = field(default_factory=list)
    flaky: list[str] = field(default_factory=list)
    unreached: tuple[str, ...] = ()


def passes(
    runner: Runner, codebase: Codebase, files: Sequence[str], request: Request
) -> Iterator[Iterator[Batch]]:
    """For a proof, within the runner's budget. The last pass runs each suite as the user would.

    Before many files, a short pass over the first few may bring bad news sooner. If it does not,
    it counts for nothing.
    """
    if len(files) > _MANY_FILES and not runner.tests.command:
        preview = replace(request, targets=tuple(files[:_PREVIEWED_FILES]))
        run = runner.run(codebase, replace(preview, deadline=time.time() + _PREVIEW_SECONDS))
        yield iter(()) if run.problem else confirmed(runner, codebase, preview, run)
    plans = runner.plan(codebase, files, request)
    yield (batch for plan in plans for batch in session(runner, codebase, plan, budgeted=True))


def session(
    runner: Runner, codebase: Codebase, request: Request, budgeted: bool = False
) -> Iterator[Batch]:
    """After a test that hangs, a new process takes those that are left.

    What failed before the deadline is still confirmed, and confirming uses none of the budget.
    """
    for _ in range(_MAX_INTERRUPTIONS):
        start = time.time()
        if budgeted and runner.budget < math.inf:
            request = replace(request, deadline=start + max(runner.budget, 0))
        run = runner.run(codebase, request)
        runner.budget -= (time.time() - start) * budgeted
        yield from [Batch(run)] if run.problem else confirmed(runner, codebase, request, run)
        if run.overdue:
            yield Batch(Run(problem=_OVERDUE, overdue=True))
        if run.problem or run.overdue or not run.cut_short:
            return
        left = tuple(file for file in request.targets if file not in run.results)
        request = replace(request, targets=left, skip=(*request.skip, *run.results), coverage=False)
    yield Batch(Run(problem=_UNFINISHED, stalled=True))


def recall(
    runner: Runner, codebase: Codebase, tests: Sequence[str], context: Request
) -> list[Result | None]:
    """Each test's result on `codebase`: None if it has no such test, or else UNTRIED."""
    known = runner.known(codebase, context if context.targets else None)

    def of_its_file(test: str) -> Result | None:
        result = known.get(file_of(test))
        return result if result and result.status != "passed" else None

    if unknown := [test for test in tests if test not in known and not of_its_file(test)]:
        run = runner.run(codebase, _asking(context, unknown))
        for test in unknown:
            untried = run.problem or (run.cut_short and not run.fate(test))
            known[test] = UNTRIED if untried else run.fate(test)
    return [known.get(test) or of_its_file(test) for test in tests]


def signature(failure: Result) -> str:
    """What tells one way to fail from another."""
    return " ".join(failure.parts) or _ADDRESS.sub("", failure.summary)


def is_no_worse(now: Result, before: Result | None) -> bool:
    """Whether it failed before too. In a custom command's run, each failing part has to have."""
    if before is None or before.status != "failed" or before is UNTRIED:
        return False
    return not before.parts or set(now.parts) <= set(before.parts)


def alone(runner: Runner) -> Request:
    """The context for asking about tests by themselves."""
    return Request((), runner.tests.timeout, quick_database=True)


def in_their_files(scout: Request, failed: Sequence[Result]) -> Request:
    """A scout's failure counts only if it also shows in the order of its file."""
    files = tuple(sorted({file_of(result.test) for result in failed}))
    return Request(files, scout.timeout, quick_database=True)


def widened(request: Request) -> Request:
    """With the tests that were left out, for as long as that is worth waiting for."""
    targets = tuple(dict.fromkeys((*request.targets, *request.unreached)))
    return replace(_plain(request), targets=targets, deadline=time.time() + _WIDE_SECONDS)


def old_id(change: Change, test: str) -> str:
    file = file_of(test)
    return (change.old_path(file) or file) + test.removeprefix(file)


def earlier(runner: Runner, change: Change, failing: Sequence[Failing]) -> dict[str, Result | None]:
    """The same tests' results on the base of `change`, following renamed files."""
    found: dict[str, Result | None] = {}
    for context in {each.context for each in failing}:
        tests = [each.result.test for each in failing if each.context == context]
        there = _on_base(change, context)
        results = recall(runner, change.base, [old_id(change, test) for test in tests], there)
        found |= zip(tests, results, strict=True)
    return found


def flaky_earlier(runner: Runner, change: Change, failing: Sequence[Failing]) -> set[str]:
    """Of those that passed on the base in their context, the ones that fail there now and then."""
    flaky: set[str] = set()
    for context in {each.context for each in failing}:
        own = (each.result.test for each in failing if each.context == context)
        tests = {old_id(change, test): test for test in own}
        request = replace(_asking(_on_base(change, context), [*tests]), watch=False)
        for _ in range(_rounds(failing[0].session)):
            results = runner.run(change.base, request).results.values()
            flaky.update(tests[r.test] for r in results if r.status == "failed" and r.test in tests)
    return flaky


def _on_base(change: Change, context: Request) -> Request:
    return replace(context, targets=tuple(old_id(change, each) for each in context.targets))


def control(runner: Runner, base: Codebase, failure: Result) -> Result | None:
    """A new file may fail to load only because every test file does, here as on the base."""
    others = (path for path in base.modules if is_test_file(path))
    nearest = max(others, key=lambda path: dirname(path) == dirname(failure.test), default="")
    (result,) = recall(runner, base, [nearest], alone(runner))
    return result if result and result.summary == failure.summary else None


def confirmed(runner: Runner, codebase: Codebase, session: Request, run: Run) -> Iterator[Batch]:
    """A few at first, so that a caller who has its answer pays for no more."""
    failed = [result for result in run.results.values() if result.status == "failed"]
    size = _CONFIRMED_FIRST
    while True:
        taken, failed, size = failed[:size], failed[size:], size * _GROWTH
        batch = _confirm(runner, codebase, session, run, taken)
        if not session.scout:
            runner.known(codebase).update(run.results)
        yield batch
        if not failed:
            return


def _confirm(
    runner: Runner, codebase: Codebase, request: Request, run: Run, first: list[Result]
) -> Batch:
    """Repeat the failed tests, and correct their results in `run` to match."""
    limit = min(request.timeout, _STALL_SECONDS) if run.stalled else request.timeout
    near = replace(alone(runner), timeout=limit)
    session = in_their_files(request, first) if request.scout else _plain(request)
    repeat = partial(_repeat, runner, codebase, session)
    if request.scout:  # It has to fail as it would for the user: in order, migrated and untraced.
        faithful = replace(session, timeout=limit, quick_database=run.stalled)
        failing = repeat(faithful, first, 1, trace=())
        failing |= repeat(near, [each.result for each in failing.values()], 1)
    else:  # What failed under a slow tracer has to fail without one too.
        failing = repeat(near, [r for r in first if not r.test.endswith(EXIT)], 1 + run.slowed)
    left = [r for r in first if _renamed(runner, r).test not in failing and not r.hung]
    # A test that fails only after others counts too.
    for context, results in () if request.scout else _after_others(request, run, left).items():
        failing |= repeat(context, results, 1 if results[0].test.endswith(EXIT) else 2)
    doubtful = [each for each in failing.values() if each.result.used_chance]
    # More rounds are worth their time only where the verdict rests on them.
    rounds = _rounds(session) if len(doubtful) == len(failing) else 1
    for context in {each.context for each in doubtful}:
        repeated = [each.result for each in doubtful if each.context == context]
        for test in {r.test for r in repeated} - repeat(context, repeated, rounds).keys():
            del failing[test]
    left = [r for r in left if _renamed(runner, r).test not in failing and "::" in r.test]
    by_tracer = repeat(near, left, 1) if run.slowed and not request.scout else {}
    batch = Batch(run, unreached=request.unreached)
    for result in first:
        test = _renamed(runner, run.results.pop(result.test)).test
        if test in failing:
            batch.failing.append(failing[test])
            if failing[test].context.targets and not test.endswith(EXIT):
                runner.contexts[test] = replace(failing[test].context, until=(test,))
            run.results[test] = failing[test].result
        elif result.hung or request.scout or test in by_tracer:  # Our own doing made it fail.
            run.results[test] = Result(test, "passed", seconds=result.seconds)
        else:
            batch.flaky.append(test)
            run.results[test] = Result(test, "skipped")
    return batch


def _after_others(request: Request, run: Run, failed: list[Result]) -> dict[Request, list[Result]]:
    """The runs that bring back what came before each. Under xdist, that is its worker's tests."""
    found: dict[Request, list[Result]] = {}
    for result in failed:
        context = _plain(request)
        if result.test.endswith(EXIT):
            context = replace(context, parallel=request.parallel, coverage=request.coverage)
        elif result.worker and "::" in result.test:
            own = (r.test for r in run.results.values() if r.worker == result.worker)
            context = replace(context, targets=tuple(own), in_order=True, whole=False)
        found.setdefault(context, []).append(result)
    return found


def _repeat(
    runner: Runner,
    codebase: Codebase,
    session: Request,
    context: Request,
    failed: list[Result],
    rounds: int,
    trace: tuple[str, ...] = EVERYTHING,
) -> dict[str, Failing]:
    """Those that fail again in each of the rounds. Only the last one is traced."""
    if not failed:
        return {}
    failed = [_renamed(runner, result) for result in failed]
    tests = [result.test for result in sorted(failed, key=lambda result: result.hung)]
    run = runner.run(codebase, replace(_asking(context, tests), trace=() if rounds > 1 else trace))
    unfinished = run.cut_short or run.problem
    gone = [r for r in failed if r.position not in ("", r.test) and not run.of(r.test)]
    if gone and not unfinished:  # Their ids differ from run to run, as with a uuid in them.
        runner.by_position.update(result.position.rpartition("[")[0] for result in gone)
        return _repeat(runner, codebase, session, context, failed, rounds, trace)
    failing = {}
    for first in failed:
        again = run.of(first.test) or (first if unfinished else None)
        if again and again.status == "failed":
            shown = (
                again if first.hung else replace(first, executed=again.executed, needs=again.needs)
            )
            chance = first.used_chance or _uses_chance(again, codebase)
            rerun = shown.rerun[:1] if context.whole or context.in_order else shown.rerun
            shown = replace(shown, test=first.test, used_chance=chance, rerun=rerun)
            varies = signature(first) != signature(again)
            failing[first.test] = Failing(shown, context, session, run.loaded, varies)
    left = [each.result for each in failing.values()]
    return _repeat(runner, codebase, session, context, left, rounds - 1) if rounds > 1 else failing


def _rounds(session: Request) -> int:
    """Someone waits for a scout, whose repeats are the ones with a quick database."""
    return _ROUNDS_FOR_A_SCOUT if session.quick_database else _ROUNDS_FOR_CHANCE


def _asking(context: Request, tests: Sequence[str]) -> Request:
    """A run of `tests` in their `context`, which ends with the last of them."""
    if not context.targets:
        return replace(context, targets=tuple(tests), in_order=True, watch=True)
    until = () if any(test.endswith(EXIT) for test in tests) else tuple(tests)
    return replace(context, until=until, watch=True)


def _plain(request: Request) -> Request:
    """In one process, with nothing measured and no deadline."""
    unmeasured = replace(request, trace=(), record=False, edited=(), coverage=False)
    return replace(unmeasured, parallel=False, deadline=0, until=())


def _renamed(runner: Runner, result: Result) -> Result:
    is_numbered = result.position.rpartition("[")[0] in runner.by_position
    return replace(result, test=result.position) if is_numbered else result


def _uses_chance(result: Result, codebase: Codebase) -> bool:
    """Two failures in a row say little about a test that ran code like this."""
    sources = ((codebase.source(path), lines) for path, lines in result.executed.items())
    ran = (source.line(line) for source, lines in sources if source for line in lines)
    could = not result.hung and "::" in result.test
    return could and (result.used_chance or any(map(_CHANCE.search, ran)))
