"""Why a failure may be neither the change's nor old: the sandbox, the set-up, an unfair base."""

import re
import sys
from collections.abc import Iterator
from posixpath import dirname

from vibebot.runner.obstacles import SERVERS, Obstacle, is_named, obstacles, unsettled
from vibebot.runner.run import FileLines
from vibebot.runner.runner import Runner
from vibebot.runner.selection import holds_pins
from vibebot.runner.worker.wire import EXIT, Result, file_of
from vibebot.scan.source.change import Change
from vibebot.scan.source.codebase import Codebase
from vibebot.scan.source.environment import Environment
from vibebot.scan.source.requirements import normalised

UNTRIED = Result("", "failed", summary="it could not be tried without the change")

# A test hangs once it takes so many times as long as on the base.
SLOWDOWN = 3
_ADDRESS = re.compile(r"0x[0-9a-f]{6,}|\b\d{12,}|\.\.\.[0-9a-fx]+>")
_CRASH = re.compile(r"(?!AssertionError)[\w.]+Error\b")
_VERSION_FILE = re.compile(r"(version|about)_*\.py$")
_NEEDS_A_PLUGIN = re.compile(
    r"async def functions are not natively supported|unrecognized arguments: .*(?=\n +inifile)"
    r"|Missing required plugins.*|Unknown config option.*|fixture '\w+' not found"
)


def excuse(runner: Runner, result: Result, before: Result | None) -> Obstacle | None:
    """The obstacle that explains a failed `result`, if any. `before` is its result on the base."""
    if before is UNTRIED:
        return Obstacle(UNTRIED.summary)
    if result.hung and _is_slow_anyway(runner, result, before):
        reason = "it ran out of time; raise --test-timeout if it is slow"
        return Obstacle(reason, kind="time")
    met = (each for each in obstacles(runner, result) if _explains(runner, each, result, before))
    found = next(met, None)
    # For want of its setting, a test may also try a default address where no server listens.
    never_connects = "onnect" in result.summary and not (before and before.status == "passed")
    if found.setting in SERVERS if found else never_connects:
        found = next(iter(unsettled(runner, opening=True)), found)
    return found or _not_installed(runner, result, before)


def reason_for_skip(runner: Runner, result: Result) -> Obstacle | None:
    """The withheld server, file or variable that made a test skip itself, if any."""
    text = result.summary + runner.change.head.text(file_of(result.test))
    for obstacle in obstacles(runner, result):
        if obstacle.setting in SERVERS:
            return next(iter(unsettled(runner, opening=True)), obstacle)
        if obstacle.setting and obstacle.subject in text:
            return obstacle
    return None


def doubt(
    runner: Runner, change: Change, now: Result, before: Result, varies: bool, loaded: FileLines
) -> Obstacle | None:
    """Why the failure `now` may be the change's, although the test failed `before` too.

    Where the message `varies` from run to run, only the kind of error can be compared.
    """
    if now.hung or before.hung:
        return Obstacle("it runs out of time without the change too", kind="time")
    if "::" not in now.test:
        return Obstacle(f"it fails to load, as before: {now.summary}", kind="load")
    is_same_kind = now.summary.partition(":")[0] == before.summary.partition(":")[0]
    is_alike = (
        is_same_kind if varies or now.test.endswith(EXIT) else signature(now) == signature(before)
    )
    if not (is_alike or (now.parts and before.parts)):
        said = f"it failed before this change with {before.summary}, and now with {now.summary}"
        return Obstacle(said, kind="differs")
    for kind, why in _borrowed(runner, change, now, {*loaded, *now.executed}):
        said = f"it fails ({now.summary}), and does so without the change too, but both sides {why}"
        return Obstacle(said, kind=kind)
    return None


def signature(failure: Result) -> str:
    """A failure's message without memory addresses, for comparing it with another."""
    return " ".join(failure.parts) or _ADDRESS.sub("", failure.summary)


def is_new_crash(now: Result, before: Result) -> bool:
    """Whether a test that failed an assertion `before` raises another error `now`."""
    is_steady = not (now.hung or now.used_chance)
    return is_steady and is_assertion(before) and bool(_CRASH.match(now.summary))


def is_assertion(failure: Result) -> bool:
    return failure.summary.startswith(("AssertionError", "assert "))


