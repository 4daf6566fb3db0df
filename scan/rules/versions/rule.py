"""Decide which of the features that a Python lacks are new, unguarded and certain to be run."""

import ast
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from vibebot.scan.checker.ty import CheckerError, python_minor
from vibebot.scan.filters import expected
from vibebot.scan.filters.silence import is_excused, may_be_sample
from vibebot.scan.finding import Finding
from vibebot.scan.index.load_time_imports import loaded_files
from vibebot.scan.index.module import read_module
from vibebot.scan.index.nodes import Function, extent
from vibebot.scan.index.standard_library import REMOVED_MODULES
from vibebot.scan.manifest_cause import with_manifest_cause
from vibebot.scan.rule import Rule
from vibebot.scan.rules.versions.features import Feature, lacking
from vibebot.scan.settings import ScanSettings
from vibebot.scan.source.change import Change
from vibebot.scan.source.codebase import Codebase, is_tooling
from vibebot.scan.source.project import MANIFESTS
from vibebot.scan.source.python_versions import Version, known_versions

_FOR_ONE_VERSION = re.compile(r"(?:py|python|_)_?3_?\d\d?(?!\d)|pep_?\d{3}", re.IGNORECASE)
_CAUGHT = {"ImportError": expected.IMPORT_ERRORS}
# A project that names no version is held only to what Python 3.11 had already removed.
_UNDECLARED = Version(11, "like every later one")
_REMOVED_BY_311 = re.compile(
    r"\bcoroutine\b|argspec|binhex|\bl[dn]*gettext|import (parser|symbol)\b"
)


def unsupported(change: Change, paths: Sequence[str], settings: ScanSettings) -> Iterator[Finding]:
    head = change.head
    by_version: dict[Version, list[str]] = {}
    for path in dict.fromkeys([*paths, *_newly_bound(change)]):
        if head.source(path) and not (settings.excluded(path) or _FOR_ONE_VERSION.search(path)):
            for version in known_versions(head, path) or [_UNDECLARED]:
                by_version.setdefault(version, []).append(path)
    seen = set()
    for version, files in sorted(by_version.items()):
        # The main scan has reported why ty fails, if it does.
        with suppress(CheckerError, RecursionError):
            for feature in _introduced(change, files, version):
                if feature[:3] not in seen:
                    seen.add(feature[:3])
                    yield _with_cause(change, _finding(head, feature, version))


def _newly_bound(change: Change) -> Iterator[str]:
    """The modules of each project whose diff changes the Python that it declares or pins."""
    head, base = change.head, change.base
    if any(not path.endswith(".py") or path.endswith("setup.py") for path in change.changed):
        for root, new in head.projects.items():
            old = base.projects.get(root)
            was = (old.oldest_python, old.pinned_python) if old else ()
            if any(was) and was != (new.oldest_python, new.pinned_python):
                yield from (path for path in head.modules if head.project_of(path) is new)


def _introduced(change: Change, paths: list[str], version: Version) -> list[Feature]:
    """Not what the same file had, what moved, nor anything in a file that could not be loaded."""
    head, base = change.head, change.base
    head.load(paths)
    texts = {path: _edited_part(change, path, version) for path in paths}
    if version is _UNDECLARED:
        texts = {path: text for path, text in texts.items() if _REMOVED_BY_311.search(text)}
    found = [f for f in lacking(head, texts, version.minor) if _is_reached(head, f, version)]
    if not found:
        return []
    lines = {head.text(f.path).split("\n")[f.line - 1].strip() for f in found}
    sources = (p for p in (*change.changed.values(), *change.deleted) if p and p.endswith(".py"))
    olds = {p for p in sources if any(line in base.text(p) for line in lines)}
    olds.update(old for f in found if (old := change.old_path(f.path)))
    held = {p: base.text(p) for p in sorted(olds) if _had_to_run(base, p, version)}
    before = [f for f in lacking(base, held, version.minor) if _is_reached(base, f, version)]
    known = {(f.path, f.what) for f in before}
    moved = {base.text(f.path).split("\n")[f.line - 1].strip() for f in before}
    unloadable = {f.path for f in before if f.error == "SyntaxError"}
    return [
        f
        for f in found
        if (old := change.old_path(f.path)) not in unloadable
        and (old, f.what) not in known
        and head.text(f.path).split("\n")[f.line - 1].strip() not in moved
    ]


def _edited_part(change: Change, path: str, version: Version) -> str:
    """The file without the bodies of untouched functions, where ty spends most of its time."""
    module, old = read_module(change.head, path), change.old_path(path)
    if not (old and _had_to_run(change.base, old, version)):
        return module.text
    lines = list(module.source.lines)
    edited = {line for hunk in change.hunks(path) for line in (hunk.new.start - 1, *hunk.new)}
    members = (
        m
        for node in module.tree.body
        for m in (node.body if type(node) is ast.ClassDef else [node])
    )
    for node in members:
        if (
            isinstance(node, Function)
            and node.name != "__init__"
            and edited.isdisjoint(extent(node))
        ):
            first, stop = extent(node.body[0]).start, extent(node).stop
            indent = lines[first - 1][: node.body[0].col_offset]
            if indent.isspace():
                lines[first - 1 : stop - 1] = [f"{indent}raise", *[""] * (stop - first - 1)]
    return "\n".join(lines)


def _had_to_run(base: Codebase, path: str, version: Version) -> bool:
    """Whether the base was meant for this version too. If not, its faults on it are new."""
    minors = [known.minor for known in known_versions(base, path)]
    return not minors or min(minors) <= version.minor <= max(minors)


def _is_reached(codebase: Codebase, feature: Feature, version: Version) -> bool:
    """Whether that version runs into it, with no guard in the way and nothing to stand in."""
    path, module = feature.path, read_module(codebase, feature.path)
    if version is _UNDECLARED and not feature.is_removed:
        return False
    if feature.error == "SyntaxError":
        return not _is_imported_under_guard(codebase, path)
    if feature.error == "NameError" and version.minor >= python_minor(codebase, path):
        return False  # `undefined-name` has it
    site = module.site(module.node_at(feature.line, feature.column))
    return not (
        site.node is module.tree
        or expected.is_expected(site, _CAUGHT.get(feature.error, (feature.error,)))
        or expected.is_for_type_checkers(module, site, lazy_annotations=version.minor >= 14)
        or expected.depends_on_environment(site)
        or expected.follows_version_test(site)
        or (feature.name and expected.is_asked_for(module, feature.name))
        or is_excused(codebase, UNSUPPORTED_PYTHON.at(path, feature.line, feature.column))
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


def _finding(codebase: Codebase, feature: Feature, version: Version) -> Finding:
    path, module = feature.path, read_module(codebase, feature.path)
    how = "no longer has" if feature.is_removed else "lacks" if feature.name else "does not allow"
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


UNSUPPORTED_PYTHON = Rule("unsupported-python", in_change=unsupported, rank=50)
