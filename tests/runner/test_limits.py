"""What happens in a long suite, and when a run meets a deadline."""

from dataclasses import replace

import pytest

from tests.gate.samples import HARMLESS, PATH, TOTAL, WRONG, case, starting_with
from tests.helpers import SHOP
from vibebot.checks import run_checks
from vibebot.checks.tests import run_tests as finish_tests
from vibebot.checks.tests import start_tests
from vibebot.runner import runner as running
from vibebot.runner import scout, verdict
from vibebot.runner.worker.wire import Plan

USES, FOREVER = "from shop import orders", "import time; time.sleep(500)"
OTHERS = {"tests/test_x.py": case("pass", top=USES), "tests/test_y.py": case("pass", top=USES)}


def outcome_of(workspace):
    return run_checks(workspace, workspace.change, [start_tests, finish_tests]).tests


@pytest.fixture
def long_suite(monkeypatch):
    """Two test files are then many, and are worth a scout."""
    monkeypatch.setattr(scout, "_FEW_TESTS", 0)
    monkeypatch.setattr(verdict, "_MANY_FILES", 1)


@pytest.mark.parametrize(("text", "status"), [(HARMLESS, "passed"), (WRONG, "failed")])
def test_a_scout_beside_the_real_run_adds_nothing_twice(workspace_of, monkeypatch, text, status):
    monkeypatch.setattr(scout, "_FEW_TESTS", 0)
    workspace, told = workspace_of(SHOP | OTHERS, {PATH: text}), []
    workspace.test_failed = told.append
    outcome = outcome_of(workspace)
    assert (outcome.status, outcome.run) == (status, 4)
    assert [failure.test for failure in told] == [TOTAL] * (status == "failed")


def test_a_scouts_failure_stands_if_the_real_run_is_cut_short(run_tests, long_suite, monkeypatch):
    monkeypatch.setattr(verdict, "_LONG_SECONDS", 0.5)
    monkeypatch.setattr(scout, "_SCOUTED_FILES", 1)
    outcome = run_tests(SHOP | {"tests/test_a.py": case(FOREVER, top=USES)}, {PATH: WRONG})
    assert [failure.test for failure in outcome.failures] == [TOTAL]
    assert outcome.reason == "stopped early, with 2 of the test files not run"


def test_a_scouts_failure_falls_if_the_real_run_passes_that_test(
    run_tests, long_suite, monkeypatch
):
    monkeypatch.setattr(verdict, "_LONG_SECONDS", 1)
    monkeypatch.setattr(scout, "_SCOUTED_FILES", 1)
    files = {
        "test_a.py": case("os.environ['READY'] = '1'"),
        "test_z.py": case("import time; time.sleep(1.2)"),
    }
    outcome = run_tests(files, {"test_new.py": case("os.environ['READY']")})
    assert (outcome.status, outcome.run) == ("passed", 3)


@pytest.mark.parametrize("hung_before", [False, True])
def test_a_hang_blocks_a_commit_only_if_the_base_is_quick(workspace_of, monkeypatch, hung_before):
    monkeypatch.setattr(verdict, "_STUCK_SECONDS", 0)
    monkeypatch.setattr(verdict, "_BASE_SECONDS", 0.5 if hung_before else 60)
    monkeypatch.setattr(verdict, "_QUICK_SECONDS", 0.4 if hung_before else 30)
    monkeypatch.setattr("vibebot.runner.blame._STALL_SECONDS", 1)
    before = SHOP | {PATH: starting_with("while prices: pass")} if hung_before else SHOP
    workspace = workspace_of(before, {PATH: starting_with("while prices: rate += 1")}, mode="quick")
    tests = replace(workspace.settings.tests, quick_seconds=2)
    workspace.settings = replace(workspace.settings, tests=tests)
    workspace.runner.run(workspace.change.head, Plan(("tests/__init__.py",), 60))  # starts Python
    failures = outcome_of(workspace).failures
    assert [(failure.test, failure.hung) for failure in failures] == [(TOTAL, True)] * (
        not hung_before
    )


def test_a_suite_that_keeps_crashing_gives_no_pass(run_tests, monkeypatch):
    monkeypatch.setattr(running, "_MOST_CRASHES", 1)
    crashes = {"tests/test_a.py": case(*["os._exit(1)"] * 5, top=USES)}
    outcome = run_tests(SHOP | crashes, {PATH: HARMLESS})
    assert (outcome.status, "time" in outcome.gaps) == ("inconclusive", True)


@pytest.mark.parametrize(("budget", "is_whole"), [(60, False), (float("inf"), True)])
def test_a_proof_tries_a_long_suites_first_files_and_the_rest_if_time_is_no_object(
    workspace_of, long_suite, budget, is_whole
):
    runner = workspace_of(SHOP | OTHERS, {PATH: WRONG}).runner
    runner.budget, files = budget, ["tests/test_orders.py", *OTHERS]
    first, last = verdict.proof_runs(runner, runner.change.head, files, Plan((), 60))
    assert ([result.test for result in first.failed], len(first.results)) == ([TOTAL], 3)
    assert (len(last.results), last.overdue) == (4 * is_whole, not is_whole)


def test_no_run_outlasts_the_budget_for_proofs(workspace_of, monkeypatch):
    monkeypatch.setattr(running, "_GRACE_SECONDS", 0.1)
    runner = workspace_of(SHOP | {"test_a.py": case(FOREVER)}, {}).runner
    runner.budget = 0.1
    with runner.within_budget():
        assert runner.run(runner.change.head, Plan(("test_a.py",), 600)).overdue
    assert runner.budget < 0
    assert runner.trial(runner.change.head, {}, [TOTAL]).passed
