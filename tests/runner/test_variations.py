"""The inputs that a patch is challenged with."""

import math
from copy import deepcopy
from decimal import Decimal
from enum import Enum
from types import SimpleNamespace

import pytest

from vibebot.runner.worker.variations import variations, varied

Colour = Enum("Colour", "RED GREEN")


def near(value, *constants):
    return [each.value for each in variations({"x": value}, constants) if each.route == ("x",)]


@pytest.mark.parametrize(
    ("value", "some"),
    [
        (True, [False]),
        (5, [6, 4, 0, 10, 1]),
        (-5, [-4, -6, 0]),
        (2.5, [3.5, 0.0]),
        (Decimal("1.50"), [Decimal("2.50"), Decimal(0)]),
        ("Ab", ["", "A", "bA", "aB", " Ab "]),
        (b"ab", [b"", b"abab"]),
        ([1, 2], [[], [1], [2, 1], [1, 2, 1, 2]]),
        ((1,), [(), (1, 1)]),
    ],
)
def test_a_value_is_varied_within_its_type(value, some):
    found = near(value)
    assert all(each in found for each in some)
    assert {type(each) for each in found} == {type(value)}
    assert value not in found


def test_a_number_keeps_its_sign():
    assert min(near(1, -7)) == 0 == max(near(-1, 7))


def test_the_functions_own_limit_is_tried_with_its_neighbours():
    assert {49, 50, 51} <= set(near(3, 50))


@pytest.mark.parametrize(
    "value",
    [None, math.nan, math.inf, Decimal("NaN"), 2**60, "x" * 5000, Colour.RED, int, math, near],
    ids=lambda value: repr(value)[:12],
)
def test_what_has_no_valid_neighbour_is_left_alone(value):
    assert variations({"x": value}, [1, "a"]) == []


def test_a_dictionary_keeps_its_keys():
    assert {each.route for each in variations({"x": {"n": 1}}, [])} == {("x", "n")}


def test_each_argument_has_a_turn_before_any_has_a_second():
    routes = [each.route for each in variations({"a": 1, "b": "text", "c": True}, [])]
    assert routes[:3] == [("a",), ("b",), ("c",)]


def test_an_object_is_read_without_running_its_code():
    class Lazy:
        def __init__(self):
            self.n = 1

        def __getattribute__(self, name):
            raise AssertionError(name)

    assert {each.route for each in variations({"x": Lazy()}, [])} == {("x", "n")}


def test_a_list_that_holds_itself_has_an_end():
    items = [1]
    items.append(items)
    assert max(len(each.route) for each in variations({"x": items}, [])) == 3


def test_each_variation_changes_its_own_place_alone():
    arguments = {"pair": (1, "a"), "cart": SimpleNamespace(prices=[3]), "rates": {"x": 0.5}}
    found = variations(arguments, [])
    assert {each.route[0] for each in found} == set(arguments)
    for route, value in found:
        changed = varied(deepcopy(arguments), route, value)
        assert [name for name in arguments if changed[name] != arguments[name]] == [route[0]]
