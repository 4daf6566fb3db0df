"""Which line of the diff a failed test is put down to, and which failures go together."""

from dataclasses import replace

import pytest

from tests.gate.samples import case
from tests.runner.conftest import bare_python, no_active_environment, workspace_of  # noqa: F401
from vibebot.checks import culprit, run_checks
from vibebot.checks.tests import blame_failures, run_tests, runs_into, start_tests
from vibebot.masking import Secrets
from vibebot.scan.finding import FailedTests, Failure, Finding

CODE = """\
RATE = 2


def price(n):
    checked = abs(n)
    return checked * RATE


def label(n):
    return f"{n} each"
"""
PRICE, LABEL = "assert m.price(-3) == 6", "assert m.label(1) == '1 each'"
FILES = {"m.py": CODE, "test_m.py": case(PRICE, LABEL, top="import m")}
REWORDED = CODE.replace('f"{n} each"', 'str(n) + " each"')


@pytest.fixture
def places(workspace_of):  # noqa: F811
    """Each finding's path and line, with the number of its tests."""

    def places(before, edits):
        workspace = workspace_of(before, edits)
        workspace.secrets = Secrets(tracked=lambda words: set())
        checks = [start_tests, run_tests, blame_failures]
        found = run_checks(workspace, workspace.change, checks).findings
        return [(each.path, each.line, len(each.evidence.failures)) for each in found]

    return places


CASES = {
    "a constant that no test executes": (
        {"m.py": REWORDED.replace("= 2", "= 3")},
        [("m.py", 1, 1)],
    ),
    "a deleted line": (
        {"m.py": REWORDED.replace("    checked = abs(n)\n", "")},
        [("m.py", 4, 1)],
    ),
    "two hunks that each break it": (
        {"m.py": CODE.replace("= 2", "= 3").replace("* RATE", "* RATE + 1")},
        [("m.py", 6, 1)],
    ),
    "two causes": (
        {"m.py": CODE.replace("abs(n)", "n").replace("each", "apiece")},
        [("m.py", 5, 1), ("m.py", 10, 1)],
    ),
    "a wrong expectation": (
        {"test_m.py": case(PRICE.replace("6", "7"), LABEL, top="import m")},
        [("test_m.py", 6, 1)],
    ),
}


@pytest.mark.parametrize(("edits", "wanted"), CASES.values(), ids=CASES)
def test_the_line_at_fault(places, edits, wanted):
    assert places(FILES, edits) == wanted


def test_one_cause_in_many_tests_is_one_finding(places):
    before = FILES | {"test_m.py": case(PRICE, LABEL, PRICE, PRICE, top="import m")}
    assert places(before, {"m.py": REWORDED.replace("abs(n)", "n")}) == [("m.py", 5, 3)]


def test_searches_share_one_budget_even_if_they_end_at_the_same_line(places, monkeypatch):
    given = []

    def find_culprit(runner, change, failures, seconds):
        given.append(seconds)
        return culprit.failure_finding(change, FailedTests(tuple(failures[:1])), ("m.py", 5))

    monkeypatch.setattr(culprit, "find_culprit", find_culprit)
    before = FILES | {"test_m.py": case(*[PRICE] * 4, top="import m")}
    assert places(before, {"m.py": CODE.replace("abs(n)", "n")}) == [("m.py", 5, 4)]
    assert given == [20, 10, 5, 2.5]


def test_a_line_of_data(places):
    reads = case("assert open('rates.csv').read().split() == ['a', 'b']")
    before = FILES | {"rates.csv": "a\nb\n", "test_data.py": reads}
    assert places(before, {"m.py": REWORDED, "rates.csv": "a\nc\n"}) == [("rates.csv", 2, 1)]


def test_a_deleted_file_has_no_line_so_the_tests_own_is_given(places):
    before = FILES | {"logo.png": b"\x89\0", "test_data.py": case("open('logo.png').close()")}
    assert places(before, {"m.py": REWORDED, "logo.png": None}) == [("test_data.py", 6, 1)]


FAILURE = Failure("test_m.py::test_a", "test_m.py", 1, "")
ERROR = Finding("missing-attribute", "error", "shop/m.py", 7, 1, "", "Order.total")


@pytest.mark.parametrize(
    ("rule", "fields", "is_same"),
    [
        ("missing-attribute", {"frames": (("shop/m.py", 7),)}, True),
        ("missing-attribute", {"frames": (("shop/m.py", 8),)}, False),
        ("missing-attribute", {"summary": "AttributeError: no attribute 'total'"}, True),
        ("missing-attribute", {"summary": "AssertionError: 'total' != 'sum'"}, False),
        ("syntax-error", {"output": 'File "shop/m.py", line 7'}, True),
        ("syntax-error", {"summary": "KeyError: 'total'"}, False),
        ("missing-migration", {"summary": "OperationalError: no such column"}, True),
        ("missing-migration", {"summary": "KeyError: 'total'"}, False),
    ],
)
def test_which_failures_the_scan_has_already_explained(rule, fields, is_same):
    assert runs_into(replace(FAILURE, **fields), replace(ERROR, rule=rule)) is is_same
