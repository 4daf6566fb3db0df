"""Read TOML, INI and YAML files that nobody has validated: a missing or mistyped value is empty."""

import tomllib
from typing import Any

from vibebot.scan.source.memo import remembered
from vibebot.scan.source.text import Source

Table = dict[str, Any]


@remembered
def read_toml(source: Source | None) -> Table:
    """A file's table, empty if it is missing or broken. It is shared, so do not change it."""
    try:
        return tomllib.loads(source.text) if source else {}
    except (tomllib.TOMLDecodeError, RecursionError):
        return {}


def toml_fault(source: Source | None) -> str | None:
    """Why the file is not TOML, if it is not."""
    try:
        if source and not read_toml(source):
            tomllib.loads(source.text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        return str(error)
    return None


def read_ini(source: Source | None) -> Table:
    """Each section with its options. Empty if the file is missing or broken."""
    if source is None:
        return {}
    import configparser

    parser = configparser.ConfigParser(interpolation=None, strict=False)
    parser.optionxform = str  # type: ignore[assignment,method-assign]  # keeps the keys' case
    try:
        parser.read_string(source.text)
    except configparser.Error:
        return {}
    return {name: dict(parser[name]) for name in parser.sections()}


def read_yaml(text: str) -> Table:
    """A document's table with every value as a string; empty if it is broken."""
    if not text:
        return {}
    import yaml

    try:
        # An alias can make a list hold itself, which no setting of ours has a use for.
        events = yaml.parse(text, yaml.BaseLoader)
        has_alias = any(isinstance(event, yaml.AliasEvent) for event in events)
        return {} if has_alias else table(yaml.load(text, yaml.BaseLoader))
    except (yaml.YAMLError, RecursionError):
        return {}


def lookup(data: object, keys: str) -> object:
    """The value at dotted `keys`, such as "tool.ruff.builtins", or None."""
    for key in keys.split("."):
        data = data.get(key) if isinstance(data, dict) else None
    return data


def table(value: object) -> Table:
    return value if isinstance(value, dict) else {}


def strings(value: object) -> list[str]:
    """Every string in a value, however deeply it lies in lists and tables."""
    if isinstance(value, dict | list | tuple | set):
        items = value.values() if isinstance(value, dict) else value
        return [text for item in items for text in strings(item)]
    return [value] if isinstance(value, str) else []


def ini_list(value: object) -> list[str]:
    """The items of an INI option, which commas or white space separate."""
    return " ".join(strings(value)).replace(",", " ").split()
