"""Follow imports from file to file, reading only as far as a question leads."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping

from vibebot.scan.index.load_time_imports import eager_imports, loaded_files
from vibebot.scan.source.codebase import Codebase
from vibebot.scan.source.memo import remembered

Edges = Callable[[str], Iterable[str]]


def layers(
    starts: Iterable[str], step: Callable[[list[str]], Mapping[str, str]]
) -> Iterator[dict[str, str]]:
    """Walk breadth first. `step` maps the files next to a layer to where each came from.

    With edges a -> b, a -> c and b -> c, the layers from a are {a: a} and {b: a, c: a}.
    """
    layer = {path: path for path in starts}
    seen = set(layer)
    while layer:
        yield layer
        layer = {file: path for file, path in step(list(layer)).items() if file not in seen}
        seen.update(layer)


def walk(codebase: Codebase, starts: Iterable[str], edges: Edges) -> dict[str, str]:
    """Every file that `starts` lead to, nearest first, with the file before it."""

    def step(layer: list[str]) -> dict[str, str]:
        codebase.load(layer)
        return {file: path for path in layer for file in edges(path)}

    return {file: path for layer in layers(starts, step) for file, path in layer.items()}


def reverse(files: Iterable[str], edges: Edges) -> Edges:
    """The edges that leave `files`, turned round."""
    sources = defaultdict(list)
    for path in files:
        for file in edges(path):
            sources[file].append(path)
    return sources.__getitem__


def reached(codebase: Codebase, paths: Iterable[str]) -> dict[str, str]:
    """The files, what they import, and what that imports outside its functions; nearest first."""
    return _reached(codebase, tuple(paths))


@remembered
def _reached(codebase: Codebase, paths: tuple[str, ...]) -> dict[str, str]:
    starts = dict.fromkeys(paths)

    def edges(path: str) -> list[str]:
        follow = codebase.dependencies if path in starts else codebase.outer_dependencies
        return sorted(follow(path))

    return walk(codebase, starts, edges)


def reaching(codebase: Codebase, paths: Collection[str], goals: Iterable[str]) -> set[str]:
    """The `paths` whose imports lead to one of the `goals`, all found in one walk."""
    importers = reverse(reached(codebase, paths), codebase.outer_dependencies)
    leading = walk(codebase, goals, importers).keys()
    return {p for p in paths if p in leading or not leading.isdisjoint(codebase.dependencies(p))}


class ImportGraph:
    """Which files load which. A knot is a largest set of files that all lead to each other."""

    def __init__(self, codebase: Codebase) -> None:
        self._codebase = codebase
        self._edges: dict[str, dict[str, int]] = {}
        self._knots: dict[str, frozenset[str]] = {}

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
        before = walk(self._codebase, [start], self.edges)
        route = [goal] if goal in before else []
        while route and route[-1] != start:
            route.append(before[route[-1]])
        return route[::-1]

    def on_cycle(self, path: str) -> bool:
        return len(self.knot(path)) > 1

    def tangled(self, one: str, other: str) -> bool:
        return other in self.knot(one)

    def knot(self, path: str) -> frozenset[str]:
        """The files on a cycle with `path`, or `path` alone if it is on none."""
        if path not in self._knots:
            walk(self._codebase, [path], self._unsettled)  # reads the files in a few batches
            self._settle(path)
        return self._knots[path]

    def _unsettled(self, path: str) -> Iterator[str]:
        return (file for file in self.edges(path) if file not in self._knots)

    def _settle(self, start: str) -> None:
        """Find every knot below `start`: the path-based search for strongly connected components.

        `waiting` has the files entered but not yet in a knot. `bounds` are where knots may start
        in it; an import back to a waiting file merges all that start after that file.
        """
        waiting, places, bounds = [start], {start: 0}, [0]
        stack = [(start, self._unsettled(start))]
        while stack:
            path, imports = stack[-1]
            file = next(imports, None)
            if file is None:
                stack.pop()
                if bounds[-1] == places[path]:
                    knot = frozenset(waiting[bounds[-1] :])
                    del waiting[bounds.pop() :]
                    self._knots.update(dict.fromkeys(knot, knot))
            elif file in places:
                while bounds[-1] > places[file]:
                    bounds.pop()
            else:
                places[file] = len(waiting)
                bounds.append(len(waiting))
                waiting.append(file)
                stack.append((file, self._unsettled(file)))


@remembered
def import_graph(codebase: Codebase) -> ImportGraph:
    """The codebase's one graph, so that what one rule has followed is free for the next."""
    return ImportGraph(codebase)
