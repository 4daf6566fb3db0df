"""syntax-error: source that neither the running Python nor ty, which knows later ones, accepts."""

import re
import warnings
from collections.abc import Iterator, Sequence

from vibebot.scan.checker.diagnostic import Diagnostic
from vibebot.scan.filters.silence import may_be_sample
from vibebot.scan.finding import Finding
from vibebot.scan.rule import Rule
from vibebot.scan.rules.config import conflict_at
from vibebot.scan.settings import ScanSettings
from vibebot.scan.source.change import Change
from vibebot.scan.source.codebase import UNDECODABLE
from vibebot.scan.source.ipython import CellScript
from vibebot.scan.source.notebook import Notebook
from vibebot.scan.source.text import Source


def syntax_errors(path: str, source: Source, errors: Sequence[Diagnostic]) -> list[Finding]:
    """The file's syntax error, or in its place the markers of a conflict."""
    broken = _syntax_error(path, source, errors)
    if broken is None:
        return []
    # Those that the parser trips over, which leaves out any in strings.
    markers = sorted({d.line for d in errors if re.match("(<{7}|>{7})( |$)", source.line(d.line))})
    starts = [line for line in markers if source.line(line).startswith("<")]
    return [conflict_at(path, line) for line in starts or markers[:1]] or [broken]


def _syntax_error(path: str, source: Source, errors: Sequence[Diagnostic]) -> Finding | None:
    """The finding if Python refuses the file, given the syntax `errors` that ty sees."""
    if isinstance(source, Notebook | CellScript) and source.tree:
        return None  # A cell may `await`, or import from `__future__`, where a module may not.
    real = [d for d in errors if not d.newer_syntax]
    refusal = _compile(source) if real or source.tree is None else None
    if refusal is None or not (real or isinstance(refusal, IndentationError)):
        return None
    line, column, reason = refusal.lineno or 1, refusal.offset or 1, refusal.msg
    if real and errors[0] not in real:  # Python stopped earlier, at syntax that is only too new
        line, column, reason = real[0].line, real[0].column, real[0].message
    message = f"Python cannot compile this file: {reason.rstrip('.')}."
    return SYNTAX_ERROR.at(path, line, max(column, 1), message)


def undecodable(change: Change, paths: Sequence[str], _: ScanSettings) -> Iterator[Finding]:
    for path in paths:
        reason = change.head.unreadable(path) or ""
        if reason.startswith(UNDECODABLE):
            was_too = change.base.unreadable(change.old_path(path) or "")
            if not was_too and not may_be_sample(change.head, path):
                yield SYNTAX_ERROR.at(path, 1, 1, f"This file is {reason}.")


def _compile(source: Source) -> SyntaxError | None:
    with warnings.catch_warnings(action="ignore"):
        try:
            compile(source.text, "", "exec", dont_inherit=True)
        except SyntaxError as error:
            return error
        except (ValueError, RecursionError, MemoryError):
            return None
    return None


SYNTAX_ERROR = Rule("syntax-error", noqa=("E999",), in_change=undecodable)
