"""Without pytest, each test ends as `python -m unittest` would have it."""

import pytest

from tests.gate.samples import case
from vibebot.runner.worker.wire import EXPECTED_FAILURE, Plan

ENDINGS = """
    import unittest

    class Ends(unittest.TestCase):
        @unittest.expectedFailure
        def test_expected(self):
            1 / 0

        @unittest.expectedFailure
        def test_unexpected(self):
            pass

        @unittest.skip("")
        def test_no_reason(self):
            pass

        def test_skipped_part(self):
            with self.subTest():
                self.skipTest("only this")

        def test_two_parts(self):
            for n in (1, 2):
                with self.subTest():
                    raise KeyError(n)

        def test_clean_up(self):
            self.addCleanup(int, "x")

    class NoDatabase(unittest.TestCase):
        @classmethod
        def setUpClass(cls):
            raise unittest.SkipTest("no database")

        def test_a(self):
            pass

    class Then(unittest.TestCase):
        def test_a(self):
            pass
"""
DOCTESTS = """
    '''
    >>> 1 + 1
    3
    '''
    import doctest

    def load_tests(loader, tests, pattern):
        return doctest.DocTestSuite()
"""


@pytest.fixture
def run(workspace_of):
    def run(files, **settings):
        runner = workspace_of(files, {}, **settings).runner
        tests = tuple(path for path in files if "test_" in path)
        return runner.run(runner.change.head, Plan(tests, 60)).results

    return run


def test_each_way_to_end(run):
    results = run({"test_a.py": ENDINGS})
    assert {test[11:]: (r.status, r.summary[:24]) for test, r in results.items()} == {
        "Ends::test_expected": ("skipped", EXPECTED_FAILURE),
        "Ends::test_unexpected": ("failed", "AssertionError: expected"),
        "Ends::test_no_reason": ("skipped", "no reason is given"),
        "Ends::test_skipped_part": ("passed", ""),
        "Ends::test_two_parts": ("failed", "KeyError: 1"),
        "Ends::test_clean_up": ("failed", "ValueError: invalid lite"),
        "NoDatabase::test_a": ("skipped", "no database"),
        "Then::test_a": ("passed", ""),
    }


def test_a_modules_set_up_fails_its_own_tests_alone(run):
    broken = case("pass", "pass", top="def setUpModule(): 1 / 0")
    results = run({"test_a.py": broken, "test_b.py": case("pass")})
    assert [result.status for result in results.values()] == ["failed", "failed", "passed"]


def test_load_tests_is_obeyed(run):
    (result,) = run({"test_a.py": DOCTESTS}).values()
    assert (result.status, "Failed example" in result.output) == ("failed", True)


def test_two_packages_of_one_name_are_each_their_own(run):
    files = {}
    for name in ("api", "web"):
        files[f"{name}/tests/__init__.py"] = f"NAME = {name!r}"
        files[f"{name}/tests/test_a.py"] = case(
            f"assert NAME == {name!r}", top="from . import NAME"
        )
    assert [result.status for result in run(files).values()] == ["passed", "passed"]


def test_a_mixin_is_not_taken_for_a_test_that_needs_pytest(run):
    mixin = "import unittest\nclass TestMixin:\n    def test_a(self): pass\n"
    results = run({"test_a.py": mixin + "class T(TestMixin, unittest.TestCase): pass\n"})
    assert list(results) == ["test_a.py::T::test_a"]


def test_a_test_that_forks_or_replaces_builtins_is_reported_once(run, either_python):
    tests = case(
        "pid = os.fork(); pid and os.waitpid(pid, 0)",
        "import time; self.addCleanup(setattr, os, 'write', os.write); os.write = None",
        "sys.stdout.write('{\"exit\": 1}\\n')",
    )
    results = run({"test_a.py": tests}, python=either_python)
    assert [result.status for result in results.values()] == ["passed"] * 3


def test_a_child_programs_complaint_is_shown(run):
    fails = "subprocess.run('echo no such table >&2; false', shell=True, capture_output=1, check=1)"
    (result,) = run({"test_a.py": case(fails)}).values()
    assert result.output.endswith("no such table")


def test_the_command_that_shows_a_failure_again(run, either_python, bare_python):
    files = {"my api/pyproject.toml": "[project]\nname = 'api'", "my api/test_a.py": case("1 / 0")}
    (result,) = run(files, python=either_python).values()
    named = (
        "unittest test_a.T.test_0"
        if either_python == bare_python
        else "pytest test_a.py::T::test_0"
    )
    assert " ".join(result.rerun) == f"cd 'my api' && python -m {named}"
