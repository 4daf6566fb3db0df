import json
import re

import pytest

from tests.helpers import vibebot
from tests.model.server import says, serving

pytestmark = pytest.mark.usefixtures("without_pytest")


def rows(done):
    assert done.returncode == 0, done.stderr
    table = [re.split(r"  +", line) for line in done.stdout.partition("\n\n")[0].splitlines()]
    return {(row[0], row[1]): row[2:6] for row in table[1:]}


def median(body):
    return says(f"```python\ndef median(values):\n    ordered = sorted(values)\n    {body}\n```")


@pytest.mark.slow
def test_search_and_split_need_no_model(tmp_path):
    cases = ("--case=touching-bookings", "--case=first-count", "--case=parser-and-printer")
    assert rows(vibebot("eval", "--no-model", "--runs=1", *cases, cwd=tmp_path)) == {
        ("no model", "bugs: search"): ["2", "1 (50%)", "1 (50%)", "1-1"],
        ("no model", "bugs: whole ladder"): ["2", "1 (50%)", "1 (50%)", "1-1"],
        ("no model", "splits"): ["1", "1 (100%)", "1 (100%)", "1-1"],
    }


@pytest.mark.slow
def test_passing_the_tests_and_being_right_are_told_apart(tmp_path):
    right = median("middle = len(values) // 2\n    return (ordered[middle] + ordered[~middle]) / 2")
    lucky = median("return sum(ordered[1:-1] or ordered) / (len(ordered[1:-1]) or 2)")
    (tmp_path / "bugfix.md").write_text("Another design: $function")
    with serving(says("Sorry."), lucky, right, lucky) as server:
        model = ("--model=scripted", f"--model-url={server.url}", "--skills=.", "--output=results")
        done = vibebot("eval", "--case=even-median", "--runs=2", *model, cwd=tmp_path)
    assert rows(done) == {
        ("scripted", "bugs: bare prompt"): ["2", "1 (50%)", "0 (0%)", "0-0"],
        ("scripted", "bugs: model"): ["2", "2 (100%)", "1 (50%)", "0-1"],
        ("scripted", "bugs: search"): ["2", "0 (0%)", "0 (0%)", "0-0"],
        ("scripted", "bugs: whole ladder"): ["2", "2 (100%)", "1 (50%)", "0-1"],
    }
    assert server.chats()[-1]["messages"][0]["content"].startswith("Another design")
    assert "10, 40, 20" not in str(server.chats()), "a hidden check reached the model"
    assert len([*map(json.loads, (tmp_path / "results").read_text().splitlines())]) == 8


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["--no-model", "--case=even-medain"], "did you mean 'even-median'"),
        (["--no-model", "--suite=baseline"], "need a model"),
        (["--case=even-median"], "ollama pull"),
    ],
)
def test_refusals(tmp_path, args, message):
    with serving(tags=(200, {"models": []})) as server:
        done = vibebot("eval", *args, cwd=tmp_path, env={"OLLAMA_HOST": server.url})
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr
