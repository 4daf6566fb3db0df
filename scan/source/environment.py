"""A Python installation and the packages in it, read from its files. Nothing in it is run."""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from vibebot.scan.source.requirements import normalised

if TYPE_CHECKING:
    from packaging.requirements import Requirement

    from vibebot.scan.source.project import Project

_SITE_FOLDERS = (
    "lib*/py*/site-packages",
    "Lib/site-packages",
    "local/lib/python*/dist-packages",
    "lib/python3/dist-packages",
)


class Distribution:
    """An installed package, from its `.dist-info` or `.egg-info`. `name` is normalised."""

    def __init__(self, metadata: Path) -> None:
        self._metadata = metadata
        name, _, rest = metadata.stem.partition("-")
        self.name, self.version = normalised(name), rest.partition("-")[0]

    @cached_property
    def modules(self) -> frozenset[str]:
        """Its top-level names. Several distributions may share one, such as `google`."""
        paths = {line.partition("/")[0] for line in self._record.splitlines()}
        names = {path.partition(".")[0] for path in paths if "-info" not in path}
        names.update(read_text(self._metadata / "top_level.txt").split())
        return frozenset(name for name in names if name.isidentifier() and name[:2] != "__")

    def has_files_of(self, module: str) -> bool:
        stem = "\n" + module.replace(".", "/")
        return f"{stem}/" in self._record or f"{stem}." in self._record

    @cached_property
    def requires(self) -> list["Requirement"]:
        """Its requirements for every platform and extra, with their markers."""
        from importlib.metadata import PathDistribution

        from packaging.requirements import Requirement

        found = []
        with suppress(OSError, ValueError):
            for line in PathDistribution(self._metadata).requires or ():
                with suppress(ValueError):
                    found.append(Requirement(line))
        return found

    @cached_property
    def _record(self) -> str:
        return "\n" + read_text(self._metadata / "RECORD")


class Environment:
    """`origin` says how it was found, in words that follow the interpreter's path in brackets."""

    def __init__(self, interpreter: Path, origin: str) -> None:
        self.interpreter = interpreter
        self.origin = origin
        beside = interpreter.parent.parent
        lines = read_text(beside / "pyvenv.cfg").splitlines()
        self._options = {k.strip(): v.strip() for k, _, v in (x.partition("=") for x in lines)}
        self.is_virtual = bool(lines)
        self.prefix = beside if self.is_virtual else Path(os.path.realpath(interpreter)).parents[1]

    @cached_property
    def python(self) -> int | None:
        """The minor version of Python 3."""
        stated = self._options.get("version") or self._options.get("version_info", "")
        folders = (folder.parent.name for folder in self.prefix.glob(_SITE_FOLDERS[0]))
        names = (stated, os.path.basename(os.path.realpath(self.interpreter)), *sorted(folders))
        minors = (name.partition("3.")[2].split(".")[0].rstrip("t") for name in names)
        return next((int(minor) for minor in minors if minor.isdecimal()), None)

    @cached_property
    def site_packages(self) -> list[Path]:
        """The folders of libraries, in `sys.path`'s order. A shim or a wrapper has none."""
        prefixes = [self.prefix]
        if self._options.get("include-system-site-packages", "").lower() == "true":
            prefixes.append(Path(self._options.get("home", "")).parent)
        found = (f for p in prefixes for pattern in _SITE_FOLDERS for f in sorted(p.glob(pattern)))
        own = ("Lib", "python3", *(f"{p}3.{self.python}" for p in ("python", "pypy")))
        return list({f.resolve(): None for f in found if f.parent.name.rstrip("t") in own})

    @cached_property
    def linked_folders(self) -> list[Path]:
        """The folders that `.pth` files add, as editable installs do."""
        files = (file for folder in self.site_packages for file in sorted(folder.glob("*.pth")))
        lines = ((file, line.strip()) for file in files for line in read_text(file).splitlines())
        return [
            file.parent / line for file, line in lines if line and os.path.isdir(file.parent / line)
        ]

    @cached_property
    def distributions(self) -> dict[str, Distribution]:
        """The installed distributions, by normalised name."""
        found = (Distribution(p) for f in reversed(self.site_packages) for p in f.glob("*.*-info"))
        return {distribution.name: distribution for distribution in found}

    def has(self, top: str) -> bool:
        """Whether a top-level module is installed, with metadata or without."""
        folders = (*self.site_packages, *self.linked_folders)
        on_disk = any((f / top).is_dir() or any(f.glob(f"{top}.*")) for f in folders)
        return on_disk or bool(self.providers(top))

    def providers(self, module: str) -> list[Distribution]:
        """The distributions that hold a dotted module or, failing that, a package above it."""
        top = module.partition(".")[0]
        sharing = [found for found in self.distributions.values() if top in found.modules]
        while "." in module and len(sharing) > 1:
            if exact := [found for found in sharing if found.has_files_of(module)]:
                return exact
            module = module.rpartition(".")[0]
        return sharing

    def contradiction(self, project: "Project", module: str) -> str | None:
        """How the installed version of a module differs from what the project locks or declares."""
        found = (text for d in self.providers(module) for text in contradictions(project, d))
        return next(found, None)


def read_text(file: Path) -> str:
    """A file's text, or "" if it cannot be read."""
    with suppress(OSError, ValueError):
        if file.is_file():
            return file.read_text("utf-8-sig")
    return ""


def contradictions(project: "Project", installed: Distribution) -> Iterator[str]:
    """A sentence for each file of the project that asks for another version."""
    from packaging.specifiers import SpecifierSet

    # One file may name a distribution several times, each for other platforms or Pythons.
    docs = project.path("doc") + "/", project.path("docs") + "/"
    allowed: dict[str, list[str]] = {}
    for wanted in (*project.locked, *project.dependencies):
        if wanted.name == installed.name and not wanted.manifest.startswith(docs):
            allowed.setdefault(wanted.manifest, []).append(wanted.versions)
    for file, ranges in allowed.items() if installed.version else ():
        with suppress(ValueError):
            if not any(SpecifierSet(r).contains(installed.version, True) for r in ranges):
                have = f"{installed.name} {installed.version}"
                yield f"{have} is installed, but {file} asks for {ranges[0]}"
