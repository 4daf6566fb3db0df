"""A test that fails on both sides is an old failure only if the base had a fair trial."""

import re

from vibebot.runner.obstacles import Obstacle
from vibebot.runner.reruns import Failing, signature
from vibebot.runner.runner import Runner
from vibebot.runner.selection import holds_pins
from vibebot.runner.worker.wire import EXIT, Result, file_of
from vibebot.scan.source.change import Change
from vibebot.scan.source.codebase import Codebase

_CRASH = re.compile(r"(?!AssertionError)[\w.]+Error\b")
_VERSION_FILE = re.compile(r"(version|about)_*\.py$")


def doubt(runner: Runner, change: Change, now: Failing, before: Result) -> Obstacle | None:
    """Why the failure `now` may be the change's, although the test failed `before` too."""
    result = now.result
    if result.hung or before.hung:
        return Obstacle("it runs out of time without the change too", kind="time")
    if "::" not in result.test:
        return Obstacle(f"it fails to load, as before: {result.summary}", kind="load")
    if not _is_alike(now, before):
        said = f"it failed before this change with {before.summary}, and now with {result.summary}"
        return Obstacle(said, kind="differs")
    borrowed = _libraries(change, file_of(result.test)) or _generated(runner, change, now)
    borrowed = borrowed or _database(runner, change, result)
    if borrowed is None:
        return None
    said = f"it fails ({result.summary}), and does so without the change too, but {borrowed.reason}"
    return borrowed._replace(reason=said)


def is_new_crash(now: Failing, before: Result) -> bool:
    """A test that ran on to a failed assertion, and now never gets there, was made worse."""
    is_steady = not (now.varies or now.result.hung or now.result.used_chance)
    return is_steady and is_assertion(before) and bool(_CRASH.match(now.result.summary))


def is_assertion(failure: Result) -> bool:
    return failure.summary.startswith(("AssertionError", "assert "))


def _is_alike(now: Failing, before: Result) -> bool:
    """Where the message differs from run to run, only the kind of error can be compared."""
    result = now.result
    if result.parts and before.parts:
        return set(result.parts) <= set(before.parts)
    if now.varies or result.test.endswith(EXIT):
        return result.summary.partition(":")[0] == before.summary.partition(":")[0]
    return signature(result) == signature(before)


def _libraries(change: Change, test: str) -> Obstacle | None:
    pins = sorted(filter(holds_pins, {*change.changed, *change.deleted}))
    if pins or _requirements(change.base, test) != _requirements(change.head, test):
        what = pins[0] if pins else "the dependencies"
        return Obstacle(
            f"both sides ran with one set of libraries, and {what} changed", kind="pins"
        )
    return None


def _requirements(codebase: Codebase, path: str) -> set[tuple[str, str]]:
    projects = codebase.project_of(path).lineage
    return {(each.name, each.versions) for project in projects for each in project.dependencies}


def _generated(runner: Runner, change: Change, now: Failing) -> Obstacle | None:
    """An ignored module was made from one side's sources. Compiled code leaves no trace."""
    ran = {*now.loaded, *now.result.executed}
    only_python = all(
        p.endswith((".py", ".md", ".rst")) for p in (*change.changed, *change.deleted)
    )
    for path in runner.workers.generated():
        is_compiled = path.endswith((".so", ".dylib"))
        if (path in ran and not _VERSION_FILE.search(path)) or (is_compiled and not only_python):
            return Obstacle(f"both sides ran with one {path}, which git ignores", kind="generated")
    return None


def _database(runner: Runner, change: Change, result: Result) -> Obstacle | None:
    """Django's runner makes a new database for each run. Other tests may keep one."""
    allowed, (suite,) = runner.workers.allowed, runner.suites(change.head, [result.test])
    is_open = allowed.ports or allowed.sockets or runner.workers.isolation.network == "open"
    if is_open and (result.needs.connected or suite.command) and not suite.prefers_django:
        return Obstacle("both sides used one server, which the change had by then", kind="server")
    return None
