"""Runs tests, and calls of our own, on any version of the project in a sandboxed copy."""

import json
import math
import shlex
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from posixpath import basename, dirname
from timeit import repeat
from typing import Any, NamedTuple

from vibebot.errors import CannotRun
from vibebot.runner import traces
from vibebot.runner.connection import WorkerLost
from vibebot.runner.origins import foreign_module
from vibebot.runner.pytest_config import PytestConfigs, folders_above
from vibebot.runner.run import Run, add_lines, as_failure
from vibebot.runner.sandbox.isolation import UNSUPPORTED
from vibebot.runner.settings import SandboxSettings, TestSettings
from vibebot.runner.worker.wire import Plan, Result, file_of
from vibebot.runner.workers import WorkerKind, Workers
from vibebot.scan.finding import Failure
from vibebot.scan.source.change import Change
from vibebot.scan.source.codebase import Codebase
from vibebot.scan.source.snapshot import Overlay

EVERYTHING = ("",)
# The time that a whole run spends on tests which do not reach the change.
ALLOWANCE_SECONDS = 30.0
_MOST_CRASHES = 5
_LEAST_SECONDS, _SECONDS_AFTER_A_HANG, _SECONDS_AFTER_OTHERS = 1.0, 3.0, 10.0
_SLOWDOWN = 5
# Past the budget, the time for finding out whether a patch is to blame for a failure.
_GRACE_SECONDS = 10


class NoAnswer(Exception):
    """A call could not be made, or did not return. The message says why."""


class TestSuite(NamedTuple):
    """Tests that the project runs with one command. The fields are those of a `Plan`."""

    python: Path
    home: str
    manage: str
    prefers_django: bool
    command: str


@dataclass(frozen=True)
class Trial:
    """The outcome of a quick run. If it was traced, `executed` has the lines that it ran."""

    passed: bool
    failures: tuple[Failure, ...]
    executed: Mapping[str, frozenset[int]] = field(default_factory=dict)


