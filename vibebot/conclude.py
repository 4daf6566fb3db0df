"""End a job: commit the patches that passed the gate, and put the report together."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING

from vibebot.git.suggestions import Stack, forget_last
from vibebot.job import Job
from vibebot.report import types
from vibebot.scan.finding import Finding
from vibebot.scan.layout import next_move

if TYPE_CHECKING:
    from vibebot.gate.patch import Proven

MAX_EXCERPT = 500


def conclude(
    job: Job, findings: Sequence[Finding], notices: Sequence[str] = (), answer: str = ""
) -> types.Report:
    """The lines of `findings` are those of the reviewed tree, before any patch."""
    accepted = job.opened_gate.accepted if job.opened_gate else []
    suggestions = _suggest(job, accepted)
    fixed_by = {
        finding: suggestion.id
        for proven, suggestion in zip(accepted, suggestions, strict=True)
        for finding in proven.patch.fixes
    }
    ordered = sorted(findings, key=lambda finding: types.SEVERITIES.index(finding.severity))
    skipped = job.scanned.skipped if "scanned" in vars(job) else ()
    differing = {delta.path for delta in job.target.bases[0].deltas(job.target.head)}
    return types.Report(
        schema=types.SCHEMA,
        findings=tuple(_finding(job, finding, fixed_by) for finding in ordered),
        suggestions=suggestions,
        tests=_tests(job),
        skipped=tuple(types.Skipped(s.path, s.reason) for s in skipped if job.in_scope(s.path)),
        model_calls=job.model_calls,
        base=job.target.base_commit,
        head=job.target.head_commit,
        files_changed=sum(map(job.in_scope, differing - job.change.renamed.keys())),
        notices=tuple(dict.fromkeys(notices)),
        next_move=next_move([finding for finding in ordered if finding.id not in fixed_by]),
        answer=answer,
    )


def _suggest(job: Job, accepted: Sequence["Proven"]) -> tuple[types.Suggestion, ...]:
    saving = not job.options.dry_run and job.options.mode != "scan-only"
    stack = Stack(job.repository, job.target)
    steps = [stack.add(proven.patch.files) for proven in accepted]
    suggestions = []
    for proven, step in zip(accepted, steps, strict=True):
        patch, proof = proven.patch, proven.proof
        tested = tuple(step.id for step in steps[: proof.stack])
        paragraphs = (" ".join(patch.title.split()), f"Proof: {proof.summary}", patch.note)
        message = "\n\n".join(filter(None, paragraphs))
        commit = stack.commit(step, message, proof.level, tested) if saving else None
        tree = steps[proof.stack - 1].tree
        shown = types.Proof(proof.level, proof.tests_run, proof.summary, tree, tested)
        suggestions.append(
            types.Suggestion(
                step.id, patch.title, patch.source, commit, step.patch, shown, patch.note
            )
        )
    if saving and suggestions:
        stack.save()
    elif saving:
        forget_last(job.repository)
    return tuple(suggestions)


def _finding(job: Job, finding: Finding, fixed_by: Mapping[str, str]) -> types.Finding:
    source = job.change.head.source(finding.path)
    return types.Finding(
        id=finding.id,
        rule=finding.rule,
        severity=finding.severity,
        path=finding.path,
        line=finding.line,
        column=finding.column,
        message=finding.message,
        suggestion=fixed_by.get(finding.id),
        excerpt=source.line(finding.line)[:MAX_EXCERPT] if source else "",
        cause=types.Cause(**asdict(finding.cause)) if finding.cause else None,
    )


def _tests(job: Job) -> types.Tests:
    gate, mode = job.opened_gate, job.options.mode
    outcome = gate.outcome if gate else None
    if outcome is None:
        reason = f"--{mode}" if mode in ("scan-only", "quick") else ""
        return types.Tests("skipped", 0, reason, gate.isolation if gate else "")
    return types.Tests(
        outcome.status,
        outcome.run,
        outcome.reason,
        outcome.isolation,
        tuple(outcome.flaky),
        dict(outcome.selected),
    )
