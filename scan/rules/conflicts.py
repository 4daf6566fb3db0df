"""conflict-marker: a merge conflict that was committed unresolved."""

import re
from collections.abc import Container, Iterator, Sequence

from vibebot.scan.filters.data_files import new_in_files
from vibebot.scan.finding import Finding, Severity
from vibebot.scan.rule import Rule
from vibebot.scan.settings import ScanSettings
from vibebot.scan.source.change import Change
from vibebot.scan.source.text import Source

_CONFLICT = re.compile(r"^<{7} (?:(?!^<{7} ).)*?^={7}$(?:(?!^<{7} ).)*?^>{7} ", re.M | re.S)
_MARKER = re.compile(r"^(?:<{7}|>{7})(?: |$)", re.M)
_PROSE = (".md", ".rst")
_TEXT = (*_PROSE, ".txt", ".cfg", ".ini", ".html", ".css", ".js", ".sh", ".sql", ".lock")


def new_conflicts(change: Change, _: Sequence[str], settings: ScanSettings) -> Iterator[Finding]:
    """In text files. In code and config they are looked for once the file has failed to parse."""
    paths = [p for p in change.changed if p.endswith(_TEXT) and not settings.excluded(p)]
    return new_in_files(change, paths, conflicts_in_text)


def conflicts_in_text(path: str, source: Source) -> list[Finding]:
    """All three markers, in order. Prose may be quoting them, so there it is only a warning."""
    matches = _CONFLICT.finditer(source.text) if "<" * 7 in source.text else ()
    severity: Severity = "warning" if path.endswith(_PROSE) else "error"
    return [_finding(path, source.line_at(match.start()), severity) for match in matches]


def conflicts_in_code(path: str, source: Source, unparsed_lines: Container[int]) -> list[Finding]:
    """The markers that the parser trips over, which leaves out those in strings."""
    lines = (source.line_at(match.start()) for match in _MARKER.finditer(source.text))
    markers = [line for line in lines if line in unparsed_lines]
    starts = [line for line in markers if source.line(line).startswith("<")]
    return [_finding(path, line, "error") for line in starts or markers[:1]]


def _finding(path: str, line: int, severity: Severity) -> Finding:
    message = "A merge conflict was left unresolved here."
    return Finding(CONFLICT_MARKER.name, severity, path, line, 1, message)


CONFLICT_MARKER = Rule("conflict-marker", in_change=new_conflicts, repair="none")
