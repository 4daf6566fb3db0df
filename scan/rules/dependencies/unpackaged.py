"""unpackaged-module: shipped code imports a module that the project's wheel leaves out."""

import posixpath
from collections.abc import Iterator, Sequence

from vibebot.scan.finding import Finding
from vibebot.scan.index.load_time_imports import loaded_files
from vibebot.scan.manifest_cause import with_manifest_cause
from vibebot.scan.rules.dependencies import UNPACKAGED_MODULE
from vibebot.scan.rules.dependencies.imports import needed
from vibebot.scan.settings import ScanSettings
from vibebot.scan.source.change import Change
from vibebot.scan.source.codebase import Codebase, is_test_code, is_tooling
from vibebot.scan.source.config import strings
from vibebot.scan.source.package_list import PackageList, package_list
from vibebot.scan.source.project import Project


def unpackaged(change: Change, paths: Sequence[str], _: ScanSettings) -> Iterator[Finding]:
    head, base = change.head, change.base
    for project in dict.fromkeys(map(head.project_of, change.changed)):
        if (listed := package_list(project)) is None:
            continue
        old = base.projects.get(project.root)
        is_relisted = old is not None and package_list(old) != listed
        users = head.modules_of(project) if is_relisted else paths
        found = [*_left_out(head, project, users), *_entry_points(head, project)]
        # A list that shipped a broken wheel before is not what this project is installed by.
        if found and not (old and any(_left_out(base, old, base.modules_of(old)))):
            known = {finding.name for finding in _entry_points(base, old)} if old else ()
            first = {finding.name: finding for finding in reversed(found)}
            yield from (_with_cause(change, f) for name, f in first.items() if name not in known)


def _left_out(codebase: Codebase, project: Project, users: Sequence[str]) -> Iterator[Finding]:
    listed = package_list(project)
    own = (p for p in users if codebase.project_of(p) is project and not is_test_code(p))
    for user in (path for path in own if listed and listed.ships(codebase, path)):
        for found in codebase.imports(user):
            for path in loaded_files(codebase, user, found)[-1:]:
                if _is_left_out(codebase, project, path) and (use := needed(codebase, user, found)):
                    at = _finding(codebase, project, path, (user, use.line, use.column))
                    # A function that needs the tests or the scripts is meant for a checkout.
                    is_aside = is_test_code(path) or is_tooling(codebase, path)
                    if use.is_eager or not is_aside:
                        yield at


def _entry_points(codebase: Codebase, project: Project) -> Iterator[Finding]:
    for entry in project.entry_points:
        path = codebase.resolve(entry.module, entry.manifest)
        source = codebase.source(entry.manifest)
        if source and path and _is_left_out(codebase, project, path):
            for start in entry.offsets(source.text)[:1]:
                yield _finding(codebase, project, path, (entry.manifest, *source.place(start)))


def _is_left_out(codebase: Codebase, project: Project, path: str) -> bool:
    listed = package_list(project)
    if listed is None or codebase.project_of(path) is not project or listed.ships(codebase, path):
        return False
    return not _may_ship_as_data(codebase, project, listed, path)


def _may_ship_as_data(codebase: Codebase, project: Project, listed: PackageList, path: str) -> bool:
    """Whether setuptools may copy the file as the data of a shipped package above it."""
    above = (path.rsplit("/", up)[0] for up in range(2, path.count("/") + 1))
    if not any(listed.ships(codebase, f"{folder}/__init__.py") for folder in above):
        return False
    patterns = strings(project.declared("tool.setuptools.package-data"))
    if any(pattern.endswith(("*", ".py")) for pattern in patterns):
        return True
    by_default = project.path("pyproject.toml") in project.manifests
    wanted = project.declared("tool.setuptools.include-package-data")
    if str(by_default if wanted is None else wanted).lower() in ("false", "0"):
        return False
    rules = codebase.text(project.path("MANIFEST.in")).splitlines()
    takes_code = any(
        line.startswith("graft") or {"*", "*.py", "*.*"} & {*map(posixpath.basename, line.split())}
        for line in rules
    )
    builders = [found.name for found in project.dependencies if found.group == "build"]
    uses_git = "setuptools-scm" in builders or "_scm" in codebase.text(project.path("setup.py"))
    return takes_code or uses_git


def _finding(
    codebase: Codebase, project: Project, path: str, place: tuple[str, int, int]
) -> Finding:
    listed, name = package_list(project), codebase.module_name(path)
    assert listed
    message = f"`{name}` is not in {listed.setting}, so an installed copy will not have it."
    return UNPACKAGED_MODULE.at(*place, message, name)


def _with_cause(change: Change, found: Finding) -> Finding:
    if found.path in change.changed:
        return found
    manifests, word = change.head.project_of(found.path).manifests, found.name.replace("_", "-")
    return with_manifest_cause(change, found, manifests, word, "the list of packages changed")
