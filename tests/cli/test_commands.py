import json
import os
from pathlib import Path

import pytest
from click.testing import CliRunner

from tests.helpers import ORDERS, SHOP, TYPO, Repo, vibebot
from vibebot import cli

pytestmark = pytest.mark.usefixtures("without_pytest")


def test_the_list_of_commands_imports_none_of_them(tmp_path):
    done = vibebot("--help", cwd=tmp_path, env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert cli.COMMANDS["review"] in done.stdout and "\n  hook" not in done.stdout
    assert "vibebot.cli" in done.stderr and "vibebot.workspace" not in done.stderr


@pytest.mark.parametrize(("command", "summary"), cli.COMMANDS.items(), ids=cli.COMMANDS)
def test_help_starts_with_the_listed_summary(command, summary):
    shown = CliRunner().invoke(cli.vibebot, [command, "--help"]).stdout
    assert shown.startswith(f"Usage: vibebot {command}") and f"\n\n  {summary}" in shown


@pytest.mark.parametrize(("threshold", "status"), [("error", 0), ("note", 1), ("never", 0)])
def test_fail_on(repo, threshold, status):
    repo.commit(SHOP).stage({"shop/orders.py": f"{ORDERS}LOG = '/home/ada/shop.log'\n"})
    assert repo.run("review", "--scan-only", "--fail-on", threshold).returncode == status


def test_output_writes_json_while_text_is_shown(repo, tmp_path):
    repo.commit(SHOP).stage({"shop/orders.py": TYPO})
    assert "1 error" in repo.run("review", "--quick", "--output", tmp_path / "report.json").stdout
    assert json.loads((tmp_path / "report.json").read_text())["suggestions"][0]["source"] == "rule"


def test_suggestions_are_pushed_to_their_own_branch(repo, tmp_path):
    repo.commit(SHOP).commit({"shop/orders.py": TYPO})
    args = ("HEAD~1", "--quick", "--push-suggestions", "--pr", "7")
    assert "not pushed" in repo.review(*args)["notices"][0]
    origin = Repo.init(tmp_path / "origin", "--bare")
    repo.git("remote", "add", "origin", origin.path)
    report = repo.review(*args)
    pushed = origin.git("for-each-ref", "--format=%(refname:short) %(objectname)")
    assert pushed == f"{report['branch']} {report['suggestions'][0]['commit']}\n"
    assert report["branch"] == "vibebot/pr-7"


def test_doctor_warns_of_a_missing_model_and_fails_on_a_missing_interpreter(repo):
    done = repo.commit(SHOP).run("doctor")
    assert done.returncode == 0 and "warning model" in done.stdout and "ok      git" in done.stdout
    done = repo.run("doctor", env={"VIBEBOT_PYTHON": "no-such-python"})
    assert done.returncode == 1 and "failed  python" in done.stdout


@pytest.mark.slow
def test_demo_keeps_a_repository_whose_suggestions_apply(tmp_path):
    assert vibebot("demo", "shop", cwd=tmp_path).stdout.count("Proof (fail-to-pass)") == 2
    shop = Repo(tmp_path / "shop")
    shop.run("apply")
    assert shop.review("--no-model")["tests"]["status"] == "passed"
    assert "not empty" in vibebot("demo", "shop", cwd=tmp_path).stderr


def test_doctor_looks_for_no_model_if_told_so(repo):
    assert "ok      model    turned off" in repo.commit(SHOP).run("doctor", "--no-model").stdout
    Path(os.environ["VIBEBOT_CONFIG"]).write_text("no-model = true\n")
    assert "ok      model    turned off" in repo.run("doctor").stdout


def test_a_review_of_nothing_points_to_edits_that_are_not_staged(command, repo):
    assert command("review", "--scan-only", cwd=repo.commit(SHOP).path).stderr == ""
    repo.write({"shop/orders.py": TYPO})
    done = command("review", "--scan-only", cwd=repo.path)
    assert (done.returncode, "add --worktree" in done.stderr) == (0, True)
    assert command("review", "--scan-only", "--staged", cwd=repo.path).stderr == ""


def test_a_staged_move_is_not_called_unstaged(command, repo):
    repo.commit({"notes.txt": "Some words.\n"}).git("mv", "notes.txt", "words.txt")
    assert command("review", "--scan-only", cwd=repo.path).stderr == ""


def test_stats_of_an_empty_record(command, tmp_path):
    (tmp_path / "calls.jsonl").touch()
    assert command("stats", "calls.jsonl").stdout == "No call to a model was recorded.\n"
