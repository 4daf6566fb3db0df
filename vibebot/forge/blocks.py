"""Choose the fixes that can be one-click `suggestion` blocks.

Accepting every block in a file gives that file, byte for byte, as it was in a tested tree.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from vibebot.forge.diff import Anchor, Diff
from vibebot.report.edits import Parsed, Replacement, on_head, parse_patch
from vibebot.report.markup import size
from vibebot.report.types import Suggestion

MAX_BLOCK_SIZE = 10_000


@dataclass(frozen=True)
class OneClick:
    """`text` replaces the anchored lines. `owners` are the ids of the suggestions behind it."""

    anchor: Anchor
    text: str
    owners: frozenset[str]


def choose_blocks(
    suggestions: Sequence[Suggestion], diff: Diff, limit: int, allowed: Callable[[OneClick], bool]
) -> list[OneClick]:
    """At most `limit` blocks, each of which holds the whole of its suggestions."""
    patches = {one.id: parse_patch(one) for one in suggestions}
    partners = _partners(suggestions, patches)
    chosen = [id for id, patch in patches.items() if patch.complete][:limit]
    while True:
        unfit = {id for id in chosen if not partners[id].issubset(chosen)}
        blocks: list[OneClick] = []
        for edit in [] if unfit else _spanned(on_head(patches[id] for id in chosen), diff):
            block = _block(edit, diff, taken=blocks[-1].anchor if blocks else None)
            if block and allowed(block) and not any(each.owners & edit.owners for each in blocks):
                blocks.append(block)
            else:
                unfit.add(max(edit.owners, key=chosen.index))
        if not unfit:
            return blocks
        chosen = [id for id in chosen if id not in unfit]


def _partners(suggestions: Sequence[Suggestion], patches: dict[str, Parsed]) -> dict[str, set[str]]:
    """For each suggestion's id, the suggestions that were tested with it in the same files."""
    editors: dict[str, set[str]] = {}
    for id, patch in patches.items():
        for path in patch.paths:
            editors.setdefault(path, set()).add(id)
    partners: dict[str, set[str]] = {}
    for one in suggestions:
        tested = {*partners, *one.proof.includes}
        partners[one.id] = {id for path in patches[one.id].paths for id in editors[path] & tested}
    return partners


def _spanned(edits: Sequence[Replacement], diff: Diff) -> list[Replacement]:
    """Join the edits of one suggestion, where the diff shows the lines between them."""
    joined = list(edits[:1])
    for edit in edits[1:]:
        last = joined[-1]
        gap = diff.text(Anchor(edit.path, last.stop, edit.line - 1))
        if gap and last.path == edit.path and last.owners & edit.owners:
            old, new = last.old + gap + edit.old, last.new + gap + edit.new
            edit = Replacement(edit.path, joined.pop().line, old, new, last.owners | edit.owners)
        joined.append(edit)
    return joined


def _block(edit: Replacement, diff: Diff, taken: Anchor | None) -> OneClick | None:
    if edit.old:
        anchor = Anchor(edit.path, edit.line, edit.stop - 1)
        return _exact(anchor, edit.old, edit.new, edit) if diff.text(anchor) == edit.old else None
    # A block replaces at least one line, so an insertion takes in a neighbour.
    above = Anchor(edit.path, edit.line - 1, edit.line - 1)
    if above != taken and (kept := diff.text(above)):
        return _exact(above, kept, kept + edit.new, edit)
    below = Anchor(edit.path, edit.line, edit.line)
    if kept := diff.text(below):
        return _exact(below, kept, edit.new + kept, edit)
    return None


def _exact(
    anchor: Anchor, old: Sequence[str], new: Sequence[str], edit: Replacement
) -> OneClick | None:
    """The block, or None for text that GitHub may alter: a CR, a BOM, no last LF, only blanks."""
    text = "".join(new)
    plain = all(
        line.endswith("\n") and line[:-1].replace("\t", " ").isprintable() for line in (*old, *new)
    )
    if plain and not text.isspace() and size(text) <= MAX_BLOCK_SIZE:
        return OneClick(anchor, text, edit.owners)
    return None
