"""Read a patch, and the suggestions' stacked patches as edits to the reviewed commit."""

import codecs
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import groupby
from typing import NamedTuple

from vibebot.report.types import Suggestion

_HUNK = re.compile(r"@@ -(\d{1,9})(?:,(\d{1,9}))? \+(\d{1,9})(?:,(\d{1,9}))? @@")
_MORE_THAN_EDITS = re.compile(r"^(?![ +\\@-]|diff --git |index |$)|^(---|\+\+\+) /dev/null", re.M)


class PatchHunk(NamedTuple):
    """`old` and `new` number its first line. Each of the `lines` has its sign and its end."""

    old_path: str
    path: str
    old: int
    new: int
    lines: list[str]


@dataclass(frozen=True)
class Replacement:
    """Whole lines, read from a patch: `new` replaces `old`, which starts at `line`.

    Lines keep their ends. `owners` are the ids of the suggestions that made the edit.
    """

    path: str
    line: int
    old: tuple[str, ...]
    new: tuple[str, ...]
    owners: frozenset[str]

    @property
    def stop(self) -> int:
        return self.line + len(self.old)


@dataclass(frozen=True)
class Parsed:
    """Each edit's line counts the edits before it as made.

    `complete` is false if the patch also does something else, such as creating a file.
    """

    edits: tuple[Replacement, ...]
    complete: bool

    @property
    def paths(self) -> set[str]:
        return {edit.path for edit in self.edits}


def hunks(patch: str, old_path: str = "", path: str = "") -> Iterator[PatchHunk]:
    """Each hunk of a unified diff. Give the paths if it has no `---` and `+++` lines."""
    lines = iter(_lines(patch))
    for line in lines:
        if line.startswith("--- "):
            old_path = _header_path(line[4:])
        elif line.startswith("+++ "):
            path = _header_path(line[4:]) or old_path
        elif (start := _HUNK.match(line)) and path:
            old, old_size, new, new_size = (int(number or 1) for number in start.groups())
            body = list(_hunk_body(lines, old_size, new_size))
            yield PatchHunk(old_path, path, old, new + (new_size == 0), body)


def parse_patch(suggestion: Suggestion) -> Parsed:
    edits = tuple(edit for hunk in hunks(suggestion.patch) for edit in _runs(hunk, suggestion.id))
    return Parsed(edits, bool(edits) and not _MORE_THAN_EDITS.search(suggestion.patch))


def on_head(patches: Iterable[Parsed]) -> list[Replacement]:
    """Combine stacked `patches` into edits of the reviewed commit. Edits that touch become one."""
    files: dict[str, list[Replacement]] = {}
    for patch in patches:
        for edit in patch.edits:
            files[edit.path] = _stack(files.get(edit.path, []), edit)
    return [edit for edits in files.values() for edit in edits if edit.old != edit.new]


def _stack(earlier: list[Replacement], edit: Replacement) -> list[Replacement]:
    """Add `edit`, whose line is one of the file that `earlier` produced."""
    before, after = [], []
    touched: list[tuple[int, Replacement]] = []
    shift = 0
    for other in earlier:
        at = other.line + shift
        if at + len(other.new) < edit.line:
            before.append(other)
        elif at > edit.stop:
            after.append(other)
        else:
            touched.append((at, other))
        shift += len(other.new) - len(other.old)

    known = dict(enumerate(edit.old, edit.line))
    for at, other in touched:
        known.update(enumerate(other.new, at))
    first = min(known, default=edit.line)
    old = [known[number] for number in sorted(known)]
    new = old[: edit.line - first] + list(edit.new) + old[edit.stop - first :]
    for at, other in reversed(touched):
        old[at - first : at - first + len(other.new)] = other.old
    line = first - sum(len(other.new) - len(other.old) for other in before)
    owners = edit.owners.union(*(other.owners for _, other in touched))
    merged = replace(edit, line=line, old=tuple(old), new=tuple(new), owners=owners)
    return [*before, merged, *after]


def _lines(patch: str) -> list[str]:
    """Split at LF alone, as git does. The last line of a file that lacks its LF has none here."""
    lines: list[str] = []
    for line in patch.removesuffix("\n").split("\n"):
        if line.startswith("\\") and lines:
            lines[-1] = lines[-1].removesuffix("\n")
        else:
            lines.append(line + "\n")
    return lines


def _header_path(header: str) -> str:
    """The name in a `---` or `+++` line, which git quotes like a C string when it is unusual."""
    name = header.rstrip("\t\n")
    if name.startswith('"'):
        try:
            escaped = codecs.decode(name[1:-1].encode(), "unicode_escape")
            name = escaped.encode("latin-1").decode()
        except UnicodeError:
            return ""
    return name[2:] if name.startswith(("a/", "b/")) else ""


def _hunk_body(lines: Iterator[str], old_size: int, new_size: int) -> Iterator[str]:
    """A hunk's lines, counted by its sizes: a removed `-- x` looks just like a file's header."""
    while (old_size > 0 or new_size > 0) and (line := next(lines, None)) is not None:
        old_size -= line[:1] != "+"
        new_size -= line[:1] != "-"
        yield line


def _runs(hunk: PatchHunk, owner: str) -> Iterator[Replacement]:
    line = hunk.new
    for changed, group in groupby(hunk.lines, key=lambda text: text.startswith(("+", "-"))):
        texts = list(group)
        old = tuple(text[1:] for text in texts if text[:1] != "+")
        new = tuple(text[1:] for text in texts if text[:1] != "-")
        if changed:
            yield Replacement(hunk.path, line, old, new, frozenset([owner]))
        line += len(new)
