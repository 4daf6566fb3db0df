"""stdlib-shadowed: a new module that an import of the standard library's would now get."""

import posixpath
import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace

from vibebot.scan.finding import Finding
from vibebot.scan.index.exports import may_provide
from vibebot.scan.rule import Rule
from vibebot.scan.settings import ScanSettings
from vibebot.scan.source.change import Change
from vibebot.scan.source.codebase import Codebase

# Loaded before the search path is consulted, or rarely meant.
_OUT_OF_REACH = (*sys.builtin_module_names, "os", "abc", "io", "site", "stat", "codecs", "this")


def shadowing_modules(change: Change, paths: Sequence[str], _: ScanSettings) -> Iterator[Finding]:
    """Report each one: an error if a file needs the standard module, else a warning."""
    head = change.head
    for path in paths:
        folder, name = posixpath.split(path.removesuffix("/__init__.py").removesuffix(".py"))
        if change.old_path(path) == path or name not in sys.stdlib_module_names:
            continue
        if (
            name in _OUT_OF_REACH
            or head.own_roots(path)[0] != folder
            or head.resolve(name, path) != path
        ):
            continue
        message = f"This module hides the standard library's `{name}`"
        if need := next(_needs(head, path, name), None):
            yield STDLIB_SHADOWED.at(path, 1, 1, f"{message}, and {need}.", name)
        elif folder in head.roots:
            yield replace(STDLIB_SHADOWED.at(path, 1, 1, f"{message}.", name), severity="warning")


def _needs(codebase: Codebase, shadow: str, name: str) -> Iterator[str]:
    for path in codebase.mentioning([name]):
        source, imports = codebase.source(path), codebase.imports(path)
        if source is None or codebase.resolve(name, path) != shadow:
            continue
        used = [found.name for found in imports if found.module == name]
        inner = (found.module for found in imports if found.module.startswith(f"{name}."))
        if None in used:
            used += re.findall(rf"(?<![\w.]){name}\.(\w+)", source.text)
        for member in (*used, *(module.split(".")[1] for module in inner)):
            if member and member not in ("*", "py") and not may_provide(codebase, shadow, member):
                yield f"{path} needs its `{member}`"


STDLIB_SHADOWED = Rule(
    "stdlib-shadowed", noqa=("A005",), in_change=shadowing_modules, repair="none"
)
