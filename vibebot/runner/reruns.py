"""Run test files in batches, and tell real failures from flaky, old and unfair ones."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from posixpath import dirname
from typing import NamedTuple

from vibebot.runner.runner import EVERYTHING, Run, Runner
from vibebot.runner.worker.wire import Request, Result, file_of
from vibebot.scan.source.change import Change
from vibebot.scan.source.codebase import Codebase, is_test_file

_FIRST_BATCH, _GROWTH = 2, 3
_MAX_INTERRUPTIONS = 2
_STALL_SECONDS = 10
_EXTRA_ROUNDS = 6
_CHANCE = re.compile(
    r"\b(u?random|secrets|threading)[.(]|\b(randint|choice|shuffle|uuid4|getpid|Thread)\("
    r"|\b(time|time_ns|monotonic|perf_counter|now)\(\)"
)
UNTRIED = Result("", "failed", summary="it could not be tried without the change")


class Failing(NamedTuple):
    """A failure that repeats. `context` is the request that shows it."""

    result: Result
    context: Request
    loaded: dict[str, set[int]]


@dataclass
class Batch:
    files: tuple[str, ...]
    run: Run
    failing: list[Failing] = field(default_factory=list)
    flaky: list[str] = field(default_factory=list)


def batches(
    runner: Runner,
    codebase: Codebase,
    files: Sequence[str],
    trace: Callable[[], tuple[str, ...]] = tuple,
) -> Iterator[Batch]:
    """The batches grow, so that a caller who has its answer early pays for little more."""
    waiting, size, interruptions = tuple(files), _FIRST_BATCH, 0
    done: list[str] = []
    while waiting:
        taken = waiting[:size]
        request = Request(taken, runner.tests.timeout, tuple(done), trace())
        batch = Batch(taken, runner.run(codebase, request))
        if not batch.run.problem:
            _confirm(runner, codebase, request, batch)
            runner.known(codebase).update(batch.run.results)
        yield batch
        done = [*done, *batch.run.results] if batch.run.cut_short else []
        interruptions += batch.run.cut_short
        if interruptions == _MAX_INTERRUPTIONS:
            yield Batch((), Run(problem="the tests ran out of time, or kept crashing"))
            return
        if batch.run.cut_short:
            waiting = tuple(file for file in waiting if file not in batch.run.results)
        else:
            waiting, size = waiting[size:], size * _GROWTH


def recall(
    runner: Runner, codebase: Codebase, tests: Sequence[str], context: Request
) -> list[Result | None]:
    """Each test's result on `codebase`: None if it has no such test, or else UNTRIED."""
    known = runner.known(codebase)
    unknown = [test for test in tests if test not in known and not known.get(file_of(test))]
    if unknown:
        targets = context.targets or tuple(unknown)
        run = runner.run(codebase, replace(context, targets=targets, trace=()))
        for test in unknown:
            untried = run.problem or (run.cut_short and not run.of(test))
            known[test] = UNTRIED if untried else run.of(test)
    return [known.get(test) or known.get(file_of(test)) for test in tests]


def earlier(runner: Runner, change: Change, failing: Sequence[Failing]) -> dict[str, Result | None]:
    """The same tests' results on the base of `change`, following renamed files."""

    def old_id(test: str) -> str:
        file = file_of(test)
        return (change.old_path(file) or file) + test.removeprefix(file)

    found: dict[str, Result | None] = {}
    for context in {each.context for each in failing}:
        tests = [each.result.test for each in failing if each.context == context]
        there = replace(context, targets=tuple(map(old_id, context.targets)))
        results = recall(runner, change.base, [old_id(test) for test in tests], there)
        found |= zip(tests, results, strict=True)
    return found


def control(runner: Runner, base: Codebase, failure: Result) -> Result | None:
    """A new file may fail to load only because every test file does, here as on the base."""
    others = (path for path in base.modules if is_test_file(path))
    nearest = max(others, key=lambda path: dirname(path) == dirname(failure.test), default="")
    (result,) = recall(runner, base, [nearest], Request((), runner.tests.timeout))
    return result if result and result.summary == failure.summary else None


def _confirm(runner: Runner, codebase: Codebase, request: Request, batch: Batch) -> None:
    """Fill in `failing` and `flaky`, and correct the results to match."""
    results = batch.run.results
    first = [result for result in results.values() if result.status == "failed"]
    limit = min(request.timeout, _STALL_SECONDS) if batch.run.stalled else request.timeout
    alone = Request((), limit)
    failing = _repeat(runner, codebase, alone, first)
    doubtful = [f.result for f in failing.values() if _uses_chance(f.result, codebase)]
    # More rounds are worth their time only where the verdict rests on them.
    rounds = _EXTRA_ROUNDS if len(doubtful) == len(failing) else 1
    steady = _repeat(runner, codebase, alone, doubtful, rounds)
    # A test that fails only after others counts too.
    others = [result for result in first if result.test not in failing and not result.hung]
    failing |= _repeat(runner, codebase, request, others, _EXTRA_ROUNDS)
    for result in first:
        if result.test in failing and (
            result.test in steady or failing[result.test].result not in doubtful
        ):
            batch.failing.append(failing[result.test])
            results[result.test] = failing[result.test].result
        elif result.hung:  # It was merely under way when the time for the batch ran out.
            results[result.test] = Result(result.test, "passed")
        else:
            batch.flaky.append(result.test)
            results[result.test] = Result(result.test, "skipped")


def _repeat(
    runner: Runner, codebase: Codebase, context: Request, failed: list[Result], rounds: int = 1
) -> dict[str, Failing]:
    """Those that fail again in each of the rounds."""
    if not failed:
        return {}
    tests = tuple(result.test for result in sorted(failed, key=lambda result: result.hung))
    request = replace(context, targets=context.targets or tests, trace=EVERYTHING)
    run = runner.run(codebase, request, fresh=False)
    failing = {}
    for first in failed:
        again = run.results.get(first.test, first if run.cut_short or run.problem else None)
        if again and again.status == "failed":
            # The first failure is the one to show: the second may come from its leftovers.
            shown = again if first.hung else replace(first, executed=again.executed)
            failing[first.test] = Failing(shown, context, run.loaded)
    left = [each.result for each in failing.values()]
    return _repeat(runner, codebase, context, left, rounds - 1) if rounds > 1 else failing


def _uses_chance(result: Result, codebase: Codebase) -> bool:
    """Two failures in a row say little about a test that ran code like this."""
    sources = ((codebase.source(path), lines) for path, lines in result.executed.items())
    ran = (source.line(line) for source, lines in sources if source for line in lines)
    return not result.hung and "::" in result.test and any(map(_CHANCE.search, ran))
