"""Runs tests on any version of the project, in the one copy and the sandbox."""

import os
import shlex
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import groupby
from pathlib import Path

from vibebot.runner import crashes
from vibebot.runner.checkout import Checkout
from vibebot.runner.connection import BOOTSTRAP, Transcript, Worker, WorkerLost
from vibebot.runner.interpreter import find_interpreter
from vibebot.runner.origins import foreign_module, import_roots, top_level_names
from vibebot.runner.pytest_config import PytestConfigs
from vibebot.runner.sandbox import isolation as sandbox
from vibebot.runner.sandbox.secrets import credential_stores
from vibebot.runner.scratch import Scratch
from vibebot.runner.settings import SandboxSettings, TestSettings
from vibebot.runner.worker.wire import Request, Result, Setup, file_of
from vibebot.scan.source.change import Change
from vibebot.scan.source.codebase import Codebase
from vibebot.scan.source.snapshot import Overlay
from vibebot.workdir import remove

EVERYTHING = ("",)
_MAX_CRASHES = 5
_RUNNERS = ("_vibebot.with_pytest", "_vibebot.with_unittest", "importlib.metadata", "pdb")


@dataclass
class Run:
    """`problem` says why nothing can be concluded. `cut_short` means that tests were left.

    `stalled` is set where one test took nearly all of the time allowed.
    """

    results: dict[str, Result] = field(default_factory=dict)
    loaded: dict[str, set[int]] = field(default_factory=dict)
    problem: str = ""
    cut_short: bool = False
    stalled: bool = False

    def of(self, test: str) -> Result | None:
        """A test shares the fate of a file that could not be loaded."""
        return self.results.get(test) or self.results.get(file_of(test))


