"""A narrow change to a file's text, which leaves everything around it as it was."""

from collections.abc import Iterable
from itertools import groupby
from typing import NamedTuple

from vibebot.scan.source.codebase import Codebase


class Edit(NamedTuple):
    """Puts `text` in place of `Source.text[start:end]` of the file at `path`."""

    path: str
    start: int
    end: int
    text: str


def edited_text(text: str, edits: Iterable[Edit]) -> str:
    """One file's `text` after `edits`. An edit that is given twice is made once."""
    pieces, done = [], 0
    for edit in sorted(set(edits)):
        pieces += [text[done : edit.start], edit.text]
        done = max(done, edit.end)
    return "".join(pieces) + text[done:]


def edited_files(codebase: Codebase, edits: Iterable[Edit]) -> dict[str, bytes]:
    """The content of each file that changes. Raises UnicodeEncodeError as `Source.encode` does."""
    files: dict[str, bytes] = {}
    for path, own in groupby(sorted(edits), key=lambda edit: edit.path):
        source = codebase.source(path)
        if source and (text := edited_text(source.text, own)) != source.text:
            files[path] = source.encode(text)
    return files
