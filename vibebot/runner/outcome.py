"""The scoped tests on the diff itself."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from vibebot.runner import reruns
from vibebot.runner.environment_failures import excuse, reason_for_skip
from vibebot.runner.obstacles import Obstacle
from vibebot.runner.reruns import UNTRIED, Batch, Failing
from vibebot.runner.runner import Runner, as_failure
from vibebot.runner.worker.wire import EXPECTED_FAILURE, Request, Result, Sharing, file_of
from vibebot.scan.finding import Failure
from vibebot.scan.source.change import Change

Status = Literal["passed", "failed", "none", "skipped", "inconclusive"]

# A failure ends the work, but not before this many tests: a small suite's failures are all listed.
_FEWEST_TESTS = 50


@dataclass(frozen=True)
class Outcome:
    """`selected` says why each test file was picked; `unrun` are those left after a failure.

    `unchecked` says, by test or file, why it gave no verdict. `spared` counts the tests that were
    left out by their traces. Of the `changed_lines` in functions, tests ran `executed_lines`.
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
    spared: int = 0
    changed_lines: int = 0
    executed_lines: int = 0


@dataclass
class Tally:
    """The results of one pass, with each failure put down to the change or to something else.

    `old` says how a test failed on the base too, and `problems` why a whole suite did not run.
    `set_aside` passed on the base, and are skipped by an edit to their own file.
    """

    results: dict[str, Result] = field(default_factory=dict)
    loaded: dict[str, set[int]] = field(default_factory=dict)
    broken: list[Failing] = field(default_factory=list)
    flaky: list[str] = field(default_factory=list)
    old: dict[str, str] = field(default_factory=dict)
    unchecked: dict[str, str] = field(default_factory=dict)
    set_aside: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    sharing: list[Sharing | None] = field(default_factory=list)

    def add(self, runner: Runner, change: Change, batch: Batch) -> None:
        self.sharing += [None] if batch.run.problem else batch.run.sharing
        if batch.run.problem:
            self.problems.append(batch.run.problem)
            return
        self.results |= batch.run.results
        self.flaky += batch.flaky
        for path, lines in batch.run.loaded.items():
            self.loaded.setdefault(path, set()).update(lines)
        on_base = _on_base(runner, change, batch.failing)
        merged = [reruns.earlier(runner, side, batch.failing) for side in change.other_parents]
        new = []
        for each in batch.failing:
            test, before = each.result.test, on_base[each.result.test]
            is_old = is_failed(before) or any(is_failed(parent[test]) for parent in merged)
            obstacle = excuse(runner, each.result, before)
            if is_old and each.result.hung:
                obstacle = obstacle or Obstacle(
                    "it runs out of time, as before; raise --test-timeout"
                )
            elif is_old and "::" not in test:
                obstacle = obstacle or Obstacle(
                    f"it fails to load, as before: {each.result.summary}"
                )
            if obstacle:
                self.unchecked[test.rstrip(":")] = obstacle.with_remedy(runner.workers.top)
            elif is_old:
                self.old[test] = each.result.summary
            else:
                new.append(each)
        # One pass on the base may have been luck.
        is_open = not self.broken and all(each.result.used_chance for each in new)
        flaky = reruns.flaky_earlier(runner, change, new) if new and is_open else set()
        self.flaky += sorted(flaky)
        self.broken += (each for each in new if each.result.test not in flaky)

    def count(self) -> int:
        """A file that could not be loaded is no test that ran."""
        tests = (result for result in self.results.values() if "::" in result.test)
        return sum(r.count for r in tests if r.status != "skipped" or r.test in self.flaky)

    def failures(self) -> tuple[Failure, ...]:
        return tuple(as_failure(each.result, each.loaded) for each in self.broken)


UNREACHED = Outcome("none", 0, "no test reaches this change")


def is_failed(result: Result | None) -> bool:
    return result is not None and result is not UNTRIED and result.status == "failed"


