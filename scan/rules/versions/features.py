"""Find the syntax and standard-library names in some files that one version of Python lacks."""

import ast
import builtins
import re
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from vibebot.scan.checker.diagnostic import SYNTAX, Diagnostic, class_name
from vibebot.scan.checker.ty import NEWEST_MINOR, OLDEST_MINOR, oldest_minor
from vibebot.scan.context import Scan
from vibebot.scan.index.exports import may_bind
from vibebot.scan.index.module import read_module
from vibebot.scan.index.nodes import last_name, scope_names
from vibebot.scan.index.resolver import define
from vibebot.scan.index.site import Site
from vibebot.scan.index.standard_library import ADDED, ADDED_METHODS, VALUE_TYPES, is_standard
from vibebot.scan.source.codebase import Codebase
from vibebot.scan.source.python_versions import known_versions

_ERRORS = {
    "import-not-found": "ImportError",
    "missing-module-member": "ImportError",
    "missing-attribute": "AttributeError",
    "unresolved-reference": "NameError",
    "unknown-argument": "TypeError",
}
_TYPES = {name for name, value in vars(builtins).items() if isinstance(value, type)}
_GENERIC_SINCE_9 = ("list", "dict", "set", "frozenset", "tuple", "type")
_LATE_WORDS = {re.split(r"[.(]", name.removesuffix("=)"))[-1] for name in (*ADDED, *ADDED_METHODS)}


class Feature(NamedTuple):
    """`what` names it in a sentence, `name` is the text at its position, and `error` is raised."""

    path: str
    line: int
    column: int
    name: str
    what: str
    error: str
    said: Diagnostic | None = None


def lacking(scan: Scan, side: Codebase, paths: Collection[str], minor: int) -> Iterator[Feature]:
    """The features in `paths` that Python 3.`minor` lacks. `other_python` confirms ty's."""
    for found in scan.checker.diagnostics(side, paths, max(minor, OLDEST_MINOR)):
        yield from filter(None, [_feature(side, found)])
    words = "|".join([*_LATE_WORDS, *(_GENERIC_SINCE_9 if minor < 9 else ())])
    for path in paths if minor < 10 else ():
        module, is_edit = read_module(side, path), side is scan.head and not is_rebound(scan, path)
        lines = scan.change.added_lines(path) if is_edit else range(len(module.source.lines) + 1)
        hinted = (n for n in lines if re.search(rf"\||\b(?:{words})\b", module.source.line(n)))
        for site in module.on_lines(hinted):
            yield from _before_310(side, path, site, minor)


def is_rebound(scan: Scan, path: str) -> bool:
    """Whether old lines may now fail: the file is for another Python, or runs its annotations."""
    lost_future = ("__future__" in scan.base.text(path)) > ("__future__" in scan.head.text(path))
    return lost_future or known_versions(scan.head, path) != known_versions(scan.base, path)


def other_python(
    scan: Scan,
    side: Codebase,
    found: Diagnostic,
    minors: Iterable[int] = (NEWEST_MINOR, OLDEST_MINOR),
) -> int | None:
    """The first of these versions on which ty has no such complaint."""
    own = oldest_minor(side, found.path)
    for minor in (minor for minor in minors if minor != own or found.notes):
        there = scan.checker.diagnostics(side, [found.path], minor)
        if not any((other.start, other.key) == (found.start, found.key) for other in there):
            return minor
    return None


def _feature(codebase: Codebase, found: Diagnostic) -> Feature | None:
    path, (line, column), name = found.path, found.start, found.name
    if found.code == SYNTAX:
        what = found.newer_syntax
        return Feature(path, line, column, "", what, "SyntaxError") if what else None
    module, callee = read_module(codebase, path), found.callee
    is_named = found.is_on_other_versions or is_standard(found.module.partition(".")[0])
    match found.code:
        case "import-not-found" | "missing-module-member" if is_named:
            full = f"{found.module}.{name}".lstrip(".")
        case "missing-attribute" if is_named or _is_of_value(found):
            full = f"{found.module}.{name}".lstrip(".")
            line, column = found.end[0], found.end[1] - len(name)
        case "unknown-argument" if callee and callee.standard and not found.union:
            full = f"{name}="
        case "unresolved-reference" if found.is_on_other_versions and name not in module.names:
            full = "" if may_bind(codebase, path, name) else name
        case _:
            return None
    top = (found.module or name).partition(".")[0]
    is_foreign = (found.module and not is_standard(top)) or codebase.resolve(top, path)
    if is_foreign or not (full and module.parses):
        return None
    return Feature(path, line, column, name, f"`{full}`", _ERRORS[found.code], found)


