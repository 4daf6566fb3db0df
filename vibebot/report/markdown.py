"""The report as one comment. Each section has a budget, so that the whole fits GitHub's limit."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import quote

from vibebot.report.entries import Entry, entries_of
from vibebot.report.markup import bullets, code, fence, fitted, folded, joined, prose, size
from vibebot.report.plain import count, printable
from vibebot.report.types import UNCHECKED_RULE, Report, ReportedFinding, Suggestion, Tests
from vibebot.scan.finding import SEVERITIES, Severity

_LEVELS = {
    "fail-to-pass": "Mends a failing test",
    "tests-pass": "Passes the tests",
    "scan": "Checked by analysis only",
}
_ORIGINS = {"rule": "", "search": "Found by trying small edits.", "model": "Drafted by a model."}
_ENTRIES_BUDGET, _FIXES_BUDGET = 18_000, 16_000
_LIST_BUDGET, _DETAIL_BUDGET = 2_000, 1_500
_UNFOLDED_LINES = 20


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


class Page:
    """The parts of a report's comments. A pull request gives `entries` with lasting numbers."""

    def __init__(
        self, report: Report, links: Links | None = None, entries: Sequence[Entry] = ()
    ) -> None:
        self.report, self._links = report, links or Links()
        self._entries = entries or entries_of(report)
        # By its id, a suggestion has the number of the entry that it mends, or else a spare one.
        spare = max((entry.number for entry in self._entries), default=0) + 1
        self.numbers = {one.id: number for number, one in enumerate(report.suggestions, spare)}
        self.numbers |= {fix: entry.number for entry in self._entries for fix in entry.fixes}

    def summary(self, fixed: Sequence[str] = (), unsure: Sequence[str] = ()) -> str:
        """`fixed` and `unsure` describe the findings of earlier reviews that this one lacks."""
        report, tests = self.report, self.report.tests
        entries = sorted(self._entries, key=lambda entry: bool(entry.ignored))
        worst = [entry.severity for entry in entries if not entry.ignored]
        ignored = len(entries) - len(worst)
        weak = [found for found in report.findings if found.rule == UNCHECKED_RULE]
        entries = [entry for entry in entries if entry.findings[0].rule != UNCHECKED_RULE]
        # Advice on layout can wait until the code works.
        advice = "" if "error" in worst else report.next_move
        patches = fitted(report.suggestions, lambda one: self.patch(one, 12_000), _FIXES_BUDGET)
        notices = _folded_list("Notices", report.notices)
        return joined(
            f"### vibebot: {_headline(report, worst, ignored)}",
            prose(report.answer),
            _tests(tests) if tests.status == "inconclusive" else "",
            prose(report.landing),
            *fitted(entries, self.entry, _ENTRIES_BUDGET),
            advice and f"**Next move:** {prose(advice)}",
            *patches,
            _how_to_take(report),
            folded(
                f"What the tests execute but do not check ({len(weak)})",
                bullets(weak, self._place, 2 * _LIST_BUDGET),
            )
            * bool(weak),
            _folded_list("Fixed since an earlier review", fixed),
            _folded_list("Found earlier, and not rechecked", unsure),
            _folded_list("Not checked", list(map(str, report.skipped))),
            _folded_list(
                "Tests with no verdict", [f"`{t}`: {why}" for t, why in tests.unchecked.items()]
            ),
            _folded_list("Flaky tests", [f"`{test}`" for test in tests.flaky]),
            # Those of a typed task say how it ended.
            *(map(prose, report.notices) if report.task else [notices]),
            _footer(report),
        )

    def entry(self, entry: Entry) -> str:
        """One finding at its place, or several at their cause with their places folded."""
        first, *others = entry.findings
        label = f"**{'Finding' if entry.ignored else first.severity.title()} {entry.number}**"
        text, about, places = self._place(first), [prose(first.rule)], ""
        if cause := first.cause:
            origin = code(cause.path) if cause.removed else self._links.to(cause.path, cause.line)
            if others:
                text = f"{origin}: {prose(cause.message)}"
            else:
                about.append(f"from the change to {origin}")
        if others:
            verb = "breaks" if entry.findings[-1].severity == "error" else "affects"
            title = f"This {verb} {count(len(entry.findings), 'place')}"
            places = folded(title, bullets(entry.findings, self._place, 3 * _LIST_BUDGET))
        about += [f"fix {entry.number}"] * bool(entry.fixes)
        return joined(
            f"{label} {text}<br><sub>{' · '.join(about)}</sub>",
            prose(entry.ignored),
            places,
            next((_failure(found) for found in entry.findings if found.tests), ""),
        )

    def title(self, suggestion: Suggestion) -> str:
        return f"Fix {self.numbers[suggestion.id]}: {suggestion.title}"

    def patch(self, suggestion: Suggestion, budget: int, open_if_short: bool = False) -> str:
        patch = fence(printable(suggestion.patch[:budget]), "diff")
        if size(patch) > budget:
            patch = "The patch is too long for a comment. It is in the JSON report."
        is_open = open_if_short and suggestion.patch.count("\n") <= _UNFOLDED_LINES
        return folded(self.title(suggestion), patch, self.evidence(suggestion), is_open=is_open)

    def evidence(self, suggestion: Suggestion) -> str:
        """The suggestion's note, its proof, and who wrote it."""
        proof = suggestion.proof
        shown = prose(proof.summary.rstrip(".")) or f"{count(proof.tests_run, 'test')} run"
        company = "" if proof.level == "scan" else self._tested_with(suggestion)
        sentences = [f"{_LEVELS[proof.level]}: {shown}.", company, _ORIGINS[suggestion.source]]
        return joined(prose(suggestion.note), " ".join(filter(None, sentences)))

    def _tested_with(self, suggestion: Suggestion) -> str:
        tested = {self.numbers[id] for id in suggestion.proof.includes if id in self.numbers}
        others = sorted(tested - {self.numbers[suggestion.id]})
        named = f"{len(others)} other fixes" if others[5:] else f"fix {', '.join(map(str, others))}"
        return f"It was tested together with {named}." if others else ""

    def _place(self, finding: ReportedFinding) -> str:
        return f"{self._links.to(finding.path, finding.line)}: {prose(finding.message)}"


