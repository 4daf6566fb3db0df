"""Put each failure down to the change or to something else: repeat it, and ask the base."""

import re
import time
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace
from itertools import chain, filterfalse
from posixpath import dirname
from typing import Literal

from vibebot.runner.excuses import SLOWDOWN, UNTRIED, doubt, excuse, is_new_crash, signature
from vibebot.runner.obstacles import Obstacle
from vibebot.runner.run import FileLines, Run, as_failure
from vibebot.runner.runner import EVERYTHING, Runner
from vibebot.runner.worker.wire import EXIT, NOT_NEEDED, Plan, Result, file_of
from vibebot.runner.workers import Workers
from vibebot.scan.finding import Failure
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


@dataclass(eq=False)
class Blame:
    """One failure and its cause.

    The `kind` is "ours" if our tracer, a limit or a scout's order made it fail, and "unknown" if an
    `obstacle` prevents a verdict. `before` is its result on the base, and `loaded` has the lines
    that ran on import. `varies` means that its message differs between runs. `order` is the plan
    that runs the tests before it. `needs_others` means that its failure shows only after them, and
    `passed_alone` that it passes alone on the base.
    """

    result: Result
    kind: Literal["diff", "old", "flaky", "ours", "unknown"] = "diff"
    before: Result | None = None
    obstacle: Obstacle | None = None
    loaded: FileLines | None = None
    varies: bool = False
    order: Plan | None = None
    needs_others: bool = False
    passed_alone: bool = False

    @property
    def test(self) -> str:
        return self.result.test

    @property
    def failure(self) -> Failure:
        return as_failure(self.result, self.loaded or {})


def blame(runner: Runner, change: Change, run: Run, failed: list[Result]) -> list[Blame]:
    """Find the cause of each of `failed`, from a `run` of the head. Most take two more runs."""
    inquiry, named = _Inquiry(runner, change, run), len(runner.by_position)
    cases = inquiry.ask_alone(failed)
    if len(runner.by_position) > named:  # That showed that ids vary, as with a uuid in them.
        cases = inquiry.ask_alone(failed)
    in_order = inquiry.ask_in_order, inquiry.ask_after_left_out
    for step in (*in_order, inquiry.ask_untraced, inquiry.ask_more_often, inquiry.judge):
        step([case for case in cases if case.kind == "diff"])
    return cases


