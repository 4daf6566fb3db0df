import ast

import pytest

from tests.helpers import change
from vibebot.assistant.drafting.destination import Destination, file_for_tests
from vibebot.assistant.drafting.drafted_tests import cases
from vibebot.scan.index.listings import listings

MODULE = {"app/__init__.py": "", "app/money.py": "def half(n):\n    return n / 2\n"}
USER = "from app.money import half\n\n\ndef test_old():\n    assert half(2)\n"
DRAFT = "def test_1():\n    n = 8\n    assert half(n) == 4\n"


def written(files, draft=DRAFT):
    project = change({}, MODULE | files).head
    path = file_for_tests(project, "app/money.py", "half")
    destination = Destination(project, path, listings(project, "app/money.py")[0])
    return destination.with_cases(list(cases(ast.parse(draft), "half")), [])[path]


@pytest.mark.parametrize(
    ("draft", "names"),
    [
        ("def test_half_rounds(): assert half(1) == 0", ["test_half_rounds"]),
        ("def test_rounds_down(): assert half(1) == 0", ["test_half_rounds_down"]),
        ("def test_half_2(): assert half(-2) == -1", ["test_half_returns_minus_1"]),
        (
            "def test_half():\n assert half(2) == 1\n with pytest.raises(TypeError): half('')",
            ["test_half_returns_1", "test_half_raises_type_error"],
        ),
        ("@pytest.mark.skip\ndef test_half_skips(): assert half(2) == 1", []),
        ("def test_half_is_not_called(): assert 1", []),
    ],
)
def test_names(draft, names):
    assert [case.name for case in cases(ast.parse(draft), "half")] == names


@pytest.mark.parametrize(
    ("files", "path"),
    [
        ({}, "tests/test_money.py"),
        ({"t/test_all.py": USER, "t/test_money.py": "import app.money"}, "t/test_money.py"),
        ({"t/test_all.py": USER}, "t/test_all.py"),
        ({"app/tests.py": "from . import money"}, "app/tests.py"),
        ({"t/a_test.py": "", "t/b_test.py": ""}, "t/money_test.py"),
        (
            {
                "app/b.py": "",
                "t/app/test_b.py": "import app.b",
                "t/test_c.py": "",
                "t/test_d.py": "",
            },
            "t/app/test_money.py",
        ),
    ],
)
def test_the_right_file(files, path):
    assert file_for_tests(change({}, MODULE | files).head, "app/money.py", "half") == path


def test_a_pytest_file_gets_a_function_in_three_steps():
    assert written({"tests/test_money.py": USER}).decode() == USER + (
        "\n\ndef test_half_returns_4():\n    n = 8\n\n"
        "    result = half(n)\n\n    assert result == 4\n"
    )


def test_a_project_with_no_tests_gets_a_file_that_needs_no_package():
    assert written({}).decode() == (
        "import unittest\n\nfrom app.money import half\n\n\nclass TestHalf(unittest.TestCase):\n"
        "    def test_half_returns_4(self):\n        n = 8\n\n        result = half(n)\n\n"
        "        self.assertEqual(result, 4)\n"
    )


def test_tabs_quotes_line_ends_and_the_main_guard_survive():
    head = "import unittest\nfrom app.money import half\nclass T(unittest.TestCase):\n\tx = 'x'\n"
    guard = "if __name__ == '__main__':\n\tunittest.main()\n"
    draft = 'def test_half_refuses():\n  with pytest.raises(TypeError):\n    half("a")'
    added = "\n\tdef test_half_refuses(self):\n"
    added += "\t\twith self.assertRaises(TypeError):\n\t\t\thalf('a')\n"
    before, after = ((head + part + guard).replace("\n", "\r\n").encode() for part in ("", added))
    assert written({"tests/test_money.py": before}, draft) == after
