"""The module-level names that one top-level statement binds and uses."""

import ast
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from vibebot.scan.index.module import Module
from vibebot.scan.index.nodes import Definition, Function, bindings, last_name, running

# Decorators that never evaluate the annotations of the function below them.
PLAIN_DECORATORS = frozenset(
    {"abstractmethod", "asynccontextmanager", "cache", "cached_property", "classmethod"}
    | {"contextmanager", "deleter", "final", "lru_cache", "overload", "override", "property"}
    | {"setter", "staticmethod", "total_ordering", "wraps"}
)
_PLAIN_BASES = frozenset({"ABC", "Exception", "Generic", "object"})
_GENERIC_BUILTINS = ("dict", "frozenset", "list", "set", "tuple", "type")
_TAKE_TYPES = ("assert_type", "cast", "NamedTuple", "NewType", "TypeAlias", "TypedDict", "TypeVar")
_TYPE_COMMENT = re.compile(r"#\s*type:(?!\s*ignore)([^#]*)")


class Names(NamedTuple):
    """`needs` must exist at run time. `hints` are only for a type checker."""

    binds: frozenset[str] = frozenset()
    needs: frozenset[str] = frozenset()
    hints: frozenset[str] = frozenset()


def read_names(module: Module) -> dict[ast.stmt, Names]:
    """The names that each top-level statement binds and uses."""
    lazy = any(is_future(node) and "annotations" in ast.unparse(node) for node in module.tree.body)
    return {node: _names(module, node, lazy) for node in module.tree.body}


def is_future(node: ast.stmt) -> bool:
    return isinstance(node, ast.ImportFrom) and node.module == "__future__"


def _names(module: Module, statement: ast.stmt, lazy_annotations: bool) -> Names:
    needs, hints = set[str](), set[str]()
    annotations = dict(_annotations(statement))
    for annotation, inspected in annotations.items():
        (needs if inspected else hints).update(_type_names(annotation))
    hints.update(name for quoted in _quoted_types(statement) for name in _type_names(quoted))
    lines = map(module.source.line, range(statement.lineno, (statement.end_lineno or 0) + 1))
    comments = " ".join(comment for line in lines for comment in _TYPE_COMMENT.findall(line))
    hints.update(re.findall(r"(?<![\w.])\w+", comments))
    deferred = {node for each in annotations if lazy_annotations for node in ast.walk(each)}
    for node in set(ast.walk(statement)) - deferred:
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
            needs.update([node.id] if _may_be_global(module, node.id, node) else [])
    names = (node for node in running([statement]) if isinstance(node, ast.Name))
    deleted = (name.id for name in names if isinstance(name.ctx, ast.Del))
    binds = {*bindings([statement], typing=True), *deleted}
    return Names(frozenset(binds), frozenset(needs), frozenset(hints - needs))


def _may_be_global(module: Module, name: str, node: ast.AST) -> bool:
    """Whether `name` may be the module's here. A class body reads that until it binds its own."""
    home = module.home(name, node)
    if isinstance(home, ast.ClassDef):
        return not any(isinstance(each, Definition) for each in module.bindings(name, home))
    return home is module.tree


def _annotations(node: ast.AST, inspected: bool = False) -> Iterator[tuple[ast.expr, bool]]:
    """Each annotation, and whether a decorator or a base class may evaluate it."""
    if isinstance(node, Function):
        inspected = any(last_name(d) not in PLAIN_DECORATORS for d in node.decorator_list)
    elif isinstance(node, ast.ClassDef):
        bases = map(last_name, node.bases)
        inspected = bool(node.decorator_list) or not _PLAIN_BASES.issuperset(bases)
    for field in ("annotation", "returns"):
        if annotation := getattr(node, field, None):
            yield annotation, inspected
    for child in ast.iter_child_nodes(node):
        yield from _annotations(child, inspected)


def _type_names(node: ast.AST) -> Iterator[str]:
    match node:
        case ast.Name(name):
            yield name
        case ast.Constant(str(text)):
            with suppress(SyntaxError, ValueError):
                yield from _type_names(ast.parse(text.strip(), mode="eval"))
        case ast.Subscript(value) if last_name(value) == "Literal":
            yield from (name.id for name in ast.walk(node) if isinstance(name, ast.Name))
        case _:
            for child in ast.iter_child_nodes(node):
                yield from _type_names(child)


def _quoted_types(statement: ast.stmt) -> Iterator[ast.AST]:
    """The strings outside annotations that may name a type. One too many only keeps an import."""
    for node in ast.walk(statement):
        name = last_name(getattr(node, "annotation", None) or node)
        is_generic = name in _GENERIC_BUILTINS or (name[:2].istitle() and name != "Literal")
        if name in _TAKE_TYPES or (isinstance(node, ast.Subscript) and is_generic):
            yield from (inner for inner in ast.walk(node) if isinstance(inner, ast.Constant))
