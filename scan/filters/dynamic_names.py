"""Modules and attributes that exist at run time although no definition shows them."""

import ast
import posixpath
import re
import sys
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase

from vibebot.scan.index.outline import Site, dotted, outline
from vibebot.scan.source.codebase import Codebase

_BUILD_FILES = ("pyproject.toml", "setup.py", "setup.cfg", "Cargo.toml", "CMakeLists.txt")
_GENERATED = re.compile(r"_\w*version\w*|\w+_pb2(_grpc)?|_?generated|_build_?\w*")
_NATIVE = (".c", ".cc", ".cpp", ".rs", ".pyx", ".f90")
_NOT_A_SOURCE = re.compile(r".*\.(py|pyc|md|rst|txt|json|ya?ml|toml|html|bak|orig|old)")
_REDIRECTS = re.compile(r"sys\.modules(\[.*\]\s*=[^=]|\.(update|setdefault))|meta_path")
_EXTENDS_PATH = re.compile(r"__path__( *\+?=|\.(append|insert|extend))|declare_namespace")
_REQUIREMENTS = re.compile(r"requirements.*\.(txt|in)$")
_SETTERS = ("setattr", "__setattr__")
_SETS = re.compile(r"setattr_*\(|__dict__|\bvars\(")


def may_be_built(codebase: Codebase, stem: str) -> bool:
    """Whether the absent module at `stem`, a path with no suffix, may be compiled or generated."""
    files, name = codebase.snapshot.files, posixpath.basename(stem)
    namesakes = (path for path in files if path.startswith((f"{stem}.", f"{stem}/__init__.")))
    outside = (*codebase.snapshot.submodules, *codebase.snapshot.links)
    return bool(
        any(not _NOT_A_SOURCE.fullmatch(path) for path in namesakes)
        or any(f"{stem}/".startswith(f"{path.removesuffix('.py')}/") for path in outside)
        or _GENERATED.fullmatch(name)
        or _is_ignored(codebase, stem)
        or _is_build_output(codebase, stem)
    )


def may_be_redirected(codebase: Codebase, package: str, importer: str, name: str) -> bool:
    """Whether a package above, or the importer, registers modules of its own making."""
    folders = [package[: slash.end()] for slash in re.finditer("/", package)]
    near = [package, importer, *(f"{folder}__init__.py" for folder in folders)]
    if any(_REDIRECTS.search(codebase.text(p)) or extends_path(codebase, p) for p in near):
        return True
    entry = re.compile(rf"sys\.modules\S*[\[(].*\b{re.escape(name)}['\"]")
    return any(entry.search(codebase.text(path)) for path in codebase.mentioning([name]))


def extends_path(codebase: Codebase, package: str) -> bool:
    return _EXTENDS_PATH.search(codebase.text(package)) is not None


def is_installed(codebase: Codebase, top: str) -> bool:
    """Whether the standard library or a declared dependency has a module of this name."""
    lists = filter(_REQUIREMENTS.search, codebase.snapshot.files)
    name = top.replace("_", "[-_]")
    entry = re.compile(rf"""(?:^|[\[,]\s*["']|^\s+["']){name}\s*(?:$|[<>=~!;\["'])""", re.I | re.M)
    texts = map(codebase.text, ["pyproject.toml", "setup.py", *lists])
    own = re.compile(r"^\s*(py[-_]modules|packages|include|known.first.party)\b[^\]]*", re.M)
    return top in sys.stdlib_module_names or any(entry.search(own.sub("", text)) for text in texts)


def is_injected_builtin(codebase: Codebase, name: str) -> bool:
    pattern = rf"""builtins?_*(\.{name}\s*=[^=]|(\.__dict__)?\[['"]{name}['"]|, *['"]{name}['"])"""
    if name == "_" or name.endswith("gettext"):
        pattern += r"|\.install\("
    files = codebase.mentioning(["builtin", "gettext"])
    return any(re.search(pattern, codebase.text(path)) for path in files)


def stores(codebase: Codebase, paths: Iterable[str], name: str) -> Iterator[tuple[str, Site, str]]:
    """Each place that sets, or may set, an attribute `name`, with the dotted name of its owner."""
    by_name = rf"|\.{name}\b(?:[\w., ]*\)? *=[^=]|:$|: .*=| in .*:$)" if name else ""
    pattern = re.compile(_SETS.pattern + by_name, re.MULTILINE)
    for path in paths:
        module = outline(codebase, path) if pattern.search(codebase.text(path)) else None
        for site in module.matching(pattern) if module else ():
            if owner := _owner_of_store(site, name):
                yield path, site, dotted(owner) or "?"


def _owner_of_store(site: Site, name: str) -> ast.expr | None:
    match site.node:
        case ast.Attribute(owner, attribute, ast.Store()) if attribute == name:
            return None if isinstance(site.parents[0], ast.AugAssign) else owner
        case ast.Call(function, [*_, key, _] as arguments) if dotted(function).endswith(_SETTERS):
            is_lasting = "monkeypatch" not in dotted(function)
            if is_lasting and (not isinstance(key, ast.Constant) or key.value == name):
                return arguments[0] if len(arguments) == 3 else ast.Name("self")
        case ast.Attribute(owner, "__dict__") | ast.Call(ast.Name("vars"), [owner]):
            match site.parents[0]:
                case ast.Subscript(ctx=ast.Store()) | ast.Attribute(attr="update" | "setdefault"):
                    return owner
                case ast.Assign() | ast.AugAssign():
                    return owner
    return None


def _is_ignored(codebase: Codebase, stem: str) -> bool:
    parts = stem.split("/")
    for depth in range(len(parts)):
        rules = codebase.source("/".join([*parts[:depth], ".gitignore"]))
        inside = "/" + "/".join(parts[depth:])
        for line in rules.lines if rules else ():
            pattern = line.strip().rstrip("/").replace("**/", "")
            if pattern and pattern[0] not in "#!":
                pattern = f"/{pattern.lstrip('/')}" if "/" in pattern else f"*/{pattern}"
                if any(fnmatchcase(f"{inside}{end}/", f"{pattern}/*") for end in (".py", "")):
                    return True
    return False


def _is_build_output(codebase: Codebase, stem: str) -> bool:
    """Named in a build file, or private in a project that has native sources."""
    files = codebase.snapshot.files
    package, name = ["", *stem.split("/")][-2:]
    native = [path for path in files if path.endswith(_NATIVE)]
    if any(name[0] == "_" or posixpath.basename(path).startswith(f"{name}.") for path in native):
        return True
    full = rf"{re.escape(package)}[./]{re.escape(name)}"
    setting = r"Extension\(|ext.modules|module.name|write.to|version.file|build.hooks"
    pattern = re.compile(rf"""(?:{setting})[^\]]{{0,200}}?{full}(\.py)?["']""")
    builds = (path for path in files if path.endswith(_BUILD_FILES))
    return any(pattern.search(codebase.text(path)) for path in builds)
