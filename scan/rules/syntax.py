"""syntax-error: source that neither the running Python nor ty, which knows later ones, accepts."""

import re
import warnings
from collections.abc import Sequence

from vibebot.scan.checker.ty import Diagnostic
from vibebot.scan.finding import Finding
from vibebot.scan.source.text import Source

_ONLY_NEWER = re.compile(r"(on|before|until|in) Python 3\.\d+")


def syntax_error(path: str, source: Source, diagnostics: Sequence[Diagnostic]) -> Finding | None:
    errors = [d for d in diagnostics if d.rule == "invalid-syntax"]
    real = [d for d in errors if not _ONLY_NEWER.search(d.message)]
    refusal = _compile(source) if real or source.tree is None else None
    if refusal is None or not (real or isinstance(refusal, IndentationError)):
        return None
    line, column, reason = refusal.lineno or 1, refusal.offset or 1, refusal.msg
    if real and errors[0] not in real:  # Python stopped earlier, at syntax that is only too new
        line, column, reason = real[0].line, real[0].column, real[0].message
    message = f"Python cannot compile this file: {reason.rstrip('.')}."
    return Finding("syntax-error", "error", path, line, max(column, 1), message)


def _compile(source: Source) -> SyntaxError | None:
    with warnings.catch_warnings(action="ignore"):
        try:
            compile(source.text, "", "exec", dont_inherit=True)
        except SyntaxError as error:
            return error
        except (ValueError, RecursionError, MemoryError):
            return None
    return None
