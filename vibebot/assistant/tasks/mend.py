"""Review the files that a task names, or take their errors up the repair ladder."""

import re
from collections.abc import Sequence
from dataclasses import replace

from vibebot.assistant.result import TaskResult
from vibebot.assistant.tasks.job import Job
from vibebot.assistant.tasks.route import Task
from vibebot.checks import run_checks, run_scan
from vibebot.report.plain import count
from vibebot.scan.finding import Finding
from vibebot.scan.index.listings import Listing
from vibebot.scan.source.codebase import is_test_code


def run(job: Job) -> TaskResult:
    workspace, task = job.workspace, job.task
    named = job.definitions() if task.kind == "fix" else []
    _narrow(job)
    if task.kind == "review":
        job.checked = run_checks(workspace, workspace.change, [run_scan])
        unread = any(s.path == "." or workspace.in_scope(s.path) for s in job.checked.skipped)
        return TaskResult("unconfirmed" if unread else "done")
    from vibebot.review import checks_for, repair

    mode = workspace.options.does
    job.checked = run_checks(workspace, workspace.change, checks_for(mode))
    if not mode.repairers:
        return TaskResult("unconfirmed", "--scan-only tries no fix")
    unwanted = ("split", "model") if task.kind == "issue" else ("split",)
    repairers = [each for each in mode.repairers if each not in unwanted]
    job.checked, job.fixes = repair(workspace, job.checked, repairers)
    return _result(job, {f.id for f in job.checked.findings if _is_meant(f, task, named)})


def _narrow(job: Job) -> None:
    """Set the scope to the files that the task names. Naming only a test leaves it open."""
    workspace, paths = job.workspace, job.paths
    if not (paths or job.task.is_about_the_diff):
        paths = [path for path in job.files() if not is_test_code(path)]
        if job.task.kind != "issue" and (paths or job.task.kind == "tidy"):
            paths = [job.one_file("Which file?", paths)]
        job.notices += [f"Looked at {', '.join(paths)}."] if paths else []
    workspace.scope = frozenset(paths) or workspace.scope
    if paths and not job.task.is_about_the_diff:  # Every file counts as new.
        inside = dict.fromkeys(filter(workspace.in_scope, workspace.change.changed))
        workspace.change = replace(workspace.change, changed=inside)


def _result(job: Job, meant: set[str]) -> TaskResult:
    """`meant` has the ids of the findings that the task is about."""
    is_issue = job.task.kind == "issue"
    counted = (f for f in job.checked.findings if f.evidence or job.workspace.in_scope(f.path))
    errors = {f.id for f in counted if f.severity == "error" and (f.id in meant or not is_issue)}
    fixed = {found for proven in job.fixes for found in proven.patch.fixes}
    if left := len(errors - fixed):
        return TaskResult("not-done", f"no proven fix for {left} of {count(len(errors), 'error')}")
    if fixed & meant:
        what = count(len(errors), "error") if errors else count(len(fixed), "warning")
        untested = f"a fix for {what}; the rescan is clean, but no test executes all of it"
        is_tested = all(proven.proof.level != "scan" for proven in job.fixes)
        return TaskResult("done", f"a proven fix for {what}" if is_tested else untested)
    if job.fixes:
        return TaskResult("unconfirmed", "what was fixed may not be what the task is about")
    if is_issue:
        return TaskResult("not-done", "no error was found, so this issue needs a model")
    summary = "no error was found, so nothing was changed; a failing test would show a bug"
    return TaskResult("unconfirmed", summary)


def _is_meant(found: Finding, task: Task, named: Sequence[Listing]) -> bool:
    """Whether the task is about this finding. An issue must name it, and speak of a failure."""
    if task.kind == "issue":
        mentioned = set(re.findall(r"\w+", task.quoted)) & set(re.findall(r"\w+", found.name)[-1:])
        return bool(mentioned and re.search(r"(?i)error|fail|crash", task.quoted))
    inside = any(found.path == each.path and found.line in each.lines for each in named)
    return bool(inside or found.evidence or not named)
