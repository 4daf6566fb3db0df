"""The hidden first line of each comment: all that one run remembers for the next."""

import json
import re
from dataclasses import asdict, dataclass

from vibebot import schema
from vibebot.errors import CannotRun

VERSION = 1
MAX_REMEMBERED = 100

_MAX_SIZE = 14_000
_MARKER = re.compile(r"<!-- vibebot (\{[^\n]*\}) -->")


@dataclass(frozen=True)
class Known:
    """An entry of an earlier review. `marks` help to find it again, and `limits` were its review's.

    `id` is that of its first finding when it was first seen.
    """

    id: str
    rule: str
    path: str
    number: int = 0
    marks: tuple[str, ...] = ()
    limits: tuple[str, ...] = ()

    def __str__(self) -> str:
        what = f"{self.rule} in `{self.path}`"
        return f"finding {self.number} ({what})" if self.number else what


@dataclass(frozen=True)
class Ignored:
    id: str
    login: str
    reason: str


@dataclass(frozen=True)
class Fixes:
    """The pushed suggestions: the commits after `head`, up to `tip`, and their `numbers`."""

    head: str
    tip: str
    numbers: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        if not (is_commit_id(self.head) and is_commit_id(self.tip)):
            raise ValueError("not a commit id")


@dataclass(frozen=True)
class Marker:
    """A line comment has the ids that it `raised`, and `is_closed` once it asks for nothing.

    A reply may record what is `ignored`. The other fields are the summary's.
    """

    version: int = VERSION
    raised: tuple[str, ...] = ()
    open: tuple[Known, ...] = ()
    fixed: tuple[Known, ...] = ()
    fixes: Fixes | None = None
    is_closed: bool = False
    ignored: Ignored | None = None


def is_commit_id(text: str) -> bool:
    return bool(re.fullmatch(r"[0-9a-f]{40}|[0-9a-f]{64}", text))


def write_marker(marker: Marker) -> str:
    """The marker as an HTML comment. If too long, it drops fixed entries first, then open ones."""
    fields = {name: value for name, value in asdict(marker).items() if value}
    while True:
        text = json.dumps(fields, separators=(",", ":"))
        for sign in "<>@#":
            text = text.replace(sign, f"\\u{ord(sign):04x}")
        if len(text) <= _MAX_SIZE:
            return f"<!-- vibebot {text} -->"
        name = next(name for name in ("fixed", "open", "raised", "fixes") if fields.get(name))
        fields[name] = None if name == "fixes" else fields[name][: len(fields[name]) * 3 // 4]


def read_marker(body: str) -> Marker | None:
    """The marker at the very start of a comment, if any. One further on may be quoted code."""
    if not (found := _MARKER.match(body)):
        return None
    try:
        return schema.load(Marker, json.loads(found[1]), "marker", ignore_unknown=True)
    except (ValueError, RecursionError, CannotRun):
        return None
