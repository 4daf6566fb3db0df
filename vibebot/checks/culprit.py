"""Find the line of the diff that made a test fail.

Three clues, the strongest first: the hunk whose reversal makes the test pass, the traceback,
and the lines that the failing test ran and few passing ones did.
"""

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from vibebot.checks import first_column
from vibebot.reducer.parts import old_hunk
from vibebot.runner.runner import Runner, overlaid
from vibebot.runner.worker.wire import Plan
from vibebot.scan.finding import FailedTests, Failure, Finding, with_ids
from vibebot.scan.source.change import Change
from vibebot.scan.source.codebase import is_test_code
from vibebot.scan.source.line_map import Hunk

MAX_SUSPECTS = 120
# With less time than this, no test file is traced to rank the suspects.
_RANKING_SECONDS = 5
_PATIENCE_SECONDS = 20
_MOST_REGROUPED = 200

Line = tuple[str, int]


class _Piece(NamedTuple):
    path: str
    hunk: Hunk


def find_culprit(
    runner: Runner, change: Change, failures: Sequence[Failure], seconds: float
) -> Finding:
    """Explain the first of `failures`, and gather the others that have the same cause."""
    (first, *others), deadline = failures, time.monotonic() + seconds
    pieces = sorted(_pieces(change), key=lambda piece: _unlikeliness(change, piece, first))
    if len(pieces) == 1 and not is_test_code(pieces[0].path):
        guilty, group = next(iter(pieces), None), others
    else:
        guilty = next(_mending_reversals(change, pieces, first, runner, deadline), None)
        group = _mended_too(runner, change, guilty, others) if guilty else []
    suspects = _suspects(runner, change, first, pieces, guilty, seconds >= _RANKING_SECONDS)
    in_the_diff = [line for line in suspects if line[1] in change.added_lines(line[0])]
    if guilty and not (in_the_diff and in_the_diff[0] in _lines(change, guilty)):
        in_the_diff = _lines(change, guilty)[-1:]
    place = in_the_diff[0] if in_the_diff else _failing_line(first)

    def ran(failure: Failure) -> set[_Piece]:
        return {piece for piece in pieces if _has_run(change, piece, failure)}

    # Where undoing one hunk settles nothing, failures that ran the same hunks go together.
    tried = others[:_MOST_REGROUPED] if guilty else []
    alike = (f for f in others if f not in tried and f not in group and ran(f) == ran(first))
    group += (f for f in alike if ran(f) or _is_same_error(f, first))
    return failure_finding(change, FailedTests((first, *group), suspects), place)


def _mended_too(
    runner: Runner, change: Change, guilty: _Piece, others: list[Failure]
) -> list[Failure]:
    tried = [failure for failure in others[:_MOST_REGROUPED] if not failure.hung]
    undone = overlaid(change.head, _reverted(change, guilty))
    plan = Plan(tuple(f.test for f in tried), _PATIENCE_SECONDS, database="quickest")
    run = runner.run(undone, plan, warm=True)
    return [f for f in tried if (result := run.of(f.test)) and result.status != "failed"]


def _is_same_error(one: Failure, other: Failure) -> bool:
    return one.summary == other.summary or one.frames[-1:] == other.frames[-1:] != ()


def failure_finding(change: Change, evidence: FailedTests, place: Line | None) -> Finding:
    first, *more = evidence.failures
    path, line = place or _failing_line(first)
    others = f" (and {len(more)} more)" if more else ""
    message = f"{first.test}{others} fails with this change: {first.summary}"
    column = first_column(change.head, path, line)
    finding = Finding("test-failure", "error", path, line, column, message, first.test)
    return replace(with_ids([finding], lambda _: None)[0], evidence=evidence)


def _failing_line(failure: Failure) -> Line:
    return failure.path, max(failure.failing_line, 1)


def _pieces(change: Change) -> Iterator[_Piece]:
    change.head.load(change.changed)
    change.base.load([*filter(None, change.changed.values()), *change.deleted])
    for path in (*change.changed, *sorted(change.deleted)):
        whole = Hunk(range(1, 2), range(1, 2))  # a binary file has no lines to compare
        is_text = change.head.source(path) is not None
        yield from (_Piece(path, hunk) for hunk in (change.hunks(path) if is_text else [whole]))


def _lines(change: Change, piece: _Piece) -> list[Line]:
    """The lines of a hunk on the head. One that only deletes gives the line above the gap."""
    if piece.path in change.deleted:
        return []
    return [(piece.path, line) for line in piece.hunk.new or [max(piece.hunk.new.start - 1, 1)]]


def _unlikeliness(change: Change, piece: _Piece, failure: Failure) -> tuple[bool, ...]:
    is_in_traceback = not set(_lines(change, piece)).isdisjoint(failure.frames)
    return is_test_code(piece.path), not is_in_traceback, not _has_run(change, piece, failure)


def _has_run(change: Change, piece: _Piece, failure: Failure) -> bool:
    return any(line in failure.executed.get(path, ()) for path, line in _lines(change, piece))


def _mending_reversals(
    change: Change, pieces: Sequence[_Piece], failure: Failure, runner: Runner, deadline: float
) -> Iterator[_Piece]:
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
    may_trace: bool,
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
        is_worth_it = may_trace and len(pool) > 1
        vouched = len(runner.tests_reaching(change.head, line, failure.path)) if is_worth_it else 0
        return *unproven, -depth.get(line, 0), vouched, line[0], -line[1]

    code = (line for line in pool if not is_test_code(line[0]) and _is_code(change, line))
    return tuple(islice(sorted(code, key=unlikeliness), MAX_SUSPECTS))


def _is_code(change: Change, line: Line) -> bool:
    source = change.head.source(line[0]) if change.head.is_python(line[0]) else None
    return source is not None and source.line(line[1]).strip()[:1] not in ("", "#")
