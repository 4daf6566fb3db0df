"""broken-import: a module of the project, or a name in one, that is not there."""

import ast
import posixpath
import re
import shlex
from collections.abc import Iterable, Iterator
from dataclasses import replace

from vibebot.scan.checker.diagnostic import Diagnostic, Kind
from vibebot.scan.checker.sites import import_site
from vibebot.scan.filters import expected
from vibebot.scan.filters.dynamic_names import (
    extends_path,
    is_installed,
    may_be_built,
    may_be_redirected,
    stores,
)
from vibebot.scan.finding import Finding
from vibebot.scan.fixes import broken_imports as fixes
from vibebot.scan.fixes.typos import near_names
from vibebot.scan.index.exports import is_package, join, may_provide, star_sources
from vibebot.scan.index.module import Module, read_module
from vibebot.scan.index.nodes import origin
from vibebot.scan.rule import Rule
from vibebot.scan.source.codebase import Codebase
from vibebot.scan.source.imports import Import
from vibebot.scan.source.memo import remembered
from vibebot.scan.suspect import Suspect, about_module


def broken_import(codebase: Codebase, module: Module, found: Diagnostic) -> Suspect | None:
    at = BROKEN_IMPORT.at(found.path, found.line, found.column)
    path, site = at.path, import_site(module, found)
    if site is None or not isinstance(statement := site.node, ast.Import | ast.ImportFrom):
        return None
    if expected.is_expected(site, expected.IMPORT_ERRORS):
        return None
    suspect = _missing(codebase, module, at, statement)
    if suspect is None or expected.is_asked_for(module, suspect.key[1]):
        return None
    if expected.is_for_type_checkers(module, site):
        return replace(suspect, finding=replace(suspect.finding, severity="warning"), doubtful=True)
    is_unsure = expected.depends_on_environment(site) or _may_mean_sibling(
        codebase, path, statement
    )
    return replace(suspect, doubtful=suspect.doubtful or is_unsure)


def unmet_imports(codebase: Codebase, path: str, imports: Iterable[Import]) -> Iterator[Suspect]:
    """Judge `from` imports that always run, which takes neither ty nor a parse of their file."""
    source = codebase.source(path)
    for wanted in imports:
        entry = re.compile(rf"^(?:[^#\n]*?(?:import|[(,]))?[ \t]*\b({wanted.name})\b", re.M)
        file = codebase.resolve(wanted.module, path)
        if source and file and (place := entry.search(source.text, source.offset(wanted.line, 1))):
            line = source.line_at(place.start(1))
            column = place.start(1) - source.offset(line, 0)
            at = BROKEN_IMPORT.at(path, line, column)
            yield from filter(None, [missing_member(codebase, at, file, place[1])])


def _missing(
    codebase: Codebase, module: Module, at: Finding, statement: ast.Import | ast.ImportFrom
) -> Suspect | None:
    start = at.line, at.column
    name = next((alias.name for alias in statement.names if module.start(alias) == start), "")
    if isinstance(statement, ast.Import):
        return missing_module(codebase, at, name) if name else None
    if not name:  # ty points past the dots of a relative import
        at = replace(at, column=max(at.column - (statement.level if statement.module else 0), 1))
        return missing_module(codebase, at, origin(statement))
    if file := codebase.resolve(origin(statement), at.path):
        return missing_member(codebase, at, file, name)
    return _missing_from_namespace(codebase, at, origin(statement), name)


def _missing_from_namespace(
    codebase: Codebase, at: Finding, package: str, name: str
) -> Suspect | None:
    """A folder with no `__init__.py`, which it may just have lost, has only modules."""
    suspect = missing_module(codebase, at, join(package, name))
    if suspect is None:
        return None
    subjects = (*suspect.subjects, *_module_subjects(list(codebase.stems(package, at.path))))
    return replace(suspect, finding=replace(suspect.finding, name=name), subjects=subjects)


