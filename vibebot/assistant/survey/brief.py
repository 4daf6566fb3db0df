"""A project in a few lines: its size, packages, tests, layout and skills."""

from collections import Counter

from vibebot.assistant.drafting.advice import keywords
from vibebot.assistant.survey.outline import surveyed
from vibebot.report.plain import count, one_line
from vibebot.runner.pytest_config import PytestConfigs
from vibebot.scan.layout import existing_findings, next_move
from vibebot.scan.source.codebase import Codebase, is_test_code, is_test_file
from vibebot.workspace import Options, Workspace, open_disk

_MAX_PACKAGES = 8
_MAX_FILES = 25


def project_brief(options: Options) -> str:
    with open_disk(options) as workspace:
        codebase, paths = workspace.change.head, surveyed(workspace)
        codebase.load(paths)
        sources = [path for path in paths if not is_test_code(path)]
        tests = list(filter(is_test_code, paths))
        layout = existing_findings(codebase, paths, workspace.settings)
        files = sorted(filter(workspace.in_scope, codebase.snapshot.files))
        rows = {
            "Size": f"{_size(codebase, sources)}; tests: {_size(codebase, tests)}",
            "Packages": _packages(codebase, sources),
            "Files": ", ".join(files) if len(files) <= _MAX_FILES else "",
            "Test runner": workspace.settings.tests.command or _runner(codebase),
            "Layout": f"{layout[0].path}: {layout[0].message}" if layout else "no findings",
            "Next move": next_move(layout),
            "Skills": ", ".join(_applying(workspace, sources)),
        }
    return "\n".join(one_line(f"{name + ':':<13}{text}") for name, text in rows.items() if text)


def _size(codebase: Codebase, paths: list[str]) -> str:
    sources = filter(None, map(codebase.source, paths))
    lines = sum(len(source.lines) - (not source.lines[-1]) for source in sources)
    return f"{count(len(paths), 'file')}, {count(lines, 'line')}"


def _packages(codebase: Codebase, paths: list[str]) -> str:
    names = (codebase.module_name(p).partition(".")[0] for p in paths if "/" in p)
    sizes = Counter(names)
    shown = [f"{name} ({count(n, 'file')})" for name, n in sizes.most_common(_MAX_PACKAGES)]
    more = len(sizes) - len(shown)
    return ", ".join(shown) + (f" and {more} more" if more else "") or "none"


def _runner(codebase: Codebase) -> str:
    if not any(map(is_test_file, codebase.modules)):
        return "none; there is no test file"
    return "pytest" if PytestConfigs(codebase).is_for_pytest("") else "unittest"


def _applying(workspace: Workspace, paths: list[str]) -> list[str]:
    """The project's own skills, and the advice on subjects that its imports show it deals with."""
    codebase = workspace.change.head
    imported = {
        found.module.partition(".")[0] for path in paths for found in codebase.imports(path)
    }
    return [
        f"{skill.name} (the project's)" if skill.from_project else skill.name
        for skill in workspace.skills().list()
        if skill.from_project or not keywords(skill) or imported.intersection(keywords(skill))
    ]
