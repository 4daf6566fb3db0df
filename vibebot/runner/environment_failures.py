"""Failures that come from our sandbox or from the environment, and so must not block a commit."""

import re
import sys
from posixpath import dirname

from vibebot.runner.obstacles import SERVERS, Obstacle, is_named, obstacles, unsettled
from vibebot.runner.reruns import UNTRIED
from vibebot.runner.runner import Runner
from vibebot.runner.worker.wire import Result, file_of
from vibebot.scan.source.codebase import Codebase
from vibebot.scan.source.environment import Environment
from vibebot.scan.source.requirements import normalised

_SLOWDOWN = 3
_NEEDS_A_PLUGIN = re.compile(
    r"async def functions are not natively supported|unrecognized arguments: .*(?=\n +inifile)"
    r"|Missing required plugins.*|Unknown config option.*|fixture '\w+' not found"
)


def excuse(runner: Runner, result: Result, before: Result | None) -> Obstacle | None:
    """None if the failure is the code's. `before` is the same test on the base, if it is there."""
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
    """A test that skips itself for want of a server or variable would run for its author."""
    text = result.summary + runner.change.head.text(file_of(result.test))
    for obstacle in obstacles(runner, result):
        if obstacle.setting in SERVERS:
            return next(iter(unsettled(runner, opening=True)), obstacle)
        if obstacle.setting and obstacle.subject in text:
            return obstacle
    return None


def _is_slow_anyway(runner: Runner, result: Result, before: Result | None) -> bool:
    """Only a base that is done well within the limit shows that a test, or an import, hangs."""
    if before is None:
        return "::" in result.test or runner.change.old_path(result.test) is None
    return _SLOWDOWN * before.seconds > runner.tests.timeout


def _explains(runner: Runner, obstacle: Obstacle, result: Result, before: Result | None) -> bool:
    """An obstacle that the test also meets on the base, and passes with, explains nothing."""
    if is_named(obstacle, result) or _is_in_the_diff(runner, obstacle):
        return True
    if before is None or before.status != "passed":
        # Imports try all sorts of files, and say nothing about one test.
        return "::" not in result.test or obstacle.subject not in result.needs.early_files
    met = {each.subject for each in obstacles(runner, before)}
    knocked_too = before.needs.knocked and not result.needs.ports and obstacle.setting == "ports"
    return obstacle.subject not in met and not knocked_too


def _is_in_the_diff(runner: Runner, obstacle: Obstacle) -> bool:
    """The diff may have dropped a default, and so made the code rely on a variable."""
    change, quoted = runner.change, re.compile(rf"""["']{re.escape(obstacle.subject)}["']""")
    for path in change.changed if obstacle.setting in ("files", "pass-env") else ():
        source = change.head.source(path) if path.endswith(".py") else None
        if source and any(quoted.search(source.line(n)) for n in change.added_lines(path)):
            return True
    return False


def _not_installed(runner: Runner, result: Result, before: Result | None) -> Obstacle | None:
    """An import or option that nothing declares, in a test that worked, is the diff's own slip."""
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


def _declared(codebase: Codebase, path: str) -> set[str]:
    projects = codebase.project_of(path).lineage
    return {each.name for project in projects for each in project.dependencies if each.name}
