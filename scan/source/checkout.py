"""What lies on this machine and in no snapshot: environments, and files that git does not track."""

import os
import posixpath
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from vibebot.scan.source import discovery
from vibebot.scan.source.environment import Environment
from vibebot.scan.source.project import Project


class Checkout:
    """`top` is the working tree, if any. `python` is the interpreter that the user named."""

    def __init__(
        self,
        top: Path | None,
        python: str | None = None,
        is_untracked: Callable[[str], bool] = lambda path: False,
    ) -> None:
        self.top = top
        self._python = python
        self._is_untracked = is_untracked
        self._by_folder: dict[str, Environment | None] = {}
        self._by_interpreter: dict[Path, Environment] = {}

    def environment(self, project: Project, path: str) -> Environment | None:
        """The environment with a file's libraries, or None if none can be trusted to have them."""
        folder = posixpath.dirname(path)
        if folder in self._by_folder:
            return self._by_folder[folder]
        if folder in ("", project.root) or discovery.has_own(self.top, folder):
            found = next(self._environments(project, folder), None)
        else:
            found = self.environment(project, folder)
        return self._by_folder.setdefault(folder, found)

    def untracked_module(self, stems: Iterable[str]) -> str | None:
        """A module's file that was never added to git. `stems` are paths with no suffix."""
        paths = (stem + end for stem in stems for end in (".py", "/__init__.py"))
        on_disk = (path for path in paths if self.top and os.path.isfile(self.top / path))
        return next(filter(self._is_untracked, on_disk), None)

    def _environments(self, project: Project, folder: str) -> Iterator[Environment]:
        for found in self._interpreters(folder):
            if found.path not in self._by_interpreter:
                self._by_interpreter[found.path] = Environment(found.path, found.origin)
            environment = self._by_interpreter[found.path]
            is_ours = environment.is_virtual and environment.prefix == Path(sys.prefix)
            if is_ours and found.origin == "on PATH":
                continue
            if discovery.is_tool_environment(environment.prefix):
                continue
            if environment.site_packages and (not found.is_shared or _serves(environment, project)):
                yield environment

    def _interpreters(self, folder: str) -> Iterator[discovery.Interpreter]:
        if self._python:
            candidates = filter(None, [discovery.named_interpreter(self._python)])
        else:
            candidates = filter(None, discovery.interpreters(self.top, folder))
        for found in candidates:
            if self.top and found.path.parent.name == "shims":
                yield from discovery.pyenv_versions(self.top, folder)
            else:
                yield found


def _serves(environment: Environment, project: Project) -> bool:
    """Whether a Python that other projects may share has all that this one needs to run."""
    runtime = (found for found in project.dependencies if found.need == "runtime")
    needed = {found.name for found in runtime if found.name and not found.is_conditional}
    return bool(needed) and needed <= environment.distributions.keys()
