"""import-cycle: modules that now need each other in order to load."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from vibebot.scan.finding import Finding
from vibebot.scan.index.import_graph import ImportGraph, import_graph
from vibebot.scan.rules.layout import IMPORT_CYCLE
from vibebot.scan.settings import ScanSettings
from vibebot.scan.source.change import Change
from vibebot.scan.source.codebase import is_test_file

# Of a knot's new imports, how many are followed round in search of the shortest cycle.
_MOST_FOLLOWED = 20


def import_cycles(change: Change, paths: Sequence[str], _: ScanSettings) -> Iterator[Finding]:
    """One finding for each knot of modules, at a new import on its shortest cycle."""
    head, base = import_graph(change.head), import_graph(change.base)
    knots = defaultdict(list)
    for path, target in _new_edges(change, paths, head, base):
        if head.tangled(target, path):
            old, old_target = change.old_path(path), change.old_path(target)
            if not (old and old_target and base.tangled(old_target, old)):
                knots[head.knot(path)].append((path, target))
    for cycle in sorted((_shortest_cycle(head, edges) for edges in knots.values()), key=_rank):
        path, target = cycle[:2]
        names = [change.head.module_name(file) for file in cycle]
        message = f"These modules import each other: {' -> '.join(names)}."
        line = head.edges(path)[target]
        yield IMPORT_CYCLE.at(path, line, 1, message, names[1])


def _shortest_cycle(graph: ImportGraph, edges: list[tuple[str, str]]) -> list[str]:
    if pairs := [[path, target, path] for path, target in edges if path in graph.edges(target)]:
        return min(pairs, key=_rank)
    cycles = ([path, *graph.route(target, path)] for path, target in edges[:_MOST_FOLLOWED])
    return min(cycles, key=_rank)


def _rank(cycle: list[str]) -> tuple[int, bool]:
    """Shorter cycles first, and last those at a package's import of its own modules."""
    return len(cycle), cycle[0].endswith("__init__.py")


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
