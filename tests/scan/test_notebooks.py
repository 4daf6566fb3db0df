import json
import random

import pytest

from tests.helpers import change
from vibebot.scan.run import scan
from vibebot.scan.settings import ScanSettings
from vibebot.scan.source import ipython
from vibebot.scan.source.notebook import Notebook

FEATURES = {"features.py": "def rolling_mean(xs):\n    return xs\n"}
RENAMED = {"features.py": "def moving_average(xs):\n    return xs\n"}
OUTPUT = {"output_type": "stream", "name": "stdout", "text": ["rolling_mean é\n"]}
MAGICS = [
    "%matplotlib inline\n!pip install \\\n    pandas\nfiles = !ls\nfor f in files:\n    !cat {f}",
    "pip install pandas",
    "files?\n??len\ncd ..",
    "%%bash\nfor f in *; do echo $f; done",
    "%%time\ntotal = (7\n    % 2)\nsame = (total\n  != 1)\ntext = '''\n%s\n!\n'''",
    "%time later = total + 1",
    "  indented = later\n  print(indented)",
    "from __future__ import annotations\nimport asyncio\nawait asyncio.sleep(0)",
    "display(get_ipython(), In, Out, _, _3)",
]


def notebook(*cells, language="python", **layout):
    code = [
        {
            "cell_type": "code",
            "metadata": {"source": "mine"},
            "outputs": [OUTPUT],
            "source": cell.splitlines(keepends=True),
        }
        for cell in cells
    ]
    prose = {"cell_type": "markdown", "metadata": {}, "source": ["rolling_mean is a $mean$"]}
    metadata = {"kernelspec": {"language": language}}
    document = {"cells": [prose, *code], "metadata": metadata, "nbformat": 4}
    return json.dumps(document, **(layout or {"indent": 1, "ensure_ascii": False})).encode()


def errors(before, edits, tmp_path):
    result = scan(change(before, edits), ScanSettings(), tmp_path)
    assert result.skipped == ()
    return [(f.rule, f.name) for f in result.findings if f.severity == "error"]


CASES = {
    "magics": (notebook(*MAGICS), []),
    "a typo after magics": (notebook(*MAGICS, "print(totl)"), [("undefined-name", "totl")]),
    "a typo under %time": (notebook("%time print(totl)"), [("undefined-name", "totl")]),
    "a typo under %timeit": (notebook("%timeit -n 9 -r3 totl()"), [("undefined-name", "totl")]),
    "cells out of order": (notebook("print(x)", "x = 1"), [("use-before-assignment", "x")]),
    "names from %run": (notebook("%run setup.ipynb", "print(frame)"), []),
    "names from %%capture": (notebook("%%capture shown\nprint(1)", "shown.show()"), []),
    "names from another language": (notebook("%%sql rows <<\nselect 1", "print(rows)"), []),
    "another kernel": (notebook("x <- c(1, 2)", language="R"), []),
    "a broken cell": (notebook("def f(:"), [("syntax-error", "")]),
    "a conflict in a cell": (
        notebook("<<<<<<< local\nx = 1\n=======\nx = 2\n>>>>>>> remote"),
        [("conflict-marker", "")],
    ),
    "a conflict in the JSON": (
        notebook("x = '{% a'").replace(b' "nb', b'<<<<<<< HEAD\n=======\n>>>>>>> main\n "nb'),
        [("conflict-marker", "")],
    ),
    "cut short": (notebook("x = 1")[:-9], [("broken-config", "")]),
    "empty": (b"", []),
    "a pointer of Git LFS": (b"version 1\noid sha256:00\nsize 3\n", []),
    "odd JSON": (b'{"cells": [1, {"source": 2}, {"cell_type": "code", "source": [3]}]}', []),
    "large outputs": (
        notebook("print(totl)").replace("é".encode(), b"x" * 3_000_000),
        [("undefined-name", "totl")],
    ),
}