def examine(
    runner: Runner, change: Change, selected: Mapping[str, str], request: Request | None = None
) -> Outcome:
    """`request` says what to trace, and which tests to leave out."""
    request = request or Request((), runner.tests.timeout)
    for batches in reruns.passes(runner, change.head, list(selected), request):
        tally = Tally()
        for batch in batches:
            tally.add(runner, change, batch)
            hung = any(each.result.hung for each in tally.broken)
            if hung or (tally.broken and tally.count() >= _FEWEST_TESTS):
                break
        if tally.broken:
            break
    else:
        _explain_skips(runner, change, tally)
    judged = {*tally.old, *tally.unchecked, *(each.result.test for each in tally.broken)}
    results = tally.results.values()
    done = {file_of(result.test) for result in results}
    done -= {file_of(r.test) for r in results if r.status == "failed" and r.test not in judged}
    unrun = tuple(file for file in selected if file not in done) if tally.broken else ()
    status, reason = _conclude(tally, len(unrun))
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
    )


def _on_base(
    runner: Runner, change: Change, failing: Sequence[Failing]
) -> dict[str, Result | None]:
    found = reruns.earlier(runner, change, failing)
    # A test that fails there may only have missed the tests before it. If it fails in the same
    # way, it is most likely an old failure, so only the files of the failures are tried.
    files = tuple(dict.fromkeys(file_of(each.result.test) for each in failing))
    lonely = [
        each._replace(
            context=replace(each.session, targets=files)
            if before.summary == each.result.summary
            else each.session
        )
        for each in failing
        if (before := found[each.result.test]) and is_failed(before)
        if before.summary != each.result.summary or "::" in before.test
        if not (each.context.targets or before.hung or runner.tests.command)
    ]
    found |= {
        test: r
        for test, r in reruns.earlier(runner, change, lonely).items()
        if r and r is not UNTRIED
    }
    for result in (each.result for each in failing):
        if "::" not in result.test and change.old_path(result.test) is None:
            found[result.test] = reruns.control(runner, change.base, result)
    return found


def _explain_skips(runner: Runner, change: Change, tally: Tally) -> None:
    """Find the skipped tests that passed on the base, or that would run outside the sandbox."""
    skipped = [
        result
        for test, result in tally.results.items()
        if result.status == "skipped" and test not in tally.flaky and not runner.tests.command
        if result.summary != EXPECTED_FAILURE or file_of(test) in change.changed
    ]
    old_ids = [reruns.old_id(change, result.test) for result in skipped]
    before = reruns.recall(runner, change.base, old_ids, Request((), runner.tests.timeout))
    for now, was in zip(skipped, before, strict=True):
        if was and was.status == "passed" and file_of(now.test) in change.changed:
            tally.set_aside.append(now.test)
        elif was and was.status == "passed":
            tally.unchecked[now.test] = (
                f"it passed before this change, and is now skipped: {now.summary}"
            )
        elif was and (obstacle := reason_for_skip(runner, was)):
            tally.unchecked[now.test] = (
                f"it is skipped, and {obstacle.with_remedy(runner.workers.top)}"
            )


def _conclude(tally: Tally, unrun: int) -> tuple[Status, str]:
    remarks = []
    if tally.old:
        test, summary = next(iter(tally.old.items()))
        remarks.append(f"{len(tally.old)} failed before this change too ({test}: {summary})")
    if tally.set_aside:
        remarks.append(
            f"{len(tally.set_aside)} that passed before now skipped ({tally.set_aside[0]})"
        )
    aside = "; ".join(remarks)
    if tally.broken:
        return (
            "failed",
            f"stopped early, with {unrun} of the test files not run" if unrun else aside,
        )
    if tally.problems:
        return "inconclusive", tally.problems[0]
    if tally.unchecked:
        (test, why), *others = tally.unchecked.items()
        return "inconclusive", f"{test}{f' (and {len(others)} more)' if others else ''}: {why}"
    if any(result.status == "passed" for result in tally.results.values()):
        return "passed", aside
    if tally.results:
        nothing = "no test passed: each was skipped or flaky, or reported nothing"
        return "inconclusive", aside or nothing
    return "none", "the test files that reach this change hold no test to run"
