"""One file: the names that it binds, where each is mentioned, and the nodes on a line.

Everything is worked out on first use, and a question about one node looks only at its line.
"""

import ast
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache, cached_property
from typing import NamedTuple

from vibebot.scan.index.nodes import (
    BLOCKS,
    TYPING_FLAGS,
    Binding,
    Bindings,
    Definition,
    Function,
    bindings,
    children,
    class_members,
    decorators,
    extent,
    is_binding,
    names_in,
    origin,
    scope_names,
    statements,
)
from vibebot.scan.index.site import Site
from vibebot.scan.index.unseen_names import MAYBE_DYNAMIC, holds_names, writes_namespace
from vibebot.scan.source.codebase import Codebase
from vibebot.scan.source.memo import remembered
from vibebot.scan.source.text import Source

_SIGNS = (ast.expr_context, ast.operator, ast.cmpop)
_DEFERRED = re.compile(r"\s*(type|lazy) +\w")


def read_module(codebase: Codebase, path: str) -> "Module":
    """A file's `Module`. A missing or broken file gives an empty one that does not parse."""
    return _read(codebase.source(path))


@remembered
def _read(source: Source | None) -> "Module":
    return Module(source)


class Module:
    """A parsed file. Scopes are nodes. Names in string annotations and `__all__` are mentions."""

    def __init__(self, source: Source | None) -> None:
        self.source = source or Source(b"")
        self.text = self.source.text
        self.parses = source is not None and source.tree is not None
        self.tree = self.source.tree or ast.Module([], [])
        self._sites: dict[ast.AST, Site] = {}
        self.definition = cache(self._definition)

    # What the file defines.

    @cached_property
    def names(self) -> Bindings:
        """What the module binds when it runs. Star imports are under "*"."""
        names = bindings(self.tree.body)
        for node in self.statements if "global " in self.text else ():
            if isinstance(node, ast.Global):
                for name in node.names:
                    names.setdefault(name, []).append(node)
        return names

    @cached_property
    def typing_only(self) -> Bindings:
        """What is bound under `if TYPE_CHECKING:` and nowhere else."""
        every = scope_names(self.tree) if any(flag in self.text for flag in TYPING_FLAGS) else {}
        return {name: found for name, found in every.items() if name not in self.names}

    @cached_property
    def stars(self) -> list[str]:
        """The modules that it star-imports."""
        return [self.imported(s).module for s in self.names.get("*", ()) if type(s) is ast.alias]

    @cached_property
    def exported(self) -> list[ast.Constant] | None:
        """The entries of `__all__`, if it is one plain list."""
        for node in self.tree.body if self.text.count("__all__") == 1 else ():
            match node:
                case ast.Assign(
                    [ast.Name("__all__")], ast.List(items) | ast.Tuple(items)
                ) | ast.AnnAssign(ast.Name("__all__"), _, ast.List(items) | ast.Tuple(items)):
                    plain = [item for item in items if isinstance(item, ast.Constant)]
                    return plain if len(plain) == len(items) else None
        return None

    @cached_property
    def dynamic(self) -> bool:
        """Whether the module may bind names that we cannot see."""
        return not self.parses or any(map(writes_namespace, self.matching(MAYBE_DYNAMIC)))

    @cached_property
    def statements(self) -> list[ast.AST]:
        """The statements of every scope."""
        return statements(self.tree)

    @cached_property
    def classes(self) -> list[ast.ClassDef]:
        """The classes of every scope."""
        return [node for node in self.statements if isinstance(node, ast.ClassDef)]

    @cached_property
    def definitions(self) -> dict[str, ast.stmt]:
        """Every class, and what the module and its classes define, by dotted name in order."""
        names = {self.qualified(cls, name) for cls in self.classes for name in _members(cls)}
        names.update(_members(self.tree), self.names, map(self.qualified, self.classes))
        found = ((name, node) for name in names if (node := self.definition(name)))
        return dict(sorted(found, key=lambda pair: (_position(pair[1]), pair[0])))

    def _definition(self, name: str) -> ast.stmt | None:
        """The first statement that defines a dotted name. An import or an overload does not."""
        own = [self.statement(n) for n in self.defined(name) if not isinstance(n, ast.alias)]
        return min(own, key=lambda n: ("overload" in decorators(n), _position(n)), default=None)

    def defined(self, name: str) -> list[Binding]:
        """Every binding of a dotted name, such as `f`, `Class.member` or `f.Local`."""
        first, *rest = name.split(".")
        found = self.names.get(first) or self.typing_only.get(first, [])
        for word in rest:
            owners = (node for node in found if isinstance(node, Definition))
            found = [binding for owner in owners for binding in _members(owner).get(word, ())]
        return found

    def members(self, owner: str = "") -> list[str]:
        """The names defined directly in a class, or at the top level."""
        pairs = (name.rpartition(".") for name in self.definitions)
        return [name for outer, _, name in pairs if outer == owner]

    def qualified(self, scope: ast.AST, *names: str) -> str:
        """The dotted name of a definition, or of `names` inside it."""
        outer = (n.name for n in (scope, *self.ancestors(scope)) if isinstance(n, Definition))
        return ".".join([*reversed(list(outer)), *names])

    def imported(self, alias: ast.alias) -> "Imported":
        statement = self.parent(alias)
        module = origin(statement) if isinstance(statement, ast.ImportFrom) else ""
        return Imported(module, alias.name, alias.asname)

    def is_deferred(self, statement: ast.stmt) -> bool:
        """Whether this is a `type` alias or a `lazy` import, which runs only on first use."""
        return _DEFERRED.match(self.source.line(statement.lineno)) is not None

    # Where a name is mentioned.

    @cached_property
    def nodes(self) -> list[ast.AST]:
        return list(ast.walk(self.tree))

    @cached_property
    def mentions(self) -> defaultdict[str, list[ast.AST]]:
        found: defaultdict[str, list[ast.AST]] = defaultdict(list)
        self._sites = {site.node: site for site in self.walk()}
        for node in sorted((n for n in self._sites if hasattr(n, "lineno")), key=_position):
            names: Iterable[str] = names_in(node)
            match node:
                case ast.Constant(value=str(text)) if holds_names(self.site(node)):
                    names = set(re.findall(r"(?<![\w.])[^\W\d]\w*", text))
            for name in names:
                found[name].append(node)
        return found

    def scopes(self, node: ast.AST) -> list[ast.AST]:
        """The scopes whose names `node` can see, innermost first."""
        return self.site(node).visible_scopes()

    def home(self, name: str, node: ast.AST) -> ast.AST:
        """The scope in which `name` is looked up from `node`."""
        return self.site(node).home(name)

    def uses(self, name: str, scope: ast.AST) -> list[ast.AST]:
        """Every mention of the `name` that `scope` binds, the bindings among them."""
        return [node for node in self.mentions.get(name, []) if self.home(name, node) is scope]

    def bindings(self, name: str, scope: ast.AST | None = None) -> list[ast.AST]:
        nodes = filter(is_binding, self.mentions.get(name, []))
        return [node for node in nodes if self.home(name, node) is (scope or self.tree)]

    def visible(self, name: str, node: ast.AST) -> list[ast.AST]:
        """The bindings that `name` would refer to at `node`."""
        return self.bindings(name, self.home(name, node))

    # Where a node is.

    def site(self, node: ast.AST) -> Site:
        """A node with its parents. Only one with no true line takes a walk of the whole file."""
        if node not in self._sites:
            self._sites.update((s.node, s) for s in self.on_line(getattr(node, "lineno", 0)))
        if node not in self._sites:
            self._sites.update((s.node, s) for s in self.walk())
        return self._sites[node]

    def parent(self, node: ast.AST) -> ast.AST:
        return self.site(node).parents[0]

    def ancestors(self, node: ast.AST) -> tuple[ast.AST, ...]:
        return self.site(node).parents

    def statement(self, node: ast.AST) -> ast.stmt:
        return node if isinstance(node, ast.stmt) else self.site(node).statement

    def function(self, node: ast.AST) -> Function | None:
        """The outermost function whose body holds `node`."""
        return next((s for s in self.site(node).scopes()[::-1] if isinstance(s, Function)), None)

    def walk(self, inside: Callable[[ast.AST], Iterable[ast.AST]] = children) -> Iterator[Site]:
        """The sites that `inside` leads to from the top, outermost first."""
        waiting = [Site(self.tree, ())]
        for site in waiting:
            yield site
            parents = (site.node, *site.parents)
            waiting += [Site(child, parents) for child in inside(site.node)]

    def on_line(self, line: int) -> Iterator[Site]:
        return self.on_lines([line])

    def on_lines(self, lines: Iterable[int]) -> Iterator[Site]:
        """The nodes that span one of the lines, with no walk of the rest."""
        wanted = sorted(set(lines))
        return self.walk(lambda node: _children_on(node, wanted)) if wanted else iter(())

    def matching(self, pattern: re.Pattern[str]) -> Iterator[Site]:
        """The nodes that span a line where `pattern` matches."""
        return self.on_lines(self.source.line_at(m.start()) for m in pattern.finditer(self.text))

    def node_at(self, line: int, column: int) -> ast.AST:
        """The smallest node around a finding's position."""
        offset = self.source.offset(line, column)
        near = [site.node for site in self.on_line(line) if site.line][::-1]
        around = (node for node in near if offset in range(*self.span(node)))
        return min(around, key=lambda node: len(range(*self.span(node))), default=self.tree)

    def span(self, node: ast.AST) -> tuple[int, int]:
        return self.source.span(node)  # type: ignore[arg-type]

    def code(self, node: ast.AST) -> str:
        """The whole lines that a node covers, with its decorators."""
        lines = extent(node)
        return "\n".join(self.source.lines[lines.start - 1 : lines.stop - 1])

    def offsets(self, name: str, node: ast.AST) -> list[int]:
        """Where a mention, an attribute or a keyword spells `name`."""
        start, end = self.span(node)
        found = [m.start() for m in re.compile(rf"\b{name}\b").finditer(self.text, start, end)]
        if isinstance(node, ast.Constant):
            return [at for at in found if self.text[at - 1] != "."]
        if isinstance(node, ast.ExceptHandler) and node.type:
            return [at for at in found if at > self.span(node.type)[1]][:1]
        return found[-1:] if isinstance(node, ast.Attribute | ast.pattern) else found[:1]

    def start(self, node: ast.expr | ast.stmt | ast.keyword | ast.alias) -> tuple[int, int]:
        return node.lineno, self.source.column(node.lineno, node.col_offset)

    def end(self, node: ast.expr | ast.stmt | ast.keyword | ast.alias) -> tuple[int, int]:
        line = node.end_lineno or node.lineno
        return line, self.source.column(line, node.end_col_offset or 0)

    def name_start(self, name: str, statement: ast.stmt) -> tuple[int, int]:
        """Where a definition or an assignment spells the name that it binds."""
        return self.source.place(self.offsets(name, statement)[0])

    def last_name_start(self, node: ast.expr) -> tuple[int, int]:
        """Where `c` starts in `a.b.c`."""
        if not isinstance(node, ast.Attribute):
            return self.start(node)
        line, column = self.end(node)
        return line, column - len(node.attr)


