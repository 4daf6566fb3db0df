"""Inputs near those that a test used. Each differs from the test's in one place."""

# vibebot: noqa: untested-module (it runs, and is tested, in a child process)

from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from itertools import chain, islice, zip_longest
from types import ModuleType
from typing import Any, NamedTuple

_NUMBERS = (int, float, Decimal, Fraction)
_DEPTH = 3
_ITEMS = 4
_LONGEST = 1000


class Variation(NamedTuple):
    """`route` starts with an argument's name, and goes on by keys, indexes and attribute names."""

    route: "tuple[Any, ...]"
    value: object


def variations(arguments: Mapping[str, object], constants: Sequence[object]) -> "list[Variation]":
    """Every place gets its turn before any has a second. `constants` are the function's own."""
    places = [place for name, value in arguments.items() for place in _places((name,), value)]
    known = [*(value for _, value in places), *constants]
    rows = ([Variation(route, new) for new in _near(old, known)] for route, old in places)
    return [each for each in chain.from_iterable(zip_longest(*rows)) if each is not None]


def varied(holder: Any, route: "tuple[Any, ...]", value: object) -> Any:
    """`holder` with `value` at the end of `route`. All but tuples are changed in place."""
    if not route:
        return value
    key, rest = route[0], route[1:]
    if type(holder) is tuple:
        return (*holder[:key], varied(holder[key], rest, value), *holder[key + 1 :])
    parts = holder if type(holder) in (list, dict) else vars(holder)
    parts[key] = varied(parts[key], rest, value)
    return holder


def fields(value: object) -> "dict[str, Any]":
    """The attributes of a plain object, read without running any of its code."""
    if issubclass(type(value), (type, Enum, ModuleType)) or type(value).__name__ == "function":
        return {}
    try:
        return dict(object.__getattribute__(value, "__dict__"))
    except (AttributeError, TypeError):
        return {}


def _places(route: "tuple[Any, ...]", value: Any) -> "Iterator[tuple[tuple[Any, ...], Any]]":
    yield route, value
    if len(route) < _DEPTH:
        if type(value) in (list, tuple):
            parts: Any = enumerate(value)
        else:
            parts = (value if type(value) is dict else fields(value)).items()
        for key, part in islice(parts, _ITEMS):
            yield from _places((*route, key), part)


def _near(value: Any, known: Sequence[Any]) -> "list[object]":
    """A value keeps its type and its sign, and a dictionary its keys: others are seldom valid."""
    kind = type(value)
    if kind in (list, tuple, set, frozenset) and 0 < len(value) <= _LONGEST:
        return [kind(items) for items in _reshaped(list(value))]
    found: list[Any] = []
    if kind is bool:
        found = [not value]
    elif kind in _NUMBERS and _is_ordinary(value):
        others = [kind(each) for each in known if type(each) in (int, kind) and _is_ordinary(each)]
        edges = [other + step for other in others for step in (1, -1)]
        found = [value + 1, value - 1, *others[:_ITEMS], kind(0), value * 2, kind(1), *edges]
        found = [each for each in found if (each < 0) == (value < 0) or not each]
    elif kind in (str, bytes) and len(value) <= _LONGEST:
        others = [each for each in known if type(each) is kind and len(each) <= _LONGEST]
        found = [*_reshaped(value), value.swapcase(), value.center(len(value) + 2)]
        found += others[:_ITEMS]
    return [each for each in dict.fromkeys(found) if each != value]


def _reshaped(items: Any) -> "list[Any]":
    found = [items[:0], items * 2]
    return [items[:-1], *found, items[::-1], items[1:], items[:1]] if len(items) > 1 else found


def _is_ordinary(number: Any) -> bool:
    return not (isinstance(number, Decimal) and number.is_nan()) and bool(abs(number) < 2**53)
