"""What the model's actions do to the files in memory, and what it is shown and may quote."""

import ast

import pytest

from tests.helpers import Repo, change
from vibebot.assistant.drafting.drafted_tests import cases
from vibebot.assistant.drafting.excerpt import in_context
from vibebot.assistant.drafting.quote import answer_text, misquote
from vibebot.assistant.drafting.tools import MAX_MATCHES, Tools
from vibebot.repair.llm.region import Unusable
from vibebot.scan.index.listings import listings
from vibebot.workspace import Options, open_disk

CART = '''\
from functools import cache

RATE = 2
UNUSED = 3


@cache
def fee(amount):
    """Says that it is free."""
    # So does this.
    return amount * RATE


class Cart:
    def __init__(self):
        self.items = []

    def total(self):
        return fee(len(self.items))

    def size(self):
        return 1


class Till:
    def size(self):
        return 2


if __name__ == "__main__":
    print(fee(1))
'''
FILES = {"cart.py": CART, "many.py": "word = 1\n" * 50, "blob.py": b"\0\0"}


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    repo = Repo.init(tmp_path_factory.mktemp("cart")).write(FILES)
    with open_disk(Options(mode="scan-only", cwd=repo.path)) as opened:
        yield opened


@pytest.fixture
def tools(workspace):
    return Tools(workspace, "the task", lambda path: True)


def listing(name, text=CART):
    found = listings(change({}, {"cart.py": text}).head, "cart.py")
    return next(each for each in found if each.name == name)


PATCHES = {
    "a bare method finds its class": (
        "def total(self):\n    return 0",
        ("return fee(len(self.items))", "return 0"),
    ),
    "a new method joins the last class": (
        "def open(self):\n    return True",
        ("return 2\n", "return 2\n\n    def open(self):\n        return True\n"),
    ),
    "a decorator that is left out stays": (
        "def fee(amount):\n  return 0",
        (CART[CART.index('"""Says') : CART.index("\n\n\nclass Cart")], "return 0"),
    ),
    "a new function goes above the main guard": (
        "def tip():\n\treturn 1",
        ("if __name__", "def tip():\n    return 1\n\n\nif __name__"),
    ),
    "a class replaces its namesake": (
        "class Till:\n    count = 0",
        ("    def size(self):\n        return 2", "    count = 0"),
    ),
}


@pytest.mark.parametrize(("code", "edit"), PATCHES.values(), ids=PATCHES)
def test_a_patch_changes_only_the_definition_that_it_gives(tools, code, edit):
    tools.patch("cart.py", code)
    assert tools.files == {"cart.py": CART.replace(*edit).encode()}


def test_a_later_action_sees_the_patch_and_the_disk_does_not(tools, workspace):
    tools.patch("new.py", "def root(x):\n    return math.sqrt(x)")
    assert tools.files["new.py"].startswith(b"import math\n")
    assert "math.sqrt(x)" in tools.locate("", "root")
    assert not (workspace.checkout / "new.py").exists()


@pytest.mark.parametrize(
    ("action", "path", "text", "reason"),
    [
        ("patch", "cart.py", "def size(self):\n    return 3", "several classes have a size"),
        ("patch", "cart.py", "print(1)", "whole functions or classes"),
        ("patch", "notes.txt", "def f(): ...", "may not change"),
        ("patch", "blob.py", "def f(): ...", "blob.py is binary"),
        ("locate", "", "nowhere", "nothing is named nowhere"),
        ("grep", "", " ", "needs a text"),
        ("read", "../cart.py", "", "not a Python file of this project"),
    ],
)
def test_a_refused_action_changes_nothing(tools, action, path, text, reason):
    with pytest.raises(Unusable, match=reason):
        getattr(tools, action)(path, text)
    assert tools.files == {}


def test_grep_is_literal_and_bounded(tools):
    assert tools.grep("", "amount * RATE") == "cart.py:11:     return amount * RATE"
    assert tools.grep("", "a.*t") == "No line has that text."
    lines = tools.grep("", "word").splitlines()
    assert (len(lines), lines[-1]) == (MAX_MATCHES + 1, "and more")


def test_a_method_is_shown_with_what_it_uses_and_no_more():
    shown = in_context(listing("Cart.total"), "")
    assert all(part in shown for part in ("def fee", "class Cart:", "self.items = []"))
    assert not any(part in shown for part in ("UNUSED", "def size", "Till"))


def test_a_long_helper_is_shown_as_its_signature():
    text = "def helper(x):\n" + "    x += 1\n" * 20 + "def main():\n    return helper(1)\n"
    assert "def helper(x): ...\ndef main():" in in_context(listing("main", text), "")


def test_an_answer_quotes_code_and_no_docstring_or_comment():
    assert answer_text([listing("fee")], "is it free?").splitlines() == [
        "cart.py:8: def fee(amount):",
        "cart.py:11:     return amount * RATE",
    ]


@pytest.mark.parametrize(
    ("said", "wrong"),
    [
        ("It gives `amount*RATE`, by `fee()`.", ""),
        ("It is `None`, an `int` or `42`.", ""),
        ("With `fee(7)`, as you ask.", ""),
        ("It gives `amount + RATE`.", "amount + RATE"),
        ("So:\n```python\n# made up\nreturn amount * RATE\n```", ""),
        ("So:\n```python\nreturn amount * TAX\n```", "return amount * TAX"),
    ],
)
def test_what_counts_as_a_misquote(said, wrong):
    assert misquote(said, [listing("fee")], "what is fee(7)?") == wrong


@pytest.mark.parametrize(
    ("check", "written"),
    [
        ("assert fee(1) == pytest.approx(2.0)", "self.assertAlmostEqual(result, 2.0)"),
        ("assert fee(1) is not None", "self.assertIsNot(result, None)"),
        ("assert 2 in fee(1)", "self.assertIn(2, result)"),
        ("assert not fee(0)", "self.assertFalse(result)"),
        ("assert 0 < fee(1) < 3", "self.assertTrue(0 < result < 3)"),
        ("result = 2\nassert fee(1) == result", "self.assertEqual(fee(1), result)"),
        (
            "with pytest.raises(TypeError, match='str'):\n    fee(None)",
            "with self.assertRaisesRegex(TypeError, 'str'):",
        ),
    ],
)
def test_a_drafted_check_is_put_in_unittests_style(check, written):
    draft = "def test_fee_works():\n" + "".join(f"    {line}\n" for line in check.split("\n"))
    (case,) = cases(ast.parse(draft), "fee")
    assert written in map(str.strip, case.text(as_method=True).splitlines())
