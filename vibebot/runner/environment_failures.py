"""Failures that come from our sandbox or from the environment, and so must not block a commit."""

import os
import re
import sys

from vibebot.runner.crashes import denial
from vibebot.runner.reruns import UNTRIED
from vibebot.runner.runner import Runner
from vibebot.runner.worker.wire import Result, file_of

_PLUGINS = re.compile(
    r"async def functions are not natively supported|unrecognized arguments: .*(?=\n +inifile)"
    r"|Missing required plugins.*|Unknown config option.*"
)
_FIXTURE = re.compile(r"fixture '(\w+)' not found")
_VARIABLE = re.compile(r"KeyError: '([A-Z][A-Z0-9_]+)'")


def excuse(result: Result, before: Result | None, runner: Runner) -> str:
    """The reason, or "" if the failure is the code's. `before` is the same test on the base."""
    if before is UNTRIED:
        return UNTRIED.summary
    if before and before.status == "passed" and _absent_on_purpose(result, runner):
        return ""
    return _not_installed(result, runner) or _walled_in(result, before) or _absent(result, runner)


def _absent_on_purpose(result: Result, runner: Runner) -> bool:
    """A test that names the missing module in a string is about its being missing."""
    source = runner.change.head.source(file_of(result.test))
    quoted = rf"""["']{re.escape(result.missing)}["'.:]"""
    return bool(result.missing and source and re.search(quoted, source.text))


def _not_installed(result: Result, runner: Runner) -> str:
    change, package = runner.change, result.missing.partition(".")[0]
    removed = any(path.endswith(f"/{package}.py") for path in (*change.deleted, *change.renamed))
    if package and not removed and package not in (*runner.workers.names, *sys.stdlib_module_names):
        return f"{result.missing} is not installed for {runner.workers.python}"
    fixture = _FIXTURE.search(result.summary)
    if fixture and not change.base.snapshot.search([f"def {fixture[1]}("]):
        return f"a pytest plugin seems to be missing: {fixture[0]}"
    plugin = _PLUGINS.search(result.output)
    return f"a pytest plugin seems to be missing: {plugin[0]}" if plugin else ""


def _walled_in(result: Result, before: Result | None) -> str:
    """A denial that the test also meets on the base, and passes with, explains nothing."""
    denied = denial(result.output) or result.refused
    if denied and not (before and before.refused and before.status == "passed"):
        return f"the sandbox was in the way: {denied}"
    variable = _VARIABLE.fullmatch(result.summary)
    if variable and variable[1] in os.environ and "environ" in result.output:
        return f"the sandbox withholds {variable[1]}; add it to pass-env if the tests may see it"
    return ""


def _absent(result: Result, runner: Runner) -> str:
    for path in (
        runner.workers.left_out(runner.change.head)
        if result.missing or "No such file" in result.summary
        else ()
    ):
        module = path.removesuffix(".py").replace("/", ".")
        is_module = result.missing and f".{module}".endswith(f".{result.missing}")
        if is_module or re.search(rf"['/]{re.escape(path)}['/]", result.summary):
            return f"{path} is ignored by git or not checked out, so it is not in the copy"
    return ""
