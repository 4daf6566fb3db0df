"""The bundled bugs and splits, each given to a real review.

Checks are written one to a line, as `call == expected`, after any set-up and a semicolon.
The `visible` ones are the project's tests. The `hidden` ones are run after the attempt is over.
"""

import ast
import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

from vibebot.eval.playground import Exercise, Playground, Score, bundled
from vibebot.review import review

MODULE = "app/core.py"
VISIBLE = "tests/test_core.py"
HIDDEN = "tests/test_hidden.py"
_PACKAGES = {"app/__init__.py": "", "tests/__init__.py": ""}


@dataclass(frozen=True)
class Bug:
    """A diff turns `before` into `buggy` and adds the tests. `right` for `wrong` would mend it."""

    name: str
    buggy: str
    wrong: str
    right: str
    visible: str
    hidden: str
    before: str = ""

    @property
    def base(self) -> dict[str, str]:
        return _PACKAGES | ({MODULE: self.before} if self.before else {})

    @property
    def edits(self) -> dict[str, str]:
        return {MODULE: self.buggy, VISIBLE: unit_tests(self.visible, self.buggy)}

    @property
    def all_tests(self) -> dict[str, str]:
        return {HIDDEN: unit_tests(self.visible + self.hidden, self.buggy)}


@dataclass(frozen=True)
class Split:
    """A diff adds `module` and `others`, which make a god module or an import cycle."""

    name: str
    module: str
    visible: str
    hidden: str
    others: Mapping[str, str] | None = None

    @property
    def base(self) -> dict[str, str]:
        return _PACKAGES | {"pyproject.toml": "[tool.vibebot]\nmax-module-definitions = 7\n"}

    @property
    def edits(self) -> dict[str, str]:
        tests = unit_tests(self.visible, self.module)
        return {MODULE: self.module, **(self.others or {}), VISIBLE: tests}

    @property
    def all_tests(self) -> dict[str, str]:
        return {HIDDEN: unit_tests(self.visible + self.hidden, self.module)}


def all_bugs() -> list[Bug]:
    return [bug for name in ("slips.toml", "bugs.toml") for bug in bundled(Bug, name)]


def bugs() -> list[Exercise]:
    return [Exercise(bug.name, bug.base, bug.edits, partial(_mend, bug)) for bug in all_bugs()]


def splits() -> list[Exercise]:
    found = bundled(Split, "splits.toml")
    return [
        Exercise(split.name, split.base, split.edits, partial(_split, split)) for split in found
    ]


def _mend(bug: Bug, space: Playground) -> list[Score]:
    """Review once, and score the search, the model (if it was asked) and the two together."""
    before = space.model_seconds()
    whole = _review("bugs: whole ladder", bug, space)
    waited = space.model_seconds() - before
    if not whole.calls:
        return [replace(whole, method="bugs: search"), whole]
    search = Score("bugs: search", False, False, whole.seconds - waited)
    return [search, replace(whole, method="bugs: model", seconds=waited), whole]


def _split(split: Split, space: Playground) -> list[Score]:
    outcome = _review("splits", split, space)
    left = review(replace(space.options, mode="scan-only")).findings
    tidy = not any(finding.rule in ("god-module", "import-cycle") for finding in left)
    return [replace(outcome, right=outcome.right and tidy)]


def _review(method: str, case: Bug | Split, space: Playground) -> Score:
    started = time.monotonic()
    report = review(space.options)
    seconds = time.monotonic() - started
    space.apply(report)
    reported = bool(report.suggestions)
    right = reported and space.passes(case.all_tests)
    return Score(method, reported, right, seconds, report.model_calls)


def unit_tests(checks: str, module: str) -> str:
    """A test file with a method for each check, which imports what it uses from `module`."""
    used = {node.id for node in ast.walk(ast.parse(checks)) if isinstance(node, ast.Name)}
    kinds = ast.FunctionDef | ast.ClassDef
    names = [n.name for n in ast.parse(module).body if isinstance(n, kinds) and n.name in used]
    methods = "\n".join(_method(n, line) for n, line in enumerate(checks.splitlines(), 1))
    imports = f"import unittest\n\nfrom app.core import {', '.join(names)}\n"
    return f"{imports}\n\nclass Core(unittest.TestCase):\n{methods}"


def _method(number: int, check: str) -> str:
    steps, _, expected = check.rpartition(" == ")
    *setup, call = steps.split("; ")
    lines = [*setup, f"self.assertEqual({call}, {expected})"]
    return f"    def test_{number}(self):\n" + "".join(f"        {line}\n" for line in lines)
