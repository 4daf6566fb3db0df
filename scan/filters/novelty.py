"""Tell the breaks that a diff introduced from those that it only moved."""

from collections.abc import Iterable

from vibebot.scan.source.change import Change
from vibebot.scan.suspect import Suspect


def introduced(
    change: Change, after: Iterable[Suspect], before: Iterable[Suspect]
) -> list[Suspect]:
    """Each old break excuses one new one: on its own line, or on one that it may have moved to."""
    waiting = list(before)
    unmatched = []
    for suspect in after:
        path, line = (
            suspect.finding.path,
            change.old_line(suspect.finding.path, suspect.finding.line),
        )
        place = (change.old_path(path), line)
        twin = next(
            (old for old in waiting if _place(old) == place and old.key == suspect.key), None
        )
        if twin:
            waiting.remove(twin)
        else:
            unmatched.append((suspect, line is None))
    new = []
    for suspect, is_added in unmatched:
        old_path = change.old_path(suspect.finding.path)
        twins = (
            old
            for old in waiting
            if old.key == suspect.key
            and (old.finding.path == old_path or (is_added and _was_cut(change, old)))
        )
        if twin := next(twins, None):
            waiting.remove(twin)
        else:
            new.append(suspect)
    return new


def _place(suspect: Suspect) -> tuple[str, int]:
    return suspect.finding.path, suspect.finding.line


def _was_cut(change: Change, old: Suspect) -> bool:
    path, line = _place(old)
    now = change.renamed.get(path, path)
    if path in change.deleted:
        return True
    return now in change.changed and line in change.line_map(now).removed
