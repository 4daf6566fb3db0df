"""A project's models: their fields, their relations, and which one an expression queries."""

import ast
import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from vibebot.scan.index.classes import outside_bases
from vibebot.scan.index.module import read_module
from vibebot.scan.index.nodes import last_name, own_statements, scope_names
from vibebot.scan.index.resolver import define, lineage
from vibebot.scan.index.symbols import Class, as_class
from vibebot.scan.source.codebase import Codebase

_MODEL = re.compile(r"\.models\.(?!.*(Manager|QuerySet)$)")
_RELATIONS = ("ForeignKey", "OneToOneField", "ManyToManyField")
# The methods of a queryset that return something other than a queryset.
_FINAL = re.compile(
    r"get|first|last|earliest|latest|count|exists|aggregate|update|delete|in_bulk|\w*create"
)


class Field(NamedTuple):
    """A model's field, with the class that declares it and the call that makes it."""

    owner: Class
    name: str
    call: ast.Call

    def option(self, name: str) -> ast.expr | None:
        return next((keyword.value for keyword in self.call.keywords if keyword.arg == name), None)


def is_migration(path: str) -> bool:
    """Whether a file is a migration, which sees the models as they were in its day."""
    return "/migrations/" in f"/{path}"


def assignments(cls: ast.ClassDef) -> dict[str, ast.expr]:
    """The value of each attribute that the body assigns."""
    body = own_statements(cls)
    named = {last_name(n.targets[0]): n.value for n in body if isinstance(n, ast.Assign)}
    typed = (node for node in body if isinstance(node, ast.AnnAssign))
    return named | {last_name(node.target): node.value for node in typed if node.value}


