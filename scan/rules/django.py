"""Django's names in strings, where the diff removed the route, template, field or model.

These read the source alone, which is all that `--scan-only` has, and they carry a rename through.
Every other question about Django is put to Django: see `vibebot/checks/loading/`.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from importlib import import_module
from typing import TYPE_CHECKING

from vibebot.scan.finding import Finding
from vibebot.scan.fixes.fix import Fix
from vibebot.scan.index.renames import DiffMap
from vibebot.scan.rule import Rule
from vibebot.scan.settings import ScanSettings
from vibebot.scan.source.change import Change

if TYPE_CHECKING:
    from vibebot.scan.frameworks.stale import StaleName

_DECLARES = re.compile(r"django|models|Field\(|ForeignKey\(")


def _rule(name: str, module: str, finder: str) -> Rule:
    def find(change: Change) -> Iterator["StaleName"]:
        edited = (old for old in change.changed.values() if old and old.endswith(".py"))
        declaring = (old for old in edited if _DECLARES.search(old + change.base.text(old)))
        if change.deleted or change.renamed or any(declaring):
            home = import_module(f"vibebot.scan.frameworks.django.{module}")
            yield from getattr(home, finder)(change)

    def detect(change: Change, _: Sequence[str], __: ScanSettings) -> Iterator[Finding]:
        for stale in dict.fromkeys(find(change)):
            if source := change.head.source(stale.path):
                line = source.line_at(stale.start)
                column = stale.start - source.offset(line, 0)
                found = rule.at(stale.path, line, column, stale.message, stale.name)
                severity = rule.severity if stale.certain else "warning"
                yield replace(found, cause=stale.cause, severity=severity)

    def fix(diff: DiffMap, found: Finding) -> list[Fix]:
        from vibebot.scan.fixes.stale_names import carry_stale

        same = [s for s in find(diff.change) if s.cause == found.cause and s.successor]
        first = next((stale for stale in same if stale.name == found.name), None)
        return [carry_stale(diff, first, same)] if first else []

    rule = Rule(name, in_change=detect, fix=fix, repair="none")
    return rule


STALE_URL_NAME = _rule("stale-url-name", "urls", "stale_url_names")
STALE_TEMPLATE = _rule("stale-template", "templates", "stale_templates")
STALE_LOOKUP = _rule("stale-lookup", "lookups", "stale_lookups")
STALE_MODEL = _rule("stale-model", "labels", "stale_labels")
