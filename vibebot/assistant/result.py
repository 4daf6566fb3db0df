"""How a task ends. Every word of it comes from the gate and the diff, none from the model."""

from dataclasses import dataclass, replace
from typing import Literal

from vibebot.report.types import Report


@dataclass(frozen=True)
class TaskResult:
    """A task is unconfirmed if nothing failed, yet nothing shows that it did what was asked."""

    state: Literal["done", "unconfirmed", "not-done"]
    summary: str = ""
    answer: str = ""

    def closing(self, report: Report) -> Report:
        label = self.state.replace("-", " ").capitalize()
        last = [f"{label}: {self.summary.rstrip('.')}."] if self.summary else []
        return replace(
            report, notices=(*report.notices, *last), answer=self.answer, task=self.state
        )


class NotDone(Exception):
    """The task was tried and given up, for the reason in the message."""
