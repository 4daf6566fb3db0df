"""Decide which of the features that a Python lacks are new, unguarded and certain to be run."""

import ast
import re
from collections.abc import Iterator
from dataclasses import replace

from vibebot.scan.checker.ty import NEWEST_MINOR, oldest_minor
from vibebot.scan.context import Scan
from vibebot.scan.filters import expected
from vibebot.scan.filters.dynamic_names import stores
from vibebot.scan.filters.silence import is_excused, may_be_sample
from vibebot.scan.finding import Finding
from vibebot.scan.index.load_time_imports import loaded_files
from vibebot.scan.index.module import read_module
from vibebot.scan.index.nodes import Function
from vibebot.scan.index.standard_library import MAY_BE_REMOVED, REMOVED_MODULES
from vibebot.scan.manifest_cause import with_manifest_cause
from vibebot.scan.rules.versions import UNSUPPORTED_PYTHON
from vibebot.scan.rules.versions.features import Feature, lacking, other_python
from vibebot.scan.source.change import Change
from vibebot.scan.source.codebase import Codebase, is_tooling
from vibebot.scan.source.memo import remembered
from vibebot.scan.source.project import MANIFESTS
from vibebot.scan.source.python_versions import Version, known_versions

_FOR_ONE_VERSION = re.compile(r"(?:py|python|_)_?3_?\d\d?(?!\d)|pep_?\d{3}", re.IGNORECASE)
_CAUGHT = {"ImportError": expected.IMPORT_ERRORS}
# A project that names no version is held only to what Python 3.11 had already removed.
_UNDECLARED = Version(11, "like every later one")


def unsupported(scan: Scan) -> Iterator[Finding]:
    change, head = scan.change, scan.head
    by_version: dict[Version, list[str]] = {}
    changed = (path for path in scan.code if path in change.changed and path.endswith(".py"))
    for path in dict.fromkeys([*changed, *_newly_bound(change)]):
        if head.source(path) and not (
            scan.settings.excluded(path) or _FOR_ONE_VERSION.search(path)
        ):
            oldest, *later = known_versions(head, path) or [_UNDECLARED]
            # Whatever is too new shows on the oldest version already.
            for version in (oldest, *(later if later and _may_be_removed(head, path) else ())):
                by_version.setdefault(version, []).append(path)
    for version, files in sorted(by_version.items()):
        for feature, is_removed in _introduced(scan, files, version):
            yield _with_cause(change, _finding(head, feature, version, is_removed))


def _newly_bound(change: Change) -> Iterator[str]:
    """The modules that the diff may have broken by changing the Python of their project."""
    head, base = change.head, change.base
    is_only_code = all(p.endswith(".py") and "setup" not in p for p in change.changed)
    for root in () if is_only_code else sorted(head.projects.keys() & base.projects.keys()):
        old, new = base.projects[root], head.projects[root]
        was, now = (old.oldest_python, old.pinned_python), (new.oldest_python, new.pinned_python)
        if any(was) and was != now:
            paths = [path for path in head.modules if head.project_of(path) is new]
            head.load(paths)
            yield from (p for p in paths if _is_lowered(change, p) or _may_be_removed(head, p))


def _is_lowered(change: Change, path: str) -> bool:
    was = known_versions(change.base, change.old_path(path) or path)
    now = known_versions(change.head, path)
    return bool(was and now) and now[0].minor < was[0].minor


def _may_be_removed(codebase: Codebase, path: str) -> bool:
    return MAY_BE_REMOVED.search(codebase.text(path)) is not None


def _introduced(scan: Scan, paths: list[str], version: Version) -> Iterator[tuple[Feature, bool]]:
    """Each with whether Python removed it.

    Not what the same file had, what moved, nor anything in a file that could not be loaded.
    """
    change, head, base = scan.change, scan.head, scan.base
    minor = oldest_minor(head, paths[0]) if version is _UNDECLARED else version.minor
    is_rebound = {path: known_versions(head, path) != known_versions(base, path) for path in paths}
    only = {
        path: change.added_lines(path)
        for path in paths
        if not is_rebound[path]
        if "__future__" in head.text(path) or "__future__" not in base.text(path)
    }
    found = [
        feature
        for feature in lacking(scan, head, paths, minor, only)
        if is_rebound[feature.path]
        or scan.is_touched(feature.path, feature.line)
        or _is_outer(head, feature)
        if _is_reached(head, feature, version)
    ]
    lines = {_code(head, feature) for feature in found}
    sources = (p for p in (*change.changed.values(), *change.deleted) if p and p.endswith(".py"))
    olds = {p for p in sources if any(line in base.text(p) for line in lines)}
    olds.update(old for f in found if (old := change.old_path(f.path)))
    before = [f for f in lacking(scan, base, olds, minor) if _is_reached(base, f, version)]
    for feature in found:
        old = change.old_path(feature.path)
        twins = [
            f
            for f in before
            if _code(base, f) == _code(head, feature)
            or (f.path == old and (f.what == feature.what or f.error == "SyntaxError"))
        ]
        if twins and not is_rebound[feature.path]:
            continue
        other = other_python(scan, head, feature.said) if feature.said else NEWEST_MINOR
        is_removed = other != NEWEST_MINOR
        is_old = any(_was_fault(base, twin, version, is_removed) for twin in twins)
        if other and not is_old and (is_removed or version is not _UNDECLARED):
            yield feature, is_removed


