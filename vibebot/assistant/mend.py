"""Review the files in the workspace's scope, or take their errors up the repair ladder."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from vibebot.assistant.result import TaskResult
from vibebot.assistant.route import Task
from vibebot.checks import Checked, run_checks, run_scan
from vibebot.report.plain import count
from vibebot.review import checks_for, repair
from vibebot.scan.finding import Finding
from vibebot.scan.index.listings import Listing
from vibebot.workspace import Workspace

if TYPE_CHECKING:
    from vibebot.gate.patch import Proven


def mend(
    workspace: Workspace, task: Task, named: Sequence[Listing]
) -> tuple[TaskResult, Checked, Sequence["Proven"]]:
    """`named` are the definitions that the task asks to have fixed."""
    if task.kind == "review":
        checked = run_checks(workspace, workspace.change, [run_scan])
        unread = any(each.path == "." or workspace.in_scope(each.path) for each in checked.skipped)
        return TaskResult("unconfirmed" if unread else "done"), checked, ()
    mode = workspace.options.does
    checked = run_checks(workspace, workspace.change, checks_for(mode))
    if not mode.repairers:
        return TaskResult("unconfirmed", "--scan-only tries no fix"), checked, ()
    unwanted = ("split", "model") if task.kind == "issue" else ("split",)
    checked, fixes = repair(workspace, checked, [r for r in mode.repairers if r not in unwanted])
    counted = (
        found for found in checked.findings if found.evidence or workspace.in_scope(found.path)
    )
    errors = {found.id for found in counted if found.severity == "error"}
    fixed = {found for proven in fixes for found in proven.patch.fixes}
    meant = {found.id for found in checked.findings if _is_meant(found, task, named)}
    if task.kind == "issue":
        errors &= meant
    if left := len(errors - fixed):
        result = TaskResult(
            "not-done", f"no proven fix for {left} of {count(len(errors), 'error')}"
        )
    elif fixed & meant:
        what = count(len(errors), "error") if errors else count(len(fixed), "warning")
        if any(proven.proof.level == "scan" for proven in fixes):
            summary = f"a fix for {what}; the rescan is clean, but no test executes all of it"
            result = TaskResult("done", summary)
        else:
            result = TaskResult("done", f"a proven fix for {what}")
    elif fixes:
        result = TaskResult("unconfirmed", "what was fixed may not be what the task is about")
    elif task.kind == "issue":
        result = TaskResult("not-done", "no error was found, so this issue needs a model")
    else:
        summary = "no error was found, so nothing was changed; a failing test would show a bug"
        result = TaskResult("unconfirmed", summary)
    return result, checked, fixes


def _is_meant(found: Finding, task: Task, named: Sequence[Listing]) -> bool:
    """An issue has to tell of a failure, and to mention the name or the test at fault."""
    if task.kind == "issue":
        mentioned = set(re.findall(r"\w+", task.quoted)) & set(re.findall(r"\w+", found.name)[-1:])
        return bool(mentioned and re.search(r"(?i)error|fail|crash", task.quoted))
    inside = any(found.path == each.path and found.line in each.lines for each in named)
    return bool(inside or found.evidence or not named)
