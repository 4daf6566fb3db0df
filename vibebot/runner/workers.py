"""The copy of the project, and the sandboxed Python processes that work in it."""

import os
from collections.abc import Iterable
from pathlib import Path
from tempfile import mkdtemp
from typing import Literal

from vibebot.runner.checkout import Checkout
from vibebot.runner.connection import BOOTSTRAP, Transcript, Worker, WorkerLost
from vibebot.runner.interpreter import find_interpreter
from vibebot.runner.origins import import_roots, top_level_names
from vibebot.runner.sandbox import isolation as sandbox
from vibebot.runner.sandbox.secrets import credential_stores
from vibebot.runner.scratch import Scratch
from vibebot.runner.settings import SandboxSettings
from vibebot.runner.worker.wire import Request, Setup
from vibebot.scan.source.change import Change
from vibebot.scan.source.codebase import Codebase
from vibebot.scan.source.snapshot import Overlay
from vibebot.workdir import remove

# What a worker imports before it forks: nothing, the test runners, or also the libraries that
# earlier runs used.
Preload = Literal["bare", "tests", "warm"]

_RUNNERS = ("_vibebot.with_pytest", "_vibebot.with_unittest", "importlib.metadata", "pdb")


class Workers:
    """`roots` are the copy's import folders, and `names` the top-level modules in them."""

    def __init__(
        self, change: Change, checkout: Path | None, workdir: Path, settings: SandboxSettings
    ) -> None:
        self.isolation = sandbox.available_isolation(settings)
        self.python = find_interpreter(checkout, settings).path
        self.roots = import_roots(change)
        self.names = top_level_names(change, self.roots)
        self._settings, self._workdir = settings, Path(mkdtemp(prefix="run", dir=workdir)).resolve()
        self._checkout = checkout and Checkout(checkout, change.head, self._workdir / "git")
        layers = self._checkout.layers if self._checkout else lambda _: {}
        self._scratch = Scratch(self._workdir / "copy", layers)
        self.copy = str(self._scratch.root)
        self._temp = self._workdir / "tmp"
        self._temp.mkdir()
        self._running: dict[Preload, Worker] = {}
        self._libraries: dict[str, None] = {}

    def close(self) -> None:
        while self._running:
            self._running.popitem()[1].close()
        if self._checkout:
            self._checkout.close()

    def left_out(self, codebase: Codebase) -> list[str]:
        return self._checkout.left_out(codebase.snapshot) if self._checkout else []

    def show(self, codebase: Codebase) -> None:
        """Make the copy hold `codebase`, and empty the temporary folder. Raises WorkerLost."""
        secrets = self._checkout.untracked_secrets() if self._checkout else []
        snapshot = codebase.snapshot
        try:
            self._scratch.show(Overlay(dict.fromkeys(secrets), snapshot) if secrets else snapshot)
            self._temp.chmod(0o700)
            for entry in self._temp.iterdir():
                remove(entry)
            (self._temp / "home").mkdir()
        except OSError as error:
            raise WorkerLost(
                f"the copy for the tests could not be made: {error.strerror}"
            ) from None

    def ask(self, request: Request, preload: Preload) -> Transcript:
        """Raises WorkerLost."""
        try:
            if preload not in self._running:
                libraries = filter(
                    _is_safe_to_preload, self._libraries if preload == "warm" else ()
                )
                modules = () if preload == "bare" else (*_RUNNERS, *libraries)
                self._running[preload] = self._start(modules)
            seen = self._running[preload].ask(request)
        except (WorkerLost, OSError) as error:
            if lost := self._running.pop(preload, None):
                lost.close()
            raise WorkerLost(f"the tests could not be run with {self.python}: {error}") from None
        self._libraries |= {name: None for name, file in seen.imports.outside.items() if file}
        return seen

    def _start(self, preload: tuple[str, ...]) -> Worker:
        copy, checkout = self.copy, str(self._checkout.root) if self._checkout else ""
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
            copy, checkout, self.roots, self.names, writable, walls.hidden, network, preload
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
