"""The imports that run when a module is loaded.

Indentation decides, not a syntax tree: following a cycle can take hundreds of files.
"""

import re
from itertools import chain

from vibebot.scan.source.codebase import Codebase
from vibebot.scan.source.imports import Import
from vibebot.scan.source.text import Source

_RUNS = re.compile(r"(if|elif|else|try|except|finally|with|class|for|while|match|case)\b")
_NEVER = re.compile(r"(el)?if\b(?!\s+not\b).*(TYPE_CHECKING|\bMYPY\b|\bFalse:|__main__)")
_STATEMENT = re.compile(r"(from|import)\b")


def eager_imports(codebase: Codebase, path: str) -> list[Import]:
    """A file's imports, less those in functions, under `TYPE_CHECKING` or `__main__`."""
    source = codebase.source(path)
    return [found for found in codebase.imports(path) if source and _is_eager(source, found.line)]


def loaded_files(codebase: Codebase, path: str, found: Import) -> list[str]:
    """The project's files that an import in `path` waits for, outermost package first.

    The packages around `path` are loading already, so they count only when named outright.
    """
    joint = "" if found.module.endswith(".") else "."
    submodule = found.name and codebase.resolve(f"{found.module}{joint}{found.name}", path)
    target = submodule or codebase.resolve(found.module, path)
    if target is None or target == path:
        return []
    folders = (target[: slash.end()] for slash in re.finditer("/", target))
    packages = (f"{folder}__init__.py" for folder in folders if not path.startswith(folder))
    return [*(p for p in packages if p != target and p in codebase.snapshot.files), target]


def _is_eager(source: Source, line: int) -> bool:
    text = source.line(line).lstrip()
    inline = [] if _STATEMENT.match(text) else [text]
    headers = chain(inline, source.headers(line, ")]"))
    return all(_RUNS.match(header) and not _NEVER.match(header) for header in headers)
