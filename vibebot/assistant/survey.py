"""What can be said of a project without running it: a map, a brief, and its skills."""

from collections import Counter
from dataclasses import replace

from vibebot.assistant.advice import keywords
from vibebot.assistant.project_map import outline
from vibebot.assistant.runner import uses_pytest
from vibebot.git.target import EVERYTHING_ON_DISK, UNCHANGED_DISK
from vibebot.model.skills import Skill
from vibebot.report.plain import count, one_line
from vibebot.scan.layout import layout_findings, next_move
from vibebot.scan.source.codebase import is_test_code, is_test_file
from vibebot.workspace import Options, Workspace, open_workspace

_MAX_PACKAGES = 8
_MAX_FILES = 25


def project_map(options: Options) -> str:
    with open_workspace(replace(options, comparison=UNCHANGED_DISK)) as workspace:
        lines = outline(workspace.change.head, _modules(workspace))
    return "\n".join(map(one_line, lines)) or "No function or class is defined here."


def project_skills(options: Options) -> list[Skill]:
    with open_workspace(replace(options, comparison=UNCHANGED_DISK)) as workspace:
        return workspace.skills().list()


def project_brief(options: Options) -> str:
    with open_workspace(replace(options, comparison=EVERYTHING_ON_DISK)) as workspace:
        paths = _modules(workspace)
        workspace.change.head.load(paths)
        sources = [path for path in paths if not is_test_code(path)]
        change = replace(workspace.change, changed=dict.fromkeys(paths))
        tests = list(filter(is_test_code, paths))
        layout = layout_findings(change, workspace.settings)
        files = sorted(filter(workspace.in_scope, workspace.change.head.snapshot.files))
        rows = {
            "Size": f"{_size(workspace, sources)}; tests: {_size(workspace, tests)}",
            "Packages": _packages(workspace, sources),
            "Files": ", ".join(files) if len(files) <= _MAX_FILES else "",
            "Test runner": _runner(workspace),
            "Layout": f"{layout[0].path}: {layout[0].message}" if layout else "no findings",
            "Next move": next_move(layout),
            "Skills": ", ".join(_applying(workspace, sources)),
        }
    return "\n".join(one_line(f"{name + ':':<13}{text}") for name, text in rows.items() if text)


def _modules(workspace: Workspace) -> list[str]:
    return [
        p
        for p in workspace.change.head.modules
        if workspace.in_scope(p) and not workspace.settings.excluded(p)
    ]


def _size(workspace: Workspace, paths: list[str]) -> str:
    sources = filter(None, map(workspace.change.head.source, paths))
    lines = sum(len(source.lines) - (not source.lines[-1]) for source in sources)
    return f"{count(len(paths), 'file')}, {count(lines, 'line')}"


def _packages(workspace: Workspace, paths: list[str]) -> str:
    names = (workspace.change.head.module_name(p).partition(".")[0] for p in paths if "/" in p)
    sizes = Counter(names)
    shown = [f"{name} ({count(n, 'file')})" for name, n in sizes.most_common(_MAX_PACKAGES)]
    more = len(sizes) - len(shown)
    return ", ".join(shown) + (f" and {more} more" if more else "") or "none"


def _runner(workspace: Workspace) -> str:
    codebase = workspace.change.head
    if workspace.settings.tests.command:
        return workspace.settings.tests.command
    if not any(map(is_test_file, codebase.modules)):
        return "none; there is no test file"
    return "pytest" if uses_pytest(codebase) else "unittest"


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
