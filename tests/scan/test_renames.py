"""What a removed definition, parameter or module is taken to have become, and a typo to mean."""

import ast

import pytest

from tests.helpers import change
from vibebot.scan.fixes.typos import correction, near_names
from vibebot.scan.index.likeness import renamed_parameter
from vibebot.scan.index.renames import DiffMap
from vibebot.scan.index.symbols import Symbol

SUM = "(prices):\n    return sum(price * 2 for price in prices if price)\n"
EDITED = SUM.replace("2", "3")


@pytest.mark.parametrize(
    ("before", "after", "successors"),
    [
        (f"def total{SUM}", f"def amount{SUM}", "amount"),
        (f"def total{SUM}", f"def order_total{EDITED}", "order_total"),
        (f"def total{SUM}", f"def one{SUM}def two{SUM}", "one two"),
        (f"def total{SUM}", f"async def amount{SUM}", ""),
        (f"def total{SUM}", "def amount(prices): return len(prices)", ""),
        (f"def total{SUM}", f"def total_cents{SUM}", "total_cents"),
        (f"def total{SUM}", f"def total_cents{EDITED}", ""),
        (f"def min_total{SUM}", f"def max_total{EDITED}", ""),
        (f"def total{SUM}", f"def amount{SUM.replace('(prices', '(rate, prices')}", ""),
        (f"def total{SUM}def tax{EDITED}", f"def total_tax{EDITED}", ""),
        ("LIMIT = 5\nSIZE = 5", "MOST = 5\nSIZE = 5", "MOST"),
        ("LIMIT = 5\nSIZE = 1", "SIZE = 1\nRETRIES = 5", ""),
        ("TIMEOUT = 5", "TIMEOUT_SECONDS = 5", "TIMEOUT_SECONDS"),
        ("MIN_SIZE = 5", "MAX_SIZE = 5", ""),
    ],
)
def test_the_successors_of_the_first_definition(before, after, successors):
    first = ast.parse(before).body[0]
    old = Symbol("a.py", getattr(first, "name", None) or first.targets[0].id)
    found = DiffMap(change({"a.py": before}, {"a.py": after})).successors(old)
    assert [new.name for new in found] == successors.split()


def test_a_method_follows_its_class_to_another_file():
    before = {"a.py": f"class Cart:\n  def size(self): return 1\n  def total{SUM}", "b.py": ""}
    after = {"a.py": "", "b.py": before["a.py"].replace("total", "amount")}
    diff = DiffMap(change(before, after))
    old, new = Symbol("a.py", "Cart.total"), Symbol("b.py", "Cart.amount")
    assert diff.successors(old) == [new]
    assert diff.predecessor(new) == old


def test_a_package_goes_where_its_modules_went():
    before = {"old/__init__.py": "", "old/tax.py": f"def total{SUM}"}
    after = {path.replace("old", "new"): text for path, text in before.items()}
    diff = DiffMap(change(before, after | dict.fromkeys(before)))
    assert diff.modules == {path: [path.replace("old", "new")] for path in before}
    assert diff.lost("old.tax", "main.py") == "old/tax.py"
    assert diff.lost("new.tax", "main.py") is None


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ("(a, size): print(size)", "(a, length): print(length)", ["length"]),
        ("(size): print(size)", "(fast, length): print(length)", ["length"]),
        ("(size=1): ...", "(length=1): ...", ["length"]),
        ("(size=1): ...", "(length=2): ...", []),
        ("(size): print(size)", "(log): log.flush()", []),
        ("(size): print(size)", "(size_kb): print(size_kb)", ["size_kb"]),
        ("(size): print(size)", "(size_kb): print(size_kb * 1024)", []),
        ("(size): print(size)", "(no_size): print(not no_size)", []),
    ],
)
def test_what_the_parameter_size_became(before, after, expected):
    old, new = (ast.parse(f"def f{text}").body[0] for text in (before, after))
    assert renamed_parameter(old, new, "size") == expected


@pytest.mark.parametrize(
    ("wrong", "names", "near"),
    [
        ("totl", "total title", "total"),
        ("ttoal", "total", "total"),
        ("userName", "user_name username2", "user_name"),
        ("_totl", "_total total", "_total"),
        ("recieve_mesage", "receive_message", "receive_message"),
        ("cat", "car cart", "car cart"),
        ("ab", "ac abc", ""),
        ("get_x", "set_x", ""),
        ("row1", "row2", ""),
        ("decode", "encode", ""),
    ],
)
def test_the_names_that_a_typo_may_have_meant(wrong, names, near):
    assert near_names(wrong, names.split()) == near.split()


@pytest.mark.parametrize("pair", ["user users", "entry entries", "load loaded", "read aread"])
def test_another_form_of_a_word_is_only_a_hint(pair):
    one, other = pair.split()
    assert not correction(one, other, ["an edit"]).edits
    assert not correction(f"get_{other}", f"get_{one}", ["an edit"]).edits
    assert correction(one[::-1], one, ["an edit"]).edits
