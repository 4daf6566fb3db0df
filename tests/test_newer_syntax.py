"""Fixes and tasks in a file whose syntax is newer than the Python that may run vibebot."""

import ast
import os
import subprocess
from pathlib import Path

import pytest

from tests.assistant.project import block, touched, with_model, without_model
from tests.model.server import says, serving
from vibebot.scan.source.syntax import parse

UTIL = """\
type Price = int


class Base: ...


def calc[T: Base](price: Price, limit: T):
    return price >= limit


def label(order):
    return f"order {order["id"]}"
"""
TESTS = """\
import unittest

from util import calc, label


class Util(unittest.TestCase):
    def test_calc(self):
        self.assertEqual([calc(2, 3), calc(3, 3), calc(4, 3)], [False, True, True])

    def test_label(self):
        self.assertEqual([label({"id": n}) for n in (1, 2)], ["order 1", "order 2"])
"""


@pytest.fixture
def project(repo, monkeypatch):
    installed = Path.home().glob(".pyenv/versions/3.1[2-9]*/bin/python")
    folders = map(Path, os.get_exec_path())
    on_path = (python for folder in folders for python in folder.glob("python3.1[2-9]"))
    for python in (*installed, *on_path):
        if not subprocess.run([python, "-c", "type X = int"], capture_output=True).returncode:
            monkeypatch.setenv("VIBEBOT_PYTHON", str(python))
            return repo.commit({"util.py": UTIL, "test_util.py": TESTS})
    pytest.skip("needs Python 3.12 or later for the project's tests")


def suggested(repo, report):
    return repo.git("show", f"{report['suggestions'][-1]['commit']}:util.py")


def test_an_alias_reads_as_an_assignment_on_every_python():
    (cls,) = parse("class A:\n    type Pair[T] = tuple[T, T]\n").body
    (alias,) = cls.body
    assert (type(alias), alias.targets[0].id, alias.col_offset) == (ast.Assign, "Pair", 4)
    assert [parameter.name for parameter in alias.type_params] == ["T"]


def test_search_mends_new_code(project):
    project.commit({"util.py": None, "test_util.py": None})
    project.stage({"util.py": UTIL.replace(">=", ">"), "test_util.py": TESTS})
    assert suggested(project, project.review("--no-model")) == UTIL


def test_model_mends_the_text_of_a_newer_string(project):
    project.stage({"util.py": UTIL.replace('f"order {order["id"]}"', 'f"{order["id"]}!"')})
    project.stage({"pyproject.toml": "[tool.vibebot.repair]\nsearch-seconds = 0\n"})
    wanted = UTIL.replace('["id"]}', '["id"]:d}')
    with serving(says(block(wanted[wanted.index("def label") :]))) as server:
        report = project.review("--model", "m", "--model-url", server.url)
    assert suggested(project, report) == wanted


def test_rename(project):
    report = without_model(project, "rename calc to x")
    assert (report.task, touched(report)) == ("done", ["test_util.py", "util.py"])


def test_split_takes_the_alias_and_the_bound_along(project):
    family = "".join(
        f"\n\ndef tax_{n}[T: Base](a: T) -> Price:\n    return {n}\n" for n in range(4)
    )
    project.commit({"util.py": UTIL + family + "\n\ndef util():\n" + "    pass\n" * 12})
    assert without_model(project, "split util.py").task == "done"
    project.run("apply")
    assert "type Price = int" in project.read("util_tax.py")
    assert "class Base" in project.read("util_tax.py")


def test_write_tests(project):
    draft = block("def test_calc_below():\n    assert calc(1, 5) == False")
    report, _ = with_model(project, "write tests for calc", draft)
    assert (report.task, touched(report)) == ("done", ["test_util.py"])
