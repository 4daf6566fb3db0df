"""With a warm cache fewer tests run, and the verdict stays that of the whole suite."""

import os
import sys
from pathlib import Path
from textwrap import dedent
from types import ModuleType

import pytest

from tests.helpers import Repo
from vibebot.runner import trace_cache
from vibebot.runner.outline import MODULE, differing, outline
from vibebot.runner.worker.lasting import LastingState
from vibebot.scan.source.text import Source

LIB = """\
def double(n):
    return n * 2


def triple(n):
    return n * 3
"""
TESTS = """\
import lib


def test_double():
    assert lib.double(2) == 4


def test_triple():
    assert lib.triple(2) == 6
"""
PROJECT = {"lib.py": LIB, "test_lib.py": TESTS}
HARMLESS, FAULT = LIB.replace("n * 2", "n + n"), LIB.replace("n * 2", "n * 4")


@pytest.fixture
def review(run_tests, python_with_pytest, tmp_path):
    """Reviews of one checkout, which so share a cache."""
    checkout = Repo.init(tmp_path / "checkout").path

    def outcome(before, edits, python=python_with_pytest):
        return run_tests(before, edits, checkout=checkout, python=python)

    return outcome


@pytest.fixture
def warmed(review):
    def outcome(files, old, new):
        """After a review of all of `files`, one of an edit to lib.py."""
        assert review({}, files).status == "passed"
        return review(files, {"lib.py": files["lib.py"].replace(old, new)})

    return outcome


def failed(outcome):
    return [failure.test.partition("::")[2] for failure in outcome.failures]


@pytest.mark.slow
def test_a_body_edit_runs_the_tests_that_enter_it(review):
    skipped = "import pytest\n@pytest.mark.skip\ndef test_never():\n    pass\n"
    files = PROJECT | {"test_lib.py": TESTS + skipped}
    assert review(files, {"lib.py": HARMLESS}).run == 2
    # The tests of the diff run again, although they have just passed on this very tree.
    again = review(files, {"lib.py": HARMLESS})
    assert (again.status, again.run, again.spared) == ("passed", 1, 2)
    assert failed(review(files, {"lib.py": FAULT})) == ["test_double"]
    assert review(files, {"lib.py": LIB + "LIMIT = 1\n"}).run == 2


@pytest.mark.slow
def test_an_edit_that_was_never_reviewed_renews_the_traces(review):
    tests = {"test_lib.py": TESTS.replace("triple(2) == 6", "triple(3) == 9")}
    review({}, PROJECT | tests)
    pulled = LIB.replace("n * 3", "double(n) + n")
    fault = pulled.replace("n * 2", "4 if n == 2 else 0")
    assert failed(review({"lib.py": pulled} | tests, {"lib.py": fault})) == ["test_triple"]


