"""Give each entry one comment on a line, and make each earlier comment say what is true now."""

import re
from collections.abc import Collection, Sequence

from vibebot.forge.blocks import OneClick, choose_blocks
from vibebot.forge.diff import Anchor, Diff
from vibebot.forge.history import History
from vibebot.forge.marker import Marker, write_marker
from vibebot.forge.pull import Comment, Posted
from vibebot.report.entries import Entry
from vibebot.report.markdown import Page
from vibebot.report.markup import code, fence, joined, prose

MAX_COMMENTS = 25
MAX_BLOCKS = 15

_PATCH_BUDGET = 5_000
_UNSURE = "**Not rechecked** in {}, so this may still hold:"


def plan(
    page: Page,
    history: History,
    diff: Diff,
    earlier: Sequence[Posted],
    max_blocks: int,
    rejected: Collection[Anchor] = (),
) -> tuple[list[Comment], dict[Posted, str]]:
    """The comments to add, and the new text of each earlier one. An entry gets only one."""
    unclaimed, comments = list(earlier), dict[int, Posted]()
    for entry in history.entries:
        if posted := next((p for p in unclaimed if set(p.marker.raised) & set(entry.ids)), None):
            comments[entry.number] = posted
            unclaimed.remove(posted)
    # The cap counts what was posted before, so that a rerun does not bring the next batch.
    serious = (e for e in history.entries if e.severity != "note" and not e.ignored)
    wanted = [e for e in serious if e.fixes or diff.guilty_line(e.findings)][:MAX_COMMENTS]

    def carrier(block: OneClick) -> int | None:
        """The entry whose comment can hold the block."""
        for entry in (e for e in wanted if e.fixes and e.fixes <= block.owners):
            posted = comments.get(entry.number)
            if posted.anchor == block.anchor if posted else block.anchor not in rejected:
                return entry.number
        return None

    chosen = choose_blocks(page.report.suggestions, diff, max_blocks, lambda b: bool(carrier(b)))
    blocks = {carrier(block): block for block in chosen}
    new, edits = [], {posted: _gone(posted, page, history) for posted in unclaimed}
    for entry in history.entries:
        block = blocks.get(entry.number)
        anchor = block.anchor if block else diff.guilty_line(entry.findings)
        if entry.number in comments:
            edits[comments[entry.number]] = comment_on(entry, page, block)
        elif anchor and entry in wanted:
            new.append(Comment(anchor, comment_on(entry, page, block)))
    return new, edits


def comment_on(entry: Entry, page: Page, block: OneClick | None) -> str:
    marker = Marker(raised=entry.ids[:1], is_closed=bool(entry.ignored))
    ids = set() if entry.ignored else block.owners if block else entry.fixes
    fixes = [one for one in page.report.suggestions if one.id in ids][:3]
    if block:
        titles = "<br>".join(prose(page.title(one)) for one in fixes)
        offer = [titles, fence(block.text, "suggestion"), page.evidence(fixes[-1])]
    else:
        offer = [page.patch(one, _PATCH_BUDGET, open_if_short=True) for one in fixes]
    return joined(write_marker(marker), page.entry(entry), *offer)


def _gone(posted: Posted, page: Page, history: History) -> str:
    """The new text of a comment whose finding is fixed, unchecked or now in another comment."""
    ids, commit = posted.marker.raised, code(str(page.report.head)[:7])
    if any(known.id in ids for known in history.unsure):
        paragraphs = posted.body.split("\n\n")[1:]
        said = (each for each in paragraphs if not each.startswith(_UNSURE.partition("{")[0]))
        kept = re.split(r"\n\n(?:<details.*>Fix|Fix) \d+", "\n\n".join(said))[0]
        return joined(write_marker(Marker(raised=ids)), _UNSURE.format(commit), kept)
    closed = write_marker(Marker(raised=ids, is_closed=True))
    if same := [entry for entry in history.entries if set(ids) & set(entry.ids)]:
        return joined(closed, f"This is part of finding {same[0].number}, which has a comment.")
    was = next((f": {prose(str(known))}" for known in history.fixed if known.id in ids), "")
    is_said = posted.body.startswith(f"{closed}\n\n**Fixed**")
    return posted.body if is_said else joined(closed, f"**Fixed** in {commit}{was}.")
