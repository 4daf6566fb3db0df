"""Follow each entry from one review of a pull request to the next."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import count

from vibebot.forge.marker import Ignored, Known, Marker
from vibebot.report.entries import Entry, entries_of
from vibebot.report.types import UNCHECKED_RULE, Report


@dataclass(frozen=True)
class History:
    """`open` has the markers of `entries`. Earlier ones are `fixed`, or `unsure` if unchecked."""

    entries: list[Entry]
    open: list[Known]
    unsure: list[Known]
    fixed: list[Known]


def follow(report: Report, before: Marker, ignored: Sequence[Ignored]) -> History:
    """Match the entries with the last review's. Each keeps its number, which commands go by."""
    entries, limits = entries_of(report), _limits(report)
    matches = _match(entries, before)
    unused = count(max((known.number for known in before.open + before.fixed), default=0) + 1)
    remembered = []
    for n, entry in enumerate(entries):
        earlier, first = matches.get(n, []), entry.findings[0]
        ids = (*(known.id for known in earlier), *(found.id for found in entry.findings))
        number = (earlier and earlier[0].number) or next(unused)
        why = (f"Ignored by {one.login}: {one.reason}" for one in ignored if one.id == ids[0])
        entries[n] = Entry(number, entry.findings, ids, next(why, ""))
        if first.rule != UNCHECKED_RULE:
            known = Known(ids[0], first.rule, first.path, number, _marks(entry), limits)
            remembered.append(known)
    found = {known for earlier in matches.values() for known in earlier}
    unsure = [k for k in before.open if k not in found and not _was_rechecked(k, report)]
    fixed = [k for k in (*before.open, *before.fixed) if k not in found and k not in unsure]
    return History(entries, remembered, unsure, fixed)


def without_ignored(report: Report, before: Marker, ignored: Sequence[Ignored]) -> Report:
    entries = follow(report, before, ignored).entries
    return replace(report, findings=tuple(f for e in entries if not e.ignored for f in e.findings))


def _match(entries: Sequence[Entry], before: Marker) -> dict[int, list[Known]]:
    """Map each entry's index to its markers from earlier reviews, pairing the closest first."""
    pairs = []
    for n, entry in enumerate(entries):
        ids = {found.id for found in entry.findings}
        marks = ids.union(_marks(entry))
        for known in before.open + before.fixed:
            shared = marks.intersection(known.marks or [known.id])
            # In a marker with no marks, only the rule can tell what has moved.
            is_like = shared or (not known.marks and known.rule == entry.findings[0].rule)
            if is_like and (shared & ids or len(shared) > 1 or known in before.open):
                pairs.append((-len(shared), -len(shared & ids), n, known))
    matches: dict[int, list[Known]] = {}
    best: dict[int, int] = {}
    taken: set[Known] = set()
    for score, _, n, known in sorted(pairs, key=lambda pair: pair[:3]):
        # Such a marker also has each place apart, so several of them can be one entry.
        has_room = not known.marks and len(matches.get(n, ())) < len(entries[n].findings)
        if known not in taken and (n not in best or (has_room and best[n] == score)):
            matches.setdefault(n, []).append(known)
            best[n] = score
            taken.add(known)
    return matches


def _marks(entry: Entry) -> tuple[str, ...]:
    """Three ways to know an entry again: its id, and digests of its code and of its message."""
    first = entry.findings[0]
    words = first.cause.message if first.cause else first.message
    texts = filter(None, (first.excerpt.strip(), words))
    return first.id, *(_digest(first.rule, text) for text in texts)


def _limits(report: Report) -> tuple[str, ...]:
    """A digest of each thing that narrowed the whole review, such as its mode or its scope."""
    limits = [each.reason for each in report.skipped if each.path == "."]
    limits += ["some tests"] * bool(report.tests.status == "skipped" or report.tests.planned)
    limits += ["no code run"] * (report.tests.reason == "--scan-only")
    limits += ["conflict"] * bool(report.conflict) + [str(report.scope)] * bool(report.scope)
    return tuple(map(_digest, limits))


def _was_rechecked(known: Known, report: Report) -> bool:
    """Whether this review would have found `known` again. Another error can hide a failed test."""
    unread = {each.path for each in report.skipped}
    unread.update(f.path for f in report.findings if f.rule in ("syntax-error", "conflict-marker"))
    if known.path in unread or not set(known.limits).issuperset(_limits(report)):
        return False
    tests = report.tests
    broken = ((found.rule, test) for found in report.findings for test in found.tests)
    is_hidden = any(rule != known.rule or "::" not in test for rule, test in broken)
    in_doubt = is_hidden or tests.unchecked or tests.status in ("skipped", "inconclusive")
    return known.rule != "test-failure" or tests.status == "passed" or not in_doubt


def _digest(*texts: str) -> str:
    return hashlib.sha256(ascii(texts).encode()).hexdigest()[:8]
