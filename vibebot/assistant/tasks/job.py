"""A task at work: the project, the code that it names, and the gate that its patch must pass."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from vibebot.assistant.tasks.locate import Ask, Locator
from vibebot.assistant.tasks.route import Task
from vibebot.checks import Checked
from vibebot.gate.patch import Patch, Proven, Refused
from vibebot.workspace import Workspace

if TYPE_CHECKING:
    from vibebot.gate.gate import Gate


class Job(Locator):
    """`checked` and `fixes` are what the report will show."""

    def __init__(self, workspace: Workspace, task: Task, ask: Ask) -> None:
        super().__init__(workspace, task.text, ask, task.quoted)
        self.task, self.checked = task, Checked(workspace.change)
        self.notices: list[str] = []
        self.fixes: Sequence[Proven] = ()

    @cached_property
    def gate(self) -> "Gate":
        """The gate, made on first use: it is slow to import, and a question needs none."""
        from vibebot.gate.gate import Gate

        gate = Gate(self.workspace, self.checked)
        self.fixes = gate.accepted
        return gate

    def submit(self, patch: Patch) -> None:
        if not (verdict := self.gate.submit(patch)).proof:
            raise Refused(verdict.reason)
