"""What the sandbox kept from a test, on evidence from both sides of the wall.

Words in a test's output are never enough. A port counts if a server outside holds it, a variable
if the user has set it, and a file if the checkout has it.
"""

import errno
import json
import os
import re
import socket
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from vibebot.runner.checkout import BY_PRODUCTS
from vibebot.runner.pytest_config import matches
from vibebot.runner.run import Run
from vibebot.runner.runner import Runner
from vibebot.runner.sandbox.isolation import UNSUPPORTED
from vibebot.runner.worker.wire import Result, file_of

_PATH = re.compile(r"""(?<![\w.])/[^\s'":,;()]+""")
_PORT = re.compile(r"\b\d{4,5}\b")
_DENIED = re.compile("Read-only file system|Permission denied|Operation not permitted")
_NO_ROUTE = re.compile("unreachable|resol|translate host|not known", re.IGNORECASE)
_NO_REMOTE = re.compile(r"No such remote|(fatal|error): .*\borigin\b")
_ASSIGNMENT = re.compile(r"^\s*(?:export\s+)?(\w+)\s*=", re.MULTILINE)
_OF_THE_TERMINAL = """
    *TERM* *COLOR* COLUMNS LINES SHELL EDITOR VISUAL PAGER LESS *DISPLAY PWD XDG_* GIT_*
"""
_ACCESS = "access"  # One subject for all refusals, whose paths and ports differ from run to run.
_DOTENV_FILES = ".env .env.* *.env .flaskenv"
_SLIPS = ("AssertionError", "assert ", "NameError", "AttributeError", "ImportError", "TypeError")
_OUT_OF_ROOM = re.compile(r"MemoryError|Cannot allocate memory|Unable to allocate|bad_alloc")
SERVERS = ("ports", "sockets")
_KINDS = {"ports": "port", "sockets": "socket", "files": "file", "pass-env": "variable"}


class Obstacle(NamedTuple):
    """Why a test gave no verdict.

    `subject` was withheld, and `setting = [value]` would allow it. If no setting can, `kind` names
    it.
    """

    reason: str
    subject: str = ""
    setting: str = ""
    value: str | int = ""
    kind: str = "environment"

    @property
    def gap(self) -> str:
        """The name by which a user accepts that tests go without it, such as "port:5432"."""
        kind = _KINDS.get(self.setting)
        return f"{kind}:{self.value}" if kind else self.setting or self.kind

    def with_remedy(self, top: Path | None) -> str:
        if not self.setting:
            return self.reason
        line = f"{self.setting} = {toml([self.value])} under {table_name(top)}"
        line = "network = true under [sandbox]" if self.setting == "network" else line
        return f"{self.reason}; to allow it, run `vibebot init`, or put {line} in your config"


