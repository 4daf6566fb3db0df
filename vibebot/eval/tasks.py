"""The typed tasks: what `vibebot do` reports, beside a check of what it left on disk."""

import re
import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import partial

from vibebot.assistant.tasks.do import do, perform
from vibebot.assistant.tasks.route import Task
from vibebot.errors import CannotRun
from vibebot.eval.playground import Exercise, Playground, Score, bundled, table
from vibebot.report.types import Report
from vibebot.sample import write_files

_MODULE = "src/orders.py"
_HIDDEN = """\
import unittest

from src import orders, util


class Hidden(unittest.TestCase):
    def test_holds(self):
        self.assertTrue({})
"""


@dataclass(frozen=True)
class TaskCase:
    """A `fault` and each of the `mutants` is an old text of src/orders.py and a new one.

    Afterwards exactly the files of `changes` differ, every test passes, and the expression
    `holds`. There is a test named after the function `tests`, and a mutant makes a test fail.
    The report `says` each of these texts, and has no other error. Or it ends in a `refusal`.
    The model's sentence `matches` a pattern. An `issue` is the text that a forge would give.

    The cases of a `group` share a row, and need a model. One that is `unseen` was written after
    the prompts were last changed; whoever changes a prompt clears the mark.
    """

    name: str
    task: str
    group: str = ""
    unseen: bool = False
    issue: str = ""
    fault: tuple[str, ...] = ("", "")
    changes: tuple[str, ...] = ()
    holds: str = "True"
    tests: str = ""
    mutants: tuple[tuple[str, ...], ...] = ()
    says: tuple[str, ...] = ()
    matches: str = ""
    refusal: str = ""


def cases() -> list[Exercise]:
    files = table("tasks.toml")["files"]
    return [
        Exercise(
            case.name, _edited(files, case.fault), {}, partial(_attempt, case), bool(case.group)
        )
        for case in bundled(TaskCase, "tasks.toml")
    ]


def _attempt(case: TaskCase, space: Playground) -> list[Score]:
    method = f"tasks: {case.group or case.name}{', unseen' * case.unseen}"
    before, started = _on_disk(space), time.monotonic()
    options = space.options if case.group else replace(space.options, mode="no-model")
    try:
        issue = Task("issue", case.task, quoted=case.issue)
        report = perform(issue, options) if case.issue else do(case.task, options)
    except CannotRun as error:
        is_meant = bool(case.refusal) and str(error).startswith(case.refusal)
        right = is_meant and _on_disk(space) == before
        return [Score(method, bool(case.refusal), right, time.monotonic() - started)]
    seconds = time.monotonic() - started
    space.apply(report)
    right = not case.refusal and _says(case, report) and _left_right(case, space, before)
    return [Score(method, report.task == "done", right, seconds, report.model_calls)]


def _says(case: TaskCase, report: Report) -> bool:
    unfixed = (f for f in report.findings if f.severity == "error" and not f.suggestion)
    errors = {f"{found.path}:{found.line}: {found.rule}" for found in unfixed}
    said = "\n".join([report.answer, *report.notices, *errors])
    if not re.search(case.matches, report.answer.partition("\n")[0], re.IGNORECASE):
        return False
    return errors <= set(case.says) and all(text in said for text in case.says)


def _left_right(case: TaskCase, space: Playground, before: Mapping[str, str]) -> bool:
    after = _on_disk(space)
    changed = {path for path in {*before, *after} if before.get(path) != after.get(path)}
    expected = all(any(fnmatchcase(path, name) for name in case.changes) for path in changed)
    if not expected or len(changed) != len(case.changes):
        return False
    if not changed:
        return True
    tests = {path: text for path, text in after.items() if path.startswith("tests/test_")}
    if case.tests and not re.search(rf"def test_{case.tests}_\w", "".join(tests.values())):
        return False
    if not space.passes({**tests, "tests/test_hidden.py": _HIDDEN.format(case.holds)}):
        return False
    for mutant in case.mutants:
        write_files(space.root, _edited(after, mutant))
        if not space.passes(tests):
            return True
    return not case.mutants


def _edited(codebase: Mapping[str, str], edit: tuple[str, ...]) -> dict[str, str]:
    old, new = edit
    return {**codebase, _MODULE: codebase[_MODULE].replace(old, new)}


def _on_disk(space: Playground) -> dict[str, str]:
    found = {file.relative_to(space.root).as_posix(): file for file in space.root.rglob("*")}
    return {
        path: file.read_text(encoding="utf-8")
        for path, file in found.items()
        if file.is_file() and not path.startswith(".git/")
    }
