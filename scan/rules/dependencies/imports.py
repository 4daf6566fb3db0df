"""The imports that code cannot do without."""

import ast
import re
from collections.abc import Iterator
from typing import NamedTuple

from vibebot.scan.filters import expected
from vibebot.scan.filters.dynamic_names import may_be_built, may_be_redirected
from vibebot.scan.index.module import read_module
from vibebot.scan.index.site import Site
from vibebot.scan.index.standard_library import is_standard
from vibebot.scan.source.change import Change
from vibebot.scan.source.codebase import Codebase
from vibebot.scan.source.imports import Import
from vibebot.scan.source.memo import remembered
from vibebot.scan.source.python_versions import script_metadata

_CHANGES_PATH = re.compile(r"sys\.path\b|addsitedir|syspath_prepend|importorskip")


class Needed(NamedTuple):
    """An import that is not optional. It `is_eager` if it runs whenever its file is loaded."""

    path: str
    module: str
    line: int
    column: int
    is_eager: bool
    # Its distributions, where several share the top-level name, as they do `google`.
    sharers: tuple[str, ...] = ()

    @property
    def top(self) -> str:
        return self.module.partition(".")[0]


def needed(codebase: Codebase, path: str, found: Import) -> Needed | None:
    """The import as a `Needed`, or None if it is caught, asked about first, or conditional."""
    module, top = read_module(codebase, path), found.module.partition(".")[0]
    for site in module.on_line(found.line):
        node = site.node
        if isinstance(node, ast.Import | ast.ImportFrom) and module.offsets(_word(found), node):
            if _is_optional(site) or (top and expected.is_asked_for(module, top)):
                return None
            line, column = module.source.place(module.offsets(_word(found), node)[0])
            is_eager = len(site.parents) == 1 and not module.is_deferred(node)
            full = f"{found.module}.{found.name}" if found.name and top else found.module
            return Needed(path, full, line, column, is_eager)
    return None


def foreign(codebase: Codebase, path: str, tops: set[str] | None = None) -> Iterator[Needed]:
    """The first needed import of each module, or each of `tops`, from outside the repository."""
    if script_metadata(codebase.source(path)):  # It has dependencies of its own.
        return
    seen = set()
    for found in codebase.imports(path):
        top = found.module.partition(".")[0]
        if (tops is None or top in tops) and is_outside(codebase, path, top):
            sharers = _sharers(codebase, path, found)
            if (top, sharers) not in seen and (use := needed(codebase, path, found)):
                seen.add((top, sharers))
                yield use._replace(sharers=sharers)


def new_foreign(change: Change, path: str) -> Iterator[Needed]:
    """The needed outside imports that a file lacked, or had as optional or in a function."""
    head, base, old = change.head, change.base, change.old_path(path) or ""
    tops = {found.module.partition(".")[0] for found in head.imports(path)}
    tops = {top for top in tops if top and not is_standard(top) and not head.resolve(top, path)}
    added = change.added_lines(path) if tops else ()
    tops &= {found.module.partition(".")[0] for found in head.imports(path) if found.line in added}
    before = {(use.top, use.sharers): use for use in foreign(base, old, tops)} if tops else {}
    for use in foreign(head, path, tops) if tops else ():
        was_ours = base.resolve(use.top, old or path)  # `broken-import` says what became of it
        was = before.get((use.top, use.sharers))
        if not was_ours and (was is None or use.is_eager > was.is_eager):
            yield use


def is_outside(codebase: Codebase, path: str, top: str) -> bool:
    """Whether neither the standard library nor any file of the repository can be this module."""
    if not top or top.startswith("_") or is_standard(top) or codebase.resolve(top, path):
        return False
    stems = list(codebase.stems(top, path))
    checkout = codebase.checkout
    return not (
        top in _local_names(codebase)
        or any(may_be_built(codebase, stem) for stem in stems)
        or (checkout and checkout.untracked_module(stems))
        or _CHANGES_PATH.search(codebase.text(path))
        or may_be_redirected(codebase, path, path, top)
    )


@remembered
def _local_names(codebase: Codebase) -> set[str]:
    """What would be top-level modules if some folder that is no package were on `sys.path`.

    Running `manage.py` puts its own folder there, even if that is a package.
    """
    files = codebase.snapshot.files
    stems = (*(path.removesuffix(".py") for path in codebase.modules), *codebase.folders)
    parts = (stem.rpartition("/") for stem in (*stems, *codebase.snapshot.submodules))
    return {
        name
        for folder, _, name in parts
        if f"{folder}/__init__.py" not in files or f"{folder}/manage.py" in files
    }


def _sharers(codebase: Codebase, path: str, found: Import) -> tuple[str, ...]:
    environment = codebase.environment_of(path)
    if environment is None or len(environment.providers(found.module.partition(".")[0])) < 2:
        return ()
    return tuple(sorted(d.name for d in environment.providers(f"{found.module}.{found.name}")))


def _word(found: Import) -> str:
    return found.module.lstrip(".").partition(".")[0] or (found.name or "").strip("*") or "import"


def _is_optional(site: Site) -> bool:
    """Whether any condition guards an import: it may tell whether the module is there."""
    return (
        any(isinstance(node, ast.If | ast.Match | ast.Try) for node in site.parents)
        or any(expected.earlier_tests(site))
        or expected.is_expected(site, expected.IMPORT_ERRORS)
    )
