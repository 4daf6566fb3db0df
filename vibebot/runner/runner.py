"""Runs tests and other requests on any version of the project, in one sandboxed copy."""

import json
import math
import shlex
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from posixpath import dirname
from typing import Any, NamedTuple

from vibebot.runner import crashes
from vibebot.runner.connection import Transcript, WorkerLost
from vibebot.runner.origins import foreign_module
from vibebot.runner.pytest_config import PytestConfigs, folders_above
from vibebot.runner.sandbox.isolation import UNSUPPORTED
from vibebot.runner.settings import SandboxSettings, TestSettings
from vibebot.runner.worker.wire import Call, Needs, Request, Result, Sharing, file_of
from vibebot.runner.workers import Workers
from vibebot.scan.finding import Failure
from vibebot.scan.source.change import Change
from vibebot.scan.source.codebase import Codebase
from vibebot.scan.source.snapshot import Overlay

EVERYTHING = ("",)
_MAX_CRASHES = 5
_LEAST_SECONDS = 1.0
_SECONDS_AFTER_A_HANG = 3.0
_SLOWDOWN = 5


class NoAnswer(Exception):
    """A call could not be made, or did not return. The message says why."""


@dataclass
class Run:
    """`problem` says why nothing can be concluded. `cut_short` means that tests were left.

    `stalled` is set where one test took nearly all of the time allowed. `sharing` has an entry
    for each process, which is None unless that recorded footprints to its end.
    """

    results: dict[str, Result] = field(default_factory=dict)
    loaded: dict[str, set[int]] = field(default_factory=dict)
    calls: list[Call] = field(default_factory=list)
    problem: str = ""
    cut_short: bool = False
    stalled: bool = False
    sharing: list[Sharing | None] = field(default_factory=list)

    def of(self, test: str) -> Result | None:
        """A test shares the fate of a file that could not be loaded."""
        return self.results.get(test) or self.results.get(file_of(test))

    def fate(self, test: str) -> Result | None:
        """As `of`, but a file has passed if it was loaded and one of its tests ran."""
        inside = [result for result in self.results.values() if file_of(result.test) == test]
        ran = [replace(each, status="passed") for each in inside if each.status != "skipped"]
        return self.of(test) or next(iter(ran or inside), None)


class Suite(NamedTuple):
    """Tests that the project runs with one command. The fields are those of a `Request`."""

    python: Path
    home: str
    options: tuple[str, ...]
    manage: str
    prefers_django: bool


@dataclass(frozen=True)
class Trial:
    """`executed` has the lines that any of the tests ran, if they were traced."""

    passed: bool
    failures: tuple[Failure, ...]
    executed: Mapping[str, frozenset[int]] = field(default_factory=dict)


