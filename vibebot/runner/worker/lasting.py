"""The state that outlives a test: what the project's modules hold, and the process's own."""

# vibebot: noqa: untested-module (it runs, and is tested, in a child process)

import functools
import os
import sys
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from types import FunctionType, ModuleType
from typing import Any

_DEPTH = 3
_MOST_ITEMS = 200
_PLAIN = (str, bytes, int, float, bool, type(None))
_SEQUENCES = (list, tuple, set, frozenset, deque)
_CACHED: Any = type(functools.lru_cache(len))


class LastingState:
    """Nothing is read through a property or `__getattr__`, so no code of the project runs."""

    def __init__(self, top: str) -> None:
        self._top = top
        self._modules_seen: set[str] = set()
        self._modules: dict[str, ModuleType] = {}
        self._first: dict[str, object] = {}

    def note_new_modules(self) -> None:
        if len(sys.modules) == len(self._modules_seen):
            return
        if not self._modules_seen:
            self._first.update(_of_process())
        loaded = dict(sys.modules)
        for name in loaded.keys() - self._modules_seen - self._modules.keys():
            file = _attributes(loaded[name]).get("__file__")
            if type(file) is str and file.startswith(self._top):
                self._modules[name] = loaded[name]
                self._first.update(_of_module(name, loaded[name]))
        self._modules_seen = set(loaded)

    def changed(self) -> "list[str]":
        """Dotted names whose values differ from when their module was first seen."""
        now = dict(_of_process()) if self._modules_seen else {}
        for name, module in self._modules.items():
            now.update(_of_module(name, module))
        names = now.keys() | self._first.keys()
        return sorted(name for name in names if now.get(name) != self._first.get(name))


def _of_process() -> "Iterator[tuple[str, object]]":
    variables = {name: value for name, value in os.environ.items() if name[:6] != "PYTEST"}
    yield from ((f"os.{name}.environ", value) for name, value in variables.items())
    yield "sys.path", tuple(sys.path)
    with suppress(OSError):
        yield "os.chdir", os.getcwd()


def _of_module(name: str, module: ModuleType) -> "Iterator[tuple[str, object]]":
    for key, value in list(_attributes(module).items()):
        if key[:2] != "__" and not issubclass(type(value), ModuleType):
            yield from _marks(f"{name}.{key}", value, name, _DEPTH)


def _marks(name: str, value: Any, home: str, depth: int) -> "Iterator[tuple[str, object]]":
    """For a value and the variables inside it, something that differs once they have changed."""
    kind = type(value)
    yield name, value.cache_info().currsize if kind is _CACHED else _mark(value, 2)
    inner: dict[str, Any] = {}
    if kind is FunctionType:
        yield name, (id(value), _mark(value.__defaults__, 2))
        for variable, cell in zip(value.__code__.co_freevars, value.__closure__ or ()):
            with suppress(ValueError):
                inner[variable] = cell.cell_contents
    elif kind in (classmethod, staticmethod, property):
        yield from _marks(name, value.fget if kind is property else value.__func__, home, depth)
    elif issubclass(kind, type) and _attributes(value).get("__module__") != home:
        return
    if depth and not issubclass(kind, ModuleType):
        for key, part in (*inner.items(), *list(_attributes(value).items())):
            if type(key) is str and key[:2] != "__":
                yield from _marks(f"{name}.{key}", part, home, depth - 1)


def _mark(value: Any, depth: int) -> object:
    kind = type(value)
    if kind in _PLAIN:
        return value if value == value else "nan"
    for container in (dict, *_SEQUENCES) if depth else ():
        if issubclass(kind, container):
            base: Any = container
            items = base.values(value) if container is dict else base.__iter__(value)
            first = list(islice(items, _MOST_ITEMS))
            return base.__len__(value), [_mark(item, depth - 1) for item in first]
    return id(value)


def _attributes(value: Any) -> Any:
    try:
        owner: Any = type if issubclass(type(value), type) else object
        if isinstance(getattr(type(value), "__dict__", {}).get("__dict__"), property):
            return {}
        return dict(owner.__getattribute__(value, "__dict__"))
    except Exception:
        return {}
