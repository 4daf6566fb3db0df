"""Answers to an import, or an entry of `__all__`, that leads nowhere."""

import ast
import posixpath
from collections.abc import Iterator

from vibebot.scan.finding import Finding
from vibebot.scan.fixes.attributes import lacking, members
from vibebot.scan.fixes.fix import File, Fix, typo_title
from vibebot.scan.fixes.import_candidates import homes, may_use
from vibebot.scan.fixes.import_editor import add_import, remove_item, rewrite
from vibebot.scan.fixes.import_names import module_name, stem
from vibebot.scan.fixes.removed_names import existed, follow_gone, follow_module
from vibebot.scan.fixes.rename_uses import rebind
from vibebot.scan.fixes.typos import correction, near_names
from vibebot.scan.index.exports import join
from vibebot.scan.index.module import Imported
from vibebot.scan.index.renames import DiffMap
from vibebot.scan.index.resolver import follow
from vibebot.scan.index.symbols import Symbol, defining


def broken_import(diff: DiffMap, found: Finding) -> list[Fix]:
    file = File(diff.head, found.path)
    match file.node_at(found):
        case ast.Constant() as entry:
            return _bad_export(diff, file, entry, found.name)
        case ast.Import([alias, *_]) | ast.ImportFrom(_, [alias, *_]) | (ast.alias() as alias):
            return _bad_import(diff, file, alias)
    return []


def _bad_import(diff: DiffMap, file: File, alias: ast.alias) -> list[Fix]:
    old = file.module.imported(alias)
    for dotted in filter(None, (join(old.module, old.name), old.module)):
        if (lost := diff.lost(dotted, file.path)) and (fixes := follow_module(diff, lost)):
            return fixes
    source = diff.haunted.resolve(old.module, file.path) if old.module else None
    if source is None:
        if diff.lost(old.module or old.name, file.path):
            return []
        return list(_misspelt_module(file, alias, old)) or list(_elsewhere(file, alias, old))
    if existed(diff, Symbol(source), old.name):
        return follow_gone(diff, Symbol(source), old.name) or _drop_unused(file, alias)
    return [*_misspelt_name(file, alias, old, Symbol(source)), *_elsewhere(file, alias, old)]


def _misspelt_name(file: File, alias: ast.alias, old: Imported, source: Symbol) -> Iterator[Fix]:
    for name in near_names(old.name, members(file.codebase, source)):
        new, uses = rebind(file, alias, Imported(old.module, name))
        yield correction(old.name, name, (*uses, *rewrite(file, {alias: new})))


def _misspelt_module(file: File, alias: ast.alias, old: Imported) -> Iterator[Fix]:
    dotted = old.module or old.name
    word = dotted.rpartition(".")[2]
    package = dotted.removesuffix(word)
    names = {posixpath.basename(stem(path)) for path in file.codebase.modules}
    siblings = (name for name in names if file.codebase.resolve(package + name, file.path))
    for right in (package + name for name in near_names(word, siblings)):
        changes = {alias: old._replace(name=right)}
        if isinstance(statement := file.module.parent(alias), ast.ImportFrom):
            changes = {a: Imported(right, a.name, a.asname) for a in statement.names}
        # What is taken from the module has to be there too, which vouches even for a plural.
        yield Fix(typo_title(dotted, right), right, tuple(rewrite(file, changes)))


def _elsewhere(file: File, alias: ast.alias, old: Imported) -> Iterator[Fix]:
    """Import a name from the module that has it, with its neighbours that fail too."""
    codebase, statement = file.codebase, file.module.parent(alias)
    if not isinstance(statement, ast.ImportFrom):
        return
    failing = [
        a for a in statement.names if not follow(codebase, file.path, file.module.imported(a))
    ]
    for place in defining(codebase, old.name):
        if not place.owner.name and place.path != file.path and may_use(file, place.path):
            home = module_name(file, place.path, old.module[0] == ".")
            there = (a for a in failing if place.owner.child(a.name).node(codebase))
            edits = rewrite(file, {a: Imported(home, a.name, a.asname) for a in there})
            yield Fix(f"Import {old.name} from {home}", f"{home}.{old.name}", tuple(edits))


def _drop_unused(file: File, alias: ast.alias) -> list[Fix]:
    """Remove the import of a deleted name, if the file never uses it."""
    name = alias.asname or alias.name
    if file.module.mentions[name] != [alias] or file.path.endswith("__init__.py"):
        return []
    title = f"Remove the unused import of {alias.name}"
    return [Fix(title, "to remove this import", tuple(rewrite(file, {alias: None})))]


def _bad_export(diff: DiffMap, file: File, entry: ast.Constant, name: str) -> list[Fix]:
    """Correct an entry of `__all__`, import its name, or remove it if that was deleted."""
    module, listing = Symbol(file.path), file.module.parent(entry)
    sites = file.respell([entry], name, name)
    if fixes := [fix for site in sites for fix in lacking(diff, module, site)]:
        return fixes
    if not existed(diff, module, name):
        imports = homes(file, name)
        return [Fix(f"Import {name}", f"`{new}`", (add_import(file, new),)) for new in imports]
    entries = getattr(listing, "elts", [])
    # A tuple would lose its comma with the last entry but one.
    if len(entries) < 2 + isinstance(listing, ast.Tuple):
        return []
    edit = remove_item(file, entry, entries[-2] if entry is entries[-1] else None)
    return [Fix(f"Remove {name} from __all__", "to remove this entry", (edit,))]
