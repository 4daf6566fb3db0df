"""Carry the rename of a method or field to the places that ty cannot point at."""

import ast
from collections.abc import Iterator
from functools import cached_property

from vibebot.scan.fixes.fix import File, files_with
from vibebot.scan.frameworks.django.models import is_migration
from vibebot.scan.index.classes import ancestry
from vibebot.scan.index.nodes import last_name
from vibebot.scan.index.references import Access, accesses, references
from vibebot.scan.index.resolver import resolve
from vibebot.scan.index.symbols import Symbol, defining
from vibebot.scan.source.codebase import Codebase
from vibebot.scan.source.edits import Edit

_BUILT_IN = (str, bytes, int, float, list, dict, set)
# Class attributes that list other attributes by name.
_NAME_TABLES = ("__slots__", "__match_args__")
# Calls that give an object attributes which no class statement shows.
_MAKERS = ("Namespace", "Mock", "namedtuple", "add_argument")


class MemberCarry:
    """Overrides, stores, mock targets, and uses on receivers that have no declared type."""

    def __init__(self, codebase: Codebase, cls: Symbol, old: str, new: str) -> None:
        self.codebase, self.cls, self.old, self.new = codebase, cls, old, new
        self._unsure: set[tuple[str, int]] = set()
        self._inferred: set[tuple[str, int]] = set()
        self._files = [file for file in files_with(codebase, [old]) if not is_migration(file.path)]

    def in_family(self, cls: Symbol | None) -> bool:
        return cls is not None and self.cls in ancestry(self.codebase, cls)

    @cached_property
    def edits(self) -> tuple[Edit, ...]:
        edits = list(self._strings())
        for file in self._files:
            uses = (use.name for use in accesses(file, self.old) if self._is_ours(file, use))
            edits += file.respell([*self._in_class_bodies(file), *uses], self.old, self.new)
        return tuple(edits)

    @property
    def note(self) -> str:
        """What a reader should check by eye."""
        notes = []
        if self.edits and self._inferred:
            notes.append(f"A receiver that is named after {self.cls.word} was taken to be one.")
        if self._unsure:
            where = ", ".join(f"{path}:{line}" for path, line in sorted(self._unsure)[:5])
            notes.append(f"Check .{self.old} at {where}: it changes only where its class is known.")
        return " ".join(notes)

    def _in_class_bodies(self, file: File) -> Iterator[ast.AST]:
        module = file.module
        for node in module.mentions.get(self.old, []):
            scope = module.home(self.old, node)
            if isinstance(scope, ast.ClassDef) and self._follows(
                Symbol(file.path, module.qualified(scope))
            ):
                yield node
        for table in (node for name in _NAME_TABLES for node in module.mentions.get(name, [])):
            if self._follows(Symbol(file.path, module.qualified(module.scopes(table)[0]))):
                entries = ast.walk(module.statement(table))
                yield from (
                    n for n in entries if isinstance(n, ast.Constant) and n.value == self.old
                )

    def _follows(self, cls: Symbol) -> bool:
        """A class that defines both names has not been left behind."""
        has_both = all(cls.child(name).node(self.codebase) for name in (self.old, self.new))
        return self.in_family(cls) and not has_both

    def _is_ours(self, file: File, access: Access) -> bool:
        if owner := self._class_of(file, access.receiver):
            return self._follows(owner)
        if _is_foreign(file, access.receiver):
            return False
        is_ours = self._is_named_so(file, access.receiver) and self._is_unique
        (self._inferred if is_ours else self._unsure).add((file.path, access.name.lineno))
        return is_ours

    def _is_named_so(self, file: File, node: ast.expr) -> bool:
        """A parameter `cart`, in a file that knows of `Cart`.

        A local called `response` is whatever it was given, and that may be a library's.
        """
        name = last_name(node)
        if name.replace("_", "").lower() != self.cls.word.lower():
            return False
        bindings = file.module.visible(name, node) if isinstance(node, ast.Name) else []
        known = (file.path, *self.codebase.dependencies(file.path))
        is_given = [type(n) is ast.arg and not n.annotation for n in bindings] == [True]
        return is_given and self.cls.path in known

    def _class_of(self, file: File, node: ast.expr) -> Symbol | None:
        """The class or module that `node` plainly is, or is an instance of."""
        module = file.module
        if own := module.site(node).own_class():
            return Symbol(file.path, module.qualified(own))
        bindings = module.visible(node.id, node) if isinstance(node, ast.Name) else []
        match [n if isinstance(n, ast.arg) else module.parent(n) for n in bindings]:
            case [ast.arg(annotation=ast.expr() as given) | ast.Assign([ast.Name()], given)]:
                node = given
        place = resolve(self.codebase, file.path, node.func if isinstance(node, ast.Call) else node)
        is_class = place and isinstance(place.node(self.codebase), ast.ClassDef)
        return place if place and (is_class or not place.name) else None

    @cached_property
    def _is_unique(self) -> bool:
        """Whether nothing else in the project, or among the built-in types, has the old name."""
        owners = (place.owner for place in defining(self.codebase, self.old) if place.owner.name)
        calls = (n for file in self._files for n in file.module.nodes if isinstance(n, ast.Call))
        makers = (ast.unparse(call) for call in calls if last_name(call.func).endswith(_MAKERS))
        return not (
            any(hasattr(kind, self.old) for kind in _BUILT_IN)
            or not all(map(self.in_family, owners))
            or any(self.old in text.replace("-", "_") for text in makers)
        )

    def _strings(self) -> Iterator[Edit]:
        for found in references(self.codebase, self.old):
            for index, name in enumerate(found.names):
                if name == self.old and self.in_family(found.owner(self.codebase, index)):
                    yield found.respell(index, self.new)


def _is_foreign(file: File, node: ast.expr) -> bool:
    """Whether an expression starts from something imported from outside the project."""
    while isinstance(node, ast.Attribute | ast.Call | ast.Subscript):
        node = node.func if isinstance(node, ast.Call) else node.value
    imported = any(isinstance(n, ast.alias) for n in file.module.visible(last_name(node), node))
    return imported and not resolve(file.codebase, file.path, node)
