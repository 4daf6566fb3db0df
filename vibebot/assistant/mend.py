"""Review the files in the workspace's scope, or take their errors up the repair ladder."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from vibebot.assistant.result import TaskResult
from vibebot.assistant.route import Task
from vibebot.checks import Checked, run_checks, run_scan
from vibebot.report.plain import count
from vibebot.review import MODES, repair
from vibebot.workspace import Workspace

if TYPE_CHECKING:
    from vibebot.gate.patch import Proven


def mend(workspace: Workspace, task: Task) -> tuple[TaskResult, Checked, Sequence["Proven"]]:
    if task.kind == "review":
        return TaskResult("done"), run_checks(workspace, workspace.change, [run_scan]), ()
    mode = MODES[workspace.options.mode]
    checked = run_checks(workspace, workspace.change, mode.checks)
    if not mode.repairers:
        return TaskResult("unconfirmed", "--scan-only tries no fix"), checked, ()
    checked, fixes = repair(workspace, checked, [r for r in mode.repairers if r != "split"])
    counted = (
        found for found in checked.findings if found.evidence or workspace.in_scope(found.path)
    )
    errors = {found.id for found in counted if found.severity == "error"}
    left = errors - {found for proven in fixes for found in proven.patch.fixes}
    return _result(len(errors), len(left)), checked, fixes


def _result(errors: int, left: int) -> TaskResult:
    if left:
        return TaskResult("not-done", f"no proven fix for {left} of {count(errors, 'error')}")
    if not errors:
        summary = "no error was found, so nothing was changed; a failing test would show a bug"
        return TaskResult("unconfirmed", summary)
    return TaskResult("done", f"a proven fix for {count(errors, 'error')}")
