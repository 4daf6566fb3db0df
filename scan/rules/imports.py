"""broken-import: a module of the project, or a name in one, that is not there."""

import ast
import posixpath
import re
import shlex
from collections.abc import Iterable, Iterator
from dataclasses import replace

from vibebot.scan.case import Case
from vibebot.scan.filters import expected
from vibebot.scan.filters.dynamic_names import (
    extends_path,
    is_installed,
    may_be_built,
    may_be_redirected,
    stores,
)
from vibebot.scan.finding import Finding, Subject
from vibebot.scan.fixes.typos import near_names
from vibebot.scan.index.exports import is_package, join, may_provide, star_sources
from vibebot.scan.index.module import Module, read_module
from vibebot.scan.index.nodes import origin
from vibebot.scan.question import about_module
from vibebot.scan.rule import Rule, fixer
from vibebot.scan.source.codebase import Codebase, is_test_code
from vibebot.scan.source.imports import Import
from vibebot.scan.source.memo import remembered


def broken_import(case: Case, at: Finding) -> Finding | None:
    site, statement = case.site, case.site.statement
    if not isinstance(statement, ast.Import | ast.ImportFrom):
        return None
    if expected.is_expected(site, expected.IMPORT_ERRORS) or case.found.is_on_other_versions:
        return None
    if (found := _missing(case.head, case.module, at, statement)) is None:
        return None
    if expected.is_for_type_checkers(case.module, site):
        return replace(found.rated("doubtful"), severity="warning")
    is_unsure = _may_mean_sibling(case.head, case.path, statement)
    return found.rated("doubtful") if is_unsure else found


def unmet_imports(codebase: Codebase, path: str, imports: Iterable[Import]) -> Iterator[Finding]:
    """Judge `from` imports that always run, which takes neither ty nor a parse of their file."""
    source = codebase.source(path)
    for wanted in imports:
        entry = re.compile(rf"^(?:[^#\n]*?(?:import|[(,]))?[ \t]*\b({wanted.name})\b", re.M)
        file = codebase.resolve(wanted.module, path)
        if source and file and (place := entry.search(source.text, source.offset(wanted.line, 1))):
            at = BROKEN_IMPORT.at(path, *source.place(place.start(1)))
            yield from filter(None, [missing_member(codebase, at, file, place[1])])


def _missing(
    codebase: Codebase, module: Module, at: Finding, statement: ast.Import | ast.ImportFrom
) -> Finding | None:
    start = at.line, at.column
    name = next((alias.name for alias in statement.names if module.start(alias) == start), "")
    if isinstance(statement, ast.Import):
        return missing_module(codebase, at, name) if name else None
    if not name:  # ty points past the dots of a relative import
        at = replace(at, column=max(at.column - (statement.level if statement.module else 0), 1))
        return missing_module(codebase, at, origin(statement))
    package = origin(statement)
    if file := codebase.resolve(package, at.path):
        return missing_member(codebase, at, file, name)
    # A folder with no `__init__.py`, which it may just have lost, has only modules.
    found = missing_module(codebase, at, join(package, name))
    subjects = _module_subjects(codebase.stems(package, at.path))
    return found and replace(found, name=name, subjects=(*found.subjects, *subjects))


def _may_mean_sibling(codebase: Codebase, path: str, statement: ast.stmt) -> bool:
    """Whether a bare import names a sibling, which it would get if run as a script."""
    name = origin(statement) if isinstance(statement, ast.ImportFrom) else "."
    sibling = name[0] != "." and codebase.resolve(f".{name}", path)
    return bool(sibling) and sibling != codebase.resolve(name, path)


def dangling_exports(codebase: Codebase, path: str, module: Module) -> Iterator[Finding]:
    """Report entries of `__all__` that the module lacks: they make a star import raise."""
    for entry in module.exported or ():
        name, (line, column) = str(entry.value), module.start(entry)
        at = BROKEN_IMPORT.at(path, line, column + 1)
        if name.isidentifier() and (found := missing_member(codebase, at, path, name)):
            message = f"`__all__` lists `{name}`, which this module does not define."
            yield replace(found, message=message, rule=at.rule)


def missing_module(codebase: Codebase, at: Finding, name: str) -> Finding | None:
    """The finding `at`, filled in, if the dotted `name` is no module. Otherwise None."""
    stems = list(codebase.stems(name, at.path))
    if codebase.resolve(name, at.path) or codebase.folders.intersection(stems):
        return None
    parent, _, last = name.rpartition(".")
    parent += "." * (name.startswith(".") and not parent.strip("."))
    package = codebase.resolve(parent, at.path) if parent else None
    if parent.strip(".") and not package and not _is_folder(codebase, parent, at.path):
        outer = missing_module(codebase, at, parent)
        if outer is None:
            return None
        outer = replace(outer, name=name) if outer.remedy else _no_module(outer, name)
        return replace(outer, subjects=(*_module_subjects(stems), *outer.subjects))
    is_ours = bool(package) or name[0] == "." or _in_own_namespace(codebase, at.path, name)
    stems = [f"{package[:-3].removesuffix('/__init__')}/{last}"] if package else stems
    if is_ours and may_be_redirected(codebase, package or at.path, at.path, last):
        return None
    if is_ours and any(may_be_built(codebase, stem) for stem in stems):
        return None
    at = replace(at, subjects=_module_subjects(stems))
    if unstaged := _unstaged(codebase, at, name, stems, is_ours):
        return unstaged
    # Otherwise it is a third party's, unless the diff took it away.
    return _no_module(at, name).rated("certain" if is_ours else "doubtful")


