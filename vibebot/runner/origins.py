"""Where the project's modules should be imported from, and whether they were."""

import posixpath
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from vibebot.scan.source.change import Change
from vibebot.scan.source.codebase import is_test_code


def import_roots(change: Change) -> tuple[str, ...]:
    """The folders to put on `sys.path`: the usual ones, and the one above each changed package."""
    roots = {*change.head.roots, *change.base.roots}
    for path in (path for path in change.changed if path.endswith(".py")):
        folder = posixpath.dirname(path)
        while folder and f"{folder}/__init__.py" in change.head.snapshot.files:
            folder = posixpath.dirname(folder)
            if f"{folder}/__init__.py" not in change.head.snapshot.files:
                roots.add(folder)
    usable = (root for root in roots if not is_test_code(f"{root}/"))
    return tuple(sorted(usable, key=lambda root: (root.count("/"), root)))


def top_level_names(change: Change, roots: tuple[str, ...]) -> tuple[str, ...]:
    modules = {*change.head.modules, *change.base.modules}
    prefixes = [f"{root}/" if root else "" for root in roots]
    inside = (path[len(p) :] for p in prefixes for path in modules if path.startswith(p))
    return tuple(sorted({path.partition("/")[0].removesuffix(".py") for path in inside}))


def foreign_module(outside: Mapping[str, str], change: Change, roots: tuple[str, ...]) -> str:
    """A message if one of the `outside` modules should have come from the copy, or else ""."""
    edited = {posixpath.basename(path): old for path, old in change.changed.items() if old}
    for name, file in outside.items():
        if name.partition(".")[0] in sys.stdlib_module_names or not file.endswith(".py"):
            continue
        stem = name.replace(".", "/")
        own = [end for end in (f"{stem}.py", f"{stem}/__init__.py") if file.endswith(end)]
        places = (posixpath.join(root, end) for root in roots for end in own)
        old = edited.get(posixpath.basename(file))
        if (
            not name
            or any(place in change.head.snapshot.files for place in places)
            or (old and _same_content(file, old, change))
        ):
            return f"the tests imported {file}, and not the code under review"
    return ""


def _same_content(file: str, old_path: str, change: Change) -> bool:
    """Whether `file` equals the base's `old_path`, and so is an installed copy of old code."""
    source = change.base.source(old_path)
    with suppress(OSError):
        if source and source.text.strip() and Path(file).stat().st_size == len(source.data):
            return Path(file).read_bytes() == source.data
    return False
