"""god-module and crowded-folder: a module or a folder that has just grown past the limits."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from vibebot.scan.finding import Finding
from vibebot.scan.rules.layout import CROWDED_FOLDER, GOD_MODULE
from vibebot.scan.settings import ScanSettings
from vibebot.scan.source.change import Change
from vibebot.scan.source.codebase import is_test_code
from vibebot.scan.source.text import Source

_DEFINITION = re.compile(r"\n(?:async def|def|class) +(\w+) *[(:\[]")
_GENERATED = r"(?i)@generated|generated (by|from|with)|auto-?generated|do not edit"
_HEADER_LINES = 10


def god_modules(change: Change, paths: Sequence[str], settings: ScanSettings) -> Iterator[Finding]:
    """Report modules past a limit, longest first, unless they were past one before."""
    sources = {path: source for path in paths if (source := change.head.source(path))}
    for path, source in sorted(sources.items(), key=lambda item: -len(item[1].lines)):
        if is_test_code(path) or not (excess := _excess(source, settings.of(path))):
            continue
        old = change.base.source(change.old_path(path) or "")
        if not (old and _excess(old, settings.of(path))):
            name = change.head.module_name(path)
            yield GOD_MODULE.at(path, 1, 1, f"{name} has {excess}.", name)


def is_generated(source: Source) -> bool:
    return any(re.search(_GENERATED, line) for line in source.lines[:_HEADER_LINES])


def _excess(source: Source, settings: ScanSettings) -> str:
    """What is too large, in words. A table or a single class offers nothing to split."""
    lines = len(source.lines) - (not source.lines[-1])
    definitions = len(set(_DEFINITION.findall("\n" + source.text)))
    is_large = lines > settings.max_module_lines or definitions > settings.max_module_definitions
    if definitions < 2 or not is_large or is_generated(source):
        return ""
    if lines > settings.max_module_lines:
        return f"{lines:,} lines; the limit is {settings.max_module_lines:,}"
    return f"{definitions} functions and classes; the limit is {settings.max_module_definitions}"


def crowded_folders(
    change: Change, paths: Sequence[str], settings: ScanSettings
) -> Iterator[Finding]:
    """Report folders past the limit, fullest first, each at a module that is new there."""
    arrivals: dict[str, list[str]] = {}
    for path in filter(_counts, paths):
        if change.old_path(path) != path:
            arrivals.setdefault(posixpath.dirname(path), []).append(path)
    for folder, count in _census(change.head.modules, arrivals, settings).most_common():
        limit = settings.of(f"{folder}/").max_folder_modules
        if count <= limit:
            continue
        moved = [old for path in arrivals[folder] if (old := change.old_path(path))]
        # If most of it came from elsewhere, the folder was renamed.
        homes = {folder, *map(posixpath.dirname, moved if 2 * len(moved) > count else ())}
        if max(_census(change.base.modules, homes, settings).values(), default=0) <= limit:
            name = f"{folder or '.'}/"
            message = f"{name} holds {count} modules; the limit is {limit}."
            yield CROWDED_FOLDER.at(arrivals[folder][-1], 1, 1, message, name)


def _census(modules: Sequence[str], folders: Iterable[str], settings: ScanSettings) -> Counter[str]:
    wanted = set(folders)
    inside = (path for path in modules if path.rpartition("/")[0] in wanted)
    return Counter(posixpath.dirname(p) for p in inside if _counts(p) and not settings.excluded(p))


def _counts(path: str) -> bool:
    """Whether a module counts: tests, migrations and numbered scripts are many by design."""
    *folders, name = path.removesuffix(".py").split("/")
    listed = is_test_code(path) or not {"migrations", "versions", "examples"}.isdisjoint(folders)
    return name.isidentifier() and not name.startswith("__") and not listed
