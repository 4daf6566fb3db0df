"""What a page shows as one item: the findings that have one cause, and their fix."""

from collections.abc import Sequence
from dataclasses import dataclass

from vibebot.report.types import Report, ReportedFinding
from vibebot.scan.finding import SEVERITIES, Severity


@dataclass(frozen=True)
class Entry:
    """The worst finding is first. `ignored` says who waived them, and why.

    `ids` are those that it has gone by on a pull request, starting with the one that it keeps.
    """

    number: int
    findings: tuple[ReportedFinding, ...]
    ids: tuple[str, ...] = ()
    ignored: str = ""

    @property
    def severity(self) -> Severity:
        return self.findings[0].severity

    @property
    def fixes(self) -> set[str]:
        return {found.suggestion for found in self.findings if found.suggestion}


def worst_first(findings: Sequence[ReportedFinding]) -> list[ReportedFinding]:
    return sorted(findings, key=lambda found: SEVERITIES.index(found.severity))


def entries_of(report: Report) -> list[Entry]:
    """Findings go together if they share a cause or a fix, or say the same of one file."""
    groups: dict[int, list[ReportedFinding]] = {}
    numbers: dict[object, int] = {}
    for found in worst_first(report.findings):
        keys = [found.cause or (found.path, found.message), *filter(None, [found.suggestion])]
        number = next((numbers[key] for key in keys if key in numbers), len(groups) + 1)
        numbers |= dict.fromkeys(keys, number)
        groups.setdefault(number, []).append(found)
    return [Entry(number, tuple(findings)) for number, findings in groups.items()]
