"""Move one group of definitions out of a module."""

from vibebot.assistant.result import NotDone, TaskResult
from vibebot.assistant.tasks.job import Job
from vibebot.errors import CannotRun
from vibebot.repair.split import suggest_split
from vibebot.scan.finding import Finding


def run(job: Job) -> TaskResult:
    named = job.paths or job.named_modules([name for names in job.names for name in names])
    if not named and (found := job.definitions()):
        raise CannotRun(f'only a module can be split; try "split {found[0].path}"')
    files = [path for path in named if path.endswith(".py")]
    path = job.one_file("Which file should be split?", files)
    whatever_its_size = Finding("god-module", "warning", path, 1, 1, "")
    if reason := suggest_split(job.gate, whatever_its_size, job.workspace.open_model()):
        raise NotDone(reason)
    return TaskResult("done", f"{path} is split")
