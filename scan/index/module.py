"""One file's names: where each is mentioned, and which scope binds it."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property, lru_cache
from itertools import pairwise

from vibebot.scan.index.outline import Function
from vibebot.scan.source.codebase import Codebase
from vibebot.scan.source.text import Source

Definition = Function | ast.ClassDef
_COMPREHENSION = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
_READ = ast.Constant | ast.Global | ast.Nonlocal


def last_name(node: ast.AST) -> str:
    """`c`, for the expressions `c` and `a.b.c`."""
    return node.attr if isinstance(node, ast.Attribute) else getattr(node, "id", "")


def is_binding(node: ast.AST) -> bool:
    """Whether a mention gives its name a value."""
    return isinstance(node.ctx, ast.Store) if hasattr(node, "ctx") else not isinstance(node, _READ)


def read_module(codebase: Codebase, path: str) -> "Module":
    """A file that is missing or does not parse reads as an empty one."""
    return _read(codebase.source(path))


@lru_cache(maxsize=1024)
def _read(source: Source | None) -> "Module":
    return Module(source or Source(b""))


class Module:
    """A scope is given by its node. Names in string annotations and `__all__` are mentions too."""

    def __init__(self, source: Source) -> None:
        self.text = source.text
        self._source = source
        self.tree = self._source.tree or ast.Module([], [])
        self.nodes = list(ast.walk(self.tree))
        self.parent = {child: node for node in self.nodes for child in ast.iter_child_nodes(node)}
        self.mentions: defaultdict[str, list[ast.AST]] = defaultdict(list)
        for node in sorted((n for n in self.nodes if hasattr(n, "lineno")), key=_position):
            for name in self._names(node):
                self.mentions[name].append(node)
        self._written: dict[str, dict[ast.AST, list[ast.AST]]] = {}

    def span(self, node: ast.AST) -> tuple[int, int]:
        return self._source.span(node)  # type: ignore[arg-type]

    def offsets(self, name: str, node: ast.AST) -> list[int]:
        """Where a mention, an attribute or a keyword spells `name`."""
        start, end = self.span(node)
        found = [m.start() for m in re.compile(rf"\b{name}\b").finditer(self.text, start, end)]
        if isinstance(node, ast.Constant):
            return [at for at in found if self.text[at - 1] != "."]
        if isinstance(node, ast.ExceptHandler) and node.type:
            return [at for at in found if at > self.span(node.type)[1]][:1]
        return found[-1:] if isinstance(node, ast.Attribute | ast.pattern) else found[:1]

    def node_at(self, line: int, column: int) -> ast.AST:
        """The smallest node around a finding's position."""
        offset = self._source.offset(line, column)
        near = (n for n in reversed(self.nodes) if _position(n)[0] <= line <= _last_line(n))
        around = (n for n in near if self.span(n)[0] <= offset < self.span(n)[1])
        return min(around, key=lambda n: len(range(*self.span(n))), default=self.tree)

    def ancestors(self, node: ast.AST) -> Iterator[ast.AST]:
        while node in self.parent:
            node = self.parent[node]
            yield node

    def statement(self, node: ast.AST) -> ast.stmt:
        return next(n for n in (node, *self.ancestors(node)) if isinstance(n, ast.stmt))

    def scopes(self, node: ast.AST) -> list[ast.AST]:
        """The scopes whose names `node` can see, innermost first."""
        path = [node, *self.ancestors(node)]
        walrus = isinstance(path[1:2] and path[1], ast.NamedExpr) and is_binding(node)
        found: list[ast.AST] = []
        for child, outer in pairwise(path):
            if isinstance(outer, _COMPREHENSION):
                inside = not walrus and outer.generators[0].iter not in path
            elif isinstance(outer, ast.ClassDef):
                inside = isinstance(child, ast.stmt) and not found
            elif isinstance(outer, Function | ast.Lambda):
                parameter = isinstance(node, ast.arg) and child is path[1]
                inside = parameter or isinstance(child, ast.stmt) or child is outer.body
            else:
                inside = False
            found += [outer] * inside
        return [*found, self.tree]

    def function(self, node: ast.AST) -> Function | None:
        """The outermost function whose body holds `node`."""
        return next((s for s in reversed(self.scopes(node)) if isinstance(s, Function)), None)

    def home(self, name: str, node: ast.AST) -> ast.AST:
        """The scope in which `name` is looked up from `node`: the module if no other binds it."""
        for scope in self.scopes(node):
            written = self._written_in(name).get(scope, [])
            if any(isinstance(n, ast.Global) for n in written):
                break
            if not written or any(isinstance(n, ast.Nonlocal) for n in written):
                continue
            # A class body reads the outer name until its own statement has bound it.
            early = _position(node)[0] <= _last_line(self.statement(written[0]))
            if is_binding(node) or not (early and isinstance(scope, ast.ClassDef)):
                return scope
        return self.tree

    def uses(self, name: str, scope: ast.AST) -> list[ast.AST]:
        """Every mention of the `name` that `scope` binds, the bindings among them."""
        return [node for node in self.mentions.get(name, []) if self.home(name, node) is scope]

    def bindings(self, name: str, scope: ast.AST | None = None) -> list[ast.AST]:
        nodes = filter(is_binding, self.mentions.get(name, []))
        return [node for node in nodes if self.home(name, node) is (scope or self.tree)]

    def visible(self, name: str, node: ast.AST) -> list[ast.AST]:
        """The bindings that `name` would refer to at `node`."""
        return self.bindings(name, self.home(name, node))

    def own_class(self, node: ast.AST) -> ast.ClassDef | None:
        """The class, if `node` is `super()` or the first parameter of one of its methods."""
        if isinstance(node, ast.Call) and last_name(node.func) == "super":
            return next((n for n in self.ancestors(node) if isinstance(n, ast.ClassDef)), None)
        method = self.home(node.id, node) if isinstance(node, ast.Name) else None
        if not isinstance(method, Function):
            return None
        first = [arg.arg for arg in (*method.args.posonlyargs, *method.args.args)][:1]
        bound = "staticmethod" not in map(last_name, method.decorator_list)
        owner = self.scopes(method)[0]
        mine = bound and first == [last_name(node)]
        return owner if mine and isinstance(owner, ast.ClassDef) else None

    def qualified(self, scope: ast.AST, *names: str) -> str:
        """The dotted name of a definition, or of `names` inside it."""
        outer = (n.name for n in (scope, *self.ancestors(scope)) if isinstance(n, Definition))
        return ".".join([*reversed(list(outer)), *names])

    @cached_property
    def definitions(self) -> dict[str, ast.stmt]:
        """By dotted name and in order: every class, and what the module and its classes define."""
        found: dict[str, ast.stmt] = {}
        named = [(name, node) for name, nodes in self.mentions.items() for node in nodes]
        named += [(node.attr, node) for node in self.nodes if isinstance(node, ast.Attribute)]
        for name, node in sorted(named, key=lambda pair: _position(pair[1])):
            if not is_binding(node) or isinstance(node, ast.alias):
                continue
            on_self = isinstance(node, ast.Attribute) and node.value
            scope = self.own_class(on_self) if on_self else self.home(name, node)
            if scope and (
                isinstance(scope, ast.Module | ast.ClassDef) or isinstance(node, ast.ClassDef)
            ):
                key = self.qualified(scope, name)
                if key not in found or "overload" in _decorators(found[key]):
                    found[key] = self.statement(node)
        return found

    def members(self, owner: str = "") -> list[str]:
        """The names defined directly in a class, or at the top level."""
        pairs = (name.rpartition(".") for name in self.definitions)
        return [name for outer, _, name in pairs if outer == owner]

    def _written_in(self, name: str) -> dict[ast.AST, list[ast.AST]]:
        if name not in self._written:
            self._written[name] = {}
            for node in self.mentions.get(name, []):
                if is_binding(node) or isinstance(node, ast.Global | ast.Nonlocal):
                    self._written[name].setdefault(self.scopes(node)[0], []).append(node)
        return self._written[name]

    def _names(self, node: ast.AST) -> list[str]:
        match node:
            case ast.Name(id=name) | ast.arg(arg=name) | ast.MatchMapping(rest=str(name)):
                return [name]
            case ast.alias():
                return [node.asname or node.name.partition(".")[0]]
            case ast.Global() | ast.Nonlocal():
                return node.names
            case ast.Constant(value=str(text)) if self._holds_names(node):
                return list(set(re.findall(r"(?<![\w.])[^\W\d]\w*", text)))
        own = getattr(node, "name", None)
        return [own] if isinstance(own, str) else []

    def _holds_names(self, string: ast.AST) -> bool:
        child = string
        for outer in self.ancestors(string):
            match outer:
                case ast.Subscript(value=head) if last_name(head) in ("Literal", "Annotated"):
                    return False
                case ast.Call(func=ast.Attribute(value=ast.Name(id="__all__"))):
                    return True
                case ast.Call(args=[first, *_]):
                    return last_name(outer.func) == "cast" and child is first
                case ast.keyword():
                    return outer.arg == "bound"
                case ast.arg() | ast.stmt():
                    targets = getattr(outer, "targets", [getattr(outer, "target", outer)])
                    hints = (getattr(outer, field, None) for field in ("annotation", "returns"))
                    return child in hints or last_name(targets[0]) == "__all__"
            child = outer
        return False


def _decorators(node: ast.stmt) -> list[str]:
    return [last_name(decorator) for decorator in getattr(node, "decorator_list", [])]


def _position(node: ast.AST) -> tuple[int, int]:
    return getattr(node, "lineno", 0), getattr(node, "col_offset", 0)


def _last_line(node: ast.AST) -> int:
    return getattr(node, "end_lineno", 0)
