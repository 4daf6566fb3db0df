"""posix-only-import: a new import that fails on Windows, in a project that declares it."""

import ast
import re
from collections.abc import Iterator

from vibebot.scan.index.nodes import origin
from vibebot.scan.rules.slips.rewrites import Rewrite
from vibebot.scan.rules.slips.slip import Slip, slip_rule
from vibebot.scan.source.change import Change
from vibebot.scan.source.codebase import Codebase
from vibebot.scan.source.project import MANIFESTS
from vibebot.scan.source.text import Source

_POSIX_ONLY = ("fcntl", "grp", "posix", "pty", "pwd", "resource", "syslog", "termios", "tty")
_CLASSIFIER = re.compile(r"Operating System :: (Microsoft( :: Windows)?|OS Independent)")
_FOR_ONE_SYSTEM = re.compile(r"(?i)posix|unix|linux|darwin|mac|bsd")


def posix_only_import(change: Change, touched: list[Rewrite]) -> Iterator[Slip]:
    """Only in a file that loaded on Windows before: a new one may be meant for POSIX alone."""
    for rewrite in touched:
        path, old, new, _lines = rewrite.file
        if rewrite.name or not old.text or _FOR_ONE_SYSTEM.search(path) or any(_imports(old)):
            continue
        for name, node in _imports(new):
            if not change.head.resolve(name, path) and (claim := _claim(change.head, path)):
                message = (
                    f"Windows has no `{name}`, so this file no longer loads there, but {claim}."
                )
                yield Slip(path, node, name, message)


def _imports(source: Source) -> Iterator[tuple[str, ast.stmt]]:
    """Those that run whenever the file is loaded."""
    for node in source.tree.body if source.tree else ():
        names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        names += [origin(node)] if isinstance(node, ast.ImportFrom) else []
        yield from ((name, node) for name in names if name in _POSIX_ONLY)


def _claim(codebase: Codebase, path: str) -> str | None:
    """Where the project says that it runs on Windows."""
    project = codebase.project_of(path)
    for manifest in map(project.path, MANIFESTS):
        if found := _CLASSIFIER.search(codebase.text(manifest)):
            return f'{manifest} declares "{found[0]}"'
    return None


POSIX_ONLY_IMPORT = slip_rule("posix-only-import", posix_only_import)
