"""Add to JSON that has comments and trailing commas, leaving every character that is there."""

import json
import re
import textwrap
from typing import Any

_STRING = r'"(?:[^"\\\n]|\\.)*"'
_COMMENT = re.compile(rf"({_STRING})|//[^\r\n]*|/\*.*?\*/", re.DOTALL)
_TRAILING_COMMA = re.compile(rf"({_STRING}|[\[{{]\s*,)|,(?=\s*[}}\]])")
_TO_NEXT = re.compile(r"[\s:,]*")


def load(text: str) -> Any:
    """Parse the text. Raises ValueError if it is malformed or repeats a key."""
    plain = _blanked(_TRAILING_COMMA, _blanked(_COMMENT, text))
    return json.loads(plain, object_pairs_hook=_unique)


def is_blank(text: str) -> bool:
    return not _blanked(_COMMENT, text).strip()


def with_entry(text: str, within: str | None, key: str | None, value: object) -> str:
    """Add `value` last in the top object, or in its member `within`. In a list, `key` is None."""
    uncommented = _blanked(_COMMENT, text)
    plain = _blanked(_TRAILING_COMMA, uncommented)
    start, close = _brackets(plain, within)
    newline = "\r\n" if "\r\n" in text else "\n"
    step = next(iter(re.findall(r'(?m)^[ \t]+(?=")', text)), "  ")
    margin = re.findall(r"(?m)^[ \t]*", text[: start + 1])[-1]
    entry = (f"{json.dumps(key)}: " if key else "") + json.dumps(value, indent=step)
    # The comma goes straight after the last value, and the entry after any comments on that.
    last, end = len(uncommented[:close].rstrip()), len(text[:close].rstrip())
    end += len(text[end:close].partition("\n")[0].rstrip("\r")) if "\n" in text[end:close] else 0
    comma = "" if uncommented[last - 1] in "{[," else ","
    added = f"\n{textwrap.indent(entry, margin + step)}{',' * (uncommented[last - 1] == ',')}"
    added += "" if "\n" in text[end:close] else f"\n{margin}"
    return text[:last] + comma + text[last:end] + added.replace("\n", newline) + text[end:]


def _brackets(plain: str, within: str | None) -> tuple[int, int]:
    """Where the top object, or its member `within`, opens and closes."""
    start, end = plain.index("{"), plain.rindex("}") + 1
    key, at = None, start + 1
    while key != within:
        key, _, at = _next_value(plain, at)
        _, start, end = _next_value(plain, at)
        at = end
    return start, end - 1


def _next_value(plain: str, at: int) -> tuple[Any, int, int]:
    start = _TO_NEXT.match(plain, at).end()  # type: ignore[union-attr]
    value, end = json.JSONDecoder().raw_decode(plain, start)
    return value, start, end


def _blanked(pattern: re.Pattern[str], text: str) -> str:
    """`text` with each match outside a string turned to spaces, so that offsets stay."""
    return pattern.sub(lambda found: found[1] or re.sub(r"[^\n]", " ", found[0]), text)


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(table := dict(pairs)) < len(pairs):
        raise ValueError("an object has the same key twice")
    return table
