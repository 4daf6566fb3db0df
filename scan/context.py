"""What the detectors of one scan share: the change, ty, and what the diff did to each symbol."""

import ast
from collections.abc import Iterable
from itertools import filterfalse

from vibebot.scan.checker.diagnostic import Home
from vibebot.scan.checker.ty import Checker
from vibebot.scan.finding import Subject
from vibebot.scan.index.affected import affected
from vibebot.scan.index.module import read_module
from vibebot.scan.index.nodes import Definition, Function, extent
from vibebot.scan.index.site import Site
from vibebot.scan.index.symbol_changes import Changed, SymbolChange, interface_changes
from vibebot.scan.settings import ScanSettings
from vibebot.scan.source.change import Change
from vibebot.scan.source.codebase import is_test_code
from vibebot.scan.source.project import is_manifest

_HARMLESS = Changed.TEXT | Changed.OPTIONS


class Scan:
    """One scan. `altered` is what the diff did to the interfaces that other code relies on.

    `paths` are the Python files and manifests to look at, of which ty reads the `code`.
    The diff has `edited` or added some of that.
    `importers` only import a name that is gone, which takes neither ty nor a parse to see.
    """

    def __init__(self, change: Change, settings: ScanSettings, checker: Checker) -> None:
        self.change, self.head, self.base = change, change.head, change.base
        self.settings, self.checker = settings, checker
        changed = [path for path in change.changed if self.head.is_python(path)]
        self.head.load(changed)
        self.altered = interface_changes(change)
        self.by_word = {name.rpartition(".")[2]: a for (_, name), a in self.altered.items()}
        # Other annotations can only bring warnings, and the tests get none of those.
        retyped = {k: a for k, a in self.altered.items() if a.changed in Changed.TYPES | _HARMLESS}
        reshaped = {key: found for key, found in self.altered.items() if key not in retyped}
        users, importers = affected(change, reshaped)
        users.update(filterfalse(is_test_code, affected(change, retyped).users) if retyped else ())
        files = self.head.snapshot.files if self.altered else change.changed
        paths = {*changed, *users, *filter(self._may_name_code, files)}
        self.paths = sorted(path for path in paths if not settings.excluded(path))
        self.code = [path for path in self.paths if not path.endswith((".toml", ".cfg"))]
        self.edited = [path for path in self.code if path in change.changed]
        self.importers = {path: found for path, found in importers.items() if path not in paths}

    def alteration(self, subjects: Iterable[Subject]) -> SymbolChange | None:
        return next(filter(None, map(self.altered.get, subjects)), None)

    def definitions(self, path: str, name: ast.AST) -> list[Home]:
        """Where ty finds a name or an attribute of the head to be defined."""
        at = self._position(path, name)
        return self.checker.definitions(self.head, path, at) if at else []

    def classes(self, path: str, name: ast.AST) -> list[Home]:
        """Where ty finds the classes of a name's value to be defined."""
        at = self._position(path, name)
        return self.checker.classes(self.head, path, at) if at else []

    def type_text(self, path: str, name: ast.AST) -> str:
        at = self._position(path, name)
        return self.checker.type_text(self.head, path, at) if at else ""

    def defined_at(self, place: Home) -> Site | None:
        """The function or class of the project whose name stands there."""
        sites = read_module(self.head, place.path).on_line(place.line) if place.path else ()
        definitions = (site for site in sites if isinstance(site.node, Definition))
        return next((site for site in definitions if site.line == place.line), None)

    def namesake(self, name: str) -> SymbolChange | None:
        """What the diff did to any symbol whose last name equals that of `name`."""
        return self.by_word.get(name.rpartition(".")[2]) if name else None

    def is_old(self, path: str, line: int) -> bool:
        return self.change.old_line(path, line) is not None

    def is_touched(self, path: str, line: int) -> bool:
        """Whether the diff wrote this line, or edited the function around it."""
        if path not in self.change.changed or not self.is_old(path, line):
            return path in self.change.changed
        around = (site.node for site in read_module(self.head, path).on_line(line))
        function = next((node for node in around if isinstance(node, Function)), None)
        return function is not None and any(
            hunk.new.start <= extent(function).stop and hunk.new.stop > function.lineno
            for hunk in self.change.line_map(path).touching(extent(function), "new")
        )

    def _position(self, path: str, name: ast.AST) -> tuple[int, int] | None:
        if not isinstance(name, ast.Name | ast.Attribute):
            return None
        return read_module(self.head, path).last_name_start(name)

    def _may_name_code(self, path: str) -> bool:
        """Whether this is a manifest. A `setup.py` counts only if it has entry points."""
        is_script = path.endswith(".py")
        return is_manifest(path) and (not is_script or "entry_points" in self.head.text(path))
