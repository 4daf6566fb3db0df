"""Which modules to import for a change, and which frameworks to ask."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

from vibebot.checks.loading.import_time import EditedModule, only_defines, used_on_import
from vibebot.runner.pytest_config import PytestConfigs
from vibebot.runner.worker.frameworks import NAMES, framework
from vibebot.runner.worker.loads import LoadJob, LoadTarget
from vibebot.scan.filters.silence import is_sample
from vibebot.scan.index.import_graph import reached
from vibebot.scan.settings import ScanSettings
from vibebot.scan.source.change import Change
from vibebot.scan.source.codebase import Codebase, is_test_code

_MOST_AFFECTED = 40
_NEVER = re.compile(r"(.*/)?(setup|noxfile|manage|__main__)\.py|.*(migrations?|alembic)/env\.py")


@dataclass(frozen=True)
class LoadPlan:
    """The job for one project. `home` is a changed file of it, which picks its Python."""

    change: Change
    home: str
    job: LoadJob

    def for_base(self, change: Change) -> LoadJob:
        """The same job, by the names that its files have in the base of `change`."""

        def former(targets: Iterable[LoadTarget], *more: str) -> tuple[LoadTarget, ...]:
            paths = [*(change.old_path(each.path) or "" for each in targets), *more]
            return tuple(target(change.base, p) for p in paths if p in change.base.snapshot.files)

        gone = (p for p in self.job.added if p in change.deleted and is_loadable(change.base, p))
        targets, companions = former(self.job.targets, *gone), former(self.job.companions)
        added = {change.old_path(path) or path: () for path in self.job.added}
        return replace(self.job, targets=targets, companions=companions, added=added)


def plans(
    change: Change, settings: ScanSettings, in_scope: Callable[[str], bool], seconds: float
) -> Iterator[LoadPlan]:
    """A plan for each project with changed modules. Tests are left to their own runner."""

    def is_wanted(path: str) -> bool:
        return not (settings.excluded(path) or is_test_code(path))

    configs, by_project = PytestConfigs(change.head), dict[tuple[str, str], list[str]]()
    paths = sorted({*change.changed, *change.deleted, *change.renamed})
    for path in filter(in_scope, filter(is_wanted, paths)):
        if path.endswith(".py") or any(framework(name).owns(path, "") for name in NAMES):
            project = change.head.project_of(path).root, configs.django_settings(path)
            by_project.setdefault(project, []).append(path)
    for (root, site), own in by_project.items():
        job = _job(change, own, is_wanted, root)
        if job.targets or (site and job.frameworks) or "alembic" in job.frameworks:
            home = min(job.added or own, key=lambda path: not path.endswith(".py"))
            yield LoadPlan(change, home, replace(job, seconds=seconds))


def is_loadable(codebase: Codebase, path: str) -> bool:
    """Whether `path` is safe to import. A loose file that nothing imports may be a script."""
    source, (folder, _, name) = codebase.source(path), path.rpartition("/")
    if not (source and re.fullmatch(r"[^.]+\.py", name)) or _NEVER.fullmatch(path):
        return False
    entries = (entry.module for entry in codebase.project_of(path).entry_points)
    return not is_sample(codebase, path) and bool(
        f"{folder}/__init__.py" in codebase.snapshot.files
        or (source.tree and only_defines(source.tree))
        or codebase.module_name(path) in entries
        or codebase.importers([path])
    )


def target(codebase: Codebase, path: str) -> LoadTarget:
    """How to import `path`: by its full name if the project does, or else as a sibling script."""
    name, (near, root) = codebase.module_name(path), codebase.own_roots(path)
    outer = near.removeprefix(root).strip("/").replace("/", ".")
    is_bare = near == path.rpartition("/")[0]
    is_relative = is_bare and any(found.module[:1] == "." for found in codebase.imports(path))
    if near == root or is_relative or codebase.mentioning([f"from {outer}", f"import {outer}"]):
        return LoadTarget(path, name, root)
    inside = path.removeprefix(near).lstrip("/").removesuffix(".py").removesuffix("/__init__")
    return LoadTarget(path, inside.replace("/", "."), near)


def _job(change: Change, own: list[str], is_wanted: Callable[[str], bool], root: str) -> LoadJob:
    head = change.head

    def targets(paths: Iterable[str]) -> tuple[LoadTarget, ...]:
        inside = (p for p in paths if head.project_of(p).root == root and is_wanted(p))
        return tuple(target(head, path) for path in inside if is_loadable(head, path))

    edits = [
        edit for path in own if path[-3:] == ".py" and (edit := EditedModule(change, path)).is_real
    ]
    changed = [*(edit.path for edit in edits), *(path for path in own if path[-3:] != ".py")]
    affected = _affected(head, edits)[:_MOST_AFFECTED]
    loaded = targets([*changed, *affected])
    texts = {path: head.text(path) for path in reached(head, [each.path for each in loaded])}
    texts |= {path: head.text(path) + change.base.text(path) for path in changed}
    asked = [name for name in NAMES if any(framework(name).owns(*each) for each in texts.items())]
    rewired = (*(edit.path for edit in edits if edit.is_rewired), *affected)
    is_wide = rewired or any(path not in head.snapshot.files for path in changed)
    words = [word for name in asked for word in getattr(framework(name), "COMPANIONS", ())]
    return LoadJob(
        loaded,
        tuple(asked),
        targets(head.mentioning(words) if is_wide else ()),
        {path: tuple(change.added_lines(path)) for path in changed},
        rewired,
        tuple(sorted({name for edit in edits for name in edit.dropped})),
    )


def _affected(head: Codebase, edits: list[EditedModule]) -> list[str]:
    """The other modules that use an edited name while they load, as a base class or a decorator."""
    names, homes = {name for edit in edits for name in edit.names}, {edit.path for edit in edits}
    users = head.importers(homes) if names else set()
    if packages := [path for path in users if path.endswith("__init__.py")]:
        users |= head.importers(packages)  # A package may hand the names on.
    spelled = re.compile(rf"\b(?:{'|'.join(names)})\b")
    sources = ((p, head.source(p)) for p in sorted(users - homes) if not is_test_code(p))
    return [
        path
        for path, source in sources
        if source and spelled.search(source.text) and source.tree
        if not names.isdisjoint(used_on_import(source.tree))
    ]
