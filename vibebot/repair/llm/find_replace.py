"""`Find:` and `Replace:`, for code that is too long to take back whole. Never a fuzzy match."""

import re
from difflib import get_close_matches

from vibebot.model.code import code_blocks
from vibebot.repair.llm.region import Region, Unusable, indent_of
from vibebot.repair.llm.restyling import without_new_comments

_EDIT = re.compile(r"^\W*Find:\**(.*?)^\W*Replace:\**(.*?)(?=^\W*Find:|\Z)", re.M | re.S)


def with_edits(region: Region, reply: str) -> str:
    """The file with each of the reply's edits made inside the region."""
    edits = _EDIT.findall(reply)
    if not edits:
        raise Unusable("the reply has no Find: and Replace:")
    lines = region.lines
    for find, replace in edits:
        lines = _edited(lines, _code(find), _code(replace))
    return region.replaced(without_new_comments(region.lines, lines))


def _code(text: str) -> list[str]:
    code = code_blocks(text.removeprefix(" "))[0].rstrip().lstrip("\n")
    return code.split("\n") if code else []


def _edited(lines: list[str], find: list[str], replace: list[str]) -> list[str]:
    if not find:
        raise Unusable("Find: is empty")
    starts = range(len(lines))
    found = [n for n in starts if lines[n : n + len(find)] == find]
    found = found or [n for n in starts if _bare(lines[n : n + len(find)]) == _bare(find)]
    if len(found) == 1:
        (start,) = found
        theirs, ours = indent_of(find[0]), indent_of(lines[start])
        moved = [ours + line.removeprefix(theirs) if line.strip() else "" for line in replace]
        return [*lines[:start], *moved, *lines[start + len(find) :]]
    text, part = "\n".join(lines), "\n".join(find)
    places = len(found) or text.count(part)
    if places == 1:
        return text.replace(part, "\n".join(replace)).split("\n")
    if places:
        raise Unusable(f"Find: matches {places} places; add the line before it")
    wrong = next((line for line in _bare(find) if line not in _bare(lines)), find[0])
    (closest,) = get_close_matches(wrong, _bare(lines), n=1, cutoff=0)
    raise Unusable(f"Find: is not in the code; the closest line is `{closest}`")


def _bare(lines: list[str]) -> list[str]:
    return [line.strip() for line in lines]
