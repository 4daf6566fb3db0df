"""What a project says that it needs: distributions, and a version of Python."""

import codecs
import json
import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Literal, NamedTuple

from vibebot.scan.source.config import Table, lookup, read_toml, strings, table
from vibebot.scan.source.text import Source

Need = Literal["runtime", "extra", "development"]
_FOR_DEVELOPMENT = re.compile(
    r"(?<![a-z])(dev(elop(ment)?)?|(test|lint)(s|ing)?|docs?|typing|mypy|build|bench)(?![a-z])"
)
_HATCH_KEYS = ("dependencies", "extra-dependencies")


class Dependency(NamedTuple):
    """`name` is normalised, and empty for a line that names nothing, such as a bare URL.

    `versions` is a specifier such as ">=2,<3". One that `is_conditional` has a marker.
    """

    name: str
    extras: frozenset[str]
    need: Need
    group: str
    manifest: str
    versions: str = ""
    is_conditional: bool = False


def normalised(name: str) -> str:
    """A name as PEP 503 has it. `packaging` would take longer to import than most uses."""
    return re.sub(r"[-_.]+", "-", name).lower()


def is_requirements_file(path: str) -> bool:
    folder, name = posixpath.split(path)
    return name.endswith((".txt", ".in")) and "requirements" in posixpath.basename(folder) + name


def in_utf8(data: bytes) -> bytes:
    """A requirements file recoded by its BOM: PowerShell's `pip freeze >` writes UTF-16."""
    if data.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return data.decode("utf-32", "replace").encode()
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-16", "replace").encode()
    return data


def in_requirements_file(path: str, text: str) -> Iterator[Dependency]:
    """A file's dependencies. Its name tells their purpose, as `docs/requirements.txt`."""
    name = "/".join(path.split("/")[-2:])
    need: Need = "development" if _FOR_DEVELOPMENT.search(name) else "runtime"
    return _parsed(text, need, posixpath.basename(path), path)


def in_manifest(path: str, data: Table) -> Iterator[Dependency]:
    """The standard tables, and those of Poetry, uv, PDM and Hatch."""
    yield from _parsed(lookup(data, "project.dependencies"), "runtime", "", path)
    for group, lines in table(lookup(data, "project.optional-dependencies")).items():
        is_for_development = _FOR_DEVELOPMENT.fullmatch(group)
        yield from _parsed(lines, "development" if is_for_development else "extra", group, path)
    hatch = table(lookup(data, "tool.hatch.envs")).items()
    for group, lines in (
        *table(lookup(data, "dependency-groups")).items(),
        *table(lookup(data, "tool.pdm.dev-dependencies")).items(),
        *((name, lookup(env, key)) for name, env in hatch for key in _HATCH_KEYS),
        ("dev", lookup(data, "tool.uv.dev-dependencies")),
        ("build", lookup(data, "build-system.requires")),
    ):
        lines = [line for line in lines if isinstance(line, str)] if type(lines) is list else lines
        yield from _parsed(lines, "development", group, path)
    poetry = lookup(data, "tool.poetry")
    yield from _keyed(lookup(poetry, "dependencies"), "runtime", "", path)
    yield from _keyed(lookup(poetry, "dev-dependencies"), "development", "dev", path)
    for group, options in table(lookup(poetry, "group")).items():
        need: Need = "runtime" if group == "main" else "development"
        yield from _keyed(lookup(options, "dependencies"), need, group, path)


def in_pipfile(path: str, data: Table) -> Iterator[Dependency]:
    for group in data.keys() - {"source", "requires", "scripts", "pipenv"}:
        need: Need = "runtime" if group == "packages" else "development"
        yield from _keyed(data[group], need, group, path)


def in_conda(path: str, lines: list[str]) -> Iterator[Dependency]:
    """conda's dependencies. Its names may not be the distributions', so none is required."""
    for line in lines:
        name = re.split(r"[^\w.-]", line.rpartition("::")[2])[0]
        if name not in ("python", "pip"):
            yield Dependency(normalised(name), frozenset(), "runtime", "", path, "", True)


def in_lock(path: str, source: Source) -> Iterator[Dependency]:
    """What uv, Poetry, PDM, Pipenv or a `pylock.toml` has pinned, other than from a folder."""
    data = read_toml(source)
    entries = data.get("package") or data.get("packages") or []
    if path.endswith("Pipfile.lock"):
        with suppress(ValueError, RecursionError):
            groups = table(json.loads(source.text)).values()
            entries = [table(e) | {"name": n} for group in groups for n, e in table(group).items()]
    for entry in map(table, entries if isinstance(entries, list) else ()):
        is_local = "editable" in table(entry.get("source"))
        version = "" if is_local else str(entry.get("version", "")).lstrip("=")
        name = normalised(str(entry.get("name", "")))
        yield Dependency(name, frozenset(), "runtime", "", path, version and f"=={version}")


def oldest_minor(constraint: str) -> int | None:
    """The oldest Python 3 that a range allows: 9 for ">=3.9,<4", or for Poetry's "^3.9"."""
    if "|" in constraint:
        options = [oldest_minor(option) for option in constraint.split("|") if option]
        return min((minor for minor in options if minor is not None), default=None)
    bounds = re.findall(r"(?:^|(>)|[>=~]=|[~^])\s*3\.(\d{1,3})\b(\.\d)?", constraint.strip())
    # Whoever writes ">3.8" means 3.9, although 3.8.1 would do.
    minors = (int(minor) + bool(above and not micro) for above, minor, micro in bounds)
    return max(minors, default=None)


def _keyed(entries: object, need: Need, group: str, path: str) -> Iterator[Dependency]:
    """The dependencies in a table of `name = "1.0"` or `name = {version = "1.0", ...}`."""
    for name, options in table(entries).items():
        if name != "python":
            extras = frozenset(strings(lookup(options, "extras")))
            own_need = "extra" if lookup(options, "optional") else need
            limits = table(options).keys() & {"python", "platform", "markers", "sys_platform"}
            is_conditional = bool(limits) or isinstance(options, list)
            yield Dependency(normalised(name), extras, own_need, group, path, "", is_conditional)


def _parsed(lines: object, need: Need, group: str, path: str) -> Iterator[Dependency]:
    from packaging.requirements import InvalidRequirement, Requirement

    for line in "\n".join(strings(lines)).replace("\\\n", " ").splitlines():
        wanted = f" {line}".partition(" #")[0].partition(" --")[0].strip()
        wanted = wanted.partition("#egg=")[2].partition("&")[0] or wanted
        if not wanted or wanted.startswith(("-r", "-c", "-i", "-f")):
            continue
        try:
            found = Requirement(wanted)
        except InvalidRequirement:
            yield Dependency("", frozenset(), need, group, path)
        else:
            name, extras = normalised(found.name), frozenset(found.extras)
            versions, is_conditional = str(found.specifier), bool(found.marker)
            yield Dependency(name, extras, need, group, path, versions, is_conditional)
