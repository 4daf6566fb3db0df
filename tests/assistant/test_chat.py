"""`vibebot chat`: in a terminal, piped, and what becomes of the user's files."""

import os
import shlex
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from tests.assistant.project import ORDERS, PROJECT, block
from tests.model.server import says, serving
from tests.terminal import terminal
from vibebot.assistant.chat.context import Context
from vibebot.assistant.chat.conversation import Conversation
from vibebot.assistant.tasks.do import do
from vibebot.errors import CannotRun
from vibebot.workspace import Options

TYPO = ORDERS.replace("return total - total", "return totl - total")
TEST = block("def test_tenth():\n    assert apply_discount(200, 10) == 180")
CHAT = [sys.executable, "-P", "-m", "vibebot", "chat"]
PROMPT = "vibebot>"


def piped(repo, data, *args):
    done = subprocess.run([*CHAT, *args], cwd=repo.path, input=data, capture_output=True)
    assert done.returncode == 0 and b"Traceback" not in done.stderr, done.stderr
    return done.stdout.decode(), done.stderr.decode()


@pytest.fixture
def say(shop, tmp_path_factory):
    """Say lines in one conversation, and get what it shows."""
    shown, options = [], Options(mode="no-model", cwd=shop.path)
    chat = Conversation(options, Context(tmp_path_factory.mktemp("spill")), do, shown.append)

    def say(*lines):
        shown.clear()
        for line in lines:
            chat.say(line)
        return "\n".join(shown)

    return say


def test_review_fix_follow_up_undo_and_apply_in_a_terminal(shop, tmp_path):
    shop.commit({"src/orders.py": TYPO})
    record = tmp_path / "calls.jsonl"
    with serving(says(TEST)) as server:
        options = ["--model=m", f"--model-url={server.url}", f"--record={record}"]
        with terminal([*CHAT, *options], shop.path) as screen:
            screen.expect(PROMPT)
            screen.type("review src/orders.py\r", "undefined-name", PROMPT)
            screen.type("fix it\r", "Taken as: fix src/orders.py", "run: /apply", PROMPT)
            # The test passes only on top of the fix, which is in no file yet.
            screen.type("now write tests for it\r", "for `apply_discount`", "1 new test", PROMPT)
            assert shop.git("status", "--porcelain") == ""
            screen.type("/undo\r", "Dropped", "Add 1 test", PROMPT)
            screen.type("/applx\x7fy\r", "Applied", PROMPT)
            screen.type("half a line\x03", "half a line", PROMPT)
            screen.type("/dif\t", "f")
            screen.type("\r", "No suggestion is waiting", PROMPT)
            screen.type("\x1b[A\x1b[A", "apply")
            screen.type("\r", "Nothing to apply", PROMPT)
            screen.type("\x04")
            assert screen.wait() == 0
    assert shop.git("status", "--porcelain") == " M src/orders.py\n"
    assert shop.read("src/orders.py") == ORDERS
    assert "User: fix src/orders.py" in server.chats()[0]["messages"][0]["content"]
    assert "write-tests  1 accepted" in shop.run("stats", record).stdout


def test_ctrl_c_ends_the_task_and_not_the_conversation(shop):
    asked, released = threading.Event(), threading.Event()
    with serving(lambda _: (asked.set(), released.wait(60))) as server:
        with terminal([*CHAT, "--model=m", f"--model-url={server.url}"], shop.path) as screen:
            screen.expect(PROMPT)
            screen.type("what does calc return?\r")
            assert asked.wait(60)
            screen.type("\x03", "Interrupted", PROMPT)
            screen.type("where is calc defined?\r", "src/util.py:1:", PROMPT)
            screen.type("/quit\r")
            assert screen.wait() == 0
        released.set()


def test_the_prompt_stays_on_the_terminal_when_the_reports_go_to_a_file(shop, tmp_path):
    log = tmp_path / "log.txt"
    with terminal(["sh", "-c", f"{shlex.join(CHAT)} > {log}"], shop.path) as screen:
        screen.expect(PROMPT)
        screen.type("/diff\r/quit\r")
        assert screen.wait() == 0
    assert log.read_text().splitlines()[1:] == ["No suggestion is waiting."]


def test_piped_lines_mend_a_file_with_no_model(shop):
    shop.commit({"src/orders.py": TYPO})
    lines = (
        b"\xef\xbb\xbffix the NameError in src/orders.py\r\n\r\n/nope \xff\r\n/apply\r\n/quit\r\n"
    )
    _, errors = piped(shop, lines + b"/undo\r\n", "--no-model")
    assert shop.read("src/orders.py") == ORDERS
    assert "/nope is no command" in errors


