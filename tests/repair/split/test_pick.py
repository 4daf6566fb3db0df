import pytest

from tests.model.server import model_at, says, serving
from tests.repair.split.projects import PATH, family, project
from vibebot.model.settings import Endpoint
from vibebot.repair.split.block_graph import BlockGraph
from vibebot.repair.split.groups import find_groups
from vibebot.repair.split.pick import ask_model

GROUPS = find_groups(BlockGraph(project({PATH: family("invoice") + family("refund")}), PATH), 1000)
REPLIES = {
    "pick": (says('{"group": 2, "module": "refunds.py"}'), (GROUPS[1], "refunds")),
    "no such group": (says('{"group": 3, "module": "refunds"}'), None),
    "wrong types": (says('{"group": "2", "module": 2}'), None),
    "prose": (says("Done. All tests pass."), None),
    "server fault": ((500, {"error": "out of memory"}), None),
}


@pytest.mark.parametrize(("reply", "expected"), REPLIES.values(), ids=REPLIES)
def test_reply(reply, expected):
    with serving(reply) as server, model_at(Endpoint(server.url, "small")) as model:
        assert ask_model(model, PATH, GROUPS) == expected


def test_base_class_is_not_named_by_the_model(repo):
    kinds = "".join(f"\n\nclass {name}(Field):\n" + "    pass\n" * 4 for name in "ABCD")
    fields = "class Field:\n    def size(self):\n" + "        x = 1\n" * 12 + kinds
    test = "from shop.fields import A\n\n\ndef test_size():\n    A().size()\n"
    repo.commit({"shop/__init__.py": "", "shop/fields.py": fields, "test_fields.py": test})
    with serving(says('{"group": 1, "module": "data_fields"}')) as server:
        asked = ("--model", "small", "--model-url", server.url)
        output = repo.run("do", "split shop/fields.py", *asked).stdout
    assert len(server.chats()) == 1
    assert "shop/fields_base.py" in output
