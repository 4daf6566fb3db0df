"""What a module does while it is imported, as against what it only keeps for later."""

import ast
import re
from collections.abc import Iterator

from vibebot.scan.source.change import Change
from vibebot.scan.source.codebase import Codebase

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
# Calls that make an object, or wire one up.
_BUILDS = re.compile(
    r"[A-Z]\w*|get_?[lL]ogger|compile|namedtuple|(frozen)?set|dict|list|tuple|(re_)?path|include"
    r"|int|float|str|len|range|sorted|min|max|sum|zip|split|join|format|date(time)?|timedelta"
    r"|partial|defaultdict|deque|object|auto"
    r"|declarative_base|(async_)?sessionmaker|create_(async_)?engine|include_router|add_\w+|mount"
)
# A statement or a class's member, and the names through which other code uses it.
_Part = tuple[ast.AST, set[str]]


class EditedModule:
    """What the diff did to one module. It `is_real` unless only comments or layout changed.

    `names` are those whose definitions changed, with the module's other ones that use them.
    `dropped` are gone, and it `is_rewired` if code changed that runs on import.
    """

    def __init__(self, change: Change, path: str) -> None:
        old = dict(_parts(_body(change.base, change.old_path(path) or "")))
        new = dict(_parts(_body(change.head, path)))
        gone, come = ([a[key] for key in a.keys() - b.keys()] for a, b in ((old, new), (new, old)))
        self.path = path
        is_moved = change.old_path(path) != path
        self.is_real = is_moved or [*old] != [*new] or not new
        self.is_rewired = is_moved or _outline(old) != _outline(new)
        self.dropped = {name for node, _ in gone for name in _bound(node)}
        self.dropped -= {name for node, _ in come for name in _bound(node)}
        self.names = {name for _, names in (*gone, *come) for name in names}
        for node, names in new.values() if self.names else ():
            if not self.names.isdisjoint(_spelled(ast.walk(node))):
                self.names.update(names)
        whole = ast.Module(_body(change.head, path), [])
        self.is_rewired |= not self.names.isdisjoint(used_on_import(whole))


def used_on_import(tree: ast.Module) -> set[str]:
    return _spelled(_on_import(tree))


def only_defines(tree: ast.Module) -> bool:
    loose = (node for node in tree.body if not isinstance(node, (*_FUNCTIONS, ast.ClassDef)))
    return not any(map(_acts, (node for statement in loose for node in _on_import(statement))))


def prepares(codebase: Codebase, importer: str, path: str) -> bool:
    """Whether `importer` does something, or asks something, before it imports `path`."""
    lines = (
        found.line
        for found in codebase.imports(importer)
        for name in (found.module, f"{found.module.removesuffix('.')}.{found.name}")
        if codebase.resolve(name, importer) == path
    )
    line = min(lines, default=0)
    return any(
        line <= (statement.end_lineno or 0) or not only_defines(ast.Module([statement], []))
        for statement in _body(codebase, importer)
        if statement.lineno <= line and not isinstance(statement, ast.Import | ast.ImportFrom)
    )


def _on_import(node: ast.AST) -> Iterator[ast.AST]:
    """Every node but those in the bodies of functions and under `if __name__ == ...`."""
    yield node
    is_main = isinstance(node, ast.If) and "__name__" in _spelled(ast.walk(node.test))
    later = node.body if isinstance(node, _FUNCTIONS) else ()
    for child in ast.iter_child_nodes(node) if not is_main else ():
        if child not in later:
            yield from _on_import(child)


def _acts(node: ast.AST) -> bool:
    match node:
        case ast.Call(ast.Name(name) | ast.Attribute(attr=name)):
            return not _BUILDS.fullmatch(name)
        case ast.Subscript(ctx=ast.Store()) | ast.Attribute(ctx=ast.Store()):
            return True
    return isinstance(node, ast.Call | ast.While | ast.With | ast.Raise)


def _body(codebase: Codebase, path: str) -> list[ast.stmt]:
    source = codebase.source(path)
    return source.tree.body if source and source.tree else []


def _parts(body: list[ast.stmt], owner: str = "") -> Iterator[tuple[str, _Part]]:
    """Split code into statements and class members, each keyed by its class and syntax tree."""
    for node in body:
        if isinstance(node, ast.ClassDef) and not owner:
            header = ast.List(
                [*node.decorator_list, *node.bases, *(k.value for k in node.keywords)]
            )
            yield f"{node.name}({ast.dump(header)})", (header, {node.name})
            yield from _parts(node.body, node.name)
        else:
            is_method = isinstance(node, _FUNCTIONS) and not node.name.startswith("__")
            names = {owner} if owner and not is_method else _bound(node)
            yield f"{owner}.{ast.dump(node)}", (node, names)


def _outline(parts: dict[str, _Part]) -> list[object]:
    return [
        (node.name, *map(ast.dump, filter(None, (node.args, node.returns, *node.decorator_list))))
        if isinstance(node, _FUNCTIONS)
        else text
        for text, (node, _) in parts.items()
    ]


def _bound(statement: ast.AST) -> set[str]:
    if isinstance(statement, (*_FUNCTIONS, ast.ClassDef)):
        return {statement.name}
    nodes = list(_on_import(statement))
    stored = {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    return stored | {n.asname or n.name for n in nodes if isinstance(n, ast.alias)} - {"*"}


def _spelled(nodes: Iterator[ast.AST]) -> set[str]:
    return {getattr(node, "id", "") or getattr(node, "attr", "") for node in nodes}
