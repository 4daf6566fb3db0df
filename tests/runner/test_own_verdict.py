"""A pass is the runner's: what it collects, how it ends, and what the base can be trusted for."""

import os
import socket
import sys
from pathlib import Path

import pytest

from tests.gate.samples import HARMLESS, PATH, case
from tests.helpers import SHOP
from tests.runner.test_verdict import ADD, ADDER, CHECK, SUBTRACT, needing
from vibebot.runner.settings import Allowed

VERDICT_ONLY = {"pyproject.toml": "[tool.vibebot]\nrepair.max-bugs = 0\ntests.mutant-seconds = 0\n"}
NOTED = {"m.py": ADD + "# Adds.\n"}
OLD = {"test_old.py": "from m import add\ndef test_old():\n    assert add(1, 1) == 3\n"}
MAKES_TESTS = """
    import pytest, runpy

    class Script(pytest.Item):
        def runtest(self):
            runpy.run_path(str(self.path))

    class File(pytest.File):
        def collect(self):
            yield Script.from_parent(self, name="runs")

    def pytest_collect_file(parent, file_path):
        return File.from_parent(parent, path=file_path) if file_path.suffix == ".case" else None
"""
RUNS_EXAMPLES = """
    import os, subprocess, sys

    def test_examples():
        for entry in os.scandir("ex" + "amples"):
            subprocess.run([sys.executable, entry.path], check=True)
"""
PREPARES = {"test_a.py": "import os\ndef test_prepare():\n    os.environ['READY'] = '1'\n"}
NEEDS_IT = (
    "import os, pytest\nfrom m import add\ndef test_b():\n    {}\n    assert add(1, 2) == 3\n"
)
SKIPS, ASSERTS = "'READY' in os.environ or pytest.skip('not ready')", "assert 'READY' in os.environ"
RETRIES = """
    from _pytest.runner import runtestprotocol

    def pytest_runtest_protocol(item, nextitem):
        runtestprotocol(item, nextitem=nextitem, log=False)
        item._initrequest()
        return bool(runtestprotocol(item, nextitem=nextitem))
"""
COVERED = {"pytest.ini": "[pytest]\naddopts = --cov=m --cov-fail-under=100\n"}
UNCOVERED = {"m.py": ADD + "def other():\n    return 1\n"}
XDIST = {"pytest.ini": "[pytest]\naddopts = -n 2\n"}
IN_A_WORKER = "import os\ndef test_a():\n    assert os.environ['PYTEST_XDIST_WORKER']\n"
VARYING = "import pytest, uuid\n@pytest.mark.parametrize('n', [uuid.uuid4().hex])\ndef test_a(n): 1"
CACHES = """
    import pathlib, tempfile

    def add(a, b):
        cache = pathlib.Path(tempfile.gettempdir(), "sum")
        if cache.exists():
            return 3
        cache.touch()
"""
READS_MODE = {"test_z.py": "import os\ndef test_z():\n    assert 'MODE' not in os.environ\n"}

