"""What can be said of a project without running it: a map, a brief, and its skills."""

from collections import Counter
from dataclasses import replace

from vibebot.assistant.advice import keywords
from vibebot.assistant.outline import outline
from vibebot.assistant.runner import uses_pytest
from vibebot.git.target import EVERYTHING_ON_DISK, UNCHANGED_DISK
from vibebot.job import Job, Options, open_job
from vibebot.model.skills import Skill
from vibebot.report.plain import count, one_line
from vibebot.scan.layout import layout_findings, next_move
from vibebot.scan.source.codebase import is_test_code, is_test_file

_MAX_PACKAGES = 8


def project_map(options: Options) -> str:
    with open_job(replace(options, comparison=UNCHANGED_DISK)) as job:
        lines = outline(job.change.head, _modules(job))
    return "\n".join(map(one_line, lines)) or "No function or class is defined here."


def project_skills(options: Options) -> list[Skill]:
    with open_job(replace(options, comparison=UNCHANGED_DISK)) as job:
        return job.skills.list()


def project_brief(options: Options) -> str:
    with open_job(replace(options, comparison=EVERYTHING_ON_DISK)) as job:
        paths = _modules(job)
        job.change.head.load(paths)
        sources = [path for path in paths if not is_test_code(path)]
        change = replace(job.change, changed=dict.fromkeys(paths))
        layout = layout_findings(change, job.settings)
        rows = {
            "Size": f"{_size(job, sources)}; tests: {_size(job, [*filter(is_test_code, paths)])}",
            "Packages": _packages(job, sources),
            "Test runner": _runner(job),
            "Layout": f"{layout[0].path}: {layout[0].message}" if layout else "no findings",
            "Next move": next_move(layout),
            "Skills": ", ".join(_applying(job, sources)),
        }
    return "\n".join(one_line(f"{name + ':':<13}{text}") for name, text in rows.items() if text)


def _modules(job: Job) -> list[str]:
    return [p for p in job.change.head.modules if job.in_scope(p) and not job.settings.excluded(p)]


def _size(job: Job, paths: list[str]) -> str:
    sources = filter(None, map(job.change.head.source, paths))
    lines = sum(len(source.lines) - (not source.lines[-1]) for source in sources)
    return f"{count(len(paths), 'file')}, {count(lines, 'line')}"


def _packages(job: Job, paths: list[str]) -> str:
    names = (job.change.head.module_name(p).partition(".")[0] for p in paths if "/" in p)
    sizes = Counter(names)
    shown = [f"{name} ({count(n, 'file')})" for name, n in sizes.most_common(_MAX_PACKAGES)]
    more = len(sizes) - len(shown)
    return ", ".join(shown) + (f" and {more} more" if more else "") or "none"


def _runner(job: Job) -> str:
    codebase = job.change.head
    if job.settings.tests.command:
        return job.settings.tests.command
    if not any(map(is_test_file, codebase.modules)):
        return "none; there is no test file"
    return "pytest" if uses_pytest(codebase) else "unittest"


def _applying(job: Job, paths: list[str]) -> list[str]:
    """The project's own skills, and the advice on subjects that its imports show it deals with."""
    codebase = job.change.head
    imported = {
        found.module.partition(".")[0] for path in paths for found in codebase.imports(path)
    }
    return [
        f"{skill.name} (the project's)" if skill.from_project else skill.name
        for skill in job.skills.list()
        if skill.from_project or not keywords(skill) or imported.intersection(keywords(skill))
    ]
