"""End a command: put the report together, with every text in it masked."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from vibebot.checks import Checked
from vibebot.checks.tests import failed_tests, runs_into
from vibebot.landing import on_the_branch, with_commits_met
from vibebot.report import types
from vibebot.scan.finding import SEVERITIES, Failure, Finding, Skipped
from vibebot.scan.layout import next_move
from vibebot.scan.source.notebook import Notebook
from vibebot.stacking import suggest
from vibebot.workspace import Workspace

if TYPE_CHECKING:
    from vibebot.gate.patch import Proven

MAX_EXCERPT = 500


class Interrupted(KeyboardInterrupt):
    """Ctrl-C ended a review. `report` has what was found, and the fixes that were proven."""

    def __init__(
        self, workspace: Workspace, checked: Checked, accepted: Sequence["Proven"] = ()
    ) -> None:
        workspace.repository.close()  # Its readers got the signal too, and will start anew.
        report = build_report(workspace, checked, accepted)
        stopped = Skipped(".", "the review was interrupted; run it again to finish")
        self.report = replace(report, skipped=(stopped, *report.skipped))


def build_report(
    workspace: Workspace, checked: Checked, accepted: Sequence["Proven"] = (), answer: str = ""
) -> types.Report:
    """The report. Its findings have the lines of the reviewed tree, before any patch."""
    suggestions = suggest(workspace, accepted, checked.findings)
    fixed_by = {
        finding: suggestion.id
        for proven, suggestion in zip(accepted, suggestions, strict=False)
        for finding in proven.patch.fixes
    }
    withheld = (
        f"Not suggested until the branch has the base's newer commits: {proven.patch.title}"
        for proven in accepted[len(suggestions) :]
    )
    findings = [found for found in checked.findings if _is_reported(workspace, found)]
    findings = with_commits_met(workspace, findings)
    ordered = sorted(findings, key=lambda finding: SEVERITIES.index(finding.severity))
    left_out = (Skipped(path, why) for path, why in workspace.target.left_out.items())
    skipped = (*checked.skipped, *checked.unread, *left_out, *workspace.unread)
    differing = {delta.path for delta in workspace.target.bases[0].deltas(workspace.target.head)}
    failures = checked.tests.failures if checked.tests else ()
    report = types.Report(
        schema=types.SCHEMA,
        findings=(),
        suggestions=suggestions,
        tests=_tests(workspace, checked),
        skipped=tuple(s for s in skipped if s.path == "." or workspace.in_scope(s.path)),
        model_calls=workspace.model.calls if workspace.model else 0,
        base=workspace.target.base_commit,
        head=workspace.target.head_commit,
        files_changed=sum(map(workspace.in_scope, differing - workspace.change.renamed.keys())),
        notices=tuple(dict.fromkeys((*checked.notices, *withheld))),
        next_move=next_move([finding for finding in ordered if finding.id not in fixed_by]),
        answer=answer,
        merged_with=workspace.target.merged_with,
        conflict=workspace.target.conflict,
        scope=tuple(sorted(workspace.scope - {""})),
    )
    shown = report_findings(workspace, ordered, fixed_by, failures)
    return replace(workspace.secrets.masked(report), findings=shown)


def report_findings(
    workspace: Workspace,
    findings: Sequence[Finding],
    fixed_by: Mapping[str, str] = {},
    failures: Sequence[Failure] = (),
) -> tuple[types.ReportedFinding, ...]:
    shown = (
        _finding(workspace, f, fixed_by, failures) for f in findings if _is_reported(workspace, f)
    )
    return workspace.secrets.masked(tuple(on_the_branch(workspace, list(shown))))


def _is_reported(workspace: Workspace, finding: Finding) -> bool:
    """Whether a finding is in scope. A test's failure always is, wherever its cause lies."""
    return finding.rule == "test-failure" or workspace.in_scope(finding.path)


def _finding(
    workspace: Workspace, finding: Finding, fixed_by: Mapping[str, str], failures: Sequence[Failure]
) -> types.ReportedFinding:
    """A finding as the report has it. A scan's error lists the `failures` that run into it."""
    is_error = finding.severity == "error"
    broken = failed_tests(finding) or [f for f in failures if is_error and runs_into(f, finding)]
    source = workspace.change.head.source(finding.path)
    shown = types.ReportedFinding(
        id=finding.id,
        rule=finding.rule,
        severity=finding.severity,
        path=finding.path,
        line=finding.line,
        column=finding.column,
        message=finding.message,
        suggestion=fixed_by.get(finding.id),
        excerpt=source.line(finding.line)[:MAX_EXCERPT] if source else "",
        cause=finding.cause,
        tests=tuple(failure.test for failure in broken),
        detail=broken[0].output if finding.evidence else "",
        rerun=broken[0].rerun if broken else "",
    )
    return _in_cell(shown, source) if isinstance(source, Notebook) else shown


def _in_cell(found: types.ReportedFinding, notebook: Notebook) -> types.ReportedFinding:
    """Move a finding from its line in the notebook's code to its cell and saved line."""

    def place(line: int) -> str:
        return "cell {}, line {}".format(*notebook.position(line))

    at = notebook.position(found.line)
    said = re.sub(r"(?<=before )line (\d+)", lambda line: place(int(line[1])), found.message)
    column = found.column + max(at.code.find(found.excerpt.partition("  #")[0]), 0)
    message, excerpt = f"In {place(found.line)}: {said}", at.code[:MAX_EXCERPT]
    return replace(found, line=at.file_line, column=column, message=message, excerpt=excerpt)


def _tests(workspace: Workspace, checked: Checked) -> types.Tests:
    outcome, options = checked.tests, workspace.options
    if outcome is None:
        reason = "" if options.does.whole_tests else f"--{options.mode}"
        return types.Tests(
            "skipped", 0, reason, workspace.runner.isolation() if workspace.runner else ""
        )
    return types.Tests(
        outcome.status,
        outcome.run,
        outcome.reason,
        outcome.isolation,
        tuple(outcome.flaky),
        dict(outcome.selected),
        dict(outcome.unchecked),
        changed_lines=outcome.changed_lines,
        executed_lines=outcome.executed_lines,
        gaps=outcome.gaps,
        planned=outcome.planned,
        broken=tuple(failure.test for failure in outcome.failures),
    )
