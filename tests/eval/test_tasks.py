import pytest

from tests.assistant.project import block
from tests.model.server import says, serving
from vibebot.eval.run import evaluate, pick_cases
from vibebot.workspace import Options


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
        "The total, less the percentage.",
    )
    with serving(*map(says, replies)) as server:
        options = Options(model="m", model_url=server.url)
        assert outcomes(options, "write-tests", "add-function", "question") == {
            "write-tests": (True, True),
            "add-function": (True, False),
            "question": (True, True),
        }
