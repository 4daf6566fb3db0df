"""What a detector of slips yields, and how it becomes a rule."""

import ast
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from vibebot.scan.filters.silence import is_excused
from vibebot.scan.finding import Cause, Finding, Severity
from vibebot.scan.fixes.fix import Fix
from vibebot.scan.rule import Rule
from vibebot.scan.rules.slips.rewrites import Rewrite, Version, deleted_functions, line_of, rewrites
from vibebot.scan.settings import ScanSettings
from vibebot.scan.source.change import Change
from vibebot.scan.source.edits import Edit

if TYPE_CHECKING:
    from vibebot.scan.index.renames import DiffMap

_LONGEST_QUOTE = 60


class Slip(NamedTuple):
    """`node` is in the head's `path`. `fix` is there only if one edit is the evident answer.

    `key` is for `introduced`: it is equal for the same slip, wherever its code has moved.
    """

    path: str
    node: ast.AST
    name: str
    message: str
    cause: Cause | None = None
    fix: Fix | None = None
    key: Hashable = None


Detector = Callable[[Change, list[Rewrite]], Iterable[Slip]]


def slip_rule(name: str, detect: Detector, *noqa: str, severity: Severity = "warning") -> Rule:
    """A warning is not certain, so neither the search nor the model is asked to repair one."""

    def found_in(change: Change, paths: Sequence[str]) -> Iterator[tuple[Finding, Fix | None]]:
        with suppress(RecursionError):  # The scan names the files that are nested too deeply.
            for slip in detect(change, rewrites(change, tuple(paths))):
                line, source = line_of(slip.node), change.head.source(slip.path)
                column = source.column(line, getattr(slip.node, "col_offset", 0)) if source else 1
                place = slip.path, line, column
                found = Finding(name, severity, *place, slip.message, slip.name, slip.cause)
                if not is_excused(change.head, found):
                    yield found, slip.fix

    def in_change(change: Change, paths: Sequence[str], _: ScanSettings) -> Iterator[Finding]:
        return (found for found, _fix in found_in(change, paths))

    def fix(diff: "DiffMap", wanted: Finding) -> list[Fix]:
        slips = found_in(diff.change, [wanted.path] if wanted.path in diff.change.changed else [])
        place = wanted.path, wanted.line, wanted.column
        return [fix for f, fix in slips if fix and (f.path, f.line, f.column) == place][:1]

    return Rule(name, severity, noqa, in_change=in_change, fix=fix, repair="none")


def introduced(
    change: Change, touched: list[Rewrite], find: Callable[[Version], Iterable[Slip]]
) -> Iterator[Slip]:
    """For slips that show in one version: those of the new code, less those of the old."""
    found = [(rewrite, slip) for rewrite in touched for slip in find(rewrite.new)]
    olds = (*(rewrite.old for rewrite in touched), *deleted_functions(change)) if found else ()
    known = Counter(slip.key for old in olds for slip in find(old))
    for rewrite, slip in sorted(found, key=lambda pair: not pair[0].is_kept(pair[1].node)):
        known[slip.key] -= 1
        if known[slip.key] < 0:
            yield slip._replace(cause=_cause(rewrite, slip.node))


def _cause(rewrite: Rewrite, node: ast.AST) -> Cause | None:
    """What the line was before or, if it stayed, the nearest edit above it."""
    was = rewrite.origin(node)
    if was is None:
        return None
    if not rewrite.is_kept(node):
        return rewrite.removed(was.node, f"Before the diff, this was {quoted(was.node)}.")
    lost = set(rewrite.old.steps).difference(rewrite.origins.values())
    if gone := [s.node for s in rewrite.old.steps[1:] if s in lost and _is_above(s.node, was.node)]:
        return rewrite.removed(gone[-1], f"The diff removed {quoted(gone[-1])}.")
    new = [s.node for s in rewrite.new.steps if not rewrite.is_kept(s.node)]
    above = [other for other in new if _is_above(other, node)]
    return rewrite.added(above[-1], f"The diff added {quoted(above[-1])}.") if above else None


def _is_above(one: ast.AST, other: ast.AST) -> bool:
    return line_of(one) < line_of(other)


def quoted(node: ast.AST) -> str:
    """A node's first line in backticks, cut to a length that suits a message."""
    text = ast.unparse(node).partition("\n")[0].removesuffix(":")
    return f"`{text}`" if len(text) <= _LONGEST_QUOTE else f"`{text[: _LONGEST_QUOTE - 3]}...`"


def insertion(version: Version, title: str, text: str, *offsets: int) -> Fix:
    return Fix(title, text, tuple(Edit(version.path, at, at, text) for at in offsets))
