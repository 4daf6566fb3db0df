import json
import re
from pathlib import Path

import pytest

from tests.model.server import model_at, says, serving
from vibebot.assistant.chat.context import MANAGED_LIMIT, Context
from vibebot.assistant.drafting.drafter import after_history
from vibebot.model.settings import Endpoint


def filed(**lists):
    return says(json.dumps(lists))


def fill(context, characters):
    for number in range(characters // 1000):
        context.add(f"task {number}", "x" * 975)


def test_managed_only_appends_until_the_limit_and_then_files_in_one_pass(tmp_path):
    replies = filed(facts=["Tax is 20%."], decisions=["Use pence."]), filed(tasks=["Fixed it."])
    context = Context(tmp_path)
    with serving(*replies) as server, model_at(Endpoint(server.url, "m", context=32768)) as model:
        fill(context, MANAGED_LIMIT)
        before = context.history(model)
        assert model.calls == 0
        fill(context, 1000)
        assert context.history(model) == "Fact: Tax is 20%.\nDecision: Use pence.\n"
        fill(context, MANAGED_LIMIT + 1000)
        assert (
            context.history(model) == "Fact: Tax is 20%.\nTask: Fixed it.\nDecision: Use pence.\n"
        )
        cached = after_history(model, before, "Hello.", 10).content.rpartition("\n\n")[0]
    assert model.calls == 2
    assert server.chats()[0]["messages"][0]["content"].startswith(cached)


def test_regular_keeps_everything_until_near_the_models_limit(tmp_path):
    context = Context(tmp_path, "regular")
    with serving(says("In short.")) as server, model_at(Endpoint(server.url, "m")) as model:
        context.add("review", "y" * 17_000)
        assert context.history(model).count("y") == 17_000
        fill(context, 2000)
        assert context.history(model) == "Summary: In short.\n"


def test_managed_spills_long_output_to_a_file(tmp_path):
    context, output = Context(tmp_path), "first\n" + "FAILED\n" * 1000 + "last"
    context.add("fix", output)
    (kept,) = context.turns
    assert len(kept) < 1500 and "first" in kept and "last" in kept
    assert Path(re.search(r"is in (.*)\]", kept)[1]).read_text() == output


@pytest.mark.parametrize(
    "reply", [says("Sure!"), filed(facts="one"), filed(), says("{", "length"), (500, {})]
)
def test_a_compaction_that_fails_forgets_nothing(tmp_path, reply):
    context = Context(tmp_path, room=1000)
    fill(context, 2000)
    with serving(reply) as server, model_at(Endpoint(server.url, "m")) as model:
        assert context.history(model).count("User: task") == 2
    assert model.calls == 1


def test_the_oldest_history_gives_way_to_the_prompt():
    model, history = model_at(Endpoint("http://127.0.0.1:0", context=512)), "old\n" * 500 + "new"
    message = after_history(model, history, "The $task.", 100)
    assert model.room([message]) >= 100 and "old\nnew" in message.content
    assert after_history(model, history, "p" * 1200, 100).content == "p" * 1200
