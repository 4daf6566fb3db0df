"""Django's names in strings, where the diff removed the route, template, field or model."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from vibebot.scan.finding import Finding
from vibebot.scan.fixes.fix import Fix
from vibebot.scan.fixes.stale_names import carry_stale
from vibebot.scan.frameworks.django.labels import stale_labels
from vibebot.scan.frameworks.django.lookups import stale_lookups
from vibebot.scan.frameworks.django.templates import stale_templates
from vibebot.scan.frameworks.django.urls import stale_url_names
from vibebot.scan.frameworks.stale import StaleName
from vibebot.scan.index.renames import DiffMap
from vibebot.scan.rule import Rule
from vibebot.scan.settings import ScanSettings
from vibebot.scan.source.change import Change


def _rule(name: str, find: Callable[[Change], Iterable[StaleName]]) -> Rule:
    def detect(change: Change, _: Sequence[str], __: ScanSettings) -> Iterator[Finding]:
        for stale in dict.fromkeys(find(change)):
            if source := change.head.source(stale.path):
                line = source.line_at(stale.start)
                column = stale.start - source.offset(line, 0)
                found = rule.at(stale.path, line, column, stale.message, stale.name)
                severity = rule.severity if stale.certain else "warning"
                yield replace(found, cause=stale.cause, severity=severity)

    def fix(diff: DiffMap, found: Finding) -> list[Fix]:
        same = [s for s in find(diff.change) if s.cause == found.cause and s.successor]
        first = next((stale for stale in same if stale.name == found.name), None)
        return [carry_stale(diff, first, same)] if first else []

    rule = Rule(name, in_change=detect, fix=fix, repair="none")
    return rule


STALE_URL_NAME = _rule("stale-url-name", stale_url_names)
STALE_TEMPLATE = _rule("stale-template", stale_templates)
STALE_LOOKUP = _rule("stale-lookup", stale_lookups)
STALE_MODEL = _rule("stale-model", stale_labels)
