"""circular-import: a cycle that makes an import raise. Harmless ones are left to the layout."""

from collections.abc import Container, Iterator, Sequence

from vibebot.scan.finding import Finding
from vibebot.scan.index.import_graph import import_graph, reverse, walk
from vibebot.scan.index.import_order import ImportFault, failure_on_import, steps
from vibebot.scan.index.load_time_imports import loaded_files
from vibebot.scan.index.module import Module, read_module
from vibebot.scan.rule import Rule
from vibebot.scan.settings import ScanSettings
from vibebot.scan.source.change import Change
from vibebot.scan.source.imports import Import

# Trying a file as the first import can load the whole knot, so only this many are tried.
_MOST_TRIED = 40


def circular_imports(change: Change, paths: Sequence[str], _: ScanSettings) -> Iterator[Finding]:
    graph, seen = import_graph(change.head), set[str]()
    for path in paths:
        if path in seen or not _loads_differently(change, path, change.head.snapshot.files):
            continue
        knot = graph.knot(path)
        dropped = import_graph(change.base).edges(path).keys() - graph.edges(path).keys()
        if len(knot) > 1 and _loads_differently(change, path, knot | dropped):
            seen.update(knot)
            if failure := _new_failure(change, knot, _ways_in(change, path)):
                yield _finding(change, failure)


def _loads_differently(change: Change, path: str, files: Container[str]) -> bool:
    """Whether the diff changed what `path` asks of these files, or what it has bound by then."""
    was, now = read_module(change.base, change.old_path(path) or ""), read_module(change.head, path)
    if not (now.parses and was.parses) or change.changed[path] != path:
        return now.parses
    edits = (was, change.line_map(path).removed), (now, change.added_lines(path))
    if all(_is_in_function(module, line) for module, lines in edits for line in lines):
        return False

    def order(module: Module, other: Module) -> Iterator[object]:
        imported = set[str]()
        for step in steps(module):
            wanted = Import(step.module, step.name or None, step.line)
            if step.module and any(f in files for f in loaded_files(change.head, path, wanted)):
                imported.update((step.target, step.module.partition(".")[0]))
                yield step[1:]
            elif step.name and not step.module and imported & {step.name.partition(".")[0], "*"}:
                yield step[1:]
            elif step.target in other.names:
                yield step.target

    return list(order(was, now)) != list(order(now, was))


def _is_in_function(module: Module, line: int) -> bool:
    return any(text.startswith(("def ", "async def ")) for text in module.source.headers(line))


def _ways_in(change: Change, path: str) -> list[str]:
    """The files of its knot to try as the first import: those nearest `path`, and changed ones."""
    graph = import_graph(change.head)
    nearest = list(walk(change.head, [path], reverse(sorted(graph.knot(path)), graph.edges)))
    changed = [file for file in nearest[_MOST_TRIED:] if file in change.changed]
    return nearest[:_MOST_TRIED] + changed[:_MOST_TRIED]


def _new_failure(change: Change, knot: frozenset[str], tried: list[str]) -> ImportFault | None:
    """A new failure in a knot. If some side still works, it must be on a side in use."""
    failures = {path: found for path in tried if (found := failure_on_import(change.head, path))}
    new = {path: found for path, found in failures.items() if not _failed_before(change, path)}
    new = dict(sorted(new.items(), key=lambda item: not _is_added(change, *item[1].chain[-1])))
    if len(failures) == len(tried) or not new:
        return next(iter(new.values()), None) if len(new) == len(failures) else None
    for path, failure in new.items():
        old = change.old_path(path)
        was_top = not any(old in change.base.dependencies(change.old_path(p) or "") for p in knot)
        if old and (was_top or not any(_imports_late(change, *link) for link in failure.chain)):
            return failure
    for path in sorted(change.head.importers(new) - knot)[:_MOST_TRIED]:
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
    """Whether an import stands below definitions, as when the order of loading is planned."""
    source = change.head.source(path)
    above = source.lines[: line - 1] if source else []
    return any(text.startswith(("def ", "class ")) for text in above)


def _finding(change: Change, failure: ImportFault) -> Finding:
    files = [path for path, _ in failure.chain]
    start = files.index(failure.owner) if failure.owner in files else 0
    links = failure.chain[::-1]
    path, line = next((link for link in links if _is_added(change, *link)), links[0])
    names = [change.head.module_name(file) for file in (*files[start:], failure.owner)]
    message = (
        f"Importing `{change.head.module_name(files[0])}` raises: `{failure.name}` is needed "
        f"before `{names[-1]}` has defined it ({' -> '.join(names)})."
    )
    return CIRCULAR_IMPORT.at(path, line, 1, message, failure.name)


CIRCULAR_IMPORT = Rule("circular-import", in_change=circular_imports, repair="split")
