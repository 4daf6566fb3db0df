"""Point from a finding in an untouched file to the line of a manifest that brought it about."""

from collections.abc import Iterable
from dataclasses import replace

from vibebot.scan.finding import Cause, Finding
from vibebot.scan.source.change import Change


def with_manifest_cause(
    change: Change, found: Finding, files: Iterable[str], word: str, message: str
) -> Finding:
    """The cause is the first edited line of `files` that has `word`, or else the first of all."""
    causes = []
    for file in (file for file in files if file in change.changed):
        for hunk in change.hunks(file):
            side, numbers = (change.head, hunk.new) if hunk.new else (change.base, hunk.old)
            lines = side.text(file).lower().replace("_", "-").split("\n")
            for number in numbers:
                cause = Cause(file, number, message, removed=not hunk.new)
                if word in lines[number - 1]:
                    return replace(found, cause=cause)
                causes.append(cause)
    return replace(found, cause=causes[0]) if causes else found
