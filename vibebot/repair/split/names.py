"""The module-level names that one top-level statement binds and uses."""

import ast
import copy
import symtable
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from vibebot.scan.index.outline import Function, last_name

# Decorators that never evaluate the annotations of the function below them.
PLAIN_DECORATORS = frozenset(
    {"abstractmethod", "asynccontextmanager", "cache", "cached_property", "classmethod"}
    | {"contextmanager", "deleter", "final", "lru_cache", "overload", "override", "property"}
    | {"setter", "staticmethod", "total_ordering", "wraps"}
)
_PLAIN_BASES = frozenset({"ABC", "Exception", "Generic", "object"})
_GENERIC_BUILTINS = ("dict", "frozenset", "list", "set", "tuple", "type")


class Names(NamedTuple):
    """`needs` must exist at run time. `hints` are only for a type checker."""

    binds: frozenset[str] = frozenset()
    needs: frozenset[str] = frozenset()
    hints: frozenset[str] = frozenset()


def read_names(statement: ast.stmt, lazy_annotations: bool) -> Names:
    """Raises SyntaxError for what parses but does not compile."""
    bare = copy.deepcopy(statement)
    needs, hints = set[str](), set[str]()
    for annotation, inspected in _take_annotations(bare):
        (needs if inspected else hints).update(_type_names(annotation))
        if not lazy_annotations:
            needs.update(node.id for node in ast.walk(annotation) if isinstance(node, ast.Name))
    hints.update(name for quoted in _quoted_types(bare) for name in _type_names(quoted))
    table = symtable.symtable(ast.unparse(bare), "<split>", "exec")
    binds = {s.get_name() for s in table.get_symbols() if s.is_assigned() or s.is_imported()}
    if isinstance(statement, ast.ImportFrom) and statement.names[0].name == "*":
        binds.add("*")
    needs.update(_globals(table))
    return Names(frozenset(binds), frozenset(needs), frozenset(hints - needs))


def bound_name(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]


def _globals(table: symtable.SymbolTable) -> Iterator[str]:
    for symbol in table.get_symbols():
        # In a class body, `x = x` reads the module's x.
        field = (
            isinstance(table, symtable.Class) and symbol.is_local() and not symbol.is_namespace()
        )
        if (field or symbol.is_global()) and symbol.is_referenced():
            yield symbol.get_name()
    for child in table.get_children():
        yield from _globals(child)


def _take_annotations(node: ast.AST, inspected: bool = False) -> Iterator[tuple[ast.expr, bool]]:
    """Blank each annotation, and say whether a decorator or a base class may evaluate it."""
    if isinstance(node, Function):
        inspected = any(last_name(d) not in PLAIN_DECORATORS for d in node.decorator_list)
    elif isinstance(node, ast.ClassDef):
        inspected = bool(node.decorator_list) or not _PLAIN_BASES.issuperset(
            map(last_name, node.bases)
        )
    for field in ("annotation", "returns"):
        if annotation := getattr(node, field, None):
            setattr(node, field, ast.Constant(None))
            yield annotation, inspected
    for child in ast.iter_child_nodes(node):
        yield from _take_annotations(child, inspected)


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


def _quoted_types(statement: ast.stmt) -> Iterator[ast.expr]:
    """Where a string outside an annotation can name a type."""
    for node in ast.walk(statement):
        name = last_name(node)
        match node:
            case ast.Call(args=[first, _]) if name == "cast":
                yield from _strings(first)
            case ast.Call(args=[_, *bounds]) if name == "TypeVar":
                yield from (*bounds, *(keyword.value for keyword in node.keywords))
            case ast.Subscript() if name in _GENERIC_BUILTINS or name[:2].istitle():
                yield from _strings(node.slice) if name != "Literal" else ()


def _strings(node: ast.expr) -> list[ast.expr]:
    if isinstance(node, ast.Tuple | ast.List):
        return [string for item in node.elts for string in _strings(item)]
    return [node] if isinstance(node, ast.Constant) else []
