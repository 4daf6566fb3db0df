"""broken-config and conflict-marker, in the files that are not Python."""

import json
import re
import tomllib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from vibebot.scan.filters.silence import is_sample
from vibebot.scan.finding import Finding
from vibebot.scan.rule import Rule
from vibebot.scan.settings import ScanSettings
from vibebot.scan.source.change import Change
from vibebot.scan.source.codebase import is_test_code
from vibebot.scan.source.text import Source

_BLOCK_TAG = r"(?m)\{%|<%|\{#|\{\{-|\{\{ *(?:[#/]|if|range|end|with|include)|^[ \t]*\{\{"
_PLACEHOLDER = r"\$?\{\{.*?\}\}|\$\{.*?\}|\$[A-Z_]{2,}|@\w+@|%\(\w+\)[sd]"
_STRING = r'"(?>(?:[^"\\\n]|\\.)*)"'
_COMMENT = rf"(?s)({_STRING})|//[^\n]*|/\*.*?\*/"
_LAST_COMMA = rf"({_STRING})|,(?=\s*[\]}}])"
_JSONC = r"[tj]sconfig|devcontainer|\.vscode/|\.zed/|eslintrc|babelrc|biome|deno|pyright"
_CONFLICT = r"(?ms)^<{7} (?:(?!^<{7} ).)*?^={7}$(?:(?!^<{7} ).)*?^>{7} "
_PROSE = (".md", ".rst")
_TEXT = (*_PROSE, ".txt", ".cfg", ".ini", ".html", ".css", ".js", ".sh", ".sql", ".lock")

_Fault = tuple[int, int, str]  # a line, a column and a reason


def is_config(path: str) -> bool:
    return path.rpartition(".")[2] in _FORMATS


def conflict_at(path: str, line: int) -> Finding:
    """The finding for a marker. Prose may be quoting it, so there it is only a warning."""
    found = CONFLICT_MARKER.at(path, line, 1, "A merge conflict was left unresolved here.")
    return replace(found, severity="warning") if path.endswith(_PROSE) else found


def broken_files(change: Change, _: Sequence[str], settings: ScanSettings) -> Iterator[Finding]:
    """Report files that were sound before. A new one among the tests may be meant so."""
    known = (path for path in change.changed if is_config(path) or path.endswith(_TEXT))
    change.head.load(paths := [path for path in known if not settings.excluded(path)])
    for path in paths:
        old, found = change.old_path(path) or "", _faults(path, change.head.source(path))
        if found and not _faults(path, change.base.source(old)):
            signs = is_test_code(path), is_sample(change.head, path)
            yield from () if (all(signs) if old else any(signs)) else found


def _faults(path: str, source: Source | None) -> list[Finding]:
    broken = _unparsed(path, source.text) if source and is_config(path) else []
    if source and "<" * 7 in source.text and (broken or not is_config(path)):
        conflicts = re.finditer(_CONFLICT, source.text)
        return [conflict_at(path, source.line_at(each.start())) for each in conflicts] or broken
    return broken


def _unparsed(path: str, text: str) -> list[Finding]:
    """The finding for a file that does not parse, unless it is a template."""
    language, parse = _FORMATS[path.rpartition(".")[2]]
    try:
        fault = parse(path, text)
        if fault is None or (re.search(_BLOCK_TAG, text) and not path.endswith(".ipynb")):
            return []
        if re.search(_PLACEHOLDER, text) and not parse(path, re.sub(_PLACEHOLDER, "0", text)):
            return []
    except (RecursionError, ValueError):  # past the parser's limits, which is no proof of a fault
        return []
    message = f"This is not valid {language}: {fault[2].rstrip('.')}."
    return [BROKEN_CONFIG.at(path, *fault[:2], message)]


def _json(path: str, text: str) -> _Fault | None:
    bare = re.sub(_COMMENT, _blank, text) if "/" in text else text
    if bare != text or re.search(_JSONC, path):
        bare = re.sub(_LAST_COMMA, _blank, bare)
    try:
        json.loads(bare.rstrip())
    except json.JSONDecodeError as error:
        lines = [line for line in bare.split("\n") if line.strip()]
        if all(line[0] + line.rstrip()[-1] in ("{}", "[]") for line in lines) and (
            not lines or (error.msg == "Extra data" and error.colno == 1)
        ):
            return None  # empty, or one document to a line
        return error.lineno, error.colno, error.msg
    return None


def _notebook(path: str, text: str) -> _Fault | None:
    """A notebook's fault. `text` is its JSON, or a Git LFS pointer, only if it was unreadable."""
    return _json(path, text) if text.startswith(("{", "<<<<<<<")) else None


def _blank(match: re.Match[str]) -> str:
    return match[1] or re.sub(r"[^\n]", " ", match[0])


def _toml(_: str, text: str) -> _Fault | None:
    try:
        tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        reason, _, place = str(error).rpartition(" (at ")
        numbers = [*map(int, re.findall(r"\d+", place))] or [text.rstrip().count("\n") + 1, 1]
        return numbers[0], numbers[1], reason
    return None


def _yaml(_: str, text: str) -> _Fault | None:
    """The first fault. Only events are read, so custom tags pass and nothing is constructed."""
    import yaml

    try:
        for _event in yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)):
            pass
    except yaml.MarkedYAMLError as error:
        if "Unicode character escape" in (error.problem or ""):
            return None  # Only libyaml refuses the surrogate pairs that JSON writes.
        unfinished = error.problem_mark and error.problem_mark.line > text.rstrip().count("\n")
        lacks_end = unfinished or "simple key" in (error.context or "")
        mark = (error.context_mark if lacks_end else None) or error.problem_mark
        line, column = (mark.line + 1, mark.column + 1) if mark else (1, 1)
        return line, column, error.problem or "it cannot be parsed"
    except yaml.YAMLError:
        return 1, 1, "it has a control character"
    return None


_FORMATS: dict[str, tuple[str, Callable[[str, str], _Fault | None]]] = {
    "json": ("JSON", _json),
    "ipynb": ("JSON", _notebook),
    "toml": ("TOML", _toml),
    "yaml": ("YAML", _yaml),
    "yml": ("YAML", _yaml),
}


BROKEN_CONFIG = Rule("broken-config", in_change=broken_files, repair="none")
CONFLICT_MARKER = Rule("conflict-marker", in_change=broken_files, repair="none")
