"""Run the diffs in cases/*.txt through the scan and then the project's Python, which is ours.

They are written as those of tests/scan/cases; `#! warning rule name` asks for a warning.
"""

import sys
from dataclasses import replace
from pathlib import Path

import pytest

from tests.runner.conftest import bare_python, workspace_of  # noqa: F401
from tests.scan.test_cases import parse, sections
from vibebot.checks import SCANS, run_checks
from vibebot.scan.source.checkout import Checkout
from vibebot.scan.source.codebase import Codebase

pytestmark = pytest.mark.slow

CASES = {
    f"{file.stem}: {title}": body
    for file in sorted(Path(__file__).with_name("cases").glob("*.txt"))
    for title, body in sections(file.read_text(encoding="utf-8"), "===")
}


@pytest.mark.parametrize("title", CASES)
def test_case(title, workspace_of, tmp_path):  # noqa: F811
    change, expected = parse(CASES[title])
    head = Codebase(change.head.snapshot, checkout=Checkout(tmp_path, sys.executable))
    change = replace(change, head=head, base=Codebase(change.base.snapshot, like=head))
    findings = run_checks(workspace_of(change, python=sys.executable), change, SCANS).findings
    assert sorted(
        (f.path, f.line, f"{f.severity} {f.rule} {f.name}".removeprefix("error "))
        for f in findings
        if f.severity != "note" and f.rule != "untested-module"
    ) == sorted(expected)


def test_a_scan_alone_runs_nothing_and_only_warns_about_a_library(repo, tmp_path):
    mark = tmp_path / "ran"
    text = (
        f"open({str(mark)!r}, 'w')  # noqa\nimport json\nfrom httpx import Nope\njson.parse('')\n"
    )
    repo.commit({"a.py": ""}).stage({"a.py": text})
    report = repo.review("--scan-only", env={"VIBEBOT_PYTHON": sys.executable})
    assert [(f["line"], f["severity"]) for f in report["findings"]] == [
        (4, "error"),
        (3, "warning"),
    ]
    assert not mark.exists()


@pytest.mark.parametrize(
    ("wrong", "right"),
    [
        ("import os\nos.makedirs('a', exists_ok=True)\n", "exist_ok=True"),
        ("from collections import defaultdic\nX = defaultdic(int)\n", "X = defaultdict(int)"),
        ("import httpx\n\n\ndef f():\n    return httpx.Timout(1)\n", "httpx.Timeout(1)"),
        ("import xml\n\n\ndef f():\n    return xml.dom\n", "import xml.dom\n"),
    ],
    ids=["keyword", "import", "library", "submodule"],
)
def test_an_evident_fix_is_suggested(repo, wrong, right):
    repo.commit({"a.py": ""}).stage({"a.py": wrong})
    assert repo.review("--quick", env={"VIBEBOT_PYTHON": sys.executable})["suggestions"]
    repo.run("apply")
    assert right in repo.read("a.py")


@pytest.mark.parametrize(("call", "errors"), [("use.go()", 0), ("use.go", 1)])
def test_a_passing_test_that_ran_the_line_withdraws_the_claim_that_it_raises(repo, call, errors):
    swap = "import use\n\nuse.parts = lambda: (1, 2, 3)\n"
    test = f"import swap\nimport use\n\n\ndef test_go():\n    assert {call}\n"
    parts = "def parts():\n    return 1, 2\n\n\ndef go():\n"
    repo.commit({"use.py": f"{parts}    return 1\n", "swap.py": swap, "test_use.py": test})
    repo.stage({"use.py": f"{parts}    a, b, c = parts()\n    return a + b + c\n"})
    report = repo.review("--quick", env={"VIBEBOT_PYTHON": sys.executable})
    assert [f["rule"] for f in report["findings"]].count("bad-unpacking") == errors
