"""Runs tests and other requests on any version of the project, in one sandboxed copy."""

import json
import math
import shlex
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from posixpath import basename, dirname
from typing import Any, NamedTuple

from vibebot.errors import CannotRun
from vibebot.runner import crashes, traces
from vibebot.runner.connection import Transcript, WorkerLost
from vibebot.runner.origins import foreign_module
from vibebot.runner.pytest_config import PytestConfigs, folders_above, matches
from vibebot.runner.run import Run, completed
from vibebot.runner.sandbox.isolation import UNSUPPORTED
from vibebot.runner.selection import all_tests
from vibebot.runner.settings import SandboxSettings, TestSettings
from vibebot.runner.worker.wire import Request, Result, file_of
from vibebot.runner.workers import Workers
from vibebot.scan.finding import Failure
from vibebot.scan.source.change import Change
from vibebot.scan.source.codebase import Codebase
from vibebot.scan.source.snapshot import Overlay

EVERYTHING = ("",)
_MAX_CRASHES = 5
_LEAST_SECONDS = 1.0
_SECONDS_AFTER_A_HANG, _SECONDS_AFTER_OTHERS = 3.0, 10.0
_SLOWDOWN = 5


class NoAnswer(Exception):
    """A call could not be made, or did not return. The message says why."""


class Suite(NamedTuple):
    """Tests that the project runs with one command. The fields are those of a `Request`."""

    python: Path
    home: str
    manage: str
    prefers_django: bool
    command: str


@dataclass(frozen=True)
class Trial:
    """`executed` has the lines that any of the tests ran, if they were traced."""

    passed: bool
    failures: tuple[Failure, ...]
    executed: Mapping[str, frozenset[int]] = field(default_factory=dict)


