"""Whose doing a failure is, where that depends on order, chance or time."""

import sys
from dataclasses import replace

import pytest

from tests.gate.samples import case
from vibebot.checks import run_checks
from vibebot.checks.tests import run_tests as finish_tests
from vibebot.checks.tests import start_tests
from vibebot.runner import blame as blaming
from vibebot.runner.excuses import is_new_crash, signature
from vibebot.runner.worker.wire import Plan, Result

PRELOADED = (
    "RATES = {'eu': 2}\ndef load():\n    RATES['eu'] = 2\ndef rate():\n    return RATES['eu']\n"
)
LAZY = PRELOADED.replace("{'eu': 2}", "{}")
# Only the second test names the edit, so a scout runs it first.
LOADS, READS = "m.load()", "assert m.rate() == m.RATES['eu'] == 2"


def test_a_test_that_comes_to_need_its_predecessor_blocks_no_commit(run_tests):
    files = {"m.py": PRELOADED, "test_m.py": case(LOADS, READS, top="import m")}
    outcome = run_tests(files, {"m.py": LAZY}, mode="quick")
    assert outcome.tally.blames["test_m.py::T::test_1"].kind == "ours"
    assert not outcome.failures


def test_the_same_test_blocks_where_no_predecessor_helps(run_tests):
    files = {"m.py": PRELOADED, "test_m.py": case(READS, LOADS, top="import m")}
    (failure,) = run_tests(files, {"m.py": LAZY}, mode="quick").failures
    assert failure.test == "test_m.py::T::test_0"


def scouted(workspace, test):
    """The blame for `test`, as if a scout had run it first, with little time at the commit."""
    runner, change = workspace.runner, workspace.change
    runner.tests = replace(runner.tests, quick_seconds=0.5)
    run = runner.run(change.head, Plan((test,), 600, scout=60))
    (found,) = blaming.blame(runner, change, run, run.failed)
    return found


def test_a_commit_does_not_wait_for_slow_predecessors(workspace_of):
    tests = case("__import__('time').sleep(500)", READS, top="import m")
    workspace = workspace_of({"m.py": PRELOADED, "test_m.py": tests}, {"m.py": LAZY})
    assert scouted(workspace, "test_m.py::T::test_1").kind == "diff"


def test_a_new_case_in_an_unedited_file_is_given_its_predecessors(workspace_of):
    tests = case("__import__('time').sleep(1); SEEN.append(1)", top="import m\nSEEN = []")
    tests += "for name in m.NAMES:\n    setattr(T, name, lambda self: self.assertTrue(SEEN))\n"
    before = {"m.py": "NAMES = []\n", "test_m.py": tests}
    workspace = workspace_of(before, {"m.py": "NAMES = ['test_new']\n"})
    assert scouted(workspace, "test_m.py::T::test_new").kind == "ours"


def test_a_gap_beside_a_test_of_chance_does_not_spare_it_its_repeats(run_tests, monkeypatch):
    """The first passes from its fourth run on, which it counts where the templates are kept."""
    monkeypatch.setenv("SHOP_URL", "x")
    by_chance = """
        import random; random.seed()
        with open("../../templates/runs", "a") as runs:
            runs.write(".")
            assert runs.tell() > 4
    """
    outcome = run_tests({}, {"test_a.py": case(by_chance, "os.environ['SHOP_URL']")})
    assert (outcome.flaky, outcome.gaps) == (("test_a.py::T::test_0",), ("variable:SHOP_URL",))


@pytest.mark.parametrize("mode", ["quick", "full"])
def test_a_test_that_may_race_with_a_child_process_is_repeated_more(run_tests, mode):
    """It loses the race in its first three runs on the head."""
    races = """
        subprocess.run("true")
        with open("../../templates/runs", "a") as runs:
            runs.write("." * m.IS_NEW)
            assert not m.IS_NEW or runs.tell() > 3
    """
    files = {"m.py": "IS_NEW = 0\n", "test_m.py": case(races, top="import m")}
    outcome = run_tests(files, {"m.py": "IS_NEW = 1\n"}, mode=mode)
    assert (outcome.failures, outcome.flaky) == ((), ("test_m.py::T::test_0",))


