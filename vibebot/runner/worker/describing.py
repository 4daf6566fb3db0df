"""Any value as text that is equal for equal values, whatever their addresses or set order."""

# vibebot: noqa: untested-module (it runs, and is tested, in a child process)

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from .variations import fields

_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+| id='\d+'")
_DEPTH = 6
_MOST_PARTS = 2000


def describe(value: object) -> str:
    """`2.0` reads as `2`, and floats are rounded: another order of sums is no other result."""
    return _describe(value, _DEPTH, iter(range(_MOST_PARTS)))


def _describe(value: Any, depth: int, budget: Iterator[int]) -> str:
    if not depth or next(budget, None) is None:
        return "..."

    def each(parts: Any) -> "list[str]":
        return [_describe(part, depth - 1, budget) for part in islice(parts, _MOST_PARTS)]

    kind = type(value)
    if kind is float:
        return str(int(value)) if value.is_integer() else f"{value:.10g}"
    if issubclass(kind, dict):
        pairs = zip(each(dict.keys(value)), each(dict.values(value)))
        return "{" + ", ".join(sorted(f"{key}: {item}" for key, item in pairs)) + "}"
    if issubclass(kind, (set, frozenset)):
        return "{" + ", ".join(sorted(each(value))) + "}" if value else "set()"
    if issubclass(kind, list):
        return f"[{', '.join(each(value))}]"
    if issubclass(kind, tuple):
        return f"({', '.join(each(value))}{',' * (len(value) == 1)})"
    attributes = fields(value)
    if attributes and not issubclass(kind, (str, int, BaseException)):
        pairs = zip(attributes, each(attributes.values()))
        return f"{kind.__name__}({', '.join(f'{name}={item}' for name, item in pairs)})"
    try:
        return _ADDRESS.sub("", repr(value))
    except Exception:
        return f"<{kind.__name__}>"