class Testbed:
    __test__ = False

    def __init__(
        self,
        change: Change,
        checkout: Path | None,
        workdir: Path,
        tests: TestSettings,
        settings: SandboxSettings,
    ) -> None:
        self.change, self.tests = change, tests
        self.isolation = sandbox.available_isolation(settings)
        self.python = find_interpreter(checkout, settings).path
        self._settings, self._workdir = settings, workdir.resolve()
        self._temp = self._workdir / "tmp"
        self._roots = import_roots(change)
        self.names = top_level_names(change, self._roots)
        self._checkout = checkout and Checkout(checkout, change.head, self._workdir / "git")
        layers = self._checkout.layers if self._checkout else lambda _: {}
        self._scratch = Scratch(self._workdir / "copy", layers)
        self._workers: dict[bool, Worker] = {}
        self._libraries: dict[str, None] = {}
        self._temp.mkdir()

    def close(self) -> None:
        while self._workers:
            self._workers.popitem()[1].close()
        if self._checkout:
            self._checkout.close()

    def in_force(self) -> str:
        """A custom command is a program of its own, where our audit hook is not installed."""
        if not self.tests.command or self.isolation.network == "private":
            return str(self.isolation)
        alone = self.isolation.mechanism == "audit-hook"
        return "none" if alone else str(replace(self.isolation, network="open"))

    def left_out(self) -> list[str]:
        return self._checkout.left_out(self.change.head.snapshot) if self._checkout else []

    def run(
        self, codebase: Codebase, request: Request, *, fresh: bool = True, warm: bool = False
    ) -> Run:
        """Without `fresh`, the files stay as the last run left them, which was on `codebase`.

        A `warm` run starts with the libraries of earlier runs imported. That is quicker, but
        can change what a test sees, so it is never a proof.
        """
        run = Run()
        configs = PytestConfigs(codebase)
        whole = self.tests.command and "{tests}" not in self.tests.command
        targets = [t for t in request.targets if whole or file_of(t) in codebase.snapshot.files]
        try:
            if fresh and targets:
                self._prepare(codebase)
            for config, group in groupby(targets, key=lambda test: configs.of(file_of(test))):
                options = () if config.patterns else ("-o", "python_files=test*.py *_test.py")
                part = replace(request, targets=tuple(group), home=config.home, options=options)
                self._run_part(part, run, warm)
                if run.cut_short:
                    break
        except WorkerLost as error:
            self._workers.pop(warm).close()
            run.problem = f"the tests could not be run with {self.python}: {error}"
        except OSError as error:
            run.problem = f"the copy for the tests could not be made: {error.strerror}"
        return run

    def _prepare(self, codebase: Codebase) -> None:
        secrets = self._checkout.untracked_secrets() if self._checkout else []
        snapshot = codebase.snapshot
        self._scratch.show(Overlay(dict.fromkeys(secrets), snapshot) if secrets else snapshot)
        self._temp.chmod(0o700)
        for entry in self._temp.iterdir():
            remove(entry)
        (self._temp / "home").mkdir()

    def _run_part(self, request: Request, run: Run, warm: bool) -> None:
        """A process that dies takes only its current test with it: a new one runs the rest."""
        if self.tests.command:
            return self._run_command(request, run, warm)
        for _ in range(_MAX_CRASHES):
            seen = self._worker(warm).ask(request)
            lost = crashes.casualties(seen, request, str(self._scratch.root))
            self._absorb(seen, [*seen.results.values(), *lost], request, run)
            left = tuple(test for test in request.targets if not run.of(test))
            finished = seen.plan is not None and all(map(run.of, seen.plan))
            if run.cut_short or finished or not left:
                return None
            request = replace(request, targets=left, skip=(*request.skip, *run.results))
        run.cut_short = True
        return None

    def _run_command(self, request: Request, run: Run, warm: bool) -> None:
        for file in dict.fromkeys(map(file_of, request.targets)):
            test = f"{file}::command"
            words = (word.replace("{tests}", file) for word in shlex.split(self.tests.command))
            if test not in request.skip and not run.cut_short:
                part = replace(request, home="", command=tuple(words))
                seen = self._worker(warm).ask(part)
                result = crashes.command_result(test, seen, part, str(self._scratch.root))
                self._absorb(seen, [result], part, run)

    def _absorb(self, seen: Transcript, results: list[Result], request: Request, run: Run) -> None:
        # What a test's own child process was denied shows only in the output that all share.
        denied = crashes.denial(seen.exit.output)
        run.results |= {r.test: replace(r, refused=r.refused or denied) for r in results}
        for path, lines in seen.imports.loaded.items():
            run.loaded.setdefault(path, set()).update(lines)
        failed = any(result.status == "failed" for result in results)
        run.cut_short = seen.exit.timed_out or (failed and request.fail_fast)
        run.stalled = seen.silence > 0.9 * request.timeout
        outside = seen.imports.outside
        run.problem = run.problem or foreign_module(outside, self.change, self._roots)
        self._libraries |= dict.fromkeys(name for name in outside if outside[name])

    def _worker(self, warm: bool) -> Worker:
        if warm not in self._workers:
            libraries = (name for name in self._libraries if warm and _is_safe_to_preload(name))
            self._workers[warm] = self._start((*_RUNNERS, *libraries))
        return self._workers[warm]

    def _start(self, preload: tuple[str, ...]) -> Worker:
        copy, checkout = str(self._scratch.root), str(self._checkout.root) if self._checkout else ""
        secrets = [*credential_stores(), *(self._checkout.secrets() if self._checkout else ())]
        needed = (checkout, os.path.realpath(self.python), __file__, *os.get_exec_path())
        secrets = [path for path in secrets if not self.python.is_relative_to(path)]  # a .env venv
        walls = sandbox.Walls(
            writable=(copy, str(self._temp)),
            hidden=_outermost(os.path.realpath(path) for path in secrets),
            needed=[str(self.python), *needed],
        )
        writable = tuple(sandbox.writable_paths(self.isolation, walls))
        network = self.isolation.network
        setup = Setup(
            copy, checkout, self._roots, self.names, writable, walls.hidden, network, preload
        )
        log = self._workdir / "worker.log"
        with log.open("wb") as stderr:
            confined = sandbox.Confined(
                [str(self.python), "-c", BOOTSTRAP],
                self.isolation,
                walls,
                memory_mb=self._settings.memory_mb,
                cwd=self._scratch.root,
                env=sandbox.environment(self._settings, self.python, self._temp),
                stderr=stderr.fileno(),
            )
        return Worker(confined, setup, log)


def _outermost(paths: Iterable[str]) -> tuple[str, ...]:
    """Those that are a file or folder, and lie in none of the others."""
    real = {path for path in paths if os.path.isfile(path) or os.path.isdir(path)}
    return tuple(sorted(p for p in real if not any(p.startswith(f"{other}/") for other in real)))


def _is_safe_to_preload(name: str) -> bool:
    return "__main__" not in name and not name.startswith("_vibebot")