def _may_mean_sibling(codebase: Codebase, path: str, statement: ast.stmt) -> bool:
    """A file of a package that is run as a script gets its siblings by their bare names."""
    name = origin(statement) if isinstance(statement, ast.ImportFrom) else "."
    sibling = name[0] != "." and codebase.resolve(f".{name}", path)
    return bool(sibling) and sibling != codebase.resolve(name, path)


def dangling_exports(codebase: Codebase, path: str, module: Module) -> Iterator[Suspect]:
    """An entry of `__all__` that the module lacks makes every star import of it raise."""
    for entry in module.exported or ():
        name, (line, column) = str(entry.value), module.start(entry)
        at = BROKEN_IMPORT.at(path, line, column + 1)
        if name.isidentifier() and (found := missing_member(codebase, at, path, name)):
            message = f"`__all__` lists `{name}`, which this module does not define."
            yield replace(found, finding=replace(found.finding, message=message, rule=at.rule))


def missing_module(codebase: Codebase, at: Finding, name: str) -> Suspect | None:
    """`at` says where the dotted `name` is asked for, and under which rule."""
    stems = list(codebase.stems(name, at.path))
    if codebase.resolve(name, at.path) or codebase.folders.intersection(stems):
        return None
    parent, _, last = name.rpartition(".")
    parent += "." * (name.startswith(".") and not parent.strip("."))
    package = codebase.resolve(parent, at.path) if parent else None
    if parent.strip(".") and not package and not _is_folder(codebase, parent, at.path):
        outer = missing_module(codebase, at, parent)
        is_unstaged = outer is not None and outer.finding.remedy
        return outer and replace(
            outer,
            finding=replace(outer.finding, name=name) if is_unstaged else _no_module(at, name),
            subjects=(*_module_subjects(stems), *outer.subjects),
        )
    is_ours = package is not None or name.startswith(".") or _in_own_namespace(codebase, at, name)
    if is_ours:
        if package:
            stems = [f"{package.removesuffix('.py').removesuffix('/__init__')}/{last}"]
        if may_be_redirected(codebase, package or at.path, at.path, last):
            return None
        if may_be_built(codebase, stems[0]):
            return None
    if unstaged := _unstaged(codebase, at, name, stems, is_ours):
        return Suspect(unstaged, _module_subjects(stems))
    # Otherwise it is a third party's, unless the diff took it away.
    return Suspect(_no_module(at, name), _module_subjects(stems), doubtful=not is_ours)


def _unstaged(
    codebase: Codebase, at: Finding, name: str, stems: list[str], is_ours: bool
) -> Finding | None:
    """A stray file may have the name of a library, which the import would then get elsewhere."""
    file = codebase.checkout.untracked_module(stems) if codebase.checkout else None
    if file is None or (not is_ours and is_installed(codebase, name.partition(".")[0], at.path)):
        return None
    command = f"git add {shlex.quote(file.removesuffix('__init__.py'))}"
    message = f"{file} is on disk but not staged; run `{command}`."
    return replace(at, message=message, name=name, remedy=command)


def _in_own_namespace(codebase: Codebase, at: Finding, name: str) -> bool:
    """Whether the folder with no `__init__.py` that should hold a module is the project's alone.

    `docker/` may be no package at all, and other distributions add to `google/`.
    """
    parent, _, last = name.rpartition(".")
    top = name.partition(".")[0]
    if (
        not parent
        or is_installed(codebase, top, at.path)
        or may_be_built(codebase, name.replace(".", "/"))
    ):
        return False
    if codebase.resolve(top, at.path):  # a plain folder inside a package of ours
        return True
    users = (path for path in codebase.mentioning([f"from {top}", f"import {top}"]))
    others = {
        (path, join(found.module, found.name or "").rstrip("."), found.module)
        for path in users
        for found in codebase.imports(path)
        if found.module.partition(".")[0] == top
    }
    resolved = [
        bool(codebase.resolve(full, path) or codebase.resolve(module, path))
        for path, full, module in others
        if not f"{full}.".startswith(f"{name}.")
    ]
    if resolved:
        return all(resolved)
    folders = {f"{stem}/" for stem in codebase.stems(parent, at.path)}
    beside = [posixpath.split(path.removesuffix(".py")) for path in codebase.modules]
    siblings = {stem for folder, stem in beside if f"{folder}/" in folders}
    return at.path.startswith(tuple(folders)) or bool(near_names(last, siblings))