CASES = {
    "two test files of one name": (
        {"unit/test_a.py": "def test_a(): pass"},
        {"api/test_a.py": "def test_b(): pass"},
        "failed",
    ),
    "old error in a file that the change does not reach": (
        ADDER | {"test_far.py": "1 / 0"},
        NOTED,
        "passed",
    ),
    "test*.txt": (
        {"m.py": ADD, "test_use.txt": ">>> from m import add\n>>> add(1, 2)\n3\n"},
        {"m.py": SUBTRACT},
        "failed",
    ),
    "tests that a conftest makes": (
        {"m.py": ADD, "conftest.py": MAKES_TESTS, "a.case": "import m\nassert m.add(1, 2) == 3"},
        {"m.py": SUBTRACT},
        "failed",
    ),
    "test that runs every example": (
        {"examples/a.py": "1", "tests/test_all.py": RUNS_EXAMPLES},
        {"examples/a.py": "int('six')"},
        "failed",
    ),
    "skip for want of a test that was left out": (
        ADDER | PREPARES | {"test_m.py": NEEDS_IT.format(SKIPS)},
        {"m.py": SUBTRACT},
        "failed",
    ),
    "failure on both sides for want of one": (
        ADDER | PREPARES | {"test_m.py": NEEDS_IT.format(ASSERTS)},
        {"m.py": SUBTRACT},
        "failed",
    ),
    "new test that needs one": (
        ADDER | PREPARES,
        {"test_n.py": NEEDS_IT.format(ASSERTS)},
        "passed",
    ),
    "error after the last test": (
        ADDER,
        {"conftest.py": "def pytest_sessionfinish():\n    1 / 0\n"},
        "failed",
    ),
    "the same on the base": (
        ADDER | {"conftest.py": "def pytest_sessionfinish():\n    1 / 0\n"},
        NOTED,
        "passed",
    ),
    "plugin that retries": (
        {"conftest.py": RETRIES},
        {"test_a.py": "n = []\ndef test_a():\n    n.append(1)\n    assert n[1:]\n"},
        "passed",
    ),
    "coverage of the whole suite": (ADDER | COVERED, UNCOVERED, "failed"),
    "coverage of a part": (ADDER | COVERED | PREPARES, UNCOVERED, "passed"),
    "xdist": (XDIST, {"test_a.py": IN_A_WORKER}, "passed"),
    "ids that xdist refuses": (ADDER | XDIST, {"test_a.py": VARYING}, "failed"),
    "failure that leaves a file": (ADDER, {"m.py": CACHES}, "failed"),
    "import that acts on other tests": (
        ADDER | READS_MODE,
        {"m.py": f"import os\nos.environ['MODE'] = 'on'\n{ADD}"},
        "failed",
    ),
    "function that acts on other tests": (
        ADDER | READS_MODE,
        {"m.py": ADD.replace("return", "import os; os.environ.update(MODE='on'); return")},
        "failed",
    ),
    "new test that acts on other tests": (
        READS_MODE,
        {"test_a.py": "import os\ndef test_a():\n    os.environ['MODE'] = 'on'\n"},
        "failed",
    ),
    "gap in a test that only runs alongside": (
        ADDER | {"test_far.py": "import absent"},
        {"m.py": f"import os\n{ADD}"},
        "passed",
    ),
    "old failure that becomes a crash": (
        {"m.py": ADD} | OLD,
        {"m.py": ADD.replace("a + b", "a / 0")},
        "failed",
    ),
}


@pytest.mark.parametrize(("before", "edits", "status"), CASES.values(), ids=CASES)
def test_status(run_tests, python_with_pytest, before, edits, status):
    outcome = run_tests(before, edits, python=python_with_pytest)
    assert outcome.status == status, outcome


@pytest.mark.parametrize("mechanism", ["bubblewrap"], indirect=True)
def test_a_repeat_finds_nothing_in_the_sandboxs_own_tmp(run_tests, python_with_pytest, mechanism):
    edits = {"m.py": CACHES.replace("tempfile.gettempdir()", "'/tmp'")}
    outcome = run_tests(ADDER, edits, python=python_with_pytest, mechanism=mechanism)
    assert outcome.status == "failed"


def test_error_in_a_last_tear_down_fails_unittest(run_tests):
    edits = {"test_a.py": case("pass", top="def tearDownModule(): 1 / 0")}
    (failure,) = run_tests({}, edits).failures
    assert (failure.rerun, "ZeroDivisionError" in failure.summary) == ("python -m unittest", True)


TRACED = "import sys\ndef test_a():\n    assert sys.gettrace() is None\n"
HUGE = "import mmap\ndef test_a():\n    mmap.mmap(-1, 2**33, mmap.MAP_PRIVATE)\n"
GAPS = {
    "raised pin": (OLD | needing("lib==1"), needing("lib==2"), ("pins",)),
    "lock file": (OLD, {"uv.lock": "2"}, ("pins",)),
    "another failure": (
        OLD,
        {"m.py": ADD.replace("a + b", "a + b or 0 if b > 1 else 9")},
        ("differs",),
    ),
    "new test that meets an old error": (
        {"test_a.py": "import m\ndef test_a():\n    m.db\n"},
        {"test_a.py": "import m\ndef test_a():\n    m.db\ndef test_b():\n    m.db\n"},
        ("differs",),
    ),
    "the same failure": (OLD, NOTED, ()),
    "our memory limit": ({}, {"test_a.py": HUGE}, ("memory",) * (sys.platform == "linux")),
    "our time limit": ({}, {"test_a.py": "def test_a():\n    while True: pass\n"}, ("time",)),
    "our tracer": ({}, {"test_a.py": TRACED, "m.py": ADD.replace("a + b", "b + a")}, ()),
}


