"""Pick the test files that a change can affect, nearest first, each with the reason."""

import math
import re
from collections.abc import Collection, Iterator
from itertools import islice
from posixpath import basename, dirname
from typing import NamedTuple

from vibebot.runner.edits import acts_on_import
from vibebot.runner.likeliest import Clues
from vibebot.runner.pytest_config import PytestConfigs, matches
from vibebot.runner.reach import Reach
from vibebot.runner.settings import TestSettings
from vibebot.scan.index.import_graph import layers
from vibebot.scan.source.change import Change
from vibebot.scan.source.codebase import Codebase, is_test_code, is_test_file

_CONFIG = (
    "pyproject.toml setup.py setup.cfg tox.ini pytest.ini .pytest.ini pytest.toml .pytest.toml"
)
_PINS = """
    *.lock pylock*.toml Pipfile *requirements*.txt *requirements*.in constraints*.txt
    environment.y*ml .python-version
"""
_INERT = """
    *.md *.rst *.pyi *.png *.jpg *.gif *.svg *.ico LICEN[CS]E* COPYING* AUTHORS* CHANGE* README*
    NOTICE* Makefile Dockerfile MANIFEST.in mkdocs.yml .*
"""
_MAKES_TESTS = re.compile(r"pytest_(collect_file|collect_directory|pycollect_make)")
# Test code with one of these may run or read any module, by a path that it computes.
_RUNS_ANYTHING = re.compile(
    r"""subprocess|sys\.executable|os\.system|runpy|\bexec\(|\*\.py|"\.py"|'\.py'"""
)
_FAR = 1000
_MOST_FOLLOWED, _MOST_IN_A_HURRY = 200, 150


class _Step(NamedTuple):
    distance: int
    why: str


def select_tests(
    change: Change, paths: Collection[str], tests: TestSettings, hurry: bool = False
) -> dict[str, str]:
    """`paths` are the changed and deleted files that count. A `hurry` may miss far tests."""
    if not paths:
        return {}
    files = (
        {} if tests.runs_everything and not tests.nested else _select_files(change, paths, hurry)
    )
    # A command that runs all of a project's tests stands in for its files.
    commands = {tests.at(path).manifest: tests.at(path) for path in (*sorted(paths), *files)}
    whole = {path: "sets the test command" for path, own in commands.items() if own.runs_everything}
    return {file: why for file, why in files.items() if not tests.at(file).runs_everything} | whole


def anchors(change: Change, paths: Collection[str]) -> list[str]:
    """A file for each project in which a conftest or a plugin may make tests that we cannot see."""
    configs, head = PytestConfigs(change.head), change.head
    conftests = (path for path in head.modules if basename(path) == "conftest.py")
    hooked = [path for path in conftests if _MAKES_TESTS.search(head.text(path))]
    counted = (path for path in sorted(paths) if path.endswith(".py") or _may_be_read(path, change))
    with_plugins = (config.file for config in map(configs.of, counted) if config.has_options)
    return list(dict.fromkeys([*hooked, *with_plugins])) if paths else []


def _select_files(change: Change, paths: Collection[str], hurry: bool) -> dict[str, str]:
    codebase, configs = change.head, PytestConfigs(change.head)
    codebase.load(path for path in codebase.modules if "test" in path)
    if len(paths) > _MOST_FOLLOWED:
        return dict.fromkeys(all_tests(codebase), "the change is large")
    reach = Reach(codebase)
    data = (path for path in sorted(paths) if _may_be_read(path, change) and not _is_config(path))
    beside = {user: _Step(_FAR, f"may read {p}") for p in data for user in reach.neighbours(p)}
    if code := min((p for p in paths if p.endswith(".py") and not is_test_code(p)), default=None):
        helpers = filter(is_test_code, codebase.modules)
        runners = (path for path in helpers if _RUNS_ANYTHING.search(codebase.text(path)))
        beside |= dict.fromkeys(runners, _Step(_FAR, f"may run {code}"))
    # Where all tests are picked anyway, imports only tell which are nearest.
    is_all = "" in _wide(change, configs, paths, {})
    most = 0 if is_all else _MOST_IN_A_HURRY if hurry else math.inf
    reached = _follow(reach, dict(_seeds(change, reach, paths)), most)
    reached = (beside if is_all or hurry else _follow(reach, beside, most)) | reached
    picked = {path: step for path, step in reached.items() if configs.holds_tests(path)}
    wide = _wide(change, configs, paths, reached)
    for path in (path for path in sorted(paths) if picked and acts_on_import(change, path)):
        step = _Step(_FAR, f"runs after {path}, which acts on import")
        wide.setdefault(_tested_part(path, change, configs), step)
    under = [path for path in codebase.modules if path.startswith(tuple(wide))]
    for path in filter(configs.holds_tests, under):
        picked.setdefault(path, min(step for top, step in wide.items() if path.startswith(top)))
    for config in set(map(configs.of, paths)):
        others = (path for path in codebase.snapshot.files if not path.endswith(".py"))
        texts = (path for path in others if matches(path, config.doctest_globs))
        found = (p for p in texts if configs.of(p) == config and ">>>" in codebase.text(p))
        picked |= dict.fromkeys(found, _Step(_FAR, "holds doctests"))
    closeness = Clues(change, paths).closeness(picked)
    order = sorted(picked, key=lambda path: (-closeness[path], picked[path].distance, path))
    return {path: picked[path].why for path in order}


