"""The smallest parts of an edit: a token or two that the old version of a line had."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from difflib import SequenceMatcher, get_close_matches

from vibebot.reducer import Undo
from vibebot.scan.source.line_map import LineMap
from vibebot.scan.source.text import Source

# More than `.strip()` or `+ 1` at once is no slip: it is the author's hunk, reverted.
_MOST_TOKENS = 4
_TOKEN = re.compile(
    r""" (?P<comment>\#.*) | "(?:[^"\\{]|\\.)*" | '(?:[^'\\{]|\\.)*'
       | is\ not\b | not\ in\b | \d[\w.]* | \w+ | [-+*/%&|^<>=!]=|\*\*|//|<<|>> | \S """,
    re.VERBOSE,
)


def old_tokens(old: Source, new: Source, lines: Collection[int]) -> Iterator[tuple[int, Undo]]:
    """Each with the one of `lines` that it is on."""
    for hunk in LineMap.between(old, new).hunks:
        removed = [old.line(number) for number in hunk.old]
        for number in (number for number in hunk.new if number in lines):
            for before in get_close_matches(new.line(number), removed, n=2, cutoff=0.5):
                yield from ((number, undo) for undo in _token_undos(before, new, number))


def words(code: str) -> list[str]:
    """Its names, literals and signs."""
    return [token[0] for token in _tokens(code)]


def is_accident(now: str, was: str) -> bool:
    """Whether going back to `was` loses at most one word or sign that the author typed."""
    return (Counter(words(now)) - Counter(words(was))).total() <= 1


def _token_undos(before: str, source: Source, line: int) -> Iterator[Undo]:
    old, new = _tokens(before), _tokens(source.line(line))
    matcher = SequenceMatcher(None, words(before), words(source.line(line)), autojunk=False)
    offset = source.offset(line, 1)
    for tag, a, b, c, d in matcher.get_opcodes():
        most = 1 if tag == "replace" else _MOST_TOKENS
        if tag == "equal" or max(b - a, d - c) > most or not old or not new:
            continue
        (start, end), (first, last) = _with_spaces(new, c, d), _with_spaces(old, a, b)
        yield Undo(offset + start, offset + end, before[first:last])


def _tokens(line: str) -> list[re.Match[str]]:
    return [token for token in _TOKEN.finditer(line) if not token["comment"]]


def _with_spaces(tokens: list[re.Match[str]], first: int, stop: int) -> tuple[int, int]:
    """From the end of the token before to the start of the one after."""
    start = tokens[first - 1].end() if first else tokens[0].start()
    return start, tokens[stop].start() if stop < len(tokens) else tokens[-1].end()