def _is_outer(codebase: Codebase, feature: Feature) -> bool:
    """Whether it is outside any function, where the diff may have taken a guard away."""
    return not any(read_module(codebase, feature.path).source.enclosing(feature.line))


def _code(codebase: Codebase, feature: Feature) -> str:
    return read_module(codebase, feature.path).source.line(feature.line).strip()


def _was_fault(base: Codebase, feature: Feature, version: Version, is_removed: bool) -> bool:
    """Whether the base was meant for a version that lacks it too."""
    minors = [known.minor for known in known_versions(base, feature.path)] or [version.minor]
    return max(minors) >= version.minor if is_removed else min(minors) <= version.minor


def _is_reached(codebase: Codebase, feature: Feature, version: Version) -> bool:
    """Whether that version runs into it, with no guard in the way and nothing to stand in."""
    path, module = feature.path, read_module(codebase, feature.path)
    if feature.error == "SyntaxError":
        return not _is_imported_under_guard(codebase, path)
    site = module.site(module.node_at(feature.line, feature.column))
    return not (
        site.node is module.tree
        or expected.is_expected(site, _CAUGHT.get(feature.error, (feature.error,)))
        or expected.is_for_type_checkers(module, site, lazy_annotations=version.minor >= 14)
        or expected.depends_on_environment(site)
        or expected.follows_version_test(site)
        or (feature.name and expected.is_asked_for(module, feature.name))
        or is_excused(codebase, UNSUPPORTED_PYTHON.at(path, feature.line, feature.column))
        or any(
            file == path for file, _, _ in stores(codebase, feature.name.rpartition(".")[2] or "-")
        )
        or _is_backported(codebase, feature)
        or _is_imported_under_guard(codebase, path)
    )


def _is_backported(codebase: Codebase, feature: Feature) -> bool:
    """As `legacy-cgi` and `audioop-lts` bring a module back, and setuptools `distutils`."""
    top = feature.what.strip("`").partition(".")[0]
    if top not in REMOVED_MODULES:
        return False
    environment = codebase.environment_of(feature.path)
    names = {found.name for found in codebase.project_of(feature.path).dependencies}
    names.update(environment.distributions if environment else ())
    if top == "distutils":
        return "setuptools" in names or feature.path.endswith("setup.py")
    return any(top in name.split("-") for name in names)


@remembered
def _is_imported_under_guard(codebase: Codebase, path: str) -> bool:
    """Whether the module is imported, but only where an old Python would not get to it."""
    sites = [
        site
        for user in codebase.importers([path])
        for found in codebase.imports(user)
        if path in loaded_files(codebase, user, found)
        for site in read_module(codebase, user).on_line(found.line)
        if isinstance(site.node, ast.Import | ast.ImportFrom)
    ]
    return bool(sites) and all(
        expected.depends_on_environment(site) or expected.is_expected(site, ("SyntaxError",))
        for site in sites
    )


def _finding(codebase: Codebase, feature: Feature, version: Version, is_removed: bool) -> Finding:
    path, module = feature.path, read_module(codebase, feature.path)
    how = "no longer has" if is_removed else "lacks" if feature.name else "does not allow"
    message = f"Python 3.{version.minor}, {version.reason}, {how} {feature.what}."
    found = UNSUPPORTED_PYTHON.at(path, feature.line, feature.column, message, feature.name)
    around = (site.node for site in module.on_line(feature.line))
    # In a file that asks for the version, a function may be called only after the question.
    may_be_guarded = (
        feature.error != "SyntaxError"
        and expected.PYTHON_VERSION.search(module.text)
        and any(isinstance(node, Function) and node.lineno < feature.line for node in around)
    )
    is_unsure = may_be_guarded or is_tooling(codebase, path) or may_be_sample(codebase, path)
    return replace(found, severity="warning") if is_unsure else found


def _with_cause(change: Change, found: Finding) -> Finding:
    if found.line in change.added_lines(found.path):
        return found
    projects = change.head.project_of(found.path).lineage
    files = [project.path(name) for project in projects for name in (*MANIFESTS, ".python-version")]
    return with_manifest_cause(change, found, files, "python", "the version of Python changed")
