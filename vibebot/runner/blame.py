"""Put each failure down to the change or to something else: repeat it, and ask the base."""

import re
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from functools import partial
from posixpath import dirname
from typing import Literal, NamedTuple

from vibebot.runner.excuses import UNTRIED, doubt, excuse, is_assertion, is_new_crash, signature
from vibebot.runner.obstacles import Obstacle
from vibebot.runner.run import FileLines, Run
from vibebot.runner.runner import EVERYTHING, Runner
from vibebot.runner.worker.wire import EXIT, Plan, Result, file_of
from vibebot.runner.workers import Workers
from vibebot.scan.source.change import Change
from vibebot.scan.source.codebase import Codebase, is_test_file

_STALL_SECONDS = 10
_ROUNDS_FOR_CHANCE, _ROUNDS_FOR_A_SCOUT = 4, 2
_DICE = re.compile(r"\b(random|threading)[.(]|\b(\w*Random|default_rng|Thread\w*)\(")
# Most applications read the clock or make up ids, and few of their tests hang on that.
_UNSTEADY = re.compile(
    r"\b(secrets\.|(urandom|uuid[14]|token_\w+|getpid)\b)"
    r"|\b(time|time_ns|monotonic|perf_counter|now|utcnow)\(\)"
)
_FEELS_THE_TRACER = re.compile("Timeout|Deadline|too_slow|Recursion")

Answers = dict[str, Result | None]


class Blame(NamedTuple):
    """Whose doing a failure is. It is "ours" if the tracer, a limit or a scout's order made it.

    It is "unknown" for an `obstacle`. The plan `context` is enough to show it. `before` is the
    test's result on the base, and `loaded` has the lines that ran before it, on import.
    """

    kind: Literal["diff", "old", "flaky", "ours", "unknown"]
    result: Result
    context: Plan | None = None
    before: Result | None = None
    obstacle: Obstacle | None = None
    loaded: FileLines = {}  # noqa: RUF012


def blame(runner: Runner, change: Change, run: Run, failed: list[Result]) -> list[Blame]:
    """For some of the failures in a `run` of the head. Most take one repeat and one base run."""
    for _ in range(2):  # The first repeat may show that ids vary, as with a uuid in them.
        failed = [_renamed(runner, run, result) for result in failed]
        inquiry = _Inquiry(runner, change, run, failed)
        if inquiry.ask_alone():
            break
    inquiry.ask_in_order()
    inquiry.ask_again()
    return [inquiry.judge(result) for result in failed]


def recall(
    runner: Runner,
    codebase: Codebase,
    tests: Iterable[str],
    context: Plan | None = None,
    workers: Workers | None = None,
) -> Callable[[], list[Result | None]]:
    """Begin to get each test's result on `codebase`: None if it has no such test, or UNTRIED.

    What is known is not asked again. With no `context`, a result from any whole run serves.
    """
    known, tests = runner.known(codebase, context), list(tests)

    def of_its_file(test: str) -> Result | None:
        result = known.get(file_of(test))
        return result if result and result.status != "passed" else None

    unknown = [test for test in tests if test not in known and not of_its_file(test)]
    plan = _asking(context or Plan((), runner.tests.timeout, database="template"), unknown)
    started = runner.start(codebase, plan, workers=workers) if unknown else None

    def finish() -> list[Result | None]:
        run = started() if started else Run(plan)
        for test in unknown:
            is_untried = run.problem or (run.cut_short and not run.of(test))
            known[test] = UNTRIED if is_untried else run.of(test)
        return [known.get(test) or of_its_file(test) for test in tests]

    return finish


def old_id(change: Change, test: str) -> str:
    file = file_of(test)
    return (change.old_path(file) or file) + test.removeprefix(file)


def is_failed(result: Result | None) -> bool:
    return result is not None and result is not UNTRIED and result.status == "failed"