class Runner:
    """`checkout` is the user's working tree, which is never written to.

    It supplies the interpreter, ignored modules and submodules. `budget` is the seconds that
    are left for proving fixes. `cached` is the checkout, if anything may be kept for it.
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
        self.accepted_gaps = (*sandbox.accept_gaps, *self.workers.allowed.accept_gaps)
        self.cached = checkout if tests.cache else None
        if self.cached:
            traces.lend_templates(self.cached, self.workers.templates)
        self._sessions: dict[str, Request] = {}
        # For each test that fails only after others, the run that shows it.
        self.contexts: dict[str, Request] = {}
        self.by_position: set[str] = set()
        self.budget = math.inf
        self._known: dict[tuple[Codebase, Request | None], dict[str, Result | None]] = {}
        self._traced: dict[tuple[Codebase, str], list[Result]] = {}
        self._patience: dict[str, float] = {}

    def close(self) -> None:
        self.workers.close()
        if self.cached:
            traces.keep_templates(self.cached, self.workers.templates)

    def isolation(self) -> str:
        """A custom command is a program of its own, where our audit hook is not installed."""
        if UNSUPPORTED:
            return ""
        isolation = self.workers.isolation
        if not self.tests.command or isolation.network == "private":
            return str(isolation)
        alone = isolation.mechanism == "audit-hook"
        return "none" if alone else str(replace(isolation, network="open"))

    def known(self, codebase: Codebase, context: Request | None = None) -> dict[str, Result | None]:
        """The settled results on `codebase`, so that no test is asked the same thing twice."""
        return self._known.setdefault((codebase, context), {})

    def call(
        self, codebase: Codebase, module: str, argument: object, *, path: str, timeout: float
    ) -> Any:
        """What `run(argument)` of `module` returns, both as JSON. ".name" is `worker/name.py`.

        It runs in a new process, in the folder and the Python of the project that holds `path`.
        """
        configs = PytestConfigs(codebase)
        try:
            suite = self._suite(configs, path)
        except CannotRun as error:  # The Python that the user named is gone.
            raise NoAnswer(str(error)) from None
        request = Request((), timeout, home=suite.home, call=module, argument=json.dumps(argument))
        request = replace(request, django_settings=configs.django_settings(path))
        try:
            self.workers.show(codebase, beside=True)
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
        request = replace(request, quick_database=True)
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
        if after_others := self.contexts.get(failure.test):  # Alone it would pass with any edit.
            patched = Codebase(Overlay(files, codebase.snapshot), like=codebase)
            request = replace(after_others, timeout=_SECONDS_AFTER_OTHERS)
            result = self.run(patched, request, warm=True).fate(failure.test)
            return result is not None and result.status == "passed"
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
            request = Request((file,), self.tests.timeout, hung, EVERYTHING, quick_database=True)
            run = self.run(codebase, request)
            self._traced[codebase, file] = [r for r in run.results.values() if r.status == "passed"]
        path, number = line
        return [r.test for r in self._traced[codebase, file] if number in r.executed.get(path, ())]

    def suites(self, codebase: Codebase, targets: Sequence[str]) -> dict[Suite, list[str]]:
        configs, found = PytestConfigs(codebase), dict[Suite, list[str]]()
        for target in targets:
            found.setdefault(self._suite(configs, file_of(target)), []).append(target)
        return found

    def plan(
        self,
        codebase: Codebase,
        files: Sequence[str],
        request: Request,
        anchors: Collection[str] = (),
    ) -> list[Request]:
        """A whole run, like the user's, of each suite that has one of `files` or `anchors`."""
        every, plans = self.suites(codebase, all_tests(codebase)), []
        suites, bare = self.suites(codebase, files), self.suites(codebase, [*anchors]).items()
        homes = {suite.home for suite in suites}
        suites |= {s: group[:1] for s, group in bare if not (s.home in homes or s.command)}
        for suite, group in suites.items():
            if suite.command:
                plans += [replace(request, targets=(file,)) for file in group]
                continue
            own = sorted(set(every.get(suite, ())) - set(group))
            inner = {other.home for other in every if len(other.home) > len(suite.home)}
            inner -= {folder for file in (*group, *own) for folder in folders_above(file)}
            others = (file for other in every if other != suite for file in every[other])
            plan = replace(
                request,
                targets=tuple(group),
                whole=True,
                unreached=(*own, *(file for file in group if file not in files)),
                elsewhere=(*sorted(inner), *others),
                parallel=True,
                coverage=not own and PytestConfigs(codebase).has_threshold(suite.home),
            )
            plans.append(plan)
        return plans

    def warm_up(self, path: str) -> None:
        """Start the Python for the tests of `path`, to load the runner while they are chosen."""
        if not self.tests.at(path).command:
            self.workers.warm_up(self.workers.interpreter(dirname(path)).path)

    def start(self, codebase: Codebase, request: Request) -> None:
        """Begin what `run` will be asked, which also reports whatever goes wrong."""
        for suite, part in islice(self._parts(codebase, request), 1):
            with suppress(WorkerLost):
                first = next(self._commands(part, suite))[1] if suite.command else part
                self.workers.begin(
                    codebase, first, "bare" if suite.command else "tests", suite.python
                )

    def run(self, codebase: Codebase, request: Request, *, warm: bool = False) -> Run:
        """Each run starts on a clean copy.

        A `warm` run starts with the libraries of earlier runs imported. That is quicker, but
        can change what a test sees, so it is never a proof.
        """
        run = Run()
        try:
            for suite, part in self._parts(codebase, request):
                if not self.workers.has_begun(part):
                    self.workers.show(codebase)
                if suite.command:
                    self._run_commands(part, run, suite)
                else:
                    self._run_part(part, run, suite.python, warm)
                if run.cut_short:
                    break
        except WorkerLost as error:
            run.problem = str(error)
        return run

    def _parts(self, codebase: Codebase, request: Request) -> Iterator[tuple[Suite, Request]]:
        if session := next(filter(None, map(self._sessions.get, request.targets)), None):
            # Only the run that gave an exit status can give it again.
            request = replace(session, deadline=0, record=False, edited=())
        files = codebase.snapshot.files
        targets = [
            t for t in request.targets if file_of(t) in files or self.tests.at(t).runs_everything
        ]
        for suite, group in self.suites(codebase, targets).items():
            # Without settings, pytest would refuse the names that unittest and Django allow.
            odd = {
                basename(f)
                for f in map(file_of, group)
                if f.endswith(".py") and matches(f, "test*")
            }
            odd = {name for name in odd if not name.startswith("test_")}
            is_plain = not odd or PytestConfigs(codebase).of(group[0]).patterns
            names = " ".join(["python_files=test_*.py *_test.py", *sorted(odd)])
            part = replace(
                request,
                targets=tuple(group),
                home=suite.home,
                options=() if is_plain else ("-o", names),
                manage=suite.manage,
                prefers_django=suite.prefers_django,
                by_position=tuple(self.by_position),
            )
            yield suite, part

    def _suite(self, configs: PytestConfigs, path: str) -> Suite:
        """A folder with an environment of its own is a project of its own."""
        python, home = self.workers.interpreter(dirname(path)).path, configs.home(path)
        sharing = [f for f in folders_above(path) if self.workers.interpreter(f).path == python]
        django = configs.manage_script(path), configs.prefers_django(path)
        return Suite(python, max(home, sharing[-1], key=len), *django, self.tests.at(path).command)

    def _run_part(self, request: Request, run: Run, python: Path, warm: bool) -> None:
        """A process that dies takes only its current test with it: a new one runs the rest."""
        asked, first = request, None
        for _ in range(_MAX_CRASHES):
            seen = self.workers.ask(request, "warm" if warm else "tests", python)
            first, lost = first or seen, crashes.casualties(seen, request, self.workers.copy)
            is_stopped = seen.exit.overdue or seen.imports.stopped
            if seen.exit.overdue and seen.plan:
                run.stuck = completed(lost[0], seen, request) if lost else None
            self._absorb(
                seen, [*seen.results.values(), *([] if is_stopped else lost)], request, run
            )
            left = tuple(test for test in request.targets if not run.of(test))
            finished = seen.plan is not None and all(map(run.of, seen.plan))
            if run.cut_short or finished or is_stopped or not left:
                break
            skip = (*request.skip, *run.results)
            request = replace(request, targets=left, skip=skip, parallel=False, coverage=False)
        else:
            run.cut_short = True
        run.planned += len(first.plan or ()) if first else 0
        if first and asked.whole and not asked.until:
            explained = any(result.status == "failed" for result in run.results.values())
            for failure in crashes.exit_failure(first, asked, self.workers.copy, explained):
                run.results[failure.test] = completed(failure, first, asked)
                self._sessions[failure.test] = asked

    def _commands(self, request: Request, suite: Suite) -> Iterator[tuple[str, Request]]:
        for file in dict.fromkeys(map(file_of, request.targets)):
            home = self.tests.at(file).home
            inside = file.removeprefix(f"{home}/")
            words = (word.replace("{tests}", inside) for word in shlex.split(suite.command))
            yield f"{file}::command", replace(request, home=home, command=tuple(words))

    def _run_commands(self, request: Request, run: Run, suite: Suite) -> None:
        """A scout tries only the nearest file, as each takes a start-up."""
        for test, part in islice(self._commands(request, suite), 1 if request.scout else None):
            if test not in request.skip and not run.cut_short:
                seen = self.workers.ask(part, "bare", suite.python)
                result = crashes.command_result(test, seen, part, self.workers.copy)
                result = replace(result, seconds=seen.exit.silence)
                run.stuck = result if seen.exit.overdue else None
                self._absorb(seen, [] if run.stuck else [result], part, run)

    def _absorb(self, seen: Transcript, results: list[Result], request: Request, run: Run) -> None:
        run.absorb(seen, results, request)
        outside = seen.imports.outside
        run.problem = run.problem or foreign_module(outside, self.change, self.workers.roots)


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
        rerun=" ".join(result.rerun),
    )