def recall(
    runner: Runner,
    codebase: Codebase,
    tests: Iterable[str],
    context: Plan | None = None,
    workers: Workers | None = None,
) -> Callable[[], list[Result | None]]:
    """Start `tests` on `codebase`, and return a function that waits for their results.

    A result is None if there is no such test, and UNTRIED if the run broke down. Results are
    remembered for each `context`, the plan that the tests run in. By default they run alone.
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
    """The steps of `blame`. Each gets the cases still of kind "diff", and may change that."""

    def __init__(self, runner: Runner, change: Change, run: Run) -> None:
        self._runner, self._change, self._run = runner, change, run
        self._is_scout = bool(run.plan.scout)
        # An unfinished run gives no pass, so a failure that the base has too needs no more runs.
        self._is_unfinished = run.overdue and not self._is_scout
        # A slow tracer may be what stalled it, and one more wait is enough.
        self._trace = () if run.stalled and run.slowed else EVERYTHING
        limit = min(run.plan.timeout, _STALL_SECONDS) if run.stalled else run.plan.timeout
        self._alone = Plan((), limit, database="template")

    def ask_alone(self, failed: list[Result]) -> list[Blame]:
        """Run each failed test alone on both sides. Both are traced, to rule the tracer out."""
        cases = [Blame(self._renamed(r), needs_others=r.test.endswith(EXIT)) for r in failed]
        tests = [case for case in cases if not case.needs_others]
        for case in self._ask(replace(self._alone, trace=self._trace), tests, tests):
            case.needs_others = True
            case.kind = "ours" if self._is_scout else "diff"
        for case in tests:
            case.passed_alone = _has_passed(case.before)
        return cases

    def ask_in_order(self, cases: list[Blame]) -> None:
        """Run tests after their predecessors: one may fail only with them, or only without."""
        for case in filter(self._may_depend_on_order, cases):
            case.order = self._in_order(case.result)
        for plan in filter(None, dict.fromkeys(case.order for case in cases)):
            own = [case for case in cases if case.order == plan]
            on_head = [case for case in own if case.needs_others or self._is_scout]
            on_base = [case for case in own if case.needs_others or is_failed(case.before)]
            # A test that the diff broke on its own is worth only a short wait for the others.
            is_unedited = self._is_scout and plan.targets[0] not in self._change.changed
            is_hurried = is_unedited and all(case.passed_alone for case in own)
            deadline = time.time() + self._runner.tests.quick_seconds if is_hurried else 0
            for case in self._ask(replace(plan, deadline=deadline), on_head, on_base):
                case.kind = "ours" if self._is_scout or case.result.hung else "flaky"
            # It has passed once, so it takes two failures.
            left = [c for c in own if c.needs_others and c.kind == "diff" and EXIT not in c.test]
            left = [case for case in left if not case.result.hung]
            for case in self._ask(replace(plan, trace=EVERYTHING), left, []):
                case.kind = "flaky"

    def ask_after_left_out(self, cases: list[Blame]) -> None:
        """Add the left-out tests, as one that fails on both sides may only be lacking them."""
        spared = {test for test, why in self._run.left_out.items() if why == NOT_NEEDED}
        lacking = [
            case
            for case in cases
            if is_failed(case.before) and file_of(case.test) not in self._run.plan.alongside
            if spared and not excuse(self._runner, case.result, case.before)
        ]
        for order in {case.order for case in lacking if case.order and case.order.whole}:
            plan = replace(order, skip=tuple(test for test in order.skip if test not in spared))
            own = [case for case in lacking if case.order == order]
            self._ask(plan, [], own)
            own = [case for case in own if case.before is not UNTRIED and not _is_as_before(case)]
            results = recall(self._runner, self._change.head, (c.test for c in own), plan)()
            for case, now in zip(own, results, strict=True):
                if now and is_failed(now):
                    case.result, case.order, case.needs_others = now, plan, True
                elif _has_passed(now):
                    case.kind = "ours"

    def ask_untraced(self, cases: list[Blame]) -> None:
        """Repeat without the slow tracer any test that it may have made fail."""
        suspects = [
            case
            for case in cases
            if self._run.slowed and self._trace and not case.needs_others
            if _FEELS_THE_TRACER.search(case.result.summary)
            or not (self._is_scout or case.passed_alone or _is_as_before(case))
        ]
        for case in self._ask(self._alone, suspects, []):
            case.kind = "ours"
        for case in cases:  # The short wait for a repeat is too short for a test that is slow.
            needed = SLOWDOWN * case.before.seconds if case.before and case.result.hung else 0
            # One that hangs only after others has had its full time there, and would pass alone.
            is_worth_it = (
                case.passed_alone and not case.needs_others and self._alone.timeout < needed
            )
            if is_worth_it and self._ask(replace(self._alone, timeout=needed), [case], []):
                case.kind = "ours"

    def ask_more_often(self, cases: list[Blame]) -> None:
        """Repeat tests that use chance: several times if no other failure settles the verdict."""
        new = [case for case in cases if not is_failed(case.before)]
        changed = new if self._is_scout else filterfalse(_is_as_before, cases)
        chancy = list(filter(self._uses_chance, changed))
        is_open = all(c in chancy or excuse(self._runner, c.result, c.before) for c in new)
        most = _ROUNDS_FOR_A_SCOUT if self._is_scout else _ROUNDS_FOR_CHANCE
        for case in chancy:
            case.result = replace(case.result, used_chance=True)
        for plan in [*set(map(self._context, chancy))] * (most if is_open else not self._is_scout):
            own = [case for case in chancy if case.kind == "diff" and self._context(case) == plan]
            lucky = [case for case in own if _has_passed(case.before)]
            self._runner.known(self._change.base, self._for_base(self._change, plan)).clear()
            for case in (*self._ask(plan, own, lucky), *(c for c in lucky if is_failed(c.before))):
                case.kind = "flaky"

    def judge(self, cases: list[Blame]) -> None:
        runner, change = self._runner, self._change
        for case in cases:
            result, test = case.result, case.test
            if case.needs_others:  # The command for it must run the others too.
                result = replace(result, rerun=result.rerun[:1])
                runner.contexts[test] = _asking(self._context(case), [test])
            if "::" not in test and change.old_path(test) is None:
                case.before = self._on_any_file(result)
            case.obstacle, plan = excuse(runner, result, case.before), case.order or self._alone
            merged = (self._on(side, [test], plan)()[0] for side in change.other_parents)
            old = next((r for r in chain([case.before], merged) if _is_no_worse(result, r)), None)
            if case.obstacle:
                case.kind = "unknown"
            elif old and is_new_crash(result, old) and not case.varies:
                said = f"{result.summary} (before, it failed with {old.summary})"
                result = replace(result, summary=said)
            elif old:
                case.obstacle = doubt(runner, change, result, old, case.varies, case.loaded or {})
                case.kind, case.before = "unknown" if case.obstacle else "old", old
            elif case.before and case.before.parts:  # A command's last error may be an old one.
                new = ", ".join(part for part in result.parts if part not in case.before.parts)
                result = replace(result, summary=f"{new} now fails")
            case.result = result

    def _ask(self, plan: Plan, on_head: list[Blame], on_base: list[Blame]) -> list[Blame]:
        """Run cases on the head and the base, and return those of `on_head` that did not fail."""
        runner = self._runner
        spare = runner.spare if self._is_scout and on_head and on_base else None
        tests = [case.test for case in sorted(on_head, key=lambda case: case.result.hung)]
        head = runner.start(self._change.head, _asking(plan, tests) if tests else self._alone)
        base = self._on(self._change, [case.test for case in on_base], plan, spare)
        run = head()
        for case, before in zip(on_base, base(), strict=True):
            case.before = before or case.before
        return [case for case in on_head if not self._fails_again(case, run)]

    def _fails_again(self, case: Blame, run: Run) -> bool:
        """Whether `case` fails in the repeat `run`. If so, it gains that run's lines and needs."""
        first = case.result
        again = run.of(first.test) or (first if run.cut_short or run.problem else None)
        if again is None and first.position not in ("", first.test):
            self._runner.by_position.add(first.position.rpartition("[")[0])
        if not (again and again.status == "failed"):
            return False
        case.varies |= signature(first) != signature(again)
        if run.plan.trace or case.loaded is None:
            chance, ran = first.used_chance or again.used_chance, again.executed or first.executed
            shown = replace(again if first.hung else first, test=first.test, used_chance=chance)
            case.result = replace(shown, executed=ran, needs=again.needs)
            case.loaded = run.loaded or self._run.loaded
        return True

    def _on(
        self, change: Change, tests: list[str], plan: Plan, workers: Workers | None = None
    ) -> Callable[[], list[Result | None]]:
        """Begin to ask the base of `change`, following renamed files."""
        old_ids = (old_id(change, test) for test in tests)
        return recall(self._runner, change.base, old_ids, self._for_base(change, plan), workers)

    def _for_base(self, change: Change, plan: Plan) -> Plan:
        """`plan` with the base's file names, and the full time limit even after a stall."""
        timeout = plan.timeout if self._is_scout else self._run.plan.timeout
        targets = tuple(old_id(change, each) for each in plan.targets)
        return replace(plan, targets=targets, timeout=timeout)

    def _on_any_file(self, failure: Result) -> Result | None:
        """The base's result for a nearby test file, if that fails to load with the same error."""
        others = (path for path in self._change.base.modules if is_test_file(path))
        nearest = max(others, key=lambda path: dirname(path) == dirname(failure.test), default="")
        (result,) = recall(self._runner, self._change.base, [nearest])()
        return result if result and result.summary == failure.summary else None

    def _may_depend_on_order(self, case: Blame) -> bool:
        """Whether to run the tests before it too. A scout's order is not the project's."""
        result, before = case.result, case.before
        if case.needs_others:
            return True
        if result.hung or (before and before.hung) or self._runner.tests.at(case.test).command:
            return False
        if before and is_failed(before):
            may_differ = "::" in case.test or before.summary != result.summary
            return may_differ and not self._is_unfinished
        return self._is_scout and "::" in case.test

    def _in_order(self, result: Result) -> Plan:
        """A plan that runs the tests before `result`: in its file, xdist worker or whole run."""
        if self._is_scout:
            return replace(self._alone, targets=(file_of(result.test),))
        plan = replace(self._run.plan, trace=(), edited=(), record=False, deadline=0)
        plan = replace(plan, skip=(*plan.skip, *self._run.left_out), allowance=0, alongside=())
        if result.test.endswith(EXIT):
            return plan
        plan = replace(plan, parallel=False, coverage=False)
        own = tuple(r.test for r in self._run.results.values() if r.worker == result.worker)
        is_shared_out = result.worker and "::" in result.test
        return replace(plan, targets=own, in_order=True, whole=False) if is_shared_out else plan

    def _context(self, case: Blame) -> Plan:
        """The plan to repeat `case` in. One that needs its predecessors would look flaky alone."""
        is_needed = case.needs_others or (_has_passed(case.before) and not self._is_scout)
        return case.order if case.order and is_needed else self._alone

    def _uses_chance(self, case: Blame) -> bool:
        """Whether the test used random numbers, threads, a child process, the clock or new ids.

        At a commit, the last two count only if its two failures had different messages.
        """
        result = case.result
        if result.hung or "::" not in case.test or case.test.endswith(EXIT):
            return False
        sources = ((self._change.head.source(p), lines) for p, lines in result.executed.items())
        ran = "\n".join(source.line(n) for source, lines in sources if source for n in lines)
        is_unsteady = (case.varies or not self._is_scout) and _UNSTEADY.search(ran)
        may_race = result.needs.spawned and not self._runner.tests.at(case.test).command
        return bool(result.used_chance or may_race or is_unsteady or _DICE.search(ran))

    def _renamed(self, result: Result) -> Result:
        if result.position.rpartition("[")[0] not in self._runner.by_position:
            return result
        self._run.results.pop(result.test, None)
        return replace(result, test=result.position)


def _asking(context: Plan, tests: Collection[str]) -> Plan:
    """A plan that runs `tests`: alone, or within `context`'s targets up to the last of them."""
    if not context.targets:
        return replace(context, targets=tuple(tests), in_order=True, sampled=True, watch=True)
    until = () if any(test.endswith(EXIT) for test in tests) else tuple(tests)
    return replace(context, until=until, watch=True)


def _has_passed(result: Result | None) -> bool:
    return result is not None and result.status == "passed"


def _is_as_before(case: Blame) -> bool:
    """Whether the test fails on the base with the same message."""
    before = case.before
    return bool(before and is_failed(before) and signature(before) == signature(case.result))


def _is_no_worse(now: Result, before: Result | None) -> bool:
    """Whether the test failed `before` too, and for a custom command, in the same parts."""
    return bool(
        before and is_failed(before) and (not before.parts or {*now.parts} <= {*before.parts})
    )
