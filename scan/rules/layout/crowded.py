"""crowded-folder: a folder that has just gained too many modules."""

import posixpath
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from vibebot.scan.finding import Finding
from vibebot.scan.rule import Rule
from vibebot.scan.settings import ScanSettings
from vibebot.scan.source.change import Change
from vibebot.scan.source.codebase import is_test_code


def crowded_folders(
    change: Change, paths: Sequence[str], settings: ScanSettings
) -> Iterator[Finding]:
    """The fullest first, each at a module that the change put there."""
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
    """Tests, migrations and numbered scripts come in long flat lists by design."""
    *folders, name = path.removesuffix(".py").split("/")
    listed = is_test_code(path) or not {"migrations", "versions", "examples"}.isdisjoint(folders)
    return name.isidentifier() and not name.startswith("__") and not listed


CROWDED_FOLDER = Rule(
    "crowded-folder",
    "warning",
    in_change=crowded_folders,
    repair="none",
    advice="Gather related modules of {name} into a subpackage.",
    rank=2,
)
