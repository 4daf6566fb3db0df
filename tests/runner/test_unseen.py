"""What the tests no longer ask, and what they never execute."""

import ast
from textwrap import indent

import pytest

from vibebot.checks import run_checks
from vibebot.checks.assertions import assertions, is_looser
from vibebot.checks.tests import run_tests, start_tests
from vibebot.checks.unexecuted import note_unexecuted_lines
from vibebot.checks.weakened import find_weakened_tests

SHOP = "def total(n):\n    return n * 90 // 100\n\n\ndef legacy():\n    return 1\n"
BROKEN = SHOP.replace("90", "9")
HEADER = "import pytest\nfrom shop import legacy, total\n\n\n"
HEADER += "def test_zero():\n    assert total(0) == 0\n"
BULK = "def test_bulk():\n    assert total(1000) == 900\n"
LEGACY = "def test_legacy():\n    assert legacy() == 1\n"
ROWS = "@pytest.mark.parametrize('n, t', [(0, 0), (10, 9)])\n"
ROWS += "def test_bulk(n, t):\n    assert total(n) == t\n"


@pytest.fixture
def check(workspace_of, python_with_pytest):
    def checked(before, edits, last):
        workspace = workspace_of(before, edits, python=python_with_pytest)
        return run_checks(workspace, workspace.change, [start_tests, run_tests, last])

    return checked


@pytest.mark.slow
@pytest.mark.parametrize(
    ("old", "new", "code", "said"),
    [
        (
            BULK,
            BULK.replace("== 900", "> 0"),
            BROKEN,
            "test_bulk now checks only `assert total(1000) > 0`; the old"
            " `assert total(1000) == 900` fails with this change: AssertionError: assert 90 == 900",
        ),
        (BULK, "@pytest.mark.xfail\n" + BULK, BROKEN, "test_bulk is now skipped"),
        (BULK, "", BROKEN, "test_bulk is deleted, and `assert total(1000) == 900` fails"),
        (BULK, "def test_bulk():\n    total(1000)\n", BROKEN, "test_bulk no longer checks"),
        (BULK, "def test_big():\n    assert total(1000)\n", BROKEN, "test_bulk is deleted"),
        (ROWS, ROWS.replace(", (10, 9)", ""), BROKEN, "test_bulk loses its case [10-9]"),
        (BULK, BULK.replace("900", "90"), BROKEN, None),
        (BULK, BULK.replace("900", "90").replace("bulk", "big"), BROKEN, None),
        (BULK, BULK.replace("== 900", "> 0"), SHOP + "# same\n", None),
        (BULK.replace("900", "7"), "", BROKEN, None),
    ],
)
def test_a_weakened_test(check, old, new, code, said):
    before = {"shop.py": SHOP, "test_shop.py": HEADER + old}
    found = check(before, {"shop.py": code, "test_shop.py": HEADER + new}, find_weakened_tests)
    messages = [finding.message[: len(said or "")] for finding in found.findings]
    assert messages == ([said] if said else [])


@pytest.mark.slow
def test_a_test_deleted_with_its_subject_neither_warns_nor_hides_another(check):
    before = {"shop.py": SHOP, "test_shop.py": HEADER + BULK + LEGACY}
    tests = HEADER.replace("legacy, ", "") + BULK.replace("==", "<=")
    edits = {"shop.py": BROKEN.partition("\n\n")[0], "test_shop.py": tests}
    (found,) = check(before, edits, find_weakened_tests).findings
    assert (found.severity, found.name, found.line) == ("warning", "test_shop.py::test_bulk", 8)


@pytest.mark.slow
def test_a_test_deleted_with_its_option_does_not_warn(check):
    option = "def run(flag):\n    return 1 if flag == '--dry-run' else 2\n"
    test = "import shop\ndef test_dry():\n    assert shop.run('--dry-run') == 1\n"
    edits = {"shop.py": "def run(flag):\n    return 2\n", "test_shop.py": None}
    assert not check({"shop.py": option, "test_shop.py": test}, edits, find_weakened_tests).findings


@pytest.mark.parametrize(
    ("old", "new", "looser"),
    [
        ("assert f() == 1", "assert f() == 2", False),
        ("assert f() == 1", "assert f() is None", False),
        ("assert f() == 1", "assert f() is not None", True),
        ("assert f() == 1", "assert f() in (1, 2)", True),
        ("assert f() == 1", "assert f() == f()", True),
        ("assert f() == 1", "assert f() == 1 or f() == 2", True),
        ("assert f() == 1", "assert f() == approx(1, abs=5)", True),
        ("assert f() == approx(1)", "assert f() == approx(1, rel=0.5)", True),
        ("assert f() == approx(1)", "assert f() == approx(2)", False),
        ("assert 'a' in f()", "assert 'b' in f()", False),
        ("assert 'a' in f()", "assert 'a' not in f()", False),
        ("assert f() > 5", "assert f() > 2", True),
        ("assert f()", "assert not f()", False),
        ("assert not f()", "assert f()", False),
        ("assert f() is None", "assert not f()", True),
        ("self.assertEqual(f(), 1)", "self.assertEqual(f(), 2)", False),
        ("self.assertEqual(f(), 1)", "self.assertTrue(f())", True),
        ("self.assertEqual(f(), 1)", "self.assertGreater(f(), 0)", True),
        ("self.assertAlmostEqual(f(), 1)", "self.assertAlmostEqual(f(), 1, places=0)", True),
        ("m.assert_called_once_with(1)", "m.assert_called_once()", True),
        ("with raises(KeyError): f()", "with raises(ValueError): f()", False),
        ("with raises(KeyError): f()", "with raises(Exception): f()", True),
        ("with raises(KeyError): f()", "with raises((KeyError, OSError)): f()", True),
        ("with raises(KeyError, match='a'): f()", "with raises(KeyError): f()", True),
        ("with raises(KeyError): f()", "assert f() == 0", False),
    ],
)
def test_which_assertions_are_looser(old, new, looser):
    before, after = (assertions(ast.parse(f"def t():\n  {text}").body[0])[0] for text in (old, new))
    assert is_looser(after, before) is looser


BODY = '''\
"""Doc."""
global seen
if n < 0:
    raise ValueError(
        "negative"
    )
elif n > 10**9:  # pragma: no cover
    return 0
try:
    value = (
        n
        if n
        else 0
    )
except TypeError:
    # Never.
    value = 1
else:
    pass
return value * 90 // 100
'''


@pytest.mark.slow
def test_unexecuted_lines_make_a_note_for_each_function(check):
    code = f"def total(n):\n{indent(BODY, '    ')}\n\ndef legacy():\n    return 1\n"
    code += "\n\nclass New:\n    def f(self):\n        return 2\n"
    before = {"shop.py": SHOP, "test_shop.py": HEADER}
    checked = check(before, {"shop.py": code}, note_unexecuted_lines)
    assert [(f.severity, f.line, f.message) for f in checked.findings] == [
        ("note", 5, "no test executes changed lines 5-7, 18 of total"),
        ("note", 30, "no test executes changed line 30 of New.f"),
    ]
    assert (checked.tests.executed_lines, checked.tests.changed_lines) == (7, 12)


@pytest.mark.slow
def test_a_project_without_tests_gets_no_such_note(check):
    assert not check({"shop.py": SHOP}, {"shop.py": BROKEN}, note_unexecuted_lines).findings
