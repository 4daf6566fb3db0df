"""Make imports come from the copy, however the project is installed, and see where they did."""

# vibebot: noqa: untested-module (it runs, and is tested, in a child process)

import os
import site
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.util import spec_from_file_location
from types import ModuleType
from typing import Optional

from .bytecode import borrow
from .wire import Setup


class _NeedsProject(BaseException):
    """Not an ImportError, which a library would take for an absent optional dependency."""


class _KeepOut:
    def __init__(self, names: Sequence[str]) -> None:
        self._names = frozenset(names)

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if name in self._names:
            raise _NeedsProject


class _Redirect:
    """An import finder that swaps modules found in the user's checkout for the copy's."""

    def __init__(self, setup: Setup) -> None:
        self._setup = setup

    def find_spec(
        self, name: str, path: Optional[Sequence[str]] = None, target: Optional[ModuleType] = None
    ) -> Optional[ModuleSpec]:
        later = sys.meta_path[sys.meta_path.index(self) + 1 :]
        specs = (f.find_spec(name, path, target) for f in later if hasattr(f, "find_spec"))
        spec = next(filter(None, specs), None)
        if spec is None or not spec.has_location or not spec.origin:
            return spec
        moved = _in_copy(spec.origin, self._setup)
        borrow(moved, self._setup)
        if moved == spec.origin:
            return spec
        if not os.path.exists(moved):
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)
        return spec_from_file_location(name, moved)


def preload(setup: Setup) -> None:
    """Import libraries ahead of the forks, but none that would bring in the project's code."""
    for name, module in list(sys.modules.items()):
        if name.partition(".")[0] in setup.names and not _is_stdlib(module):
            del sys.modules[name]  # A `.pth` file imported it at start-up.
    finder = _KeepOut(setup.names)
    sys.meta_path.insert(0, finder)
    for name in setup.preload:
        before = set(sys.modules)
        try:
            import_module(name)
        except BaseException:
            for partial in set(sys.modules) - before:
                if not _is_stdlib(sys.modules[partial]):
                    del sys.modules[partial]
    sys.meta_path.remove(finder)


def prefer_copy(setup: Setup, home: str) -> None:
    """Put the copy's roots on `sys.path`. Those under `home` come first, as names may clash."""
    ordered = sorted(setup.roots, key=lambda root: not f"{root}/".startswith(home and f"{home}/"))
    roots = [os.path.normpath(os.path.join(setup.copy, root)) for root in ordered]
    entries = [_in_copy(entry, setup) for entry in sys.path]
    installed = next((n for n, entry in enumerate(entries) if _is_site(entry)), len(entries))
    sys.path[:] = [os.getcwd(), *entries[:installed], *roots, *entries[installed:]]
    sys.meta_path.insert(0, _Redirect(setup))
    moved = [entry for entry in entries if entry.startswith(setup.copy + os.sep)]
    passed = filter(None, [os.environ.get("PYTHONPATH")])
    os.environ["PYTHONPATH"] = os.pathsep.join([*roots, *moved, *passed])


def outside(setup: Setup) -> dict[str, str]:
    """The file of each loaded module that is neither the copy's nor this worker's own."""
    modules = list(sys.modules.items())
    files = {name: _file(module) for name, module in modules if not name.startswith("_vibebot")}
    return {name: file for name, file in files.items() if not file.startswith(setup.copy + os.sep)}


def is_users(path: str, setup: Setup) -> bool:
    """Whether `path` is source in the user's checkout, and no part of an environment there."""
    if not setup.checkout or not f"{path}/".startswith(f"{setup.checkout}/"):
        return False
    ours = (*setup.writable, os.path.dirname(__file__), sys.prefix, sys.base_prefix)
    inner = tuple(f"{folder}/" for folder in ours if folder.startswith(f"{setup.checkout}/"))
    return not f"{path}/".startswith(inner) and not _is_site(path)


def _in_copy(path: str, setup: Setup) -> str:
    if path.startswith((setup.copy, os.path.dirname(os.__file__))) or _is_site(path):
        return path
    real = os.path.realpath(path)
    return setup.copy + real[len(setup.checkout) :] if is_users(real, setup) else path


def _is_site(path: str) -> bool:
    return "site-packages" in path or "dist-packages" in path or path == site.USER_SITE


def _is_stdlib(module: ModuleType) -> bool:
    file = _file(module)
    in_library = file.startswith(os.path.dirname(os.__file__)) and not _is_site(file)
    return in_library or getattr(module, "__name__", "") in sys.builtin_module_names


def _file(module: ModuleType) -> str:
    """A module's file or "", read without `getattr`, which would wake a lazily loaded module."""
    try:
        file = object.__getattribute__(module, "__dict__").get("__file__")
    except AttributeError:
        return ""
    return file if isinstance(file, str) else ""