def _wide(
    change: Change, configs: PytestConfigs, paths: Collection[str], reached: dict[str, _Step]
) -> dict[str, _Step]:
    """The prefixes under which every test counts, whatever it imports."""
    wide = dict(_set_up_by(reached, paths, configs))
    for path in sorted(paths):
        if _is_config(path) or _may_be_read(path, change):
            wide.setdefault(_tested_part(path, change, configs), _Step(_FAR, f"{path} changed"))
    for path in sorted({*paths, *reached}):
        manage = configs.manage_script(path)
        if manage and path.endswith(".py") and not is_test_code(path):
            step = _Step(_FAR, f"runs under Django, which may load {path}")
            wide.setdefault(manage.removesuffix("manage.py"), step)
    return wide


def all_tests(codebase: Codebase) -> list[str]:
    codebase.load(path for path in codebase.modules if "test" in path)
    return list(filter(PytestConfigs(codebase).holds_tests, codebase.modules))


def has_tests(codebase: Codebase) -> bool:
    return any(map(is_test_file, codebase.modules))


def changed_paths(change: Change) -> set[str]:
    """Links and submodules too, which are no files."""
    old, new = change.base.snapshot, change.head.snapshot
    moved = (old.links.items() ^ new.links.items()) | (
        old.submodules.items() ^ new.submodules.items()
    )
    return {*change.changed, *change.deleted, *change.renamed, *(path for path, _ in moved)}


def _seeds(change: Change, reach: Reach, paths: Collection[str]) -> Iterator[tuple[str, _Step]]:
    """The changed code, and the users that following imports forward would not find."""
    present = {path for path in paths if change.head.is_python(path)}
    gone = {path for path in paths if change.base.is_python(path)} - present
    for user, path in Reach(change.base).users(gone).items() if gone else ():
        yield change.renamed.get(user, user), _Step(1, f"used {path}, which is gone")
    for path in sorted(paths):
        if path not in present | gone and not _is_config(path):
            yield from ((user, _Step(1, f"may read {path}")) for user in reach.readers(path))
        elif path.endswith(".py") and not is_test_file(path):
            yield from ((user, _Step(2, f"may load {path}")) for user in reach.loaders(path))
    yield from ((path, _Step(0, "changed")) for path in present)


def _follow(reach: Reach, seeds: dict[str, _Step], most: float) -> dict[str, _Step]:
    """Layer by layer, until more than `most` files are reached."""
    reached = dict(seeds)
    for layer in islice(layers(seeds, reach.users), 1, None):
        for user, path in layer.items():
            distance, why = reached[path]
            use = f"{reach.verb(user, path)} {path}"
            reached[user] = _Step(distance + 1, use if why == "changed" else f"{use}, which {why}")
        if len(reached) > most:
            break
    return reached


def _set_up_by(
    reached: dict[str, _Step], paths: Collection[str], configs: PytestConfigs
) -> Iterator[tuple[str, _Step]]:
    """The prefixes of tests that run under a conftest, package or plugin without importing it."""
    for path in sorted({*paths, *reached}):
        distance, why = reached.get(path, _Step(0, "changed"))
        step, name = _Step(distance + 1, f"runs under {path}, which {why}"), basename(path)
        if name in ("conftest.py", "__init__.py"):
            yield path.removesuffix(name), step
        if configs.is_plugin(path):
            yield "", step


def holds_pins(path: str) -> bool:
    """Whether a file says which libraries, or which Python, to install."""
    return dirname(path).endswith("requirements") or matches(path, _PINS)


def _is_config(path: str) -> bool:
    return (holds_pins(path) or matches(path, _CONFIG)) and not is_test_code(path)


def _may_be_read(path: str, change: Change) -> bool:
    """Whether a file could matter although no code names it, as a template or fixture does."""
    if path.endswith((".py", ".pyi")) or change.head.is_python(path):
        return False
    in_package = any(f"{top}__init__.py" in change.head.snapshot.files for top in _folders(path))
    is_aside = path.startswith(("doc/", "docs/", ".")) or matches(path, _INERT)
    return in_package or is_test_code(path) or not is_aside


def _tested_part(path: str, change: Change, configs: PytestConfigs) -> str:
    """The nearest folder around `path` that is a project with tests."""
    homes = {f"{root}/" for root in change.head.roots}
    for folder in reversed(_folders(path)):
        inside = (module for module in change.head.modules if module.startswith(folder))
        if folder in homes and not is_test_code(folder) and any(map(configs.holds_tests, inside)):
            return folder
    return ""


def _folders(path: str) -> list[str]:
    return [path[: slash.end()] for slash in re.finditer("/", path)]
