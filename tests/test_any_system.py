"""What must work on Windows and macOS as it does on Linux. CI runs this file on all three."""

import json
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.helpers import ORDERS, SHOP, TYPO, Repo
from vibebot.review import review
from vibebot.runner.sandbox import isolation
from vibebot.workdir import private_workdir
from vibebot.workspace import Options

PATH = "shop/orders.py"
ON_WINDOWS = sys.platform == "win32"


def git(repo, *args):
    return subprocess.run(["git", *args], cwd=repo.path, capture_output=True)


def test_a_killed_runs_folder_is_swept_and_a_live_one_is_kept(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    left = tmp_path / "vibebot-run-killed"
    left.mkdir()
    (left / "object").touch(0o444)
    with private_workdir() as first, private_workdir() as second:
        assert (first.exists(), second.exists(), left.exists()) == (True, True, False)
    assert list(tmp_path.iterdir()) == []


def test_a_rename_is_found_in_an_untouched_file(repo):
    repo.commit(SHOP).stage({PATH: ORDERS.replace("def total", "def order_total")})
    report = repo.review("--scan-only", "--scope", Path("tests", "test_orders.py"))
    assert [(one["rule"], one["path"]) for one in report["findings"]] == [
        ("broken-import", "tests/test_orders.py")
    ]


def test_a_fix_is_applied_and_keeps_the_line_ends(repo):
    def with_crlf(text):
        return text.replace("\n", "\r\n")

    repo.git("config", "core.autocrlf", "true")
    repo.commit(SHOP).stage({PATH: with_crlf(TYPO).encode()})
    report = repo.review("--no-model")
    (suggestion,) = report["suggestions"]
    outcome = report["tests"]["status"], suggestion["proof"]["level"]
    assert outcome == (("inconclusive", "scan") if ON_WINDOWS else ("failed", "fail-to-pass"))
    assert ("Windows" in report["tests"]["reason"]) == ON_WINDOWS
    assert repo.run("apply").returncode == 0
    assert repo.read(PATH) == with_crlf(ORDERS)


def test_where_no_test_may_run_a_rule_still_fixes_and_the_report_says_why(repo, monkeypatch):
    monkeypatch.setattr(isolation, "UNSUPPORTED", "tests are not run on this system")
    report = review(Options(mode="no-model", cwd=repo.commit(SHOP).stage({PATH: TYPO}).path))
    assert [one.proof.level for one in report.suggestions] == ["scan"]
    assert (report.tests.status, report.tests.run) == ("inconclusive", 0)
    assert "not run on this system" in report.tests.reason


@pytest.mark.parametrize("manager", ["plain", "pre-commit"])
def test_the_hooks_stop_a_commit_and_a_push(repo, tmp_path, monkeypatch, manager):
    monkeypatch.setenv("PRE_COMMIT_HOME", str(tmp_path / "pre-commit"))
    entry = shlex.join([sys.executable, "-P", "-m", "vibebot", "hook", "--scan-only"])
    hook = {"id": "x", "name": "x", "entry": entry, "language": "system", "always_run": True}
    config = json.dumps({"repos": [{"repo": "local", "hooks": [hook]}]})
    repo.commit(SHOP | {".pre-commit-config.yaml": config})
    repo.git("remote", "add", "origin", Repo.init(tmp_path / "origin", "--bare").path)
    repo.git("push", "origin", "main")
    stages = ["-t", "pre-commit", "-t", "pre-push"]
    install = ["vibebot", "install"] if manager == "plain" else ["pre_commit", "install", *stages]
    subprocess.run([sys.executable, "-P", "-m", *install], cwd=repo.path, check=True)

    stopped = git(repo.stage({PATH: TYPO}), "commit", "-m", "Edit")
    assert stopped.returncode and b"subtotl" in stopped.stderr
    repo.git("commit", "--no-verify", "-m", "Edit")
    stopped = git(repo, "push", "origin", "main")
    assert stopped.returncode and b"subtotl" in stopped.stdout