def _is_of_value(found: Diagnostic) -> bool:
    return any(class_name(text) in VALUE_TYPES for text in found.types)


def _before_310(codebase: Codebase, path: str, site: Site, minor: int) -> Iterator[Feature]:
    """The features at a site that 3.9 or 3.10 added. ty's stubs begin at 3.10."""
    module = read_module(codebase, path)

    def late(node: ast.AST, name: str, full: str, error: str, added: int = 0) -> list[Feature]:
        line, column = module.source.place([*module.offsets(name, node), module.span(node)[0]][0])
        is_late = (added or ADDED.get(full, 0)) > minor
        return [Feature(path, line, column, name, f"`{full}`", error)] if is_late else []

    def meaning(node: ast.expr) -> str:
        """The full name of something outside the project, a builtin's being its own."""
        if isinstance(node, ast.Name) and not module.visible(node.id, node):
            return "" if module.stars else node.id
        found = define(codebase, path, node) if isinstance(node, ast.Name | ast.Attribute) else ""
        return found if isinstance(found, str) else ""

    match node := site.node:
        case ast.BinOp(_, ast.BitOr()) if _is_union(site, node):
            yield Feature(path, *module.start(node), "", "`X | Y` between types", "TypeError")
        case ast.Subscript(ast.Name(name) as base) if meaning(base) in _GENERIC_SINCE_9:
            yield from late(base, name, f"{name}[...]", "TypeError", 9)
        case ast.alias(name) if not codebase.resolve(origin := module.imported(node).module, path):
            yield from late(node, name, f"{origin}.{name}", "ImportError")
        case ast.Attribute(_, name) if name in ADDED_METHODS:
            if isinstance(site.parents[0], ast.Call) and not codebase.mentioning([f"def {name}"]):
                yield from late(node, name, name, "AttributeError", ADDED_METHODS[name])
        case ast.Attribute(_, name, ast.Load()) if name in _LATE_WORDS:
            yield from late(node, name, meaning(node), "AttributeError")
        case ast.Name(name, ast.Load()) if name in ADDED:
            yield from late(node, name, meaning(node), "NameError")
        case ast.keyword(str(name)) if name in _LATE_WORDS and type(site.parents[0]) is ast.Call:
            yield from late(node, name, f"{meaning(site.parents[0].func)}({name}=)", "TypeError")


def _is_union(site: Site, node: ast.BinOp) -> bool:
    """The outermost `|` of a union. Between values, such as sets or flags, it works everywhere."""
    if isinstance(site.parents[0], ast.BinOp):
        return False
    for parent, child in site.steps():
        if isinstance(parent, ast.Call) or last_name(parent) in ("Annotated", "Literal"):
            break
        if child in (getattr(parent, "annotation", None), getattr(parent, "returns", None)):
            return True
    members = [node.left, node.right]
    while isinstance(first := members[0], ast.BinOp):
        members[:1] = first.left, first.right
    if any(isinstance(m, ast.Constant) and m.value is None for m in members):
        return all(isinstance(m, ast.Constant) or _is_type(m, site) for m in members)
    return any(_is_builtin_type(member, site) for member in members)


def _is_type(node: ast.expr, site: Site) -> bool:
    is_class = last_name(node)[:1].isupper() and not isinstance(node, ast.Call)
    return is_class or _is_builtin_type(node, site)


def _is_builtin_type(node: ast.expr, site: Site) -> bool:
    name = node.value if isinstance(node, ast.Subscript) else node
    is_type = isinstance(name, ast.Name) and name.id in _TYPES
    return is_type and last_name(name) not in scope_names(site.home(last_name(name)))
