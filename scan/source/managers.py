"""Where uv, PDM, Poetry, Hatch, Pipenv, pixi and conda keep an environment, by their files.

Asking a tool is slow, and loads the project's plugins outside the sandbox. So only `init` and
`doctor` ask, and `remember` an answer that the files would not give.
"""

import base64
import hashlib
import os
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from vibebot.scan.source.config import Table, lookup, read_toml, read_yaml, strings, table
from vibebot.scan.source.environment import read_text
from vibebot.scan.source.text import Source

PYTHON = "Scripts/python.exe" if sys.platform == "win32" else "bin/python"
HATCH = "Hatch's environment"
_PROJECT_FILES = ("pyproject.toml", "Pipfile", "pixi.toml", "environment.yml", "environment.yaml")

Found = tuple[Path, str]  # An environment's folder, and how it was found.


def made_for(folder: Path, is_top: bool = False) -> Iterator[Found]:
    """The environments that may be a folder's, the likeliest first. Not all of them exist."""
    if is_top or any((folder / name).exists() for name in _PROJECT_FILES):
        match read_text(_memory(folder)).split("\n"):
            # The answer holds until the files change their own, as after `poetry env use`.
            case [prefix, origin, guess] if guess == _guess(folder):
                yield Path(prefix), origin
    yield from _by_files(folder)


def remember(folder: Path, found: Found) -> None:
    file, guess = _memory(folder), _guess(folder)
    if guess == str(found[0]):
        file.unlink(missing_ok=True)
    else:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"{found[0]}\n{found[1]}\n{guess}", encoding="utf-8")


def for_tests(prefixes: Iterable[Path]) -> list[Path]:
    """One tool's environments, with those that have pytest first."""
    return sorted(prefixes, key=lambda prefix: not any(prefix.glob("*/pytest*")))


def hatch_environments(folder: Path) -> Table:
    """The settings of Hatch's environments, by name."""
    shared = lookup(read_table(folder / "pyproject.toml"), "tool.hatch.envs")
    return table(read_table(folder / "hatch.toml").get("envs") or shared)


def conda_name(folder: Path) -> str:
    files = (folder / "environment.yml", folder / "environment.yaml")
    return "".join(strings(read_yaml(next(filter(None, map(read_text, files)), "")).get("name")))


def read_table(file: Path) -> Table:
    """A TOML file on disk. Empty if it is missing or broken."""
    return read_toml(Source.of(read_text(file)))


def setting_in(file: Path, keys: str) -> str:
    return "".join(strings(lookup(read_table(file), keys)))


def _memory(folder: Path) -> Path:
    from platformdirs import user_cache_path

    cache = Path(os.environ.get("VIBEBOT_CACHE") or user_cache_path("vibebot"))
    return cache / "environments" / hashlib.sha256(os.fsencode(folder.resolve())).hexdigest()[:24]


def _guess(folder: Path) -> str:
    return next((str(p) for p, _ in _by_files(folder) if (p / PYTHON).exists()), "")


def _by_files(folder: Path) -> Iterator[Found]:
    has_manifest = (folder / "pyproject.toml").is_file()
    if (folder / "poetry.lock").exists() and _poetry_setting(folder, "in-project") == "false":
        yield from ((prefix, "Poetry's environment") for prefix in _poetry(folder))
    for name in filter(None, [os.environ.get("UV_PROJECT_ENVIRONMENT"), ".venv", "venv", "env"]):
        yield folder / name, f"the project's {name}"
    if chosen := read_text(folder / ".pdm-python").strip():
        yield Path(os.path.normpath(folder / chosen)).parent.parent, "PDM's environment"
    of_pixi = sorted(folder.glob(".pixi/envs/*"), key=lambda p: (p.name != "default", p.name))
    yield from ((prefix, "pixi's environment") for prefix in for_tests(of_pixi))
    if has_manifest:
        yield from ((prefix, "Poetry's environment") for prefix in _poetry(folder))
        yield from ((prefix, HATCH) for prefix in hatch(folder))
    if (folder / "Pipfile").is_file():
        yield from ((prefix, "Pipenv's environment") for prefix in _pipenv(folder))
    if name := conda_name(folder):
        known = read_text(Path(os.path.expanduser("~/.conda/environments.txt"))).splitlines()
        yield from ((p, "named in environment.yml") for p in map(Path, known) if p.name == name)


