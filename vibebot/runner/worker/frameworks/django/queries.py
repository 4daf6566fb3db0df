"""Put each query in the source to Django, with no values and no database."""

import ast
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module
from inspect import getattr_static
from types import ModuleType, SimpleNamespace
from typing import Any, Optional

from ...loads import Flaw, Place
from ...session import Session

_FILTERS = ("filter", "exclude", "get", "get_or_create", "update_or_create")
_SHORTCUTS = ("get_object_or_404", "get_list_or_404")
_BY_NAME = ("order_by", "values", "values_list", "only", "defer", "select_related")
_KEEPS_MODEL = ("all", "filter", "exclude", "annotate", "alias", "distinct", "using", *_BY_NAME)
_GIVES_ROW = ("get", "first", "last", "create", "get_object_or_404")
_POSTGRES = re.compile("__(search|trigram|unaccent)")


def check(session: Session, path: str, module: ModuleType) -> Iterator[Flaw]:
    for scope in scopes(session.tree(path), module):
        for node in scope.nodes:
            for at, name, error in scope.failures(node):
                line = getattr(at, "end_lineno", 1) if isinstance(at, ast.Attribute) else at.lineno
                message = str(error).partition(" Choices are")[0].rstrip(".") + "."
                # An app or a module that is not loaded here may register a further lookup.
                is_open = _POSTGRES.search(name) or session.mentions("register_lookup")
                certain = not ("Unsupported lookup" in message and is_open)
                yield Flaw(Place(path, line), name, message, certain, error=type(error).__name__)


def scopes(tree: Any, module: ModuleType, owner: Any = None) -> Iterator["Scope"]:
    """A `Scope` for each function, method or other statement in a module and its classes."""
    for statement in tree.body:
        if isinstance(statement, ast.ClassDef):
            yield from scopes(statement, module, vars(owner or module).get(statement.name))
        else:
            yield Scope(statement, module, owner)


class Instance:
    """Stands for an instance of a model."""

    def __init__(self, model: Any) -> None:
        self.model = model