class _Inquiry:
    """Each of the `_failing` tests has failed in its context, and the `_cleared` ones have not."""

    def __init__(self, runner: Runner, change: Change, run: Run, failed: list[Result]) -> None:
        self._runner, self._change, self._run = runner, change, run
        self._is_scout = bool(run.plan.scout)
        self._failing = {result.test: result for result in failed}
        self._cleared: dict[str, Literal["flaky", "ours"]] = {}
        self._before: Answers = dict.fromkeys(self._failing)
        self._loaded: dict[str, FileLines] = {}
        self._varying: set[str] = set()
        limit = min(run.plan.timeout, _STALL_SECONDS) if run.stalled else run.plan.timeout
        # A slow tracer may be what stalled it, and one more wait is enough.
        self._may_trace = not (run.stalled and run.slowed)
        self._alone = Plan((), limit, database="template")
        self._contexts = dict.fromkeys(self._failing, self._alone)
        self._passed_alone: set[str] = set()

    def ask_alone(self) -> bool:
        """Both sides are traced, so a pass on the base also clears the tracer.

        False if a test has to be named anew, by its position.
        """
        tests = [test for test in self._failing if not test.endswith(EXIT)]
        named = len(self._runner.by_position)
        plan = replace(self._alone, trace=EVERYTHING if self._may_trace else ())
        self._passed_alone = self._ask(plan, tests, tests)
        return len(self._runner.by_position) == named

    def ask_in_order(self) -> None:
        """A test may fail only after others, or only for want of them."""
        plans: dict[Plan, list[str]] = {}
        for test, result in list(self._failing.items()):
            if test in self._passed_alone and (self._is_scout or result.hung):
                self._clear([test], "ours")
            elif not self._is_settled(test):
                plans.setdefault(self._in_order(result), []).append(test)
        for plan, tests in plans.items():
            lonely = [test for test in tests if test in self._passed_alone or test.endswith(EXIT)]
            self._contexts |= dict.fromkeys(tests, plan)
            on_head = tests if self._is_scout else lonely
            on_base = [test for test in tests if test in lonely or is_failed(self._before[test])]
            self._clear(self._ask(plan, on_head, on_base), "ours" if self._is_scout else "flaky")
            again = (t for t in lonely if t in self._failing and not t.endswith(EXIT))
            self._clear(self._ask(replace(plan, trace=EVERYTHING), list(again), ()), "flaky")

    def ask_again(self) -> None:
        """Without the tracer, where it may be the cause, and more often where chance may be."""
        traced = [
            test
            for test, result in self._failing.items()
            if self._run.slowed and self._may_trace and not self._context(test).targets
            if _FEELS_THE_TRACER.search(result.summary)
            or not (self._is_scout or _has_passed(self._before[test]))
        ]
        self._clear(self._ask(self._alone, traced, ()), "ours")
        chancy = [
            test
            for test, result in self._failing.items()
            if self._uses_chance(result) and not (self._is_scout and is_failed(self._before[test]))
        ]
        self._failing |= {test: replace(self._failing[test], used_chance=True) for test in chancy}
        # More rounds are worth their time only where the verdict rests on them.
        if any(not (t in chancy or is_failed(self._before[t])) for t in self._failing):
            rounds = 0 if self._is_scout else 1
        else:
            rounds = _ROUNDS_FOR_A_SCOUT if self._is_scout else _ROUNDS_FOR_CHANCE
        for plan in [*set(map(self._context, chancy))] * rounds:
            tests = [t for t in chancy if t in self._failing and self._context(t) == plan]
            lucky = [test for test in tests if _has_passed(self._before[test])]
            self._runner.known(self._change.base, _on_base(self._change, plan)).clear()
            passed = self._ask(plan, tests, lucky)
            self._clear({*passed, *(t for t in lucky if is_failed(self._before[t]))}, "flaky")

    def judge(self, first: Result) -> Blame:
        runner, change, test = self._runner, self._change, first.test
        if test in self._cleared:
            return Blame(self._cleared[test], first)
        result, context, on_base = self._failing[test], self._context(test), self._before[test]
        if context.targets:  # The command for it must run the others too.
            result = replace(result, rerun=result.rerun[:1])
            runner.contexts[test] = _asking(context, [test])
        if "::" not in test and change.old_path(test) is None:
            on_base = self._on_any_file(result)
        found = partial(Blame, context=context, loaded=self._loaded.get(test, {}))
        if obstacle := excuse(runner, result, on_base):
            return found("unknown", result, before=on_base, obstacle=obstacle)
        merged = (self._on(side, [test], self._contexts[test])() for side in change.other_parents)
        sides = (on_base, *(answers[test] for answers in merged))
        before = next((side for side in sides if _is_no_worse(result, side)), None)
        varies = test in self._varying
        if before and is_new_crash(result, before) and not varies:
            said = f"{result.summary} (before, it failed with {before.summary})"
            result = replace(result, summary=said)
        elif before:
            obstacle = doubt(runner, change, result, before, varies, self._loaded.get(test, {}))
            return found("unknown" if obstacle else "old", result, before=before, obstacle=obstacle)
        elif on_base and on_base.parts:  # A command's last error may be that of an old failure.
            new = ", ".join(part for part in result.parts if part not in on_base.parts)
            result = replace(result, summary=f"{new} now fails")
        return found("diff", result, before=on_base)

    def _ask(self, plan: Plan, on_head: Collection[str], on_base: Collection[str]) -> set[str]:
        """Returns those that did not fail on the head. For a scout, both sides run at once."""
        runner = self._runner
        spare = runner.spare if self._is_scout and on_head and on_base else None
        tests = sorted(on_head, key=lambda test: self._failing[test].hung)
        head = runner.start(self._change.head, _asking(plan, tests) if tests else self._alone)
        base = self._on(self._change, on_base, plan, spare)
        run, answers = head(), base()
        self._before |= {t: r for t, r in answers.items() if r}
        return {test for test in tests if not self._fails_again(self._failing[test], run)}

    def _fails_again(self, first: Result, run: Run) -> bool:
        again = run.of(first.test) or (first if run.cut_short or run.problem else None)
        if again is None and first.position not in ("", first.test):
            self._runner.by_position.add(first.position.rpartition("[")[0])
        if not (again and again.status == "failed"):
            return False
        if signature(first) != signature(again):
            self._varying.add(first.test)
        if run.plan.trace or first.test not in self._loaded:
            chance = first.used_chance or again.used_chance
            shown = replace(again if first.hung else first, test=first.test, used_chance=chance)
            executed = again.executed or first.executed
            self._failing[first.test] = replace(shown, executed=executed, needs=again.needs)
            self._loaded[first.test] = run.loaded or self._run.loaded
        return True

    def _on(
        self, change: Change, tests: Collection[str], plan: Plan, workers: Workers | None = None
    ) -> Callable[[], Answers]:
        """Begin to ask the base of `change`, following renamed files."""
        old_ids = (old_id(change, test) for test in tests)
        finish = recall(self._runner, change.base, old_ids, _on_base(change, plan), workers)
        return lambda: dict(zip(tests, finish(), strict=True))

    def _on_any_file(self, failure: Result) -> Result | None:
        """A new file may fail to load only because every test file does, here as on the base."""
        others = (path for path in self._change.base.modules if is_test_file(path))
        nearest = max(others, key=lambda path: dirname(path) == dirname(failure.test), default="")
        (result,) = recall(self._runner, self._change.base, [nearest])()
        return result if result and result.summary == failure.summary else None

    def _is_settled(self, test: str) -> bool:
        """Whether the tests before it can have no say. A scout ran them in an order of its own."""
        result, before = self._failing[test], self._before[test]
        if test in self._passed_alone or test.endswith(EXIT):
            return False
        if result.hung or (before and before.hung) or self._runner.tests.at(test).command:
            return True
        if before and is_failed(before):
            return "::" not in test and before.summary == result.summary
        return not (self._is_scout and "::" in test and file_of(test) in self._change.changed)

    def _in_order(self, result: Result) -> Plan:
        """What brings back the tests before it: its file's, its xdist worker's, or the run's."""
        if self._is_scout:
            return replace(self._alone, targets=(file_of(result.test),))
        plan = replace(self._run.plan, trace=(), edited=(), record=False, deadline=0)
        if result.test.endswith(EXIT):
            return plan
        plan = replace(plan, parallel=False, coverage=False)
        own = tuple(r.test for r in self._run.results.values() if r.worker == result.worker)
        is_shared_out = result.worker and "::" in result.test
        return replace(plan, targets=own, in_order=True, whole=False) if is_shared_out else plan

    def _context(self, test: str) -> Plan:
        needs_others = test in self._passed_alone or test.endswith(EXIT)
        return self._contexts[test] if needs_others else self._alone

    def _uses_chance(self, result: Result) -> bool:
        """Two failures in a row say little of a test that ran such code.

        While someone waits, the clock and ids count only if the two had different messages.
        """
        if result.hung or "::" not in result.test or result.test.endswith(EXIT):
            return False
        sources = ((self._change.head.source(p), lines) for p, lines in result.executed.items())
        ran = "\n".join(source.line(n) for source, lines in sources if source for n in lines)
        may_be_unsteady = not self._is_scout or result.test in self._varying
        return bool(
            result.used_chance or _DICE.search(ran) or (may_be_unsteady and _UNSTEADY.search(ran))
        )

    def _clear(self, tests: Iterable[str], kind: Literal["flaky", "ours"]) -> None:
        for test in tests:
            del self._failing[test]
            self._cleared[test] = kind


