"""One version of the project while it is loaded: what a framework's check has to work with."""

# vibebot: noqa: untested-module (it runs, and is tested, in a child process)

import ast
import inspect
import os
import sys
import tokenize
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, cached_property
from importlib import import_module
from types import ModuleType
from typing import Any, Optional

from .clock import Clock
from .fairness import Wants, fault_of, frames_of
from .loads import LoadJob, LoadReply, LoadTarget, Place, Raised


class Session:
    """Helpers for checks. Paths start at the repository's top; `modules` are loaded targets."""

    def __init__(self, job: LoadJob) -> None:
        self.job, self.reply = job, LoadReply()
        self.modules: dict[str, ModuleType] = {}
        self.text, self.tree = cache(self._read), cache(self._parse)
        self.wants, self.clock = Wants(job.top), Clock(job.seconds)
        folders = (f"{job.top}/{each.folder}" for each in (*job.targets, *job.companions))
        sys.path += [f for f in dict.fromkeys(map(os.path.normpath, folders)) if f not in sys.path]

    def attempt(self, target: str, action: Callable[[], object]) -> bool:
        """Whether `action`, which imports code of the project, went well. If not, that is noted."""
        try:
            self.clock.check()
            action()
        except BaseException as error:
            frames = tuple(place for place, _ in frames_of(error, self.job.top))
            why = fault_of(error, self.job, self.wants, self.text)
            self.reply.raised += (Raised(target, self.describe(error), frames, why),)
            return False
        self.reply.loaded += (target,)
        return True

    def load(self, target: LoadTarget) -> None:
        """Import `target`, unless its file is already loaded under any name."""
        known = self.all_modules().get(target.path)
        name = known.__name__ if known else target.name
        is_loaded = self.attempt(target.path, lambda: import_module(name))
        if is_loaded and target in self.job.targets and self.path(sys.modules.get(name)):
            self.modules[target.path] = sys.modules[name]

    def load_companions(self, words: tuple[str, ...]) -> list[str]:
        """Import the files with one of a framework's `COMPANIONS`, and list those that failed."""
        wanted = [t for t in self.job.companions if any(w in self.text(t.path) for w in words)]
        for target in wanted:
            if target.path not in (*self.reply.loaded, *(r.target for r in self.reply.raised)):
                self.load(target)
        return [target.path for target in wanted if target.path not in self.reply.loaded]

    def decide(self, work: str, is_needed: object) -> bool:
        """Whether to do some costly `work`. The base does whatever the head did.

        If it did less, an old fault that only the head came upon would look new.
        """
        is_done = bool(is_needed) or work in self.job.decided
        self.reply.decided += (work,) * is_done
        return is_done

    def all_modules(self) -> dict[str, ModuleType]:
        """Every module of the project that is loaded by now."""
        plain = (module for module in list(sys.modules.values()) if type(module) is ModuleType)
        return {path: module for module in plain if (path := self.path(module))}

    def instances(self, kind: Any) -> Iterator[Any]:
        """The objects of a class that the job's targets hold in their variables."""
        values = {id(v): v for module in self.modules.values() for v in vars(module).values()}
        return (value for value in values.values() if issubclass(type(value), kind))

    def path(self, thing: Any) -> str:
        """The path of a file name, module, class or function; "" if it is not the project's."""
        if not isinstance(thing, (str, ModuleType)):
            thing = sys.modules.get(getattr(thing, "__module__", ""), "")
        file = thing if isinstance(thing, str) else vars(thing).get("__file__") or ""
        return file[len(self.job.top) + 1 :] if file.startswith(self.job.top + os.sep) else ""

    def place(self, thing: Any, *members: str) -> Place:
        """Where a class or function is defined, or the first of `members` that its body has."""
        path, line = self.path(thing), 1
        body = self.tree(path).body
        for names in (*zip(inspect.unwrap(thing).__qualname__.split(".")), members):
            found = next((s for name in names for s in body if _defined(s) == name), None)
            line, body = (found.lineno, getattr(found, "body", [])) if found else (line, body)
        return Place(path, line)

    def mentions(self, word: str) -> list[str]:
        """The project's Python files that have this text."""
        return [path for path in self.files if path.endswith(".py") and word in self.text(path)]

    @cached_property
    def files(self) -> list[str]:
        found = (os.path.join(at, name) for at, _, names in os.walk(self.job.top) for name in names)
        return sorted(self.path(file) for file in found if "__pycache__" not in file)

    def describe(self, error: BaseException) -> str:
        said = " ".join(str(error).strip().split("\n\n")[0].split())
        return f"{type(error).__name__}: {said}".replace(self.job.top + os.sep, "")[:400]

    def _read(self, path: str) -> str:
        with (
            suppress(OSError, SyntaxError, ValueError),
            tokenize.open(f"{self.job.top}/{path}") as f,
        ):
            return f.read()
        return ""

    def _parse(self, path: str) -> ast.Module:
        return ast.parse(self.text(path))


def _defined(statement: ast.stmt) -> Optional[str]:
    target = getattr(statement, "targets", [getattr(statement, "target", None)])[0]
    return getattr(statement, "name", None) or getattr(target, "id", None)