@pytest.mark.parametrize(("before", "edits", "gaps"), GAPS.values(), ids=GAPS)
def test_what_is_neither_old_nor_the_diffs(run_tests, python_with_pytest, before, edits, gaps):
    timeout = 2 if gaps == ("time",) else 60
    outcome = run_tests(ADDER | before, edits, python=python_with_pytest, timeout=timeout)
    status = "inconclusive" if gaps else "passed"
    assert (outcome.status, outcome.gaps, outcome.flaky) == (status, gaps, ()), outcome


def test_the_time_limit_is_for_one_test(run_tests):
    slow = case(*["__import__('time').sleep(0.4)"] * 6)
    assert run_tests({}, {"test_a.py": slow}, timeout=2).run == 6


def test_old_failure_on_a_server_that_both_sides_share_is_unknown(run_tests, repo):
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        connects = f"socket.create_connection(('127.0.0.1', {port})).close(); assert 0"
        files = SHOP | {"test_db.py": case(connects, top="import shop.orders")}
        files["test_plain.py"] = case("assert 0", top="import shop.orders")
        allowed = {str(repo.path): Allowed((port,))}
        outcome = run_tests(files, {PATH: HARMLESS}, checkout=repo.path, repositories=allowed)
    assert (outcome.gaps, "test_db.py::T::test_0" in outcome.unchecked) == (("server",), True)


def test_old_failure_through_a_generated_module_is_unknown(run_tests, repo):
    repo.commit({".gitignore": "made.py\n"}).write({"made.py": "N = 2\n"})
    files = {"schema.json": "1", "test_a.py": case("assert made.N == 1", top="import made")}
    assert run_tests(files, {"schema.json": "2"}, checkout=repo.path).gaps == ("generated",)


def test_file_in_the_users_home_makes_no_old_failure(run_tests, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "rates").touch()
    reads = case("assert os.path.exists(os.path.expanduser('~/rates'))", top="import shop.orders")
    assert run_tests(SHOP | {"test_a.py": reads}, {PATH: HARMLESS}).gaps == ("home",)


def test_a_commands_old_failure_hides_no_new_one(run_tests, python_with_pytest):
    settings = {"command": "python -m pytest -q", "python": python_with_pytest}
    (failure,) = run_tests(ADDER | OLD, {"m.py": SUBTRACT}, **settings).failures
    assert failure.summary == "test_m.py::test_add now fails"


def test_edit_at_the_top_keeps_a_packages_command(repo):
    command = "[tool.vibebot.tests]\ncommand = 'python -m unittest discover -p check_*.py'\n"
    files = {"api/pyproject.toml": command, "api/m.py": ADD, "CHANGES.md": ""}
    repo.commit(files | {"api/check_m.py": case("assert m.add(1, 2) == 3", top="import m")})
    repo.stage({"api/m.py": SUBTRACT, "CHANGES.md": "Subtracts."})
    assert repo.review("--quick")["tests"]["status"] == "failed"


def test_the_copy_is_a_checkout(repo, without_pytest):
    def git(*args):
        return f"subprocess.check_output(['git', *{args!r}], text=True).strip()"

    ignored = {".gitignore": "out/\n", "out/deep/old.txt": ""}
    repo.commit(ignored | {".gitattributes": "*.csv text eol=crlf\n", "a.csv": b"a\r\n"})
    repo.git("tag", "v1")
    repo.git("remote", "add", "origin", "https://user:secret@example.invalid/shop")
    tests = case(
        "assert open('a.csv', 'rb').read() == b'a\\r\\n'",
        "assert os.listdir('out/deep') == []",
        f"assert {git('describe', '--tags')} == 'v1'",
        f"assert {git('ls-files', '*.py')} == 'test_a.py'",
        f"assert 'secret' not in {git('config', '--list')}",
    )
    found = repo.stage({"test_a.py": tests}).review("--no-model")["tests"]
    assert (found["status"], found["run"]) == ("passed", 5), found


