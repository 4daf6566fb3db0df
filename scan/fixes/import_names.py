"""What an import calls a module or a definition, in the style of the file that holds it."""

import posixpath

from vibebot.scan.fixes.fix import File
from vibebot.scan.index.module import Imported
from vibebot.scan.index.symbols import Symbol


def stem(path: str) -> str:
    return posixpath.splitext(path)[0].removesuffix("/__init__")


def root_behind(dotted: str, path: str) -> str:
    """The folder, with its slash, from which `dotted` leads to `path`."""
    return stem(path).removesuffix(dotted.replace(".", "/"))


def module_name(file: File, path: str, relative: bool = False) -> str:
    """What `file` calls the module at `path`, starting from the root that its other imports use."""
    codebase, here = file.codebase, posixpath.dirname(file.path)
    shared = posixpath.commonpath([here, stem(path)])
    if relative and len(shared) > len(codebase.root_of(path)):
        inside = stem(path).removeprefix(shared).strip("/").replace("/", ".")
        return "." * (1 + here.removeprefix(shared).count("/")) + inside
    roots = _roots(file, path) or {
        root
        for other in (path, *codebase.importers([path]))
        for root in _roots(File(codebase, other), path)
    }
    if not roots and here == posixpath.dirname(path) and "__main__" in file.module.text:
        roots = {root_behind(posixpath.basename(stem(path)), path)}
    names = (stem(path).removeprefix(root).replace("/", ".") for root in roots)
    working = (name for name in names if codebase.resolve(name, file.path) == path)
    return min(working, key=len, default=codebase.module_name(path))


def import_of(file: File, place: Symbol, relative: bool | None = None) -> Imported:
    """The import that gives `file` a definition or a module under its own name."""
    if relative is None:
        has_relative = any(found.module[0] == "." for found in file.codebase.imports(file.path))
        relative = has_relative and not _roots(file, place.path)
    dotted = module_name(file, place.path, relative)
    if place.name:
        return Imported(dotted, place.name)
    name = dotted.rpartition(".")[2]
    if not name:
        return import_of(file, place, relative=False)
    package = dotted.removesuffix(name)
    return Imported(package.rstrip(".") or package, name)


def _roots(file: File, path: str) -> set[str]:
    absolute = (i.module for i in file.codebase.imports(file.path) if i.module[0] != ".")
    loaded = ((name, file.codebase.resolve(name, file.path)) for name in absolute)
    roots = (root_behind(name, target) for name, target in loaded if target)
    return {root for root in roots if path.startswith(root)}
