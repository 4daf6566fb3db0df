"""A snapshot seen as Python: its sources, its module names and who imports whom."""

import posixpath
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property

from vibebot.scan.source.checkout import Checkout
from vibebot.scan.source.distributions import may_give
from vibebot.scan.source.environment import Environment
from vibebot.scan.source.imports import Import
from vibebot.scan.source.ipython import CellScript, has_cells
from vibebot.scan.source.memo import remembered
from vibebot.scan.source.notebook import Notebook
from vibebot.scan.source.project import MANIFESTS, Project
from vibebot.scan.source.requirements import in_utf8, is_requirements_file
from vibebot.scan.source.snapshot import Snapshot
from vibebot.scan.source.text import Source
from vibebot.scan.source.text_search import TextSearch

MAX_FILE_BYTES = 2_000_000
MAX_NOTEBOOK_BYTES = 50_000_000  # Most of a notebook is pictures.
UNDECODABLE = "not valid in its encoding"
_MAX_SEARCHES = 4
_TOOL_FILES = ("setup.py", "noxfile.py", "tasks.py", "fabfile.py", "hatch_build.py", "build.py")
_TOOL_FOLDER = re.compile(
    r"\..*|(bench(mark)?|demo|doc|example|notebook|sample|(dev)?script|tool)s?|bin|ci|dev|misc"
)


def is_test_file(path: str) -> bool:
    """Whether a test runner collects this file by its name."""
    name = posixpath.basename(path)
    return name.endswith(".py") and (
        name.startswith("test_") or name.endswith("_test.py") or name in ("tests.py", "test.py")
    )


def is_test_code(path: str) -> bool:
    """Whether this is a test, or a helper or data file that belongs to the tests."""
    *folders, name = path.split("/")
    in_test_folder = "tests" in folders or folders[:1] in (["test"], ["testing"])
    return in_test_folder or name == "conftest.py" or is_test_file(path)


def is_tooling(codebase: "Codebase", path: str) -> bool:
    """Whether this is for the project's developers, as a script, an example or the docs are."""
    *folders, name = path.removeprefix(codebase.project_of(path).root).lstrip("/").split("/")
    outer = folders[0] if folders else ""
    return bool(_TOOL_FOLDER.fullmatch(outer)) if outer else name in _TOOL_FILES


