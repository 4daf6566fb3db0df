"""The report for a terminal. Colours are always written; the caller strips them if need be."""

from collections import Counter
from collections.abc import Iterator, Sequence

from click import style

from vibebot.report.entries import entries_of
from vibebot.report.plain import count, one_line, printable
from vibebot.report.types import Report, ReportedFinding, Suggestion, Tests
from vibebot.scan.finding import Skipped

SHOWN_EFFECTS = 5
SHOWN_SKIPS = 10
SHOWN_PATCH_LINES = 80
SHOWN_DETAIL_LINES = 40
_EXCERPT_WIDTH = 160
_SEVERITY_COLOURS = {"error": "red", "warning": "yellow", "note": "cyan"}
_PATCH_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


def render_text(report: Report, *, verbose: bool = False, apply: str = "vibebot apply") -> str:
    """`apply` is the command that takes the suggestions."""
    blocks = [
        [printable(report.answer)] if report.answer else [],
        *(list(_group(entry.findings, verbose)) for entry in entries_of(report)),
        *(list(_suggestion(suggestion, verbose)) for suggestion in report.suggestions),
        list(_remarks(report, verbose)),
    ]
    if report.findings or report.suggestions or not report.answer:
        blocks.append(list(_closing(report, apply)))
    return "\n\n".join("\n".join(block) for block in blocks if block) + "\n"


def _group(findings: Sequence[ReportedFinding], verbose: bool) -> Iterator[str]:
    shown = findings if verbose else findings[:SHOWN_EFFECTS]
    for finding in shown:
        yield from _finding(finding)
        yield from _failure(finding, verbose)
    if hidden := len(findings) - len(shown):
        yield f"  and {hidden} more with the same cause (--verbose lists them)"
    for cause in dict.fromkeys(found.cause for found in findings if found.cause):
        place = f"{cause.path}:{cause.line}{' (removed)' if cause.removed else ''}"
        yield one_line(f"  caused by {place}: {cause.message}")


