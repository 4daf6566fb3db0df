import json
from collections import Counter

import pytest

from tests.assistant.project import action, block
from tests.model.server import says, serving
from vibebot.assistant.tasks.route import UnknownWording, route
from vibebot.eval.playground import bundled
from vibebot.eval.run import evaluate, pick_cases
from vibebot.eval.tasks import TaskCase
from vibebot.workspace import Options

pytestmark = pytest.mark.usefixtures("without_pytest")


def outcomes(options, *names):
    cases = pick_cases(["tasks"], names, with_model=options.mode == "full")
    results = evaluate(cases, options, 1, {})
    return {each.case: (each.outcome.reported, each.outcome.right) for each in results}


@pytest.mark.slow
def test_every_task_that_needs_no_model_is_reported_and_right():
    names = ("fix", "review", "rename", "split", "vague")
    assert outcomes(Options(mode="no-model")) == dict.fromkeys(names, (True, True))


@pytest.mark.slow
def test_the_check_is_independent_of_the_report():
    replies = (
        block("def test_tenth():\n    assert apply_discount(200, 10) == 180"),
        block("def total_lines(prices):\n    return sum(prices)"),
        block("def test_total_lines_adds():\n    assert total_lines([2, 3]) == 5"),
        "The total, plus the percentage.",
    )
    with serving(*map(says, replies)) as server:
        options = Options(model="m", model_url=server.url)
        assert outcomes(options, "write-tests", "add-function", "question") == {
            "write-tests": (True, True),
            "add-function": (True, False),
            "question": (True, False),
        }


def test_each_group_has_four_cases_and_those_of_routing_fit_no_pattern():
    assert (
        min(Counter(case.group for case in bundled(TaskCase, "tasks.toml") if case.group).values())
        >= 4
    )
    for case in bundled(TaskCase, "tasks.toml"):
        if case.group == "route":
            with pytest.raises(UnknownWording):
                route(case.task)


def checking(check):
    return f"def test_it_works():\n    {check}"


def edit(module, code, check):
    test = action("patch", f"tests/test_{module}.py", checking(check))
    return action("patch", f"src/{module}.py", f"def {code}"), test, action("done")


def adding(code, check):
    return block(f"def {code}"), block(checking(f"assert {check}"))


def exploring(name):
    return action("locate", text=name), action("done", text=f"It is {name}.")


RIGHT_REPLIES = {
    "tests-of-a-list": [block(checking("assert address_lines('a, b') == ['a', 'b']"))],
    "tests-of-a-label": [block(checking("assert address_label('Jo', 'a') == 'Jo\\na'"))],
    "tests-of-a-product": [block(checking("assert line_total(5, 2) == 10"))],
    "add-with-an-example": adding("cents(euros):\n return round(euros * 100)", "cents(2) == 200"),
    "add-on-text": adding(
        "address_street(address):\n return address.split(',')[0]", "address_street('a,b') == 'a'"
    ),
    "add-with-a-boundary": adding("shipping(total):\n return 5 * (total < 50)", "shipping(9) == 5"),
    "question": ["The total, less the percentage."],
    "question-of-an-error": ["It raises a `ValueError`."],
    "question-of-a-value": ["It returns 0."],
    "question-through-a-helper": ["On a comma."],
    "explore": exploring("apply_discount"),
    "explore-by-meaning": exploring("address_city"),
    "explore-a-reduction": exploring("apply_discount"),
    "explore-a-cut": exploring("address_lines"),
    "edit": edit("util", "calc(x, y):\n return max(x, 0) * y", "assert calc(-1, 2) == 0"),
    "edit-a-text": edit(
        "orders",
        "address_city(address):\n return address_lines(address)[-1].replace('london', 'LONDON')",
        "assert address_city('london') == 'LONDON'",
    ),
    "edit-to-raise": edit(
        "orders",
        "line_total(price, quantity):\n if price < 0:\n  raise ValueError\n"
        " return calc(price, quantity)",
        "with pytest.raises(ValueError):\n        line_total(-1, 1)",
    ),
    "edit-a-signature": edit(
        "orders", "subtotal(prices, fee=0):\n return sum(prices) + fee", "assert subtotal([], 1)"
    ),
    "issue": edit(
        "orders",
        "subtotal(prices):\n return sum(filter(None, prices))",
        "assert subtotal([1, None])",
    ),
    "issue-with-an-example": edit(
        "orders",
        "line_total(price, quantity):\n return calc(price, max(quantity, 0))",
        "assert line_total(1, -1) == 0",
    ),
    "issue-of-a-text": edit(
        "orders",
        "address_lines(address):\n return [p.strip() for p in address.split(',') if p.strip()]",
        "assert address_lines('a,,') == ['a']",
    ),
    "issue-that-asks-too-much": edit(
        "util", "calc(x, y):\n return round(x * y, 2)", "assert calc(0.111, 1) == 0.11"
    ),
    "route-to-rename": [json.dumps({"task": "rename", "old": "calc", "new": "multiply"})],
    "route-to-nothing": ['{"task": "none"}'],
    "route-to-fix": ['{"task": "fix"}'],
    "route-to-review": ['{"task": "review"}'],
}


@pytest.mark.slow
@pytest.mark.parametrize("name", RIGHT_REPLIES)
def test_a_model_that_is_right_passes_the_case(name):
    with serving(*map(says, RIGHT_REPLIES[name])) as server:
        assert outcomes(Options(model="m", model_url=server.url), name) == {name: (True, True)}
    assert len(server.chats()) == len(RIGHT_REPLIES[name])
