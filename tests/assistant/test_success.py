"""Ways in which a task could be called done although it is not."""

import pytest

from tests.assistant.project import ORDERS, action, block, touched, with_model, without_model
from vibebot.assistant.drafting.examples import _examples

TYPO = ORDERS.replace("return total - total", "return totl - total")
DONE = action("done")


@pytest.mark.parametrize(
    ("text", "checks"),
    [
        ("add f(x) so that f(2) is 4 and f(x=3) is 'a'.", ["f(2) == 4", "f(x=3) == 'a'"]),
        ("make f([1, 2]) return [2, 1]", ["f([1, 2]) == [2, 1]"]),
        ("`f(1)` should return `0.5`, not 2", ["f(1) == pytest.approx(0.5)"]),
        ("f('') must raise a ValueError", ["with pytest.raises(ValueError): f('')"]),
        ("f(2) returns 5, which is wrong", []),
        ("Change it so that it works. Now f(2) is 5", []),
        ("f(2) should be 2 times larger", []),
        ("f(prices) should be 3", []),
        ("f(os.environ) should be 3", []),
        ("f(1) should be exit()", []),
        ("cart.f(1) should be 3", []),
    ],
)
def test_an_example_is_a_wish_made_of_literals(text, checks):
    assert [check.removeprefix("assert ") for *_, check in _examples(text)] == checks


def test_a_function_that_agrees_with_its_tests_must_also_meet_the_example(shop):
    task = "add a function total_lines(prices) so that total_lines([4, 9]) is 2"
    report, _ = with_model(shop, task, block("def total_lines(prices):\n    return sum(prices)"))
    assert report.task == "not-done"
    assert '"total_lines([4, 9]) is 2" does not hold' in report.notices[-1]


def test_an_edit_must_meet_the_example(shop):
    wrong, right = (f"def calc(x, y):\n    return {how} * y" for how in ("abs(x)", "max(x, 0)"))
    test = action("patch", "tests/test_util.py", "def test_sign():\n    assert calc(-2, 1) >= 0")
    steps = (action("patch", "src/util.py", wrong), test, DONE)
    steps += (action("patch", "src/util.py", right), DONE)
    report, prompts = with_model(shop, "make calc(-2, 3) return 0", *steps)
    assert prompts[1].endswith("Next, patch tests/test_util.py with a new test.")
    assert "does not hold" in prompts[3]
    assert (report.task, len(prompts)) == ("done", 5)
    assert "+        self.assertGreaterEqual(calc(-2, 1), 0)" in report.suggestions[0].patch


def test_a_proven_edit_of_something_else_is_unconfirmed(shop):
    code = action("patch", "src/orders.py", "def subtotal(prices):\n    return abs(sum(prices))")
    test = action("patch", "tests/test_orders.py", "def test_a():\n    assert subtotal([-1]) == 1")
    report, _ = with_model(shop, "make apply_discount round to cents", code, test, DONE)
    assert (report.task, len(report.suggestions)) == ("unconfirmed", 1)


def test_a_fix_of_something_else_is_unconfirmed(shop):
    report = without_model(shop.commit({"src/orders.py": TYPO}), "fix the bug in address_city")
    assert (report.task, touched(report)) == ("unconfirmed", ["src/orders.py"])


def test_a_review_of_a_file_that_cannot_be_read_is_unconfirmed(shop):
    shop.write({"src/util.py": "x = 1\n" * 2_000_000})
    report = without_model(shop, "review src/util.py")
    assert (report.task, report.skipped[0].path) == ("unconfirmed", "src/util.py")


def test_an_answer_from_a_name_alone_is_put_back_with_the_code(shop):
    answer = action("done", text="address_label does.")
    report, prompts = with_model(shop, "how are parcels addressed?", answer)
    assert (report.task, len(prompts)) == ("done", 2)
    assert "address_lines(address)])" in prompts[1]