def _unstaged(
    codebase: Codebase, at: Finding, name: str, stems: list[str], is_ours: bool
) -> Finding | None:
    """The finding for a module that is on disk but not in git, unless a library has its name."""
    file = codebase.checkout.untracked_module(stems) if codebase.checkout else None
    if file is None or (not is_ours and is_installed(codebase, name.partition(".")[0], at.path)):
        return None
    command = f"git add {shlex.quote(file.removesuffix('__init__.py'))}"
    message = f"{file} is on disk but not staged; run `{command}`."
    return replace(at, message=message, name=name, remedy=command)


def _in_own_namespace(codebase: Codebase, importer: str, name: str) -> bool:
    """Whether the folder with no `__init__.py` that should hold a module is the project's alone.

    `docker/` may be no package at all, and other distributions add to `google/`.
    """
    (parent, _, last), top = name.rpartition("."), name.partition(".")[0]
    if not parent or is_installed(codebase, top, importer):
        return False
    resolved = [
        bool(codebase.resolve(full, path) or codebase.resolve(found.module, path))
        for path in codebase.mentioning([f"from {top}", f"import {top}"])
        for found in codebase.imports(path)
        if (full := f"{found.module}.{found.name or ''}".rstrip(".")).partition(".")[0] == top
        if not f"{full}.".startswith(f"{name}.")
    ]
    if resolved or codebase.resolve(top, importer):
        return all(resolved) or bool(codebase.resolve(top, importer))
    folders = tuple(f"{stem}/" for stem in codebase.stems(parent, importer))
    siblings = (posixpath.basename(p)[:-3] for p in codebase.modules if p.startswith(folders))
    return importer.startswith(folders) or bool(near_names(last, siblings))


def is_replaced(codebase: Codebase, found: Finding) -> bool:
    """Whether a top-level module that the diff deleted now comes from somewhere else."""
    name, path = found.name, found.path
    top = name.partition(".")[0]
    is_module = bool(found.subjects) and not found.subjects[0][1]
    if not (top and is_module) or codebase.resolve(top, path) or _is_folder(codebase, top, path):
        return False
    # The folder above a moved package can be put on `sys.path`, unless it is a package itself.
    end, files = f"{top}/__init__.py", codebase.snapshot.files
    above = (file.removesuffix(end) for file in files if f"/{file}".endswith(f"/{end}"))
    edits_path = "sys.path" in codebase.text(path)
    return (
        is_installed(codebase, top, path)
        or any(may_be_built(codebase, stem) for stem in codebase.stems(name, path))
        or any(f"{folder}__init__.py" not in files for folder in above)
        or (edits_path and any(file.endswith(f"/{top}.py") for file in codebase.modules))
    )


def missing_member(codebase: Codebase, at: Finding, file: str, name: str) -> Finding | None:
    """The finding `at`, filled in, if the module certainly lacks `name`. Otherwise None."""
    stem = posixpath.join(posixpath.dirname(file), name)
    if may_provide(codebase, file, name):
        return None
    is_open = is_package(file) and (stem in codebase.folders or extends_path(codebase, file))
    if is_open or (is_package(file) and may_be_built(codebase, stem)):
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
    found = replace(at, message=message, name=name, owner=(file, ""), subjects=subjects)
    found = replace(found, question=about_module(codebase, file, name))
    # A test that stores the name on the module is patching what it expects to be there.
    setters = [p for p, _, owner in stores(codebase, name) if owner == module.rpartition(".")[2]]
    if not all(map(is_test_code, setters)):
        return None
    # The import may be of a namesake, whose folder is put on the path when the program starts.
    homes = _namesake_homes(codebase, file)
    is_unclear = homes and (at.path.startswith(homes) or "sys.path" in codebase.text(at.path))
    return found.rated("doubtful") if setters or is_unclear else found


@remembered
def _namesake_homes(codebase: Codebase, file: str) -> tuple[str, ...]:
    """The other folders, none of them a package, that have a module with the name of `file`."""
    tail = file.removeprefix(codebase.root_of(file)).lstrip("/")
    others = (path for path in codebase.modules if path.endswith(f"/{tail}") and path != file)
    homes = (path.removesuffix(tail) for path in others)
    return tuple(home for home in homes if f"{home}__init__.py" not in codebase.snapshot.files)


def _is_folder(codebase: Codebase, name: str, importer: str) -> bool:
    return not codebase.folders.isdisjoint(codebase.stems(name, importer))


def _no_module(at: Finding, name: str) -> Finding:
    return replace(at, message=f"There is no module `{name}`.", name=name)


def _module_subjects(stems: Iterable[str]) -> tuple[Subject, ...]:
    return tuple((stem + end, "") for stem in stems for end in (".py", "/__init__.py"))


BROKEN_IMPORT = Rule(
    "broken-import",
    noqa=("F822",),
    in_module=dangling_exports,
    fix=fixer("broken_imports.broken_import"),
    rank=0,  # What an import fails to load hides other errors.
)