@pytest.mark.parametrize(("data", "expected"), CASES.values(), ids=CASES)
def test_a_new_notebook(data, expected, tmp_path):
    assert errors({}, {"a.ipynb": data}, tmp_path) == expected


def test_an_old_break_stays_old_when_cells_and_outputs_change(tmp_path):
    after = notebook("x = 1", "print(totl)").replace("é".encode(), b"new")
    assert errors({"a.ipynb": notebook("print(totl)")}, {"a.ipynb": after}, tmp_path) == []


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("import features as f\nf.rolling_mean([])", [("missing-attribute", "rolling_mean")]),
        ("from features import *\nrolling_mean([])", [("undefined-name", "rolling_mean")]),
        ("import features", []),
    ],
)
def test_an_untouched_notebook_is_a_user(code, expected, tmp_path):
    assert errors(FEATURES | {"nb/a.ipynb": notebook(code)}, RENAMED, tmp_path) == expected


def test_a_script_with_cells_runs_in_ipython(tmp_path):
    files = {"eda.py": "# %%\n%matplotlib inline\ndisplay(totl)\n", "plain.py": "display(1)\n"}
    expected = [("undefined-name", "totl"), ("undefined-name", "display")]
    assert errors({}, files, tmp_path) == expected


def test_a_databricks_notebook_of_one_cell_has_spark(tmp_path):
    files = {"job.py": "# Databricks notebook source\ndisplay(spark, dbutils, totl)\n"}
    assert errors({}, files, tmp_path) == [("undefined-name", "totl")]


def test_masking_keeps_lines_and_can_be_undone():
    dice, lines = random.Random(2), "\n".join(MAGICS).split("\n")
    for _ in range(300):
        code = "\n".join(dice.choices(lines, k=5)) + dice.choice(["", "\n"])
        masked = ipython.mask(code)
        assert (ipython.unmask(masked), masked.count("\n")) == (code, code.count("\n"))


@pytest.mark.parametrize(
    "save",
    [
        notebook,
        lambda *cells: notebook(*cells, indent=None),
        lambda *cells: notebook(*cells, indent="\t"),
        lambda *cells: b"\xef\xbb\xbf" + notebook(*cells).replace(b"\n", b"\r\n"),
        lambda *cells: notebook(*(cell.replace("\n", "\r\n") for cell in cells)),
    ],
)
def test_an_edit_changes_only_its_own_lines(save):
    cells = ["!ls\n%time old('é')\nx = 1\n", *MAGICS, "old()"]
    source = Notebook(save(*cells))
    assert source.encode(source.text) == source.data
    edited = source.encode("import new\n" + source.text.replace("old(", "new("))
    expected = [cell.replace("old(", "new(") for cell in cells]
    assert edited == save("import new\n" + expected[0], *expected[1:])


def test_a_rename_is_reported_by_cell_and_carried_into_the_notebook(repo):
    cells = ["%load_ext autoreload", "x = 1\nfrom features import {0}", "%time {0}([1])"]
    repo.commit(FEATURES | {"a.ipynb": notebook(*(c.format("rolling_mean") for c in cells))})
    [found] = repo.stage(RENAMED).review("--quick")["findings"]
    assert found["message"].startswith("In cell 3, line 2: ")
    assert found["excerpt"][found["column"] - 1 :] == "rolling_mean"
    assert "import rolling_mean" in repo.read("a.ipynb").split("\n")[found["line"] - 1]
    assert repo.run("apply").returncode == 0
    assert repo.read("a.ipynb").encode() == notebook(*(c.format("moving_average") for c in cells))


def test_a_missing_import_goes_into_the_cell_of_imports(repo):
    repo.commit(FEATURES).stage({"a.ipynb": notebook("!ls", "import os", "json.dumps(os.sep)")})
    repo.review("--quick")
    assert repo.run("apply").returncode == 0
    cells = ["".join(cell["source"]) for cell in json.loads(repo.read("a.ipynb"))["cells"][1:]]
    assert cells == ["!ls", "import json\nimport os", "json.dumps(os.sep)"]
