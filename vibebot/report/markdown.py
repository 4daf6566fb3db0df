"""The report as one comment. Each section has a budget, so that the whole fits GitHub's limit."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from urllib.parse import quote

from vibebot.report.markup import bullets, code, fence, folded, joined, prose, size
from vibebot.report.plain import count, printable
from vibebot.report.types import SEVERITIES, Finding, Report, Skipped, Suggestion, Tests

_LEVELS = {
    "fail-to-pass": "Mends a failing test",
    "tests-pass": "Passes the tests",
    "scan": "Checked by analysis only",
}
_ORIGINS = {"rule": "", "search": "Found by trying small edits.", "model": "Drafted by a model."}
_FINDINGS_BUDGET = 14_000
_FIXES_BUDGET = 20_000
_LIST_BUDGET = 2_000
_FAILURES_BUDGET, _DETAIL_BUDGET = 8_000, 1_500


@dataclass(frozen=True)
class Links:
    """`root` is the web address of the commit's files. Without one, places are only named."""

    root: str = ""

    def to(self, path: str, line: int) -> str:
        label = code(f"{path}:{line}")
        # A browser would resolve "..", and so leave the repository.
        if not self.root or ".." in path.split("/") or len(path) > 250:
            return label
        return f"[{label}]({self.root}/{uri(path)}#L{line})"


def uri(path: str) -> str:
    return quote(path, errors="replace")


def summary(report: Report, links: Links, fixed: Sequence[str] = ()) -> str:
    """`fixed` describes the findings of earlier reviews that are gone."""
    numbers = fix_numbers(report)
    findings = worst_first(report.findings)
    return joined(
        f"### vibebot: {_headline(report)}",
        prose(report.answer),
        bullets(findings, lambda found: _item(found, links, numbers), _FINDINGS_BUDGET),
        *_failures(findings),
        report.next_move and f"**Next move:** {prose(report.next_move)}",
        *_fixes(report),
        _how_to_take(report),
        _folded_list("Fixed since an earlier review", fixed),
        _folded_list("Not checked", list(map(_unchecked, report.skipped))),
        _folded_list(
            "Tests with no verdict", [f"`{t}`: {why}" for t, why in report.tests.unchecked.items()]
        ),
        _folded_list("Flaky tests", [f"`{test}`" for test in report.tests.flaky]),
        # Those of a typed task say how it ended.
        *(map(prose, report.notices) if report.task else [_folded_list("Notices", report.notices)]),
        _footer(report),
    )


