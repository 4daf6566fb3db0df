"""A class with its relatives: who could supply an attribute, and what could hide one."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from vibebot.scan.index.module import read_module
from vibebot.scan.index.nodes import last_name
from vibebot.scan.index.resolver import bases, lineage, parents
from vibebot.scan.index.symbols import Class, Symbol, as_class
from vibebot.scan.source.codebase import Codebase
from vibebot.scan.source.memo import remembered
from vibebot.scan.source.text_search import words_before

# Past this many, one search for a keyword is cheaper than one for the name of each class.
MANY_CLASSES = 40
# Bases and decorators that add no attribute, or none that ty does not know of.
_PLAIN_BASES = re.compile(r"builtins\.\w+|abc\.ABC|typing(_extensions)?\.\w+|enum\.\w+")
_PLAIN_DECORATORS = ("dataclass", "final", "total_ordering", "unique", "runtime_checkable")
_REBUILDS = re.compile(r"\b(setattr|dataclass|locals|vars)\(|\bcls\.\w+ = (lambda|\w+$)", re.M)
_HEADER = re.compile(r"class\s+\w+(?:\[.*\])?\s*\(([^:]*)")


def ancestry(codebase: Codebase, symbol: Symbol) -> list[Symbol]:
    """The symbol and, if it is a class, those of its ancestors that the project defines."""
    cls = as_class(codebase, symbol)
    return [kin.symbol(codebase) for kin in lineage(codebase, [cls])] if cls else [symbol]


def first_definition(codebase: Codebase, member: Symbol) -> Symbol:
    """The definition that `member` overrides, if any, as far up as the project has one."""
    inherited = (cls.child(member.word) for cls in reversed(ancestry(codebase, member.owner)))
    return next((symbol for symbol in inherited if symbol.node(codebase)), member)


def descendants(codebase: Codebase, classes: Iterable[Class]) -> list[Class]:
    """Subclasses at any depth, nearest first."""
    return _descendants(codebase, frozenset(classes))


@remembered
def _descendants(codebase: Codebase, classes: frozenset[Class]) -> list[Class]:
    found: dict[Class, None] = {}
    layer = list(classes)
    while layer:
        heirs = _hierarchy(codebase).children(layer) - found.keys()
        layer = sorted(heirs, key=lambda cls: (cls.path, cls.node.lineno))
        found |= dict.fromkeys(layer)
    return list(found)


class _Hierarchy:
    """Who inherits straight from whom. A file is searched once, and parsed only if it is likely."""

    def __init__(self, codebase: Codebase) -> None:
        self._codebase = codebase
        self._asked: set[str] = set()
        self._searched: set[str] = set()
        self._parsed: set[str] = set()
        self._files: dict[str, list[str]] = defaultdict(list)
        self._children: dict[Class, list[Class]] = defaultdict(list)

    def children(self, classes: list[Class]) -> set[Class]:
        codebase, names = self._codebase, {cls.name for cls in classes}
        if len(self._asked) <= MANY_CLASSES:
            self._asked |= names
            self._search(["class"] if len(self._asked) > MANY_CLASSES else names)
        for path in {path for name in names for path in self._files[name]} - self._parsed:
            self._parsed.add(path)
            for heir in (Class(path, node) for node in read_module(codebase, path).classes):
                for parent in parents(codebase, heir):
                    self._children[parent].append(heir)
        return {heir for cls in classes for heir in self._children[cls]}

    def _search(self, words: Iterable[str]) -> None:
        for path in set(self._codebase.mentioning(words)) - self._searched:
            self._searched.add(path)
            for word in _base_words(self._codebase.text(path)):
                self._files[word].append(path)


_hierarchy = remembered(_Hierarchy)


def _base_words(text: str) -> set[str]:
    """The names that a file may inherit from, found without parsing it."""
    headers = " ".join(_HEADER.findall(text))
    return {*re.findall(r"\w+", headers), *words_before(text, " as ")} if headers else set()


def has_foreign_base(codebase: Codebase, cls: Class) -> bool:
    """Whether it inherits straight from something whose attributes we cannot list."""
    return not all(
        as_class(codebase, base) or _PLAIN_BASES.fullmatch(str(base))
        for base in bases(codebase, cls)
    )


def outside_bases(codebase: Codebase, family: Iterable[Class]) -> set[str]:
    """The full names of the bases that the project does not define; "" for an unknown one."""
    every = (base for kin in family for base in bases(codebase, kin))
    return {base if isinstance(base, str) else "" for base in every if not as_class(codebase, base)}


def is_remade(family: Iterable[Class]) -> bool:
    """Whether code that ty does not follow has a hand in making one of these classes."""
    return any(any(remakers(kin)) or is_rebuilt(kin) for kin in family)


def is_rebuilt(cls: Class) -> bool:
    """Whether code adds or replaces members as the class, or a subclass, is being made."""
    hooks = cls.members.get("__init_subclass__", ())
    loose = (node for node in cls.node.body if isinstance(node, ast.For | ast.Expr))
    return any(_REBUILDS.search(ast.unparse(node)) for node in (*hooks, *loose))


def remakers(cls: Class) -> Iterator[int]:
    """The lines of a decorator or metaclass that may change what the class has or takes."""
    for decorator in cls.node.decorator_list:
        if last_name(decorator) not in _PLAIN_DECORATORS:
            yield decorator.lineno
    for keyword in cls.node.keywords:
        if last_name(keyword.value) != "ABCMeta":
            yield keyword.lineno
