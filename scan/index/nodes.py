"""Questions about a piece of syntax that need neither its file nor the rest of the project."""

import ast
from collections.abc import Iterable, Iterator

from vibebot.scan.source.memo import remembered

Function = ast.FunctionDef | ast.AsyncFunctionDef
Definition = Function | ast.ClassDef
Scope = Definition | ast.Lambda
Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
Binding = ast.stmt | ast.Name | ast.arg | ast.alias | ast.ExceptHandler | ast.pattern
Bindings = dict[str, list[Binding]]

TYPING_FLAGS = ("TYPE_CHECKING", "MYPY")
BLOCKS = ("body", "handlers", "cases", "orelse", "finalbody")


def dotted(node: ast.AST) -> str:
    """The text "a.b" for `a.b`, `a.b(x)` or `a.b[x]`; "" for any other expression."""
    node, parts = bare(node), []
    while isinstance(node, ast.Attribute):
        parts.append(node.attr)
        node = node.value
    return ".".join([node.id, *reversed(parts)]) if isinstance(node, ast.Name) else ""


def last_name(node: ast.AST) -> str:
    """The text "c" for `c`, `a.b.c`, `a.b.c(x)` or `a.b.c[x]`; "" for any other expression."""
    node = bare(node)
    return node.attr if isinstance(node, ast.Attribute) else getattr(node, "id", "")


def bare(node: ast.AST) -> ast.AST:
    """An expression without its calls and subscripts: `a.b` for `a.b(x)` and `a.b[x]`."""
    while isinstance(node, ast.Call | ast.Subscript):
        node = node.func if isinstance(node, ast.Call) else node.value
    return node


def decorators(node: ast.AST) -> list[str]:
    """The last name of each of a definition's decorators."""
    return [last_name(decorator) for decorator in getattr(node, "decorator_list", ())]


def extent(node: ast.AST) -> range:
    """The lines that a node covers, with its decorators."""
    first = (getattr(node, "decorator_list", None) or [node])[0]
    return range(getattr(first, "lineno", 0), getattr(node, "end_lineno", 0) + 1)


def origin(node: ast.ImportFrom) -> str:
    return "." * node.level + (node.module or "")


def positional(function: Function | ast.Lambda) -> list[ast.arg]:
    return [*function.args.posonlyargs, *function.args.args]


def own_name(function: Function) -> str:
    """What a method calls its instance or class."""
    return next((arg.arg for arg in positional(function)), "")


def is_type_checking(node: ast.If) -> bool:
    return last_name(node.test) in TYPING_FLAGS and not isinstance(node.test, ast.Call)


def is_binding(mention: ast.AST) -> bool:
    """Whether a mention of a name gives it a value."""
    if hasattr(mention, "ctx"):
        return isinstance(mention.ctx, ast.Store)
    return not isinstance(mention, ast.Constant | ast.Global | ast.Nonlocal)


def names_in(node: ast.AST) -> list[str]:
    """The names that this very node reads, binds or declares. A star import gives "*"."""
    match node:
        case ast.Name(id=name) | ast.arg(arg=name) | ast.MatchMapping(rest=str(name)):
            return [name]
        case ast.alias():
            return [node.asname or node.name.partition(".")[0]]
        case ast.Global() | ast.Nonlocal():
            return node.names
    own = getattr(node, "name", None)
    return [own] if isinstance(own, str) else []


def statements(node: ast.AST) -> list[ast.AST]:
    """The node and the statements at any depth in it, with their `except` and `case` clauses."""
    found = [node]
    for outer in found:
        for block in BLOCKS:
            found += getattr(outer, block, ())
    return found


def children(node: ast.AST) -> list[ast.AST]:
    """A node's children without `Load` and `Store`; twice as fast as `ast.iter_child_nodes`."""
    found = []
    for field in node._fields:
        value = getattr(node, field, None)
        if type(value) is list:
            found += [item for item in value if isinstance(item, ast.AST)]
        elif field != "ctx" and isinstance(value, ast.AST):
            found.append(value)
    return found


def own_statements(scope: ast.AST) -> list[ast.AST]:
    """The statements at any depth that run in this scope, and not in one inside it."""
    found = [scope]
    for outer in found:
        for block in BLOCKS if outer is scope or not isinstance(outer, Definition) else ():
            found += getattr(outer, block, ())
    return found[1:]


