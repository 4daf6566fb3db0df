"""How a task ends. Every word of it comes from the gate and the diff, none from the model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

State = Literal["done", "unconfirmed", "not-done"]

# Shows what would be written to a forge, and returns whether to go ahead.
Confirm = Callable[[str], bool]


@dataclass(frozen=True)
class TaskResult:
    """A task is unconfirmed if nothing failed, yet nothing shows that it did what was asked."""

    state: State
    summary: str = ""
    notices: Sequence[str] = ()
    answer: str = ""

    @property
    def closing(self) -> list[str]:
        label = self.state.replace("-", " ").capitalize()
        return [*self.notices, *([f"{label}: {self.summary.rstrip('.')}."] if self.summary else [])]


class NotDone(Exception):
    """The task was tried and given up, for the reason in the message."""
