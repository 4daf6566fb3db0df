"""A node in its surroundings, which decide what its names refer to."""

import ast
from collections.abc import Iterator
from typing import NamedTuple

from vibebot.scan.index.nodes import (
    Comprehension,
    Function,
    Scope,
    decorators,
    extent,
    is_binding,
    last_name,
    own_name,
    running,
    scope_names,
)


class Site(NamedTuple):
    """A node with the nodes around it, innermost first."""

    node: ast.AST
    parents: tuple[ast.AST, ...]

    @property
    def line(self) -> int:
        return getattr(self.node, "lineno", 0)

    @property
    def scope(self) -> ast.AST:
        """The innermost function or class around this, or else the module."""
        return next(iter(self.scopes()), self.parents[-1])

    @property
    def statement(self) -> ast.stmt:
        return next(node for node in (self.node, *self.parents) if isinstance(node, ast.stmt))

    def steps(self) -> Iterator[tuple[ast.AST, ast.AST]]:
        """Each enclosing node, with its child on the way here."""
        return zip(self.parents, (self.node, *self.parents), strict=False)

    def outer(self, node: ast.AST) -> "Site":
        """The site of one of the parents."""
        return Site(node, self.parents[self.parents.index(node) + 1 :])

    def scopes(self) -> list[Scope]:
        """The functions and classes whose body this is in. A default or decorator is outside."""
        return [p for p, child in self.steps() if isinstance(p, Scope) and self._is_in(p, child)]

    def visible_scopes(self) -> list[ast.AST]:
        """The scopes whose names this can see, innermost first, down to the module."""
        found: list[ast.AST] = []
        for outer, child in self.steps():
            if self._is_in(outer, child) and not (found and isinstance(outer, ast.ClassDef)):
                found.append(outer)
        return found or [self.node]

    def home(self, name: str) -> ast.AST:
        """The scope in which `name` is looked up from here: the module if no other binds it."""
        *inner, module = self.visible_scopes()
        for scope in inner:
            first = scope_names(scope).get(name, [None])[0]
            if isinstance(first, ast.Global):
                return module
            if first and not isinstance(first, ast.Nonlocal) and not self._is_early(scope, first):
                return scope
        generic = (n for n in self.parents for t in getattr(n, "type_params", ()) if t.name == name)
        return next(generic, module)

    def is_local(self, name: str) -> bool:
        return not isinstance(self.home(name), ast.Module)

    def own_class(self) -> ast.ClassDef | None:
        """The class, if this is `super()` or the first parameter of one of its methods."""
        if isinstance(self.node, ast.Call) and last_name(self.node.func) == "super":
            return next((node for node in self.parents if isinstance(node, ast.ClassDef)), None)
        method = self.home(self.node.id) if isinstance(self.node, ast.Name) else None
        if not isinstance(method, Function) or "staticmethod" in decorators(method):
            return None
        owner, is_first = self.outer(method).scope, own_name(method) == last_name(self.node)
        return owner if is_first and isinstance(owner, ast.ClassDef) else None

    def _is_in(self, outer: ast.AST, child: ast.AST) -> bool:
        """Whether `outer`, entered through `child`, is a scope that holds this node."""
        if isinstance(outer, Comprehension):
            is_walrus = isinstance(self.parents[0], ast.NamedExpr) and is_binding(self.node)
            return not is_walrus and outer.generators[0].iter not in (self.node, *self.parents)
        if not isinstance(outer, Scope | ast.Module):
            return False
        is_parameter = isinstance(self.node, ast.arg) and child is self.parents[0]
        return is_parameter or isinstance(child, ast.stmt) or child is outer.body

    def _is_early(self, scope: ast.AST, binding: ast.AST) -> bool:
        """Whether this read in a class body comes before its binding, and so sees outside."""
        if not isinstance(scope, ast.ClassDef) or is_binding(self.node):
            return False
        statement: ast.AST = scope
        for node in running(scope.body, typing=True):
            statement = node if isinstance(node, ast.stmt) else statement
            if node is binding:
                break
        return self.line < extent(statement).stop
