"""Carry the moves of modules and packages to the imports and strings that name them."""

import ast
import posixpath
from collections.abc import Iterator

from vibebot.scan.fixes.fix import File, files_with
from vibebot.scan.fixes.import_editor import rewrite
from vibebot.scan.fixes.import_names import import_of, module_name, root_behind, stem
from vibebot.scan.fixes.rename_uses import rebind
from vibebot.scan.index.exports import join
from vibebot.scan.index.module import Imported
from vibebot.scan.index.nodes import last_name
from vibebot.scan.index.references import references
from vibebot.scan.index.renames import DiffMap
from vibebot.scan.index.resolver import attribute, define
from vibebot.scan.index.symbols import Symbol
from vibebot.scan.source.edits import Edit
from vibebot.scan.source.memo import remembered


@remembered
def carry_modules(diff: DiffMap) -> tuple[Edit, ...]:
    """The edits for all the diff's moved modules at once, since a package moves as many."""
    moves = {old: new[0] for old, new in diff.modules.items() if len(new) == 1}
    moves = {old: new for old, new in moves.items() if stem(old) != stem(new)}
    words = {posixpath.basename(stem(path)) for path in moves}
    files = {*files_with(diff.haunted, words), *(File(diff.haunted, p) for p in moves.values())}
    edits = [e for file in files for e in _Mover(diff, moves, words, file).edits()]
    for found in (found for word in words for found in references(diff.haunted, word)):
        new = moves.get(found.target)
        if new and not found.names and _relabels_app(diff, found.target, new):
            continue
        if new and (not found.names or attribute(diff.base, Symbol(found.target), found.names[0])):
            root = root_behind(found.module, found.target)
            if found.module[0] != "." and new.startswith(root):
                edits.append(found.repoint(stem(new).removeprefix(root).replace("/", ".")))
            else:
                file = File(diff.haunted, found.path)
                edits.append(found.repoint(module_name(file, new, found.module[0] == ".")))
    return tuple(edits)


def _relabels_app(diff: DiffMap, old: str, new: str) -> bool:
    """Whether a Django app with migrations gets another name, which no edit can carry."""
    has_migrations = f"{stem(old)}/migrations" in diff.base.folders
    return has_migrations and posixpath.basename(stem(old)) != posixpath.basename(stem(new))


class _Mover:
    def __init__(self, diff: DiffMap, moves: dict[str, str], words: set[str], file: File) -> None:
        self.diff, self.moves, self.words, self.file = diff, moves, words, file

    def edits(self) -> Iterator[Edit]:
        file, changes = self.file, {}
        for alias in (node for node in file.module.nodes if isinstance(node, ast.alias)):
            old = file.module.imported(alias)
            if new := self._moved(join(old.module, old.name)):
                changes[alias], uses = self._module_import(alias, old, new)
                yield from uses
            elif old.module and (new := self._moved(old.module)):
                changes[alias] = old._replace(module=module_name(file, new, old.module[0] == "."))
        yield from rewrite(file, changes)
        yield from self._attributes()
        yield from self._listed()

    def _moved(self, dotted: str) -> str | None:
        """The new file of a module that `dotted` no longer reaches, even if it is we who moved."""
        old = self.diff.lost(dotted, self.file.path)
        return old if old in self.diff.head.snapshot.files else self.moves.get(old or "")

    def _module_import(
        self, alias: ast.alias, old: Imported, new: str
    ) -> tuple[Imported | None, tuple[Edit, ...]]:
        file = self.file
        if not old.module and (old.alias or "." in old.name):
            return old._replace(name=module_name(file, new)), ()
        return rebind(file, alias, import_of(file, Symbol(new), relative=old.module[:1] == "."))

    def _attributes(self) -> Iterator[Edit]:
        """Rewrite the longest part of a chain like `package.old.f` that is a moved module."""
        file, module = self.file, self.file.module
        for node in module.nodes:
            if not (new := self._chain(node)) or self._chain(module.parent(node)):
                continue
            root = next(n for n in ast.walk(node) if isinstance(n, ast.Name))
            aliases = [n for n in module.visible(root.id, root) if isinstance(n, ast.alias)]
            imported = [module.imported(alias) for alias in aliases]
            dotted = any(not i.module and not i.alias and "." in i.name for i in imported)
            if dotted:
                yield file.replace(node, module_name(file, new))
            elif isinstance(node, ast.Attribute):
                yield from file.respell([node], node.attr, posixpath.basename(stem(new)))

    def _chain(self, node: ast.AST) -> str | None:
        is_name = isinstance(node, ast.Name | ast.Attribute) and last_name(node) in self.words
        match define(self.file.codebase, self.file.path, node) if is_name else "":
            case Symbol(path, "") if last_name(node) == posixpath.basename(stem(path)):
                return self.moves.get(path)
        return None

    def _listed(self) -> Iterator[Edit]:
        """Rename the submodules that a package names only in `__all__`."""
        file, module = self.file, self.file.module
        for old, new in self.moves.items():
            was, now = (posixpath.basename(stem(path)) for path in (old, new))
            ours = posixpath.dirname(stem(old)) == posixpath.dirname(stem(new)) == stem(file.path)
            if ours and not module.bindings(was):
                yield from file.respell(module.uses(was, module.tree), was, now)
