"""The state that outlives a test: in the project's modules, their libraries and the process."""

# vibebot: noqa: untested-module (it runs, and is tested, in a child process)

import functools
import logging
import os
import sys
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from decimal import getcontext
from itertools import islice
from locale import LC_ALL, setlocale
from types import FunctionType, MemberDescriptorType, MethodType, ModuleType
from typing import Any

_DEPTH = 3
_MOST_ITEMS = 200
# By `id`, since a metaclass may define what is equal.
_PLAIN = frozenset(map(id, (str, bytes, int, float, bool, type(None))))
_CONTAINERS = (dict, list, tuple, set, deque)
_CACHED: Any = type(functools.lru_cache(len))


class LastingState:
    """Nothing is read through a property or `__getattr__`, so no code of the project runs."""

    def __init__(self, top: str) -> None:
        self._top = top
        self._modules_seen: set[str] = set()
        self._modules: dict[str, ModuleType] = {}
        self._libraries: dict[str, ModuleType] = {}
        self._first: dict[str, object] = {}

    def note_new_modules(self) -> None:
        if len(sys.modules) == len(self._modules_seen):
            return
        if not self._modules_seen:
            self._first.update(_of_process())
        loaded, known = dict(sys.modules), set(self._modules)
        for name in loaded.keys() - self._modules_seen - known:
            file = _attributes(loaded[name]).get("__file__")
            if type(file) is str and file.startswith(self._top):
                self._modules[name] = loaded[name]
        for name in self._modules.keys() - known:
            self._first.update(self._of_module(name))
            for value in _attributes(self._modules[name]).values():
                library = _attributes(value).get("__name__") if type(value) is ModuleType else None
                if library and not (
                    library in self._modules or library in self._libraries or value is sys
                ):
                    self._libraries[library] = value
                    self._first.update(self._of_library(library))
        self._modules_seen = set(loaded)

    def changed(self) -> "list[str]":
        """Dotted names whose values differ from when their module was first seen."""
        now = dict(_of_process()) if self._modules_seen else {}
        for name in self._modules:
            now.update(self._of_module(name))
        for name in self._libraries:
            now.update(self._of_library(name))
        names = now.keys() | self._first.keys()
        changed = {name for name in names if now.get(name) != self._first.get(name)}
        # The variable that holds a new object stands for all of the object's attributes.
        inside_new = {n for n in changed - self._first.keys() if n.rpartition(".")[0] in changed}
        return sorted(changed - inside_new)

    def _of_module(self, module: str) -> "Iterator[tuple[str, object]]":
        for key, value in _attributes(self._modules[module]).items():
            if str(key)[:2] != "__" and not self._belongs_elsewhere(value, module):
                yield from self._marks(f"{module}.{key}", value, _DEPTH)

    def _of_library(self, module: str) -> "Iterator[tuple[str, object]]":
        """Only its public variables: the others are mostly caches."""
        for key, value in _attributes(self._libraries[module]).items():
            if str(key)[:1] != "_" and type(value) not in (ModuleType, _CACHED):
                yield f"{module}.{key}", _mark(value, 1)

    def _belongs_elsewhere(self, value: Any, module: str) -> bool:
        """As a module does, an imported class, or the cached function of a library."""
        kind = type(value)
        if kind is _CACHED:
            return value.__module__ not in self._modules
        return issubclass(kind, ModuleType) or (issubclass(kind, type) and _home(value) != module)

    def _marks(self, name: str, value: Any, depth: int) -> "Iterator[tuple[str, object]]":
        """Those of a value and of the variables inside it."""
        kind = type(value)
        if kind is property or kind is classmethod or kind is staticmethod:
            value = value.fget if kind is property else value.__func__
        yield name, _mark(value, 2)
        if depth and id(kind) not in _PLAIN:
            for key, part in self._inside(value, is_global=depth == _DEPTH):
                if type(key) is str and key[:2] != "__":
                    yield from self._marks(f"{name}.{key}", part, depth - 1)

    def _inside(self, value: Any, is_global: bool) -> "Iterator[tuple[str, object]]":
        """A class, or a library's object, is looked into only where a module holds it."""
        kind = type(value)
        if kind is MethodType:
            yield "self", value.__self__
        elif kind is FunctionType:
            yield from (*_cells(value), *_attributes(value).items())
        elif _home(kind) in self._modules and not issubclass(kind, type):
            yield from (*_attributes(value).items(), *_slots(value))
        elif is_global:
            yield from _attributes(value).items()
        for number, item in enumerate(_items(value)[1]):
            if _home(type(item)) in self._modules:
                yield str(number), item


def _of_process() -> "Iterator[tuple[str, object]]":
    variables = {name: value for name, value in os.environ.items() if name[:6] != "PYTEST"}
    yield from ((f"os.{name}.environ", value) for name, value in variables.items())
    yield "sys.path", tuple(sys.path)
    # Each is named after the function that sets it, which is what an edited function would call.
    yield "process.sys.setrecursionlimit", sys.getrecursionlimit()
    yield "process.decimal.getcontext", (getcontext().prec, getcontext().rounding)
    yield "process.locale.setlocale", setlocale(LC_ALL)
    yield "process.logging.disable", logging.root.manager.disable
    yield "process.logging.setLevel", logging.root.level
    with suppress(OSError):
        yield "process.os.chdir", os.getcwd()


def _mark(value: Any, depth: int) -> object:
    """Something that differs once the value, or what it contains, has changed."""
    kind = type(value)
    if id(kind) in _PLAIN:
        return value if value == value else "nan"
    if kind is _CACHED:
        return value.cache_info().currsize
    if kind is FunctionType:
        return id(value), _mark(value.__defaults__, depth)
    size, items = _items(value) if depth else (-1, [])
    return (size, [_mark(item, depth - 1) for item in items]) if size >= 0 else id(value)


def _items(value: Any) -> "tuple[int, list[object]]":
    """A container's size and first items. The size of anything else is -1."""
    base: Any = next((kind for kind in _CONTAINERS if issubclass(type(value), kind)), None)
    if base is None:
        return -1, []
    items = base.values(value) if base is dict else base.__iter__(value)
    with suppress(RuntimeError):  # A thread is changing it.
        return base.__len__(value), list(islice(items, _MOST_ITEMS))
    return -1, []


def _cells(function: FunctionType) -> "Iterator[tuple[str, object]]":
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or ()):
        with suppress(ValueError):
            yield name, cell.cell_contents


def _slots(value: Any) -> "Iterator[tuple[str, object]]":
    for owner in type.__getattribute__(type(value), "__mro__"):
        for name, slot in _attributes(owner).items():
            if type(slot) is MemberDescriptorType:
                with suppress(AttributeError):
                    yield name, slot.__get__(value)


def _home(kind: type) -> str:
    """The name of a class's module."""
    with suppress(AttributeError):
        name = type.__dict__["__module__"].__get__(kind)
        return name if type(name) is str else ""
    return ""


def _attributes(value: Any) -> Any:
    try:
        owner: Any = type if issubclass(type(value), type) else object
        if isinstance(vars(type(value)).get("__dict__"), property):  # a proxy
            return {}
        return dict(owner.__getattribute__(value, "__dict__"))
    except Exception:
        return {}
