"""A folder with a manifest, and what that declares. A repository may hold several."""

import posixpath
import re
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from vibebot.scan.source import requirements
from vibebot.scan.source.config import Table, lookup, read_toml, read_yaml, strings, table
from vibebot.scan.source.requirements import Dependency
from vibebot.scan.source.setup_files import read_setup_cfg, read_setup_py

if TYPE_CHECKING:
    from vibebot.scan.source.codebase import Codebase

# In order of precedence, each with a reader that gives it the shape of a pyproject.toml.
MANIFESTS = {"pyproject.toml": read_toml, "setup.py": read_setup_py, "setup.cfg": read_setup_cfg}
_LOCKS = ("uv.lock", "poetry.lock", "pdm.lock", "pylock.toml", "Pipfile.lock")
_CHECKERS = ("mypy.ini", ".mypy.ini", "pyrightconfig.json", "ty.toml", "pyrefly.toml")
_PINS = {
    "Pipfile": "requires.python_version",
    "mise.toml": "tools.python",
    ".mise.toml": "tools.python",
}
_ROOT_KEYS = (
    "tool.setuptools.packages.find.where",
    "tool.pytest.pythonpath",
    "tool.pytest.ini_options.pythonpath",
    "tool.maturin.python-source",
    "tool.pdm.build.package-dir",
    "tool.uv.build-backend.module-root",
)
_BUILT_KEYS = (
    "tool.setuptools.ext-modules",
    "tool.setuptools-rust",
    "tool.setuptools_scm",
    "tool.maturin.module-name",
    "tool.pdm.version.write_to",
    "tool.hatch.build.hooks",
    "tool.hatch.build.targets.wheel.hooks",
    "tool.versioningit.write",
)


def is_manifest(path: str) -> bool:
    return path.rpartition("/")[2] in MANIFESTS


class EntryPoint(NamedTuple):
    """`text` is the target as the manifest spells it, such as "shop.cli:main [color]"."""

    manifest: str
    group: str
    name: str
    text: str

    @property
    def module(self) -> str:
        return self.text.partition("[")[0].partition(":")[0].strip()

    @property
    def attribute(self) -> str:
        return self.text.partition("[")[0].partition(":")[2].strip()

    def offsets(self, manifest_text: str) -> list[int]:
        """Where `text` stands as a value, since no reader of manifests keeps positions."""
        value = rf"""=\s*["']?({re.escape(self.text)})\s*(?:["']|$)"""
        return [found.start(1) for found in re.finditer(value, manifest_text, re.MULTILINE)]


