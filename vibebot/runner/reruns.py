"""Run test files as the project would, and tell real failures from flaky ones."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from posixpath import dirname
from typing import NamedTuple

from vibebot.runner.runner import EVERYTHING, Run, Runner
from vibebot.runner.worker.wire import Request, Result, file_of
from vibebot.scan.source.change import Change
from vibebot.scan.source.codebase import Codebase, is_test_file

_MANY_FILES, _PREVIEWED_FILES, _PREVIEW_SECONDS = 50, 2, 3
_CONFIRMED_FIRST, _GROWTH = 25, 5
_MAX_INTERRUPTIONS = 3
_STALL_SECONDS = 10
_ROUNDS_FOR_CHANCE = 4
_CHANCE = re.compile(
    r"\b(u?random|secrets|threading)[.(]|\b(Random|default_rng|getpid|Thread\w*)\("
    r"|\b(time|time_ns|monotonic|perf_counter|now|utcnow)\(\)"
)
_UNFINISHED = "the tests ran out of time, or kept crashing; raise --test-timeout if they are slow"
UNTRIED = Result("", "failed", summary="it could not be tried without the change")


class Failing(NamedTuple):
    """A failure that repeats. `session` showed it first, and `context` is enough to show it.

    A `context` with no targets stands for the test alone.
    """

    result: Result
    context: Request
    session: Request
    loaded: dict[str, set[int]]


@dataclass
class Batch:
    """A run, with the next few of its failures confirmed. Several batches may share one run."""

    run: Run
    failing: list[Failing] = field(default_factory=list)
    flaky: list[str] = field(default_factory=list)


def passes(
    runner: Runner, codebase: Codebase, files: Sequence[str], request: Request
) -> Iterator[Iterator[Batch]]:
    """The last pass runs each suite in one process and its own order, as state may leak.

    Before many files, a short pass over the first few may bring bad news sooner. If it does not,
    it counts for nothing.
    """
    if runner.tests.command:
        groups = [[file] for file in files]
    else:
        groups = list(runner.suites(codebase, files).values())
        if len(files) > _MANY_FILES and not request.narrowed:
            yield _preview(
                runner, codebase, replace(request, targets=tuple(files[:_PREVIEWED_FILES]))
            )
    sessions = (replace(request, targets=tuple(group)) for group in groups)
    yield (batch for session in sessions for batch in _session(runner, codebase, session))


def recall(
    runner: Runner, codebase: Codebase, tests: Sequence[str], context: Request
) -> list[Result | None]:
    """Each test's result on `codebase`: None if it has no such test, or else UNTRIED."""
    known = {} if context.targets else runner.known(codebase)

    def of_its_file(test: str) -> Result | None:
        result = known.get(file_of(test))
        return result if result and result.status != "passed" else None

    if unknown := [test for test in tests if test not in known and not of_its_file(test)]:
        targets = context.targets or tuple(unknown)
        run = runner.run(codebase, replace(_untraced(context), targets=targets, watch=True))
        for test in unknown:
            untried = run.problem or (run.cut_short and not run.fate(test))
            known[test] = UNTRIED if untried else run.fate(test)
    return [known.get(test) or of_its_file(test) for test in tests]


def old_id(change: Change, test: str) -> str:
    file = file_of(test)
    return (change.old_path(file) or file) + test.removeprefix(file)


def earlier(runner: Runner, change: Change, failing: Sequence[Failing]) -> dict[str, Result | None]:
    """The same tests' results on the base of `change`, following renamed files."""
    found: dict[str, Result | None] = {}
    for context in {each.context for each in failing}:
        tests = [each.result.test for each in failing if each.context == context]
        there = replace(context, targets=tuple(old_id(change, each) for each in context.targets))
        results = recall(runner, change.base, [old_id(change, test) for test in tests], there)
        found |= zip(tests, results, strict=True)
    return found


def flaky_earlier(runner: Runner, change: Change, failing: Sequence[Failing]) -> set[str]:
    """Those that fail on the base too, now and then."""
    tests = {old_id(change, each.result.test): each.result.test for each in failing}
    flaky: set[str] = set()
    for _ in range(_ROUNDS_FOR_CHANCE):
        left = tuple(test for test in tests if tests[test] not in flaky)
        results = runner.run(change.base, Request(left, runner.tests.timeout)).results
        flaky.update(tests[t] for t in left if t in results and results[t].status == "failed")
    return flaky


def control(runner: Runner, base: Codebase, failure: Result) -> Result | None:
    """A new file may fail to load only because every test file does, here as on the base."""
    others = (path for path in base.modules if is_test_file(path))
    nearest = max(others, key=lambda path: dirname(path) == dirname(failure.test), default="")
    (result,) = recall(runner, base, [nearest], Request((), runner.tests.timeout))
    return result if result and result.summary == failure.summary else None


def _preview(runner: Runner, codebase: Codebase, request: Request) -> Iterator[Batch]:
    run = runner.run(codebase, replace(request, timeout=min(request.timeout, _PREVIEW_SECONDS)))
    run.results = {test: result for test, result in run.results.items() if not result.hung}
    if not run.problem:
        yield from _confirmed(runner, codebase, request, run)


