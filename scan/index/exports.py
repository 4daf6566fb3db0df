"""What a module offers to those who import it, star imports and submodules included."""

import ast
import posixpath

from vibebot.scan.index.import_graph import walk
from vibebot.scan.index.module import Module, read_module
from vibebot.scan.source.codebase import Codebase
from vibebot.scan.source.memo import remembered


def join(module: str, name: str) -> str:
    return module + name if module.endswith(".") or not module else f"{module}.{name}"


def is_package(path: str) -> bool:
    return posixpath.basename(path) == "__init__.py"


def submodule(codebase: Codebase, path: str, name: str) -> str | None:
    return codebase.resolve(f".{name}", path) if is_package(path) else None


def starred(codebase: Codebase, path: str) -> list[str]:
    """The files of the project that this one star-imports."""
    sources = (codebase.resolve(star, path) for star in read_module(codebase, path).stars)
    return [source for source in sources if source]


@remembered
def star_sources(codebase: Codebase, path: str) -> list[str]:
    """The file, and every file of the project whose names reach it through star imports."""
    return list(walk(codebase, [path], lambda file: starred(codebase, file)))


def may_bind(codebase: Codebase, path: str, name: str) -> bool:
    """Whether running the module may bind `name`. It is False only when that is certain."""
    waiting, seen = [path], {path}
    for file in waiting:
        module = read_module(codebase, file)
        if file != path and module.exported is not None:
            if any(entry.value == name for entry in module.exported):
                return True
        elif file == path or not _is_private(module, name):
            sources = {codebase.resolve(star, file) or "" for star in module.stars}
            is_loaded = file != path and submodule(codebase, file, name)
            if module.dynamic or "" in sources or is_loaded or _binds(codebase, file, name):
                return True
            waiting += sources - seen
            seen |= sources
    return False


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
    if (listed := read_module(codebase, path).exported) is not None:
        return {str(entry.value) for entry in listed}
    modules = (read_module(codebase, file) for file in star_sources(codebase, path))
    names = {name for module in modules for name in module.names if name[0] not in "_*"}
    return {name for name in names if may_bind(codebase, path, name)}


def _is_private(module: Module, name: str) -> bool:
    return name.startswith("_") and module.parses and "__all__" not in module.names


def _binds(codebase: Codebase, path: str, name: str) -> bool:
    """Whether the file binds `name`, other than by asking its own package for a submodule."""
    module = read_module(codebase, path)
    return any(
        not (isinstance(binding, ast.alias) and binding.name == name)
        or codebase.resolve(module.imported(binding).module or name, path) != path
        for binding in module.names.get(name, ())
    )
