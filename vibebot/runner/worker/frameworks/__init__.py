"""Frameworks that can check themselves, each in a module of this package.

Such a module has:

- `owns(path, text)`: whether a file is the framework's business. vibebot asks this itself, of the
  changed files and of what they import, so the framework must not be imported at the top.
- `check(session)`: the `Flaw`s of one version of the project. It runs in the sandbox, once the
  changed modules are imported. Those that the base has too are dropped. Work that
  depends on what this version holds goes through `Session.decide`.
- Optionally `start()`, which runs before any import, and `COMPANIONS`, the words that mark the
  files which `Session.load_companions` is to import.
"""

from importlib import import_module
from types import ModuleType

NAMES = ("django", "sqlalchemy", "alembic", "pydantic", "fastapi", "click")


def framework(name: str) -> ModuleType:
    return import_module(f".{name}", __name__)