class Project:
    """The top of a repository is always a project, even with no manifest.

    Paths are relative to the repository. Each fact is read on first use, and no code is run.
    """

    def __init__(self, codebase: "Codebase", root: str) -> None:
        self._codebase = codebase
        self.root = root
        read = {self.path(n): how(codebase.source(self.path(n))) for n, how in MANIFESTS.items()}
        self.manifests = {path: data for path, data in read.items() if data}

    def path(self, inside: str) -> str:
        joined = posixpath.normpath(posixpath.join(self.root, inside))
        return "" if joined == "." else joined

    def declared(self, keys: str) -> object:
        """The value at dotted `keys` of a pyproject.toml, or its like in setup.py or setup.cfg."""
        values = (lookup(data, keys) for data in self.manifests.values())
        return next((value for value in values if value is not None), None)

    def tool(self, name: str) -> Table:
        return table(self.declared(f"tool.{name}"))

    @property
    def lineage(self) -> list["Project"]:
        """This project and those around it, the nearest first."""
        return [self, *self._codebase.project_of(self.root).lineage] if self.root else [self]

    @cached_property
    def import_roots(self) -> list[str]:
        """The folders that the manifests put on `sys.path`."""
        named = [folder for keys in _ROOT_KEYS for folder in strings(self.declared(keys))]
        for package, folder in table(self.declared("tool.setuptools.package-dir")).items():
            tail = package.replace(".", "/")
            named += (each.rstrip("/").removesuffix(tail) for each in strings(folder))
        if isinstance(poetry := self.declared("tool.poetry.packages"), list):
            named += strings([lookup(entry, "from") for entry in poetry])
        hatch = strings(self.declared("tool.hatch.build.targets.wheel.packages"))
        return [self.path(folder) for folder in (*named, *map(posixpath.dirname, hatch))]

    @cached_property
    def renamed_packages(self) -> dict[str, str]:
        """Each package that `package-dir` takes from a folder of another name, with that folder."""
        named = table(self.declared("tool.setuptools.package-dir")).items()
        folders = {name: self.path(folder) for name, folder in named if isinstance(folder, str)}
        return {
            name: folder
            for name, folder in folders.items()
            if name and folder and not f"/{folder}".endswith("/" + name.replace(".", "/"))
        }

    @cached_property
    def oldest_python(self) -> int | None:
        """The oldest minor version of Python 3 that it declares, or the project around it does."""
        for project in self.lineage:
            for keys in ("project.requires-python", "tool.poetry.dependencies.python"):
                for constraint in strings(project.declared(keys)):
                    return requirements.oldest_minor(constraint)
        return None

    @cached_property
    def pinned_python(self) -> int | None:
        """The minor that the nearest `.python-version`, or another tool's like of it, asks for."""
        pins = (pin for project in self.lineage for pin in project._pins() if pin.strip())
        words = next(pins, "").replace("-", ".").split()
        minors = (word.partition("3.")[2].split(".")[0].rstrip("t") for word in words)
        return min((int(minor[:3]) for minor in minors if minor.isdecimal()), default=None)

    def _pins(self) -> Iterator[str]:
        def text(name: str) -> str:
            return self._codebase.text(self.path(name))

        yield from (line.partition("#")[0] for line in text(".python-version").splitlines())
        yield text("runtime.txt")
        yield from (line for line in text(".tool-versions").splitlines() if line[:7] == "python ")
        for name, keys in _PINS.items():
            yield from strings(lookup(read_toml(self._codebase.source(self.path(name))), keys))
        yield from (wanted for wanted in self._conda if wanted.startswith(("python=", "python =")))

    @cached_property
    def _conda(self) -> list[str]:
        """The lines under `dependencies` in an environment.yml."""
        text = "".join(self._codebase.text(self.path(f"environment.{e}")) for e in ("yml", "yaml"))
        return strings(lookup(read_yaml(text), "dependencies"))

    @cached_property
    def dependencies(self) -> list[Dependency]:
        """The dependencies of every group, from the manifests and the requirements files."""
        codebase = self._codebase
        lists = filter(requirements.is_requirements_file, codebase.snapshot.files)
        found = [d for item in self.manifests.items() for d in requirements.in_manifest(*item)]
        for path in lists:
            if codebase.project_of(path) is self:
                found += requirements.in_requirements_file(path, codebase.text(path))
        found += requirements.in_conda(self.path("environment.yml"), self._conda)
        pipfile = self.path("Pipfile")
        return [*found, *requirements.in_pipfile(pipfile, read_toml(codebase.source(pipfile)))]

    @cached_property
    def locked(self) -> list[Dependency]:
        """All that the nearest lock file pins, indirect dependencies included."""
        for path in (project.path(name) for project in self.lineage for name in _LOCKS):
            if source := self._codebase.source(path):
                return list(requirements.in_lock(path, source))
        return []

    @cached_property
    def is_type_checked(self) -> bool:
        """Whether a type checker is set up, so that the annotations can be taken at their word."""
        return any(
            any(map(project.tool, ("mypy", "pyright", "basedpyright", "ty", "pyrefly")))
            or any(project.path(name) in self._codebase.snapshot.files for name in _CHECKERS)
            or "[mypy]" in self._codebase.text(project.path("setup.cfg"))
            for project in self.lineage
        )

    @cached_property
    def entry_points(self) -> list[EntryPoint]:
        return [
            EntryPoint(manifest, group, name, text)
            for manifest, data in self.manifests.items()
            for group, entries in _entry_point_groups(data)
            for name, target in table(entries).items()
            for text in strings(lookup(target, "callable") or target)
            if lookup(target, "reference") is None
        ]

    @cached_property
    def built_modules(self) -> set[str]:
        """Dotted names, perhaps with a folder in front, of what the build compiles or writes."""
        texts = strings([self.declared(keys) for keys in _BUILT_KEYS])
        return {text.removesuffix(".py").replace("/", ".") for text in texts}


def _entry_point_groups(data: Table) -> Iterator[tuple[str, object]]:
    for section in (lookup(data, "project"), lookup(data, "tool.poetry")):
        yield "console_scripts", lookup(section, "scripts")
        yield "gui_scripts", lookup(section, "gui-scripts")
        yield from table(lookup(section, "entry-points") or lookup(section, "plugins")).items()
