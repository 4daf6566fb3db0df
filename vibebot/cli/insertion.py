"""Add to a TOML or YAML file, and leave every character that it has as it is.

A file can spell the same data in many ways. So each likely place is tried, until the file parses
to what is wanted.
"""

import json
import re
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from textwrap import indent
from typing import Any

import yaml

from vibebot.errors import CannotRun
from vibebot.git.drafts import replace_files, sole_writer
from vibebot.git.repository import open_repository


def append_to_list(file: Path, keys: Sequence[str], item: object) -> None:
    """Add `item` to the list at `keys`, which is made if need be. On failure, nothing changes."""
    saved = file.read_bytes().decode() if file.exists() else ""
    text = saved.removeprefix("\ufeff")
    is_yaml = file.suffix in (".yaml", ".yml")
    parse = yaml.safe_load if is_yaml else tomllib.loads
    table = wanted = parse(text)
    for key in keys[:-1]:
        table = table.setdefault(key, {})
    table[keys[-1]] = [*(table.get(keys[-1]) or ()), item]
    for at, addition in _in_yaml(text, item) if is_yaml else _in_toml(text, keys, item):
        addition = addition.replace("\n", "\r\n" if "\r\n" in text else "\n")
        before = re.sub(r"(?m)^repos: *\[\]", "repos:", text[:at]) if is_yaml else text[:at]
        with suppress(ValueError, yaml.YAMLError):
            if parse(edited := before + addition + text[at:]) == wanted:
                return _write(file, (saved.removesuffix(text) + edited).encode())
    shown = json.dumps(item) if is_yaml else inline(item)
    raise CannotRun(f"could not add to {file}; put {shown} in its `{keys[-1]}` yourself")


def inline(value: object) -> str:
    """`value` as TOML on one line."""
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{key} = {inline(each)}" for key, each in value.items()) + " }"
    if isinstance(value, list):
        return f"[{', '.join(map(inline, value))}]"
    return json.dumps(value, ensure_ascii=False)


def _in_toml(text: str, keys: Sequence[str], item: object) -> Iterator[tuple[int, str]]:
    """Each (offset, text) to try inserting: into the list, as a new key, or as a new table."""
    value, end = inline(item), "\n" * bool(text and text[-1] != "\n")
    names = [key if re.fullmatch(r"[\w-]+", key, re.ASCII) else inline(key) for key in keys]
    for at in _places(r"\]", text):
        yield from ((at, lead + value) for lead in ("", ", "))
    dotted = [f"{'.'.join(names[n:])} = [{value}]" for n in reversed(range(len(names)))]
    for at in _line_ends(text):
        yield at, f"\n{dotted[0]}"
    if isinstance(item, dict):
        entries = "".join(f"{key} = {inline(each)}\n" for key, each in item.items())
        yield len(text), f"{end}\n[[{'.'.join(names)}]]\n{entries}"
    yield len(text), f"{end}{chr(10) * bool(text)}[{'.'.join(names[:-1])}]\n{dotted[0]}\n"
    for entry in dotted:
        yield from ((at, f"\n{entry}") for at in _line_ends(text))
        yield from ((at, lead + entry) for at in _places(r" *\}", text) for lead in ("", ", "))


def _in_yaml(text: str, item: Any) -> Iterator[tuple[int, str]]:
    """Each (offset, text) to try inserting, indented like the first entry of `repos`."""
    block = yaml.safe_dump([item], sort_keys=False, default_flow_style=None, width=200).rstrip()
    first = re.search(r"^repos:.*\n(?:\s*#.*\n|\s*\n)*( *)-", text, re.MULTILINE)
    for at in _line_ends(text):
        yield at, "\n" + indent(block, first[1] if first else "")
    for at in _places(r"\]", text):
        yield at, f", {json.dumps(item)}"


def _line_ends(text: str) -> list[int]:
    """The end offset of each line that is neither blank nor a comment, from last to first."""
    return [line.end() for line in re.finditer(r"(?m)^[ \t]*[^\s#][^\r\n]*", text)][::-1]


def _places(pattern: str, text: str) -> list[int]:
    return [match.start() for match in re.finditer(pattern, text)]


def _write(file: Path, data: bytes) -> None:
    with open_repository(Path.cwd()) as repository, sole_writer(repository.git_dir):
        replace_files(repository.git_dir, {file.resolve(): data}, first=lambda: None)
