"""Pick the test files that a change can affect, nearest first, each with the reason."""

import math
import re
from collections.abc import Collection, Iterator
from itertools import islice
from posixpath import basename, dirname

from vibebot.runner.clues import Clues
from vibebot.runner.pytest_config import PytestConfigs, folders_above, matches
from vibebot.runner.reach import Reach, is_self_contained
from vibebot.runner.settings import TestSettings
from vibebot.scan.index.import_graph import layers
from vibebot.scan.source.change import Change
from vibebot.scan.source.codebase import Codebase, is_test_code, is_test_file

ALONGSIDE = "shares a process with tests that reach the change"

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
_MOST_FOLLOWED, _MOST_IN_A_HURRY = 200, 150


def select_tests(
    change: Change, paths: Collection[str], tests: TestSettings, hurry: bool = False
) -> dict[str, str]:
    """Map each test file to run to its reason. `paths` changed; a `hurry` may miss far tests.

    What a test leaves in its process, any other may find. So the rest of a suite comes
    `ALONGSIDE` the tests that reach the change, unless those are self-contained.
    """
    configs, files = PytestConfigs(change.head), dict[str, str]()
    if paths and (tests.nested or not tests.runs_everything):
        files = _reaching(change, configs, paths, _MOST_IN_A_HURRY if hurry else math.inf)
    if files and not hurry and not is_self_contained(change, paths, files):
        homes = {configs.home(file) for file in files if not tests.at(file).command}
        rest = (f for f in configs.test_files if f not in files and not tests.at(f).command)
        files |= {file: ALONGSIDE for file in rest if configs.home(file) in homes}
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


def has_tests(codebase: Codebase) -> bool:
    return any(map(is_test_file, codebase.modules))


def changed_paths(change: Change) -> set[str]:
    """Every path that was edited, added, deleted or renamed, links and submodules included."""
    old, new = change.base.snapshot, change.head.snapshot
    moved = {**old.links, **old.submodules}.items() ^ {**new.links, **new.submodules}.items()
    return {*change.changed, *change.deleted, *change.renamed, *(p for p, _ in moved)}


def holds_pins(path: str) -> bool:
    """Whether a file says which libraries, or which Python, to install."""
    return dirname(path).endswith("requirements") or matches(path, _PINS)


def _reaching(
    change: Change, configs: PytestConfigs, paths: Collection[str], most: float
) -> dict[str, str]:
    """The test files that reach `paths`, with reasons. The search stops past `most` files."""
    if len(paths) > _MOST_FOLLOWED:
        return dict.fromkeys(configs.test_files, "the change is large")
    reach, is_all = Reach(change.head), "" in dict(_wide(change, configs, paths, {}))
    reached = dict(_seeds(change, reach, paths))
    for layer in () if is_all else islice(layers(reached, reach.users), 1, None):
        for user, path in layer.items():
            use, why = f"{reach.verb(user, path)} {path}", reached[path]
            reached[user] = use if why == "changed" else f"{use}, which {why}"
        if len(reached) > most:
            break
    wide, tests = dict(_wide(change, configs, paths, reached)), set(configs.test_files)
    picked = {path: why for path, why in reached.items() if path in tests}
    for path in configs.test_files:
        for folder in filter(wide.__contains__, folders_above(path)):
            picked.setdefault(path, wide[folder])
    for config in set(map(configs.of, paths)):
        others = (path for path in change.head.snapshot.files if not path.endswith(".py"))
        texts = (path for path in others if matches(path, config.doctest_globs))
        found = (p for p in texts if configs.of(p) == config and ">>>" in change.head.text(p))
        picked |= dict.fromkeys(found, "holds doctests")
    closeness = Clues(change, paths).closeness(picked)
    return {path: picked[path] for path in sorted(picked, key=lambda path: -closeness[path])}


def _seeds(change: Change, reach: Reach, paths: Collection[str]) -> Iterator[tuple[str, str]]:
    """Where the search starts: changed modules, and users that no import leads to, with reasons."""
    present = {path for path in paths if change.head.is_python(path)}
    gone = {path for path in paths if change.base.is_python(path)} - present
    for path in sorted(paths):
        if path in present | gone and not is_test_file(path):
            yield from ((user, f"may load {path}") for user in sorted(reach.loaders(path)))
        elif path not in present | gone and not _is_config(path):
            beside = reach.neighbours(path) if _may_be_read(path, change) else ()
            yield from (
                (user, f"may read {path}") for user in (*sorted(reach.readers(path)), *beside)
            )
    for user, path in Reach(change.base).users(gone).items() if gone else ():
        yield change.renamed.get(user, user), f"used {path}, which is gone"
    yield from ((path, "changed") for path in sorted(present))


def _wide(
    change: Change, configs: PytestConfigs, paths: Collection[str], reached: dict[str, str]
) -> Iterator[tuple[str, str]]:
    """The folders in which every test reaches the change, whatever it imports."""
    for path in sorted({*paths, *reached}):
        why = f"runs under {path}, which {reached.get(path, 'changed')}"
        if path in paths and (_is_config(path) or _may_be_read(path, change)):
            yield _tested_part(path, change, configs), f"{path} changed"
        if path.endswith(".py") and not is_test_code(path) and configs.manage_script(path):
            yield dirname(configs.manage_script(path)), f"runs under Django, which may load {path}"
        if basename(path) in ("conftest.py", "__init__.py"):
            yield dirname(path), why
        if configs.is_plugin(path):
            yield "", why


def _is_config(path: str) -> bool:
    return (holds_pins(path) or matches(path, _CONFIG)) and not is_test_code(path)


def _may_be_read(path: str, change: Change) -> bool:
    """Whether a file could matter although no code names it, as a template or fixture does."""
    if path.endswith((".py", ".pyi")) or change.head.is_python(path):
        return False
    files = change.head.snapshot.files
    in_package = any(f"{folder}/__init__.py" in files for folder in folders_above(path))
    is_aside = path.startswith(("doc/", "docs/", ".")) or matches(path, _INERT)
    return in_package or is_test_code(path) or not is_aside


def _tested_part(path: str, change: Change, configs: PytestConfigs) -> str:
    """The nearest folder around `path` that is a project with tests."""
    for folder in folders_above(path):
        has_some = any(file.startswith(f"{folder}/") for file in configs.test_files)
        if has_some and folder in change.head.roots and not is_test_code(f"{folder}/"):
            return folder
    return ""
