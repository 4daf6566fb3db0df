from dataclasses import replace

import pytest

from tests.gate.samples import HARMLESS, PATH, TOTAL, WRONG, case, starting_with
from tests.helpers import ORDERS, SHOP, change

NEW = "tests/test_new.py"
USES = "from shop import orders"
OLD = {"tests/test_old.py": case("orders.total(1, 1)", top=USES)}
# Each run starts clean. Only the repeats, which are watched, have `os.stat` replaced.
ONCE = "assert type(os.stat) is not type(len)"
SET_UP_FAILS = case("pass") + "    @classmethod\n    def setUpClass(cls):\n        1 / 0\n"

STATUSES = {
    "harmless edit": ({}, {PATH: HARMLESS}, "passed"),
    "old failure": (OLD, {PATH: HARMLESS}, "passed"),
    "new test that fails": ({}, {NEW: case("assert False")}, "failed"),
    "failing subtest": ({}, {NEW: case("with self.subTest(1): assert False")}, "failed"),
    "failing class set-up": ({}, {NEW: SET_UP_FAILS}, "failed"),
    "syntax error": ({}, {PATH: "def total(:\n"}, "failed"),
    "deleted module": ({}, {PATH: None}, "failed"),
    "exit 0 in a test": ({}, {PATH: starting_with("import os; os._exit(0)")}, "failed"),
    "exit 0 on import": ({}, {PATH: ORDERS + "raise SystemExit(0)\n"}, "failed"),
    "hard exit on import": ({}, {PATH: ORDERS + "import os; os._exit(0)\n"}, "failed"),
    "all skipped": ({}, {NEW: case("self.skipTest('no')")}, "inconclusive"),
    "file skipped": ({}, {NEW: case("1", top="raise unittest.SkipTest('no')")}, "inconclusive"),
    "missing package": ({}, {PATH: "import not_installed\n" + ORDERS}, "failed"),
    "error that only sounds like the sandbox": (
        {},
        {NEW: case("raise ValueError('Permission denied')")},
        "failed",
    ),
    "no test in the file": ({}, {NEW: "x = 1\n"}, "none"),
}


@pytest.mark.parametrize(("before", "edits", "status"), STATUSES.values(), ids=STATUSES)
def test_status(run_tests, either_python, before, edits, status):
    outcome = run_tests(SHOP | before, edits, python=either_python)
    assert outcome.status == status, outcome
    assert bool(outcome.failures) == (status == "failed")


def test_failure_says_what_it_ran_and_where_it_ended(run_tests, either_python):
    outcome = run_tests(SHOP, {PATH: starting_with("1 / 0")}, python=either_python)
    (failure,) = outcome.failures
    assert (failure.test, failure.line, outcome.run) == (TOTAL, 7, 2)
    assert failure.summary == "ZeroDivisionError: division by zero"
    assert failure.frames == (("tests/test_orders.py", 8), (PATH, 2))
    assert failure.executed[PATH] == {2}
    assert 1 in failure.loaded[PATH]


def test_hang_is_a_failure_with_its_stack(run_tests):
    edits = {PATH: starting_with("while prices: rate += 1")}
    (failure,) = run_tests(SHOP, edits, timeout=2).failures
    assert (failure.test, failure.hung, failure.frames[-1]) == (TOTAL, True, (PATH, 2))
    assert failure.executed[PATH] == {2}


def test_old_hang_is_not_blamed_and_hides_no_other_failure(run_tests):
    hangs = {
        "tests/test_orders_a.py": case("while True: pass", "assert orders.total([1], 1)", top=USES)
    }
    outcome = run_tests(SHOP | hangs, {PATH: WRONG}, timeout=2)
    assert {f.test for f in outcome.failures} == {TOTAL, "tests/test_orders_a.py::T::test_1"}


def test_tests_after_a_crash_still_run(run_tests, either_python):
    edits = {NEW: case("os.abort()", "pass", "assert False")}
    outcome = run_tests(SHOP, edits, python=either_python)
    assert [f.test[-6:] for f in outcome.failures] == ["test_0", "test_2"]
    assert outcome.run == 5


def test_flaky_test_is_named_and_not_blamed(run_tests):
    outcome = run_tests(SHOP, {NEW: case(ONCE, "pass")})
    assert (outcome.status, outcome.flaky) == ("passed", (f"{NEW}::T::test_0",))


def test_failure_that_rests_on_chance_is_repeated_more(run_tests):
    """It passes only in the third run, which is watched and, unlike the second, not traced."""
    body = f"""
        import random; random.seed()
        {ONCE}
        assert not (sys.gettrace() or hasattr(sys, "monitoring") and sys.monitoring.get_tool(4))
    """
    assert run_tests(SHOP, {NEW: case(body)}).flaky == (f"{NEW}::T::test_0",)


def test_failure_that_needs_an_earlier_test_is_blamed(run_tests):
    tests = {NEW: case("orders.total([1], 1)", "assert orders.total([1], 0) == 1", top=USES)}
    leaky = "SEEN = []\n" + starting_with("SEEN.extend(prices); prices = SEEN")
    outcome = run_tests({PATH: ORDERS} | tests, {PATH: leaky})
    assert ([f.test for f in outcome.failures], outcome.flaky) == ([f"{NEW}::T::test_1"], ())


