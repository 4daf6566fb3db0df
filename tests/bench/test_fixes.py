import ast
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from bench.fixes import draw
from bench.fixes.__main__ import attempt, judge, summary
from bench.fixes.case import TABLE, Case, Project, add_case, read_cases
from bench.fixes.porting import only_tests
from bench.fixes.slips import KINDS, Slips, edited

CODE = "def total(prices):\n    return sum(prices)\n"
FEATURE = """\
def total(prices, rate=0):
    if not prices:
        return 0
    subtotal = sum(prices)
    return subtotal + subtotal * rate
"""
FAULTY = FEATURE.replace("return 0", "return None")
TESTS = "from shop import total\n\n\ndef test_total():\n    assert total([1, 2]) == 3\n"
TAXED = TESTS + "\n\ndef test_rate():\n    assert total([2], 2) == 6\n"
EMPTY = TAXED + "\n\ndef test_empty():\n    assert total([]) == 0\n"


@pytest.fixture
def history(repo, tmp_path_factory, monkeypatch):
    """A feature, which also breaks the empty list, and the fix."""
    monkeypatch.setattr(Project, "python", lambda self, commit: Path(sys.executable))
    monkeypatch.setattr(draw, "_SLIPS_TRIED", len(KINDS))
    for code, tests in ((CODE, TESTS), (FAULTY, TAXED), (FEATURE, EMPTY)):
        repo.commit({"shop.py": code, "test_shop.py": tests})
    root = tmp_path_factory.mktemp("bench") / "project"
    project = Project(repo.path.name, repo.path.parent, root, root)
    return project, project.git("rev-parse", "HEAD^").strip()


def test_regression_is_traced_from_its_fix_and_patches_are_judged(history):
    project, guilty = history
    case = draw.validate(project, "", project.tip, [])
    assert (case.commit, case.broken) == (guilty, ["test_later_shop.py::test_empty"])
    patches = {
        "right": FEATURE + "# The same tree.\n",
        "unread": FEATURE.replace("return 0", "return len(prices)"),
        "wrong": CODE,
    }
    for verdict, text in patches.items():
        project.stage(case)
        project.write({"shop.py": text.encode()})
        assert judge(project, case)["verdict"] == verdict


def test_planted_slip_is_stored_and_mended(history, tmp_path_factory):
    project, feature = history
    case = draw.validate(project, feature, "", [Case("", "", "lost statement, old line")])
    assert (case.kind, case.feature) == ("operator, new line", ["test_shop.py::test_rate"])
    add_case(table := tmp_path_factory.mktemp("table") / "cases.tsv", case)
    assert read_cases(table) == [case]
    typo = FAULTY.index("al + subtotal")
    case = replace(case, edit=[typo, typo + 1])
    row = attempt(project, case, "no-model", [sys.executable, "-m", "vibebot", "review"])
    (line,) = summary([row | {"kind": case.kind, "method": "no-model"}])
    assert line.startswith("no-model, planted slips: 1 right, 0 wrong"), row


def test_every_kind_of_slip_is_one_edit_that_parses():
    code = "def é(a, b):\n    if not a or b < 1:\n        return\n    c = len(a)\n    g(c, b + 1)\n"
    data = code.encode()
    slips = list(Slips(data).within(ast.parse(data).body[0]))
    assert {kind for kind, _ in slips} == set(KINDS)
    texts = [ast.unparse(ast.parse(edited(data, edit))) for _, edit in slips]
    assert code.strip() not in texts
    assert any("g(b + 1, c)" in text for text in texts)


def test_ported_test_takes_only_what_it_uses():
    code = "from a import x, later\ndef y(): x\ndef test_a(y): ...\ndef test_b(): later\n"
    ported = only_tests(code.encode(), ["test_a"])
    assert " ".join(ported.split()) == "from a import x def y(): x def test_a(y): ..."


def test_no_commit_is_listed_twice():
    cases = read_cases(TABLE)
    assert len({case.name for case in cases}) == len(cases) > 0
