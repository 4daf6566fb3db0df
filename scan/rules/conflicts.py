"""conflict-marker: a merge conflict that was committed unresolved."""

import re
from collections.abc import Container

from vibebot.scan.finding import Finding, Severity
from vibebot.scan.source.text import Source

_CONFLICT = re.compile(r"^<{7} (?:(?!^<{7} ).)*?^={7}$(?:(?!^<{7} ).)*?^>{7} ", re.M | re.S)
_MARKER = re.compile(r"^(?:<{7}|>{7})(?: |$)", re.M)
_PROSE = (".md", ".rst")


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
    return Finding("conflict-marker", severity, path, line, 1, message)
