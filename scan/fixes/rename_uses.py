"""Carry the rename or move of a top-level definition to everything that refers to it."""

import ast
import builtins
from collections.abc import Iterator
from functools import cached_property

from vibebot.scan.checker.ty import Checker
from vibebot.scan.fixes.fix import File
from vibebot.scan.fixes.import_editor import add_import, place_import, rewrite
from vibebot.scan.fixes.import_names import import_of, module_name
from vibebot.scan.fixes.rename_owners import OUTSIDE, Lookup, lookups, spelling
from vibebot.scan.index.exports import join, starred
from vibebot.scan.index.module import Imported, Module
from vibebot.scan.index.nodes import is_binding
from vibebot.scan.index.references import Reference
from vibebot.scan.index.symbols import Symbol
from vibebot.scan.source.codebase import Codebase
from vibebot.scan.source.edits import Edit


def clashes(module: Module, scope: ast.AST, old: str, new: str) -> bool:
    """Whether calling the `old` of `scope` by the name `new` would change what some name means."""
    if hasattr(builtins, new) and module.uses(new, module.tree):
        return True
    return any(module.visible(new, node) for node in (scope, *module.uses(old, scope)))


def rebind(file: File, alias: ast.alias, new: Imported) -> tuple[Imported | None, tuple[Edit, ...]]:
    """What an import becomes when it is to load `new`, and the edits to the uses of its name."""
    module, old = file.module, file.module.imported(alias)
    if old.alias and old.alias != old.name:
        return new._replace(alias=None if old.alias == new.name else old.alias), ()
    if old.bound == new.name:
        return new._replace(alias=old.alias), ()
    scope = module.home(old.bound, alias)
    uses = [node for node in module.uses(old.bound, scope) if node is not alias]
    if not any(map(is_binding, uses)):
        if _already_imports(file, new, alias):
            return None, file.respell(uses, old.bound, new.name)
        if not clashes(module, scope, old.bound, new.name):
            exported = new.name if old.alias else None
            return new._replace(alias=exported), file.respell(uses, old.bound, new.name)
    return new._replace(alias=old.bound), ()


def _already_imports(file: File, new: Imported, at: ast.AST) -> bool:
    present = (n for n in file.module.visible(new.name, at) if isinstance(n, ast.alias))
    loaded = (_source(file, file.module.imported(alias)) for alias in present)
    return (target := _source(file, new)) is not None and target in loaded


def _source(file: File, imported: Imported) -> Symbol | None:
    """The module that an import binds, or the name that it takes from one."""
    if whole := file.codebase.resolve(join(imported.module, imported.name), file.path):
        return Symbol(whole)
    path = imported.module and file.codebase.resolve(imported.module, file.path)
    return Symbol(path, imported.name) if path else None


