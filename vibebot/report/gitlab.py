"""The report in GitLab's Code Quality format, which a merge request shows as a list."""

import hashlib

from vibebot.report.annotations import explained
from vibebot.report.plain import printable
from vibebot.report.types import Report

Json = dict[str, object]

_SEVERITIES = {"error": "major", "warning": "minor", "note": "info"}


def code_quality(report: Report) -> list[Json]:
    issues = [
        _issue(one.id, one.rule, one.severity, explained(one, report), one.path, one.line)
        for one in report.findings
    ]
    for skipped in report.skipped:
        text = f"Not checked: {skipped.reason}"
        id = hashlib.sha256(ascii((skipped.path, text)).encode()).hexdigest()[:12]
        issues.append(_issue(id, "not-checked", "note", text, skipped.path, 1))
    if report.tests.status == "inconclusive":
        path = next(iter(report.tests.unchecked or report.tests.selected), ".").partition("::")[0]
        text = f"The tests gave no verdict: {report.tests.reason}"
        issues.append(_issue("tests-inconclusive", "not-checked", "note", text, path, 1))
    return issues


def _issue(id: str, rule: str, severity: str, text: str, path: str, line: int) -> Json:
    return {
        "description": printable(text),
        "check_name": rule,
        "fingerprint": id,
        "severity": _SEVERITIES[severity],
        "location": {"path": path, "lines": {"begin": max(line, 1)}},
    }
