"""Start a package where the project keeps its others, with a test that imports it."""

import keyword
import posixpath
import sys
from collections import Counter
from collections.abc import Iterable
from itertools import chain
from pathlib import Path

from vibebot.assistant.drafting.destination import pytest_style
from vibebot.assistant.result import NotDone, TaskResult
from vibebot.assistant.tasks.job import Job
from vibebot.errors import CannotRun
from vibebot.gate.patch import Patch
from vibebot.scan.source.codebase import Codebase, is_test_code, is_test_file, is_tooling
from vibebot.scan.source.package_list import package_list
from vibebot.workspace import Workspace

_MODULES = (".py", ".pyc", ".so", ".pyd")
_PYTEST = """\
import {dotted}


def test_{name}_can_be_imported():
    assert {dotted}.__name__ == "{dotted}"
"""
_UNITTEST = """\
import unittest

import {dotted}


class TestPackage(unittest.TestCase):
    def test_{name}_can_be_imported(self):
        self.assertEqual({dotted}.__name__, "{dotted}")
"""


def run(job: Job) -> TaskResult:
    workspace, task = job.workspace, job.task
    codebase = job.codebase
    outer, _, name = task.new.rpartition(".")
    folder = posixpath.join(_parent(workspace, outer, task.place), name)
    init = f"{folder}/__init__.py"
    dotted = codebase.module_name(init)
    _check_name(codebase, folder, dotted)
    _check_ignored(workspace.repository.checkout(), codebase, folder, dotted)
    test, *markers = _test_files(codebase, folder, name)
    template = _PYTEST if pytest_style(codebase, test) else _UNITTEST
    texts = {init: f'"""The {name} package."""\n', test: template.format(dotted=dotted, name=name)}
    neighbours = (codebase.source(path) for path in job.modules[:20])
    ending = "\r\n" if any(each and b"\r\n" in each.data for each in neighbours) else "\n"
    files = {path: text.replace("\n", ending).encode() for path, text in texts.items()}
    patch = Patch(
        f"Add the package {dotted}", "rule", "feature", files | dict.fromkeys(markers, b"")
    )
    verdict = job.gate.check(patch)
    if not verdict.proof or verdict.proof.level == "scan":
        raise NotDone(verdict.proof.summary if verdict.proof else verdict.reason)
    job.submit(patch)
    job.notices += _packaging(job.gate.change.head, init, dotted)
    return TaskResult("done", f"{dotted} is in {folder}, and its test passes")


def _packaging(codebase: Codebase, init: str, dotted: str) -> list[str]:
    """A notice if the build may leave the package out. With no list, most ship only one."""
    project = codebase.project_of(init)
    if listed := package_list(project):
        return [] if listed.ships(codebase, init) else [f"To ship it, add it to {listed.setting}."]
    is_unsure = project.declared("project.name") and "." not in dotted
    return [f"To ship it, check what {min(project.manifests)} includes."] if is_unsure else []


def _parent(workspace: Workspace, outer: str, place: str) -> str:
    """The package that is named, or else the import root with most of the project's code."""
    codebase = workspace.change.head
    if outer and place:
        raise CannotRun("give a dotted name or a place, not both")
    found = codebase.resolve(outer or place) if outer or place else None
    if found and found.endswith("/__init__.py"):
        return posixpath.dirname(found)
    if outer:
        raise CannotRun(f"this project has no package {outer}; make that first")
    named = workspace.path(place) if place else min(workspace.scope, default=None)
    if named and named not in codebase.projects:
        if f"{named}/__init__.py" in codebase.snapshot.files or named in codebase.roots:
            return named
        raise CannotRun(f"{named} is neither a package nor a project; name one that is")
    project = codebase.project_of(posixpath.join(named or workspace.repository.prefix, "-"))
    own = (path for path in codebase.modules if codebase.project_of(path) is project)
    code = (path for path in own if not (is_test_code(path) or is_tooling(codebase, path)))
    source = project.path("src")  # Some projects import from it, as `src.orders`.
    homes = (source if path.startswith(f"{source}/") else codebase.root_of(path) for path in code)
    return _commonest(homes, project.root)


def _check_name(codebase: Codebase, folder: str, dotted: str) -> None:
    if not all(part.isidentifier() and not keyword.iskeyword(part) for part in dotted.split(".")):
        raise CannotRun(f"Python cannot import {dotted!r}; use letters, digits and underscores")
    taken = (f"{folder}/".lower(), f"{folder}.py/".lower())  # as some file systems ignore case
    if clash := [path for path in codebase.snapshot.files if f"{path}/".lower().startswith(taken)]:
        raise CannotRun(f"{clash[0]} is there already; choose another name")
    environment = codebase.environment_of(f"{folder}/")
    is_installed = "." not in dotted and environment and environment.has(dotted)
    if is_installed or dotted in sys.stdlib_module_names:
        raise CannotRun(f"{dotted} would hide the installed module of that name; choose another")
    if is_test_code(f"{folder}/"):
        raise CannotRun(f"{folder} would be taken for tests; choose another name or place")


def _check_ignored(top: Path, codebase: Codebase, folder: str, dotted: str) -> None:
    """Raise if an ignored or built module on disk has this name, in any import root."""
    for stem in (folder, *codebase.stems(dotted)):
        place = top / stem
        modules = (each for each in place.parent.glob(f"{place.name}.*") if each.suffix in _MODULES)
        inside = (each for each in place.glob("*") if each.name != "__pycache__")
        if found := next(chain(modules, inside), None):
            raise CannotRun(f"{found.relative_to(top)} is there already; choose another name")


def _test_files(codebase: Codebase, folder: str, name: str) -> list[str]:
    """The new test's path, then the `__init__.py` that its folder needs, if any."""
    project = codebase.project_of(f"{folder}/")
    tests = [p for p in codebase.modules if is_test_file(p) and codebase.project_of(p) is project]
    parent = posixpath.dirname(folder)
    # The tests of `shop/cart/` are no home for those of `shop/billing/`.
    owners = (_owner(path) for path in tests)
    shared = [
        posixpath.dirname(path)
        for path, owner in zip(tests, owners, strict=True)
        if owner in ("", project.root) or f"{parent}/".startswith(f"{owner}/")
    ]
    depth = min((home.count("/") for home in shared), default=0)
    fallback = f"{folder}/tests" if tests else project.path("tests")
    home = _commonest((home for home in shared if home.count("/") == depth), fallback)
    suffixed = 2 * sum(path.endswith("_test.py") for path in tests) > len(tests)
    stems = (name, f"{name}_package", folder.replace("/", "_"))
    taken = set(map(posixpath.basename, tests))
    files = [f"{stem}_test.py" if suffixed else f"test_{stem}.py" for stem in stems]
    file = next((file for file in files if file not in taken), files[-1])
    return [posixpath.join(home, file), *[f"{home}/__init__.py"] * (home not in codebase.folders)]


def _owner(test: str) -> str:
    """The folder whose code `test` is for: the one above `tests/`, or else its own."""
    folder = posixpath.dirname(test)
    while folder and is_test_code(f"{folder}/"):
        folder = posixpath.dirname(folder)
    return folder


def _commonest(folders: Iterable[str], default: str) -> str:
    return next((folder for folder, _ in Counter(folders).most_common(1)), default)