def toml(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def table_name(top: Path | None) -> str:
    return f"[sandbox.repositories.{toml(str(top))}]" if top else "[sandbox]"


def obstacles(runner: Runner, result: Result) -> list[Obstacle]:
    """All that the sandbox kept from a test. Any that its error names come first."""
    found = [*_servers(runner, result), *_variables(runner, result), *_files(runner, result)]
    found += (*_refusals(runner, result), *_home(runner, result), *_limits(result))
    return sorted(dict.fromkeys(found), key=lambda obstacle: not is_named(obstacle, result))


def unsettled(runner: Runner, opening: bool = False) -> list[Obstacle]:
    """The variables and files to allow before tests may reach a server, or one is `opening`."""
    lacking = runner.workers.unsettled(opening)
    return [Obstacle(str(each), each.name, each.setting, each.name, "home") for each in lacking]


def stopped_by(runner: Runner, run: Run) -> Obstacle:
    kind = "windows" if UNSUPPORTED else "time" if run.overdue or run.stalled else "environment"
    lacking = [] if UNSUPPORTED else unsettled(runner)
    return lacking[0] if lacking else Obstacle(run.problem or "the tests did not finish", kind=kind)


def is_accepted(runner: Runner, test: str, gap: Obstacle) -> bool:
    """Whether the user accepts `gap` by its name ("port:5432"), kind ("port"), test or file."""
    names = filter(None, (gap.gap, gap.gap.partition(":")[0], test, file_of(test)))
    return any(n == p or fnmatchcase(n, p) for n in names for p in runner.accepted_gaps)


def is_named(obstacle: Obstacle, result: Result) -> bool:
    """Whether the test's own error is about the obstacle, and not a slip in the code."""
    said = result.summary
    if result.status == "passed" or said.startswith(_SLIPS):
        return False
    if obstacle.kind == "memory":
        return True
    if obstacle.setting in SERVERS and "onnect" in said:
        return True
    return _has(said, "vibebot's sandbox" if obstacle.subject == _ACCESS else obstacle.subject)


def _servers(runner: Runner, result: Result) -> Iterator[Obstacle]:
    needs, isolation, allowed = result.needs, runner.workers.isolation, runner.workers.allowed
    said = "\n".join(line for line in needs.errors.splitlines() if "connect" in line.lower())
    ports = {*needs.ports, *map(int, _PORT.findall(said) if needs.knocked else ())}
    held = [port for port in sorted(ports - {*allowed.ports}) if _is_taken(port)]
    for port in held:
        reason = f"the sandbox keeps the tests from the server on port {port}"
        yield Obstacle(reason, str(port), "ports" if port >= 1024 else "network", port)
    open_sockets = set(map(os.path.realpath, allowed.sockets))
    named = _PATH.findall(said) if isolation.mechanism != "audit-hook" else ()
    for path in sorted({*needs.sockets, *map(os.path.realpath, named)} - open_sockets):
        is_own = path.startswith((runner.workers.copy, str(runner.workers.temp)))
        if not is_own and os.path.exists(path) and Path(path).is_socket():
            yield Obstacle(f"the sandbox keeps the tests from {path}", path, "sockets", path)
    # Where a child program is refused and names no port, we cannot tell whether a server is there.
    unnamed = needs.knocked and "refused" in said and not ports
    if unnamed or (needs.offline and _NO_ROUTE.search(needs.errors)):
        yield Obstacle("the sandbox keeps the tests off the network", "the network", "network")


def _variables(runner: Runner, result: Result) -> Iterator[Obstacle]:
    """The withheld variables that the project looked up, or that the test's error names."""
    needs, workers = result.needs, runner.workers

    passed = workers.environment(Path())

    def is_wanted(name: str) -> bool:
        is_sought = name in needs.variables or is_named(Obstacle("", name), result)
        return is_sought and name not in passed

    for path in workers.left_out(runner.change.head):
        if workers.top and matches(path, _DOTENV_FILES):
            with suppress(OSError):
                text = (workers.top / path).read_text(errors="replace")
                for name in filter(is_wanted, _ASSIGNMENT.findall(text)):
                    reason = f"{name} is set in {path}, which git ignores, so it is not in the copy"
                    yield Obstacle(reason, name, "files", path)
    for name in filter(is_wanted, sorted(os.environ)):
        # A short name, such as HOST, may stand in an error by chance.
        is_meant = name in needs.variables or f"'{name}'" in result.summary or "_" in name[1:]
        if is_meant and not matches(name, _OF_THE_TERMINAL):
            yield Obstacle(f"the sandbox withholds the variable {name}", name, "pass-env", name)


def _files(runner: Runner, result: Result) -> Iterator[Obstacle]:
    needs, module = result.needs, result.missing.replace(".", "/")
    for path in runner.workers.left_out(runner.change.head) if module or needs.spawned else ():
        is_module = module and f"/{path.removesuffix('.py')}".endswith(f"/{module}")
        is_quoted = re.search(rf"No such file.*['/]{re.escape(path)}['/]", result.summary)
        if is_module or is_quoted:
            yield _absent(path, result.missing or path)
    for path in _withheld(runner, (*needs.files, *needs.early_files)):
        yield _absent(path, path)


def _absent(path: str, subject: str) -> Obstacle:
    reason = f"{path} is ignored by git or not checked out, so it is not in the copy"
    return Obstacle(reason, subject, "files", path)


def _withheld(runner: Runner, sought: tuple[str, ...]) -> list[str]:
    """The `sought` paths that the user's checkout has and the copy lacks."""
    top = runner.workers.top
    if not (top and sought):
        return []
    left_out = runner.workers.left_out(runner.change.head)
    left_out = [path for path in left_out if not matches(path, BY_PRODUCTS)]
    tops = tuple(f"{path}/" for path in left_out)
    submodules = tuple(f"{path}/" for path in runner.change.head.snapshot.submodules)
    inside = (path for path in sorted(sought) if f"{path}/".startswith(tops))
    return [path.rstrip("/") for path in inside if path.startswith(submodules) or _holds(top, path)]


def _holds(top: Path, path: str) -> bool:
    """Whether the checkout has `path`. One that ends in a slash has to be a folder with entries."""
    with suppress(OSError):
        return bool(os.listdir(top / path)) if path.endswith("/") else os.path.exists(top / path)
    return False


def _home(runner: Runner, result: Result) -> Iterator[Obstacle]:
    private = f"{runner.workers.temp}/home/"
    quoted = (
        p.removeprefix(private) for p in _PATH.findall(result.summary) if p.startswith(private)
    )
    for path in sorted({*result.needs.home, *quoted}):
        if os.path.exists(os.path.expanduser(f"~/{path}")):
            reason = f"the tests have a home folder of their own, without your ~/{path}"
            yield Obstacle(reason, path, kind="home")


def _limits(result: Result) -> Iterator[Obstacle]:
    if _OUT_OF_ROOM.search(result.summary):
        reason = "it needs more memory than the sandbox allows; raise memory-mb under [sandbox]"
        yield Obstacle(reason, "memory", kind="memory")
    elif f"[Errno {errno.EFBIG}]" in result.summary:
        yield Obstacle(
            "it writes a larger file than the sandbox allows", "too large", kind="access"
        )


def _refusals(runner: Runner, result: Result) -> Iterator[Obstacle]:
    needs, workers = result.needs, runner.workers
    if needs.refused:
        setting = "network" if needs.wanted_network else ""
        yield Obstacle(
            f"the sandbox does not allow {needs.refused}", _ACCESS, setting, kind=_ACCESS
        )
    if needs.spawned and workers.top and _NO_REMOTE.search(needs.errors):
        yield Obstacle("the copy's git has no remote and only one branch", "git", kind="git")
    denials = (line for line in needs.errors.splitlines() if _DENIED.search(line))
    for path in (path for line in denials for path in _PATH.findall(line)):
        is_own = path.startswith((workers.copy, str(workers.temp), "/bin/", "/usr/"))
        place = path if os.path.exists(path) else os.path.dirname(path)
        if workers.isolation.mechanism != "audit-hook" and not is_own and os.access(place, os.W_OK):
            yield Obstacle(f"the sandbox does not allow the use of {path}", _ACCESS, kind=_ACCESS)


def _is_taken(port: int) -> bool:
    """Whether a local server holds `port`. Binding tells that without speaking to the server."""
    for family, host in ((socket.AF_INET, "127.0.0.1"), (socket.AF_INET6, "::1")):
        try:
            with socket.socket(family) as probe:
                probe.bind((host, port))
        except OverflowError:
            return False
        except OSError as error:
            if error.errno in (errno.EADDRINUSE, errno.EACCES):
                return True
    return False


def _has(text: str, word: str) -> bool:
    """Whether `text` has the whole `word`; in any case in pydantic's errors, which lower it."""
    flags = re.IGNORECASE if "validation error" in text else 0
    return bool(word and re.search(rf"(?<!\w){re.escape(word)}(?!\w)", text, flags))
