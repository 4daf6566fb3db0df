"""The scoped tests on the diff itself."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from vibebot.runner import reruns
from vibebot.runner.environment_failures import excuse
from vibebot.runner.reruns import UNTRIED, Batch, Failing
from vibebot.runner.runner import Runner, as_failure
from vibebot.runner.worker.wire import Result
from vibebot.scan.finding import Failure
from vibebot.scan.source.change import Change

# A failure ends the run, but not before this many tests: a small suite's failures are all listed.
_FEWEST_TESTS = 50


@dataclass(frozen=True)
class Outcome:
    """`selected` says why each test file was picked; `unrun` are those left after a failure."""

    status: Literal["passed", "failed", "none", "skipped", "inconclusive"]
    run: int
    reason: str = ""
    isolation: str = ""
    flaky: tuple[str, ...] = ()
    selected: Mapping[str, str] = field(default_factory=dict)
    failures: tuple[Failure, ...] = ()
    unrun: tuple[str, ...] = ()


@dataclass
class Blame:
    """`unfair` and `old` hold a sentence for each failure that is not the change's."""

    broken: list[Failing] = field(default_factory=list)
    unfair: list[str] = field(default_factory=list)
    old: list[str] = field(default_factory=list)

    def add(self, runner: Runner, change: Change, failing: Sequence[Failing]) -> None:
        parents = [
            reruns.earlier(runner, side, failing) for side in (change, *change.other_parents)
        ]
        for each in failing:
            test = each.result.test
            before = parents[0][test]
            if "::" not in test and change.old_path(test) is None:
                before = reruns.control(runner, change.base, each.result)
            why = excuse(each.result, before, runner)
            shared = is_failed(before) or any(is_failed(parent[test]) for parent in parents)
            if shared and each.result.missing != "pytest":
                self.old.append(f"{test}: {why or each.result.summary}")
            elif why:
                self.unfair.append(f"{test.rstrip(':')}: {why}")
            else:
                self.broken.append(each)


def is_failed(result: Result | None) -> bool:
    return result is not None and result is not UNTRIED and result.status == "failed"


def count_run(batches: Iterable[Batch]) -> int:
    return sum(
        len(batch.flaky) + sum(r.count for r in batch.run.results.values() if r.status != "skipped")
        for batch in batches
    )


def examine(runner: Runner, change: Change, selected: Mapping[str, str]) -> Outcome:
    blame, problem = Blame(), ""
    batches: list[Batch] = []
    for batch in reruns.batches(runner, change.head, list(selected)):
        batches.append(batch)
        if problem := batch.run.problem:
            break
        blame.add(runner, change, batch.failing)
        hung = any(each.result.hung for each in blame.broken)
        if hung or (blame.broken and count_run(batches) >= _FEWEST_TESTS):
            break
    done = {file for batch in batches if not batch.run.cut_short for file in batch.files}
    unrun = tuple(file for file in selected if file not in done)
    results = [result for batch in batches for result in batch.run.results.values()]
    status, reason = _conclude(blame, problem, results, len(unrun))
    return Outcome(
        status,
        count_run(batches),
        reason,
        runner.isolation(),
        tuple(test for batch in batches for test in batch.flaky),
        selected,
        tuple(as_failure(each.result, each.loaded) for each in blame.broken),
        unrun,
    )


def _conclude(
    blame: Blame, problem: str, results: list[Result], unrun: int
) -> tuple[Literal["passed", "failed", "none", "inconclusive"], str]:
    old = f"{len(blame.old)} failed before this change too ({blame.old[0]})" if blame.old else ""
    if blame.broken:
        return "failed", f"stopped early, with {unrun} of the test files not run" if unrun else old
    if problem or blame.unfair:
        return "inconclusive", problem or blame.unfair[0]
    if any(result.status == "passed" for result in results):
        return "passed", old
    if results:
        return (
            "inconclusive",
            old or "no test passed: each was skipped or flaky, or reported nothing",
        )
    return "none", "the test files that reach this change hold no test to run"
