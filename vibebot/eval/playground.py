"""A throwaway repository for one attempt at one case."""

from collections.abc import Mapping
from dataclasses import replace

from vibebot.git.repository import open_repository
from vibebot.git.target import UNCHANGED_DISK
from vibebot.model.trace import read_calls
from vibebot.report.types import Report
from vibebot.sample import create_repository
from vibebot.workspace import Options, open_workspace


class Playground:
    """`options` point a command at it: its files on disk against its one commit."""

    def __init__(self, options: Options, base: Mapping[str, str], edits: Mapping[str, str]) -> None:
        self.options = options
        self.root = options.cwd
        create_repository(self.root, base, edits)

    def write(self, files: Mapping[str, str]) -> None:
        for path, text in files.items():
            file = self.root / path
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text, encoding="utf-8", errors="replace")

    def apply(self, report: Report) -> None:
        """Apply the patches as they were printed, with nothing of the review's own state."""
        with open_repository(self.root) as repository:
            for suggestion in report.suggestions:
                repository.run("apply", "--whitespace=nowarn", stdin=suggestion.patch.encode())

    def passes(self, tests: Mapping[str, str]) -> bool:
        """Whether these test files pass on what is on disk. A model wrote it, so in the sandbox."""
        self.write(tests)
        options = replace(self.options, comparison=UNCHANGED_DISK, mode="no-model")
        with open_workspace(options) as workspace:
            return workspace.open_runner().trial(workspace.change.head, {}, list(tests)).passed

    def model_seconds(self) -> float:
        """The time that the model has taken so far."""
        record = self.options.record
        return sum(call.seconds for call in read_calls(record)) if record and record.exists() else 0
