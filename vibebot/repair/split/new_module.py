"""Where the new module goes, and how it and the old one name each other."""

import keyword
import posixpath
import re
import sys
from dataclasses import dataclass

from vibebot.repair.split.block_graph import BlockGraph
from vibebot.repair.split.blocks import Declined
from vibebot.repair.split.groups import Group
from vibebot.repair.split.topics import words
from vibebot.scan.source.config import lookup, strings

_STEM = re.compile(r"_?[a-z][a-z0-9_]{1,39}")
_VAGUE = ("common", "core", "helpers", "main", "models", "util", "utils")
_UNFIT = re.compile(r"tests?(_.*)?|.*_test|conftest|setup|main|misc|utils?|helpers?|(new_)?module")


@dataclass(frozen=True)
class NewModule:
    """`module` and `origin` are the new and the old module as an import in that folder has them."""

    path: str
    stem: str
    module: str
    origin: str


def choose_target(module: BlockGraph, group: Group, wish: str, importer_text: str) -> NewModule:
    """A new file beside the old one, called `wish` if that name is fit and free."""
    folder, file = posixpath.split(module.path)
    prefix = _import_prefix(module)
    own = posixpath.basename(folder) if file == "__init__.py" else file.removesuffix(".py")
    private = file != "__init__.py" and own.startswith("_")
    topic = [word for word in words(group.topic) if word not in words(own)]
    joined = "_".join([*words(own), *(topic or ["base"])])
    # One word says too little beside the package's other modules, and outside a package any
    # name is global and could hide an installed distribution.
    alone = prefix and ("_" in group.topic or file == "__init__.py" or own.strip("_") in _VAGUE)
    wishes = [wish if prefix else wish and f"{own}_{wish}", group.topic if alone else "", joined]
    wishes += [f"_{joined}", f"{joined}_base"]
    stems = [f"_{stem.lstrip('_')}" if private else stem for stem in wishes if stem]
    shadowed = re.findall(r"(?<![\w.])\w+", importer_text)
    stem = next((s for s in stems if s not in shadowed and _is_free(module, folder, s)), None)
    if stem is None:
        raise Declined(f"no name such as {joined}.py is free for the new module")
    origin = prefix + own if file != "__init__.py" else prefix.removesuffix(".") or "."
    return NewModule(posixpath.join(folder, f"{stem}.py"), stem, prefix + stem, origin)


def _is_free(module: BlockGraph, folder: str, stem: str) -> bool:
    if not _STEM.fullmatch(stem) or _UNFIT.fullmatch(stem.lstrip("_")) or keyword.iskeyword(stem):
        return False
    snapshot = module.codebase.snapshot
    start = posixpath.join(folder, stem).lower()
    paths = (*snapshot.files, *snapshot.links, *snapshot.submodules)
    if any(f"{path}/".lower().startswith((f"{start}.", f"{start}/")) for path in paths):
        return False
    # Importing a submodule sets the package's attribute of that name.
    package = module.codebase.source(posixpath.join(folder, "__init__.py"))
    hides = package and (
        re.search(rf"\b{stem}\b", package.text)
        or ("import *" in package.text and module.owners([stem]))
    )
    return not hides and stem not in sys.stdlib_module_names


def _import_prefix(module: BlockGraph) -> str:
    """What stands before a sibling's name in an import, in the style that the module has."""
    codebase, path = module.codebase, module.path
    folder = posixpath.dirname(path)
    if any(found.module.startswith(".") for found in codebase.imports(path)):
        return "."
    spelled = _spelled_prefix(module, [path])
    if spelled is not None:
        return spelled
    if posixpath.join(folder, "__init__.py") in codebase.snapshot.files:
        if re.search(r"^if __name__ ==", module.source.text, re.MULTILINE):
            raise Declined("it runs as a script, which could not import from its own package")
        return _spelled_prefix(module, sorted(codebase.importers([path]))) or "."
    _check_packaging(module)
    return _spelled_prefix(module, sorted(codebase.importers([path]))) or ""


def _spelled_prefix(module: BlockGraph, importers: list[str]) -> str | None:
    """How one of `importers` spells the module's folder, going by an import from its project."""
    parts = module.path.split("/")[:-1]
    for importer in importers:
        for found in module.codebase.imports(importer):
            top = found.module.partition(".")[0]
            names = (found.module, f"{found.module}.{found.name}")
            if top in parts and any(module.codebase.resolve(name, importer) for name in names):
                start = len(parts) - 1 - parts[::-1].index(top)
                return ".".join(parts[start:]) + "."
    return None


def _check_packaging(module: BlockGraph) -> None:
    """A distribution that lists its modules one by one would ship without the new one."""
    project = module.codebase.project_of(module.path)
    for manifest, data in project.manifests.items():
        listed = strings(lookup(data, "tool.setuptools.py-modules"))
        if module.codebase.module_name(module.path) in listed:
            raise Declined(f"{manifest} ships it as a single module")
