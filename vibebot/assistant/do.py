"""A typed task: route it, locate its code, do it, and end as a review does."""

from collections.abc import Callable
from dataclasses import replace
from importlib import import_module

from vibebot.assistant.locate import Ask, Locator, nobody_to_ask
from vibebot.assistant.mend import mend
from vibebot.assistant.result import NotDone, Result
from vibebot.assistant.route import Task, route
from vibebot.conclude import conclude
from vibebot.errors import CannotRun
from vibebot.git.target import EVERYTHING_ON_DISK, UNCHANGED_DISK, WORKTREE
from vibebot.job import Job, Options, open_job
from vibebot.report.types import Report
from vibebot.scan.source.codebase import is_test_code

_MODULES = {"tests": "write_tests", "add": "add_function", "edit": "loop"}
_SCANNING = ("review", "fix", "tidy")
_WRITTEN_BY_A_MODEL = ("tests", "add", "edit")


def do(typed: str, options: Options, ask: Ask = nobody_to_ask) -> Report:
    task = route(typed)
    options = _options_for(task, options)
    with open_job(replace(options, comparison=UNCHANGED_DISK)) as job:
        locator = Locator(job, task.text, ask)
        if task.kind not in _SCANNING:
            try:
                return _report(job, _handler(task)(job, task, locator))
            except NotDone as reason:
                return _report(job, Result("not-done", str(reason)))
        paths = _to_scan(task, locator)
        scope = tuple(str(job.repository.checkout() / path) for path in paths) or options.scope
    comparison = WORKTREE if task.is_about_the_diff else EVERYTHING_ON_DISK
    with open_job(replace(options, comparison=comparison, scope=scope)) as job:
        result = mend(job, task)
        if paths != locator.paths:
            result = replace(result, notices=(f"Looked at {paths[0]}.", *result.notices))
        return _report(job, result)


def _to_scan(task: Task, locator: Locator) -> list[str]:
    """Empty for the whole project, which is also where the cause of a named test's failure is."""
    if locator.paths or task.is_about_the_diff:
        return locator.paths
    inferred = [path for path in locator.files() if not is_test_code(path)]
    return [locator.one_file("Which file?", inferred)] if inferred or task.kind == "tidy" else []


def _options_for(task: Task, options: Options) -> Options:
    if task.kind in _WRITTEN_BY_A_MODEL and options.mode != "full":
        raise CannotRun(f"this task needs a model; leave out --{options.mode}")
    if task.kind in ("rename", "split") and options.mode == "scan-only":
        raise CannotRun(f"a {task.kind} is proven by running tests; leave out --scan-only")
    if task.kind == "tidy" and options.mode == "full":
        return replace(options, mode="no-model")
    # As a dry run, a read-only task leaves the last review's suggestions there to be applied.
    return replace(options, dry_run=True) if task.kind in ("review", "question") else options


def _handler(task: Task) -> Callable[[Job, Task, Locator], Result]:
    """Imported only now: a rename need not wait for the code that talks to a model."""
    module = import_module(f"{__package__}.{_MODULES.get(task.kind, task.kind)}")
    run: Callable[[Job, Task, Locator], Result] = module.run
    return run


def _report(job: Job, result: Result) -> Report:
    return replace(conclude(job, result.findings, result.closing, result.answer), task=result.state)
