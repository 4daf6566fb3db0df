"""Slow tests that can say little about a change do not hold its review up."""

import socket

import pytest

from tests.gate.samples import case
from vibebot.runner import runner
from vibebot.runner.worker.allowance import Allowance
from vibebot.runner.worker.wire import NOT_NEEDED, OFFLINE, Needs, Plan, Result

ADD = "import os\ndef add(a, b):\n    return a + b\n"
HARMLESS, WRONG = {"m.py": ADD.replace("a + b", "b + a")}, {"m.py": ADD.replace("+", "-")}
PAUSE, FOREVER = "import time; time.sleep(0.1)", "import time; time.sleep(500)"
NEAR = {"m.py": ADD, "test_m.py": case(PAUSE, "assert m.add(1, 2) == 3", top="import m")}


def unrelated(*bodies):
    """A test file that imports `subprocess` counts as reaching every module."""
    return case(*bodies).replace("subprocess, ", "")


FAR = {"test_a.py": unrelated(PAUSE, FOREVER), "test_z.py": unrelated(FOREVER)}


@pytest.fixture(autouse=True)
def short_allowance(monkeypatch):
    monkeypatch.setattr(runner, "ALLOWANCE_SECONDS", 0.09)


def test_unrelated_tests_are_left_out_once_their_time_is_over(run_tests, either_python):
    outcome = run_tests(NEAR | FAR, HARMLESS, python=either_python)
    assert (outcome.status, outcome.run) == ("passed", 3)
    assert outcome.reason.startswith("2 left out")


def test_they_stay_out_when_a_failure_is_tried_in_order(run_tests):
    tests = case("SEEN.append(1)", "assert m.add(*SEEN, 2) == 3", top="import m\nSEEN = []")
    outcome = run_tests(NEAR | FAR | {"test_m.py": tests}, WRONG)
    assert [failure.test for failure in outcome.failures] == ["test_m.py::T::test_1"]


@pytest.mark.parametrize(
    ("edits", "total", "blamed"), [(WRONG, 3, "diff"), (HARMLESS, 3, "ours"), (HARMLESS, 4, "old")]
)
def test_a_test_that_needs_one_of_them_is_judged_after_it(run_tests, edits, total, blamed):
    far = {"test_a.py": unrelated(PAUSE, "os.environ['N'] = '1'")}
    needs = case(f"assert m.add(int(os.environ['N']), 2) == {total}", top="import m")
    outcome = run_tests(NEAR | far | {"test_m.py": needs}, edits)
    assert outcome.tally.blames["test_m.py::T::test_0"].kind == blamed
    assert all("KeyError" not in failure.summary for failure in outcome.failures)


def test_one_test_shows_that_a_file_loaded_on_the_base(run_tests, either_python):
    tests = case("self.skipTest('')", "pass", FOREVER, top="from m import add")
    outcome = run_tests({"m.py": ADD, "test_m.py": tests}, {"m.py": ""}, python=either_python)
    assert outcome.tally.blames["test_m.py"].before.status == "passed"
    assert outcome.status == "failed"


def test_coverage_that_they_would_have_given_is_not_missed(run_tests, python_with_pytest):
    settings = {"pytest.ini": "[pytest]\naddopts = --cov=. --cov-fail-under=100\n"}
    far = {"test_a.py": unrelated(PAUSE, "pass")}
    outcome = run_tests(NEAR | far | settings, HARMLESS, python=python_with_pytest)
    assert (outcome.status, outcome.run) == ("passed", 3)


def test_a_file_that_only_waits_for_a_server_is_given_up_as_a_gap(run_tests):
    with socket.create_server(("127.0.0.1", 0)) as server:
        retries = f"socket.socket().connect_ex({server.getsockname()}); {PAUSE}; self.skipTest('')"
        live = {"test_live.py": case(retries, retries, retries, FOREVER, top="import m")}
        outcome = run_tests(NEAR | live, HARMLESS)
    assert (outcome.status, outcome.run) == ("inconclusive", 2)
    assert outcome.unchecked["test_live.py"] == OFFLINE


def ended(status, seconds, file="near.py", refused=""):
    return Result(f"{file}::test", status, seconds=seconds, needs=Needs(refused))


WAITED = ended("failed", 4, refused="looking up shop")
HISTORIES = {
    "slow tests that reach the change": ([ended("passed", 99)], "", ""),
    "unrelated ones within their time": ([ended("passed", 29, "far.py")], "", ""),
    "unrelated ones past it": ([ended("passed", 16, "far.py")] * 2, "", NOT_NEEDED),
    "three long waits": ([WAITED] * 3, OFFLINE, ""),
    "one very long wait": ([ended("failed", 99, refused="looking up shop")], "", ""),
    "refusals that take no time": ([ended("failed", 0, refused="looking up shop")] * 9, "", ""),
    "a pass between the waits": ([WAITED, WAITED, ended("passed", 0), WAITED], "", ""),
    "slow failures of another kind": ([ended("failed", 9, refused="reading a")] * 3, "", ""),
}


@pytest.mark.parametrize(("results", "near", "far"), HISTORIES.values(), ids=HISTORIES)
def test_what_is_left_out(results, near, far):
    limited, unlimited = (
        Allowance(Plan((), 1, allowance=n, alongside=("far.py",))) for n in (30, 0)
    )
    for result in results:
        limited.charge(result)
        unlimited.charge(result)
    tests = ("near.py::next", "far.py::next")
    assert [limited.reason_to_leave(test) for test in tests] == [near, far]
    assert not any(map(unlimited.reason_to_leave, tests))