def _session(runner: Runner, codebase: Codebase, request: Request) -> Iterator[Batch]:
    """When the time runs out, a new process takes the tests that are left."""
    for _ in range(_MAX_INTERRUPTIONS):
        run = runner.run(codebase, request)
        yield from [Batch(run)] if run.problem else _confirmed(runner, codebase, request, run)
        if run.problem or not run.cut_short:
            return
        left = tuple(file for file in request.targets if file not in run.results)
        request = replace(request, targets=left, skip=(*request.skip, *run.results))
    yield Batch(Run(problem=_UNFINISHED))


def _confirmed(runner: Runner, codebase: Codebase, session: Request, run: Run) -> Iterator[Batch]:
    """A few at first, so that a caller who has its answer pays for no more."""
    failed = [test for test, result in run.results.items() if result.status == "failed"]
    size = _CONFIRMED_FIRST
    while True:
        taken, failed, size = failed[:size], failed[size:], size * _GROWTH
        batch = _confirm(runner, codebase, session, run, taken)
        runner.known(codebase).update(run.results)
        yield batch
        if not failed:
            return


def _confirm(
    runner: Runner, codebase: Codebase, session: Request, run: Run, tests: list[str]
) -> Batch:
    """Repeat the failed tests, and correct their results in `run` to match."""
    alone = Request((), min(session.timeout, _STALL_SECONDS) if run.stalled else session.timeout)
    first = [run.results.pop(test) for test in tests]
    # What failed under a slow tracer has to fail without one too.
    is_slowed = any(sharing.slowed for sharing in run.sharing if sharing)
    failing = _repeat(runner, codebase, alone, session, first, 1 + is_slowed)
    first = [_renamed(runner, result) for result in first]
    # A test that fails only after others counts too.
    others = [result for result in first if result.test not in failing and not result.hung]
    failing |= _repeat(runner, codebase, session, session, others, 2)
    doubtful = [each for each in failing.values() if each.result.used_chance]
    # More rounds are worth their time only where the verdict rests on them.
    rounds = _ROUNDS_FOR_CHANCE if len(doubtful) == len(failing) else 1
    for context in (alone, session):
        repeated = [each.result for each in doubtful if each.context == context]
        steady = _repeat(runner, codebase, context, session, repeated, rounds)
        for test in {result.test for result in repeated} - steady.keys():
            del failing[test]
    batch = Batch(run)
    for result in first:
        if result.test in failing:
            batch.failing.append(failing[result.test])
            run.results[result.test] = failing[result.test].result
        elif result.hung:  # It was merely under way when the time ran out.
            run.results[result.test] = Result(result.test, "passed")
        else:
            batch.flaky.append(result.test)
            run.results[result.test] = Result(result.test, "skipped")
    return batch


def _repeat(
    runner: Runner,
    codebase: Codebase,
    context: Request,
    session: Request,
    failed: list[Result],
    rounds: int = 1,
) -> dict[str, Failing]:
    """Those that fail again in each of the rounds. Only the last one is traced."""
    if not failed:
        return {}
    failed = [_renamed(runner, result) for result in failed]
    tests = tuple(result.test for result in sorted(failed, key=lambda result: result.hung))
    trace = () if rounds > 1 else EVERYTHING
    request = replace(_untraced(context), targets=context.targets or tests, trace=trace, watch=True)
    run = _run_again(runner, codebase, replace(request, in_order=not context.targets), failed)
    unfinished = run.cut_short or run.problem
    gone = [r for r in failed if r.position not in ("", r.test) and not run.of(r.test)]
    if gone and not unfinished:  # Their ids differ from run to run, as with a uuid in them.
        runner.by_position.update(result.position.rpartition("[")[0] for result in gone)
        return _repeat(runner, codebase, context, session, failed, rounds)
    failing = {}
    for first in failed:
        again = run.of(first.test) or (first if unfinished else None)
        if again and again.status == "failed":
            # The first failure is the one to show: the second may come from its leftovers.
            shown = (
                again if first.hung else replace(first, executed=again.executed, needs=again.needs)
            )
            chance = first.used_chance or _uses_chance(again, codebase)
            failing[first.test] = Failing(
                replace(shown, test=first.test, used_chance=chance), context, session, run.loaded
            )
    left = [each.result for each in failing.values()]
    return _repeat(runner, codebase, context, session, left, rounds - 1) if rounds > 1 else failing


def _run_again(runner: Runner, codebase: Codebase, request: Request, failed: list[Result]) -> Run:
    """On the files that the last run left, as for the user. Afresh if those change the error."""
    run = runner.run(codebase, request, fresh=False)
    pairs = ((first, run.results.get(first.test, first)) for first in failed if not first.hung)
    tripped = [a.test for a, b in pairs if b.status == "failed" and _kind(a) != _kind(b)]
    if tripped:
        afresh = runner.run(codebase, replace(request, targets=tuple(tripped))).results
        run.results |= {test: r for test, r in afresh.items() if r.status == "failed"}
    return run


def _kind(failure: Result) -> str:
    return failure.summary.partition(":")[0]


def _untraced(request: Request) -> Request:
    return replace(request, trace=(), record=False, edited=())


def _renamed(runner: Runner, result: Result) -> Result:
    is_numbered = result.position.rpartition("[")[0] in runner.by_position
    return replace(result, test=result.position) if is_numbered else result


def _uses_chance(result: Result, codebase: Codebase) -> bool:
    """Two failures in a row say little about a test that ran code like this."""
    sources = ((codebase.source(path), lines) for path, lines in result.executed.items())
    ran = (source.line(line) for source, lines in sources if source for line in lines)
    could = not result.hung and "::" in result.test
    return could and (result.used_chance or any(map(_CHANCE.search, ran)))
