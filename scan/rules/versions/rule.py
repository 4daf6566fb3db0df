"""Decide which of the features that a Python lacks are new, unguarded and certain to be run."""

import ast
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from vibebot.scan.checker.ty import NEWEST_MINOR, OLDEST_MINOR, oldest_minor
from vibebot.scan.context import Scan
from vibebot.scan.filters import expected
from vibebot.scan.filters.dynamic_names import stores
from vibebot.scan.filters.silence import is_excused, may_be_sample
from vibebot.scan.finding import Finding
from vibebot.scan.index.load_time_imports import loaded_files
from vibebot.scan.index.module import read_module
from vibebot.scan.index.standard_library import MAY_BE_REMOVED, REMOVED_MODULES
from vibebot.scan.manifest_cause import with_manifest_cause
from vibebot.scan.rules.versions import UNSUPPORTED_PYTHON
from vibebot.scan.rules.versions.features import Feature, is_rebound, lacking, other_python
from vibebot.scan.source.change import Change
from vibebot.scan.source.codebase import Codebase, is_tooling
from vibebot.scan.source.memo import remembered
from vibebot.scan.source.project import MANIFESTS
from vibebot.scan.source.python_versions import Version, known_versions

_FOR_ONE_VERSION = r"(?i)(?:py|python|_)_?3_?\d\d?(?!\d)|pep_?\d{3}"
# A project that names no version is held only to what Python 3.11 had already removed.
_UNDECLARED = Version(11, "like every later one")


def unsupported(scan: Scan) -> Iterator[Finding]:
    change, head = scan.change, scan.head
    changed = (path for path in scan.code if path in change.changed and path.endswith(".py"))
    paths = [
        path
        for path in dict.fromkeys([*changed, *_newly_bound(change)])
        if not (scan.settings.excluded(path) or re.search(_FOR_ONE_VERSION, path))
    ]
    found = [
        (version, feature)
        for version, feature in _faults(scan, head, paths)
        if _may_be_new(scan, feature) and _is_reached(head, feature, version)
    ]
    lines = {_code(head, feature) for _, feature in found}
    edited = (p for p in (*change.changed.values(), *change.deleted) if p and p.endswith(".py"))
    olds = {path for path in edited if any(line in change.base.text(path) for line in lines)}
    olds.update(old for _, feature in found if (old := change.old_path(feature.path)))
    before = [f for at, f in _faults(scan, change.base, olds) if _is_reached(change.base, f, at)]
    for version, feature in found:
        if any(_excuses(change, old, feature) for old in before):
            continue
        others = (OLDEST_MINOR,) if version is _UNDECLARED else (NEWEST_MINOR, OLDEST_MINOR)
        other = other_python(scan, head, feature.said, others) if feature.said else NEWEST_MINOR
        if other in others:
            yield _finding(change, feature, version, is_removed=other == OLDEST_MINOR)


def _faults(scan: Scan, side: Codebase, paths: Iterable[str]) -> Iterator[tuple[Version, Feature]]:
    """What the Pythons that these files are meant for lack."""
    by_version: dict[Version, list[str]] = {}
    for path in paths:
        versions = known_versions(side, path) or known_versions(scan.head, path) or [_UNDECLARED]
        # Whatever is too new shows on the oldest version already.
        is_all = len(versions) > 1 and MAY_BE_REMOVED.search(side.text(path))
        for version in versions if is_all else versions[:1]:
            by_version.setdefault(version, []).append(path)
    for version, files in sorted(by_version.items()):
        minor = oldest_minor(side, files[0]) if version is _UNDECLARED else version.minor
        yield from ((version, feature) for feature in lacking(scan, side, files, minor))


def _newly_bound(change: Change) -> Iterator[str]:
    """The modules that the diff may have broken by changing the Python of their project."""
    head, base = change.head, change.base
    is_only_code = all(p.endswith(".py") and "setup" not in p for p in change.changed)
    for root in () if is_only_code else sorted(head.projects.keys() & base.projects.keys()):
        old, new = base.projects[root], head.projects[root]
        was, now = ([*filter(None, (p.oldest_python, p.pinned_python))] for p in (old, new))
        if was and now and was != now:
            paths = head.modules_of(new)
            yield from (p for p in paths if now[0] < was[0] or MAY_BE_REMOVED.search(head.text(p)))


def _may_be_new(scan: Scan, feature: Feature) -> bool:
    """Whether the diff can have caused this. Outside functions, it may have cut a guard."""
    path, line = feature.path, feature.line
    is_outer = not any(read_module(scan.head, path).source.enclosing(line))
    return is_outer or is_rebound(scan, path) or scan.is_touched(path, line)


def _excuses(change: Change, old: Feature, new: Feature) -> bool:
    """Whether an old fault excuses a new one: it only moved, or its file failed alike."""
    is_alike = old.what == new.what or old.error == "SyntaxError"
    is_moved = old.what == new.what and _code(change.base, old) == _code(change.head, new)
    return is_moved or (is_alike and old.path == change.old_path(new.path))


def _code(codebase: Codebase, feature: Feature) -> str:
    return read_module(codebase, feature.path).source.line(feature.line).strip()


def _is_reached(codebase: Codebase, feature: Feature, version: Version) -> bool:
    """Whether that version runs into it, with no guard in the way and nothing to stand in."""
    path, line, column, name, _, error, _ = feature
    if error == "SyntaxError":
        return not _is_imported_under_guard(codebase, path)
    module = read_module(codebase, path)
    site = module.site(module.node_at(line, column))
    return not (
        site.node is module.tree
        or expected.is_for_type_checkers(module, site, lazy_annotations=version.minor >= 14)
        or expected.is_expected(site, expected.IMPORT_ERRORS if "Import" in error else (error,))
        or expected.depends_on_environment(site)
        or expected.follows_version_test(site)
        or (name and expected.is_asked_for(module, name))
        or is_excused(codebase, UNSUPPORTED_PYTHON.at(path, line, column))
        or any(file == path for file, _, _ in stores(codebase, name.rpartition(".")[2] or "-"))
        or _is_backported(codebase, feature)
        or _is_imported_under_guard(codebase, path)
    )


def _is_backported(codebase: Codebase, feature: Feature) -> bool:
    """Whether a dependency brings a removed module back, as `legacy-cgi` does."""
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


def _finding(change: Change, feature: Feature, version: Version, is_removed: bool) -> Finding:
    head, (path, line, column, name, what, error, _) = change.head, feature
    how = "no longer has" if is_removed else "lacks" if name else "does not allow"
    message = f"Python 3.{version.minor}, {version.reason}, {how} {what}."
    found = UNSUPPORTED_PYTHON.at(path, line, column, message, name)
    # In a file that asks for the version, a function may be called only after the question.
    headers = read_module(head, path).source.headers(line)
    is_inner = error != "SyntaxError" and any(h.startswith(("def ", "async def ")) for h in headers)
    may_be_guarded = is_inner and expected.PYTHON_VERSION.search(head.text(path))
    if may_be_guarded or is_tooling(head, path) or may_be_sample(head, path):
        found = replace(found, severity="warning")
    if line in change.added_lines(path):
        return found
    projects = head.project_of(path).lineage
    files = [project.path(file) for project in projects for file in (*MANIFESTS, ".python-version")]
    return with_manifest_cause(change, found, files, "python", "the version of Python changed")
