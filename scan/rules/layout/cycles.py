"""import-cycle: modules that now need each other in order to load."""

from collections.abc import Iterator, Sequence

from vibebot.scan.finding import Finding
from vibebot.scan.index.load_time_imports import eager_imports, loaded_files
from vibebot.scan.settings import ScanSettings
from vibebot.scan.source.change import Change
from vibebot.scan.source.codebase import Codebase, is_test_file


class ImportGraph:
    """Which files load which, read only as far as a question leads."""

    def __init__(self, codebase: Codebase) -> None:
        self._codebase = codebase
        self._edges: dict[str, dict[str, int]] = {}
        self._trails: dict[str, dict[str, str]] = {}

    def edges(self, path: str) -> dict[str, int]:
        """Each file that `path` loads, with the line of the first import that does so."""
        if path not in self._edges:
            self._edges[path] = {}
            for found in eager_imports(self._codebase, path):
                for file in loaded_files(self._codebase, path, found):
                    self._edges[path].setdefault(file, found.line)
        return self._edges[path]

    def route(self, start: str, goal: str) -> list[str]:
        """The shortest chain of imports from `start` to `goal`, both included; or nothing."""
        trail = self._trail(start)
        if goal not in trail:
            return []
        route = [goal]
        while route[-1] != start:
            route.append(trail[route[-1]])
        return route[::-1]

    def on_cycle(self, path: str) -> bool:
        return any(path in self._trail(file) for file in self.edges(path))

    def tangled(self, one: str, other: str) -> bool:
        return other in self._trail(one) and one in self._trail(other)

    def knot(self, path: str) -> list[str]:
        """The files that are in a cycle with `path`, itself first."""
        reached, knot = self._trail(path), [path]
        for member in knot:
            knot += [file for file in reached if member in self.edges(file) and file not in knot]
        return knot

    def _trail(self, start: str) -> dict[str, str]:
        """Every file that `start` leads to, with the file before it."""
        if start not in self._trails:
            trail = self._trails[start] = {start: start}
            layer = [start]
            while layer:
                self._codebase.load(layer)
                found = {file: path for path in layer for file in self.edges(path)}
                layer = [file for file in found if file not in trail]
                trail.update((file, found[file]) for file in layer)
        return self._trails[start]


def import_cycles(change: Change, paths: Sequence[str], _: ScanSettings) -> Iterator[Finding]:
    """One finding for each knot of modules, at a new import on its shortest cycle."""
    head, base = ImportGraph(change.head), ImportGraph(change.base)
    cycles = []
    for path, target in _new_edges(change, paths, head, base):
        if route := head.route(target, path):
            old, old_target = change.old_path(path), change.old_path(target)
            if not (old and old_target and base.tangled(old_target, old)):
                cycles.append([path, *route])
    reported: list[str] = []
    # A package that imports its own modules is normal; the import back is the one to question.
    for cycle in sorted(cycles, key=lambda c: (len(c), c[0].endswith("__init__.py"))):
        path, target = cycle[:2]
        if not any(head.tangled(path, other) for other in reported):
            reported.append(path)
            names = [change.head.module_name(file) for file in cycle]
            message = f"These modules import each other: {' -> '.join(names)}."
            line = head.edges(path)[target]
            yield Finding("import-cycle", "warning", path, line, 1, message, names[1])


def _new_edges(
    change: Change, paths: Sequence[str], head: ImportGraph, base: ImportGraph
) -> Iterator[tuple[str, str]]:
    for path in paths:
        if is_test_file(path):
            continue
        old = change.old_path(path)
        before = base.edges(old) if old else {}
        yield from (
            (path, file) for file in head.edges(path) if change.old_path(file) not in before
        )
