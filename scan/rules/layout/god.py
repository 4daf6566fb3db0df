"""god-module: a module that has just grown past the limits."""

import re
from collections.abc import Iterator, Sequence

from vibebot.scan.finding import Finding
from vibebot.scan.rule import Rule
from vibebot.scan.settings import ScanSettings
from vibebot.scan.source.change import Change
from vibebot.scan.source.codebase import is_test_code
from vibebot.scan.source.text import Source

_DEFINITION = re.compile(r"\n(?:async def|def|class) +(\w+) *[(:\[]")
_GENERATED = re.compile(r"@generated|generated (by|from|with)|auto-?generated|do not edit", re.I)
_HEADER_LINES = 10


def god_modules(change: Change, paths: Sequence[str], settings: ScanSettings) -> Iterator[Finding]:
    """The longest first. One that was too large before stays silent, however much it grows."""
    sources = {path: source for path in paths if (source := change.head.source(path))}
    for path, source in sorted(sources.items(), key=lambda item: -len(item[1].lines)):
        if is_test_code(path) or not (excess := _excess(source, settings.of(path))):
            continue
        old = change.base.source(change.old_path(path) or "")
        if not (old and _excess(old, settings.of(path))):
            name = change.head.module_name(path)
            yield GOD_MODULE.at(path, 1, 1, f"{name} has {excess}.", name)


def is_generated(source: Source) -> bool:
    return any(map(_GENERATED.search, source.lines[:_HEADER_LINES]))


def _excess(source: Source, settings: ScanSettings) -> str:
    """What is too large, in words. A table or a single class offers nothing to split."""
    lines = len(source.lines) - (not source.lines[-1])
    definitions = len(set(_DEFINITION.findall("\n" + source.text)))
    if definitions < 2 or is_generated(source):
        return ""
    if lines > settings.max_module_lines:
        return f"{lines:,} lines; the limit is {settings.max_module_lines:,}"
    if definitions > settings.max_module_definitions:
        limit = settings.max_module_definitions
        return f"{definitions} functions and classes; the limit is {limit}"
    return ""


GOD_MODULE = Rule(
    "god-module",
    "warning",
    in_change=god_modules,
    repair="split",
    advice="Move one group of related definitions out of {path}.",
    rank=1,
)
