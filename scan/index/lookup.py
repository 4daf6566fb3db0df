"""Follow a name across imports to where the project defines it."""

import ast
import posixpath
from collections.abc import Iterator
from typing import NamedTuple

from vibebot.scan.index.outline import Alias, Binding, outline
from vibebot.scan.source.codebase import Codebase


class Definition(NamedTuple):
    """A binding in a file, or with no `node` the module itself."""

    path: str
    node: Binding | None = None


def submodule(codebase: Codebase, path: str, name: str) -> str | None:
    return codebase.resolve(f".{name}", path) if is_package(path) else None


def is_package(path: str) -> bool:
    return posixpath.basename(path) == "__init__.py"


def star_sources(codebase: Codebase, path: str) -> list[str]:
    """The file, and every file of the project whose names reach it through star imports."""
    found = [path]
    for file in found:
        module = outline(codebase, file)
        sources = (codebase.resolve(star, file) for star in module.stars) if module else ()
        found += [source for source in sources if source and source not in found]
    return found


def may_bind(codebase: Codebase, path: str, name: str, seen: frozenset[str] = frozenset()) -> bool:
    """False only if running the module certainly leaves `name` unbound in it."""
    module = outline(codebase, path)
    if module is None or module.dynamic:
        return True
    # In `from . import name`, a package only asks itself for its submodule.
    for binding in module.names.get(name, ()):
        if not (isinstance(binding, Alias) and binding.name == name):
            return True
        if codebase.resolve(binding.module, path) != path:
            return True
    sources = (codebase.resolve(star, path) for star in module.stars)
    return any(
        source is None or _may_export(codebase, source, name, seen | {path})
        for source in sources
        if source not in seen
    )


def may_provide(codebase: Codebase, path: str, name: str) -> bool:
    """Whether importing `name` from the module, or reading it as an attribute, may work."""
    return (
        may_bind(codebase, path, name)
        or may_bind(codebase, path, "__getattr__")
        or submodule(codebase, path, name) is not None
        or (name.startswith("__") and hasattr(posixpath, name) and name != "__all__")
        or name == "__path__"
    )


def exports(codebase: Codebase, path: str) -> set[str]:
    """The names that a star import of the module is seen to bring."""
    module = outline(codebase, path)
    if module and module.exported is not None:
        return {str(entry.value) for entry in module.exported}
    outlines = filter(None, (outline(codebase, file) for file in star_sources(codebase, path)))
    names = {name for found in outlines for name in found.names if name[0] not in "_*"}
    return {name for name in names if may_bind(codebase, path, name)}


def define(codebase: Codebase, path: str, name: str, depth: int = 0) -> Definition | str:
    """What the dotted `name` means in a file: a definition, or its full name outside the project.

    The name is "" where it cannot be followed, or is bound in more than one way.
    """
    first, *rest = name.split(".")
    found = _global(codebase, path, first, depth)
    for part in rest:
        match found:
            case str():
                found = found and f"{found}.{part}"
            case Definition(file, None):
                inner = _global(codebase, file, part, depth) if _binds(codebase, file, part) else ""
                module = submodule(codebase, file, part)
                found = inner or (Definition(module) if module else "")
            case Definition(file, ast.ClassDef(body=body)):
                nested = (n for n in body if isinstance(n, ast.ClassDef) and n.name == part)
                found = next((Definition(file, node) for node in nested), "")
            case _:
                return ""
    return found


def _may_export(codebase: Codebase, path: str, name: str, seen: frozenset[str]) -> bool:
    module = outline(codebase, path)
    if module and module.exported is not None:
        return any(entry.value == name for entry in module.exported)
    if module and name.startswith("_") and "__all__" not in module.names:
        return False
    return may_bind(codebase, path, name, seen) or submodule(codebase, path, name) is not None


def _binds(codebase: Codebase, path: str, name: str) -> bool:
    return next(_bindings(codebase, path, name), None) is not None


def _bindings(codebase: Codebase, path: str, name: str) -> Iterator[Definition]:
    for file in star_sources(codebase, path):
        if module := outline(codebase, file):
            for binding in module.names.get(name) or module.typing_only.get(name, []):
                yield Definition(file, binding)


def _global(codebase: Codebase, path: str, name: str, depth: int) -> Definition | str:
    module = outline(codebase, path)
    if module is None or depth > 12:
        return ""
    found = list(_bindings(codebase, path, name))
    found = found or [Definition(path, binding) for binding in module.anywhere.get(name, ())]
    meanings = {_follow(codebase, definition, depth + 1) for definition in found}
    return meanings.pop() if len(meanings) == 1 else "" if found else f"builtins.{name}"


def _follow(codebase: Codebase, definition: Definition, depth: int) -> Definition | str:
    path, alias = definition
    if not isinstance(alias, Alias):
        return definition
    file = codebase.resolve(alias.module, path)
    if alias.name is None:
        return Definition(file) if file else alias.module
    if file and file != path and _binds(codebase, file, alias.name):
        return _global(codebase, file, alias.name, depth)
    full = join(alias.module, alias.name)
    inner = codebase.resolve(full, path)
    return Definition(inner) if inner else "" if file else full


def join(module: str, name: str) -> str:
    return module + name if module.endswith(".") or not module else f"{module}.{name}"
