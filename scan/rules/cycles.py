"""circular-import: a cycle that makes an import raise. Harmless ones are left to the layout."""

from collections.abc import Iterator, Sequence

from vibebot.scan.finding import Finding
from vibebot.scan.index.import_order import Failure, failure_on_import, steps
from vibebot.scan.index.outline import Outline, outline
from vibebot.scan.rules.layout.cycles import ImportGraph
from vibebot.scan.source.change import Change


def circular_imports(change: Change, paths: Sequence[str]) -> Iterator[Finding]:
    graph, seen = ImportGraph(change.head), set()
    for path in paths:
        if path not in seen and path.endswith(".py") and _loads_differently(change, path):
            knot = graph.knot(path)
            seen.update(knot)
            if len(knot) > 1 and (failure := _new_failure(change, knot)):
                yield _finding(change, failure)


def _loads_differently(change: Change, path: str) -> bool:
    was, now = outline(change.base, change.old_path(path) or ""), outline(change.head, path)
    if path not in change.changed or now is None:
        return False
    if was is None or change.changed[path] != path:
        return True
    return _order(was, now) != _order(now, was)


def _order(module: Outline, other: Outline) -> list[tuple[object, ...]]:
    """The steps that matter to a cycle: imports, reads, and where lasting names get bound."""
    return [s[1:] for s in steps(module) if s.module or s.name or s.target in other.names]


def _new_failure(change: Change, knot: list[str]) -> Failure | None:
    """A cycle may work from one side only. That counts if the failing side is a way in."""
    failures = {path: found for path in knot if (found := failure_on_import(change.head, path))}
    new = {path: found for path, found in failures.items() if not _failed_before(change, path)}
    new = dict(sorted(new.items(), key=lambda item: not _is_added(change, *item[1].chain[-1])))
    if len(failures) == len(knot) or not new:
        return next(iter(new.values()), None) if len(new) == len(failures) else None
    for path, failure in new.items():
        old = change.old_path(path)
        was_top = not any(old in change.base.dependencies(change.old_path(p) or "") for p in knot)
        if old and (was_top or not any(_imports_late(change, *link) for link in failure.chain)):
            return failure
    for path in sorted(change.head.importers(new).difference(knot)):
        outer = failure_on_import(change.head, path)
        if outer and outer.owner in knot and not _failed_before(change, path):
            return outer
    return None


def _is_added(change: Change, path: str, line: int) -> bool:
    return path in change.changed and line in change.added_lines(path)


def _failed_before(change: Change, path: str) -> bool:
    old = change.old_path(path)
    return old is not None and failure_on_import(change.base, old) is not None


def _imports_late(change: Change, path: str, line: int) -> bool:
    """An import below the definitions shows an author who has settled the order of loading."""
    source = change.head.source(path)
    above = source.lines[: line - 1] if source else []
    return any(text.startswith(("def ", "class ")) for text in above)


def _finding(change: Change, failure: Failure) -> Finding:
    files = [path for path, _ in failure.chain]
    start = files.index(failure.owner) if failure.owner in files else 0
    links = failure.chain[::-1]
    path, line = next((link for link in links if _is_added(change, *link)), links[0])
    names = [change.head.module_name(file) for file in (*files[start:], failure.owner)]
    message = (
        f"Importing `{change.head.module_name(files[0])}` raises: `{failure.name}` is needed "
        f"before `{names[-1]}` has defined it ({' -> '.join(names)})."
    )
    return Finding("circular-import", "error", path, line, 1, message, failure.name)
