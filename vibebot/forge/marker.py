"""The hidden first line of each comment: all that one run remembers for the next."""

import json
import re
from dataclasses import asdict, dataclass

from vibebot import schema
from vibebot.errors import CannotRun

VERSION = 1
MAX_REMEMBERED = 100

_MAX_SIZE = 12_000
_MARKER = re.compile(r"<!-- vibebot (\{[^\n]*\}) -->")


@dataclass(frozen=True)
class Known:
    """A finding, as far as it must be described once it is gone."""

    id: str
    rule: str
    path: str


@dataclass(frozen=True)
class Fixes:
    """The pushed suggestions: the commits after `head`, up to `tip`."""

    head: str
    tip: str

    def __post_init__(self) -> None:
        if not (is_commit_id(self.head) and is_commit_id(self.tip)):
            raise ValueError("not a commit id")


@dataclass(frozen=True)
class Marker:
    """A line comment has the ids that it `raised`. The other fields are the summary's."""

    version: int = VERSION
    raised: tuple[str, ...] = ()
    open: tuple[Known, ...] = ()
    fixed: tuple[Known, ...] = ()
    fixes: Fixes | None = None


def is_commit_id(text: str) -> bool:
    return bool(re.fullmatch(r"[0-9a-f]{40}|[0-9a-f]{64}", text))


def write_marker(marker: Marker) -> str:
    """A marker that would crowd out the comment forgets its last findings."""
    fields = {name: value for name, value in asdict(marker).items() if value}
    while True:
        text = json.dumps(fields, separators=(",", ":"))
        for sign in "<>@#":
            text = text.replace(sign, f"\\u{ord(sign):04x}")
        if len(text) <= _MAX_SIZE:
            return f"<!-- vibebot {text} -->"
        lists = fields.keys() - {"version", "fixes"}
        longest = max(lists, key=lambda name: (len(fields[name]), name))
        fields[longest] = fields[longest][: len(fields[longest]) * 3 // 4]


def read_marker(body: str) -> Marker | None:
    """Only the very start counts, because anything further on may be quoted code."""
    if not (found := _MARKER.match(body)):
        return None
    try:
        return schema.load(Marker, json.loads(found[1]), "marker", ignore_unknown=True)
    except (ValueError, RecursionError, CannotRun):
        return None
