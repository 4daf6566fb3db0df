"""Ask ty, with our own settings, about some files of a project."""

import json
import os
import posixpath
import re
import subprocess
import sys
from collections.abc import Callable, Collection, Iterator, Mapping
from functools import partial
from pathlib import Path
from urllib.parse import unquote

from ty import find_ty_bin

from vibebot.scan.checker import BARE_ENVIRONMENT
from vibebot.scan.checker.diagnostic import Diagnostic, Kind
from vibebot.scan.checker.export import export, reached
from vibebot.scan.source.codebase import Codebase
from vibebot.scan.source.environment import Environment
from vibebot.scan.source.python_versions import newest_named

_KINDS = {kind.value: kind for kind in Kind}
_ANY_NAME = "def __getattr__(name): ...\n"
OLDEST_MINOR, NEWEST_MINOR = 8, 15
_TIMEOUT_SECONDS = 600
# The GitHub format is the only one that is both escaped and says where a callee is defined.
_DIAGNOSTIC = re.compile(
    r"::\w+ title=ty \((?P<rule>[\w-]+)\),file=(?P<file>[^,]*),line=(?P<line>\d+)"
    r"(?:,col=(?P<column>\d+))?,endLine=(?P<last>\d+)(?:,endColumn=(?P<end>\d+))?"
    r"::.*?: (?P=rule): (?P<text>.*)"
)
_SIGNATURE = re.compile(r"\n  (.*):(\d+):\d+: info: .*(?:signature|declared|overload defined) here")


class CheckerError(Exception):
    """ty did not give an answer that we can read."""


class _CrashError(CheckerError):
    """ty died, as it does when deeply nested code overflows its stack."""


def diagnose(
    codebase: Codebase,
    paths: Collection[str],
    workdir: Path,
    minor: int | None = None,
    shown: Mapping[str, str] = {},
) -> tuple[list[Diagnostic], set[str]]:
    """What ty says about these readable files, and the files that crash it.

    They are read as Python 3.`minor`, or else each as its `python_minor`. `shown` has texts that
    ty gets in place of the real ones.
    """
    groups: dict[tuple[tuple[str, ...], int, Environment | None], list[str]] = {}
    for path in sorted(paths):
        version = minor or python_minor(codebase, path)
        setup = _search_path(codebase, path), version, codebase.environment_of(path)
        groups.setdefault(setup, []).append(path)
    diagnostics: list[Diagnostic] = []
    crashing: set[str] = set()
    for setup, files in groups.items():
        check = partial(_check, codebase, *setup, workdir.resolve() / "checker")
        texts = {path: codebase.text(path) for path in reached(codebase, files)}
        texts = {p: shown.get(p, text) for p, text in texts.items() if codebase.source(p)}
        try:
            diagnostics += check(texts, files)
        except _CrashError:
            check({files[0]: ""}, files[:1])  # If even this fails, no file is to blame.
            culprits = _crashing(check, texts)
            crashing.update(culprits)
            rest = [path for path in files if path not in culprits]
            diagnostics += check(texts | dict.fromkeys(culprits, _ANY_NAME), rest) if rest else []
    return diagnostics, crashing


def _crashing(check: Callable[..., object], texts: dict[str, str]) -> list[str]:
    """The files that crash ty on their own, found by halving."""
    try:
        check(texts, list(texts))
    except _CrashError:
        if len(texts) == 1:
            return list(texts)
        items, middle = list(texts.items()), len(texts) // 2
        return _crashing(check, dict(items[:middle])) + _crashing(check, dict(items[middle:]))
    return []


def python_minor(codebase: Codebase, path: str) -> int:
    """The Python to judge a file by: the running one, unless its project needs a later one."""
    return min(max(sys.version_info.minor, newest_named(codebase, path)), NEWEST_MINOR)


def _search_path(codebase: Codebase, path: str) -> tuple[str, ...]:
    """A file's own folder comes first if that changes what it imports, at the cost of a run."""
    names = {found.module.partition(".")[0] for found in codebase.imports(path)} - {""}
    if any(codebase.sibling(name, path) for name in names):
        return (posixpath.dirname(path), *codebase.roots)
    for name in names:
        own, usual = codebase.resolve(name, path), codebase.resolve(name)
        if own != usual and (usual or name in sys.stdlib_module_names):
            return tuple(dict.fromkeys([*codebase.own_roots(path), *codebase.roots]))
    return tuple(codebase.roots)


