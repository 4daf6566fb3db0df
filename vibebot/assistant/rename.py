"""Rename a definition, with its callers and tests."""

from vibebot.assistant.locate import Locator
from vibebot.assistant.result import NotDone, TaskResult
from vibebot.assistant.route import Task
from vibebot.errors import CannotRun
from vibebot.gate.gate import Gate
from vibebot.repair.rules.rename import rename_symbol
from vibebot.report.plain import count
from vibebot.workspace import Workspace


def run(workspace: Workspace, gate: Gate, task: Task, locator: Locator) -> TaskResult:
    found = locator.defining([task.old])
    if not found:
        raise locator.unknown(task.old)
    modules = locator.named_modules(task.place.split())
    found = [each for each in found if each.path in modules or each.owner == task.place] or found
    old = locator.one_definition(f"Which {task.old}?", found)
    if old.word == task.new:
        raise CannotRun(f"{old.name} already has that name; give a new one")
    workspace.progress(f"Renaming {old.name}")
    patch = rename_symbol(workspace.change.head, old.path, old.name, task.new, workspace.checker)
    if outside := [path for path in patch.files if not workspace.in_scope(path)]:
        raise CannotRun(f"{outside[0]} uses {old.word} but is outside --scope; widen the scope")
    verdict = gate.submit(patch)
    if not verdict.proof:
        raise NotDone(verdict.reason)
    return TaskResult("done", f"{old.name} is {task.new} in {count(len(patch.files), 'file')}")
