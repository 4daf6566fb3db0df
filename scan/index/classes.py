"""A class with its relatives: who could supply an attribute, and what could hide one."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterable

from vibebot.scan.index.module import read_module
from vibebot.scan.index.nodes import decorators, last_name
from vibebot.scan.index.resolver import bases, parents
from vibebot.scan.index.symbols import Class, as_class
from vibebot.scan.source.codebase import Codebase
from vibebot.scan.source.memo import remembered
from vibebot.scan.source.text_search import words_before

# Bases and decorators that add no attribute, or none that ty does not know of.
_PLAIN_BASES = re.compile(r"builtins\.\w+|abc\.ABC|typing(_extensions)?\.\w+|enum\.\w+")
_PLAIN_DECORATORS = {"dataclass", "final", "total_ordering", "unique", "runtime_checkable"}
_REBUILDS = re.compile(r"\b(setattr|dataclass|locals|vars)\(|\bcls\.\w+ = (lambda|\w+$)", re.M)
_HEADER = re.compile(r"class\s+\w+(?:\[.*\])?\s*\(([^:]*)")


@remembered
def descendants(codebase: Codebase, *classes: Class) -> list[Class]:
    """Subclasses at any depth, nearest first. A file is parsed only if it is likely to have one."""
    found: dict[Class, None] = {}
    layer = set(classes)
    while layer:
        names = {cls.name for cls in layer}
        paths = (p for p in codebase.mentioning(names) if names & _base_words(codebase, p))
        pairs = (pair for path in paths for pair in _heirs_in(codebase, path).items())
        heirs = [heir for parent, each in pairs if parent in layer for heir in each]
        layer = set(heirs) - found.keys()
        found |= dict.fromkeys(heirs)
    return list(found)


@remembered
def _base_words(codebase: Codebase, path: str) -> set[str]:
    text = codebase.text(path)
    headers = " ".join(_HEADER.findall(text))
    return {*re.findall(r"\w+", headers), *words_before(text, " as ")} if headers else set()


@remembered
def _heirs_in(codebase: Codebase, path: str) -> dict[Class, list[Class]]:
    found = defaultdict(list)
    for heir in (Class(path, node) for node in read_module(codebase, path).classes):
        for parent in parents(codebase, heir):
            found[parent].append(heir)
    return found


def outside_bases(codebase: Codebase, family: Iterable[Class]) -> set[str]:
    """The full names of the bases that the project does not define; "" for an unknown one."""
    every = (base for kin in family for base in bases(codebase, kin))
    return {base if isinstance(base, str) else "" for base in every if not as_class(codebase, base)}


def has_foreign_base(codebase: Codebase, family: Iterable[Class]) -> bool:
    """Whether a class of `family` has a base whose attributes we cannot list."""
    return not all(map(_PLAIN_BASES.fullmatch, outside_bases(codebase, family)))


def is_remade(family: Iterable[Class]) -> bool:
    """Whether a decorator, a metaclass or other code that ty does not follow helps to make one."""
    for kin in family:
        marks = {*decorators(kin.node), *(last_name(k.value) for k in kin.node.keywords)}
        code = [node for node in kin.node.body if isinstance(node, ast.For | ast.Expr)]
        texts = map(ast.unparse, (*code, *kin.members.get("__init_subclass__", ())))
        if marks - _PLAIN_DECORATORS - {"ABCMeta"} or any(map(_REBUILDS.search, texts)):
            return True
    return False


def members_named(family: Iterable[Class], name: str) -> list[ast.AST]:
    """Every binding of `name` in these classes, in their order."""
    return [member for kin in family for member in kin.members.get(name, ())]
