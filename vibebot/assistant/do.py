"""A typed task: route it, locate its code, do it, and end as a review does."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from importlib import import_module

from vibebot.assistant.locate import Ask, Locator, nobody_to_ask
from vibebot.assistant.mend import mend
from vibebot.assistant.result import Confirm, NotDone, TaskResult
from vibebot.assistant.route import Task, UnknownWording, route
from vibebot.checks import Checked
from vibebot.conclude import build_report
from vibebot.errors import CannotRun
from vibebot.gate.gate import Gate
from vibebot.gate.patch import Proven
from vibebot.git.target import EVERYTHING_ON_DISK, UNCHANGED_DISK, WORKTREE
from vibebot.report.types import Report
from vibebot.scan.source.codebase import is_test_code
from vibebot.workspace import Options, Workspace, open_workspace

_MODULES = {"tests": "write_tests", "add": "add_function", "edit": "loop"}
_SCANNING = ("review", "fix", "tidy", "issue")
_WRITTEN_BY_A_MODEL = ("tests", "add", "edit")


def do(
    typed: str, options: Options, ask: Ask = nobody_to_ask, confirm: Confirm | None = None
) -> Report:
    """Without `confirm`, nothing is ever written to a forge."""
    try:
        task = route(typed)
    except UnknownWording:
        if not options.does.uses_model or not typed.strip():
            raise
        return _do_as_chosen(typed, options, ask)
    if task.kind in ("open", "merge"):
        from vibebot.assistant import pull_request

        return pull_request.run(task, options, confirm)
    return perform(task, options, ask)


def perform(task: Task, options: Options, ask: Ask = nobody_to_ask) -> Report:
    """A task on the files. An issue that rules and search do not settle becomes an edit."""
    if task.kind == "issue" and not task.quoted:
        from vibebot.assistant.issue import with_issue

        task, notice = with_issue(task, options)
        report = perform(task, options, ask)
        return replace(report, notices=(notice, *report.notices))
    options = _options_for(task, options)
    with open_workspace(replace(options, comparison=UNCHANGED_DISK)) as workspace:
        locator = Locator(workspace, task.text, ask, task.quoted)
        if task.kind not in _SCANNING:
            gate = Gate(workspace, unchanged := Checked(workspace.change))
            try:
                result = _handler(task)(workspace, gate, task, locator)
            except NotDone as reason:
                result = TaskResult("not-done", str(reason))
            return _report(workspace, result, unchanged, gate.accepted)
        paths = _to_scan(task, locator)
        named = locator.definitions() if task.kind == "fix" else []
        scope = tuple(str(workspace.repository.checkout() / path) for path in paths)
    comparison = WORKTREE if task.is_about_the_diff else EVERYTHING_ON_DISK
    scanning = replace(options, comparison=comparison, scope=scope or options.scope)
    with open_workspace(scanning) as workspace:
        result, checked, fixes = mend(workspace, task, named)
        if paths != locator.paths:
            checked = replace(checked, notices=(f"Looked at {', '.join(paths)}.", *checked.notices))
        if task.kind != "issue" or result.state == "done" or not options.does.uses_model:
            return _report(workspace, result, checked, fixes)
        edit = perform(replace(task, kind="edit"), options, ask)
        if edit.suggestions or not fixes:
            return edit
        # The model did no better, so what rules and search proved is still worth offering.
        why = (notice.replace("Not done", "No edit by the model", 1) for notice in edit.notices)
        checked = replace(checked, notices=(*checked.notices, *why))
        return replace(_report(workspace, result, checked, fixes), model_calls=edit.model_calls)


def _do_as_chosen(typed: str, options: Options, ask: Ask) -> Report:
    from vibebot.assistant.choose import choose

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


def _to_scan(task: Task, locator: Locator) -> list[str]:
    """Empty for the whole project, which is also where the cause of a named test's failure is."""
    if locator.paths or task.is_about_the_diff:
        return locator.paths
    inferred = [path for path in locator.files() if not is_test_code(path)]
    if task.kind == "issue":
        return inferred
    return [locator.one_file("Which file?", inferred)] if inferred or task.kind == "tidy" else []


def _options_for(task: Task, options: Options) -> Options:
    if task.kind in _WRITTEN_BY_A_MODEL and not options.does.uses_model:
        raise CannotRun(f"this task needs a model; leave out --{options.mode}")
    if task.kind in ("rename", "split", "package") and not options.does.runs_code:
        raise CannotRun(f"a {task.kind} is proven by running tests; leave out --scan-only")
    if task.kind == "tidy" and options.does.uses_model:
        return replace(options, mode="no-model")
    # As a dry run, a read-only task leaves the last review's suggestions there to be applied.
    return replace(options, dry_run=True) if task.kind in ("review", "question") else options


def _handler(task: Task) -> Callable[[Workspace, Gate, Task, Locator], TaskResult]:
    """Imported only now: a rename need not wait for the code that talks to a model."""
    module = import_module(f"{__package__}.{_MODULES.get(task.kind, task.kind)}")
    run: Callable[[Workspace, Gate, Task, Locator], TaskResult] = module.run
    return run


def _report(
    workspace: Workspace, result: TaskResult, checked: Checked, fixes: Sequence[Proven]
) -> Report:
    closed = replace(checked, notices=(*checked.notices, *result.closing))
    return replace(build_report(workspace, closed, fixes, result.answer), task=result.state)
