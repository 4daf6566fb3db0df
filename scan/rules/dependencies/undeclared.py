"""undeclared-dependency: shipped code needs a module that installing the project does not bring."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from vibebot.scan.finding import Finding
from vibebot.scan.index.load_time_imports import loaded_files
from vibebot.scan.manifest_cause import with_manifest_cause
from vibebot.scan.rules.dependencies import UNDECLARED_DEPENDENCY
from vibebot.scan.rules.dependencies.imports import Needed, foreign, needed, new_foreign
from vibebot.scan.rules.dependencies.misspelt import misspelt
from vibebot.scan.rules.dependencies.supply import Answer, Supply, supply_of
from vibebot.scan.settings import ScanSettings
from vibebot.scan.source.change import Change
from vibebot.scan.source.codebase import Codebase, is_test_code, is_tooling
from vibebot.scan.source.distributions import HOSTED, may_give
from vibebot.scan.source.package_list import package_list
from vibebot.scan.source.project import Project
from vibebot.scan.source.requirements import Dependency

# Helpers that a library ships for the tests of its users.
_FOR_TESTS = re.compile(r"(?<![a-z])(py)?test(s|ing|utils)?(?![a-z])")
_ABSENT = (Answer.ABSENT, Answer.PROBABLY_ABSENT)


def unsupplied(change: Change, paths: Sequence[str], _: ScanSettings) -> Iterator[Finding]:
    """Each import that nothing supplies: a misspelt one, or else an undeclared one."""
    reported = set()
    notebooks = (p for p in change.changed if p.endswith(".ipynb") and change.head.source(p))
    for use in (use for path in (*paths, *notebooks) for use in new_foreign(change, path)):
        if found := misspelt(change, use) or (_added(change, use) if use.path in paths else None):
            reported.add((use.path, use.top))
            yield found
    dropped = {(found.path, found.name): found for found in _dropped(change)}
    yield from (found for key, found in dropped.items() if key not in reported)


def _added(change: Change, use: Needed) -> Finding | None:
    head, supply = change.head, supply_of(change.head, use.path)
    declared = supply.declaration(use.module)
    if not declared and supply.may_be_for_another_platform(use.top):
        return None
    is_nowhere = not declared and supply.is_missing_here(use.top)
    is_listed = supply.is_declared or _needed_nothing(change.base, use.path)
    answer = supply.answer(use.module) if is_listed or is_nowhere else Answer.THERE
    if answer not in _ABSENT or _was_needed(change, use):
        return None
    is_shipped = _is_shipped(head, use.path)
    if not is_nowhere and not (is_shipped and (use.is_eager or answer is Answer.ABSENT)):
        return None
    if is_nowhere:
        message = f"`{use.top}` is neither installed nor among the project's dependencies."
    elif declared:
        is_file = declared.manifest.endswith(declared.group)
        place = declared.manifest if is_file else f"the group `{declared.group}`"
        message = f"`{use.top}` is declared only for development, in {place}."
    else:
        name = " or ".join(use.sharers) or use.top
        message = f"`{name}` is not among the project's dependencies."
    breaks_installs = is_shipped and is_listed and answer is Answer.ABSENT
    breaks_here = is_nowhere and not is_tooling(head, use.path)
    is_sure = use.is_eager and (breaks_installs or breaks_here) and _is_core(change, use)
    return _finding(use, message, is_sure)


def _needed_nothing(base: Codebase, path: str) -> bool:
    """Whether a project has no list of dependencies because it had none, and not by neglect."""
    project = base.project_of(path)
    if not project.declared("project.name"):
        return False
    return not any(any(foreign(base, file)) for file in _shipped(base, project))


def _dropped(change: Change) -> Iterator[Finding]:
    """The first shipped file that still needs each dependency that the diff takes away."""
    head, base = change.head, change.base
    edited = {path for path in change.changed if not path.endswith(".py") or "setup" in path}
    for root in sorted({head.project_of(path).root for path in edited} & base.projects.keys()):
        old, new = base.projects[root], head.projects[root]
        kept = {found.name for found in new.dependencies if found.need != "development"}
        before = {(found.name, found.extras) for found in old.dependencies}
        is_replaced = any((found.name, found.extras) not in before for found in new.dependencies)
        for gone in {d.name: d for d in old.dependencies if d.need == "runtime"}.values():
            if gone.name and gone.name not in kept and gone.manifest in change.changed:
                found = _still_needed(change, gone, supply_of(head, gone.manifest))
                # What the diff adds instead probably brings it, unless that is known to be false.
                yield from (f for f in found if f.severity == "error" or not is_replaced)


def _still_needed(change: Change, gone: Dependency, supply: Supply) -> Iterator[Finding]:
    head = change.head
    paths = _shipped(head, supply.project)
    tops = {found.module.partition(".")[0] for path in paths for found in head.imports(path)}
    tops = {top for top in tops if may_give(gone.name, top) or supply.among([gone.name], top)}
    uses = (use for path in paths for use in foreign(head, path, tops) if use.is_eager)
    for use in uses if tops else ():
        answer = supply.answer(use.module)
        if answer in _ABSENT:
            message = f"`{use.top}` is no longer among the project's dependencies."
            found = _finding(use, message, answer is Answer.ABSENT and _is_core(change, use))
            why = f"`{gone.name}` was taken out of them"
            yield with_manifest_cause(change, found, [gone.manifest], gone.name, why)
            return


def _shipped(codebase: Codebase, project: Project) -> list[str]:
    return [path for path in codebase.modules_of(project) if _is_shipped(codebase, path)]


def _is_shipped(codebase: Codebase, path: str) -> bool:
    listed = package_list(codebase.project_of(path))
    is_aside = is_test_code(path) or is_tooling(codebase, path) or _FOR_TESTS.search(path)
    return not is_aside and (listed is None or listed.ships(codebase, path))


def _was_needed(change: Change, use: Needed) -> bool:
    """Whether code of the same standing needed the module before, so that this is nothing new."""
    head, base = change.head, change.base
    root, is_shipped = head.project_of(use.path).root, _is_shipped(head, use.path)
    return any(
        old.is_eager >= use.is_eager and old.sharers == use.sharers
        for path in base.mentioning([use.top])
        if base.project_of(path).root == root and _is_shipped(base, path) >= is_shipped
        for old in foreign(base, path, {use.top})
    )


def _is_core(change: Change, use: Needed) -> bool:
    """Whether a file that could be imported after a plain install now cannot.

    A module may be an optional part if it is new, needed an extra already, is a plugin of the
    library, or is named after it, as `shop/django.py` is.
    """
    if use.top in HOSTED or use.top.lower() in posixpath.basename(use.path):
        return False
    head, base = change.head, change.base
    plugins = (e for e in head.project_of(use.path).entry_points if e.group.startswith(use.top))
    if any(head.resolve(entry.module, entry.manifest) == use.path for entry in plugins):
        return False
    waiting = [use.path]
    for path in waiting:
        if old := change.old_path(path):
            supply = supply_of(base, old)
            eager = (found for found in foreign(base, old) if found.is_eager)
            if all(_was_there(supply, found, old) for found in eager):
                return True
        else:
            users = sorted(head.importers([path]) - {*waiting})
            waiting += [u for u in users if not is_test_code(u) and _loads(head, u, path)]
    return False


def _was_there(supply: Supply, use: Needed, path: str) -> bool:
    if is_test_code(path) or not supply.is_declared:
        return supply.environment is not None and supply.environment.has(use.top)
    return supply.answer(use.module) is Answer.THERE


def _loads(codebase: Codebase, user: str, path: str) -> bool:
    imports = (i for i in codebase.imports(user) if path in loaded_files(codebase, user, i))
    return any((use := needed(codebase, user, found)) and use.is_eager for found in imports)


def _finding(use: Needed, message: str, is_sure: bool) -> Finding:
    found = UNDECLARED_DEPENDENCY.at(use.path, use.line, use.column, message, use.top)
    return found if is_sure else replace(found, severity="warning")
