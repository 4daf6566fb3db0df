"""What every suite is made of: cases, their scores, and a repository for each attempt."""

import tomllib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from importlib.resources import files
from typing import Any, TypeVar

from vibebot import schema
from vibebot.git.repository import open_repository
from vibebot.model.trace import read_calls
from vibebot.report.types import Report
from vibebot.sample import create_repository, write_files
from vibebot.workspace import Options, open_disk

T = TypeVar("T")


class Playground:
    """A throwaway repository. With `options`, a command compares its files with its one commit."""

    def __init__(self, options: Options, base: Mapping[str, str], edits: Mapping[str, str]) -> None:
        self.options, self.root = options, options.cwd
        create_repository(self.root, base, edits)

    def apply(self, report: Report) -> None:
        """Apply the patches as they were printed, with nothing of the review's own state."""
        with open_repository(self.root) as repository:
            for suggestion in report.suggestions:
                repository.run("apply", "--whitespace=nowarn", stdin=suggestion.patch.encode())

    def passes(self, tests: Mapping[str, str]) -> bool:
        """Write these test files, and return whether they pass in the sandbox."""
        write_files(self.root, tests)
        with open_disk(replace(self.options, mode="no-model")) as workspace:
            return workspace.open_runner().trial(workspace.change.head, {}, list(tests)).passed

    def model_seconds(self) -> float:
        """The time that the model has taken so far."""
        record = self.options.record
        return sum(call.seconds for call in read_calls(record)) if record and record.exists() else 0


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
class Exercise:
    """`attempt` gets a fresh repository with `base` committed, and `edits` on disk over it."""

    name: str
    base: Mapping[str, str]
    edits: Mapping[str, str]
    attempt: Callable[[Playground], Sequence[Score]]
    needs_model: bool = False


def bundled(kind: type[T], name: str) -> list[T]:
    """The cases in one of the files beside this one."""
    return [schema.load(kind, case, name) for case in table(name)["cases"]]


def table(name: str) -> dict[str, Any]:
    return tomllib.loads((files(__package__) / name).read_text(encoding="utf-8"))
