"""The report as a SARIF 2.1.0 log."""

from importlib.metadata import version
from itertools import groupby

from vibebot.report.edits import Replacement, on_head, parse_patch
from vibebot.report.markdown import uri
from vibebot.report.types import Report, ReportedFinding
from vibebot.scan.finding import Cause

Json = dict[str, object]

_SCHEMA = "https://json.schemastore.org/sarif-2.1.0.json"
_MAX_RESULTS = 25_000
_CAUSE_ID = 1


def sarif(report: Report) -> Json:
    fixes = _fixes(report)
    rules = sorted({finding.rule for finding in report.findings})
    unchecked = [f"Not checked: {one}" for one in report.skipped]
    if report.tests.status == "inconclusive":
        unchecked.append(f"The tests gave no verdict: {report.tests.reason}")
    if len(report.findings) > _MAX_RESULTS:
        unchecked.append(f"Only the first {_MAX_RESULTS} findings are listed.")
    notifications = [{"level": "warning", "message": _message(text)} for text in unchecked]
    driver = {
        "name": "vibebot",
        "version": version("vibebot-review"),
        "rules": [_rule(id) for id in rules],
    }
    run = {
        "tool": {"driver": driver},
        "columnKind": "unicodeCodePoints",
        "invocations": [{"executionSuccessful": True, "toolExecutionNotifications": notifications}],
        "results": [_result(finding, fixes) for finding in report.findings[:_MAX_RESULTS]],
    }
    return {"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}


def _rule(name: str) -> Json:
    title = name.replace("-", " ").capitalize()
    return {
        "id": name,
        "shortDescription": {"text": title},
        "fullDescription": {"text": f"{title}, introduced by the reviewed change."},
        "help": {"text": f"See {name} in vibebot's docs/rules.md."},
    }


def _result(finding: ReportedFinding, fixes: dict[str, Json]) -> Json:
    result: Json = {
        "ruleId": finding.rule,
        "level": finding.severity,
        "message": {"text": _escaped(finding.message) + _because(finding.cause)},
        "locations": [_location(finding.path, finding.line, finding.column)],
        # Not primaryLocationLineHash: upload-sarif computes that, and warns if ours differs.
        "partialFingerprints": {"vibebotFindingId/v1": finding.id},
    }
    if (cause := finding.cause) and not cause.removed:
        related = {"id": _CAUSE_ID, "message": _message(cause.message)}
        result["relatedLocations"] = [related | _location(cause.path, cause.line, 1)]
    if finding.suggestion in fixes:
        result["fixes"] = [fixes[finding.suggestion]]
    return result


def _because(cause: Cause | None) -> str:
    """A sentence that links to the cause. GitHub shows only a related location with a link."""
    if cause is None:
        return ""
    change = "the change" if cause.removed else f"[the change]({_CAUSE_ID})"
    return f"\nCaused by {change} to {_escaped(f'{cause.path}: {cause.message}')}"


def _message(text: str) -> Json:
    return {"text": _escaped(text)}


def _escaped(text: str) -> str:
    """In a SARIF message, `[text](target)` is a link and `{0}` a placeholder."""
    return text.replace("](", "] (").replace("{", "{{").replace("}", "}}")


def _location(path: str, line: int, column: int) -> Json:
    region = {"startLine": max(line, 1), "startColumn": max(column, 1)}
    return {"physicalLocation": {"artifactLocation": {"uri": uri(path)}, "region": region}}


def _fixes(report: Report) -> dict[str, Json]:
    """Each suggestion's fix, by id. It includes the edits tested with it in the same files."""
    patches = {suggestion.id: parse_patch(suggestion) for suggestion in report.suggestions}
    fixes: dict[str, Json] = {}
    for suggestion in report.suggestions:
        own = patches[suggestion.id]
        tested = {suggestion.id, *suggestion.proof.includes}
        stack = [patch for id, patch in patches.items() if id in tested and patch.paths & own.paths]
        edits = [edit for edit in on_head(stack) if edit.path in own.paths]
        if edits and all(patch.complete for patch in stack):
            changes = [
                {"artifactLocation": {"uri": uri(path)}, "replacements": list(map(_replace, group))}
                for path, group in groupby(edits, key=lambda edit: edit.path)
            ]
            fixes[suggestion.id] = {
                "description": _message(suggestion.title),
                "artifactChanges": changes,
            }
    return fixes


def _replace(edit: Replacement) -> Json:
    end = {"endLine": edit.stop, "endColumn": 1}
    if edit.old and not edit.old[-1].endswith("\n"):
        end = {"endLine": edit.stop - 1, "endColumn": len(edit.old[-1]) + 1}
    text = "".join(edit.new)
    # SARIF counts a file's text from after its byte order mark.
    return {
        "deletedRegion": {"startLine": edit.line, "startColumn": 1, **end},
        "insertedContent": {"text": text.removeprefix("\ufeff") if edit.line == 1 else text},
    }
