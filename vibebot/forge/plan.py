"""Decide which lines get a comment, and which earlier comments must change."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from vibebot.forge.blocks import Block, choose_blocks
from vibebot.forge.body import Writer, without_block
from vibebot.forge.diff import Anchor, Diff
from vibebot.forge.marker import MAX_REMEMBERED, Marker, write_marker
from vibebot.forge.pull import Comment, Posted
from vibebot.report.markdown import Links, worst_first
from vibebot.report.types import Finding, Report

MAX_COMMENTS = 25
MAX_BLOCKS = 15


@dataclass(frozen=True)
class Plan:
    new: list[Comment] = field(default_factory=list)
    edits: list[tuple[Posted, str]] = field(default_factory=list)


@dataclass(frozen=True)
class _Spot:
    """The findings to blame on one anchor. `ids` also holds what else its block stands for."""

    findings: list[Finding] = field(default_factory=list)
    ids: list[str] = field(default_factory=list)
    block: Block | None = None


def plan(
    report: Report,
    diff: Diff,
    links: Links,
    earlier: Sequence[Posted],
    max_blocks: int,
    rejected: Collection[Anchor] = (),
) -> Plan:
    """What was raised once is never raised again, whatever has become of its thread."""
    raised = {id for posted in earlier for id in posted.marker.raised}
    live = {posted.anchor: posted for posted in earlier if posted.anchor}

    def allowed(block: Block) -> bool:
        is_new = not raised.issuperset(_fixed_by(block, report))
        return block.anchor in live or (is_new and block.anchor not in rejected)

    blocks = choose_blocks(report.suggestions, diff, max_blocks, allowed)
    writer = Writer(report, links, blocks)
    result, rewritten = Plan(), {}
    for anchor, spot in _spots(report, diff, blocks).items():
        if fresh := [id for id in spot.ids[:MAX_REMEMBERED] if id not in raised]:
            findings = [found for found in spot.findings if found.id not in raised]
            marker = write_marker(Marker(raised=tuple(fresh)))
            result.new.append(Comment(anchor, writer.body(marker, anchor, findings, spot.block)))
        elif posted := live.get(anchor):
            marker = write_marker(posted.marker)
            rewritten[posted] = writer.body(marker, anchor, spot.findings, spot.block)
    for posted in earlier:
        if posted.anchor:
            result.edits.append((posted, rewritten.get(posted) or without_block(posted.body)))
    return result


def _spots(report: Report, diff: Diff, blocks: Sequence[Block]) -> dict[Anchor, _Spot]:
    """The cap counts what was posted before, so that a rerun does not bring the next batch."""
    spots = {block.anchor: _Spot(ids=_fixed_by(block, report), block=block) for block in blocks}
    covered = {
        Anchor(anchor.path, line, line): anchor
        for anchor in spots
        for line in range(anchor.first, anchor.last + 1)
    }
    for finding in worst_first(report.findings):
        line = diff.guilty_line(finding)
        if line is None or finding.severity == "note":
            continue
        anchor = covered.get(line, line)
        if anchor in spots or len(spots) < MAX_COMMENTS:
            spot = spots.setdefault(anchor, _Spot())
            spot.findings.append(finding)
            if not (spot.block and finding.suggestion in spot.block.owners):
                spot.ids.append(finding.id)
    return dict(sorted(spots.items(), key=lambda item: item[0]))


def _fixed_by(block: Block, report: Report) -> list[str]:
    """The ids of the findings that the block fixes; lacking any, those of its suggestions."""
    ids = [found.id for found in report.findings if found.suggestion in block.owners]
    return ids[:MAX_REMEMBERED] or sorted(block.owners)
