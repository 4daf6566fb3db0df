"""Which modules a project's wheel holds, where its manifest says so outright."""

import posixpath
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase

from vibebot.scan.source.codebase import Codebase
from vibebot.scan.source.config import lookup, strings, table
from vibebot.scan.source.memo import remembered
from vibebot.scan.source.project import Project

_HATCH = "tool.hatch.build.targets.wheel"


@dataclass(frozen=True)
class PackageList:
    """setuptools takes dotted `include` and `exclude` patterns and `modules`; the others, `trees`.

    `trees` are patterns of paths, each shipped with all below it. With `needs_init`, a folder
    with no `__init__.py` is no package. `setting` is what to edit, in words.
    """

    setting: str
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    modules: tuple[str, ...] = ()
    trees: tuple[str, ...] = ()
    needs_init: bool = False

    def ships(self, codebase: Codebase, path: str) -> bool:
        if any(fnmatchcase(f"{path}/", f"{tree}/*") for tree in self.trees):
            return True
        name = codebase.module_name(path)
        package = name if path.endswith("/__init__.py") else name.rpartition(".")[0]
        if name in self.modules or not package:
            return name in self.modules
        folders = (path.rsplit("/", up)[0] for up in range(1, package.count(".") + 2))
        files = codebase.snapshot.files
        return (
            any(fnmatchcase(package, pattern) for pattern in self.include)
            and not any(fnmatchcase(package, pattern) for pattern in self.exclude)
            and (not self.needs_init or all(f"{f}/__init__.py" in files for f in folders))
        )


@remembered
def package_list(project: Project) -> PackageList | None:
    """What a project ships. None if the build finds the packages, or computes the list."""
    backend = "".join(strings(project.declared("build-system.build-backend")))
    if backend.startswith("poetry"):
        entries = project.declared("tool.poetry.packages")
        trees = [*_poetry_trees(entries), *strings(project.declared("tool.poetry.include"))]
        return _of_trees(project, "`packages`", trees) if entries else None
    if backend.startswith("hatchling"):
        wheel = table(project.declared(_HATCH))
        is_plain = [*wheel, *project.tool("hatch.build")] == ["packages", "targets"]
        return _of_trees(project, "`packages`", strings(wheel)) if is_plain else None
    return _of_setuptools(project) if backend.startswith("setuptools") or not backend else None


def _of_setuptools(project: Project) -> PackageList | None:
    tables = [table(lookup(data, "tool.setuptools")) for data in project.manifests.values()]
    is_computed = any(t.get(key, "") is None for t in tables for key in ("packages", "py-modules"))
    packages = project.declared("tool.setuptools.packages")
    modules = project.declared("tool.setuptools.py-modules")
    if is_computed or (packages is None and modules is None):
        return None
    if not isinstance(packages, dict):
        setting = "`packages`" if modules is None else "`packages` or `py-modules`"
        return PackageList(setting, tuple(strings(packages)), modules=tuple(strings(modules)))
    find = table(packages.get("find"))
    return PackageList(
        "what `packages` finds",
        tuple(strings(find.get("include")) or ["*"]),
        tuple(strings(find.get("exclude"))),
        tuple(strings(modules)),
        needs_init=find.get("namespaces") is False,
    )


def _poetry_trees(entries: object) -> Iterator[str]:
    for entry in entries if isinstance(entries, list) else ():
        yield posixpath.join("", *strings([lookup(entry, "from"), lookup(entry, "include")]))


def _of_trees(project: Project, setting: str, trees: list[str]) -> PackageList:
    return PackageList(setting, trees=tuple(project.path(t.replace("**/", "")) for t in trees))
