"""Which faults are new in files that are not Python."""

from collections.abc import Callable, Iterator, Sequence

from vibebot.scan.filters.silence import is_sample
from vibebot.scan.finding import Finding
from vibebot.scan.source.change import Change
from vibebot.scan.source.codebase import is_test_code
from vibebot.scan.source.text import Source


def new_in_files(
    change: Change, paths: Sequence[str], detect: Callable[[str, Source], list[Finding]]
) -> Iterator[Finding]:
    """In files that had no fault before. One that the diff adds among the tests may be meant so."""
    change.head.load(paths)
    for path in paths:
        source, old = change.head.source(path), change.old_path(path) or ""
        found = detect(path, source) if source else []
        if not found or ((was := change.base.source(old)) and detect(old, was)):
            continue
        signs = is_test_code(path), is_sample(change.head, path)
        if not (all(signs) if old else any(signs)):
            yield from found
