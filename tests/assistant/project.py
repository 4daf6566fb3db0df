"""The evaluation's small project, and a model that says what a test tells it to."""

import json
from dataclasses import replace

from tests.model.server import says, serving
from vibebot.assistant.tasks.do import do
from vibebot.eval.tasks import cases
from vibebot.workspace import Options

PROJECT = dict(next(case for case in cases() if case.name == "rename").base)
ORDERS = PROJECT["src/orders.py"]


def block(code):
    return f"Here it is:\n```python\n{code}\n```"


def action(name, path="", text=""):
    return json.dumps({"action": name, "path": path, "text": text})


def without_model(repo, task, **options):
    return do(task, replace(Options(mode="no-model", cwd=repo.path), **options))


def with_model(repo, task, *replies, **options):
    """The report, and the prompts that were sent."""
    with serving(*map(says, replies)) as server:
        report = do(task, Options(cwd=repo.path, model="m", model_url=server.url, **options))
    return report, [chat["messages"][-1]["content"] for chat in server.chats()]


def touched(report):
    lines = (line for each in report.suggestions for line in each.patch.splitlines())
    return sorted(line[6:].rstrip("\t") for line in lines if line.startswith("+++ b/"))
