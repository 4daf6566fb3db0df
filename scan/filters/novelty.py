"""Tell the faults that a diff introduced from those that it only moved."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from vibebot.scan.checker.diagnostic import Diagnostic
from vibebot.scan.finding import Finding
from vibebot.scan.source.change import Change

Fault = TypeVar("Fault", Diagnostic, Finding)


def introduced(
    change: Change,
    after: Iterable[Fault],
    before: Sequence[Fault],
    was_real: Callable[[Fault], bool] = lambda _: True,
) -> list[Fault]:
    """Each old fault excuses one new one: on its own line, or on one that it may have moved to.

    One that moved excuses nothing unless it `was_real`, as the diff may have taken its guard away.
    """
    on_line: dict[object, list[int]] = defaultdict(list)
    for number, old in enumerate(before):
        on_line[old.key, old.path, old.line].append(number)
    unmatched = []
    for new in after:
        line = change.old_line(new.path, new.line)
        if twins := on_line[new.key, change.old_path(new.path), line]:
            twins.pop()
        else:
            unmatched.append((new, line is None))
    left = {number for twins in on_line.values() for number in twins}
    in_file: dict[object, deque[int]] = defaultdict(deque)
    cut: dict[object, deque[int]] = defaultdict(deque)
    for number in sorted(left):
        old = before[number]
        in_file[old.key, old.path].append(number)
        if _was_cut(change, old.path, old.line):
            cut[old.key].append(number)

    def take(queue: deque[int]) -> bool:
        while queue:
            if (number := queue.popleft()) in left and was_real(before[number]):
                left.remove(number)
                return True
        return False

    return [
        new
        for new, is_added in unmatched
        if not take(in_file[new.key, change.old_path(new.path)])
        and not (is_added and take(cut[new.key]))
    ]


def origins(change: Change, faults: Sequence[Fault]) -> set[str]:
    """The files of the base that these were in: their own, and those that code may have left."""
    paths = {old for found in faults if (old := change.old_path(found.path))}
    added = (found for found in faults if change.old_line(found.path, found.line) is None)
    sources = ((found, change.head.source(found.path)) for found in added)
    words = {f.name.rpartition(".")[2] or s.line(f.line).strip() for f, s in sources if s}
    edited = (path for path in (*change.changed.values(), *change.deleted) if path and words)
    texts = ((path, change.base.text(path)) for path in edited if change.base.is_python(path))
    return paths | {path for path, text in texts if any(word in text for word in words)}


def _was_cut(change: Change, path: str, line: int) -> bool:
    now = change.renamed.get(path, path)
    return path in change.deleted or (
        now in change.changed and line in change.line_map(now).removed
    )