def _finding(finding: ReportedFinding) -> Iterator[str]:
    place = style(one_line(f"{finding.path}:{finding.line}:{finding.column}:"), bold=True)
    severity = style(f"{finding.severity}:", fg=_SEVERITY_COLOURS[finding.severity], bold=True)
    yield f"{place} {severity} {one_line(finding.message)} {style(f'[{finding.rule}]', dim=True)}"
    if finding.excerpt.strip():
        before = one_line(finding.excerpt[: finding.column - 1].expandtabs(4))
        start = max(0, len(before) - _EXCERPT_WIDTH // 2)
        line = one_line(finding.excerpt.expandtabs(4))[start : start + _EXCERPT_WIDTH]
        yield f"{finding.line:>6} | {line}"
        yield f"{'':>6} | {' ' * (len(before) - start)}{style('^', bold=True)}"


def _failure(finding: ReportedFinding, verbose: bool) -> Iterator[str]:
    lines = finding.detail.splitlines()
    if not verbose and len(lines) > SHOWN_DETAIL_LINES:
        half = SHOWN_DETAIL_LINES // 2
        lines[half:-half] = ["(--verbose shows the lines between)"]
    yield from (printable(f"    {line}".rstrip()) for line in lines)
    if finding.rerun:
        yield one_line(f"  To see it again: {finding.rerun}")
    others = finding.tests[1:] if verbose else finding.tests[1 : 1 + SHOWN_EFFECTS]
    yield from (one_line(f"  Also broken: {test}") for test in others)
    if hidden := len(finding.tests[1:]) - len(others):
        yield f"  and {hidden} more (--verbose lists them)"


def _suggestion(suggestion: Suggestion, verbose: bool) -> Iterator[str]:
    heading = f"Suggestion {suggestion.id} ({suggestion.source}): {suggestion.title}"
    yield style(one_line(heading), bold=True)
    lines = suggestion.patch.replace("\r\n", "\n").removesuffix("\n").split("\n")
    lines = [line for line in lines if not line.startswith(("diff --git ", "index ", "new file "))]
    shown = lines if verbose else lines[:SHOWN_PATCH_LINES]
    for line in shown:
        text = line.rstrip("\t") if line.startswith(("--- ", "+++ ")) else line
        yield style(printable(f"  {text}"), fg=_PATCH_COLOURS.get(line[:1]))
    if hidden := len(lines) - len(shown):
        yield f"  and {count(hidden, 'more line')} (--verbose shows them)"
    yield one_line(f"  Proof ({suggestion.proof.level}): {suggestion.proof.summary}")
    for line in suggestion.note.splitlines():
        yield printable(f"  {line}")


def _remarks(report: Report, verbose: bool) -> Iterator[str]:
    if verbose:
        for path, why in report.tests.selected.items():
            yield one_line(f"Selected {path}: {why}")
        if report.tests.isolation:
            yield one_line(f"Isolation: {report.tests.isolation}")
    shown = report.skipped if verbose else report.skipped[:SHOWN_SKIPS]
    for skipped in shown:
        yield one_line(f"Not checked: {skipped}")
    if hidden := len(report.skipped) - len(shown):
        yield f"Not checked: {hidden} more (--verbose lists them)"
    untested = list(report.tests.unchecked.items())
    if verbose or report.tests.status == "failed":  # Otherwise the last line tells of them.
        for test, why in untested if verbose else untested[:1]:
            yield one_line(f"No verdict from {test}: {why}")
    for test in report.tests.flaky:
        yield one_line(f"Flaky, so not blamed on this change: {test}")
    yield from map(one_line, filter(None, (report.landing, *report.notices)))


def _closing(report: Report, apply: str) -> Iterator[str]:
    tally = Counter[str](finding.severity for finding in report.findings)
    found = [count(tally[severity], severity) for severity in _SEVERITY_COLOURS if tally[severity]]
    is_open = report.is_inconclusive or report.tests.status == "failed"
    verdict = ", ".join(found) or ("No findings" if is_open else "No problems")
    files = f" in {count(report.files_changed, 'file')}" if report.files_changed else ""
    if not (found or files or report.suggestions or report.notices):
        yield "Nothing to review: no file differs."
        return
    colour = "red" if tally["error"] else "yellow" if tally["warning"] or is_open else "green"
    tried = any(suggestion.proof.tests_run for suggestion in report.suggestions)
    if found or files:
        summary = style(verdict + ("" if found else files), fg=colour, bold=True)
        yield f"{summary}{_unchecked(report.skipped)}{_tests(report.tests, tried)}."
    if report.next_move:
        yield one_line(f"Next move: {report.next_move}")
    if report.suggestions and report.suggestions[-1].commit:
        what = count(len(report.suggestions), "suggestion")
        yield f"To take {what}, run: {style(apply, bold=True)}"
    elif report.suggestions:
        yield "Nothing was saved. To keep the suggestions, run this again without --dry-run."


def _unchecked(skipped: Sequence[Skipped]) -> str:
    if not skipped:
        return ""
    more = ", and more above" if skipped[1:] else ""
    return one_line(f", but {len(skipped)} not checked ({skipped[0]}{more})")


def _tests(tests: Tests, tried: bool) -> str:
    reason = f" ({one_line(tests.reason.rstrip('.'))})" if tests.reason else ""
    isolation = f", isolated by {one_line(tests.isolation)}" if tests.isolation else ""
    if tests.status == "skipped" and tests.planned:
        return f"; {tests.run} of {count(tests.planned, 'test')} ran{reason}"
    old = f"; {one_line(tests.reason)}" if tests.reason else ""
    share = f"; they {tests.share}" if tests.share else ""
    if tests.status == "failed" and not tests.run:
        return f"; the change keeps the tests from running{isolation}"
    ran = count(tests.run, "scoped test")
    ran = f"{tests.run} of {count(tests.planned, 'test')}" if tests.planned else ran
    return {
        "passed": f"; {ran} ran and none broke{isolation}{share}{old}",
        "failed": f"; {ran} ran and the change breaks some{isolation}",
        "none": f"; no test ran{reason}",
        "skipped": f"; tests not run on the change{reason}"
        if tried
        else f"; tests not run{reason}",
        "inconclusive": f"; tests inconclusive: {one_line(tests.reason.rstrip('.'))}",
    }[tests.status]
