"""The part of a file that a model is shown, or that an answer quotes."""

import re
from collections.abc import Collection, Sequence

from vibebot.model.code import fenced
from vibebot.scan.index.listings import Listing, listings_in
from vibebot.scan.source.text import Source

MAX_SHOWN_LINES = 80
_MAX_LINE = 200
_MAX_HELPERS = 6
_SHORT_HELPER = 8
_EXITS = ("return", "raise", "yield")


def words_of(text: str) -> set[str]:
    """The words of `text`, lower-case and singular. Names split at underscores and capitals."""
    parts = re.findall(r"[A-Z]+(?![a-z])|[^\W\d_][^\W\d_A-Z]*", text)
    return {part.lower().removesuffix("s") for part in parts if len(part) > 2}


def relevant(source: Source, lines: Sequence[int], about: str, limit: int) -> Sequence[int]:
    """At most `limit` of `lines`: the first, and those that share most words with `about`."""
    if len(lines) <= limit:
        return lines
    wanted = words_of(about)
    words = {n: words_of(source.line(n)) for n in lines if source.line(n).strip()}
    rarity = {word: 1 / max(1, sum(word in line for line in words.values())) for word in wanted}
    own = {
        n: sum(rarity[word] for word in wanted & line) + 0.01 * (not line.isdisjoint(_EXITS))
        for n, line in words.items()
    }
    near = {n: own[n] + max(own.get(n + step, 0) for step in (-2, -1, 1, 2)) / 4 for n in own}
    best = sorted(near, key=lambda n: -near[n])[: limit - 1]
    return sorted({lines[0], *best})


def excerpt(source: Source, lines: range, about: str) -> str:
    shown: list[str] = []
    last = lines.start - 1
    for number in relevant(source, lines, about, MAX_SHOWN_LINES):
        skipped = any(source.line(n).strip() for n in range(last + 1, number))
        shown += [*["# ..."] * skipped, source.line(number)[:_MAX_LINE]]
        last = number
    return "\n".join([*shown, *["# ..."] * (last < lines.stop - 1)])


def in_context(definition: Listing, about: str) -> str:
    """A definition, below the constants and helpers that it uses, and inside its class."""
    others = listings_in(definition.source, definition.path)
    used = {*re.findall(r"\w+", definition.text), "__init__"} - {definition.word}
    top = [_brief(each) for each in _used(others, "", used - {definition.owner})]
    owner = [f"{each.signature}:" for each in others if each.name == definition.owner]
    members = [_brief(each) for each in _used(others, definition.owner, used)] if owner else []
    own = excerpt(definition.source, definition.lines, about)
    return fenced("\n".join([*top, *owner, *members, own]))


def _used(among: Sequence[Listing], owner: str, words: Collection[str]) -> list[Listing]:
    return [each for each in among if each.owner == owner and each.word in words][:_MAX_HELPERS]


def _brief(definition: Listing) -> str:
    if len(definition.lines) <= _SHORT_HELPER:
        return definition.text[: _MAX_LINE * _SHORT_HELPER]
    return " " * definition.node.col_offset + f"{definition.signature[:_MAX_LINE]}: ..."
