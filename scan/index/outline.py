"""What one file's syntax tree says: the names it binds, its classes and the nodes on a line."""

import ast
import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, lru_cache
from typing import NamedTuple

from vibebot.scan.source.codebase import Codebase
from vibebot.scan.source.text import Source

Function = ast.FunctionDef | ast.AsyncFunctionDef
Scope = Function | ast.ClassDef | ast.Lambda

TYPING_FLAGS = ("TYPE_CHECKING", "MYPY")
# Ways to fill or replace a module's namespace that no analysis can follow.
_MAYBE_DYNAMIC = re.compile(
    r"globals\(\)|locals\(\)|vars\(\)|\bexec(?:file)?\(|modules\[__name__\]|global_enum|_convert_\("
)
_DEFERRED = re.compile(r"\s*(type|lazy) +\w")
_READS = ("get", "keys", "items", "values", "copy", "format", "format_map", "eval", "sorted")


class Alias(NamedTuple):
    """A name bound by an import: to `module`, or to its member `name`."""

    module: str
    name: str | None
    lineno: int


Binding = ast.stmt | ast.Name | ast.arg | ast.ExceptHandler | ast.pattern | Alias


class Site(NamedTuple):
    """A node with those around it, innermost first."""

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
    def body(self) -> list[ast.stmt]:
        """The statements of `scope`; a lambda has none."""
        return [] if isinstance(self.scope, ast.Lambda) else getattr(self.scope, "body", [])

    def steps(self) -> Iterator[tuple[ast.AST, ast.AST]]:
        """Each enclosing node, with its child on the way here."""
        return zip(self.parents, (self.node, *self.parents), strict=False)

    def scopes(self) -> list[Scope]:
        """Those whose body this is in. A default or a decorator belongs to the scope outside."""
        return [
            parent
            for parent, child in self.steps()
            if isinstance(parent, Scope)
            and child in (parent.body if isinstance(parent.body, list) else [parent.body])
        ]

    def is_local(self, name: str, *, imports: bool = False) -> bool:
        """Whether a scope or comprehension around this binds `name`; by an import, if `imports`."""
        loops = (loop for parent in self.parents for loop in getattr(parent, "generators", ()))
        found = list(bindings(loop.target for loop in loops).get(name, ()))
        for depth, scope in enumerate(self.scopes()):
            if depth and isinstance(scope, ast.ClassDef):
                continue
            parameters = () if isinstance(scope, ast.ClassDef) else ast.walk(scope.args)
            found += [arg for arg in parameters if isinstance(arg, ast.arg) and arg.arg == name]
            found += [] if isinstance(scope, ast.Lambda) else bindings(scope.body).get(name, [])
        return any(imports or not isinstance(binding, Alias) for binding in found)


class Outline:
    def __init__(self, source: Source, tree: ast.Module, written: Source) -> None:
        """`source` is what was `written`, with any syntax that is too new for `ast` recast."""
        self.source = source
        self.tree = tree
        self._written = written

    def is_deferred(self, statement: ast.stmt) -> bool:
        """Whether this is a `type` alias or a `lazy` import, which runs only on first use."""
        return _DEFERRED.match(self._written.line(statement.lineno)) is not None

    @cached_property
    def names(self) -> dict[str, list[Binding]]:
        """What the module binds when it runs. Star imports are under "*"."""
        names = bindings(self.tree.body)
        for node in self.statements if "global " in self.source.text else ():
            if isinstance(node, ast.Global):
                for name in node.names:
                    names.setdefault(name, []).append(node)
        return names

    @cached_property
    def typing_only(self) -> dict[str, list[Binding]]:
        """What is bound under `if TYPE_CHECKING:` and nowhere else."""
        blocks = (node for node in self.tree.body if isinstance(node, ast.If))
        names = bindings(line for node in blocks if is_type_checking(node) for line in node.body)
        return {name: found for name, found in names.items() if name not in self.names}

    @cached_property
    def stars(self) -> list[str]:
        return [star.module for star in self.names.get("*", ()) if isinstance(star, Alias)]

    @cached_property
    def exported(self) -> list[ast.Constant] | None:
        """The entries of `__all__`, if it is one plain list."""
        for node in self.tree.body if self.source.text.count("__all__") == 1 else ():
            match node:
                case ast.Assign(
                    [ast.Name("__all__")], ast.List(items) | ast.Tuple(items)
                ) | ast.AnnAssign(ast.Name("__all__"), _, ast.List(items) | ast.Tuple(items)):
                    plain = [item for item in items if isinstance(item, ast.Constant)]
                    return plain if len(plain) == len(items) else None
        return None

    @cached_property
    def dynamic(self) -> bool:
        """Whether the module may bind names that its text does not show."""
        return any(map(_writes_namespace, self.matching(_MAYBE_DYNAMIC)))

    @cached_property
    def statements(self) -> list[ast.AST]:
        """Those of every scope."""
        found: list[ast.AST] = [self.tree]
        for node in found:
            for part in ("body", "orelse", "finalbody", "handlers", "cases"):
                found.extend(getattr(node, part, ()))
        return found

    @cached_property
    def anywhere(self) -> dict[str, list[Binding]]:
        """The imports and definitions of every scope."""
        kinds = ast.Import | ast.ImportFrom | ast.ClassDef | Function
        return bindings(node for node in self.statements if isinstance(node, kinds))

    def walk(self, within: Callable[[ast.AST], bool] = bool) -> Iterator[Site]:
        """Outermost first, entering only the nodes that are `within`."""
        waiting = [Site(self.tree, ())]
        for site in waiting:
            yield site
            parents = (site.node, *site.parents)
            children = filter(within, ast.iter_child_nodes(site.node))
            waiting += [Site(child, parents) for child in children]

    def on_line(self, line: int) -> Iterator[Site]:
        return self.walk(lambda node: _spans(node, [line]))

    def matching(self, pattern: re.Pattern[str]) -> Iterator[Site]:
        """The nodes that span a line where `pattern` matches, with no walk of the rest."""
        lines = sorted({self.source.line_at(m.start()) for m in pattern.finditer(self.source.text)})
        return self.walk(lambda node: _spans(node, lines)) if lines else iter(())

    def start(self, node: ast.expr | ast.stmt | ast.keyword | ast.alias) -> tuple[int, int]:
        return node.lineno, self.source.column(node.lineno, node.col_offset)

    def end(self, node: ast.expr | ast.keyword) -> tuple[int, int]:
        line = node.end_lineno or node.lineno
        return line, self.source.column(line, node.end_col_offset or 0)

    def last_name_start(self, node: ast.expr) -> tuple[int, int]:
        """Where `c` starts in `a.b.c`."""
        if not isinstance(node, ast.Attribute):
            return self.start(node)
        line, column = self.end(node)
        return line, column - len(node.attr)