class Codebase:
    """One version of a project. Everything is read on first use."""

    def __init__(
        self, snapshot: Snapshot, like: "Codebase | None" = None, checkout: Checkout | None = None
    ) -> None:
        """`like` is a project with mostly the same files, whose parsed sources are shared."""
        self.snapshot = snapshot
        self.checkout: Checkout | None = like.checkout if like else checkout
        self._sources: dict[str, Source | str] = like._sources if like else {}
        self._resolved: dict[tuple[str, str], str | None] = {}
        self._own_roots: dict[str, list[str]] = {}
        self._searches = 0
        self._mentions: dict[str, list[str]] = {}

    @cached_property
    def modules(self) -> list[str]:
        """The paths of all `.py` files."""
        return [path for path in self.snapshot.files if path.endswith(".py")]

    def load(self, paths: Iterable[str]) -> None:
        """Read many files in one go, ahead of `source`."""
        files = self.snapshot.files
        wanted = {path for path in paths if path in files and self._key(path) not in self._sources}
        if not wanted:
            return
        large = {path for path, n in self.snapshot.sizes(wanted).items() if n > _limit(path)}
        contents = self.snapshot.read(wanted - large)
        for path in wanted:
            too_large = f"larger than the limit of {_limit(path):,} bytes"
            found = too_large if path in large else _decode(path, contents.get(path))
            self._sources[self._key(path)] = found

    def source(self, path: str) -> Source | None:
        """A file's text and tree. None if there is no such file, or `unreadable` has a reason."""
        found = self._lookup(path)
        return found if isinstance(found, Source) else None

    def text(self, path: str) -> str:
        """A file's text, or "" where `source` is None."""
        source = self.source(path)
        return source.text if source else ""

    def unreadable(self, path: str) -> str | None:
        found = self._lookup(path)
        return found if isinstance(found, str) else None

    def is_python(self, path: str) -> bool:
        """Whether a file is Python: by its suffix, or by the shebang of an executable."""
        if path.endswith((".py", ".pyi", ".pyw")):
            return path in self.snapshot.files
        if path.endswith(".ipynb"):
            return isinstance(self.source(path), Notebook)
        if "." in posixpath.basename(path) or not self.snapshot.is_executable(path):
            return False
        source = self.source(path)
        return source is not None and source.text[:2] == "#!" and "python" in source.line(1)

    @cached_property
    def projects(self) -> dict[str, Project]:
        """The projects by root folder. A `setup.py` inside a package is only a module."""
        paths = [path for path in self.snapshot.files if path.rpartition("/")[2] in MANIFESTS]
        self.load(paths)
        folders = {path.rpartition("/")[0] for path in paths}
        roots = sorted({"", *(folder for folder in folders if not self._is_package(folder))})
        return {root: Project(self, root) for root in roots}

    def project_of(self, path: str) -> Project:
        """The nearest project around a file."""
        while (path := path.rpartition("/")[0]) not in self.projects:
            pass
        return self.projects[path]

    def modules_of(self, project: Project) -> list[str]:
        """A project's `.py` files, which are read in one go."""
        paths = [path for path in self.modules if self.project_of(path) is project]
        self.load(paths)
        return paths

    def environment_of(self, path: str) -> Environment | None:
        """Where the libraries that a file imports are installed, if that is known."""
        return self.checkout.environment(self.project_of(path), path) if self.checkout else None

    @cached_property
    def roots(self) -> list[str]:
        """The folders that are on `sys.path` once the project is installed. "" is the top."""
        declared = (root for project in self.projects.values() for root in project.import_roots)
        homes = {*self.projects, *declared, *self._unmarked_homes()}
        homes = {home for home in homes if not home or not self._is_package(home)}
        folders = (
            posixpath.join(home, sub) for home in sorted(homes) for sub in ("", "src", "lib")
        )
        roots = (folder.rstrip("/") for folder in folders)
        return [r for r in roots if not r or (r in self.folders and not self._is_package(r))]

    @cached_property
    def renamed_packages(self) -> dict[str, str]:
        """Each package that a manifest takes from a folder of another name, outer ones first."""
        pairs = (pair for p in self.projects.values() for pair in p.renamed_packages.items())
        return dict(sorted(pairs))

    def root_of(self, path: str) -> str:
        """The folder that the dotted name of `path` starts from."""
        return max((r for r in self.roots if not r or path.startswith(r + "/")), key=len)

    def own_roots(self, importer: str) -> list[str]:
        """The two folders searched first: the one above the file's top package, and its root."""
        start = folder = importer.rpartition("/")[0]
        if start not in self._own_roots:
            while folder and self._is_package(folder):
                folder = folder.rpartition("/")[0]
            self._own_roots[start] = [folder, self.root_of(importer)]
        return self._own_roots[start]

    def module_name(self, path: str) -> str:
        inside = path.removeprefix(self.root_of(path)).lstrip("/")
        for name, folder in self.renamed_packages.items():
            if path.startswith(f"{folder}/"):
                inside = name.replace(".", "/") + path.removeprefix(folder)
        return posixpath.splitext(inside)[0].removesuffix("/__init__").replace("/", ".")

    def resolve(self, module: str, importer: str = "") -> str | None:
        """The file that `importer` gets for `module`, which may be relative."""
        key = module, importer.rpartition("/")[0]
        if key not in self._resolved:
            self._resolved[key] = self._first_file(module, self._stems_on_path(module, importer))
        return self._resolved[key] or self.sibling(module, importer)

    def sibling(self, module: str, script: str) -> str | None:
        """What a script gets from its own folder by a bare name, though that has `__init__.py`."""
        stem = f"{script.rpartition('/')[0]}/{module.replace('.', '/')}"
        found = self._first_file(module, [stem])
        return found if found and self._may_mean_sibling(module, script) else None

    def stems(self, module: str, importer: str = "") -> Iterator[str]:
        """Where `module` is looked for, in order, as paths with no suffix."""
        yield from self._stems_on_path(module, importer)
        if self._may_mean_sibling(module, importer):
            yield f"{posixpath.dirname(importer)}/{module.replace('.', '/')}"

    def imports(self, path: str) -> tuple[Import, ...]:
        source = self.source(path)
        return source.imports if source else ()

    @remembered
    def dependencies(self, path: str) -> frozenset[str]:
        """The project's files that the imports in `path` load, parent packages included."""
        return self._loaded(path, self.imports(path))

    @remembered
    def outer_dependencies(self, path: str) -> frozenset[str]:
        """A file's `dependencies`, without the imports inside functions and classes."""
        source = self.source(path)
        return self._loaded(path, source.outer_imports if source else ())

    def mentioning(self, words: Iterable[str]) -> list[str]:
        """The `.py` files and notebooks with any of `words` in their code. Each is sought once."""
        wanted = set(words)
        if new := wanted - self._mentions.keys():
            search = self._searched(new)
            self._mentions |= {word: search.find(word) for word in new}
        return sorted({path for word in wanted for path in self._mentions[word]})

    def importers(self, paths: Iterable[str]) -> set[str]:
        """The files that import one of `paths` directly."""
        wanted = set(paths)
        words = {self.module_name(path).rpartition(".")[2] for path in wanted}
        packages = tuple(p.removesuffix("__init__.py") for p in wanted if p.endswith("__init__.py"))
        inside = {path for path in self.modules if path.startswith(packages)} if packages else set()
        candidates = self.snapshot.search(words) | inside
        self.load(candidates)
        return {path for path in candidates if self.dependencies(path) & wanted}

    def _searched(self, words: set[str]) -> TextSearch:
        """The files that may have these words. After a few searches, reading all is cheaper."""
        self._searches += 1 + len(words) // 10
        if self._searches > _MAX_SEARCHES:
            return self._all_texts
        return self._texts(self.snapshot.search(words))

    @cached_property
    def _all_texts(self) -> TextSearch:
        return self._texts(self.snapshot.files)

    def _texts(self, paths: Iterable[str]) -> TextSearch:
        code = [path for path in paths if path.endswith((".py", ".ipynb"))]
        self.load(code)
        return TextSearch({path: self.text(path) for path in code})

    def _loaded(self, path: str, imports: Iterable[Import]) -> frozenset[str]:
        names = {name for found in imports for name in _loaded_by(found)}
        return frozenset(filter(None, (self.resolve(name, path) for name in names))) - {path}

    def _lookup(self, path: str) -> Source | str | None:
        if (key := self._key(path)) not in self._sources:
            self.load([path])
        return self._sources.get(key)

    def _key(self, path: str) -> str:
        """A file's key in the cache: its version, and its suffix, which decides how it is read."""
        return self.snapshot.files.get(path, "") + path[-3:]

    @cached_property
    def folders(self) -> set[str]:
        """The folders with a `.py` file somewhere below."""
        folders = {path.rpartition("/")[0] for path in self.modules}
        for folder in list(folders):
            while (folder := folder.rpartition("/")[0]) and folder not in folders:
                folders.add(folder)
        return folders

    def _unmarked_homes(self) -> Iterator[str]:
        """Folders laid out as `shop/shop/` or `shop/src/`."""
        for folder in self.folders:
            home, _, name = folder.rpartition("/")
            is_namesake = home.rpartition("/")[2].replace("-", "_") == name
            if (name == "src" or is_namesake) and not is_test_code(f"{folder}/"):
                yield home

    def _first_file(self, module: str, stems: Iterable[str]) -> str | None:
        ends = ("/__init__.py",) if module.endswith(".") else ("/__init__.py", ".py")
        paths = (f"{stem}{end}".lstrip("/") for stem in stems for end in ends)
        return next(filter(self.snapshot.files.__contains__, paths), None)

    def _stems_on_path(self, module: str, importer: str) -> Iterator[str]:
        name = module.lstrip(".")
        if name == module:
            home = self.project_of(importer).root + "/"  # Another project may have a namesake.
            near = (root for root in self.roots if root.startswith(home))
            every = dict.fromkeys([*self.own_roots(importer), *near, *self.roots])
            starts = [root for root in every if not self.is_off_path(root, name.partition(".")[0])]
        else:
            starts = ["/".join(importer.split("/")[: len(name) - len(module)])]
        tail = name.replace(".", "/")
        for package, folder in reversed(self.renamed_packages.items()):
            if f"{module}.".startswith(f"{package}."):
                yield folder + tail[len(package) :]
        yield from (self._follow_links(f"{start}/{tail}".strip("/")) for start in starts)

    def is_off_path(self, folder: str, top: str) -> bool:
        """Whether `import top` still gets a library, although `folder` has a module of that name.

        A folder with no `__init__.py` is only guessed to be on the path. It is not if the project
        imports it as a package. And a test runner has loaded most libraries before any test.
        """
        twin = None if folder in self.projects else self._first_file(top, [f"{folder}/{top}"])
        if twin is None:
            return False
        imports = () if twin.endswith("/__init__.py") else self.imports(twin)
        is_wrapper = any(found.module.partition(".")[0] == top for found in imports)
        is_library = is_wrapper or top in sys.stdlib_module_names
        if folder not in self.roots and top not in sys.stdlib_module_names:
            if is_wrapper:
                return True
            is_library = any(may_give(d.name, top) for d in self.project_of(twin).dependencies)
        return is_library and (is_test_code(f"{folder}/") or self._is_imported_as_package(folder))

    def _is_imported_as_package(self, folder: str) -> bool:
        name = posixpath.basename(folder)
        start = r"""(?m)(?:(?:^|[:;>])[ \t]*(?:from|import) |["']\w+\.)(?:\w+\.)*"""
        use = re.compile(rf"{start}{re.escape(name)}([ .])\w")
        inside = [path for path in self.modules if posixpath.dirname(path) == folder]
        # Beside app/app.py, `from app import x` means that file.
        beside = inside if f"{folder}/{name}.py" in inside else []
        is_relative = any(found.module[0] == "." for path in inside for found in self.imports(path))
        uses = ((p, after) for p in self.mentioning([name]) for after in use.findall(self.text(p)))
        return is_relative or any(after == "." or path not in beside for path, after in uses)

    def _may_mean_sibling(self, module: str, path: str) -> bool:
        """Whether a file in a package is a script, and so may import a sibling by bare name."""
        folder, name = posixpath.split(path)
        top = module.partition(".")[0]
        if not self._is_package(folder) or top in ("", name[:-3]) or top in sys.stdlib_module_names:
            return False
        text, package = self.text(path), self.module_name(f"{folder}/__init__.py")
        environment = self.environment_of(path)
        return (
            (text.startswith("#!") or "__main__" in text or is_tooling(self, path))
            and not any(f"{i.module}.".startswith((".", f"{package}.")) for i in self.imports(path))
            and not any(may_give(d.name, top) for d in self.project_of(path).dependencies)
            and not (environment and environment.has(top))
        )

    def _is_package(self, folder: str) -> bool:
        return posixpath.join(folder, "__init__.py") in self.snapshot.files

    def _follow_links(self, stem: str) -> str:
        for link, target in self.snapshot.links.items():
            if f"{stem}/".startswith(f"{link}/"):
                real = posixpath.normpath(posixpath.join(posixpath.dirname(link), target))
                return real + stem.removeprefix(link)
        return stem


def _limit(path: str) -> int:
    return MAX_NOTEBOOK_BYTES if path.endswith(".ipynb") else MAX_FILE_BYTES


def _decode(path: str, data: bytes | None) -> Source | str:
    if data is None:
        return "its content is missing from this partial clone"
    if is_requirements_file(path):
        data = in_utf8(data)
    if b"\0" in data:
        return "binary, or saved as UTF-16"
    try:
        source = Source(data)
    except (SyntaxError, UnicodeError, LookupError) as error:
        return f"{UNDECODABLE}: {error}"
    if path.endswith(".ipynb"):
        with suppress(ValueError, RecursionError):  # It is then checked as JSON.
            return Notebook(data)
    return CellScript(data) if path.endswith(".py") and has_cells(source.text) else source


def _loaded_by(found: Import) -> Iterator[str]:
    name = found.module.lstrip(".")
    dots = found.module.removesuffix(name)
    parts = [part for part in (*name.split("."), found.name) if part and part != "*"]
    for count in range(0 if dots else 1, len(parts) + 1):
        yield dots + ".".join(parts[:count])
