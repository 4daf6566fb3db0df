"""Keep on disk the part of a snapshot that ty needs, rewriting only what differs from last time."""

import os
import posixpath
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from vibebot.scan.index.import_graph import walk
from vibebot.scan.source.codebase import Codebase

# A further root, where each package whose folder has another name stands under its own.
RENAMED = "-renamed"
# What would let the code under review switch ty off or configure it. The length stays the same.
_DIRECTIVE = re.compile(r"#( *)(?:ty(?= *:)|//(?=/ script))")
_ANY_NAME = "def __getattr__(name): ...\n"


class Export:
    """A folder for ty. `paths` maps its names to the project's. `hidden` texts are left out."""

    def __init__(self, folder: Path, hidden: set[str]) -> None:
        self.folder = folder
        self.paths: dict[str, str] = {}
        self.texts: dict[str, str] = {}
        self._hidden = hidden
        self._codebase: Codebase | None = None
        self._followed: set[str] = set()
        self._writes = 0

    def show(self, codebase: Codebase, paths: Iterable[str]) -> dict[str, str | None]:
        """Add these files and what they import. Returns each new text, or None for a deletion."""
        wanted: dict[str, str | None] = {}
        if codebase is not self._codebase:
            wanted = self._switch(codebase)
        starts = set(paths)

        def edges(path: str) -> frozenset[str]:
            follow = codebase.dependencies if path in starts else codebase.outer_dependencies
            return follow(path) - self._followed

        for path in walk(codebase, [*starts, *map(self.paths.__getitem__, wanted)], edges):
            self._followed.add(path)
            wanted |= dict.fromkeys(self._names(codebase, path), self._text(codebase, path))
            # ty would take the folder of a package with no `__init__.py` for one of scripts.
            for package in _packages(codebase, path):
                for name in self._names(codebase, package):
                    wanted.setdefault(name, self.texts.get(name, ""))
        stale = {name: text for name, text in wanted.items() if self.texts.get(name) != text}
        for name, text in stale.items():
            self._write(name, text)
        return stale

    def _switch(self, codebase: Codebase) -> dict[str, str | None]:
        """What is on disk, as another version has it."""
        old, self._codebase = self._codebase, codebase
        was, now = old.snapshot.files if old else {}, codebase.snapshot.files
        differing = {p for p in self.paths.values() if was.get(p) != now.get(p)}
        self._followed = self._followed - differing if was.keys() == now.keys() else set()
        return {n: self._text(codebase, p) for n, p in self.paths.items() if p in differing}

    def _names(self, codebase: Codebase, path: str) -> list[str]:
        names = [exported_name(path)]
        for package, folder in codebase.renamed_packages.items():
            if package.isidentifier() and path.startswith(f"{folder}/"):
                names.append(f"{RENAMED}/{package}{names[0].removeprefix(folder)}")
        self.paths |= dict.fromkeys(names, path)
        return names

    def _text(self, codebase: Codebase, path: str) -> str | None:
        if path not in codebase.snapshot.files:
            return None
        source = codebase.source(path)
        is_shown = source is not None and source.text not in self._hidden
        return _DIRECTIVE.sub(r"#\1--", codebase.text(path)) if is_shown else _ANY_NAME

    def _write(self, name: str, text: str | None) -> None:
        file = f"{self.folder}/{name}"
        if text is None:
            del self.texts[name]
            os.unlink(file)
            with suppress(OSError):  # An empty folder would pass for a namespace package.
                os.removedirs(os.path.dirname(file))
            return
        os.makedirs(os.path.dirname(file), exist_ok=True)
        with open(file, "wb") as stream:
            stream.write(text.encode(errors="replace"))
        self.texts[name] = text
        self._writes += 1
        os.utime(file, (10**9 + 2 * self._writes,) * 2)  # ty goes by the time, which is coarse.


def exported_name(path: str) -> str:
    """A file's name on disk for ty: UTF-8, on one line, and with "-" before a stub's."""
    folder, name = posixpath.split(path.encode(errors="replace").decode().replace("\n", "?"))
    name = f"-{name}" if name.endswith(".pyi") else name.removesuffix(".py") + ".py"
    return posixpath.join(folder, name if path.endswith((".py", ".pyi")) else f"-{name}")


def _packages(codebase: Codebase, path: str) -> Iterator[str]:
    inits = (f"{path[: slash.start()]}/__init__.py" for slash in re.finditer("/", path))
    return filter(codebase.snapshot.files.__contains__, inits)
