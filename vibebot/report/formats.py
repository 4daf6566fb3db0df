"""Turn a report into text for other programs, and read a stored report back."""

import json
from dataclasses import asdict

from vibebot import schema
from vibebot.errors import CannotRun
from vibebot.report.types import SCHEMA, Report

MAX_REPORT_SIZE = 20_000_000


def render(report: Report, format: str) -> str:
    """The whole output, with its last newline."""
    if format == "markdown":
        from vibebot.report.markdown import Page

        return Page(report).summary() + "\n"
    if format == "github":
        from vibebot.report.annotations import annotations

        return annotations(report)
    if format == "sarif":
        from vibebot.report.sarif import sarif

        return dump(sarif(report))
    if format == "gitlab":
        from vibebot.report.gitlab import code_quality

        return dump(code_quality(report))
    return dump(asdict(report))


def parse(text: str | bytes) -> Report:
    """Read a JSON report from anywhere. Fields that a later release added are ignored."""
    if len(text) > MAX_REPORT_SIZE:
        raise CannotRun(f"the report is larger than {MAX_REPORT_SIZE // 10**6} MB; use --scope")
    try:
        data = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise CannotRun(f"the report is not JSON ({error}); write it with --output") from None
    version = data.get("schema") if isinstance(data, dict) else None
    if version != SCHEMA:
        raise CannotRun(
            f"the report has schema {version!r:.20}, but this vibebot reads schema {SCHEMA}; "
            "write and read it with the same release"
        )
    return schema.load(Report, data, "report", ignore_unknown=True)


def dump(data: object) -> str:
    """JSON that is safe in a log: an Actions runner obeys `##[command]` anywhere in a line."""
    return json.dumps(data, indent=2).replace("##[", "##\\u005b") + "\n"