def _poetry_setting(folder: Path, name: str) -> str:
    from platformdirs import user_config_path

    key = name if name == "cache-dir" else f"virtualenvs.{name}"
    settings = Path(os.environ.get("POETRY_CONFIG_DIR") or user_config_path("pypoetry"))
    values = [
        os.environ.get("POETRY_" + key.upper().replace("-", "_").replace(".", "_")),
        *(lookup(read_table(f), key) for f in (folder / "poetry.toml", settings / "config.toml")),
    ]
    return next(("false" if v is False else str(v) for v in values if v not in (None, "")), "")


def _poetry(folder: Path) -> list[Path]:
    """Poetry's environments: one for each Python, of which envs.toml names the one in use."""
    from platformdirs import user_cache_path

    cache = _poetry_setting(folder, "cache-dir") or str(user_cache_path("pypoetry"))
    written = _poetry_setting(folder, "path") or "{cache-dir}/virtualenvs"
    store = folder / os.path.expanduser(written.replace("{cache-dir}", cache))
    found = _newest_first(store, f"*-{_digest(folder)}-py*")
    choices = read_table(store / "envs.toml") if found else {}
    chosen = {f"{name}-py{lookup(choice, 'minor')}" for name, choice in choices.items()}
    return [prefix for prefix in found if prefix.name in chosen] or for_tests(found)


def hatch(folder: Path) -> list[Path]:
    """Hatch's default environment, which is named after the project, and those for tests."""
    from platformdirs import user_config_path, user_data_path

    config = Path(os.environ.get("HATCH_CONFIG") or user_config_path("hatch") / "config.toml")
    data = os.environ.get("HATCH_DATA_DIR") or setting_in(config, "dirs.data")
    data = data or str(user_data_path("hatch"))
    written = setting_in(config, "dirs.env.virtual") or f"{data}/env/virtual"
    store = folder / os.path.expanduser(os.path.expandvars(written))
    is_flat = store.is_relative_to(folder) or store.name == ".virtualenvs"
    found = _newest_first(store, "*" if is_flat else f"*/{_digest(folder)}/*")
    # With `skip-install`, that of `hatch test` lies apart.
    found += _newest_first(Path(data), f"env/.internal/hatch-test*/*/{_digest(folder)}/*")
    project = setting_in(folder / "pyproject.toml", "project.name").lower().replace("_", "-")
    own = [p for p in found if p.name == (project if is_flat else p.parents[1].name)]
    if path := lookup(hatch_environments(folder), "default.path"):
        own = [folder / str(path)]
    is_shared = is_flat and not store.is_relative_to(folder)
    tests = (p for p in found if p.name.startswith(("hatch-test", "test")) and not is_shared)
    return for_tests([*own, *(prefix for prefix in tests if not prefix.name.endswith("-build"))])


def _pipenv(folder: Path) -> list[Path]:
    """Pipenv's environments. A `.venv` that is a file holds a name in the store, or a path."""
    data = os.environ.get("XDG_DATA_HOME") or "~/.local/share"
    store = Path(os.path.expanduser(os.environ.get("WORKON_HOME") or f"{data}/virtualenvs"))
    if name := read_text(folder / ".venv").strip() or os.environ.get("PIPENV_CUSTOM_VENV_NAME"):
        return [Path(os.path.normpath((folder if "/" in name else store) / name))]
    return _newest_first(store, f"*-{_digest(folder / 'Pipfile')}*")


def _digest(path: Path) -> str:
    """The hash of a path after which Poetry, Hatch and Pipenv each name an environment."""
    digest = hashlib.sha256(os.fsencode(path.resolve())).digest()
    return base64.urlsafe_b64encode(digest)[:8].decode()


def _newest_first(store: Path, pattern: str) -> list[Path]:
    return sorted(filter(Path.is_dir, store.glob(pattern)), key=os.path.getmtime, reverse=True)
