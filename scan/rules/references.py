"""stale-reference: a patch target, an imported string or an entry point that leads nowhere."""

import ast
import builtins
import posixpath
import re
from collections.abc import Iterator
from dataclasses import replace

from vibebot.scan.filters import expected
from vibebot.scan.finding import Finding
from vibebot.scan.index.module import Module
from vibebot.scan.index.nodes import dotted
from vibebot.scan.index.resolver import define, define_member
from vibebot.scan.index.site import Site
from vibebot.scan.index.symbols import Symbol, as_class
from vibebot.scan.rule import Rule, fixer
from vibebot.scan.rules.attributes import missing_from_class
from vibebot.scan.rules.imports import missing_member, missing_module
from vibebot.scan.source.codebase import Codebase
from vibebot.scan.source.text import Source

_CALLS = re.compile(r"\bpatch(\.\w+)?\(|patch\.(set|del)attr\(|import_module\(|__import__\(")
_IMPORTS = re.compile(r"(importlib\.)?import_module|__import__")
_PATCHES = re.compile(
    r"(.*mock\w*\.)?patch(\.object|\.dict|\.multiple)?|monkeypatch\.(set|del)attr"
)
_DOTTED = re.compile(r"\.*[^\W\d]\w*(\.\w+)*")
# How setuptools is told to read a field, such as the version, from the code.
_ATTR = re.compile(r"""^[^#\n]*?[={] *attr *[:=] *["']?(\w+\.[\w.]+)""", re.MULTILINE)


def stale_strings(codebase: Codebase, path: str, module: Module) -> Iterator[Finding]:
    for site in module.matching(_CALLS):
        if isinstance(site.node, ast.Call) and (found := _in_call(codebase, path, module, site)):
            errors_meant = (expected.IMPORT_ERRORS, ("AttributeError",))
            if not any(expected.is_expected(site, errors) for errors in errors_meant) and (
                not expected.is_asked_for(module, found.name.rpartition(".")[2])
            ):
                yield found.rated("doubtful") if expected.depends_on_environment(site) else found


def stale_entry_points(codebase: Codebase, path: str, source: Source) -> Iterator[Finding]:
    entries = {e.text: e for e in codebase.project_of(path).entry_points if e.manifest == path}
    for text, entry in entries.items():
        for start in entry.offsets(source.text) if _DOTTED.fullmatch(entry.module) else ():
            at = STALE_REFERENCE.at(path, *source.place(start))
            file = codebase.resolve(entry.module, path)
            if file and entry.attribute:
                at = _moved(at, text.index(entry.attribute, text.index(":")))
                yield from filter(None, [_follow(codebase, at, Symbol(file), entry.attribute)])
            else:
                yield from filter(None, [missing_module(codebase, at, entry.module)])
    for match in _ATTR.finditer(source.text) if not path.endswith(".py") else ():
        at = STALE_REFERENCE.at(path, *source.place(match.start(1)))
        if found := missing_target(codebase, at, match[1]):
            yield found.rated("doubtful")


def _in_call(codebase: Codebase, path: str, module: Module, site: Site) -> Finding | None:
    call = site.node
    assert isinstance(call, ast.Call)
    function = dotted(call.func)
    options = {keyword.arg: keyword.value for keyword in call.keywords}
    if not call.args or isinstance(call.func, ast.Call) or options.keys() & {"create", "raising"}:
        return None
    first, text = call.args[0], _text(call.args[0])
    if _IMPORTS.fullmatch(function) and text:
        anchor = options.get("package", call.args[-1])
        own = codebase.module_name(posixpath.join(posixpath.dirname(path), "__init__.py"))
        starts_here = dotted(anchor) == "__package__" or _text(anchor) == own
        if (text[0] == "." and not starts_here) or "level" in options or len(call.args) > 4:
            return None
        return missing_module(codebase, _inside(path, module, first), text)
    if not _PATCHES.fullmatch(function):
        return None
    if text and text[0] != ".":
        return missing_target(codebase, _inside(path, module, first), text)
    name = _text(call.args[1]) if len(call.args) > 1 and not function.endswith("patch") else ""
    owner = define(codebase, path, first) if isinstance(first, ast.Name | ast.Attribute) else ""
    if isinstance(owner, str) or not name.isidentifier():
        return None
    return _follow(codebase, _inside(path, module, call.args[1]), owner, name)


def missing_target(codebase: Codebase, at: Finding, target: str) -> Finding | None:
    """The finding `at`, filled in, if a dotted path such as "shop.cart.Cart" leads nowhere."""
    parts = target.split(".")
    prefixes = [".".join(parts[:count]) for count in range(len(parts), 0, -1)]
    module = next((prefix for prefix in prefixes if codebase.resolve(prefix, at.path)), None)
    if module is None:
        return missing_module(codebase, at, prefixes[1]) if len(parts) > 1 else None
    file, rest = codebase.resolve(module, at.path) or "", target[len(module) + 1 :]
    found = _follow(codebase, _moved(at, len(module) + 1), Symbol(file), rest) if rest else None
    if found and file.endswith("__init__.py") and rest.startswith(f"{found.name}."):
        return missing_module(codebase, at, f"{module}.{found.name}") or found
    return found


def _follow(codebase: Codebase, at: Finding, owner: Symbol, names: str) -> Finding | None:
    """Look up the dotted `names` in a module or class, for as long as each is one of those."""
    name, _, rest = names.partition(".")
    if cls := as_class(codebase, owner):
        return missing_from_class(codebase, replace(at, name=name), cls)
    if owner.name or hasattr(builtins, name):  # `patch` lets any module have those
        return None
    if found := missing_member(codebase, at, owner.path, name):
        return replace(found, rule=at.rule)
    inner = define_member(codebase, owner, name) if rest else ""
    at = _moved(at, len(name) + 1)
    return _follow(codebase, at, inner, rest) if isinstance(inner, Symbol) else None


def _text(node: ast.expr) -> str:
    value = node.value if isinstance(node, ast.Constant) else None
    return value if isinstance(value, str) and _DOTTED.fullmatch(value) else ""


def _inside(path: str, module: Module, string: ast.expr) -> Finding:
    line, column = module.start(string)
    return STALE_REFERENCE.at(path, line, column + 1)


def _moved(at: Finding, columns: int) -> Finding:
    return replace(at, column=at.column + columns)


STALE_REFERENCE = Rule(
    "stale-reference",
    in_module=stale_strings,
    in_manifest=stale_entry_points,
    fix=fixer("attributes.missing_attribute"),
    rank=5,
)
