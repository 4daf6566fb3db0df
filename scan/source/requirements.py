"""What a project says that it needs: distributions, and a version of Python."""

import posixpath
from collections.abc import Iterator
from typing import Literal, NamedTuple

from vibebot.scan.source.config import Table, lookup, strings, table

Need = Literal["runtime", "extra", "development"]
_DEVELOPMENT_WORDS = ("dev", "test", "doc", "lint", "typing", "mypy", "build", "bench")
_HATCH_KEYS = ("dependencies", "extra-dependencies")


class Dependency(NamedTuple):
    """`name` is normalised, and empty for a line that names nothing, such as a bare URL."""

    name: str
    extras: frozenset[str]
    need: Need
    group: str
    manifest: str


def is_requirements_file(path: str) -> bool:
    folder, name = posixpath.split(path)
    return name.endswith((".txt", ".in")) and "requirements" in posixpath.basename(folder) + name


def in_requirements_file(path: str, text: str) -> Iterator[Dependency]:
    """Its name tells its purpose, as in `requirements-dev.txt` or `docs/requirements.txt`."""
    is_for_development = any(word in "/".join(path.split("/")[-2:]) for word in _DEVELOPMENT_WORDS)
    need: Need = "development" if is_for_development else "runtime"
    return _parsed(text, need, posixpath.basename(path), path)


def in_manifest(path: str, data: Table) -> Iterator[Dependency]:
    """The standard tables, and those of Poetry, uv, PDM and Hatch."""
    yield from _parsed(lookup(data, "project.dependencies"), "runtime", "", path)
    for group, lines in table(lookup(data, "project.optional-dependencies")).items():
        yield from _parsed(lines, "extra", group, path)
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


def oldest_minor(constraint: str) -> int | None:
    """The oldest Python 3 that a range allows: 9 for ">=3.9,<4", or for Poetry's "^3.9"."""
    from packaging.specifiers import InvalidSpecifier, SpecifierSet

    if "|" in constraint:
        options = [oldest_minor(option) for option in constraint.split("|") if option]
        return min((minor for minor in options if minor is not None), default=None)
    standard = constraint.strip().replace("~=", "^").replace("~", "^").replace("^", ">=")
    standard = standard.replace(" <", ",<").replace(" !", ",!").replace(".*", "")
    try:
        clauses = SpecifierSet(f"=={standard}" if standard[:1].isdigit() else standard)
    except InvalidSpecifier:
        return None
    bounds = [
        # Whoever writes ">3.8" means 3.9, although 3.8.1 would do.
        int(parts[1]) + (clause.operator == ">" and len(parts) == 2)
        for clause in clauses
        for parts in [clause.version.split(".")]
        if clause.operator[0] in ">=" and parts[0] == "3" and "".join(parts[1:2]).isdigit()
    ]
    return max(bounds, default=None)


def _keyed(entries: object, need: Need, group: str, path: str) -> Iterator[Dependency]:
    """A table of `name = "1.0"` or `name = {version = "1.0", extras = [...]}`."""
    for name, options in table(entries).items():
        if name != "python":
            line = f"{name}[{','.join(strings(lookup(options, 'extras')))}]"
            yield from _parsed(line, "extra" if lookup(options, "optional") else need, group, path)


def _parsed(lines: object, need: Need, group: str, path: str) -> Iterator[Dependency]:
    from packaging.requirements import InvalidRequirement, Requirement
    from packaging.utils import canonicalize_name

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
            name = canonicalize_name(found.name)
            yield Dependency(name, frozenset(found.extras), need, group, path)