def _borrowed(
    runner: Runner, change: Change, result: Result, ran: set[str]
) -> Iterator[tuple[str, str]]:
    """What the base had to share with the head, each as a gap's name and a reason."""
    paths, file = sorted({*change.changed, *change.deleted}), file_of(result.test)
    pins = list(filter(holds_pins, paths))
    if pins or _required(change.base, file) != _required(change.head, file):
        what = pins[0] if pins else "the dependencies"
        yield "pins", f"ran with one set of libraries, and {what} changed"
    # An ignored module was made from one side's sources. Compiled code leaves no trace.
    only_python = all(path.endswith((".py", ".md", ".rst")) for path in paths)
    for path in runner.workers.generated():
        is_compiled = path.endswith((".so", ".dylib"))
        if (path in ran and not _VERSION_FILE.search(path)) or (is_compiled and not only_python):
            yield "generated", f"ran with one {path}, which git ignores"
    # Django's runner makes a new database for each run. Other tests may keep one.
    (suite,) = runner.suites(change.head, [file])
    is_kept = (result.needs.connected or suite.command) and not suite.prefers_django
    if is_kept and runner.workers.reaches_servers:
        yield "server", "used one server, which the change had by then"


def _is_slow_anyway(runner: Runner, result: Result, before: Result | None) -> bool:
    """Whether a test that timed out may just be slow: it is new, or slow on the base too."""
    if before is None:
        return "::" in result.test or runner.change.old_path(result.test) is None
    return SLOWDOWN * before.seconds > runner.tests.timeout


def _explains(runner: Runner, obstacle: Obstacle, result: Result, before: Result | None) -> bool:
    """Whether `obstacle` may be the cause. It is not if the base met it too, and passed."""
    if is_named(obstacle, result) or _is_in_the_diff(runner, obstacle):
        return True
    if before is None or before.status != "passed":
        # Imports try all sorts of files, and say nothing about one test.
        return "::" not in result.test or obstacle.subject not in result.needs.early_files
    met = {each.subject for each in obstacles(runner, before)}
    knocked_too = before.needs.knocked and not result.needs.ports and obstacle.setting == "ports"
    return obstacle.subject not in met and not knocked_too


def _is_in_the_diff(runner: Runner, obstacle: Obstacle) -> bool:
    """Whether an added line names the withheld file or variable, as when a default is dropped."""
    change, quoted = runner.change, re.compile(rf"""["']{re.escape(obstacle.subject)}["']""")
    for path in change.changed if obstacle.setting in ("files", "pass-env") else ():
        source = change.head.source(path) if path.endswith(".py") else None
        if source and any(quoted.search(source.line(n)) for n in change.added_lines(path)):
            return True
    return False


def _not_installed(runner: Runner, result: Result, before: Result | None) -> Obstacle | None:
    """An obstacle if the test lacks a package or plugin that is declared, or was needed before."""
    change, file = runner.change, file_of(result.test)
    package, plugin = result.missing.partition(".")[0], _NEEDS_A_PLUGIN.search(result.output)
    removed = any(path.endswith(f"/{package}.py") for path in (*change.deleted, *change.renamed))
    is_foreign = not removed and package not in (*runner.workers.names, *sys.stdlib_module_names)
    if not (is_foreign if package else plugin):
        return None
    python = runner.workers.interpreter(dirname(file))
    installed = Environment(python.path, python.origin).distributions
    lacking = _declared(change.head, file) - installed.keys()
    worked = before is not None and before.status == "passed"
    was_needed = before is not None or package == "pytest" or _is_imported(change.base, package)
    excused = not worked and (was_needed or python.is_shared)
    word = normalised(package) or "pytest-"
    alike = any(word in name for name in lacking) and bool(package or before is None)
    if not (excused or alike or lacking - _declared(change.base, file)):
        return None
    what = f"a pytest plugin ({plugin[0]})" if plugin and not package else result.missing
    kind = f"package:{package or 'pytest-plugin'}"
    remedy = "install it, or run `vibebot init` to choose the project's Python"
    return Obstacle(f"{what} is not installed for {python.path}; {remedy}", kind=kind)


def _is_imported(codebase: Codebase, package: str) -> bool:
    paths = codebase.snapshot.search([f"import {package}", f"from {package}"]) if package else ()
    modules = (module for path in paths for module, _, _ in codebase.imports(path))
    return any(module.partition(".")[0] == package for module in modules)


def _required(codebase: Codebase, path: str) -> set[tuple[str, str]]:
    projects = codebase.project_of(path).lineage
    return {(each.name, each.versions) for project in projects for each in project.dependencies}


def _declared(codebase: Codebase, path: str) -> set[str]:
    return {name for name, _ in _required(codebase, path) if name}
