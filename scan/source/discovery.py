"""Where the tools that make environments keep them. No tool is asked.

Asking would be slow, and would load the project's plugins outside the sandbox.
"""

import base64
import hashlib
import os
import shutil
import sys
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from vibebot.scan.source.config import lookup, read_yaml, strings
from vibebot.scan.source.environment import read_text

_PYTHON = "Scripts/python.exe" if sys.platform == "win32" else "bin/python"
_TOOL_RECEIPTS = ("pipx_metadata.json", "uv-receipt.toml")


class Interpreter(NamedTuple):
    """`origin` says how it was found. One that `is_shared` may have nothing of this project's."""

    path: Path
    origin: str
    is_shared: bool = False


def named_interpreter(name: str) -> Interpreter | None:
    found = shutil.which(os.path.expanduser(name))
    return Interpreter(Path(found).absolute(), "set by the user") if found else None


def interpreters(top: Path | None, folder: str = "") -> Iterator[Interpreter]:
    """Those that the code in `folder` of the checkout `top` may run on, the likeliest first."""
    for prefix, origin in _prefixes(top, folder):
        if found := shutil.which(str(prefix / _PYTHON)):
            is_own = origin == "the active environment" and prefix == Path(sys.prefix)
            yield Interpreter(Path(found).absolute(), origin, is_shared=is_own)
    for place in map(Path, os.get_exec_path()):
        usable = place.is_absolute() and not _is_hooks(place.parent)
        if usable and (found := shutil.which(str(place / "python3"))):
            yield Interpreter(Path(found), "on PATH", is_shared=True)
            return


def pyenv_versions(top: Path, folder: str) -> Iterator[Interpreter]:
    """What pyenv's shim stands for in a folder. A pin of "3.12" means the newest 3.12.x."""
    root = Path(os.environ.get("PYENV_ROOT") or os.path.expanduser("~/.pyenv"))
    pins = (read_text(place / ".python-version") for place in _upwards(top, folder))
    pinned = os.environ.get("PYENV_VERSION") or next(filter(None, pins), "")
    for name in (pinned or read_text(root / "version")).replace(":", " ").split()[:1]:
        installed = sorted(root.glob("versions/*"), key=lambda p: (len(p.name), p.name))
        for prefix in reversed(installed):
            if f"{prefix.name}.".startswith(f"{name}."):
                is_shared = not (prefix / "pyvenv.cfg").exists()
                yield Interpreter(prefix / "bin" / "python", "pyenv's version", is_shared)
                return


def is_tool_environment(prefix: Path) -> bool:
    """Whether pre-commit, pipx or `uv tool` built it for a program, and so without the project."""
    return _is_hooks(prefix) or any((prefix / name).exists() for name in _TOOL_RECEIPTS)


def _prefixes(top: Path | None, folder: str) -> Iterator[tuple[Path, str]]:
    active = [Path(p) for p in [os.environ.get("VIRTUAL_ENV")] if p and not _is_hooks(Path(p))]
    places = _upwards(top, folder) if top else []
    for inner in places[:-1]:  # one shell has one active environment, and a monorepo has many
        yield from _made_for(inner)
    # vibebot's own environment, and one that is active under pre-commit, may be a tool's.
    if not os.environ.get("PRE_COMMIT"):
        yield from ((p, "the active environment") for p in active if p != Path(sys.prefix))
    if top:
        yield from _made_for(top)
    yield from ((prefix, "the active environment") for prefix in active)
    if os.environ.get("CONDA_PREFIX") and os.environ.get("CONDA_DEFAULT_ENV") != "base":
        yield Path(os.environ["CONDA_PREFIX"]), "the active conda environment"


def _upwards(top: Path, folder: str) -> list[Path]:
    return [top / folder, *(top / parent for parent in Path(folder).parents)]


def _made_for(folder: Path) -> Iterator[tuple[Path, str]]:
    for name in filter(None, [os.environ.get("UV_PROJECT_ENVIRONMENT"), ".venv", "venv", "env"]):
        yield folder / name, f"the project's {name}"
    if chosen := read_text(folder / ".pdm-python").strip():
        yield Path(os.path.normpath(folder / chosen)).parent.parent, "PDM's environment"
    if (folder / "pyproject.toml").is_file():
        yield from ((prefix, "Poetry's environment") for prefix in _poetry(folder))
        yield from ((prefix, "Hatch's environment") for prefix in _hatch(folder))
    if (folder / "Pipfile").is_file():
        yield from ((prefix, "Pipenv's environment") for prefix in _pipenv(folder))
    for file in (folder / "environment.yml", folder / "environment.yaml"):
        yield from ((prefix, f"named in {file.name}") for prefix in _conda(read_text(file)))


def _is_hooks(prefix: Path) -> bool:
    own = bool(os.environ.get("PRE_COMMIT")) and prefix == Path(sys.prefix) != Path(sys.base_prefix)
    return own or prefix.name.startswith("py_env-") or any(prefix.glob(".install_state_v*"))


def _poetry(folder: Path) -> list[Path]:
    from platformdirs import user_cache_path, user_config_path

    settings = Path(os.environ.get("POETRY_CONFIG_DIR") or user_config_path("pypoetry"))

    def setting(key: str) -> str:
        variable = "POETRY_" + key.upper().replace("-", "_").replace(".", "_")
        files = (folder / "poetry.toml", settings / "config.toml")
        return os.environ.get(variable) or next(
            filter(None, (setting_in(f, key) for f in files)), ""
        )

    cache = setting("cache-dir") or str(user_cache_path("pypoetry"))
    store = (setting("virtualenvs.path") or "{cache-dir}/virtualenvs").replace("{cache-dir}", cache)
    return _newest_first(store, f"*-{_digest(folder)}-py*")


def _hatch(folder: Path) -> list[Path]:
    """Only the default environment, which is named after the project."""
    from platformdirs import user_data_path

    if path := setting_in(folder / "pyproject.toml", "tool.hatch.envs.default.path"):
        return [folder / path]
    store = os.environ.get("HATCH_DATA_DIR") or str(user_data_path("hatch"))
    found = _newest_first(store, f"env/virtual/*/{_digest(folder)}/*")
    return [prefix for prefix in found if prefix.name == prefix.parents[1].name]


def _pipenv(folder: Path) -> list[Path]:
    data = os.environ.get("XDG_DATA_HOME") or "~/.local/share"
    store = os.environ.get("WORKON_HOME") or f"{data}/virtualenvs"
    return _newest_first(store, f"*-{_digest(folder / 'Pipfile')}*")


def _conda(specification: str) -> Iterator[Path]:
    if name := read_yaml(specification).get("name"):
        known = read_text(Path(os.path.expanduser("~/.conda/environments.txt"))).splitlines()
        yield from (path for path in map(Path, known) if path.name == name)


def _digest(path: Path) -> str:
    """Poetry, Hatch and Pipenv each name an environment after this hash of a path."""
    digest = hashlib.sha256(os.fsencode(path.resolve())).digest()
    return base64.urlsafe_b64encode(digest)[:8].decode()


def _newest_first(store: str, pattern: str) -> list[Path]:
    found = filter(Path.is_dir, Path(os.path.expanduser(store)).glob(pattern))
    return sorted(found, key=os.path.getmtime, reverse=True)


def setting_in(file: Path, keys: str) -> str:
    """A string in a TOML file on disk, or nothing."""
    with suppress(tomllib.TOMLDecodeError, RecursionError):
        return "".join(strings(lookup(tomllib.loads(read_text(file)), keys)))
    return ""
