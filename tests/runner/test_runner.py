from functools import partial

import pytest

from tests.gate.samples import PATH, TOTAL, WRONG, case
from tests.helpers import ORDERS, SHOP
from vibebot.checks import run_checks
from vibebot.checks.tests import run_tests, start_tests
from vibebot.runner.runner import NoAnswer


def test_trials_see_each_candidate_afresh(workspace_of, either_python):
    runner = workspace_of(SHOP, {PATH: WRONG}, python=either_python).runner
    trial = partial(runner.trial, runner.change.head)
    texts = (ORDERS, WRONG, ORDERS, "def (")
    assert [trial({PATH: t.encode()}, [TOTAL]).passed for t in texts] == [True, False, True, False]
    assert not trial({}, ["tests/test_orders.py::Orders::test_gone"]).passed
    assert trial({}, [TOTAL], trace=True).executed[PATH] == {2, 3}


def test_trial_stops_at_the_first_failure_in_the_given_order(workspace_of, either_python):
    both = WRONG.replace(">= 50", "> 50")
    runner = workspace_of(SHOP, {PATH: both}, python=either_python).runner
    for tests in ([TOTAL, "tests/test_orders.py"], [TOTAL.replace("total", "ships_free"), TOTAL]):
        failures = runner.trial(runner.change.head, {}, tests).failures
        assert [failure.test for failure in failures] == tests[:1]


def test_a_projects_collection_hook_adds_no_file_to_a_trial(workspace_of, python_with_pytest):
    hook = "def pytest_ignore_collect(collection_path):\n    return 'old' in collection_path.stem\n"
    files = SHOP | {"tests/conftest.py": hook, "tests/test_broken.py": "raise ImportError\n"}
    runner = workspace_of(files, {}, python=python_with_pytest).runner
    assert runner.trial(runner.change.head, {}, [TOTAL]).passed


def test_only_a_real_fix_mends_a_test_that_fails_after_another(workspace_of):
    tests = {"test_a.py": case("assert m.get(1) == 1", "assert m.get(2) == 2", top="import m")}
    good, leaky = (
        "def get(k):\n    return k\n",
        "def get(k, a={}):\n    return a.setdefault(0, k)\n",
    )
    workspace = workspace_of(tests | {"m.py": good}, {"m.py": leaky})
    (failure,) = run_checks(workspace, workspace.change, [start_tests, run_tests]).tests.failures
    mends = partial(workspace.runner.mends, workspace.change.head, failure=failure)
    assert [mends({"m.py": text.encode()}) for text in (leaky, good)] == [False, True]


def test_tests_reaching(workspace_of):
    runner = workspace_of(SHOP, {}).runner
    assert runner.tests_reaching(runner.change.head, (PATH, 3), "tests/test_orders.py") == [TOTAL]


@pytest.fixture
def call(workspace_of):
    """Calls a module of the project's, named in full, where a check would name one of ours."""

    def call(body, timeout=60):
        files = {"asked.py": f"from shop.orders import total\ndef run(argument):\n    {body}\n"}
        runner = workspace_of(SHOP | files, {PATH: WRONG}).runner
        return runner.call(runner.change.head, "asked", [10, 30], path=PATH, timeout=timeout)

    return call


def test_call_runs_on_the_code_under_review(call):
    assert call("return {'total': total(argument, 0.5)}") == {"total": 20}


@pytest.mark.parametrize(
    ("body", "why"), [("1 / 0", "ZeroDivisionError"), ("while True: pass", "out of time")]
)
def test_call_that_does_not_return_says_why(call, body, why):
    with pytest.raises(NoAnswer, match=why):
        call(body, timeout=2)