class Models:
    def __init__(self, codebase: Codebase) -> None:
        self.codebase = codebase

    def library_bases(self, cls: Class) -> set[str]:
        """The full names of its ancestors outside the project, and "" for one that is unknown."""
        return outside_bases(self.codebase, lineage(self.codebase, [cls])) - {"builtins.object"}

    def is_model(self, cls: Class) -> bool:
        return any(_MODEL.search(name) for name in self.library_bases(cls))

    def fields(self, model: Class) -> dict[str, Field]:
        """Every attribute that a call makes, inherited ones too. A manager is one of them."""
        found: dict[str, Field] = {}
        for kin in reversed(lineage(self.codebase, [model])):
            found = {name: found[name] for name in found if name not in scope_names(kin.node)}
            for name, value in assignments(kin.node).items():
                if isinstance(value, ast.Call) and last_name(value.func) != "property":
                    found[name] = Field(kin, name, value)
        return found

    def related(self, model: Class | None, name: str) -> Class | None:
        """The model that a lookup reaches through `name`, in either direction.

        From an unknown `model` it is known only if all the relations of that name agree.
        """
        backward = [f for f in self._relations if name == _back_name(f, "related_query_name", "")]
        if model is None:
            ends = {self._target(f) for f in self._relations if f.name == name}
            ends |= {field.owner for field in backward}
            return ends.pop() if len(ends) == 1 else None
        if field := self.fields(model).get(name):
            return self._target(field)
        kin = lineage(self.codebase, [model])
        return next((f.owner for f in backward if self._target(f) in kin), None)

    def is_accessor(self, name: str) -> bool:
        """Whether some relation gives the instances at its other end this attribute."""
        return any(name == _back_name(f, "related_name", "_set") for f in self._relations)

    def queried(self, path: str, node: ast.AST, seen: tuple[ast.AST, ...] = ()) -> Class | None:
        """The model that a manager or a queryset holds, or that `node` names outright."""
        if node in seen:
            return None
        seen += (node,)
        if named := self.named(path, node):
            return named
        module = read_module(self.codebase, path)
        match node:
            case ast.Call(ast.Attribute(owner, "get_queryset")) | ast.Attribute(
                owner, "queryset" | "model"
            ) if cls := module.site(owner).own_class():
                declared = assignments(cls)
                value = declared.get("model") or declared.get("queryset")
                return self.queried(path, value, seen) if value else self._managed_by(cls)
            case ast.Call(ast.Attribute(owner, method)) if not _FINAL.fullmatch(method):
                return None if self.named(path, owner) else self.queried(path, owner, seen)
            case ast.Attribute(owner, name):
                model = self.queried(path, owner, seen) if name != "_meta" else None
                is_manager = model and (
                    name.endswith(("objects", "_manager")) or self._is_manager(model, name)
                )
                return model if is_manager else self._related_manager(name)
            case ast.Name() if cls := module.site(node).own_class():
                return self._managed_by(cls)
            case ast.Name(name):
                statements = map(module.parent, module.visible(name, node))
                values = [s.value if isinstance(s, ast.Assign) else None for s in statements]
                others = (value for value in values if not value or _root(value) != name)
                found = {self.queried(path, value, seen) if value else None for value in others}
                return found.pop() if len(found) == 1 else None
        return None

    def named(self, path: str, node: ast.AST) -> Class | None:
        """The model that a name such as `Book`, `models.Book` or `cls` stands for."""
        if not isinstance(node, ast.Name | ast.Attribute):
            return None
        site = read_module(self.codebase, path).site(node)
        own = site.own_class() if last_name(node) == "cls" else None
        cls = (
            Class(path, own) if own else as_class(self.codebase, define(self.codebase, path, node))
        )
        return cls if cls and self.is_model(cls) else None

    def _is_manager(self, model: Class, name: str) -> bool:
        field = self.fields(model).get(name)
        return field is not None and "manager" in ast.unparse(field.call.func).lower()

    def _managed_by(self, manager: ast.ClassDef) -> Class | None:
        """The one model that has this class as its manager or its queryset."""
        users = [
            model
            for model in self._declared_with(manager.name)
            for name, field in self.fields(model).items()
            if self._is_manager(model, name)
            and manager.name in map(last_name, ast.walk(field.call))
        ]
        return users[0] if len(set(users)) == 1 else None

    def _related_manager(self, name: str) -> Class | None:
        """The model that `x.books` or `x.book_set` holds, if one relation has that name."""
        found = {f.owner for f in self._relations if name == _back_name(f, "related_name", "_set")}
        forward = (f for f in self._relations if f.name == name and "Many" in last_name(f.call))
        candidates = found | {self._target(field) for field in forward}
        return candidates.pop() if len(candidates) == 1 else None

    def _target(self, field: Field) -> Class | None:
        to = field.option("to") or next(iter(field.call.args), None)
        if to is None or not last_name(field.call).endswith(_RELATIONS):
            return None
        if not isinstance(to, ast.Constant):
            return self.named(field.owner.path, to)
        app, _, name = str(to.value).rpartition(".")
        if name == "self":
            return field.owner
        namesakes = [model for model in self._declared_with(name) if model.name == name]
        home = f"/{app}/" if app else f"/{field.owner.path.partition('models')[0]}"
        found = [model for model in namesakes if home in f"/{model.path}"]
        return found[0] if len(found) == 1 else None

    @cached_property
    def _relations(self) -> list[Field]:
        models = self._declared_with(*_RELATIONS)
        fields = dict.fromkeys(field for model in models for field in self.fields(model).values())
        return [field for field in fields if last_name(field.call).endswith(_RELATIONS)]

    def _declared_with(self, *words: str) -> Iterator[Class]:
        """The models in the files that have one of these words."""
        for path in self.codebase.mentioning(words):
            if "models" in self.codebase.text(path) and not is_migration(path):
                classes = (Class(path, node) for node in read_module(self.codebase, path).classes)
                yield from filter(self.is_model, classes)


def _back_name(field: Field, option: str, suffix: str) -> object:
    """What the other end calls a relation."""
    given = field.option(option) or field.option("related_name")
    return getattr(given, "value", None) if given else field.owner.name.lower() + suffix


def _root(node: ast.AST) -> str:
    """The name that a chain starts with: `a` for `a.b().c()`."""
    while isinstance(node, ast.Call | ast.Attribute):
        node = node.func if isinstance(node, ast.Call) else node.value
    return getattr(node, "id", "")