def test_old_failure_stays_old_in_a_renamed_file(run_tests):
    diff = change(SHOP | OLD, {"tests/test_old.py": None, NEW: OLD["tests/test_old.py"]})
    moved = replace(diff, changed={NEW: "tests/test_old.py"}, deleted=frozenset())
    outcome = run_tests(moved)
    assert outcome.status == "inconclusive"
    assert "failed before this change too" in outcome.reason


def test_failure_that_a_merged_branch_brought_is_not_blamed(run_tests):
    other = change(SHOP | {PATH: WRONG}, {})
    merge = replace(change(SHOP, {PATH: WRONG}), other_parents=(other,))
    assert run_tests(merge).status == "passed"


def test_large_suite_goes_on_after_the_nearest_failure(run_tests):
    far = {f"tests/test_far_{n}.py": case("pass", top=USES) for n in range(50)}
    far["tests/test_last.py"] = case("assert orders.ships_free(50)", top=USES)
    outcome = run_tests(SHOP | far, {PATH: WRONG.replace(">=", ">")})
    assert (outcome.status, outcome.run, len(outcome.failures)) == ("failed", 53, 3)


@pytest.mark.parametrize("text", ["def test_a():\n    assert False\n", "import pytest\n"])
def test_pytest_style_without_pytest_is_neither_pass_nor_block(run_tests, text):
    outcome = run_tests(SHOP | {NEW: f"{USES}\n{text}"}, {PATH: HARMLESS})
    assert outcome.status == "inconclusive"
    assert "pytest is not installed" in outcome.reason


def test_new_file_is_not_blamed_where_no_test_file_loads(run_tests):
    files = SHOP | {"shop/__init__.py": "raise RuntimeError('not configured')"}
    assert run_tests(files, {NEW: case("pass", top=USES)}).status == "inconclusive"


def test_module_that_a_test_wants_missing_is_no_excuse(run_tests):
    load = "def load(name):\n    try: __import__(name)\n    except ImportError: pass\n"
    files = {"loader.py": load, NEW: case("loader.load('absent')", top="import loader")}
    assert run_tests(files, {"loader.py": load.replace("pass", "raise")}).failures


def test_withheld_variable_blocks_no_commit(run_tests, monkeypatch):
    monkeypatch.setenv("SHOP_URL", "x")
    outcome = run_tests(SHOP, {NEW: case("os.environ['SHOP_URL']")})
    assert (outcome.status, "pass-env" in outcome.reason) == ("inconclusive", True)


def test_broken_interpreter_is_inconclusive(run_tests):
    outcome = run_tests(SHOP, {PATH: WRONG}, python="false")
    assert outcome.status == "inconclusive"
    assert "could not be run" in outcome.reason


PYTEST_CASES = {
    "xdist and -x": ("addopts = -x -n 2", {NEW: case("assert 0", "assert 0")}, "failed", 2),
    "python_files": ("python_files = check_*.py", {"check_a.py": case("assert 0")}, "failed", 1),
    "testpaths": ("testpaths = tests", {"demo/test_a.py": case("assert 0")}, "none", 0),
    "--ignore": (f"addopts = --ignore={NEW}", {NEW: case("assert 0")}, "none", 0),
    "warnings": (
        "filterwarnings = error",
        {NEW: case("__import__('warnings').warn('x')")},
        "failed",
        1,
    ),
    "doctests": ("addopts = --doctest-modules", {"a.py": '"""\n>>> 1\n2\n"""'}, "failed", 1),
    "missing plugin": ("addopts = --no-such-option", {PATH: WRONG}, "inconclusive", 0),
    "missing fixture": ("", {NEW: "def test_a(mocker): pass"}, "failed", 1),
    "broken conftest": ("", {"tests/conftest.py": "1 / 0"}, "failed", 1),
    "early exit": ("", {NEW: "import pytest\ndef test_a(): pytest.exit('', 0)"}, "failed", 1),
}


@pytest.mark.parametrize(("ini", "edits", "status", "n"), PYTEST_CASES.values(), ids=PYTEST_CASES)
def test_pytest_settings_apply(run_tests, python_with_pytest, ini, edits, status, n):
    files = SHOP | {"pytest.ini": f"[pytest]\n{ini}\n"}
    outcome = run_tests(files, edits, python=python_with_pytest)
    assert (outcome.status, len(outcome.failures)) == (status, n), outcome


def test_nested_project_runs_from_its_own_folder(run_tests, python_with_pytest):
    files = {"api/pytest.ini": "[pytest]\npython_functions = check_*\n", "api/data.txt": "1"}
    edits = {"api/test_a.py": "def check_a():\n    assert open('data.txt').read() == '1'\n"}
    assert run_tests(files, edits, python=python_with_pytest).status == "passed"


COMMANDS = {
    "passes": ("python -m unittest", HARMLESS, "passed", 2),
    "fails": ("python -m unittest {tests}", WRONG, "failed", 1),
    "silent exit 0": ("python -c pass", WRONG, "inconclusive", 0),
    "not installed": ("no-such-runner", WRONG, "inconclusive", 0),
}


@pytest.mark.parametrize(("command", "text", "status", "run"), COMMANDS.values(), ids=COMMANDS)
def test_custom_command(run_tests, command, text, status, run):
    outcome = run_tests(SHOP, {PATH: text}, command=command)
    assert (outcome.status, outcome.run) == (status, run), outcome
