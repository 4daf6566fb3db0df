"""Tell the breaks that a diff introduced from those that it only moved."""

from collections import defaultdict, deque
from collections.abc import Iterable
from itertools import chain

from vibebot.scan.source.change import Change
from vibebot.scan.suspect import Suspect


def introduced(
    change: Change, after: Iterable[Suspect], before: Iterable[Suspect]
) -> list[Suspect]:
    """Each old break excuses one new one: on its own line, or on one that it may have moved to."""
    waiting: dict[tuple[object, ...], list[Suspect]] = defaultdict(list)
    for old in before:
        waiting[old.key, old.finding.path, old.finding.line].append(old)
    unmatched = []
    for suspect in after:
        path = suspect.finding.path
        line = change.old_line(path, suspect.finding.line)
        if twins := waiting[suspect.key, change.old_path(path), line]:
            twins.pop()
        else:
            unmatched.append((suspect, line is None))
    in_file: dict[tuple[object, ...], deque[Suspect]] = defaultdict(deque)
    cut: dict[object, deque[Suspect]] = defaultdict(deque)
    left = {old for twins in waiting.values() for old in twins}
    for old in chain.from_iterable(waiting.values()):
        in_file[old.key, old.finding.path].append(old)
        if _was_cut(change, old):
            cut[old.key].append(old)

    def take(queue: deque[Suspect]) -> bool:
        while queue:
            if (old := queue.popleft()) in left:
                left.remove(old)
                return True
        return False

    return [
        suspect
        for suspect, is_added in unmatched
        if not take(in_file[suspect.key, change.old_path(suspect.finding.path)])
        and not (is_added and take(cut[suspect.key]))
    ]


def _was_cut(change: Change, old: Suspect) -> bool:
    path, line = old.finding.path, old.finding.line
    now = change.renamed.get(path, path)
    if path in change.deleted:
        return True
    return now in change.changed and line in change.line_map(now).removed