def test_no_verdict_exits_with_2_until_the_gap_is_accepted(repo, without_pytest):
    reads = case("open('.env').close()", top="import shop.orders")
    repo.commit(SHOP | VERDICT_ONLY | {".gitignore": ".env\n", ".env": "", "test_a.py": reads})
    done = repo.stage({PATH: HARMLESS}).run("review", "--no-model")
    assert (done.returncode, "--accept-gap file:.env" in done.stdout) == (2, True), done.stdout
    assert repo.run("review", "--no-model", "--fail-on", "never").returncode == 0
    Path(os.environ["VIBEBOT_CONFIG"]).write_text("[sandbox]\naccept-gaps = ['file']\n")
    assert repo.run("review", "--no-model").returncode == 0


def test_traces_leave_no_test_out(repo):
    reads = "import inspect, m\ndef test_quiet():\n    assert 'print' not in inspect.getsource(m)\n"
    repo.commit(ADDER | VERDICT_ONLY | {"test_source.py": reads}).stage(
        {"m.py": ADD.replace("a + b", "b + a")}
    )
    env = {"VIBEBOT_PYTHON": sys.executable}
    assert repo.review("--no-model", env=env)["tests"]["status"] == "passed"
    repo.commit({}).stage({"m.py": ADD.replace("return", "print(a); return")})
    found = repo.review("--no-model", env=env)["tests"]
    assert (found["status"], found["run"], found["spared"]) == ("failed", 2, 0)


def test_each_cause_is_one_finding_with_all_of_its_tests(repo):
    cases = "import n, pytest\n@pytest.mark.parametrize('a', [1, 2, 3])\n"
    cases += "def test_n(a):\n    assert [n.add(a, 2)] == [a + 2]\n"
    files = ADDER | {"n.py": ADD, "test_m.py": CHECK + cases}
    repo.commit(files | VERDICT_ONLY)
    repo.stage({"m.py": SUBTRACT, "n.py": SUBTRACT})
    report = repo.review("--no-model", env={"VIBEBOT_PYTHON": sys.executable})
    first, second = report["findings"]
    assert report["tests"]["broken"] == first["tests"] + second["tests"]
    assert (first["path"], first["tests"]) == ("m.py", ["test_m.py::test_add"])
    assert (second["path"], len(second["tests"])) == ("n.py", 3)
    assert second["rerun"] == "python -m pytest 'test_m.py::test_n[1]'"
    assert second["detail"].startswith("test_m.py:7 in test_n\n")
    assert "\n  At index 0 diff: -1 != 3\n" in second["detail"]


def test_a_regression_that_needs_an_earlier_test_and_reads_the_clock_is_not_flaky(run_tests):
    shop = "import time\nORDERS = []\ndef total():\n    return sum(ORDERS), time.time()\n"
    tests = case("shop.ORDERS.append(5)", "assert shop.total()[0] == 5", top="import shop")
    edits = {"shop.py": shop.replace("sum(", "2 * sum(")}
    (failure,) = run_tests({"shop.py": shop, "test_shop.py": tests}, edits).failures
    assert failure.test == "test_shop.py::T::test_1"


def test_a_hang_that_needs_an_earlier_test_is_the_changes(run_tests):
    store = "import _thread\nLOCK = _thread.allocate_lock()\ndef get(key):\n    LOCK.acquire()\n"
    store += "    LOCK.release()\n    return len(key)\n"
    leaky = store.replace("    LOCK.rel", "    if not key:\n        return 0\n    LOCK.rel")
    tests = case("assert get('') == 0", "assert get('a') == 1", top="from store import get")
    before = {"store.py": store, "test_store.py": tests}
    (failure,) = run_tests(before, {"store.py": leaky}, timeout=1.5).failures
    assert failure.test == "test_store.py::T::test_1"
