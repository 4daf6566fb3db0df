"""Slips: edits that look like accidents. They are warnings, for which no repair is searched."""

from vibebot.scan.rule import Fixer, Rule
from vibebot.scan.rules import later
from vibebot.scan.source.codebase import is_test_code

_DETECT = later("slips.detect.slips", lambda _, paths, __: not all(map(is_test_code, paths)))
_INSERT = later("slips.detect.insertion")


def _slip(name: str, *noqa: str, raises: tuple[str, ...] = (), fix: Fixer | None = None) -> Rule:
    return Rule(name, "warning", noqa, in_change=_DETECT, raises=raises, fix=fix, repair="none")


DROPPED_VALUE = _slip("dropped-value", "B015", "B018", "PLW0133", fix=_INSERT)
LOST_PREFIX = _slip("lost-prefix", "RUF027", fix=_INSERT)
MISSING_COMMA = _slip("missing-comma", "ISC001", "ISC004", fix=_INSERT)
STALE_KEY = _slip("stale-key")
STALE_VARIABLE = _slip("stale-variable")
UNADAPTED_COPY = _slip("unadapted-copy", "F601", "RUF034")
UNGUARDED_NONE = _slip("unguarded-none", raises=("TypeError", "AttributeError"))
POSSIBLY_UNBOUND = Rule(
    "possibly-unbound", "warning", raises=("NameError", "UnboundLocalError"), repair="none"
)
