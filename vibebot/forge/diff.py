"""The lines of a pull request on which a forge lets a comment sit."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

from vibebot.report.edits import HUNK, header_path
from vibebot.report.types import Finding


@dataclass(frozen=True, order=True)
class Anchor:
    """Lines `first` to `last` of the new file (RIGHT) or of the old one (LEFT)."""

    path: str
    first: int
    last: int
    side: Literal["LEFT", "RIGHT"] = "RIGHT"


@dataclass(frozen=True)
class ChangedFile:
    """GitHub gives no `patch` for a binary or a very large file."""

    filename: str
    patch: str = ""
    previous_filename: str = ""


def changed_files(diff: str) -> Iterator[ChangedFile]:
    """The files in the text of a git diff, but for those with no changed line."""
    for section in diff.split("\ndiff --git "):
        header, found, hunks = section.partition("\n@@ ")
        if found:
            old, new = (header_path(line[4:]) for line in header.split("\n")[-2:])
            yield ChangedFile(new or old, f"@@ {hunks}", old)


@dataclass(frozen=True)
class _Line:
    """Lines share a `run` if neither a removed line nor the end of a hunk lies between them."""

    text: str
    added: bool
    run: int


class Diff:
    def __init__(self, files: Iterable[ChangedFile]) -> None:
        self._right: dict[str, dict[int, _Line]] = {}
        self._left: dict[tuple[str, int], Anchor] = {}
        self._files = list(files)
        for file in self._files:
            self._read(file)

    def without(self, paths: Collection[str]) -> "Diff":
        return Diff(file for file in self._files if file.filename not in paths)

    def text(self, anchor: Anchor) -> tuple[str, ...] | None:
        """The anchored lines, or None if GitHub could not apply a suggestion to that range."""
        shown = self._shown(anchor.path)
        numbers = range(anchor.first, anchor.last + 1)
        if not numbers or any(number not in shown for number in numbers):
            return None
        if shown[anchor.first].run != shown[anchor.last].run:
            return None
        return tuple(shown[number].text for number in numbers)

    def guilty_line(self, finding: Finding) -> Anchor | None:
        """The finding's line if the diff wrote it; else its cause; else its line, if shown."""
        line = self._shown(finding.path).get(finding.line)
        own = Anchor(finding.path, finding.line, finding.line) if line else None
        cause = finding.cause
        if cause is None or (line and line.added):
            return own
        if cause.removed:
            return self._left.get((cause.path, cause.line), own)
        if cause.line in self._shown(cause.path):
            return Anchor(cause.path, cause.line, cause.line)
        return own

    def _shown(self, path: str) -> Mapping[int, _Line]:
        return self._right.get(path, {})

    def _read(self, file: ChangedFile) -> None:
        right = self._right[file.filename] = {}
        old = new = run = 0
        for text in file.patch.split("\n"):
            if hunk := HUNK.match(text):
                old, new, run = int(hunk[1]), int(hunk[3]), run + 1
            elif text.startswith("-"):
                for name in (file.previous_filename, file.filename):
                    self._left[name, old] = Anchor(file.filename, old, old, "LEFT")
                old, run = old + 1, run + 1
            elif text.startswith(("+", " ")):
                right[new] = _Line(text[1:] + "\n", text[0] == "+", run)
                old, new = old + (text[0] == " "), new + 1
            elif text.startswith("\\") and new - 1 in right and right[new - 1].run == run:
                last = right[new - 1]
                right[new - 1] = _Line(last.text.removesuffix("\n"), last.added, run)
