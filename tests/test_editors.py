import json
import re
import sys
from pathlib import Path

import pytest
import yaml

from tests.helpers import SHOP, TYPO
from vibebot.assistant.editors import jsonc
from vibebot.assistant.editors.settings import merged, settings_for
from vibebot.cli.editors import editors
from vibebot.errors import CannotRun

TASKS, SERVERS = ".vscode/tasks.json", ".vscode/mcp.json"
VSCODE = settings_for("vscode", Path())


def merge(root, path, data):
    (root / path).parent.mkdir(exist_ok=True)
    (root / path).write_bytes(data)
    return merged(root, path, VSCODE[path])


def test_the_written_problem_matcher_reads_a_review(repo):
    repo.commit(SHOP).write({"shop/orders.py": TYPO})
    assert repo.run("editors", "vscode", "--write").returncode == 0
    (task,) = json.loads(repo.read(TASKS))["tasks"]
    pattern = task["problemMatcher"]["pattern"]
    output = repo.run(*task["args"], env=task["options"]["env"]).stdout
    (match,) = re.finditer(pattern["regexp"], output, re.MULTILINE)
    found = [match[pattern[part]] for part in ("file", "line", "column", "severity", "code")]
    assert found == ["shop/orders.py", "3", "12", "error", "undefined-name"]


@pytest.mark.parametrize(
    ("editor", "path"),
    [("cursor", ".cursor/mcp.json"), ("continue", ".continue/mcpServers/vibebot.yaml")],
)
def test_what_is_printed_is_written_and_only_once(repo, editor, path):
    printed = repo.run("editors", editor).stdout
    assert repo.git("status", "--porcelain") == ""
    assert "Added" in repo.run("editors", editor, "--write").stdout
    assert "already" in repo.run("editors", editor, "--write").stdout
    assert yaml.safe_load(repo.read(path)) == yaml.safe_load(printed) != {}


def test_one_file_that_cannot_be_merged_stops_them_all(repo):
    done = repo.write({SERVERS: "{"}).run("editors", "vscode", "--write")
    assert done.returncode == 2 and SERVERS in done.stderr
    assert not (repo.path / TASKS).exists()


@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
@pytest.mark.parametrize(
    ("path", "text"),
    [
        (SERVERS, "// only a comment\n// and no last newline"),
        (SERVERS, "{}\n"),
        (SERVERS, '{"inputs": [{"servers": {}}], "servers": {/* none */}}\n'),
        (SERVERS, '{\n\t"servers": {\n\t\t"a": {"url": "http://h/*,}"} // caf\u00e9 }  \n\t}\n}'),
        (SERVERS, '/* { */ {\n  "servers": {\n    "a": {"b": "\\\\"}, // "vibebot": {}\n  },\n}\n'),
        (TASKS, '{\n    "tasks": [\n        {"label": "a",},\n        // last\n    ]\n}\n'),
        (TASKS, '{"version": "2.0.0", "tasks": [{"label": "a"}]}\n// end'),
    ],
)
def test_a_merge_only_inserts(tmp_path, saved, path, text):
    data = merge(tmp_path, path, saved(text).encode())
    new = data.decode()
    rest = iter(new)
    assert all(character in rest for character in saved(text))
    assert all(comment in new for comment in re.findall(r"// .*", text))
    assert new == saved(new.lstrip("\ufeff").replace("\r\n", "\n"))
    before = {} if jsonc.is_blank(text) else jsonc.load(text)
    after, ours = jsonc.load(new.lstrip("\ufeff")), VSCODE[path]
    if path == TASKS:
        assert after == ours | {"tasks": before["tasks"] + ours["tasks"]}
    else:
        assert after == before | {"servers": before.get("servers", {}) | ours["servers"]}
    assert merge(tmp_path, path, data) is None


def test_an_edited_entry_is_left_alone(tmp_path):
    assert merge(tmp_path, SERVERS, b'{"servers": {"vibebot": {"command": "/bin/v"}}}') is None


@pytest.mark.parametrize(
    ("data", "why"),
    [
        (b'{"tasks": [}', "line 1 column 12"),
        (b'{"tasks": [,]}', "Expecting value"),
        (b'{"tasks": []} /* open', "Extra data"),
        (b"[]", "no JSON object"),
        (b"null", "no JSON object"),
        (b'{"tasks": {}}', '"tasks" is {}'),
        (b'{"version": "0.1.0"}', "0.1.0"),
        (b'{"tasks": [], "tasks": []}', "same key twice"),
        ("{}".encode("utf-16"), "not UTF-8"),
        (b" " * 1_000_001, "larger than"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_merged_safely_is_refused(tmp_path, data, why):
    with pytest.raises(CannotRun, match=re.escape(why)):
        merge(tmp_path, TASKS, data)


def test_a_link_out_of_the_project_is_not_followed(tmp_path):
    (tmp_path / "project").mkdir()
    (tmp_path / "project/.vscode").symlink_to(tmp_path)
    with pytest.raises(CannotRun, match="leads out"):
        merged(tmp_path / "project", TASKS, VSCODE[TASKS])


def test_no_server_is_configured_that_could_not_start(repo, monkeypatch):
    monkeypatch.setitem(sys.modules, "mcp", None)
    monkeypatch.chdir(repo.path)
    with pytest.raises(CannotRun, match=r"\[mcp\]"):
        editors(["vscode", "--write"], standalone_mode=False)
    assert [(repo.path / path).exists() for path in (TASKS, SERVERS)] == [True, False]


def test_continues_file_is_filled_only_if_it_is_empty(tmp_path):
    ((path, settings),) = settings_for("continue", tmp_path).items()
    (tmp_path / path).parent.mkdir(parents=True)
    (tmp_path / path).write_text("\n")
    assert yaml.safe_load(merged(tmp_path, path, settings)) == settings
    (tmp_path / path).write_text("name: ours\n")
    with pytest.raises(CannotRun, match="holds something else"):
        merged(tmp_path, path, settings)
