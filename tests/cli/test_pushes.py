"""Both hooks review exactly what is new to the remote."""

import json
import os
import random
import shlex
import subprocess
import sys
from itertools import count

import pytest
import yaml

from tests.helpers import ROOT, Repo
from vibebot.git.push import pushed
from vibebot.git.repository import open_repository

HOOK = f"{shlex.quote(sys.executable)} -P -m vibebot hook --scan-only --fail-on never"


class History:
    """Each commit adds one broken file, so a review's findings tell which commits it saw."""

    def __init__(self, repo, folder, rng):
        self.repo, self.rng, self._numbers = repo, rng, count()
        self.remote = Repo.init(folder / "remote", "--bare")
        repo.git("remote", "add", "origin", self.remote.path)

    def commit(self):
        for _ in range(self.rng.randint(1, 2)):
            self.repo.commit({f"m{next(self._numbers)}.py": "nowhere\n"})

    def new_branch(self):
        self.repo.git("switch", "--create", f"topic/{next(self._numbers)}")
        self.commit()

    def root_commit(self):
        self.repo.git("switch", "--orphan", f"root-{next(self._numbers)}")
        self.commit()

    def replace_with_root_commit(self):
        branch = self.repo.git("branch", "--show-current").strip()
        self.root_commit()
        self.repo.git("branch", "--move", "--force", branch)

    def amend(self):
        self.repo.stage({f"m{next(self._numbers)}.py": "nowhere\n"})
        self.repo.git("commit", "--amend", "--no-edit")

    def rebase(self):
        self._main_moves_on()
        self.repo.git("rebase", "main")

    def merge(self):
        self._main_moves_on()
        self.commit()
        self.repo.git("merge", "--no-edit", "--allow-unrelated-histories", "main")

    def _main_moves_on(self):
        self.repo.git("switch", "main")
        self.commit()
        self.repo.git("push", "--no-verify", "origin", "main")
        self.repo.git("switch", "-")

    def new_files(self):
        """Those that the remote's own repository has in none of the ancestors of HEAD."""
        theirs = set(self.remote.git("rev-list", "--all").split())
        shared = theirs.intersection(self.repo.git("rev-list", "HEAD").split())
        shared = shared or set(
            self.repo.git("rev-list", "HEAD").split()[1:]
        )  # Only the tip counts.
        old = self.repo.git("show", "--format=", "--name-only", *shared) if shared else ""
        return set(self.repo.git("ls-files").split()) - set(old.split())


@pytest.mark.parametrize("seed", range(2))
def test_pre_commit_and_the_plain_hook_review_the_same_commits(repo, tmp_path, monkeypatch, seed):
    """pre-commit runs the hook that it displaced as well, so one push goes through both."""
    monkeypatch.setenv("PRE_COMMIT_HOME", str(tmp_path / "pre-commit"))
    reports = tmp_path / "plain.json", tmp_path / "pre-commit.json"
    plain, managed = (f"{HOOK} --output {shlex.quote(str(file))}" for file in reports)
    hook = {"id": "vibebot-push", "name": "vibebot", "entry": managed, "language": "system"}
    config = {"repos": [{"repo": "local", "hooks": [hook | {"always_run": True}]}]}
    repo.write({".pre-commit-config.yaml": json.dumps(config), ".git/info/exclude": "*.yaml\n"})
    repo.write({".git/hooks/pre-push": f"#!/bin/sh\nexec {plain} --pre-push\n"})
    (repo.path / ".git/hooks/pre-push").chmod(0o755)
    install = [sys.executable, "-m", "pre_commit", "install", "--hook-type", "pre-push"]
    subprocess.run(install, cwd=repo.path, check=True, capture_output=True)

    rng = random.Random(seed)
    history = History(repo, tmp_path, rng)
    moves = ["commit", "amend", "rebase", "merge", "root_commit", "replace_with_root_commit"]
    rng.shuffle(moves)
    for move in ["commit", "new_branch", *moves]:
        getattr(history, move)()
        expected = history.new_files()
        repo.git("push", "--force", "origin", "HEAD")
        seen = [json.loads(file.read_text()) for file in reports]
        assert seen[0] == seen[1], move
        assert {found["path"] for found in seen[0]["findings"]} == expected, move
        assert seen[0]["head"] == repo.git("rev-parse", "HEAD").strip()