class Scope:
    """Works out what an expression is by looking at the loaded module."""

    def __init__(self, statement: ast.stmt, module: ModuleType, owner: Any) -> None:
        self.nodes = list(ast.walk(statement))
        self._globals, self._owner, self._db = (
            vars(module),
            owner,
            import_module("django.db.models"),
        )
        self._bindings: dict[str, list[ast.AST]] = {}
        self._following: set[str] = set()
        assigned = {id(n.targets[0]): n.value for n in self.nodes if isinstance(n, ast.Assign)}
        for node in self.nodes:
            if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
                self._bindings.setdefault(node.id, []).append(assigned.get(id(node), statement))
            elif isinstance(node, (ast.arg, ast.alias)):
                name = node.arg if isinstance(node, ast.arg) else node.asname or node.name
                self._bindings.setdefault(name, []).append(node)

    def value(self, node: Optional[ast.AST]) -> Any:
        """The real object, a queryset or `Instance` in its place, or None if that is not known."""
        with suppress(Exception):
            if isinstance(node, ast.Name):
                return self._variable(node.id)
            if isinstance(node, ast.arg):
                kind = self._owner if node.arg in ("self", "cls") else self.value(node.annotation)
                if self._is_model(kind) and not kind.__subclasses__():
                    return kind if node.arg == "cls" else Instance(kind)
            if isinstance(node, ast.alias):
                [source] = (n for n in self.nodes if node in getattr(n, "names", ()))
                return vars(sys.modules[ast.unparse(source).split()[1]]).get(node.name)
            if isinstance(node, ast.Attribute):
                return self._member(self.value(node.value), node.attr)
            if isinstance(node, ast.Call):
                rows, method = self._query(node)
                if method in _KEEPS_MODEL and not method.startswith("values"):
                    return rows
                return Instance(rows.model) if method in _GIVES_ROW else None
        return None

    def failures(self, node: ast.AST) -> Iterator[tuple[Any, str, Exception]]:
        """What Django rejects in `node`, each as the node at fault, a name and the error."""
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Load):
            held = self.value(node.value)
            is_rows = isinstance(held, (self._db.Manager, self._db.QuerySet))
            if is_rows and not hasattr(held, node.attr) and not self._is_related(node.value):
                said = f"The {type(held).__name__} of `{held.model.__name__}` has no `{node.attr}`"
                yield node, f"{held.model.__name__}.{node.attr}", AttributeError(said)
        rows, method = self._query(node) if isinstance(node, ast.Call) else (None, "")
        if rows is None:
            return
        for at, name in self._names(node, method):
            try:
                self._try(rows, method, name)
            except Exception as error:
                is_unknown = type(error).__name__ in ("FieldError", "FieldDoesNotExist")
                is_unknown |= "unexpected keyword" in str(error) and method == "create"
                if is_unknown and not self._may_be_annotated(name):
                    yield at, f"{rows.model.__name__}.{name}", error

    def _try(self, rows: Any, method: str, name: str) -> None:
        if method in _BY_NAME:
            query = getattr(rows, method)(name).query
            query.get_compiler("default").pre_sql_setup()
        elif method == "create":
            if rows.model.__init__ is self._db.Model.__init__ and not hasattr(rows.model, name):
                rows.model(**{name: None})
        elif method == "update":
            rows.model._meta.get_field(name)
        else:
            rows.filter(**{name: self._db.F("pk")})

    def _names(self, call: Any, method: str) -> Iterator[tuple[ast.AST, str]]:
        """The fields that a call names by keyword, in a string, or in a `Q`."""
        if method in _BY_NAME:
            strings = (each for each in call.args if isinstance(each, ast.Constant))
            yield from ((each, each.value) for each in strings if isinstance(each.value, str))
        elif method in (*_FILTERS, *_SHORTCUTS, "create", "update"):
            named = (each for each in call.keywords if not str(each.arg).endswith("defaults"))
            yield from ((each, each.arg) for each in named if each.arg)
            parts = list(call.args)
            for part in parts:
                if isinstance(part, (ast.BinOp, ast.UnaryOp)):
                    parts += ast.iter_child_nodes(part)
                elif isinstance(part, ast.Call) and self.value(part.func) is self._db.Q:
                    yield from self._names(part, "filter")

    def _query(self, call: ast.Call) -> tuple[Any, str]:
        """The queryset that a call works on, and the method, if that is one of Django's own."""
        with suppress(Exception):
            if getattr(self.value(call.func), "__module__", "") == "django.shortcuts":
                held, method = self.value(call.args[0]), self.value(call.func).__name__
                held = held._default_manager if self._is_model(held) else held
            else:
                held, method = self.value(call.func.value), call.func.attr  # type: ignore[attr-defined]
            if isinstance(held, (self._db.Manager, self._db.QuerySet)):
                rows = held.all()
                methods = (getattr(type(each), method, None) for each in (held, rows))
                if all(not m or m.__module__.startswith("django.") for m in methods):
                    return rows, method
        return None, ""

    def _variable(self, name: str) -> Any:
        """The value of a name. A local is known only if all that is assigned to it agrees."""
        if name not in self._bindings:
            return self._globals.get(name)
        if name in self._following:
            return None
        self._following.add(name)
        own = (each for each in self._bindings[name] if not _narrows(each, name))
        values = [self.value(each) for each in own]
        self._following.remove(name)
        kinds = {(type(each), getattr(each, "model", id(each))) for each in values}
        return values[0] if len(kinds) == 1 else None

    def _member(self, held: Any, name: str) -> Any:
        if isinstance(held, (ModuleType, SimpleNamespace)):
            return vars(held).get(name)
        if self._is_model(held) and isinstance(getattr(held, name), self._db.Manager):
            return getattr(held, name)
        if self._is_model(held) and hasattr(getattr(held, name), "through"):
            return SimpleNamespace(through=getattr(held, name).through)
        if not isinstance(held, Instance):
            return None
        link = getattr_static(held.model, name)
        if hasattr(link, "related_manager_cls"):
            is_forward = not getattr(link, "reverse", True)
            return (
                link.field.related_model if is_forward else link.rel.related_model
            )._default_manager
        return Instance(link.field.related_model) if link.field.name == name else None

    def _is_related(self, node: ast.AST) -> bool:
        """Whether `node` is a related manager. Its stand-in here lacks `add`, `set` and so on."""
        held = self.value(node)
        is_direct = isinstance(node, ast.Attribute) and self._is_model(self.value(node.value))
        return isinstance(held, self._db.Manager) and not is_direct

    def _is_model(self, thing: Any) -> bool:
        return isinstance(thing, type) and issubclass(thing, self._db.Model)

    def _may_be_annotated(self, name: str) -> bool:
        """Whether any `annotate`, `alias` or `extra` in this function may supply `name`."""
        for call in (node for node in self.nodes if isinstance(node, ast.Call)):
            method, keywords = getattr(call.func, "attr", ""), [each.arg for each in call.keywords]
            is_named = any(f"{name.lstrip('-')}__".startswith(f"{key}__") for key in keywords)
            if method in ("annotate", "alias", "values") and (is_named or None in keywords):
                return True
            if method == "extra" or (method == "annotate" and call.args):
                return True
        return False


def _narrows(node: ast.AST, name: str) -> bool:
    """Whether this is `name.filter(...).order_by(...)` or the like."""
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
        inner = node.func.value
        is_start = isinstance(inner, ast.Name) and inner.id == name
        return node.func.attr in _KEEPS_MODEL and (is_start or _narrows(inner, name))
    return False