def _check(
    codebase: Codebase,
    roots: tuple[str, ...],
    minor: int,
    environment: Environment | None,
    folder: Path,
    seen: dict[str, str],
    paths: list[str],
) -> list[Diagnostic]:
    """Check `paths` in a tree that holds only the files `seen`."""
    tree = folder / "tree"
    _link_libraries(folder / "python", minor, environment)
    texts = {_exported_name(path): text for path, text in seen.items()}
    # ty would take the folder of a package with no `__init__.py` for one of scripts.
    packages = {
        f"{path[: slash.start()]}/__init__.py" for path in texts for slash in re.finditer("/", path)
    }
    export(dict.fromkeys(packages & codebase.snapshot.files.keys(), "") | texts, tree)
    present = [str(tree / root) for root in roots if (tree / root).is_dir()]
    present += _export_renamed(codebase, texts, folder / "renamed")
    (folder / "ty.toml").write_text(
        f"[environment]\nroot = {json.dumps(present, ensure_ascii=False)}\n"
        f'python-version = "3.{minor}"\npython-platform = "all"\n'
        '[analysis]\nrespect-type-ignore-comments = false\nreturn-type-inference = "always"\n'
        "[src]\nrespect-ignore-files = false\n"
        '[rules]\nall = "ignore"\n'
        + "".join(f'{kind.value} = "error"\n' for kind in Kind if kind is not Kind.SYNTAX),
        encoding="utf-8",
    )
    real = {tree / _exported_name(path): path for path in paths}
    return list(_read(_run(folder, [f"./{_exported_name(path)}" for path in paths]), real))


def _link_libraries(prefix: Path, minor: int, environment: Environment | None) -> None:
    """Make an environment that shows ty the installed libraries, and not their `.pth` files.

    Those lead to editable installs, and so to the user's checkout in place of the reviewed tree.
    """
    site = prefix / ("Lib" if os.name == "nt" else f"lib/python3.{minor}") / "site-packages"
    site.mkdir(parents=True, exist_ok=True)
    folders = environment.site_packages if environment else []
    (site / "libraries.pth").write_bytes(b"\n".join(map(os.fsencode, folders)))


def _export_renamed(codebase: Codebase, texts: dict[str, str], root: Path) -> list[str]:
    """A further root, where each package whose folder has another name stands under its own."""
    copies = {
        name + path.removeprefix(folder): text
        for name, folder in codebase.renamed_packages.items()
        for path, text in texts.items()
        if name.isidentifier() and path.startswith(f"{folder}/")
    }
    export(copies, root)
    return [str(root)] if copies else []


def _read(lines: list[str], real: dict[Path, str]) -> Iterator[Diagnostic]:
    """`real` has the project's path for each exported file that was asked about."""
    for line in lines:
        match = _DIAGNOSTIC.fullmatch(line)
        if match is None:
            raise CheckerError(f"ty said {line[:200]!r}")
        if (path := real.get(Path(unquote(match["file"])))) and match["rule"] in _KINDS:
            text = unquote(match["text"])
            signature = _SIGNATURE.search(text)
            yield Diagnostic(
                _KINDS[match["rule"]],
                path,
                int(match["line"]),
                int(match["column"] or 0),
                (int(match["last"]), int(match["end"] or 0)),
                text.partition("\n")[0],
                (signature[1].replace(os.sep, "/"), int(signature[2])) if signature else None,
                text.partition("\n")[2],
            )


def _run(folder: Path, files: list[str]) -> list[str]:
    (folder / "files").write_bytes(os.fsencode("\n".join(files)))
    command = [find_ty_bin(), "check", "--config-file", "../ty.toml", "--python", "../python"]
    command += ["--project", ".", "--output-format", "github", "--no-progress", "@../files"]
    try:
        done = subprocess.run(
            command,
            cwd=folder / "tree",
            env=BARE_ENVIRONMENT,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_TIMEOUT_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise CheckerError(f"ty could not run: {error}") from None
    lines = os.fsdecode(done.stdout).split("\n")[:-1]
    if done.returncode not in (0, 1) or (done.returncode and not lines):
        said = os.fsdecode(done.stderr).strip().partition("\n")[0]
        raise _CrashError(f"ty ended with status {done.returncode}: {said[:200]}")
    return lines


def _exported_name(path: str) -> str:
    """A stub must not stand in for its module, and ty takes only UTF-8 names, one to a line."""
    folder, name = posixpath.split(path.encode(errors="replace").decode().replace("\n", "?"))
    name += ".py" * name.endswith(".ipynb")  # It is given the code, and not the JSON.
    return posixpath.join(folder, f"-{name}" if name.endswith(".pyi") else name)