class Imported(NamedTuple):
    """`from module import name as alias`, or `import name as alias` if `module` is empty."""

    module: str
    name: str
    alias: str | None = None

    @classmethod
    def all_in(cls, statement: ast.Import | ast.ImportFrom) -> list["Imported"]:
        module = origin(statement) if isinstance(statement, ast.ImportFrom) else ""
        return [cls(module, alias.name, alias.asname) for alias in statement.names]

    @property
    def bound(self) -> str:
        return self.alias or self.name.partition(".")[0]

    @property
    def clause(self) -> str:
        return f"{self.name} as {self.alias}" if self.alias else self.name

    def __str__(self) -> str:
        return f"from {self.module} import {self.clause}".removeprefix("from  ")


def _members(scope: ast.AST) -> Bindings:
    names = scope_names(scope)
    return names | class_members(scope) if isinstance(scope, ast.ClassDef) else names


def _children_on(node: ast.AST, lines: list[int]) -> Iterator[ast.AST]:
    """The children that span one of the sorted `lines`, or that have no position."""
    for field in node._fields:
        value = getattr(node, field, None)
        if type(value) is not list:
            value = [value]
        elif field in BLOCKS and field != "cases":
            first = bisect_left(value, lines[0], key=lambda statement: statement.end_lineno)
            stop = bisect_left(value, lines[-1] + 1, key=lambda statement: extent(statement).start)
            value = value[first:stop]
        for child in value:
            if isinstance(child, ast.AST) and _spans(child, lines):
                yield child


def _spans(node: ast.AST, lines: list[int]) -> bool:
    last: int | None = getattr(node, "end_lineno", None)
    if last is None:
        return not isinstance(node, _SIGNS)
    first = extent(node).start if isinstance(node, Definition) else node.lineno  # type: ignore[attr-defined]
    index = bisect_left(lines, first)
    return index < len(lines) and lines[index] <= last


def _position(node: ast.AST) -> tuple[int, int]:
    return getattr(node, "lineno", 0), getattr(node, "col_offset", 0)
