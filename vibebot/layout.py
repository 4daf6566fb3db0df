"""The layout of the whole project: report it, and split what can be split."""

from vibebot.conclude import conclude
from vibebot.job import Job
from vibebot.report.types import Report
from vibebot.scan.filters.silence import has_noqa
from vibebot.scan.finding import Finding, with_ids
from vibebot.scan.layout import existing_findings
from vibebot.scan.registry import RULES
from vibebot.scan.source.codebase import Codebase


def review_layout(job: Job, fix: bool) -> Report:
    job.progress("Scanning the layout")
    findings = _findings(job, job.change.head)
    notices = _split_all(job, findings) if fix and findings else []
    return conclude(job, findings, notices, "" if findings else "No layout problems.")


def _findings(job: Job, codebase: Codebase) -> list[Finding]:
    everything = existing_findings(codebase, codebase.modules, job.settings)
    found = [f for f in everything if job.in_scope(f.path) and not has_noqa(codebase, f)]
    named = {(f.rule, f.path): f for f in with_ids(found, codebase.source)}
    return [named[each.rule, each.path] for each in found]


def _split_all(job: Job, findings: list[Finding]) -> list[str]:
    """Each split shrinks a module or cuts a cycle, and a refusal is final, so this ends."""
    from vibebot.repair.split import suggest_split

    declined: dict[str, str] = {}
    while waiting := [
        f for f in findings if RULES[f.rule].repair == "split" and f.id not in declined
    ]:
        finding = waiting[0]
        if reason := suggest_split(job.gate, finding, job.model):
            declined[finding.id] = f"No split for {finding.path}: {reason}"
        else:
            findings = _findings(job, job.gate.change.head)
    return list(declined.values())