def worst_first(findings: Sequence[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda found: SEVERITIES.index(found.severity))


def fix_numbers(report: Report) -> dict[str, int]:
    """What comments call each suggestion, by its id."""
    return {one.id: number for number, one in enumerate(report.suggestions, 1)}


def evidence(suggestion: Suggestion, numbers: dict[str, int], caveat: str = "") -> str:
    """The suggestion's note, its proof, and who wrote it."""
    proof = suggestion.proof
    shown = prose(proof.summary.rstrip(".")) or f"{count(proof.tests_run, 'test')} run"
    sentences = [
        f"{_LEVELS[proof.level]}: {shown}.",
        _tested_with(suggestion, numbers),
        caveat,
        _ORIGINS[suggestion.source],
    ]
    return joined(prose(suggestion.note), " ".join(filter(None, sentences)))


def folded_patch(
    title: str, suggestion: Suggestion, numbers: dict[str, int], budget: int, is_open: bool = False
) -> str:
    patch = fence(printable(suggestion.patch[: max(budget, 0)]), "diff")
    if size(patch) > budget:
        patch = "The patch is too long for a comment. It is in the JSON report."
    return folded(title, patch, evidence(suggestion, numbers), is_open=is_open)


def _tested_with(suggestion: Suggestion, numbers: dict[str, int]) -> str:
    ids = set(suggestion.proof.includes) - {suggestion.id}
    others = sorted(numbers[other] for other in ids if other in numbers)
    if not others:
        return ""
    if len(others) > 5:
        return f"Proven only together with {len(others)} other fixes."
    noun = "fix" if len(others) == 1 else "fixes"
    return f"Proven only together with {noun} {', '.join(map(str, others))}."


def _headline(report: Report) -> str:
    found = [finding.severity for finding in report.findings]
    parts = [count(found.count(level), level) for level in SEVERITIES if level in found]
    offer = count(len(report.suggestions), "suggestion") if report.suggestions else ""
    found_so_far = ", ".join(filter(None, [*parts, offer])) or "no findings"
    return (
        f"{found_so_far}, but not everything was checked"
        if report.is_inconclusive
        else found_so_far
    )


def _item(finding: Finding, links: Links, numbers: dict[str, int]) -> str:
    place = links.to(finding.path, finding.line)
    about = [prose(finding.rule)]
    if cause := finding.cause:
        origin = code(cause.path) if cause.removed else links.to(cause.path, cause.line)
        about.append(f"from the change to {origin}")
    if finding.suggestion in numbers:
        about.append(f"fix {numbers[finding.suggestion]}")
    label = f"**{finding.severity.title()}** {place}"
    return f"{label}: {prose(finding.message)}<br><sub>{' · '.join(about)}</sub>"


def failure_detail(finding: Finding) -> str:
    """What the test runner said, and how to hear it again."""
    if not finding.tests:
        return ""
    detail = fence(printable(finding.detail[-_DETAIL_BUDGET:]), "text") if finding.detail else ""
    rerun = fence(printable(finding.rerun[:_DETAIL_BUDGET]), "sh") if finding.rerun else ""
    names = bullets([f"`{test}`" for test in finding.tests], prose, _DETAIL_BUDGET)
    title = f"{count(len(finding.tests), 'broken test')}: `{finding.tests[0][:200]}`"
    return folded(title, detail, rerun, names if finding.tests[1:] else "")


def _failures(findings: Sequence[Finding]) -> Iterator[str]:
    budget = _FAILURES_BUDGET
    for detail in map(failure_detail, findings):
        budget -= size(detail)
        if budget >= 0:
            yield detail


def _unchecked(skipped: Skipped) -> str:
    return skipped.reason if skipped.path == "." else f"`{skipped.path}`: {skipped.reason}"


def _fixes(report: Report) -> list[str]:
    numbers, budget = fix_numbers(report), _FIXES_BUDGET
    shown: list[str] = []
    for number, one in enumerate(report.suggestions, 1):
        fix = folded_patch(f"Fix {number}: {one.title}", one, numbers, budget - 1_000)
        budget -= size(fix) + 2
        if budget < 0:
            rest = len(report.suggestions) - len(shown)
            return [*shown, f"The JSON report has {rest} more."]
        shown.append(fix)
    return shown


def _how_to_take(report: Report) -> str:
    # The reader will paste this into a shell, so it names only a branch that could be ours.
    if not (report.suggestions and re.fullmatch(r"vibebot/pr-[0-9]{1,9}", report.branch or "")):
        return ""
    return joined(
        "To take every fix, comment `/vibebot apply` if this repository has that set up, or run:",
        fence(f"git pull --ff-only origin {report.branch}", "sh"),
    )


def _folded_list(title: str, items: Sequence[str]) -> str:
    return folded(f"{title} ({len(items)})", bullets(items, prose, _LIST_BUDGET)) if items else ""


def _footer(report: Report) -> str:
    commit = f"Reviewed {code(report.head[:7])}. " if report.head else ""
    return f"<sub>{commit}{_tests(report.tests)}</sub>"


def _tests(tests: Tests) -> str:
    ran = count(tests.run, "test")
    outcome = {
        "passed": f"Ran {ran}; this change breaks none",
        "failed": f"Ran {ran}; this change breaks at least one",
        "none": "No test covers this change",
        "skipped": f"Ran {tests.run} of {tests.planned} tests"
        if tests.run
        else "Tests were not run",
        "inconclusive": "The tests gave no verdict",
    }[tests.status]
    outcome += f"; they {tests.share}" if tests.share and tests.status == "passed" else ""
    return f"{outcome} ({prose(tests.reason)})." if tests.reason else f"{outcome}."
