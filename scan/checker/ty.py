"""Ask ty, with our own settings and no installed packages, about some files of a project."""

import json
import os
import posixpath
import re
import subprocess
import sys
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from ty import find_ty_bin

from vibebot.scan.checker.export import export, reached
from vibebot.scan.source.codebase import Codebase

CALL_RULES = (
    "missing-argument",
    "unknown-argument",
    "too-many-positional-arguments",
    "parameter-already-assigned",
    "positional-only-parameter-as-kwarg",
)
_RULES = (
    "unresolved-reference",
    "import-not-found",
    "missing-module-member",
    "missing-attribute",
    "missing-union-attribute",
    "not-callable",
    *CALL_RULES,
)
_NEWEST_MINOR = 15
_TIMEOUT_SECONDS = 600
# The GitHub format is the only one that is both escaped and says where a callee is defined.
_DIAGNOSTIC = re.compile(
    r"::\w+ title=ty \((?P<rule>[\w-]+)\),file=(?P<file>[^,]*),line=(?P<line>\d+)"
    r"(?:,col=(?P<column>\d+))?,endLine=(?P<last>\d+)(?:,endColumn=(?P<end>\d+))?"
    r"::.*?: (?P=rule): (?P<text>.*)"
)
_SIGNATURE = re.compile(r"\n  (.*):(\d+):\d+: info: .*(?:signature|declared) here")
_REQUIRED = re.compile(r"""^(?:requires-)?python\s*=\s*["'][>~=^ ]*3\.(\d+)""", re.MULTILINE)


class OracleError(Exception):
    """ty did not give an answer that we can read."""


class Diagnostic(NamedTuple):
    """`column` is 0 if ty gives none. `signature` is the (path, line) of a callee's definition."""

    rule: str
    path: str
    line: int
    column: int
    end: tuple[int, int]
    message: str
    signature: tuple[str, int] | None

    @property
    def names(self) -> list[str]:
        """The last word of each thing that the message quotes."""
        return re.findall(r"(\w+)`", self.message)


def diagnose(codebase: Codebase, paths: Collection[str], workdir: Path) -> list[Diagnostic]:
    """What ty says about these readable files."""
    groups: dict[tuple[str, ...], list[str]] = {}
    for path in sorted(paths):
        groups.setdefault(_search_path(codebase, path), []).append(path)
    folder = workdir.resolve() / "oracle"
    return [d for roots, files in groups.items() for d in _check(codebase, files, roots, folder)]


def python_minor(codebase: Codebase) -> int:
    """The Python to judge by: the running one, unless the project needs a later one."""
    manifest, pinned = codebase.source("pyproject.toml"), codebase.source(".python-version")
    minors = _REQUIRED.findall(manifest.text) if manifest else []
    minors += re.findall(r"^3\.(\d+)", pinned.text) if pinned else []
    return min(max([sys.version_info.minor, *(int(n[:3]) for n in minors)]), _NEWEST_MINOR)


def _search_path(codebase: Codebase, path: str) -> tuple[str, ...]:
    """A file's own folder comes first if that changes what it imports, at the cost of a run."""
    names = {found.module.partition(".")[0] for found in codebase.imports(path)} - {""}
    for name in names:
        own, usual = codebase.resolve(name, path), codebase.resolve(name)
        if own != usual and (usual or name in sys.stdlib_module_names):
            return tuple(dict.fromkeys([*codebase.own_roots(path), *codebase.roots]))
    return tuple(codebase.roots)


def _check(
    codebase: Codebase, paths: list[str], roots: tuple[str, ...], folder: Path
) -> Iterator[Diagnostic]:
    tree, minor = folder / "tree", python_minor(codebase)
    (folder / f"empty/lib/python3.{minor}/site-packages").mkdir(parents=True, exist_ok=True)
    sources = {path: codebase.source(path) for path in reached(codebase, paths)}
    texts = {_exported_name(path): source.text for path, source in sources.items() if source}
    # ty would take the folder of a package with no `__init__.py` for one of scripts.
    packages = {
        f"{path[: slash.start()]}/__init__.py" for path in texts for slash in re.finditer("/", path)
    }
    export(dict.fromkeys(packages & codebase.snapshot.files.keys(), "") | texts, tree)
    present = [str(tree / root) for root in roots if (tree / root).is_dir()]
    (folder / "ty.toml").write_text(
        f"[environment]\nroot = {json.dumps(present, ensure_ascii=False)}\n"
        f'python-version = "3.{minor}"\npython-platform = "all"\n'
        '[analysis]\nrespect-type-ignore-comments = false\nreturn-type-inference = "always"\n'
        "[src]\nrespect-ignore-files = false\n"
        '[rules]\nall = "ignore"\n' + "".join(f'{rule} = "error"\n' for rule in _RULES),
        encoding="utf-8",
    )
    real = {f"{tree}/{_exported_name(path)}": path for path in paths}
    for line in _run(folder, [f"./{_exported_name(path)}" for path in paths]):
        match = _DIAGNOSTIC.fullmatch(line)
        if match is None:
            raise OracleError(f"ty said {line[:200]!r}")
        if path := real.get(unquote(match["file"])):
            text = unquote(match["text"])
            signature = _SIGNATURE.search(text)
            yield Diagnostic(
                match["rule"],
                path,
                int(match["line"]),
                int(match["column"] or 0),
                (int(match["last"]), int(match["end"] or 0)),
                text.partition("\n")[0],
                (signature[1], int(signature[2])) if signature else None,
            )


def _run(folder: Path, files: list[str]) -> list[str]:
    (folder / "files").write_bytes(os.fsencode("\n".join(files)))
    command = [find_ty_bin(), "check", "--config-file", "../ty.toml", "--python", "../empty"]
    command += ["--project", ".", "--output-format", "github", "--no-progress", "@../files"]
    try:
        done = subprocess.run(
            command,
            cwd=folder / "tree",
            env={},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_TIMEOUT_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise OracleError(f"ty could not run: {error}") from None
    lines = os.fsdecode(done.stdout).split("\n")[:-1]
    if done.returncode not in (0, 1) or (done.returncode and not lines):
        said = os.fsdecode(done.stderr).strip().partition("\n")[0]
        raise OracleError(f"ty ended with status {done.returncode}: {said[:200]}")
    return lines


def _exported_name(path: str) -> str:
    """A stub must not stand in for its module, and ty takes only UTF-8 names, one to a line."""
    folder, name = posixpath.split(path.encode(errors="replace").decode().replace("\n", "?"))
    return posixpath.join(folder, f"-{name}" if name.endswith(".pyi") else name)
