"""Find the syntax and standard-library names in some files that one version of Python lacks."""

import ast
import builtins
import re
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from vibebot.scan.checker.diagnostic import Diagnostic, Kind
from vibebot.scan.checker.ty import NEWEST_MINOR, OLDEST_MINOR, diagnose
from vibebot.scan.index.exports import may_bind
from vibebot.scan.index.module import Module, read_module
from vibebot.scan.index.nodes import last_name, scope_names
from vibebot.scan.index.resolver import define
from vibebot.scan.index.site import Site
from vibebot.scan.index.standard_library import ADDED, ADDED_METHODS, is_standard
from vibebot.scan.source.codebase import Codebase
from vibebot.scan.source.snapshot import Overlay

_ERRORS = {
    Kind.NO_MODULE: "ImportError",
    Kind.NO_IMPORTED_NAME: "ImportError",
    Kind.NO_ATTRIBUTE: "AttributeError",
    Kind.UNBOUND_NAME: "NameError",
    Kind.UNKNOWN_KEYWORD: "TypeError",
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
    is_removed: bool = False


def lacking(codebase: Codebase, texts: Mapping[str, str], minor: int) -> Iterator[Feature]:
    """Only what another version has. What none has is a mistake for other rules to report.

    `texts` has each file's text, or the part of it that matters with the same line numbers.
    """
    yield from _from_checker(codebase, texts, minor)
    for path in texts if minor < 10 else ():
        module = read_module(codebase, path)
        words = "|".join([*_LATE_WORDS, *(_GENERIC_SINCE_9 if minor < 9 else ())])
        pattern, lines = re.compile(rf"\||\b(?:{words})\b"), texts[path].split("\n")
        for site in module.on_lines(n for n, line in enumerate(lines, 1) if pattern.search(line)):
            yield from _before_310(codebase, path, module, site, minor)


def _from_checker(codebase: Codebase, texts: Mapping[str, str], minor: int) -> Iterator[Feature]:
    """ty sees each file alone, which is quick, and all that it then knows is standard."""
    numbered = {f"file-{number}.py": path for number, path in enumerate(texts)}
    alone = Codebase(Overlay({name: texts[p].encode("utf-8-sig") for name, p in numbered.items()}))
    with TemporaryDirectory() as folder:

        def features(files: Collection[str], version: int) -> set[Feature]:
            said = diagnose(alone, files, Path(folder), version)[0] if files else []
            return {f for d in said if (f := _feature(codebase, numbered[d.path], d))}

        found = features(numbered, max(minor, OLDEST_MINOR))
        for other in (NEWEST_MINOR, OLDEST_MINOR):
            doubted = {feature.path for feature in found}
            still = features([name for name, path in numbered.items() if path in doubted], other)
            yield from (f._replace(is_removed=other < minor) for f in sorted(found - still))
            found &= still


def _feature(codebase: Codebase, path: str, found: Diagnostic) -> Feature | None:
    line, column = found.line, max(found.column, 1)
    if found.kind is Kind.SYNTAX:
        what = found.newer_syntax
        return Feature(path, line, column, "", what, "SyntaxError") if what else None
    module = read_module(codebase, path)
    if found.kind not in _ERRORS or not module.parses:
        return None
    node = module.node_at(line, column)
    match found.kind, module.statement(node) if node is not module.tree else None:
        case Kind.NO_MODULE | Kind.NO_IMPORTED_NAME, ast.Import() | ast.ImportFrom() as statement:
            origin = getattr(statement, "module", None) or ""
            name = node.name if isinstance(node, ast.alias) else origin
            full = f"{origin}.{name}" if origin and isinstance(node, ast.alias) else name
            top = full.partition(".")[0]
            if (
                getattr(statement, "level", 0)
                or not is_standard(top)
                or codebase.resolve(top, path)
            ):
                return None
        case Kind.NO_ATTRIBUTE, _ if not found.is_about_none:
            name = found.names[-1]
            full = f"{found.module}.{name}".lstrip(".")
            line, column = found.end[0], found.end[1] - len(name)
            if found.module and codebase.resolve(found.module.partition(".")[0], path):
                return None
        case Kind.UNKNOWN_KEYWORD, _ if found.parameters:
            name, full = found.parameters[0], f"{found.parameters[0]}="
        case Kind.UNBOUND_NAME, _ if isinstance(node, ast.Name):
            name = full = node.id
            if name in module.names or may_bind(codebase, path, name):
                return None
        case _:
            return None
    return Feature(path, line, column, name, f"`{full}`", _ERRORS[found.kind])


def _before_310(
    codebase: Codebase, path: str, module: Module, site: Site, minor: int
) -> Iterator[Feature]:
    def late(node: ast.AST, name: str, full: str, error: str, added: int = 0) -> list[Feature]:
        line = getattr(node, "end_lineno" if isinstance(node, ast.Attribute) else "lineno")
        start = module.offsets(name, node)[:1] or [module.span(node)[0]]
        column = start[0] - module.source.offset(line, 0)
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
    members = [node.right]
    while isinstance(node.left, ast.BinOp):
        node = node.left
        members.append(node.right)
    members.append(node.left)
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