# In each case only the first test calls `rate`, and only the second one notices its fault.
SHARED = {
    "import": ("VALUE = rate()\nget = lambda: VALUE", ""),
    "lru_cache": ("import functools\n@functools.lru_cache\ndef get():\n    return rate()", ""),
    "singleton": (
        "class Box:\n    held = 0\n    def get(self):\n"
        "        self.held = self.held or rate()\n        return self.held\nget = Box().get",
        "",
    ),
    "fixture": ("", "@pytest.fixture(scope='session')\ndef value():\n    return lib.rate()"),
    "late import": ("def get():\n    import late\n    return late.VALUE", ""),
    "process": (
        "import subprocess, sys\ndef get():\n    rate() if 'first' in __import__('os').environ"
        "['PYTEST_CURRENT_TEST'] else 0\n    code = 'import lib; print(lib.rate())'\n"
        "    return int(subprocess.check_output([sys.executable, '-c', code]))",
        "",
    ),
    "another tracer": (
        "import sys\ndef get():\n    old = sys.gettrace()\n    sys.settrace(None)\n"
        "    value = rate()\n    sys.settrace(old)\n    return value",
        "",
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("case", SHARED)
def test_a_result_that_other_tests_share_is_followed(warmed, case):
    code, fixture = SHARED[case]
    fixture = fixture or "@pytest.fixture\ndef value():\n    return lib.get()"
    tests = (
        "def test_first(value):\n    assert value\ndef test_second(value):\n    assert value == 5"
    )
    files = {
        "lib.py": f"def rate():\n    return 5\n{code}\n",
        "late.py": "import lib\nVALUE = lib.rate()\n",
        "test_lib.py": f"import lib, pytest\n{fixture}\n{tests}\n",
    }
    outcome = warmed(files, "return 5", "return 6")
    assert failed(outcome) == ["test_second"]
    was_widened = "; the edited code runs" in outcome.selected["test_lib.py"]
    assert was_widened == (case not in ("import", "process", "another tracer"))


@pytest.mark.slow
@pytest.mark.parametrize(
    "leak", ["options = DEFAULTS", "options = {}; __import__('os').environ['RATE'] = '9'"]
)
def test_state_that_the_edit_leaks_is_followed(warmed, leak):
    lib = """\
        import os
        DEFAULTS = {"rate": 5}
        def configure():
            options = dict(DEFAULTS)
            options["rate"] = 9
            return options
        def rate():
            return int(os.environ.get("RATE", DEFAULTS["rate"]))
    """
    files = {
        "lib.py": dedent(lib),
        "test_a.py": "import lib\ndef test_configure():\n    assert lib.configure()['rate'] == 9\n",
        "test_b.py": "import lib\ndef test_rate():\n    assert lib.rate() == 5\n",
    }
    assert failed(warmed(files, "options = dict(DEFAULTS)", leak)) == ["test_rate"]


# A statement that leaks, and what a later test expects.
LEAKS = {
    "file": ("open('left', 'w').close()", "not os.path.exists('left')"),
    "sqlite": (
        "sqlite3.connect(os.path.expanduser('~/db')).execute('create table t (a)')",
        "not os.path.exists(os.path.expanduser('~/db'))",
    ),
    "library": ("string.digits = '1'", "string.digits != '1'"),
    "decimal": ("decimal.getcontext().prec = 2", "decimal.Decimal(123) + 0 == 123"),
}


@pytest.mark.slow
@pytest.mark.parametrize("case", LEAKS)
def test_state_that_the_edit_leaks_out_of_the_project_is_followed(warmed, case):
    leak, expected = LEAKS[case]
    top = "import decimal, os, sqlite3, string\n"
    files = {
        "lib.py": f"{top}def work():\n    pass\n",
        "test_a.py": "import lib\ndef test_work():\n    lib.work()\n",
        "test_b.py": f"import lib\n{top}def test_later():\n    assert {expected}\n",
    }
    assert failed(warmed(files, "pass", leak)) == ["test_later"]


@pytest.mark.slow
def test_a_file_that_the_edit_no_longer_writes_is_missed_by_a_later_test(warmed):
    tests = "import lib\ndef test_a():\n    lib.save()\ndef test_b():\n    open('left').close()\n"
    files = {"lib.py": "def save():\n    open('left', 'w').close()\n", "test_lib.py": tests}
    assert failed(warmed(files, "open('left', 'w').close()", "pass")) == ["test_b"]


@pytest.mark.slow
def test_tests_that_may_share_a_server_all_run(run_tests, python_with_pytest, repo):
    settings = {"checkout": repo.path, "python": python_with_pytest, "network": True}
    assert [run_tests(PROJECT, {"lib.py": HARMLESS}, **settings).run for _ in range(2)] == [2, 2]


@pytest.mark.slow
def test_a_test_that_needs_an_earlier_one_gets_it(warmed):
    tests = "import lib\nseen = []\ndef test_a():\n    seen.append(2)\n"
    tests += "def test_b():\n    assert lib.double(*seen) == 4\n"
    assert failed(warmed({"lib.py": LIB, "test_lib.py": tests}, "n * 2", "n * 4")) == ["test_b"]


@pytest.mark.slow
def test_a_file_that_no_code_names_selects_the_test_that_opened_it(review):
    reads = "def test_notes():\n    assert open('no' + 'tes' + chr(46) + 'md').read() == 'a'\n"
    files = {"notes.md": "a", "test_notes.py": reads}
    review({}, files)
    assert failed(review(files, {"notes.md": "b"})) == ["test_notes"]


@pytest.mark.slow
def test_a_function_that_no_test_enters_may_run_in_another_form(warmed):
    lib = LIB + "def limit():\n    return 7\ndef compiled():\n    return limit.__code__.co_consts\n"
    tests = TESTS + "def test_limit():\n    assert 7 in lib.compiled()\n"
    files = {"lib.py": lib, "test_lib.py": tests}
    assert failed(warmed(files, "return 7", "return 8")) == ["test_limit"]


@pytest.mark.slow
def test_unittest_and_its_class_set_up(review, bare_python):
    tests = """\
        import lib, unittest
        class A(unittest.TestCase):
            @classmethod
            def setUpClass(cls):
                cls.value = lib.triple(2)
            def test_double(self):
                assert lib.double(2) == 4
            def test_value(self):
                assert self.value == 6
    """
    files = {"lib.py": LIB, "test_lib.py": tests}
    review({}, files, bare_python)
    assert review(files, {"lib.py": HARMLESS}, bare_python).run == 1
    fault = {"lib.py": LIB.replace("n * 3", "n")}
    assert failed(review(files, fault, bare_python)) == ["A::test_value"]


@pytest.mark.slow
def test_a_damaged_cache_or_another_environment_runs_all(review, monkeypatch):
    review({}, PROJECT)
    (file,) = Path(os.environ["VIBEBOT_CACHE"]).glob("*/*")
    file.write_bytes(file.read_bytes()[:-3])
    assert [review(PROJECT, {"lib.py": HARMLESS}).run for _ in range(2)] == [2, 1]
    monkeypatch.setenv("LANG", "de_DE.UTF-8")
    assert review(PROJECT, {"lib.py": HARMLESS}).run == 2


@pytest.mark.slow
def test_a_test_that_notices_the_tracer_blocks_nothing(review):
    tests = TESTS + "def test_plain():\n    assert __import__('sys').gettrace() is None\n"
    assert review(PROJECT | {"test_lib.py": tests}, {"lib.py": HARMLESS}).status == "passed"


STATEFUL = """\
import functools
count, seen, nested = 0, {}, {"a": [0]}
class Box:
    total = 0
    def put(self):
        self.held = 1
    @property
    def __class__(self):
        raise AssertionError
class Slim:
    __slots__ = ("slot",)
def remember(value, kept=[]):
    kept.append(value)
def make():
    cell = []
    return lambda: cell.append(1)
cached = functools.lru_cache(lambda n: n)
put, slim, boxes, closure = Box().put, Slim(), {"a": Box()}, make()
"""


@pytest.mark.parametrize(
    ("action", "changed"),
    [
        ("Box().put(); dict(seen)[1] = 2", []),
        ("count += 1", ["count"]),
        ("count = Box(); count.put()", ["count"]),
        ("seen[1] = 2", ["seen"]),
        ("nested['a'][0] = 1", ["nested"]),
        ("Box.total = 1", ["Box.total"]),
        ("put()", ["put.self.held"]),
        ("slim.slot = 1", ["slim.slot"]),
        ("boxes['a'].put()", ["boxes.0.held"]),
        ("remember(1)", ["remember"]),
        ("closure()", ["closure.cell"]),
        ("cached(1)", ["cached"]),
    ],
)
def test_which_state_outlives_a_test(monkeypatch, action, changed):
    module = ModuleType("shop")
    module.__file__ = "/copy/shop.py"
    exec(STATEFUL, vars(module))
    monkeypatch.setitem(sys.modules, "shop", module)
    state = LastingState("/copy/")
    state.note_new_modules()
    exec(action, vars(module))
    assert state.changed() == [f"shop.{name}" for name in changed]


def test_the_cache_is_bounded_and_private(tmp_path):
    for number in range(60):
        trace_cache.save(tmp_path / str(number), trace_cache.Traces({"a": str(number)}))
    files = list(Path(os.environ["VIBEBOT_CACHE"]).glob("*/*"))
    assert len(files) == 50
    assert {file.stat().st_mode & 0o077 for file in files} == {0}


OUTLINED = '''\
class A:
    def f(self, n=1):
        """Doc."""
        # Why.
        def inner():
            return 2
        return inner

    @property
    def p(self):
        return 3

    @p.setter
    def p(self, value):
        yield 4

def short(): return 5
'''


@pytest.mark.parametrize(
    ("old", "new", "parts"),
    [
        ("return inner", "\n        return inner()", {"A.f"}),
        ("Why", "How", {"A.f"}),
        ("return 2", "return 0", {"A.f.inner"}),
        ("inner():", "inner(n):", {"A.f"}),
        ("yield 4", "yield 0", {"A.p'"}),
        ("yield 4", "return 4", {"A.p'", MODULE}),
        ("n=1", "n=2", {MODULE}),
        ("Doc", "Text", {MODULE}),
        ("@property", "@cached_property", {MODULE}),
        ("return 5", "return 0", {MODULE}),
        ("return 3", "return (", {MODULE}),
        ("\n", "\r\n", set()),
    ],
)
def test_which_parts_an_edit_touches(old, new, parts):
    before, after = (outline(Source(t.encode())) for t in (OUTLINED, OUTLINED.replace(old, new)))
    assert differing(before, after) == parts
