"""Move one group of definitions out of a module."""

from vibebot.assistant.locate import Locator
from vibebot.assistant.result import NotDone, TaskResult
from vibebot.assistant.route import Task
from vibebot.errors import CannotRun
from vibebot.gate.gate import Gate
from vibebot.repair.split import split_module
from vibebot.workspace import Workspace


def run(workspace: Workspace, gate: Gate, task: Task, locator: Locator) -> TaskResult:
    named = locator.paths or locator.named_modules(
        [name for names in locator.names for name in names]
    )
    if not named and (found := locator.definitions()):
        raise CannotRun(f'only a module can be split; try "split {found[0].path}"')
    files = [path for path in named if path.endswith(".py")]
    path = locator.one_file("Which file should be split?", files)
    if reason := split_module(gate, path, workspace.open_model()):
        raise NotDone(reason)
    return TaskResult("done", f"{path} is split")
