import json

import pytest

from tests.assistant.project import block
from tests.model.server import says, serving
from vibebot.eval.run import evaluate, pick_cases
from vibebot.workspace import Options

pytestmark = pytest.mark.usefixtures("without_pytest")

TAX = "The total, with a fifth added."


def ships_free(amount):
    function = f"def ships_free(total):\n    return total >= {amount}"
    test = "def test_ships_free():\n    assert ships_free(500)\n    assert not ships_free(1)"
    return block(function), block(test)


@pytest.mark.slow
def test_each_conversation_is_compacted_before_its_last_line_and_checked_apart():
    memory = json.dumps({"facts": ["Something."]})
    replies = (
        *(TAX, memory, "It was calc."),
        *(TAX, "Something.", "It was always multiply."),
        *(TAX, memory, *ships_free(75)),
        *(TAX, "Something.", *ships_free(50)),
    )
    with serving(*map(says, replies)) as server:
        options = Options(model="m", model_url=server.url)
        results = list(evaluate(pick_cases(["chat"], [], with_model=True), options, 1, {}))
    assert {r.case: (r.outcome.reported, r.outcome.right, r.outcome.calls) for r in results} == {
        "old-name-managed": (True, True, 3),
        "old-name-regular": (True, False, 3),
        "threshold-managed": (True, True, 4),
        "threshold-regular": (True, False, 4),
    }