@pytest.fixture
def base_of_push(repo, tmp_path):
    """The base for a first push of `branch`, in a clone that also has the remote `other`."""
    other = Repo.init(tmp_path / "other").commit({"a.py": ""})
    other.git("config", "receive.denyCurrentBranch", "ignore")
    repo.git("remote", "add", "other", other.path)
    repo.git("pull", "other", "main")

    def base(branch):
        with open_repository(repo.path) as repository:
            comparison = pushed(repository, "HEAD", f"refs/heads/{branch}", "0" * 40)
        return comparison and comparison.base

    return base


def test_what_was_fetched_from_another_remote_is_not_ours(repo, base_of_push):
    assert base_of_push("main") is None
    repo.commit({"b.py": ""})
    assert base_of_push("topic") == repo.git("rev-parse", "HEAD~").strip()


def test_a_branch_that_we_pushed_elsewhere_is_still_new_to_this_remote(repo, base_of_push):
    repo.commit({"b.py": ""}).git("push", "other", "HEAD:refs/heads/my/topic")
    assert base_of_push("my/topic") == repo.git("rev-parse", "HEAD~").strip()


@pytest.mark.parametrize("default", ["main", "stable"])
def test_a_draft_is_reviewed_when_it_joins_another_branch(repo, tmp_path, default):
    repo.git("remote", "add", "origin", Repo.init(tmp_path / "origin", "--bare").path)
    tips = {}
    for branch in ("topic", default, "draft"):
        repo.commit({f"{branch}.py": ""}).git("push", "origin", f"HEAD:refs/heads/{branch}")
        tips[branch] = repo.git("rev-parse", "HEAD").strip()
    if default != "main":
        repo.git("remote", "set-head", "origin", default)
    with open_repository(repo.path) as repository:
        for branch in ("topic", default):
            comparison = pushed(repository, "HEAD", f"refs/heads/{branch}", tips[branch])
            assert comparison.base == tips[default]
        assert pushed(repository, "HEAD", "refs/heads/new", "0" * 40) is None


def test_first_push_of_an_old_project_answers_for_its_tip_alone(repo, tmp_path):
    repo.commit({"legacy.py": "nowhere\n"}).commit({"b.py": "x = 1\n"}).commit({"b.py": "y\n"})
    repo.git("remote", "add", "origin", Repo.init(tmp_path / "origin", "--bare").path)
    repo.run("install", "pre-push", "--no-model")
    said = repo.git("push", "origin", "main", check=False)
    assert ("b.py" in said, "legacy.py" in said) == (True, False)
    repo.git("push", "origin", "main~:refs/heads/main")


@pytest.mark.parametrize("merged_results", [False, True])
def test_the_gitlab_recipe_blames_nobody_elses_commit(repo, merged_results):
    recipe = (ROOT / "docs/formats.md").read_text().partition("## GitLab")[2].split("```")[1]
    command = yaml.safe_load(recipe.removeprefix("yaml"))["vibebot"]["script"][-1]
    env = {"CI_MERGE_REQUEST_DIFF_BASE_SHA": repo.commit({}).git("rev-parse", "HEAD").strip()}
    repo.git("switch", "--create", "topic")
    repo.commit({"ours.py": "nowhere\n"})
    if merged_results:
        repo.git("switch", "main")
        tip = repo.commit({"theirs.py": "nowhere\n"}).git("rev-parse", "HEAD").strip()
        env["CI_MERGE_REQUEST_TARGET_BRANCH_SHA"] = tip
        repo.git("merge", "--no-edit", "topic")
    ours = f"{shlex.quote(sys.executable)} -P -m vibebot"
    command = command.replace("/tmp/vibebot/bin/vibebot", ours).replace("no-model", "scan-only")
    subprocess.run(command, shell=True, cwd=repo.path, env=os.environ | env)
    issues = json.loads(repo.read("code-quality.json"))
    assert {issue["location"]["path"] for issue in issues} == {"ours.py"}
