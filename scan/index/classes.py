"""A class with its relatives: who could supply an attribute, and what could hide one."""

import ast
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from vibebot.scan.index.lookup import Definition, define
from vibebot.scan.index.outline import Binding, Function, bindings, dotted, last_name, outline
from vibebot.scan.source.codebase import Codebase

# Bases and decorators that add no attribute, or none that ty does not know of.
_PLAIN_BASES = re.compile(r"builtins\.\w+|abc\.ABC|typing(_extensions)?\.\w+|enum\.\w+")
_PLAIN_DECORATORS = ("dataclass", "final", "total_ordering", "unique", "runtime_checkable")


class Class(NamedTuple):
    path: str
    node: ast.ClassDef

    @property
    def name(self) -> str:
        return self.node.name

    @property
    def members(self) -> dict[str, list[Binding]]:
        """What the body binds or declares, and what the methods store on their first argument."""
        return _members(self.node)


def named(codebase: Codebase, paths: Iterable[str], name: str) -> list[Class]:
    """The classes called `name` in these files."""
    pattern = re.compile(rf"class\s+{re.escape(name)}\b")
    return [
        Class(path, node)
        for path in paths
        if (source := codebase.source(path)) and name in source.text and pattern.search(source.text)
        if (module := outline(codebase, path))
        for node in module.anywhere.get(name, ())
        if isinstance(node, ast.ClassDef)
    ]


def as_class(found: Definition | str) -> Class | None:
    match found:
        case Definition(path, ast.ClassDef() as node):
            return Class(path, node)
    return None


def bases(codebase: Codebase, cls: Class) -> list[Definition | str]:
    return [
        "" if isinstance(base, ast.Call) else define(codebase, cls.path, dotted(base))
        for base in cls.node.bases
    ]


def lineage(codebase: Codebase, classes: Iterable[Class]) -> list[Class]:
    """The classes, then their ancestors in the project, nearest first."""
    found = list(dict.fromkeys(classes))
    for cls in found:
        parents = filter(None, map(as_class, bases(codebase, cls)))
        found += [parent for parent in parents if parent not in found]
    return found


def descendants(codebase: Codebase, classes: Iterable[Class]) -> list[Class]:
    return _descendants(codebase, frozenset(classes))


@lru_cache(maxsize=256)
def _descendants(codebase: Codebase, classes: frozenset[Class]) -> list[Class]:
    found: list[Class] = []
    layer = set(classes)
    while layer:
        names = {cls.name for cls in layer}
        heirs = (
            cls for path in codebase.mentioning(names) for cls in _heirs(codebase, path, names)
        )
        layer = {
            cls
            for cls in heirs
            if cls not in found and layer & {*map(as_class, bases(codebase, cls))}
        }
        found += sorted(layer, key=lambda cls: (cls.path, cls.node.lineno))
    return found


def has_foreign_base(codebase: Codebase, cls: Class) -> bool:
    """Whether it inherits straight from something whose attributes we cannot list."""
    return any(
        not (as_class(base) or (isinstance(base, str) and _PLAIN_BASES.fullmatch(base)))
        for base in bases(codebase, cls)
    )


def remakers(cls: Class) -> Iterator[int]:
    """The lines of a decorator or metaclass that may change what the class has or takes."""
    for decorator in cls.node.decorator_list:
        if last_name(decorator) not in _PLAIN_DECORATORS:
            yield decorator.lineno
    for keyword in cls.node.keywords:
        if last_name(keyword.value) != "ABCMeta":
            yield keyword.lineno


def own_name(function: Function) -> str:
    """What a method calls its instance or class."""
    return next((arg.arg for arg in (*function.args.posonlyargs, *function.args.args)), "")


def _heirs(codebase: Codebase, path: str, names: set[str]) -> Iterator[Class]:
    source = codebase.source(path)
    words = "|".join(map(re.escape, names))
    pattern = rf"class\s+\w+[^(:\n]*\([^:]*\b(?:{words})\b|\b(?:{words})\s+as\b"
    if source and re.search(pattern, source.text) and (module := outline(codebase, path)):
        yield from (Class(path, n) for n in module.statements if isinstance(n, ast.ClassDef))


@lru_cache(maxsize=4096)
def _members(node: ast.ClassDef) -> dict[str, list[Binding]]:
    members = bindings(node.body)
    for method in [m for found in members.values() for m in found if isinstance(m, Function)]:
        owners = (own_name(method), "self")
        for inner in ast.walk(method):
            if isinstance(inner, ast.Assign | ast.AnnAssign | ast.For | ast.With | ast.AsyncWith):
                for name in _stored_on(owners, inner):
                    members.setdefault(name, []).append(inner)
    return members


def _stored_on(owners: tuple[str, ...], statement: ast.stmt) -> Iterator[str]:
    parts = (part for part in ast.iter_child_nodes(statement) if not isinstance(part, ast.stmt))
    for part in parts:
        for node in ast.walk(part) if part is not getattr(statement, "value", None) else ():
            match node:
                case ast.Attribute(ast.Name(owner), name, ast.Store()) if owner in owners:
                    yield name
