"""Whatever goes wrong, a command ends with one line on stderr and the right exit status."""

import os
from pathlib import Path

import pytest

from tests.helpers import SHOP, Repo
from tests.report.reports import finding, report
from vibebot.cli.options import Output
from vibebot.report import types
from vibebot.scan.finding import Skipped


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return Repo.init(tmp_path_factory.mktemp("shop")).commit(SHOP).path


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("reveiw", "No such command"),
        ("review --quik", "See `vibebot review --help`"),
        ("review --staged --all", "Give only one of"),
        ("review HEAD --worktree", "Give only one of"),
        ("review --push-suggestions", "needs --pr N"),
        ("review --output missing/report.json", "the folder of missing/report.json"),
        ("review --record missing/calls.jsonl", "does not exist"),
        ("review --test-timeout 0", "--test-timeout"),
        ("review --endpoint nowhere", "check --model-url and --endpoint"),
        ("review --scope shop/ordres.py", "no file or folder of this project"),
        ("hook --quik", "No such option"),
        ("apply 12345678", "run `vibebot review` first"),
        ("stats missing.jsonl", "missing.jsonl"),
        ("post missing.json", "No such file"),
        ("post shop/orders.py", "the report is not JSON"),
        ("editors emacs", "is not one of"),
        ("install post-commit", "is not one of"),
        ("demo shop", "is not empty"),
    ],
)
def test_a_wrong_call_gets_one_line(command, shop, line, words):
    done = command(*line.split(), cwd=shop)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert done.stderr.startswith("vibebot: ") and words in done.stderr


def test_no_arguments_list_the_commands(command):
    done = command()
    assert done.returncode == 2 and "Start with `vibebot init`" in done.stderr


@pytest.mark.parametrize("line", ["init --yes", "install", "map", "editors cursor"])
def test_a_bare_repository_is_refused_where_files_are_needed(command, tmp_path, line):
    bare = Repo.init(tmp_path / "bare", "--bare").path
    done = command(*line.split(), cwd=bare)
    assert "needs a working tree" in done.stderr
    assert not (bare / "hooks/pre-commit").exists()


@pytest.mark.parametrize(
    ("error", "words"),
    [
        (KeyError("x"), "internal error (KeyError('x')); run again with VIBEBOT_DEBUG=1"),
        (OSError(28, "No space left on device"), "the free disk space"),
    ],
)
def test_an_unexpected_error_shows_no_traceback(command, shop, monkeypatch, error, words):
    def fail(options):
        raise error

    monkeypatch.setattr("vibebot.review.review", fail)
    done = command("review", cwd=shop, env={"VIBEBOT_DEBUG": ""})
    assert (done.returncode, words in done.stderr) == (2, True)


def test_the_debug_variable_lets_the_traceback_through(command, shop, monkeypatch):
    monkeypatch.setattr("vibebot.review.review", lambda options: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        command("review", cwd=shop, env={"VIBEBOT_DEBUG": "1"})


def test_a_broken_user_config_stops_a_review_but_not_a_scan(command, shop):
    Path(os.environ["VIBEBOT_CONFIG"]).write_text("modle = 'x'\n")
    assert "did you mean 'model'" in command("review", "--no-model", cwd=shop).stderr
    assert command("review", "--scan-only", cwd=shop).returncode == 0


PASSED = types.Tests("passed", 2)
GAP = types.Tests("inconclusive", 0, gaps=("network",))
ACCEPTED_GAP = types.Tests("inconclusive", 0)
UNREAD = (Skipped("big.py", "too large"),)


@pytest.mark.parametrize(
    ("severity", "tests", "skipped", "options", "status"),
    [
        ("error", PASSED, (), {}, 1),
        ("warning", PASSED, (), {}, 0),
        ("warning", PASSED, (), {"fail_on": "warning"}, 1),
        ("note", PASSED, (), {"fail_on": "warning"}, 0),
        ("error", GAP, (), {}, 1),
        ("error", GAP, (), {"fail_on": "never"}, 0),
        ("note", GAP, (), {}, 2),
        ("note", GAP, (), {"fail_on_inconclusive": True}, 1),
        ("note", ACCEPTED_GAP, (), {}, 0),
        ("note", ACCEPTED_GAP, (), {"fail_on_inconclusive": True}, 1),
        ("note", PASSED, UNREAD, {}, 0),
        ("note", PASSED, UNREAD, {"fail_on_inconclusive": True}, 1),
    ],
)
def test_the_exit_status(severity, tests, skipped, options, status):
    reviewed = report(finding(severity=severity), tests=tests, skipped=skipped)
    assert Output(**options).status(reviewed) == status
