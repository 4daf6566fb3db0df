"""What every suite is made of. A suite is a function that returns its cases."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from vibebot.eval.playground import Playground


@dataclass(frozen=True)
class Score:
    """What one method made of a case. Each method is a row of the table.

    `reported` is the method's own claim of success; `right` is the hidden checks' judgement.
    """

    method: str
    reported: bool
    right: bool
    seconds: float
    calls: int = 0


@dataclass(frozen=True)
class Case:
    """`attempt` gets a fresh repository with `base` committed, and `edits` on disk over it."""

    name: str
    base: Mapping[str, str]
    edits: Mapping[str, str]
    attempt: Callable[[Playground], Sequence[Score]]
    needs_model: bool = False