def _headline(report: Report, severities: list[Severity], ignored: int) -> str:
    errors, *milder = (count(n, s) if (n := severities.count(s)) else "" for s in SEVERITIES)
    parts = [errors and f"{errors} to fix before merging", *milder]
    found = ", ".join(filter(None, [*parts, f"{ignored} ignored" * bool(ignored)])) or "no findings"
    if report.tests.status == "inconclusive" and not report.tests.run:
        return f"{found}, but nothing was tested"
    return f"{found}, but not everything was checked" if report.is_inconclusive else found


def _failure(finding: ReportedFinding) -> str:
    """A folded section with the broken tests, the runner's output and the command to rerun."""
    detail = fence(printable(finding.detail[-_DETAIL_BUDGET:]), "text") if finding.detail else ""
    rerun = fence(printable(finding.rerun[:_DETAIL_BUDGET]), "sh") if finding.rerun else ""
    names = bullets([f"`{test}`" for test in finding.tests], prose, _DETAIL_BUDGET)
    title = f"{count(len(finding.tests), 'broken test')}: `{finding.tests[0][:200]}`"
    return folded(title, detail, rerun, names if finding.tests[1:] else "")


def _how_to_take(report: Report) -> str:
    # The reader will paste this into a shell, so it names only a branch that could be ours.
    if not (report.suggestions and re.fullmatch(r"vibebot/pr-[0-9]{1,9}", report.branch or "")):
        return ""
    return joined(
        "If this repository has it set up, comment `/vibebot apply` to take every fix, "
        "`/vibebot apply N` for one, or `/vibebot ignore N REASON`. Or take them all with:",
        fence(f"git pull --ff-only origin {report.branch}", "sh"),
    )


def _folded_list(title: str, items: Sequence[str]) -> str:
    return folded(f"{title} ({len(items)})", bullets(items, prose, _LIST_BUDGET)) if items else ""


def _footer(report: Report) -> str:
    commit = f"Reviewed {code(report.head[:7])}. " if report.head else ""
    tests = "" if report.tests.status == "inconclusive" else _tests(report.tests)
    return f"<sub>{commit}{tests}</sub>"


def _tests(tests: Tests) -> str:
    ran = count(tests.run, "test")
    outcome = {
        "passed": f"Ran {ran}, of which this change breaks none",
        "failed": f"Ran {ran}, of which this change breaks at least one",
        "none": "No test covers this change",
        "skipped": f"Ran {tests.run} of {tests.planned} tests"
        if tests.run
        else "Tests were not run",
        "inconclusive": "The tests gave no verdict",
    }[tests.status]
    outcome += f"; they {tests.share}" if tests.share and tests.status == "passed" else ""
    return f"{outcome} ({prose(tests.reason)})." if tests.reason else f"{outcome}."
