"""Find the line of the diff that made a test fail.

Three clues, the strongest first: the hunk whose reversal makes the test pass, the traceback,
and the lines that the failing test ran and few passing ones did.
"""

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from vibebot.reducer.parts import old_hunk
from vibebot.runner.runner import Runner
from vibebot.scan.finding import FailedTests, Failure, Finding, with_ids
from vibebot.scan.source.change import Change
from vibebot.scan.source.codebase import is_test_code
from vibebot.scan.source.line_map import Hunk

MAX_SUSPECTS = 120
_REVERTING_SECONDS = 20
_MOST_REGROUPED = 25

Line = tuple[str, int]


class _Piece(NamedTuple):
    path: str
    hunk: Hunk


def blame(runner: Runner, change: Change, failures: Sequence[Failure]) -> Finding:
    """Explain the first of `failures`, and gather the others that have the same cause."""
    first = failures[0]
    pieces = sorted(_pieces(change), key=lambda piece: _unlikeliness(change, piece, first))
    guilty = next(_mending_reversals(change, pieces, first, runner), None)
    suspects = _suspects(runner, change, first, pieces, guilty)
    in_the_diff = [line for line in suspects if line[1] in change.added_lines(line[0])]
    if guilty and not (in_the_diff and in_the_diff[0] in _lines(change, guilty)):
        in_the_diff = _lines(change, guilty)[-1:]
    place = in_the_diff[0] if in_the_diff else _failing_line(first)

    def shares_the_cause(rank: int, other: Failure) -> bool:
        if place[1] in other.executed.get(place[0], ()) or other.summary == first.summary:
            return True
        undone = _reverted(change, guilty) if guilty and rank < _MOST_REGROUPED else None
        return bool(undone and runner.mends(change.head, undone, other))

    group = (first, *(f for n, f in enumerate(failures[1:]) if shares_the_cause(n, f)))
    return failure_finding(change, FailedTests(group, suspects), place)


def failure_finding(change: Change, evidence: FailedTests, place: Line | None) -> Finding:
    first, *more = evidence.failures
    path, line = place or _failing_line(first)
    source = change.head.source(path)
    text = source.line(line) if source else ""
    others = f" (and {len(more)} more)" if more else ""
    message = f"{first.test}{others} fails with this change: {first.summary}"
    column = len(text) - len(text.lstrip()) + 1
    finding = Finding("test-failure", "error", path, line, column, message, first.test)
    return replace(with_ids([finding], lambda _: None)[0], evidence=evidence)


def _failing_line(failure: Failure) -> Line:
    in_the_test = [frame for frame in failure.frames if frame[0] == failure.path]
    return in_the_test[-1] if in_the_test else (failure.path, max(failure.line, 1))


def _pieces(change: Change) -> Iterator[_Piece]:
    change.head.load(change.changed)
    change.base.load([*filter(None, change.changed.values()), *change.deleted])
    for path in (*change.changed, *sorted(change.deleted)):
        whole = Hunk(range(1, 2), range(1, 2))  # a binary file has no lines to compare
        is_text = change.head.source(path) is not None
        yield from (_Piece(path, hunk) for hunk in (change.hunks(path) if is_text else [whole]))


def _lines(change: Change, piece: _Piece) -> list[Line]:
    """A hunk that only deletes stands for the line above the gap."""
    if piece.path in change.deleted:
        return []
    return [(piece.path, line) for line in piece.hunk.new or [max(piece.hunk.new.start - 1, 1)]]


def _unlikeliness(change: Change, piece: _Piece, failure: Failure) -> tuple[bool, ...]:
    lines = _lines(change, piece)
    ran = any(line in failure.executed.get(path, ()) for path, line in lines)
    return is_test_code(piece.path), set(lines).isdisjoint(failure.frames), not ran


def _mending_reversals(
    change: Change, pieces: Sequence[_Piece], failure: Failure, runner: Runner
) -> Iterator[_Piece]:
    deadline = time.monotonic() + _REVERTING_SECONDS
    for piece in pieces:
        undone = _reverted(change, piece)
        if time.monotonic() < deadline and undone and runner.mends(change.head, undone, failure):
            yield piece


def _reverted(change: Change, piece: _Piece) -> dict[str, bytes]:
    path, hunk = piece
    old_path = change.old_path(path) or ""
    old, new = change.base.source(old_path), change.head.source(path)
    if old is None or new is None:
        data = change.base.snapshot.read([old_path]).get(old_path)
        return {} if data is None else {path: data}
    try:
        return {path: new.encode(old_hunk(old, new, hunk).applied(new.text))}
    except UnicodeEncodeError:
        return {}


def _suspects(
    runner: Runner,
    change: Change,
    failure: Failure,
    pieces: Sequence[_Piece],
    guilty: _Piece | None,
) -> tuple[Line, ...]:
    """Lines of the project's own code, the likeliest first."""
    in_code = guilty is not None and not is_test_code(guilty.path)
    certain = set(_lines(change, guilty)) if guilty and in_code else set()
    changed = {line for piece in pieces for line in _lines(change, piece)}
    ran = {(path, line) for path, lines in failure.executed.items() for line in lines}
    ran.update(failure.frames)
    # Default values, constants and continued lines act without being traced.
    used = failure.executed.keys() | failure.loaded.keys()
    pool = (changed & ran) | certain | {line for line in changed if line[0] in used}
    if not in_code and failure.path in change.changed:  # a new test may have found an old bug
        pool |= ran
    depth = {frame: n for n, frame in enumerate(failure.frames, 1)}

    def unlikeliness(line: Line) -> tuple[object, ...]:
        unproven = (line not in certain, line not in changed, line not in ran)
        vouched = len(runner.tests_reaching(change.head, line, failure.path))
        return *unproven, -depth.get(line, 0), vouched, line[0], -line[1]

    code = (line for line in pool if not is_test_code(line[0]) and _is_code(change, line))
    return tuple(islice(sorted(code, key=unlikeliness), MAX_SUSPECTS))


def _is_code(change: Change, line: Line) -> bool:
    source = change.head.source(line[0]) if change.head.is_python(line[0]) else None
    return source is not None and source.line(line[1]).strip()[:1] not in ("", "#")
