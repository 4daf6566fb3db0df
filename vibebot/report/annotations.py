"""Findings as GitHub Actions workflow commands, which show beside the lines they name."""

from vibebot.report.entries import worst_first
from vibebot.report.plain import printable
from vibebot.report.types import Report, ReportedFinding

_LEVELS = {"error": "error", "warning": "warning", "note": "notice"}
_MAX_MESSAGE = 4_000


def annotations(report: Report) -> str:
    """GitHub shows ten of each level for a step; the rest are still read in the log."""
    lines = [_annotation(found, report) for found in worst_first(report.findings)]
    for skipped in report.skipped:
        lines.append(_command("notice", str(skipped), title="Not checked"))
    if report.tests.status == "inconclusive":
        lines.append(_command("warning", report.tests.reason, title="The tests gave no verdict"))
    return "".join(lines)


def explained(finding: ReportedFinding, report: Report) -> str:
    """The message, with a line each for the cause and the fix."""
    message = finding.message
    if cause := finding.cause:
        message += f"\nCause: {cause.path}:{cause.line}: {cause.message}"
    fixes = (one for one in report.suggestions if one.id == finding.suggestion)
    return message + "".join(f"\nSuggested fix: {one.title}" for one in fixes)


def _annotation(finding: ReportedFinding, report: Report) -> str:
    return _command(
        _LEVELS[finding.severity],
        explained(finding, report),
        file=finding.path,
        line=str(finding.line),
        col=str(finding.column),
        title=f"vibebot: {finding.rule}",
    )


def _command(name: str, message: str, **properties: str) -> str:
    pairs = ",".join(
        f"{key}={_escape(value).replace(':', '%3A').replace(',', '%2C')}"
        for key, value in properties.items()
    )
    return f"::{name} {pairs}::{_escape(message)}\n"


def _escape(text: str) -> str:
    text = printable(text[:_MAX_MESSAGE])[:_MAX_MESSAGE]
    return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")
