"""The copy of the project, and the sandboxed Python processes that work in it."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from tempfile import gettempdir, mkdtemp
from typing import Literal

from vibebot.git.repository import GitError
from vibebot.masking import strings_in
from vibebot.runner.checkout import UserCheckout
from vibebot.runner.connection import BOOTSTRAP, Worker, WorkerLost
from vibebot.runner.interpreter import find_interpreter
from vibebot.runner.origins import import_roots, top_level_names
from vibebot.runner.sandbox import isolation as sandbox
from vibebot.runner.sandbox.activation import activated
from vibebot.runner.sandbox.relay import Relay
from vibebot.runner.sandbox.secrets import credential_stores
from vibebot.runner.sandbox.withheld import Withheld, pointing_at_servers
from vibebot.runner.scratch import Scratch
from vibebot.runner.settings import SandboxSettings
from vibebot.runner.worker.wire import Event, Plan, Setup
from vibebot.scan.source.change import Change
from vibebot.scan.source.codebase import Codebase
from vibebot.scan.source.discovery import Interpreter, pyenv_versions
from vibebot.scan.source.environment import Environment
from vibebot.scan.source.snapshot import Overlay, Snapshot
from vibebot.workdir import private_workdir, remove

# What a worker forks for. One for "tests" has the test runners imported, and a "warm" one also
# the libraries that earlier runs used.
WorkerKind = Literal["calls", "commands", "tests", "warm"]

_RUNNERS = ("_vibebot.with_pytest", "_vibebot.with_unittest", "importlib.metadata", "pdb")
# vibebot: noqa: hard-coded-path
_SYSTEM_TEMP = "/tmp"
_LONGEST_TEMP = 16
# Tests that make a commit count on the user's.
_GIT_IDENTITY = "[user]\nname = vibebot\nemail = vibebot@example.invalid\n"


class Workers:
    """One copy and its processes. `roots` are its import folders, `names` its top-level modules.

    `finish` waits for a run that is under way, which has to end before the copy changes.
    """

    def __init__(
        self, change: Change, checkout: Path | None, workdir: Path, settings: SandboxSettings
    ) -> None:
        self.isolation = sandbox.available_isolation(settings)
        self.top, self.allowed = checkout, settings.allowed_for(checkout)
        self._change, self._committed = change, change.head.snapshot.files
        self.unsettled = cache(self._unsettled)
        self.roots = import_roots(change)
        self.names = top_level_names(change, self.roots)
        self._found_for: dict[Path, str] = {}
        self.interpreter = cache(self._find_interpreter)
        self._settings, self._workdir = settings, Path(mkdtemp(prefix="run", dir=workdir)).resolve()
        self._cleanup = ExitStack()
        self._checkout = None
        if checkout:
            lent = UserCheckout(checkout, change.head, self._workdir / "git", self.allowed.files)
            self._checkout = self._cleanup.enter_context(closing(lent))
        layers = self._checkout.layers if self._checkout else lambda _: {}
        self._scratch = Scratch(self._workdir / "copy", layers)
        self.copy = str(self._scratch.root)
        self.temp = self._cleanup.enter_context(private_workdir(_short_folder()))
        self.shown: Codebase | None = None
        self.finish: Callable[[], object] | None = None
        self.templates = workdir.resolve() / "templates"
        self.templates.mkdir(exist_ok=True)
        self._running: dict[tuple[Path, WorkerKind], Worker] = {}
        self._libraries: dict[Path, dict[str, None]] = {}

    @property
    def reaches_servers(self) -> bool:
        return bool(self.allowed.ports or self.allowed.sockets) or self.isolation.network == "open"

    def close(self) -> None:
        while self._running:
            self._running.popitem()[1].close()
        self._cleanup.close()

    def environment(self, python: Path) -> dict[str, str]:
        passed = (*self._settings.pass_env, *self.allowed.pass_env)
        return sandbox.environment(passed, python, self.temp, self._scratch.root)

    def private_strings(self) -> Iterator[str]:
        """Strings of the variables and untracked files that tests get, to be masked in reports."""
        passed = (*self._settings.pass_env, *self.allowed.pass_env)
        for name, value in os.environ.items():
            if any(fnmatchcase(name, pattern) for pattern in passed):
                yield value
        if self._checkout:
            lent = self._checkout.layers(self._change.head.snapshot)[""]
            for path, data in lent.read(p for p in lent.files if ".egg-info/" not in p).items():
                yield from strings_in(path, data)

    def left_out(self, codebase: Codebase) -> list[str]:
        return self._checkout.left_out(codebase.snapshot) if self._checkout else []

    def generated(self) -> list[str]:
        """The files of the copy that git ignores."""
        return list(self._checkout.layers(Overlay({}))[""].files) if self._checkout else []

    def warm_up(self, kind: WorkerKind, python: Path) -> None:
        with suppress(WorkerLost), self._worker(kind, python):
            pass  # A run will say what went wrong.

    def ask(
        self, codebase: Codebase | None, plan: Plan, kind: WorkerKind, python: Path
    ) -> Iterator[Event]:
        """Send `plan` now, to run on a clean copy of `codebase`, or on the copy as it is.

        Raises WorkerLost, as reading the answer may. Python starts while the copy is made.
        """
        self.warm_up(kind, python)
        if codebase and not sandbox.UNSUPPORTED:
            self._show(codebase)
        with self._worker(kind, python) as worker:
            worker.send(plan)
        return self._answer(plan, kind, python)

    def _answer(self, plan: Plan, kind: WorkerKind, python: Path) -> Iterator[Event]:
        with self._worker(kind, python) as worker:
            for event in worker.receive(plan):
                if event.summary:
                    used = (name for name, file in event.summary.outside.items() if file)
                    self._libraries.setdefault(python, {}).update(dict.fromkeys(used))
                if event.exit and event.exit.littered:  # A new sandbox has empty folders.
                    self._running.pop((python, kind)).close()
                yield event

    def _show(self, codebase: Codebase) -> None:
        self.shown = None
        try:
            self._lay_out(codebase.snapshot)
        except (OSError, GitError) as error:
            said = getattr(error, "strerror", error)
            raise WorkerLost(f"the copy for the tests could not be made: {said}") from None
        self.shown = codebase

    def _lay_out(self, snapshot: Snapshot) -> None:
        if lent := self._checkout:
            files, secrets = lent.git.checked_out(snapshot), dict.fromkeys(lent.untracked_secrets())
            self._scratch.show(Overlay(secrets, files) if secrets else files, lent.empty_folders)
            lent.git.write(snapshot, self._scratch.root / ".git")
        else:
            self._scratch.show(snapshot)
        self.temp.chmod(0o700)
        for entry in self.temp.iterdir():
            remove(entry)
        (self.temp / "home").mkdir()
        (self.temp / "home/.gitconfig").write_text(_GIT_IDENTITY)

    @contextmanager
    def _worker(self, kind: WorkerKind, python: Path) -> Iterator[Worker]:
        """The running worker of this kind, started if need be. One that fails is dropped."""
        if sandbox.UNSUPPORTED:
            raise WorkerLost(sandbox.UNSUPPORTED)
        if lack := self.unsettled():
            line = f'{lack[0].setting} = ["{lack[0].name}"]'
            remedy = f"; run `vibebot init`, or allow it with {line}" * bool(lack[0].setting)
            raise WorkerLost(f"{lack[0]}{remedy}")
        key = python, kind
        try:
            if key not in self._running:
                libraries = self._libraries.get(python, {}) if kind == "warm" else {}
                modules = (*_RUNNERS, *(name for name in libraries if "__main__" not in name))
                self._running[key] = self._start(
                    python, modules if kind in ("tests", "warm") else ()
                )
            yield self._running[key]
        except (WorkerLost, OSError) as error:
            if lost := self._running.pop(key, None):
                lost.close()
            remedy = "run `vibebot init`, or set VIBEBOT_PYTHON to the project's Python"
            raise WorkerLost(
                f"the tests could not be run with {python}: {error}; {remedy}"
            ) from None

    def _unsettled(self, opening: bool = False) -> list[Withheld]:
        """The withheld settings that could send tests to the wrong server. See `withheld.py`."""
        uses_server = opening or bool(self.allowed.ports or self.allowed.sockets)
        if self.isolation.stops_drivers and not uses_server:
            return []
        head, passed = self._change.head, self.environment(Path())
        variables = {name: value for name, value in os.environ.items() if name not in passed}
        layers = self._checkout.layers(head.snapshot).values() if self._checkout else ()
        code = [head.snapshot, self._change.base.snapshot, *layers]
        found = pointing_at_servers(variables, self.top, self.left_out(head), code, uses_server)
        given = tuple(f"{Path(path)}/" for path in self.allowed.files)
        return [each for each in found if not f"{each.name}/".startswith(given)]

    def _given(self, path: str) -> str:
        """The text of a file as the tests will get it, or "" if they will not."""
        head = self._change.head
        if not self._checkout or path in self.left_out(head):
            return ""
        found = self._checkout.layers(head.snapshot)[""].read([path]) | head.snapshot.read([path])
        return found.get(path, b"").decode("utf-8-sig", "replace")

    def _find_interpreter(self, folder: str) -> Interpreter:
        """The Python for `folder`. pyenv's shim is resolved here, where ignored files exist."""
        found = find_interpreter(self.top, self._settings, folder)
        self._found_for.setdefault(found.path, folder)
        is_shim = (
            found.path.parent.name == "shims" and (found.path.parents[1] / "versions").is_dir()
        )
        return next(pyenv_versions(self.top, folder), found) if is_shim and self.top else found

    def _start(self, python: Path, preload: tuple[str, ...]) -> Worker:
        env, network, ports = self.environment(python), self.isolation.network, self.allowed.ports
        walls = self._walls(python, env)
        relay = []
        if ports and network == "private":
            relay.append(self._cleanup.enter_context(closing(Relay(ports))).inner.fileno())
        setup = Setup(
            self.copy,
            str(self._checkout.root) if self._checkout else "",
            self.roots,
            self.names,
            tuple(sandbox.writable_paths(self.isolation, walls)),
            walls.hidden,
            network,
            preload,
            ports,
            tuple(map(os.path.realpath, walls.sockets)),
            relay[0] if relay else -1,
            str(self.templates),
        )
        log, folder = self._workdir / "worker.log", self._found_for.get(python, "")
        command, variables = activated(python, self.top, folder, self._scratch.root, self._given)
        with log.open("wb") as stderr:
            confined = sandbox.Confined(
                [*command, "-c", BOOTSTRAP],
                self.isolation,
                walls,
                memory_mb=self._settings.memory_mb,
                cwd=self._scratch.root,
                env=env | variables,
                stderr=stderr.fileno(),
                pass_fds=relay,
            )
        return Worker(confined, setup, log)

    def _walls(self, python: Path, env: dict[str, str]) -> sandbox.Walls:
        secrets = [*credential_stores(), *(self._checkout.secrets() if self._checkout else ())]
        # A venv may be named .env. A manifest can spell the path, so `.ssh/..` must not count.
        plain = Path(os.path.normpath(python))
        secrets = [path for path in secrets if not plain.is_relative_to(path)]
        installed = Environment(python, "")
        prefixes = (installed.prefix, python.resolve().parent.parent, Path(env["PYTHONUSERBASE"]))
        needed = [prefix for prefix in prefixes if any(prefix.glob("lib*/py*"))]
        needed += [Path(__file__).with_name("worker")]
        needed += [] if self._has_committed_links(installed) else installed.linked_folders
        needed += [self._checkout.root, Path(self._checkout.git.objects)] if self._checkout else []
        for name in ("PYTHONPATH", "LD_LIBRARY_PATH"):
            needed += map(Path, filter(os.path.isabs, env.get(name, "").split(os.pathsep)))
        return sandbox.Walls(
            writable=(self.copy, str(self.temp), str(self.templates)),
            hidden=_outermost(os.path.realpath(path) for path in secrets),
            needed=list(map(str, needed)),
            programs=env["PATH"].split(os.pathsep),
            sockets=[path for path in self.allowed.sockets if Path(path).is_socket()],
            ports=self.allowed.ports,
        )

    def _has_committed_links(self, installed: Environment) -> bool:
        """Whether the reviewed tree supplies a `.pth` file, which must open no folder to it."""
        files = (file.resolve() for site in installed.site_packages for file in site.glob("*.pth"))
        return any(
            file.relative_to(self.top).as_posix() in self._committed
            for file in files
            if self.top and file.is_relative_to(self.top)
        )


def _short_folder() -> str | None:
    """/tmp if the usual temporary folder is too long a start for a Unix socket's path."""
    is_long = len(gettempdir()) > _LONGEST_TEMP and os.access(_SYSTEM_TEMP, os.W_OK)
    return _SYSTEM_TEMP if is_long else None


def _outermost(paths: Iterable[str]) -> tuple[str, ...]:
    """The `paths` that exist, less any that lie inside another."""
    real = {path for path in paths if os.path.isfile(path) or os.path.isdir(path)}
    return tuple(sorted(p for p in real if not any(p.startswith(f"{other}/") for other in real)))
