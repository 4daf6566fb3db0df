"""Modules and attributes that exist at run time although no definition shows them."""

import ast
import posixpath
import re
from contextlib import suppress
from typing import TYPE_CHECKING

from vibebot.scan.index.module import read_module
from vibebot.scan.index.nodes import dotted, last_name
from vibebot.scan.index.site import Site
from vibebot.scan.index.standard_library import is_standard
from vibebot.scan.index.symbols import defining
from vibebot.scan.source.codebase import Codebase
from vibebot.scan.source.distributions import may_give
from vibebot.scan.source.memo import remembered
from vibebot.scan.source.requirements import normalised
from vibebot.scan.source.text import Source

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

_GENERATED = re.compile(r"_\w*version\w*|\w+_pb2(_grpc)?|_?generated|_build_?\w*")
_NATIVE = (".c", ".cc", ".cpp", ".rs", ".pyx", ".f90")
_NOT_A_SOURCE = re.compile(r".*\.(py|pyc|md|rst|txt|json|ya?ml|toml|html|bak|orig|old)")
_REDIRECTS = re.compile(r"sys\.modules(\[.*\]\s*=[^=]|\.(update|setdefault))|meta_path")
_EXTENDS_PATH = re.compile(r"__path__( *\+?=|\.(append|insert|extend))|declare_namespace")
_SETTERS = ("setattr", "__setattr__")


@remembered
def may_be_built(codebase: Codebase, stem: str) -> bool:
    """Whether the absent module at `stem`, a path with no suffix, may be compiled or generated."""
    files, name = codebase.snapshot.files, posixpath.basename(stem)
    namesakes = (path for path in files if path.startswith((f"{stem}.", f"{stem}/__init__.")))
    outside = (*codebase.snapshot.submodules, *codebase.snapshot.links)
    return bool(
        any(not _NOT_A_SOURCE.fullmatch(path) for path in namesakes)
        or any(f"{stem}/".startswith(f"{path.removesuffix('.py')}/") for path in outside)
        or _GENERATED.fullmatch(name)
        or is_ignored(codebase, stem, (".py", "/__init__.py"))
        or _is_build_output(codebase, stem)
    )


def may_be_redirected(codebase: Codebase, package: str, importer: str, name: str) -> bool:
    """Whether a package above, or the importer, registers modules of its own making."""
    folders = [package[: slash.end()] for slash in re.finditer("/", package)]
    near = [package, importer, *(f"{folder}__init__.py" for folder in folders)]
    if any(_redirects(codebase, path) for path in near):
        return True
    entry = re.compile(rf"sys\.modules\S*[\[(].*\b{re.escape(name)}['\"]")
    return any(entry.search(codebase.text(path)) for path in codebase.mentioning([name]))


@remembered
def _redirects(codebase: Codebase, path: str) -> bool:
    return _REDIRECTS.search(codebase.text(path)) is not None or extends_path(codebase, path)


def extends_path(codebase: Codebase, package: str) -> bool:
    return _EXTENDS_PATH.search(codebase.text(package)) is not None


def is_installed(codebase: Codebase, top: str, importer: str) -> bool:
    """Whether the standard library or another distribution has a module of this name."""
    projects = codebase.projects.values()
    own = {normalised(str(project.declared("project.name"))) for project in projects}
    declared = {found.name for project in projects for found in project.dependencies} - own
    environment = codebase.environment_of(importer)
    installed = {found.name for found in environment.providers(top)} - own if environment else ()
    return is_standard(top) or bool(installed) or any(may_give(name, top) for name in declared)


@remembered
def is_injected_builtin(codebase: Codebase, name: str) -> bool:
    pattern = rf"""builtins?_*(\.{name}\s*=[^=]|(\.__dict__)?\[['"]{name}['"]|, *['"]{name}['"])"""
    if name == "_" or name.endswith("gettext"):
        pattern += r"|\.install\("
    files = codebase.mentioning(["builtin", "gettext"])
    return any(re.search(pattern, codebase.text(path)) for path in files)


@remembered
def is_in_use(codebase: Codebase, name: str) -> bool:
    """Whether an object of the project may have it: it is defined, stored, quoted or a keyword."""
    word = re.escape(name)
    given = re.compile(
        rf"""{word}(?:["'](?<=["']{word}.)|(?<=\.{word}) *=(?!=)|(?<!\w{word})=(?!=))"""
    )
    texts = map(codebase.text, codebase.mentioning([name]))
    return any(map(given.search, texts)) or bool(defining(codebase, name))


@remembered
def stores(codebase: Codebase, name: str) -> list[tuple[str, int, str]]:
    """Each file and line that sets an attribute `name` from outside, and the owner's last name."""
    word = re.escape(name)
    store = re.compile(
        rf"""\.{word}\b(?:[\w., ]*\)? *=[^=]|:$|: .*=)|setattr_*\(.*["']{word}["']""", re.M
    )
    paths = (path for path in codebase.mentioning([name]) if store.search(codebase.text(path)))
    sites = ((path, site) for path in paths for site in read_module(codebase, path).matching(store))
    owners = ((path, site.line, _owner_of_store(site, name)) for path, site in sites)
    return [(path, line, owner) for path, line, owner in owners if owner]


def _owner_of_store(site: Site, name: str) -> str:
    match site.node:
        case ast.Attribute(owner, attribute, ast.Store()) if attribute == name:
            is_read = isinstance(site.parents[0], ast.AugAssign)
            is_own = dotted(owner) == "self" and Site(owner, site.parents).own_class()
            return "" if is_read or is_own else last_name(owner) or "?"
        case ast.Call(function, [owner, *_, key, _] | [(key as owner), _]):
            is_setter = dotted(function).endswith(_SETTERS) and "monkeypatch" not in dotted(
                function
            )
            return (
                last_name(owner) or "?" if is_setter and getattr(key, "value", "") == name else ""
            )
    return ""


def is_ignored(codebase: Codebase, stem: str, ends: tuple[str, ...] = ("",)) -> bool:
    """Whether git ignores the path with one of `ends`. The nearest rule that matches decides."""
    parts = stem.split("/")
    for depth in reversed(range(len(parts))):
        if rules := codebase.source("/".join([*parts[:depth], ".gitignore"])):
            inside, spec = "/".join(parts[depth:]), _ignore_rules(rules)
            verdicts = {spec.check_file(inside + end).include for end in ends}
            if verdicts != {None}:
                return True in verdicts
    return False


@remembered
def _ignore_rules(gitignore: Source) -> "GitIgnoreSpec":
    from pathspec import GitIgnoreSpec

    spec = GitIgnoreSpec.from_lines([])
    for line in gitignore.lines:
        with suppress(ValueError, re.error):  # git passes over a pattern that it cannot read
            spec += GitIgnoreSpec.from_lines([line])
    return spec


def _is_build_output(codebase: Codebase, stem: str) -> bool:
    """Whether a build file names the module, or it is private beside native sources."""
    files = codebase.snapshot.files
    package, name = ["", *stem.split("/")][-2:]
    native = [path for path in files if path.endswith(_NATIVE)]
    if any(name[0] == "_" or posixpath.basename(path).startswith(f"{name}.") for path in native):
        return True
    built = (module for project in codebase.projects.values() for module in project.built_modules)
    return any(f".{module}".endswith(f".{package}.{name}".replace("..", ".")) for module in built)
