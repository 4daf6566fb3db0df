"""Which parts of a diff are taken for accidents, and the least that has to go back."""

import math

import pytest

from tests.helpers import change
from tests.reducer.test_statement_map import function
from vibebot.repair.search.from_base import Base


def base_of(old, new):
    return Base(change({"m.py": function(old)}, {"m.py": function(new)}), [])


def slips(old, new):
    return {undo.applied(function(new)) for undo in base_of(old, new).slips("m.py")}


ACCIDENTS = {
    "a lost statement": ("check(user)\nreturn rows", "return rows"),
    "a lost call": ("return rows.copy()", "return rows"),
    "one wrong sign": ("return rows + user", "return rows - user"),
    "swapped arguments": ("return g(user, rows)", "return g(rows, user)"),
}
MEANT = {
    "a new clause": ("return rows", "return rows if user else []"),
    "half of a move": ("log(user, 1)\ng()\nh()\nk()", "g()\nh()\nk()\nlog(user, 1)"),
}


@pytest.mark.parametrize(("old", "new"), ACCIDENTS.values(), ids=ACCIDENTS)
def test_an_accident_is_taken_back(old, new):
    assert function(old) in slips(old, new)


@pytest.mark.parametrize(("old", "new"), MEANT.values(), ids=MEANT)
def test_what_was_meant_is_neither_taken_back_nor_done_twice(old, new):
    for text in slips(old, new):
        assert text != function(old)
        assert text.count("log(") <= 1


OLD = "a = 1\nb = g(user, 1)\nc = 1"
NEW = "a = 2\nb = g(rows, 2)\nc = 2\nlog(c)"


def least(needed):
    base = base_of(OLD, NEW)
    texts = base.least(lambda files: needed(files["m.py"].decode()), math.inf)
    return texts, base.feature_in(texts)


def test_all_of_the_diff_stays_that_the_test_can_bear():
    texts, feature = least(lambda text: "g(user" in text)
    assert (texts, feature) == ({"m.py": function(NEW.replace("g(rows", "g(user"))}, "")


def test_a_new_statement_that_has_to_go_is_named_as_the_feature():
    assert least(lambda text: "log" not in text)[1] == "`log(c)` at m.py:5"


def test_nothing_is_taken_back_if_the_old_code_fails_too():
    assert least(lambda _: False) == ({}, "")


@pytest.mark.parametrize(("reading", "count"), [("key", 1), ("g(user)", 0)])
def test_an_assignment_that_moved_away_from_its_reader_is_copied_back(reading, count):
    other = "\n\ndef g(user):\n    key = sorted(user)\n    return len(key)\n"
    old = function("log(1)\nkey = sorted(user)\nlog(2)\nlog(3)\nreturn rows[key]")
    new = function(f"log(1)\nlog(2)\nlog(3)\nreturn rows[{reading}]") + other
    found = list(Base(change({"m.py": old}, {"m.py": new}), []).slips("m.py"))
    assert [undo.applied(new) for undo in found].count(old + other) >= count
    assert any("sorted" in undo.text for undo in found) == bool(count)