def is_replaced(codebase: Codebase, suspect: Suspect) -> bool:
    """Whether a top-level module that the diff deleted now comes from somewhere else."""
    name, path = suspect.finding.name, suspect.finding.path
    top = name.partition(".")[0]
    is_module = bool(suspect.subjects) and not suspect.subjects[0][1]
    if not (top and is_module) or codebase.resolve(top, path) or _is_folder(codebase, top, path):
        return False
    moved = (file for file in codebase.modules if f"/{file}".endswith(f"/{top}/__init__.py"))
    edits_path = "sys.path" in codebase.text(path)
    return (
        is_installed(codebase, top, path)
        or any(may_be_built(codebase, stem) for stem in codebase.stems(name, path))
        or any(_is_search_folder(codebase, file) for file in moved)
        or (edits_path and any(file.endswith(f"/{top}.py") for file in codebase.modules))
    )


def missing_member(codebase: Codebase, at: Finding, file: str, name: str) -> Suspect | None:
    """None unless the module certainly defines no such attribute or submodule."""
    stem = posixpath.join(posixpath.dirname(file), name)
    if may_provide(codebase, file, name) or (
        is_package(file)
        and (
            stem in codebase.folders or may_be_built(codebase, stem) or extends_path(codebase, file)
        )
    ):
        return None
    module = codebase.module_name(file)
    message = f"`{module}` has no `{name}`."
    if is_package(file) and (unstaged := _unstaged(codebase, at, name, [stem], is_ours=True)):
        at, message = unstaged, unstaged.message
    if name in read_module(codebase, file).typing_only:
        at = replace(at, rule="type-checking-only")
        message = f"`{module}` has `{name}` only under `TYPE_CHECKING`."
    sources = ((source, name) for source in star_sources(codebase, file))
    subjects = (*sources, *_module_subjects([stem] if is_package(file) else []))
    openings = _set_from_outside(codebase, module.rpartition(".")[2], name)
    question = about_module(codebase, file, name)
    finding = replace(at, message=message, name=name, owner=f"{file}::", question=question)
    return Suspect(finding, subjects, bool(openings), openings)


@remembered
def _set_from_outside(codebase: Codebase, module: str, name: str) -> tuple[tuple[str, int], ...]:
    """Where other code stores `name` on a module whose own name ends in `module`."""
    word = re.escape(module)
    forms = (
        rf"{word}\.(?:{name} *=[^=]|__dict__)",
        rf"attr\([\w.]*{word},",
        rf"vars\([\w.]*{word}",
    )
    users = (
        p for p in codebase.mentioning([name]) if any(re.search(s, codebase.text(p)) for s in forms)
    )
    found = stores(codebase, users, name)
    return tuple((path, site.line) for path, site, owner in found if owner.split(".")[-1] == module)


def _is_search_folder(codebase: Codebase, package: str) -> bool:
    """Whether the folder above a top-level package could have been put on `sys.path`."""
    above = posixpath.dirname(posixpath.dirname(package))
    return posixpath.join(above, "__init__.py") not in codebase.snapshot.files


def _is_folder(codebase: Codebase, name: str, importer: str) -> bool:
    return not codebase.folders.isdisjoint(codebase.stems(name, importer))


def _no_module(at: Finding, name: str) -> Finding:
    return replace(at, message=f"There is no module `{name}`.", name=name)


def _module_subjects(stems: list[str]) -> tuple[tuple[str, str], ...]:
    return tuple((stem + end, "") for stem in stems for end in (".py", "/__init__.py"))


BROKEN_IMPORT = Rule(
    "broken-import",
    noqa=("F822",),
    from_checker={Kind.NO_MODULE: broken_import, Kind.NO_IMPORTED_NAME: broken_import},
    in_module=dangling_exports,
    fix=fixes.broken_import,
    rank=0,  # What an import fails to load hides other errors.
)