class Runner:
    """`checkout` is the user's working tree, which is never written to.

    It supplies the interpreter, ignored modules and submodules. `budget` is the seconds that
    are left for all runs of tests together.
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
        self.workers = Workers(change, checkout, workdir, sandbox)
        self.by_position: set[str] = set()
        self.budget = math.inf
        self._known: dict[Codebase, dict[str, Result | None]] = {}
        self._traced: dict[tuple[Codebase, str], list[Result]] = {}
        self._patience: dict[str, float] = {}

    def close(self) -> None:
        self.workers.close()

    def isolation(self) -> str:
        """A custom command is a program of its own, where our audit hook is not installed."""
        if UNSUPPORTED:
            return ""
        isolation = self.workers.isolation
        if not self.tests.command or isolation.network == "private":
            return str(isolation)
        alone = isolation.mechanism == "audit-hook"
        return "none" if alone else str(replace(isolation, network="open"))

    def known(self, codebase: Codebase) -> dict[str, Result | None]:
        """The settled results on `codebase`, so that no test is asked the same thing twice."""
        return self._known.setdefault(codebase, {})

    def call(
        self, codebase: Codebase, module: str, argument: object, *, path: str, timeout: float
    ) -> Any:
        """What `run(argument)` of `module` returns, both as JSON. ".name" is `worker/name.py`.

        It runs in a new process, in the folder and the Python of the project that holds `path`.
        """
        configs = PytestConfigs(codebase)
        suite = self._suite(configs, path)
        request = Request((), timeout, home=suite.home, call=module, argument=json.dumps(argument))
        request = replace(request, django_settings=configs.django_settings(path))
        try:
            self.workers.show(codebase)
            seen = self.workers.ask(request, "bare", suite.python)
        except WorkerLost as error:
            raise NoAnswer(str(error)) from None
        if problem := foreign_module(seen.imports.outside, self.change, self.workers.roots):
            raise NoAnswer(problem)
        try:
            return json.loads(seen.answer)
        except (ValueError, RecursionError):
            said = seen.exit.output.strip().rpartition("\n")[2][:200] or "it gave no answer"
            raise NoAnswer("it ran out of time" if seen.exit.timed_out else said) from None

    def trial(
        self,
        codebase: Codebase,
        files: Mapping[str, bytes],
        tests: Sequence[str],
        timeout: float | None = None,
        trace: bool = False,
    ) -> Trial:
        """Run `tests` with `files` on top, up to the first failure. Quick, and never a proof."""
        traced = EVERYTHING if trace else ()
        request = Request(
            tuple(tests), timeout or self.tests.timeout, (), traced, fail_fast=True, in_order=True
        )
        run = self.run(
            Codebase(Overlay(files, codebase.snapshot), like=codebase), request, warm=True
        )
        results = run.results.values()
        failures = tuple(as_failure(r, run.loaded) for r in results if r.status == "failed")
        executed: dict[str, frozenset[int]] = {}
        for path, lines in (item for result in results for item in result.executed.items()):
            executed[path] = executed.get(path, frozenset()).union(lines)
        passed = any(result.status == "passed" for result in results)
        return Trial(passed and not (failures or run.problem or run.cut_short), failures, executed)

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
        if not failure.hung and failure.path not in self._patience:
            start = time.monotonic()
            self.trial(codebase, {}, [failure.test])
            seconds = _SLOWDOWN * (time.monotonic() - start)
            self._patience[failure.path] = max(_LEAST_SECONDS, seconds)
        patience = _SECONDS_AFTER_A_HANG if failure.hung else self._patience[failure.path]
        timeout = patience * (1 + len(others) / 10)
        return self.trial(codebase, files, [failure.test, *others], timeout).passed

    def tests_reaching(self, codebase: Codebase, line: tuple[str, int], file: str) -> list[str]:
        """The passing tests in `file` that execute `line`, which is a path and a number."""
        if (codebase, file) not in self._traced:
            results = (result for known in self._known.values() for result in known.values())
            hung = tuple(result.test for result in results if result and result.hung)
            run = self.run(codebase, Request((file,), self.tests.timeout, hung, EVERYTHING))
            self._traced[codebase, file] = [r for r in run.results.values() if r.status == "passed"]
        path, number = line
        return [r.test for r in self._traced[codebase, file] if number in r.executed.get(path, ())]

    def suites(self, codebase: Codebase, targets: Sequence[str]) -> dict[Suite, list[str]]:
        configs, found = PytestConfigs(codebase), dict[Suite, list[str]]()
        for target in targets:
            found.setdefault(self._suite(configs, file_of(target)), []).append(target)
        return found

    def run(
        self, codebase: Codebase, request: Request, *, fresh: bool = True, warm: bool = False
    ) -> Run:
        """Without `fresh`, the files stay as the last run left them, if that was on `codebase`.

        A `warm` run starts with the libraries of earlier runs imported. That is quicker, but
        can change what a test sees, so it is never a proof.
        """
        run = Run()
        whole = self.tests.runs_everything
        targets = [t for t in request.targets if whole or file_of(t) in codebase.snapshot.files]
        try:
            if targets and (fresh or self.workers.shown is not codebase):
                self.workers.show(codebase)
            for suite, group in self.suites(codebase, targets).items():
                part = replace(
                    request,
                    targets=tuple(group),
                    home=suite.home,
                    options=suite.options,
                    manage=suite.manage,
                    prefers_django=suite.prefers_django,
                    by_position=tuple(self.by_position),
                )
                self._run_in_budget(part, run, suite.python, warm)
                if run.cut_short:
                    break
        except WorkerLost as error:
            run.problem = str(error)
        return run

    def _suite(self, configs: PytestConfigs, path: str) -> Suite:
        """A folder with an environment of its own is a project of its own."""
        python, home = self.workers.interpreter(dirname(path)).path, configs.home(path)
        sharing = [f for f in folders_above(path) if self.workers.interpreter(f).path == python]
        # Which files hold tests has been decided, so pytest is not to refuse any by its name.
        options = () if configs.of(path).patterns else ("-o", "python_files=test*.py *_test.py")
        django = configs.manage_script(path), configs.prefers_django(path)
        return Suite(python, max(home, sharing[-1], key=len), options, *django)

    def _run_in_budget(self, request: Request, run: Run, python: Path, warm: bool) -> None:
        start = time.monotonic()
        if self.budget > 0:
            limited = replace(request, timeout=min(request.timeout, self.budget))
            self._run_part(limited, run, python, warm)
        self.budget -= time.monotonic() - start
        if self.budget <= 0:
            failed = [r.test for r in run.results.values() if r.status == "failed" and not r.hung]
            run.cut_short = True
            run.problem = (
                f"the tests took over the {self.tests.quick_seconds:g} s that --quick allows"
                + (f", and {failed[0]} had failed by then" if failed else "")
            )

    def _run_part(self, request: Request, run: Run, python: Path, warm: bool) -> None:
        """A process that dies takes only its current test with it: a new one runs the rest."""
        if self.tests.command:
            return self._run_command(request, run, python)
        for _ in range(_MAX_CRASHES):
            seen = self.workers.ask(request, "warm" if warm else "tests", python)
            lost = crashes.casualties(seen, request, self.workers.copy)
            self._absorb(seen, [*seen.results.values(), *lost], request, run)
            left = tuple(test for test in request.targets if not run.of(test))
            finished = seen.plan is not None and all(map(run.of, seen.plan))
            if run.cut_short or finished or not left:
                return None
            request = replace(request, targets=left, skip=(*request.skip, *run.results))
        run.cut_short = True
        return None

    def _run_command(self, request: Request, run: Run, python: Path) -> None:
        for file in dict.fromkeys(map(file_of, request.targets)):
            test = f"{file}::command"
            inside = file.removeprefix(f"{self.tests.home}/")
            words = (word.replace("{tests}", inside) for word in shlex.split(self.tests.command))
            if test not in request.skip and not run.cut_short:
                part = replace(request, home=self.tests.home, command=tuple(words))
                seen = self.workers.ask(part, "bare", python)
                result = crashes.command_result(test, seen, part, self.workers.copy)
                self._absorb(seen, [result], part, run)

    def _absorb(self, seen: Transcript, results: list[Result], request: Request, run: Run) -> None:
        run.results |= {r.test: replace(r, needs=_with_shared(r.needs, seen)) for r in results}
        run.calls += seen.calls
        for path, lines in seen.imports.loaded.items():
            run.loaded.setdefault(path, set()).update(lines)
        failed = any(result.status == "failed" for result in results)
        run.cut_short = seen.exit.timed_out or (failed and request.fail_fast)
        run.sharing.append(seen.imports.sharing)
        run.stalled = seen.silence > 0.9 * request.timeout
        outside = seen.imports.outside
        run.problem = run.problem or foreign_module(outside, self.change, self.workers.roots)


def _with_shared(needs: Needs, seen: Transcript) -> Needs:
    """What a test's child programs met shows only in the output and the counts of the whole run."""
    errors = f"{needs.errors}\n{seen.exit.output}" if needs.spawned else needs.errors
    return replace(needs, errors=errors, knocked=seen.exit.knocked, offline=seen.exit.offline)


def as_failure(result: Result, loaded: dict[str, set[int]]) -> Failure:
    return Failure(
        result.test,
        file_of(result.test),
        result.line,
        result.summary,
        result.output,
        frames=tuple((frame.path, frame.line) for frame in result.frames),
        executed={path: frozenset(lines) for path, lines in result.executed.items()},
        loaded={path: frozenset(lines) for path, lines in loaded.items()},
        hung=result.hung,
        parameters=result.parameters,
    )
