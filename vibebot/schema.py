"""Build dataclasses from parsed TOML or JSON, naming the key at fault when it does not fit."""

import dataclasses
import math
from collections.abc import Collection, Mapping
from functools import cache
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar, Union, cast, get_args, get_origin, get_type_hints

from vibebot.errors import CannotRun

T = TypeVar("T")

_hints = cache(get_type_hints)

_KINDS = {
    str: "a string",
    int: "a whole number",
    float: "a number",
    bool: "true or false",
    list: "a list",
    dict: "a table",
}


def load(kind: type[T], data: object, where: str, *, ignore_unknown: bool = False) -> T:
    """Check `data` against the dataclass `kind`. A key may use dashes for underscores.

    A dataclass refuses a value of the right type by raising ValueError in `__post_init__`.
    A field with `derived` in its metadata is no key.
    """
    return cast(T, _convert(kind, data, where, ignore_unknown))


def did_you_mean(word: str, known: Collection[str]) -> str:
    """The end of a message about the unknown `word`."""
    from difflib import get_close_matches

    near = get_close_matches(word, known, n=1)
    return f"did you mean {near[0]!r}?" if near else f"use one of {', '.join(sorted(known))}"


def _convert(kind: Any, value: Any, where: str, lenient: bool) -> Any:
    origin, args = get_origin(kind), get_args(kind)
    if kind is Any:
        return value
    if origin in (Union, UnionType):
        (present,) = (arg for arg in args if arg is not NoneType)
        return None if value is None else _convert(present, value, where, lenient)
    if origin is Literal:
        if _convert(str, value, where, lenient) not in args:
            raise CannotRun(f"{where}: unknown value {value!r}; {did_you_mean(value, args)}")
        return value
    if origin is tuple:
        items = enumerate(_convert(list, value, where, lenient))
        return tuple(_convert(args[0], item, f"{where}[{n}]", lenient) for n, item in items)
    if origin in (dict, Mapping):
        table = _convert(dict, value, where, lenient)
        return {key: _convert(args[1], table[key], f"{where}.{key}", lenient) for key in table}
    if dataclasses.is_dataclass(kind):
        return _build(kind, _convert(dict, value, where, lenient), where, lenient)
    return _plain(kind, value, where)


def _plain(kind: type, value: Any, where: str) -> Any:
    is_number = kind is float and type(value) in (int, float)
    if not (abs(value) < math.inf if is_number else type(value) is kind):
        raise CannotRun(f"{where}: expected {_KINDS[kind]}, got {value!r:.60}")
    return value


def _build(kind: Any, table: dict[str, Any], where: str, lenient: bool) -> Any:
    hints = _hints(kind) if table else {}
    fields = {
        field.name: field for field in dataclasses.fields(kind) if not field.metadata.get("derived")
    }
    values = {}
    for key, value in table.items():
        name = key.replace("-", "_")
        if name in fields:
            place = f"{where}: {key}" if where.endswith(".toml") else f"{where}.{key}"
            values[name] = _convert(hints[name], value, place, lenient)
        elif not lenient:
            known = [field.replace("_", "-") for field in fields]
            raise CannotRun(f"{where}: unknown key {key!r}; {did_you_mean(key, known)}")
    for name, field in fields.items():
        if name not in values and field.default is field.default_factory is dataclasses.MISSING:
            raise CannotRun(f"{where}: the key {name!r} is missing")
    try:
        return kind(**values)
    except ValueError as error:
        raise CannotRun(f"{where}: {error}") from None