def test_what_waits_at_the_end_is_left_whole_for_vibebot_apply(shop):
    lines = b"rename calc to times\nrename it to product\nrename subtotal to cost\n/undo\n/clear"
    assert "To take 2 suggestions, run: vibebot apply" in piped(shop, lines, "--no-model")[0]
    shop.run("apply")
    assert shop.read("src/orders.py") == ORDERS.replace("calc", "product")


def test_edits_between_turns_are_seen_and_outlive_apply_and_undo(shop, say):
    say("rename calc to multiply")
    first = ORDERS.replace("def subtotal", "def gross")  # within the context of the patch
    shop.write({"src/orders.py": first})
    assert "src/orders.py:4:" in say("where is gross defined?")
    assert "src/util.py:1:" in say("where is multiply defined?", "/apply")
    assert shop.read("src/orders.py") == first.replace("calc", "multiply")
    shop.write({"src/orders.py": shop.read("src/orders.py") + "LATER = 1\n"})
    assert "Taken out of src/orders.py" in say("/undo")
    assert shop.read("src/orders.py") == first + "LATER = 1\n"
    assert shop.read("src/util.py") == PROJECT["src/util.py"]
    assert "+def multiply" in say("/diff")
    assert "Nothing to undo" in say("/undo", "/undo")
    assert "Nothing to apply" in shop.run("apply").stdout


def test_undo_removes_a_new_file_only_if_the_user_has_not_edited_it(shop, say):
    say("split src/orders.py", "/apply")
    (new,) = shop.git("ls-files", "--others").split()
    moved, left = shop.read(new), shop.read("src/orders.py")
    shop.write({new: moved + "MINE = 1\n"})
    with pytest.raises(CannotRun, match=f"lose your edits to {new}"):
        say("/undo")
    assert (shop.read(new), shop.read("src/orders.py")) == (moved + "MINE = 1\n", left)
    shop.write({new: moved})
    say("/undo")
    assert shop.git("status", "--porcelain") == ""


def test_undo_leaves_no_empty_folder(shop, say):
    before = {*shop.path.glob("[!.]*/**")}
    say("new package billing", "/apply")
    assert {*shop.path.glob("[!.]*/**")} > before
    say("/undo")
    assert {*shop.path.glob("[!.]*/**")} == before


def test_a_clash_changes_nothing_and_a_fix_of_the_users_own_is_never_undone(shop, say):
    shop.commit({"src/orders.py": TYPO})
    say("fix src/orders.py")
    shop.write({"src/orders.py": (mine := TYPO.replace("totl - total", "total + -total"))})
    for line in ("/apply", "review src/util.py"):
        with pytest.raises(CannotRun, match="your edits clash"):
            say(line)
    assert shop.read("src/orders.py") == mine
    shop.write({"src/orders.py": ORDERS})
    assert say("/apply", "/undo").count("Nothing to") == 2
    assert shop.read("src/orders.py") == ORDERS


def test_a_command_file_is_a_task_and_stays_in_its_folder(shop, say):
    commands = {
        "find.md": b"\xef\xbb\xbfwhere is\r\n$ARGUMENTS defined?\r\n",
        "uses.md": "who calls",
    }
    shop.write({f".vibebot/commands/{name}": text for name, text in commands.items()})
    shop.write({".vibebot/outside.md": "where is calc defined?"})
    (shop.path / ".vibebot/commands/link.md").symlink_to("../outside.md")
    assert "src/util.py:1:" in say("/find calc")
    assert "Lines that mention calc" in say("/uses calc")
    assert "/find" in say("/help")
    for word in ("/../outside", "/link", f"/{shop.path}/.vibebot/outside", "/"):
        with pytest.raises(CannotRun, match="is no command"):
            say(word)


def test_models_modes_and_memory(shop, say):
    listed = (200, {"models": [{"name": "small"}, {"name": "large"}]})
    with serving(says("The product."), says("In short."), tags=listed) as server:
        Path(os.environ["VIBEBOT_CONFIG"]).write_text(f'model-url = "{server.url}"\n')
        with pytest.raises(CannotRun, match="/mode full turns it on"):
            say("/models")
        assert not server.requests
        assert say("/mode full", "/models").endswith("small\nlarge")
        assert f"large at {server.url}" in say("/model large")
        assert "The product." in say("/memory We count in pence.", "what does calc return?")
        assert "Context: regular" in say("/mode regular")
        assert say("/compact") == say("/memory") == "Summary: In short."
    assert [chat["model"] for chat in server.chats()] == ["large", "large"]
    assert "We count in pence." in server.chats()[0]["messages"][0]["content"]
    assert "Nothing yet" in say("/clear", "/memory")
    assert "rename OLD to NEW" in say("/tools")
    with pytest.raises(CannotRun, match="did you mean 'managed'"):
        say("/mode manage")
    with pytest.raises(CannotRun, match="no model server answers"):
        say("/models")