def running(body: Iterable[ast.AST], *, typing: bool = False) -> Iterator[ast.AST]:
    """The nodes of one scope in order, without inner scopes.

    What only a type checker sees is left out too, unless `typing`.
    """
    waiting = list(body)[::-1]
    while waiting:
        node = waiting.pop()
        yield node
        if isinstance(node, ast.If) and not typing and is_type_checking(node):
            waiting += node.orelse[::-1]
        elif isinstance(node, ast.comprehension):
            waiting += [*node.ifs, node.iter]
        elif not isinstance(node, Scope):
            waiting += children(node)[::-1]


def bindings(body: Iterable[ast.AST], *, typing: bool = False) -> Bindings:
    """The names that running `body` can bind in its own scope."""
    found: Bindings = {}
    for node in running(body, typing=typing):
        if isinstance(node, Binding) and is_binding(node):
            for name in names_in(node):
                found.setdefault(name, []).append(node)
    return found


@remembered
def scope_names(scope: ast.AST) -> Bindings:
    """What a module, definition or comprehension binds, for type checkers too.

    A `global` or `nonlocal` statement comes first in the list of a name that it declares.
    """
    if isinstance(scope, Comprehension):
        return bindings(loop.target for loop in scope.generators)
    parameters = ast.iter_child_nodes(scope.args) if hasattr(scope, "args") else ()
    body = [scope.body] if isinstance(scope, ast.Lambda) else getattr(scope, "body", [])
    found = bindings([*(arg for arg in parameters if isinstance(arg, ast.arg)), *body], typing=True)
    for node in own_statements(scope) if isinstance(scope, Definition) else ():
        if isinstance(node, ast.Global | ast.Nonlocal):
            for name in node.names:
                found.setdefault(name, []).insert(0, node)
    return found


@remembered
def class_members(node: ast.ClassDef) -> Bindings:
    """What the body binds or declares, and what the methods store on their first argument."""
    members = bindings(node.body)
    for method in [m for found in members.values() for m in found if isinstance(m, Function)]:
        owners = (own_name(method), "self")
        for inner in statements(method):
            for stored in stored_attributes(inner):
                if getattr(stored.value, "id", None) in owners and isinstance(inner, ast.stmt):
                    members.setdefault(stored.attr, []).append(inner)
    return members


def dataclass_options(node: ast.ClassDef) -> set[str] | None:
    """The options that a class's `@dataclass` turns on. None if it is no dataclass."""
    for mark in node.decorator_list:
        if last_name(mark) == "dataclass":
            keywords = getattr(mark, "keywords", ())
            return {k.arg for k in keywords if getattr(k.value, "value", None) is True}
    return None


def is_frozen(node: ast.ClassDef) -> bool:
    return "frozen" in (dataclass_options(node) or ()) or "NamedTuple" in map(last_name, node.bases)


def slots(node: ast.ClassDef) -> list[str] | None:
    """The attributes that the class makes room for, if it lists them plainly."""
    if "slots" in (dataclass_options(node) or ()):
        return [last_name(field.target) for field in node.body if isinstance(field, ast.AnnAssign)]
    for statement in node.body if len(class_members(node).get("__slots__", ())) == 1 else ():
        match statement:
            case ast.Assign([ast.Name("__slots__")], value):
                items = getattr(value, "elts", None) or getattr(value, "keys", None)
                items = items or ([value] if not hasattr(value, "elts") else [])
                if all(isinstance(item, ast.Constant) for item in items):
                    return [str(item.value) for item in items]
    return None


def stored_attributes(statement: ast.AST) -> Iterator[ast.Attribute]:
    """The attributes that this statement assigns, leaving out those inside it."""
    waiting: list[ast.AST | None] = []
    match statement:
        case ast.Assign(targets):
            waiting += targets
        case ast.AnnAssign(target) | ast.For(target):
            waiting.append(target)
        case ast.With(items) | ast.AsyncWith(items):
            waiting += (item.optional_vars for item in items)
    for node in waiting:
        if isinstance(node, ast.Attribute):
            yield node
        waiting += [node.value] if isinstance(node, ast.Starred) else getattr(node, "elts", ())
