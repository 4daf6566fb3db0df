"""Django's names in strings, where the diff removed the route, template, field or model.

These read the source alone, which is all that `--scan-only` has, and they carry a rename through.
Every other question about Django is put to Django: see `vibebot/checks/loading/`.
"""

from collections.abc import Iterator
from dataclasses import replace
from importlib import import_module
from typing import TYPE_CHECKING

from vibebot.scan.finding import Finding
from vibebot.scan.rule import Rule
from vibebot.scan.source.change import Change

if TYPE_CHECKING:
    from vibebot.scan.fixes.fix import Fix
    from vibebot.scan.frameworks.stale import StaleName
    from vibebot.scan.index.renames import DiffMap


def _rule(name: str, module: str, *words: str) -> Rule:
    """A rule that loads `module` only if a file went, or one with any of `words` was edited."""

    def find(change: Change) -> Iterator["StaleName"]:
        texts = map(change.base.text, (p for p in change.changed.values() if p and p[-3:] == ".py"))
        if change.deleted or change.renamed or any(word in t for t in texts for word in words):
            yield from import_module(f"vibebot.scan.frameworks.django.{module}").stale(change)

    def detect(change: Change, *_: object) -> Iterator[Finding]:
        for stale in dict.fromkeys(find(change)):
            if source := change.head.source(stale.path):
                found = rule.at(stale.path, *source.place(stale.start), stale.message, stale.name)
                severity = rule.severity if stale.certain else "warning"
                yield replace(found, cause=stale.cause, severity=severity)

    def fix(diff: "DiffMap", found: Finding) -> list["Fix"]:
        from vibebot.scan.fixes.stale_names import carry_stale

        same = [s for s in find(diff.change) if s.cause == found.cause and s.successor]
        first = next((stale for stale in same if stale.name == found.name), None)
        return [carry_stale(diff, first, same)] if first else []

    rule = Rule(name, in_change=detect, fix=fix, repair="none")
    return rule


STALE_URL_NAME = _rule("stale-url-name", "urls", "path(", "url(")
STALE_TEMPLATE = _rule("stale-template", "templates")
STALE_LOOKUP = _rule("stale-lookup", "lookups", "Field(", "ForeignKey(")
STALE_MODEL = _rule("stale-model", "labels", "Model", "Field(", "django.db", "auth.models")
