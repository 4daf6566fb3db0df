"""A typed task: route it, locate its code, do it, and end as a review does."""

from collections.abc import Callable
from dataclasses import replace
from importlib import import_module

from vibebot.assistant.result import NotDone, TaskResult
from vibebot.assistant.tasks.job import Job
from vibebot.assistant.tasks.locate import Ask, nobody_to_ask
from vibebot.assistant.tasks.route import Task, UnknownWording, route
from vibebot.conclude import build_report
from vibebot.errors import CannotRun
from vibebot.gate.patch import Refused
from vibebot.git.target import EVERYTHING_ON_DISK, UNCHANGED_DISK, WORKTREE
from vibebot.report.types import Report
from vibebot.workspace import Options, open_workspace

# Shows what would be written to a forge, and returns whether to go ahead.
Confirm = Callable[[str], bool]

_SCANNING = ("review", "fix", "tidy", "issue")
# Each is imported only when it is needed: a rename need not wait for the model's client.
_MODULES = {"tests": "write_tests", "add": "add_function"} | dict.fromkeys(_SCANNING, "mend")


def do(
    typed: str, options: Options, ask: Ask = nobody_to_ask, confirm: Confirm | None = None
) -> Report:
    """Do the task that was `typed`. Without `confirm`, nothing is ever written to a forge."""
    try:
        task = route(typed)
    except UnknownWording:
        if not options.does.uses_model or not typed.strip():
            raise
        return _do_as_chosen(typed, options, ask)
    if task.kind in ("open", "merge"):
        from vibebot.assistant.tasks import pull_request

        return pull_request.run(task, options, confirm)
    if task.kind == "issue":
        from vibebot.assistant.tasks.issue import with_issue

        task, notice = with_issue(task, options)
        report = perform(task, options, ask)
        return replace(report, notices=(notice, *report.notices))
    return perform(task, options, ask)


def perform(task: Task, options: Options, ask: Ask = nobody_to_ask) -> Report:
    """A task on the files. An issue that rules and search do not settle becomes an edit."""
    handler = import_module(f"{__package__}.{_MODULES.get(task.kind, task.kind)}")
    with open_workspace(_options_for(task, options)) as workspace:
        job = Job(workspace, task, ask)
        try:
            result: TaskResult = handler.run(job)
        except (NotDone, Refused) as reason:
            result = TaskResult("not-done", str(reason))
        edit = None
        if task.kind == "issue" and result.state != "done" and options.does.uses_model:
            edit = perform(replace(task, kind="edit"), options, ask)
            if edit.suggestions or not job.fixes:
                return edit
            # The model did no better, so what rules and search proved is still worth offering.
            job.notices += (n.replace("Not done", "No edit by the model", 1) for n in edit.notices)
        checked = replace(job.checked, notices=(*job.checked.notices, *job.notices))
        report = workspace.secrets.masked(result).closing(
            build_report(workspace, checked, job.fixes)
        )
        return replace(report, model_calls=edit.model_calls) if edit else report


def _do_as_chosen(typed: str, options: Options, ask: Ask) -> Report:
    from vibebot.assistant.tasks.choose import choose

    task = choose(typed, options)
    names = f" {task.old} to {task.new}" if task.old else ""
    choice = f'The model took this for the task "{task.kind}{names}"'
    options.progress(choice)
    try:
        report = perform(task, options, ask)
    except CannotRun as error:
        raise CannotRun(f"{error} ({choice}.)") from None
    notices = (f"{choice}.", *report.notices)
    return replace(report, notices=notices, model_calls=report.model_calls + 1)


def _options_for(task: Task, options: Options) -> Options:
    if task.kind in ("tests", "add", "edit") and not options.does.uses_model:
        raise CannotRun(f"this task needs a model; leave out --{options.mode}")
    if task.kind in ("rename", "split", "package") and not options.does.runs_code:
        raise CannotRun(f"a {task.kind} is proven by running tests; leave out --scan-only")
    scanned = WORKTREE if task.is_about_the_diff else EVERYTHING_ON_DISK
    return replace(
        options,
        comparison=scanned if task.kind in _SCANNING else UNCHANGED_DISK,
        mode="no-model" if task.kind == "tidy" and options.does.uses_model else options.mode,
        # As a dry run, a read-only task leaves the last review's suggestions there to be applied.
        dry_run=options.dry_run or task.kind in ("review", "question"),
    )
