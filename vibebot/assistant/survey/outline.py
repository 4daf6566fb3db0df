"""An outline of a project's signatures, the most used first."""

import ast
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from vibebot.scan.index.import_graph import reverse
from vibebot.scan.index.listings import Listing, listings
from vibebot.scan.source.codebase import Codebase, is_test_code
from vibebot.workspace import Workspace

MAX_LINES = 120
_WIDTH = 120
_METHODS_SHOWN = 6
_CONSTRUCTORS = ("__init__", "__new__")
_DEFINED = re.compile(r"^(?:async +def|def|class) +(\w+)", re.MULTILINE)
_WORD = re.compile(r"\w+")


class _Entry(NamedTuple):
    path: str
    text: str
    uses: int
    owner: str


def surveyed(workspace: Workspace) -> list[str]:
    inside = filter(workspace.in_scope, workspace.change.head.modules)
    return [path for path in inside if not workspace.settings.excluded(path)]


def outline(codebase: Codebase, paths: Sequence[str], limit: int = MAX_LINES) -> list[str]:
    """The lines of the map. Tests count as users, but are listed only if `paths` has no source."""
    paths = [path for path in paths if not is_test_code(path)] or paths
    usage = _Usage(codebase)
    # By pattern, so that only the files which are shown need be parsed.
    names = ((path, name) for path in paths for name in _DEFINED.findall(codebase.text(path)))
    users = {(path, name): usage.users(path, name) for path, name in names}
    ranked = sorted(users, key=lambda each: (-len(users[each]), each[1].startswith("_")))
    entries = [e for each in ranked[:limit] for e in _entries(usage, *each, users[each])]
    files: dict[str, dict[str, list[str]]] = {}
    room = limit - 1
    for entry in sorted(entries, key=lambda entry: -entry.uses):
        room -= 1 if entry.path in files else 2
        if room < 0:
            break
        files.setdefault(entry.path, {}).setdefault(entry.owner, []).append(entry.text)
    lines = []
    for path, owners in files.items():
        lines += [path, *(text for texts in owners.values() for text in texts)]
    if hidden := len(users) - sum(map(len, files.values())):
        lines.append(f"and {hidden} more; --scope PATH shows those of one file or folder")
    return lines


class _Usage:
    """A file uses a name if it holds the word, and imports the module or a package that does."""

    def __init__(self, codebase: Codebase) -> None:
        self.codebase = codebase
        codebase.load(codebase.modules)
        self._importers = reverse(codebase.modules, codebase.dependencies)
        self._words: dict[str, set[str]] = {}

    def users(self, path: str, name: str) -> set[str]:
        found: set[str] = set()
        exporters = {path}
        while exporters:
            importers = {file for exporter in exporters for file in self._importers(exporter)}
            new = self.mentioning(importers - found, name)
            found |= new
            exporters = {file for file in new if file.endswith("__init__.py")}
        return found

    def mentioning(self, paths: set[str], word: str) -> set[str]:
        for path in paths - self._words.keys():
            self._words[path] = set(_WORD.findall(self.codebase.text(path)))
        return {path for path in paths if word in self._words[path]}


def _entries(usage: _Usage, path: str, name: str, users: set[str]) -> Iterator[_Entry]:
    """A top-level name, its constructor, then its most used public methods."""
    defined = listings(usage.codebase, path)
    members = [each for each in defined if each.owner == name]
    heads = [each for each in defined if each.name == name]
    heads += (each for each in members if each.word in _CONSTRUCTORS)
    yield from (_Entry(path, _line(each), len(users), name) for each in heads)
    fields = [each for each in members if isinstance(each.node, ast.AnnAssign)]
    if fields and not heads[1:]:  # They make the constructor of a dataclass, or the like.
        text = "; ".join(each.signature for each in fields)
        yield _Entry(path, _line(fields[0], text), len(users), name)
    methods = (
        _Entry(path, _line(each), len(usage.mentioning(users, each.word)), name)
        for each in members
        if each.is_function and not each.word.startswith("_")
    )
    yield from sorted(methods, key=lambda entry: -entry.uses)[:_METHODS_SHOWN]


def _line(found: Listing, code: str = "") -> str:
    """`  12: def total(prices)`, and for a method `    14: def add(self)`."""
    text = f"{'    ' if found.owner else '  '}{found.node.lineno}: {code or found.signature}"
    return text if len(text) <= _WIDTH else f"{text[: _WIDTH - 3]}..."
