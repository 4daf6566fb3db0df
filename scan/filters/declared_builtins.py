"""The names that a project has told its linters and type checkers are always there."""

import posixpath

from vibebot.scan.index.nodes import scope_names
from vibebot.scan.source.codebase import Codebase
from vibebot.scan.source.config import ini_list, lookup, read_ini, read_toml
from vibebot.scan.source.memo import remembered

_SETTINGS = {
    "pyproject.toml": (
        "tool.ruff.builtins",
        "tool.flake8.builtins",
        "tool.pylint.variables.additional-builtins",
    ),
    "ruff.toml": ("builtins",),
    ".ruff.toml": ("builtins",),
    ".flake8": ("flake8.builtins",),
    "setup.cfg": ("flake8.builtins",),
    "tox.ini": ("flake8.builtins",),
}
_STUBS = ("__builtins__.pyi", "typings/__builtins__.pyi")


@remembered
def declared_builtins(codebase: Codebase, folder: str) -> frozenset[str]:
    """The builtins that settings declare, in this folder or in any above it."""
    names = set(declared_builtins(codebase, posixpath.dirname(folder)) if folder else ())
    for file, settings in _SETTINGS.items():
        source = codebase.source(posixpath.join(folder, file))
        data = read_toml(source) if file.endswith(".toml") else read_ini(source)
        names.update(ini_list([lookup(data, keys) for keys in settings]))
    for file in _STUBS:
        stub = codebase.source(posixpath.join(folder, file))
        names.update(scope_names(stub.tree) if stub and stub.tree else ())
    return frozenset(names)