class Runner:
    """One review's way to run code. `checkout`, the user's working tree, is never written to.

    It supplies the interpreter, ignored modules and submodules. `budget` is the seconds that
    are left for proving fixes. `cached` is the checkout, if anything may be kept for it.
    `progress` is told how many tests are done, and of how many.
    """

    def __init__(
        self,
        change: Change,
        checkout: Path | None,
        workdir: Path,
        tests: TestSettings,
        sandbox: SandboxSettings,
    ) -> None:
        self.change, self.tests = change, tests
        self._new_workers = partial(Workers, change, checkout, workdir, sandbox)
        self.workers = self._new_workers()
        self.accepted_gaps = (*sandbox.accept_gaps, *self.workers.allowed.accept_gaps)
        self.cached = checkout if tests.cache else None
        if self.cached:
            traces.lend_templates(self.cached, self.workers.templates)
        self.budget = self._deadline = math.inf
        self.progress: Callable[[int, int], None] = lambda done, planned: None
        # For each test that fails only after others, the plan that shows it.
        self.contexts: dict[str, Plan] = {}
        self.by_position: set[str] = set()
        self._known: dict[tuple[Codebase, Plan | None], dict[str, Result | None]] = {}
        self._traced: dict[tuple[Codebase, str], list[Result]] = {}
        self._patience: dict[str, float] = {}

    @cached_property
    def spare(self) -> Workers | None:
        """A second copy and sandbox, for two runs at once, unless they could meet on a port."""
        is_apart = self.workers.isolation.network == "private" and not self.workers.reaches_servers
        return self._new_workers() if is_apart else None

    def close(self) -> None:
        for workers in filter(None, (self.workers, vars(self).get("spare"))):
            workers.close()
        if self.cached:
            traces.keep_templates(self.cached, self.workers.templates)

    @contextmanager
    def within_budget(self) -> Iterator[None]:
        """Charge the time spent inside to `budget`, and interrupt any run that goes far past it."""
        end = time.time() + self.budget
        self._deadline = end + _GRACE_SECONDS
        try:
            yield
        finally:
            self.budget, self._deadline = end - time.time(), math.inf

    def isolation(self) -> str:
        """The name of the sandbox's level. A custom command runs without our audit hook."""
        isolation = self.workers.isolation
        if UNSUPPORTED or not self.tests.command or isolation.network == "private":
            return "" if UNSUPPORTED else str(isolation)
        alone = isolation.mechanism == "audit-hook"
        return "none" if alone else str(replace(isolation, network="open"))

    def known(self, codebase: Codebase, context: Plan | None = None) -> dict[str, Result | None]:
        """The settled results on `codebase`, so that no test is asked the same thing twice."""
        return self._known.setdefault((codebase, context), {})

    def warm_up(self, path: str) -> None:
        """Start the Python for the tests of `path`, to load the runner while they are chosen."""
        if not self.tests.at(path).command:
            self.workers.warm_up("tests", self.workers.interpreter(dirname(path)).path)

    def run(self, codebase: Codebase, plan: Plan, *, warm: bool = False) -> Run:
        """Run `plan` on a clean copy of `codebase`, and wait for it.

        A `warm` run starts with the libraries of earlier runs imported. That is quicker, but
        can change what a test sees, so it is never a proof.
        """
        return self.start(codebase, plan, kind="warm" if warm else "tests")()

    def start(
        self,
        codebase: Codebase,
        plan: Plan,
        tell: Callable[[Result], None] = lambda result: None,
        kind: WorkerKind = "tests",
        workers: Workers | None = None,
    ) -> Callable[[], Run]:
        """Begin a run, and return what waits for its end. `tell` hears of each result."""
        run, workers, done = Run(plan), workers or self.workers, set[str]()

        def count(result: Result) -> None:
            done.add(result.test)
            self.progress(len(done), max(len(done), len(run.planned)))
            tell(result)

        def finish() -> Run:
            if workers.finish is finish:
                workers.finish = None
                for _ in processes:
                    pass
            return run

        if workers.finish:
            workers.finish()
        processes = self._processes(codebase, run, count, kind, workers)
        next(processes, None)
        workers.finish = finish
        return finish

    def _processes(
        self,
        codebase: Codebase,
        run: Run,
        tell: Callable[[Result], None],
        kind: WorkerKind,
        workers: Workers,
    ) -> Iterator[None]:
        """Fill `run`, with a new process after each crash. Yields whenever one has started."""
        try:
            for python, plan in self._parts(codebase, run.plan):
                for crashes in range(_MOST_CRASHES):
                    fresh = None if crashes else codebase
                    events = workers.ask(fresh, plan, "commands" if plan.command else kind, python)
                    yield
                    has_died = run.read(plan, events, tell)
                    plan = replace(run.remainder(plan), parallel=False)
                    if not (has_died and plan.targets):
                        break
                else:
                    run.cut_short = True
                if run.cut_short:
                    break
        except WorkerLost as error:
            run.problem = str(error)
        run.problem = run.problem or foreign_module(run.outside, self.change, workers.roots)

    def call(
        self, codebase: Codebase, module: str, argument: object, *, path: str, timeout: float
    ) -> Any:
        """Call `run(argument)` of `module` in the sandbox, by JSON. ".name" is `worker/name.py`.

        It runs in a new process, in the folder and the Python of the project that holds `path`,
        and beside any tests that are under way on the same `codebase`.
        """
        configs, workers = PytestConfigs(codebase), self.workers
        if workers.finish and workers.shown is not codebase:
            workers.finish()
        try:
            suite = self._suite(configs, path)
            plan = Plan((), timeout, home=suite.home, call=module, argument=json.dumps(argument))
            plan = replace(plan, django_settings=configs.django_settings(path))
            *events, last = workers.ask(
                None if workers.finish else codebase, plan, "calls", suite.python
            )
        except (CannotRun, WorkerLost) as error:
            raise NoAnswer(str(error)) from None
        for summary in filter(None, (event.summary for event in events)):
            if problem := foreign_module(summary.outside, self.change, workers.roots):
                raise NoAnswer(problem)
        try:
            return json.loads(next((event.answer for event in events[::-1] if event.answer), ""))
        except (ValueError, RecursionError):
            assert last.exit
            said = last.exit.output.strip().rpartition("\n")[2][:200] or "it gave no answer"
            raise NoAnswer("it ran out of time" if last.exit.timed_out else said) from None

    def trial(
        self,
        codebase: Codebase,
        files: Mapping[str, bytes],
        tests: Sequence[str],
        timeout: float | None = None,
        trace: bool = False,
    ) -> Trial:
        """Run `tests` with `files` on top, up to the first failure. Quick, and never a proof."""
        plan = Plan(tuple(tests), timeout or self.tests.timeout, in_order=True, fail_fast=True)
        plan = replace(plan, database="quickest", trace=EVERYTHING if trace else ())
        run = self.run(overlaid(codebase, files), plan, warm=True)
        results = run.results.values()
        executed = add_lines({}, (item for result in results for item in result.executed.items()))
        has_passed = any(result.status == "passed" for result in results)
        return Trial(
            has_passed and not (run.failed or run.problem or run.cut_short),
            tuple(as_failure(result, run.loaded) for result in run.failed),
            {path: frozenset(lines) for path, lines in executed.items()},
        )

    def mends(
        self,
        codebase: Codebase,
        files: Mapping[str, bytes],
        failure: Failure,
        others: Sequence[str] = (),
    ) -> bool:
        """Whether a trial of the failing test and `others` passes with `files` on top.

        Many edits make a loop endless, so the wait is a few times the test's own length.
        """
        if after_others := self.contexts.get(failure.test):  # Alone it would pass with any edit.
            plan = replace(after_others, timeout=_SECONDS_AFTER_OTHERS)
            result = self.run(overlaid(codebase, files), plan, warm=True).of(failure.test)
            return result is not None and result.status == "passed"
        if not failure.hung and failure.path not in self._patience:
            # Twice, as the first trial may have to start a worker.
            seconds = min(
                repeat(lambda: self.trial(codebase, {}, [failure.test]), repeat=2, number=1)
            )
            self._patience[failure.path] = max(_LEAST_SECONDS, _SLOWDOWN * seconds)
        patience = _SECONDS_AFTER_A_HANG if failure.hung else self._patience[failure.path]
        timeout = patience * (1 + len(others) / 10)
        return self.trial(codebase, files, [failure.test, *others], timeout).passed

    def tests_reaching(self, codebase: Codebase, line: tuple[str, int], file: str) -> list[str]:
        """The passing tests in `file` that execute `line`, which is a path and a number."""
        if (codebase, file) not in self._traced:
            results = (result for known in self._known.values() for result in known.values())
            hung = tuple(result.test for result in results if result and result.hung)
            plan = Plan((file,), self.tests.timeout, hung, trace=EVERYTHING, database="quickest")
            run = self.run(codebase, plan)
            self._traced[codebase, file] = [r for r in run.results.values() if r.status == "passed"]
        path, number = line
        return [r.test for r in self._traced[codebase, file] if number in r.executed.get(path, ())]

    def suites(self, codebase: Codebase, targets: Collection[str]) -> dict[TestSuite, list[str]]:
        configs, found = PytestConfigs(codebase), dict[TestSuite, list[str]]()
        of_file = {file: self._suite(configs, file) for file in set(map(file_of, targets))}
        for target in targets:
            found.setdefault(of_file[file_of(target)], []).append(target)
        return found

    def whole_plans(self, codebase: Codebase, files: Collection[str], like: Plan) -> list[Plan]:
        """A plan for each suite with one of `files`: the user's own run, cut down to `files`."""
        configs, plans = PytestConfigs(codebase), []
        every = self.suites(codebase, configs.test_files)
        for suite, group in self.suites(codebase, files).items():
            if suite.command:
                plans += [replace(like, targets=(file,), whole=True) for file in group]
                continue
            own = {*group, *every.get(suite, ())}
            inner = {other.home for other in every if len(other.home) > len(suite.home)}
            inner -= {folder for file in own for folder in folders_above(file)}
            skip = (*sorted(inner), *sorted({*configs.test_files} - {*group}))
            coverage = len(own) == len(group) and configs.has_threshold(suite.home)
            plan = replace(like, targets=tuple(group), skip=skip, whole=True, parallel=True)
            plans.append(replace(plan, coverage=coverage, allowance=ALLOWANCE_SECONDS))
        return plans

    def _suite(self, configs: PytestConfigs, path: str) -> TestSuite:
        """The suite that `path` is in. A folder with its own environment is a suite apart."""
        python, home = self.workers.interpreter(dirname(path)).path, configs.home(path)
        sharing = [f for f in folders_above(path) if self.workers.interpreter(f).path == python]
        django = configs.manage_script(path), configs.prefers_django(path)
        home = max(home, sharing[-1], key=len)
        return TestSuite(python, home, *django, self.tests.at(path).command)

    def _parts(self, codebase: Codebase, plan: Plan) -> Iterator[tuple[Path, Plan]]:
        """Split `plan` into one for each suite or command, each with the Python to run it."""
        files, at = codebase.snapshot.files, self.tests.at
        if self._deadline < (plan.deadline or math.inf):
            plan = replace(plan, deadline=self._deadline)
        targets = [t for t in plan.targets if file_of(t) in files or at(t).runs_everything]
        for suite, group in self.suites(codebase, targets).items():
            paths = list(dict.fromkeys(map(file_of, group)))
            if suite.command:  # A scout tries only the nearest file, as each takes a start-up.
                waiting = (file for file in paths if f"{file}::command" not in plan.skip)
                for file in islice(waiting, 1 if plan.scout else None):
                    home, inside = at(file).home, file.removeprefix(f"{at(file).home}/")
                    words = (word.replace("{tests}", inside) for word in shlex.split(suite.command))
                    yield suite.python, replace(plan, targets=(file,), home=home, command=(*words,))
                continue
            # Without settings, pytest would refuse the names that unittest and Django allow.
            names = sorted({basename(path) for path in paths if path.endswith(".py")})
            odd = [name for name in names if name.startswith("test") and name[4] != "_"]
            is_plain = not odd or PytestConfigs(codebase).of(group[0]).patterns
            options = (
                () if is_plain else ("-o", " ".join(["python_files=test_*.py *_test.py", *odd]))
            )
            part = replace(plan, targets=tuple(group), home=suite.home, options=options)
            part = replace(part, manage=suite.manage, prefers_django=suite.prefers_django)
            yield suite.python, replace(part, by_position=tuple(self.by_position))


def overlaid(codebase: Codebase, files: Mapping[str, bytes]) -> Codebase:
    return Codebase(Overlay(files, codebase.snapshot), like=codebase)