def outline(codebase: Codebase, path: str) -> Outline | None:
    """None if the file is absent, unreadable or broken."""
    source = codebase.source(path)
    return _outline(source) if source else None


@lru_cache(maxsize=2048)
def _outline(source: Source) -> Outline | None:
    return Outline(source, source.tree, source) if source.tree else None


def bindings(body: Iterable[ast.AST]) -> dict[str, list[Binding]]:
    """The names that running `body` can bind in its own scope."""
    found: dict[str, list[Binding]] = {}
    for node in running(body):
        for name, binding in _bound_by(node):
            found.setdefault(name, []).append(binding)
    return found


def running(body: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """The nodes of one scope in order, without inner scopes or what only a type checker sees."""
    waiting = list(body)[::-1]
    while waiting:
        node = waiting.pop()
        yield node
        if isinstance(node, ast.If) and is_type_checking(node):
            waiting += node.orelse[::-1]
        elif isinstance(node, ast.comprehension):
            waiting += [*node.ifs, node.iter]
        elif not isinstance(node, Scope):
            waiting += list(ast.iter_child_nodes(node))[::-1]


def is_type_checking(node: ast.If) -> bool:
    return last_name(node.test) in TYPING_FLAGS and not isinstance(node.test, ast.Call)


def dotted(node: ast.AST) -> str:
    """`a.b` for that expression, called or subscripted too; "" for any other."""
    while isinstance(node, ast.Call | ast.Subscript):
        node = node.func if isinstance(node, ast.Call) else node.value
    parts = []
    while isinstance(node, ast.Attribute):
        parts.append(node.attr)
        node = node.value
    return ".".join([node.id, *reversed(parts)]) if isinstance(node, ast.Name) else ""


def last_name(node: ast.AST) -> str:
    return node.attr if isinstance(node, ast.Attribute) else dotted(node).rpartition(".")[2]


def _bound_by(node: ast.AST) -> Iterator[tuple[str, Binding]]:
    match node:
        case ast.Name(name, ast.Store()):
            yield name, node
        case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
            yield name, node
        case ast.Import(aliases):
            for alias in aliases:
                module = alias.name if alias.asname else alias.name.partition(".")[0]
                yield alias.asname or module, Alias(module, None, alias.lineno)
        case ast.ImportFrom(_, aliases):
            for alias in aliases:
                yield alias.asname or alias.name, Alias(origin(node), alias.name, alias.lineno)
        case (
            ast.ExceptHandler(name=str(name))
            | ast.MatchAs(name=str(name))
            | ast.MatchStar(str(name))
            | ast.MatchMapping(rest=str(name))
        ):
            yield name, node


def origin(node: ast.ImportFrom) -> str:
    return "." * node.level + (node.module or "")


def _spans(node: ast.AST, lines: list[int]) -> bool:
    """Whether the node covers one of the sorted `lines`. Some kinds of node have no position."""
    if not hasattr(node, "lineno"):
        return not isinstance(node, ast.expr_context | ast.operator | ast.cmpop)
    decorators = getattr(node, "decorator_list", None)
    index = bisect_left(lines, (decorators[0] if decorators else node).lineno)
    return index < len(lines) and lines[index] <= getattr(node, "end_lineno", 0)


def _writes_namespace(site: Site) -> bool:
    match site.node:
        case ast.Call(ast.Name("globals" | "locals" | "vars" as name), []):
            return (name == "globals" or not site.scopes()) and not _only_reads(site)
        case ast.Call(ast.Name("exec" | "execfile"), arguments):
            return len(arguments) == 1 and not site.scopes()
        case ast.Subscript(owner, ast.Name("__name__")) if last_name(owner) == "modules":
            return not _only_reads(site)
    return last_name(site.node) in ("global_enum", "_convert_")


def _only_reads(site: Site) -> bool:
    match site.parents[0]:
        case ast.Subscript(ctx=ast.Load()) | ast.Compare() | ast.BinOp():
            return True
        case ast.For() | ast.comprehension() | ast.keyword(arg=None):
            return True
        case ast.Attribute() | ast.Call() as user:
            return last_name(user) in (*_READS, "getattr", "hasattr", "dir", "list")
    return False
