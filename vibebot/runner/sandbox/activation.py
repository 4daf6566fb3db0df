"""The variables that an environment's tool sets, and that starting its Python directly does not.

The project has a say in them, so a shell sets them inside the sandbox, and never outside.
"""

import json
import os
import re
import shlex
import shutil
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from vibebot.scan.source import managers
from vibebot.scan.source.config import lookup, table
from vibebot.scan.source.discovery import upwards
from vibebot.scan.source.environment import read_text

# The script travels in a variable, as other users can read a command line.
_SCRIPT = "VIBEBOT_ACTIVATE"
_LAUNCH = f'{{ eval "${_SCRIPT}"; }} </dev/null >&2; unset {_SCRIPT}; exec "$@"'

# People keep keys among conda's variables. Those stay withheld, unless they were passed.
_OF_CONDA = """\
export CONDA_PREFIX={}
secrets() {{ env | sed -nE 's/^([A-Z0-9_]*(KEY|TOKEN|SECRET|PASSWORD)[A-Z0-9_]*)=.*/\\1/p'; }}
passed=$(secrets)
{}
for script in "$CONDA_PREFIX"/etc/conda/activate.d/*.sh; do [ -f "$script" ] && . "$script"; done
unset $(secrets | grep -vxF "$passed")
"""
_DOTENV_LINE = re.compile(
    r"""^[ \t]*(?:export )?(\w+)[ \t]*=[ \t]*(?:'([^']*)'|"([^"]*)"|(.*?)(?: +#.*)?\r?$)""", re.M
)


def activated(
    python: Path, top: Path | None, folder: str, copy: Path, given: Callable[[str], str]
) -> tuple[list[str], dict[str, str]]:
    """The command that starts `python` for the code in `folder`, and a variable that it needs.

    `given` reads a file as the copy will have it.
    """
    script = _script(python.parent.parent, top, folder, copy, given) if top else ""
    if not script:
        return [str(python)], {}
    shell = shutil.which("bash") or "/bin/sh"
    return [shell, "-c", _LAUNCH, "activate", str(python)], {_SCRIPT: script}


def _script(prefix: Path, top: Path, inner: str, copy: Path, given: Callable[[str], str]) -> str:
    lines = [_of_conda(prefix)] if (prefix / "conda-meta").is_dir() else []
    for folder in reversed(upwards(top, inner)):
        root = copy / folder.relative_to(top)
        if prefix.parent.name == "envs" and prefix.parents[1].name == ".pixi":
            lines += _of_pixi(folder, root)
        if environments := managers.hatch_environments(folder):
            lines += _of_hatch(prefix, folder, environments, root)
        lines += _of_dotenv(folder, top, given)
    return "\n".join(lines)


def _of_dotenv(folder: Path, top: Path, given: Callable[[str], str]) -> Iterator[str]:
    """Exports for the `.env` that Pipenv or PDM would load, if the tests are given that file."""
    named = lookup(managers.read_table(folder / "pyproject.toml"), "tool.pdm.scripts._.env_file")
    overriding = ".env" if (folder / "Pipfile").exists() else lookup(named, "override")
    file = overriding or named
    if isinstance(file, str):
        for name, literal, *others in _DOTENV_LINE.findall(
            given(os.path.relpath(folder / file, top))
        ):
            export = _export(name, literal or "".join(others), expand=not literal)
            yield export if overriding else f"printenv {name} >/dev/null || {export}"


def _of_conda(prefix: Path) -> str:
    variables: dict[str, object] = {}
    for file in (*sorted(prefix.glob("etc/conda/env_vars.d/*")), prefix / "conda-meta/state"):
        with suppress(ValueError):
            stored = table(json.loads(read_text(file)))
            variables |= table(stored.get("env_vars")) if file.name == "state" else stored
    exports = (_export(name, str(value), expand=False) for name, value in variables.items())
    return _OF_CONDA.format(shlex.quote(str(prefix)), "\n".join(exports))


def _of_pixi(folder: Path, root: Path) -> Iterator[str]:
    shared = lookup(managers.read_table(folder / "pyproject.toml"), "tool.pixi")
    manifest = managers.read_table(folder / "pixi.toml") or shared
    if manifest:
        yield _export("PIXI_PROJECT_ROOT", str(root), expand=False)
    for name, value in table(lookup(manifest, "activation.env")).items():
        yield _export(name, re.sub(r"\$(\w+)", r"${\1}", str(value)))


def _of_hatch(
    prefix: Path, folder: Path, environments: dict[str, object], root: Path
) -> Iterator[str]:
    name = prefix.name.partition(".")[0]  # A matrix adds ".py3.12".
    is_named = name in environments or name == "hatch-test"
    if not is_named and prefix not in managers.hatch(folder):
        return
    # Hatch takes the whole table from the nearest template that has one.
    name, seen = name if is_named else "default", set[str]()
    while name not in seen and "env-vars" not in (settings := table(environments.get(name))):
        seen.add(name)
        is_alone = settings.get("detached") or name == "hatch-test"
        name = str(settings.get("template", name if is_alone else "default"))
    for variable, value in table(settings.get("env-vars")).items():
        value = re.sub(r"\{root(:real)?\}", lambda _: str(root), str(value))
        value = re.sub(r"\{env:(\w+):?([^{}]*)\}", r"${\1:-\2}", value)
        yield _export(variable, value.replace("{/}", "/").replace("{;}", ":"))


def _export(name: str, value: str, expand: bool = True) -> str:
    """A shell line that sets `name`. With `expand`, `${NAME}` and `${NAME:-default}` work."""
    parts = re.split(r"(\$\{\w+(?::-[^{}$`\"\\]*)?\})", value) if expand else [value]
    quoted = (f'"{part}"' if n % 2 else shlex.quote(part) for n, part in enumerate(parts))
    return f"export {name}={''.join(quoted)}" if name.isascii() and name.isidentifier() else ":"
