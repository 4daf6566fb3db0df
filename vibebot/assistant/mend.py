"""Review the files in the job's scope, or take their errors up the repair ladder."""

from vibebot.assistant.result import Result
from vibebot.assistant.route import Task
from vibebot.job import Job
from vibebot.report.plain import count
from vibebot.review import mend_errors


def mend(job: Job, task: Task) -> Result:
    if task.kind == "review":
        return Result("done", findings=job.findings)
    if job.options.mode == "scan-only":
        return Result("unconfirmed", "--scan-only tries no fix", findings=job.findings)

    ladder = mend_errors(job)
    findings = [found for found in ladder.findings if job.in_scope(found.path)]
    errors = {found.id for found in ladder.findings if found.severity == "error"}
    left = errors - {found for proven in job.gate.accepted for found in proven.patch.fixes}
    if left:
        summary = f"no proven fix for {len(left)} of {count(len(errors), 'error')}"
        return Result("not-done", summary, ladder.notices, findings)
    if not errors:
        summary = "no error was found, so nothing was changed; a failing test would show a bug"
        return Result("unconfirmed", summary, ladder.notices, findings)
    return Result(
        "done", f"a proven fix for {count(len(errors), 'error')}", ladder.notices, findings
    )
