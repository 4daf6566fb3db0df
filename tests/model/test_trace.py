import json

import pytest

from tests.helpers import vibebot
from tests.model.server import HELLO, model_at, says, serving
from vibebot.model.client import Message, ModelError
from vibebot.model.settings import Endpoint


def test_calls_are_recorded_and_summed_up(tmp_path, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "open-sesame")
    file = tmp_path / "calls.jsonl"
    with (
        serving(says("it is open-sesame"), says("b"), says("c", "length")) as server,
        model_at(Endpoint(server.url, "small"), file) as model,
    ):
        model.chat([Message("user", "open-sesame \udcff")], purpose="bugfix", max_tokens=9)
        model.verdict("refused: open-sesame")
        model.chat(HELLO, purpose="split", max_tokens=9)
        with pytest.raises(ModelError):
            model.chat(HELLO, purpose="bugfix", max_tokens=9)

    records = [json.loads(line) for line in file.read_text().splitlines()]
    assert [(r["version"], r["outcome"], r["verdict"]) for r in records] == [
        (1, "ok", "refused: [redacted]"),
        (1, "ok", ""),
        (1, "cut-off", ""),
    ]
    assert "sesame" not in file.read_text()
    assert file.stat().st_mode & 0o077 == 0
    rows = [row.split()[:-1] for row in vibebot("stats", file, cwd=tmp_path).stdout.splitlines()]
    assert rows[1:] == [
        ["small", "bugfix", "1", "refused,", "1", "cut-off", "2", "14", "6"],
        ["small", "split", "1", "ok", "1", "7", "3"],
        ["total", "3", "21", "9"],
    ]


@pytest.mark.parametrize("content", [None, b"\xff{", b'{"version": 2}', b'{"version": 1}'])
def test_stats_refuses_another_file(tmp_path, content):
    if content:
        (tmp_path / "calls").write_bytes(content)
    done = vibebot("stats", "calls", cwd=tmp_path)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "internal error" not in done.stderr
