"""Carry the rename of a method, field or parameter to its overrides and its uses."""

import ast
import re
from collections.abc import Iterator
from functools import cache, cached_property, partial

from vibebot.scan.checker.ty import Checker
from vibebot.scan.fixes.fix import File
from vibebot.scan.fixes.rename_owners import Lookup, ancestry, implemented, lookups, spelling
from vibebot.scan.frameworks.django.models import is_migration
from vibebot.scan.index.module import Module
from vibebot.scan.index.nodes import Function, class_members, is_binding, last_name
from vibebot.scan.index.symbols import Symbol
from vibebot.scan.source.codebase import Codebase
from vibebot.scan.source.edits import Edit

_BUILT_IN = (str, bytes, int, float, list, dict, set)
# Class attributes that list other attributes by name.
_NAME_TABLES = ("__slots__", "__match_args__")
# Calls that give an object attributes which no class statement shows.
_MAKERS = ("Namespace", "Mock", "namedtuple", "add_argument")
# A subclass's constructor overrides no parameter of its base's.
_CONSTRUCTORS = ("__init__", "__new__")


class MemberCarry:
    """The edits of one rename. `member` has either the `old` name or already the `new`."""

    def __init__(
        self, checker: Checker, codebase: Codebase, member: Symbol, old: str, new: str
    ) -> None:
        self.checker, self.codebase, self.old, self.new = checker, codebase, old, new
        self._lineage = cache(partial(ancestry, codebase))
        self._is_parameter = isinstance(member.owner.node(codebase), Function)
        self._above = [k for k in self._overridden(member.owner) if self._has(k, member.word)]
        self._root = (self._above or [member.owner])[-1]
        self._files = [file for file in spelling(codebase, old) if not is_migration(file.path)]

    @cached_property
    def edits(self) -> tuple[Edit, ...]:
        used = [use.respell(self.old, self.new) for use in self.uses if self._is_ours(use)]
        return (*used, *(e for file in self._files for e in self._in_scopes(file)))

    @cached_property
    def uses(self) -> list[Lookup]:
        """Every lookup of the old name, whoever owns it."""
        revived = (edit for kin in self._above for edit in self._revived(kin))
        found = lookups(self.checker, self.codebase, self.old, revived)
        return [use for use in found if not is_migration(use.file.path)]

    @property
    def note(self) -> str:
        """What a reader should check by eye."""
        unknown = [use for use in self.uses if not use.owners and _may_be_ours(use)]
        notes = []
        if any(map(self._is_ours, unknown)):
            notes.append(f"A receiver that is named after {self._root.word} was taken to be one.")
        if unsure := [use for use in unknown if not self._is_ours(use)]:
            lines = {(use.file.path, use.file.module.source.line_at(use.start)) for use in unsure}
            where = ", ".join(f"{path}:{line}" for path, line in sorted(lines)[:5])
            notes.append(f"Check .{self.old} at {where}: it changes only where its class is known.")
        return " ".join(notes)

    def clashes(self) -> Iterator[Symbol]:
        """The classes or functions in which the new name already means something."""
        for file in spelling(self.codebase, self.new) if not self._is_parameter else ():
            for cls in self._owners(file, self.new):
                if self._root in self._overridden(cls) or cls in self._overridden(self._root):
                    yield cls
        for file in self._files if self._is_parameter else ():
            module = file.module
            for function, symbol in self._scopes(file):
                inside = (n for n in module.mentions[self.new] if function in module.scopes(n))
                if self._root in self._overridden(symbol) and any(inside):
                    yield symbol

    def _overridden(self, owner: Symbol) -> list[Symbol]:
        """A class with its ancestors, or a method with those that it overrides."""
        if not self._is_parameter:
            return self._lineage(owner)
        if not owner.owner.name or owner.word in _CONSTRUCTORS:
            return [owner]
        return [cls.child(owner.word) for cls in self._lineage(owner.owner)]

    def _has(self, owner: Symbol, name: str) -> bool:
        return bool(owner.child(name).bindings(self.codebase))

    def _follows(self, owner: Symbol) -> bool:
        """Whether a class or method takes part in the rename. One with both names does not."""
        has_both = self._has(owner, self.old) and self._has(owner, self.new)
        return bool(owner.name) and not has_both and self._root in self._overridden(owner)

    def _revived(self, cls: Symbol) -> Iterator[Edit]:
        file = File(self.codebase, cls.path)
        if not self._has(cls, self.old):
            yield from file.respell(cls.child(self.new).bindings(self.codebase), self.new, self.old)

    def _scopes(self, file: File) -> Iterator[tuple[ast.AST, Symbol]]:
        """The classes whose bodies bind the old name, or the functions that take it."""
        module = file.module
        bound = (n for n in module.mentions.get(self.old, []) if is_binding(n))
        given = (n for n in bound if isinstance(n, ast.arg) or not self._is_parameter)
        for scope in {module.home(self.old, node) for node in given}:
            if isinstance(scope, Function if self._is_parameter else ast.ClassDef):
                yield scope, self._symbol(file, scope)

    def _in_scopes(self, file: File) -> Iterator[Edit]:
        module = file.module
        for scope, symbol in self._scopes(file):
            if self._follows(symbol):
                yield from file.respell(module.uses(self.old, scope), self.old, self.new)
        for table in (node for name in _NAME_TABLES for node in module.mentions.get(name, [])):
            listed = _entries(module, table, self.old)
            if listed and self._follows(self._symbol(file, module.scopes(table)[0])):
                yield from file.respell(listed, self.old, self.new)

    def _is_ours(self, use: Lookup) -> bool:
        if use.owners:
            return all(map(self._follows, use.owners))
        return not self._is_parameter and self._is_named_so(use) and self._is_unique

    def _is_named_so(self, use: Lookup) -> bool:
        """Whether the receiver is an untyped parameter `cart`, in a file that knows of `Cart`.

        A local called `response` is whatever it was given, and that may be a library's.
        """
        node, file = use.within, use.file
        if not isinstance(node, ast.Name):
            return False
        bindings = file.module.visible(node.id, node)
        return (
            node.id.replace("_", "").lower() == self._root.word.lower()
            and [type(n) is ast.arg and not n.annotation for n in bindings] == [True]
            and self._root.path in (file.path, *self.codebase.dependencies(file.path))
        )

    @cached_property
    def _is_unique(self) -> bool:
        """Whether nothing else in the project, or among the built-in types, has the old name."""
        owners = (cls for file in self._files for cls in self._owners(file, self.old))
        calls = (n for file in self._files for n in file.module.nodes if isinstance(n, ast.Call))
        makers = (ast.unparse(call) for call in calls if last_name(call.func).endswith(_MAKERS))
        return not (
            any(hasattr(kind, self.old) for kind in _BUILT_IN)
            or any(self._root not in self._lineage(cls) for cls in owners)
            or any(self.old in text.replace("-", "_") for text in makers)
        )

    def _owners(self, file: File, name: str) -> list[Symbol]:
        """The classes of a file that define `name`."""
        if not re.search(
            rf"(?:def|class)\s+{name}\b|\b{name}\b(?:\s*:|[\w, .]*=)", file.module.text
        ):
            return []
        return [
            self._symbol(file, cls) for cls in file.module.classes if name in class_members(cls)
        ]

    def _symbol(self, file: File, scope: ast.AST) -> Symbol:
        return implemented(self.codebase, Symbol(file.path, file.module.qualified(scope)))


def _entries(module: Module, table: ast.AST, name: str) -> list[ast.Constant]:
    nodes = ast.walk(module.statement(table))
    return [node for node in nodes if isinstance(node, ast.Constant) and node.value == name]


def _may_be_ours(use: Lookup) -> bool:
    """Whether the receiver could be the project's: it is no literal and no library's name."""
    node, module = use.within, use.file.module
    while isinstance(node, ast.Attribute | ast.Call | ast.Subscript):
        node = node.func if isinstance(node, ast.Call) else node.value
    if not isinstance(node, ast.Name):
        return isinstance(node, ast.expr) and not isinstance(node, ast.Constant)
    imports = (module.imported(n) for n in module.visible(node.id, node) if type(n) is ast.alias)
    return all(use.file.codebase.resolve(i.module or i.name, use.file.path) for i in imports)