class Carry:
    """The edits that rename or move `old`. `clashing` collects files where the name is taken."""

    def __init__(self, checker: Checker, codebase: Codebase, old: Symbol, new: Symbol) -> None:
        self.codebase, self.old, self.new = codebase, old, new
        self.uses = lookups(checker, codebase, old.name)
        self.clashing: set[str] = set()
        self._exports: dict[str, Symbol | None] = {old.path: new}

    @cached_property
    def edits(self) -> tuple[Edit, ...]:
        edits = [edit for use in self.uses for edit in self._lookup(use)]
        for file in spelling(self.codebase, self.old.name):
            edits += [*self._imports(file), *self._bare_names(file), *self._stub(file)]
        return tuple(edits)

    def _export(self, path: str | None) -> Symbol | None:
        """What to use in place of the old name of the module at `path`, if that name is going."""
        if path and path not in self._exports:
            self._exports[path] = None
            file, renamed = File(self.codebase, path), False
            match file.module.bindings(self.old.name):
                case [ast.alias() as alias] if (new := self._target(file, alias)) is not None:
                    becomes = rebind(file, alias, new)[0]
                    renamed = (becomes or new).bound != self.old.name
                case []:
                    renamed = self._starred(file) and self.new.name != self.old.name
            self._exports[path] = Symbol(path, self.new.name) if renamed else None
        return self._exports.get(path or "")

    def _starred(self, file: File) -> bool:
        sources = starred(self.codebase, file.path)
        return any((new := self._export(path)) and new.path == path for path in sources)

    def _target(self, file: File, alias: ast.alias) -> Imported | None:
        old = file.module.imported(alias)
        source = self.codebase.resolve(old.module, file.path) if old.module else None
        if old.name != self.old.name or not (new := self._export(source)):
            return None
        if new.path == source:
            return Imported(old.module, new.name)
        return import_of(file, new, relative=old.module[0] == ".")

    def _imports(self, file: File) -> Iterator[Edit]:
        changes: dict[ast.alias, Imported | None] = {}
        imports = (node for node in file.module.statements if isinstance(node, ast.ImportFrom))
        for alias in (alias for node in imports for alias in node.names):
            if not (new := self._target(file, alias)):
                continue
            changes[alias], uses = rebind(file, alias, new)
            if file.path == self.new.path and not alias.asname:
                scope = file.module.home(alias.name, alias)
                own = (node for node in file.module.uses(alias.name, scope) if node is not alias)
                changes[alias], uses = None, file.respell(own, alias.name, new.name)
            elif changes[alias] == new._replace(alias=alias.name) and alias.name != new.name:
                self.clashing |= {file.path} if file.module.mentions.get(new.name) else set()
            yield from uses
        yield from rewrite(file, changes)

    def _bare_names(self, file: File) -> Iterator[Edit]:
        """Rename the uses in the defining module, and those that a star import supplied."""
        module, old, new = file.module, self.old.name, self.new.name
        sources = [file.path, *starred(self.codebase, file.path)]
        uses = module.uses(old, module.tree)
        has_its_own = file.path != self.old.path and module.bindings(old)
        if not uses or has_its_own or not any(map(self._export, sources)):
            return
        taken = clashes(module, module.tree, old, new)
        if file.path == self.new.path:
            taken = any(module.home(new, node) is not module.tree for node in uses)
        if self.old.path != self.new.path and self.new.path not in sources:
            wanted = import_of(file, self.new)
            present = _already_imports(file, wanted, module.tree)
            if taken and not present:
                yield add_import(file, wanted._replace(alias=old))
                return
            yield from (place_import(file, use, wanted) for use in uses if not present)
        elif taken:
            self.clashing.add(file.path)
            return
        yield from file.respell(uses, old, new)

    def _stub(self, file: File) -> Iterator[Edit]:
        """Rename the declaration in the stub beside the module."""
        module, old, new = file.module, self.old.name, self.new.name
        is_twin = file.path == f"{self.old.path}i" == f"{self.new.path}i"
        if is_twin and module.definition(old) and not module.bindings(new):
            yield from file.respell(module.uses(old, module.tree), old, new)

    def _lookup(self, use: Lookup) -> Iterator[Edit]:
        """Rewrite `billing.old` or "shop.billing.old". After a move, the module changes too."""
        file, [owner, *others] = use.file, use.owners or [OUTSIDE]
        if isinstance(use.within, ast.Constant) and file.module.text[use.start - 1] != ".":
            owner = Symbol(file.path) if owner.path and not owner.name else OUTSIDE
        if others or owner.name or not (new := self._export(owner.path)):
            return
        if new.path != owner.path and isinstance(use.within, ast.Constant):
            return
        if new.path != owner.path and isinstance(use.within, ast.expr):
            wanted = import_of(file, Symbol(new.path))
            if not file.module.visible(wanted.name, use.within):
                yield add_import(file, wanted)
            elif not _already_imports(file, wanted, use.within):
                return
            yield file.replace(use.within, wanted.name)
        elif new.path != owner.path and isinstance(use.within, Reference):
            home = File(self.codebase, self.old.path).module
            # A module that still uses what moved away will import it, and stays the mock's target.
            still_used = any(isinstance(n, ast.Name) for n in home.uses(self.old.name, home.tree))
            if use.start == use.within.offset(0) and not still_used:
                yield use.within.repoint(module_name(file, new.path))
        yield use.respell(self.old.name, new.name)