def meets_an_old_error(new: Blame, others: Iterable[Blame]) -> bool:
    """A new test that runs into the very error of an old one, as in a fixture, tells nothing."""
    if new.kind != "diff" or new.before or is_assertion(new.result):
        return False
    excused = (each.result for each in others if each.kind in ("old", "unknown"))
    return signature(new.result) in map(signature, excused)


def _renamed(runner: Runner, run: Run, result: Result) -> Result:
    if result.position.rpartition("[")[0] not in runner.by_position:
        return result
    run.results.pop(result.test, None)
    return replace(result, test=result.position)


def _asking(context: Plan, tests: Collection[str]) -> Plan:
    """A run of `tests` in their `context`, which ends with the last of them."""
    if not context.targets:
        return replace(context, targets=tuple(tests), in_order=True, watch=True)
    until = () if any(test.endswith(EXIT) for test in tests) else tuple(tests)
    return replace(context, until=until, watch=True)


def _on_base(change: Change, context: Plan) -> Plan:
    return replace(context, targets=tuple(old_id(change, each) for each in context.targets))


def _has_passed(result: Result | None) -> bool:
    return result is not None and result.status == "passed"


def _is_no_worse(now: Result, before: Result | None) -> bool:
    """Whether it failed before too. In a custom command's run, each failing part has to have."""
    return bool(
        before and is_failed(before) and (not before.parts or {*now.parts} <= {*before.parts})
    )
