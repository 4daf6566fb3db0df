"""Markdown in which text from the repository, its tests or a model stays text."""

import html
import re
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from vibebot.report.plain import printable

T = TypeVar("T")

MAX_TEXT = 400

_CODE = re.compile(r"(?<!`)`([^`]+)`(?!`)")
_SYNTAX = re.compile(r"[\\`*\[\]<>&|~$]|(?<![^\W_])_|_(?![^\W_])|^[-+=#]")
_NUMBERED = re.compile(r"^(\d+)([.)])")
# A forge links these after it has parsed the Markdown, so a backslash would not stop it.
_LINKED = re.compile(r"@(?=\w)|[#!](?=\d)|\bGH(?=-\d)|:(?=//)|\bwww(?=\.)", re.IGNORECASE)
_JOINER = "\N{WORD JOINER}"


def prose(text: str) -> str:
    """`text` as one line of Markdown, with all markup escaped except `code` spans."""
    parts = _CODE.split(_line(text))
    parts[::2] = [_SYNTAX.sub(r"\\\g<0>", part) for part in parts[::2]]
    parts[1::2] = [f"`{part}`" for part in parts[1::2]]
    return _NUMBERED.sub(r"\1\\\2", "".join(parts))


def code(text: str) -> str:
    line = _line(text) or " "
    ticks = _ticks(line, 1)
    pad = " " if "`" in line else ""
    return f"{ticks}{pad}{line}{pad}{ticks}"


def fence(text: str, language: str) -> str:
    """`text`, unchanged, in a fence that nothing in it can close."""
    ticks = _ticks(text, 3)
    end = "\n" if text and not text.endswith("\n") else ""
    return f"{ticks}{language}\n{text}{end}{ticks}"


def folded(title: str, *paragraphs: str, is_open: bool = False) -> str:
    """`title` is plain text; the paragraphs are Markdown."""
    summary = _CODE.sub(r"<code>\1</code>", html.escape(_line(title), quote=False))
    tag = "<details open>" if is_open else "<details>"
    return joined(f"{tag}<summary>{summary}</summary>", *paragraphs, "</details>")


def joined(*paragraphs: str) -> str:
    return "\n\n".join(filter(None, paragraphs))


def bullets(items: Sequence[T], show: Callable[[T], str], budget: int) -> str:
    return "\n".join(f"- {line}" for line in fitted(items, show, budget))


def fitted(items: Sequence[T], show: Callable[[T], str], budget: int) -> Iterator[str]:
    """As many items as fit in `budget` bytes, and the number of the rest."""
    for done, text in enumerate(map(show, items)):
        budget -= size(text) + 3
        if budget < 0:
            yield f"and {len(items) - done} more"
            return
        yield text


def size(text: str) -> int:
    """The length in bytes, which is never less than GitHub's count of characters."""
    return len(text.encode(errors="replace"))


def _line(text: str) -> str:
    line = " ".join(text.split())
    if len(line) > MAX_TEXT:
        line = line[:MAX_TEXT] + "…"
    return _LINKED.sub(rf"\g<0>{_JOINER}", printable(line))


def _ticks(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])