def test_a_test_of_chance_that_fails_as_before_gets_no_further_runs(workspace_of):
    fails = "import random; random.seed(); open('../../templates/runs', 'a').write('.'); 1 / 0"
    workspace = workspace_of({"m.py": "", "test_m.py": case(fails, top="import m")}, {"m.py": "1"})
    outcome = run_checks(workspace, workspace.change, [start_tests, finish_tests]).tests
    assert outcome.tally.blames["test_m.py::T::test_0"].kind == "old"
    # On the head in order and alone, and on the base alone and in order.
    assert (workspace.runner.workers.templates / "runs").read_text() == "...."


def test_an_old_test_that_notices_the_tracer_is_not_blamed(run_tests):
    tests = case("m.load(); assert sys.gettrace() is None", top="import m")
    edits = {"m.py": PRELOADED.replace("] = 2", "] = 1 + 1")}
    assert run_tests({"m.py": PRELOADED, "test_m.py": tests}, edits).status == "passed"


def test_the_base_gets_the_full_time_for_a_test_that_now_hangs(run_tests, monkeypatch):
    monkeypatch.setattr(blaming, "_STALL_SECONDS", 0.4)
    waits = "import time\ndef wait():\n    time.sleep({})\n"
    files = {"m.py": waits.format(0.6), "test_m.py": case("m.wait()", top="import m")}
    (failure,) = run_tests(files, {"m.py": waits.format(500)}, timeout=3).failures
    assert failure.hung


def test_a_slow_test_that_stalled_once_is_given_a_few_times_its_own_length(run_tests, monkeypatch):
    """It stalls in the first run alone, which is the one with `os.stat` as it is."""
    monkeypatch.setattr(blaming, "_STALL_SECONDS", 0.2)
    waits = "import time; time.sleep(500 if type(os.stat) is type(len) else 0.4)"
    files = {"m.py": "", "test_m.py": case(waits, top="import m")}
    assert run_tests(files, {"m.py": "A = 1"}, timeout=2).status == "passed"


def test_a_slow_test_that_hangs_only_after_another_is_not_cleared_alone(run_tests, monkeypatch):
    monkeypatch.setattr(blaming, "_STALL_SECONDS", 0.8)
    locks = "import threading\nLOCK = threading.Lock()\ndef work():\n    with LOCK: pass\n"
    tests = case("m.work()", "__import__('time').sleep(0.3); m.work()", top="import m")
    leaks = {"m.py": locks.replace("with LOCK: pass", "LOCK.acquire()")}
    assert run_tests({"m.py": locks, "test_m.py": tests}, leaks, timeout=2).status == "failed"


@pytest.mark.skipif(sys.version_info >= (3, 12), reason="tracing is cheap there")
def test_the_slow_tracer_lets_a_long_test_go_and_follows_the_next(workspace_of):
    long = "for _ in range(2_000_001): m.rate()\nassert sys.gettrace() is None"
    files = {"m.py": PRELOADED, "test_m.py": case(long, "m.load()", top="import m")}
    runner = workspace_of(files, {}).runner
    run = runner.run(runner.change.head, Plan(("test_m.py",), 60, record=True))
    assert [(each.status, each.footprint != "") for each in run.results.values()] == [
        ("passed", False),
        ("passed", True),
    ]


def failed(summary, **fields):
    return Result("test_a.py::test_a", "failed", summary=summary, **fields)


@pytest.mark.parametrize(
    ("one", "other", "is_same"),
    [
        ("assert <A at 0x7f3a2c1d90> == 1", "assert <A at 0x7f99999999> == 1", True),
        ("assert <Mock id='140241234567890'>", "assert <Mock id='139999999999999'>", True),
        ("assert <A ob...3a2c1d90> == 1", "assert <A ob...99999999> == 1", True),
        ("assert 3 == 1", "assert 4 == 1", False),
        ("KeyError: 'a'", "KeyError: 'b'", False),
    ],
)
def test_addresses_do_not_make_a_failure_another(one, other, is_same):
    assert (signature(failed(one)) == signature(failed(other))) is is_same


@pytest.mark.parametrize(
    ("before", "now", "is_worse"),
    [
        (failed("assert 2 == 3"), failed("TypeError: no"), True),
        (failed("AssertionError: 2 != 3"), failed("json.JSONDecodeError: no"), True),
        (failed("assert 2 == 3"), failed("AssertionError: 1 != 3"), False),
        (failed("KeyError: 'a'"), failed("TypeError: no"), False),
        (failed("assert 2 == 3"), failed("TypeError: no", used_chance=True), False),
    ],
)
def test_which_old_failures_were_made_worse(before, now, is_worse):
    assert is_new_crash(now, before) is is_worse
