"""Which files use a file: by import, by a name in a string, or by loading it at run time."""

import posixpath
import re
from collections.abc import Collection, Iterator
from functools import cache, cached_property

from vibebot.runner.pytest_config import folders_above
from vibebot.scan.source.codebase import Codebase

_QUOTED = re.compile(r"""(?:["'/]|-m )(\.?[A-Za-z_][\w.-]*)(?=["':])|-m ([\w.]+)""")
_LOADERS = ("import_module", "__import__", "pkgutil", "spec_from_file_location", "runpy")
_OWN_PLACE = re.compile(r"__(name|package|path|file)__")


class Reach:
    def __init__(self, codebase: Codebase) -> None:
        self._codebase = codebase
        self._named_in = cache(self._names)

    def users(self, paths: Collection[str]) -> dict[str, str]:
        """Each file that uses one of `paths`, with which one."""
        wanted = {path for path in paths if path.endswith(".py")}
        aliases = {alias: path for path in sorted(paths) for alias in self._aliases(path)}
        found = {}
        words = {alias.removesuffix(".py").rpartition(".")[2] for alias in aliases}
        for user in self._mentioning(words):
            if shared := self._named_in(user) & aliases.keys():
                found[user] = aliases[min(shared)]
        for user in self._codebase.importers(wanted):
            found[user] = min(self._codebase.dependencies(user) & wanted)
        return found

    def verb(self, user: str, path: str) -> str:
        return "imports" if path in self._codebase.dependencies(user) else "names"

    def loaders(self, path: str) -> set[str]:
        """The files that may load the module `path` in a way that names no path to it.

        They import by computed names, from its folder or naming that. Or, where nothing else
        imports it, they import a namesake from a package that could be its folder renamed.
        """
        folder, stem = posixpath.split(path.removesuffix(".py"))
        name = re.escape(posixpath.basename(folder))
        named = re.compile(rf"""\b{name}(\.?["'{{%/]|\.__\w+__)|import {name}$""", re.MULTILINE)
        found = {
            user
            for user, text in self._dynamic.items()
            if (folder and named.search(text))
            or (posixpath.dirname(user) == folder and (not folder or _OWN_PLACE.search(text)))
        }
        for user in () if self._codebase.importers([path]) else self._mentioning([stem]):
            if any(name.endswith(f".{stem}") for name in self._unresolved(user)):
                found.add(user)
        return found

    def readers(self, path: str) -> set[str]:
        """The files that name the data file `path`, a pattern for it, or its folder of data."""
        folder, name = posixpath.split(path)
        suffix = posixpath.splitext(name)[1]
        found = self._mentioning(
            [name, *(f"{c}{suffix}{q}" for c in "*}" for q in "\"'" if suffix)]
        )
        if folder and f"{folder}/__init__.py" not in self._codebase.snapshot.files:
            word = posixpath.basename(folder)
            found |= self._mentioning([f"{a}{word}{b}" for a in "\"'/" for b in "\"'/"])
        return found

    def neighbours(self, path: str) -> list[str]:
        """The modules nearest above a data file, which may read it by a name that they compute."""
        for folder in folders_above(path)[:-1]:
            if found := [m for m in self._codebase.modules if posixpath.dirname(m) == folder]:
                return found
        return []

    @cached_property
    def _dynamic(self) -> dict[str, str]:
        return {path: self._codebase.text(path) for path in self._mentioning(_LOADERS)}

    def _aliases(self, path: str) -> Iterator[str]:
        """What may stand for `path` in a string, or, after "import .", in an import."""
        module = self._codebase.module_name(path)
        yield module.removesuffix(".__main__")
        commands = self._codebase.project_of(path).entry_points
        yield from (command.name for command in commands if command.module == module)
        if not path.endswith("__init__.py"):
            yield posixpath.basename(path)
        parts = path.removesuffix(".py").removesuffix("/__init__").split("/")
        yield from ("import ." + ".".join(parts[start:]) for start in range(len(parts)))

    def _names(self, path: str) -> set[str]:
        names = {f"import .{name}" for name in self._unresolved(path)}
        package = self._codebase.module_name(posixpath.join(posixpath.dirname(path), "__init__.py"))
        for text in {a or b for a, b in _QUOTED.findall(self._codebase.text(path))}:
            parts = (package + text if text[0] == "." else text).split(".")
            names.update(
                ".".join(parts[:count]) for count in range(min(2, len(parts)), len(parts) + 1)
            )
        return names

    def _unresolved(self, path: str) -> Iterator[str]:
        """Imports that work, if they do, through a folder that is put on `sys.path` by hand."""
        for module, name, _ in self._codebase.imports(path):
            if module[0] != "." and not self._codebase.resolve(module, path):
                yield from (module, f"{module}.{name}")

    def _mentioning(self, words: Collection[str]) -> set[str]:
        found = self._codebase.snapshot.search(words)
        self._codebase.load(found)
        return found
