"""The text of a comment on a line: what breaks, where, the fix and its proof."""

import re
from collections.abc import Sequence

from vibebot.forge.blocks import Block
from vibebot.forge.diff import Anchor
from vibebot.report.markdown import Links, evidence, fix_numbers, folded_patch
from vibebot.report.markup import bullets, fence, joined, prose
from vibebot.report.plain import count
from vibebot.report.types import Finding, Report, Suggestion

_MAX_PARTS = 3
_EFFECTS_BUDGET = 2_500
_PATCH_BUDGET = 5_000
_UNFOLDED_LINES = 20


class Writer:
    def __init__(self, report: Report, links: Links, blocks: Sequence[Block]) -> None:
        self._suggestions, self._links, self._blocks = report.suggestions, links, blocks
        self._numbers = fix_numbers(report)

    def body(
        self, marker: str, anchor: Anchor, findings: Sequence[Finding], block: Block | None
    ) -> str:
        in_block = block.owners if block else frozenset()
        wanted = {found.suggestion for found in findings} - in_block
        elsewhere = [one for one in self._suggestions if one.id in wanted]
        return joined(
            marker,
            *self._problems(anchor, findings),
            *map(self._fix_elsewhere, elsewhere[:_MAX_PARTS]),
            *(self._offer(block) if block else ()),
        )

    def _problems(self, anchor: Anchor, findings: Sequence[Finding]) -> list[str]:
        here = [found for found in findings if _is_at(found, anchor)][:_MAX_PARTS]
        parts = [
            f"**{found.severity.title()}** ({prose(found.rule)}): {prose(found.message)}"
            for found in here
        ]
        if effects := [found for found in findings if found not in here]:
            cause = next((found.cause.message for found in effects if found.cause), "")
            verb = "breaks" if all(found.severity == "error" for found in effects) else "affects"
            lead = f"**This {verb} {count(len(effects), 'other place')}**"
            because = f": {prose(cause.rstrip('.'))}" if cause else ""
            parts += [f"{lead}{because}.", bullets(effects, self._effect, _EFFECTS_BUDGET)]
        return parts

    def _effect(self, finding: Finding) -> str:
        return f"{self._links.to(finding.path, finding.line)}: {prose(finding.message)}"

    def _fix_elsewhere(self, suggestion: Suggestion) -> str:
        if blocks := self._blocks_of(suggestion):
            place = self._links.to(blocks[0].anchor.path, blocks[0].anchor.last)
            return f"Fix {self._numbers[suggestion.id]} is suggested at {place}."
        title, is_short = self._title(suggestion), suggestion.patch.count("\n") <= _UNFOLDED_LINES
        return folded_patch(title, suggestion, self._numbers, _PATCH_BUDGET, is_open=is_short)

    def _offer(self, block: Block) -> list[str]:
        owners = [one for one in self._suggestions if one.id in block.owners]
        parts = max(len(self._blocks_of(one)) for one in owners)
        caveat = f"It has {parts} parts, proven only together: add them all to one batch."
        return [
            "<br>".join(prose(self._title(one)) for one in owners[:_MAX_PARTS]),
            fence(block.text, "suggestion"),
            evidence(owners[-1], self._numbers, caveat if parts > 1 else ""),
        ]

    def _title(self, suggestion: Suggestion) -> str:
        return f"Fix {self._numbers[suggestion.id]}: {suggestion.title}"

    def _blocks_of(self, suggestion: Suggestion) -> list[Block]:
        return [block for block in self._blocks if suggestion.id in block.owners]


def without_block(body: str) -> str:
    """Withdraw the block of a comment that the newest report no longer vouches for."""
    kept, *block = re.split(r"\n\n`{3,}suggestion\n", body, maxsplit=1)
    if not block:
        return body
    return joined(kept, "_Suggestion withdrawn. The summary comment has the current fixes._")


def _is_at(finding: Finding, anchor: Anchor) -> bool:
    in_file = anchor.side == "RIGHT" and finding.path == anchor.path
    return in_file and anchor.first <= finding.line <= anchor.last
