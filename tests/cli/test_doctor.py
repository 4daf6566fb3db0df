"""What `doctor` and `init` say when something is missing, and what `init` then leaves alone."""

import os
import sys
from pathlib import Path

import pytest

from tests.helpers import SHOP, Repo
from vibebot.cli.insertion import append_to_list
from vibebot.errors import CannotRun
from vibebot.settings import user_file

pytestmark = pytest.mark.usefixtures("without_pytest")


def row(done, name):
    (line,) = (line for line in done.stdout.splitlines() if line[8:].startswith(f"{name} "))
    return " ".join(line.split())


def program(file, script):
    file.parent.mkdir(exist_ok=True)
    file.write_text(f"#!/bin/sh\n{script}\n")
    file.chmod(0o755)
    return file


def test_outside_a_repository_the_other_checks_still_run(command):
    done = command("doctor", "--no-model")
    assert done.returncode == 1 and row(done, "git").startswith("failed")
    assert row(done, "settings").startswith("warning") and "is Python 3." in row(done, "python")


def test_a_broken_pyproject_is_a_warning_and_a_wrong_setting_a_failure(command, repo):
    repo.commit(SHOP | {"pyproject.toml": "[tool.vibebot"})
    assert row(command("doctor", cwd=repo.path), "settings").startswith("warning settings pyproj")
    repo.commit({"pyproject.toml": "[tool.vibebot]\nexlude = []"})
    done = command("doctor", cwd=repo.path)
    assert done.returncode == 1 and "did you mean 'exclude'" in row(done, "settings")


@pytest.mark.parametrize(
    ("script", "words"),
    [("exit 1", "does not start as Python 3"), ("echo 3 8 True", "tests need 3.9 or later")],
)
def test_init_installs_nothing_with_an_unfit_python(command, repo, tmp_path, script, words):
    env = {"VIBEBOT_PYTHON": program(tmp_path / "bin/python", script)}
    done = command("init", "--yes", cwd=repo.commit(SHOP).path, env=env)
    assert (done.returncode, words in row(done, "python")) == (2, True)
    assert not (repo.path / ".git/hooks/pre-commit").exists()


def test_a_project_with_no_tests_and_nobody_to_ask_gets_both_hooks(command, repo):
    done = command("init", "--no-model", cwd=repo.commit({"a.py": ""}).path)
    assert done.returncode == 0 and "none was found" in row(done, "tests")
    assert "no more input" in done.stdout and not (repo.path / ".github").exists()
    assert "--no-model" in repo.read(".git/hooks/pre-push")


def test_init_goes_on_past_someone_elses_hook_and_offers_no_second_workflow(command, repo):
    workflow = "steps: [{uses: me/bot/.github/actions/review@abc}]"
    repo.commit({".github/workflows/ci.yaml": workflow, ".git/hooks/pre-commit": "make lint\n"})
    done = command("init", "--no-model", cwd=repo.path)
    assert done.returncode == 2 and "add `vibebot review --staged --quick`" in done.stderr
    assert "Review pull requests" not in done.stdout and "Ready" not in done.stdout
    assert (repo.path / ".git/hooks/pre-push").exists()


def test_a_hook_manager_that_fails_is_named(command, repo, tmp_path):
    folder = program(tmp_path / "bin/pre-commit", "exit 1").parent
    repo.commit({".pre-commit-config.yaml": "repos: []\n"})
    path = {"PATH": f"{folder}{os.pathsep}{os.environ['PATH']}"}
    done = command("init", "--yes", "--no-model", cwd=repo.path, env=path)
    assert done.returncode == 2 and "install --hook-type=pre-commit" in done.stderr


@pytest.mark.parametrize("table", ["repos", "tool.prek.repos"])
def test_a_hook_joins_an_array_of_tables(repo, monkeypatch, table):
    text = f'[[{table}]]\nrepo = "builtin"\nhooks = [{{ id = "check-json" }}]\n'
    monkeypatch.chdir(repo.write({"c.toml": text}).path)
    append_to_list(Path("c.toml"), table.split("."), {"repo": "local"})
    assert repo.read("c.toml") == f'{text}\n[[{table}]]\nrepo = "local"\n'


def test_a_list_that_cannot_be_added_to_is_left_as_it_is(repo, monkeypatch):
    text = "ours: &ours\n- repo: a\nrepos: *ours\n"
    monkeypatch.chdir(repo.write({"c.yaml": text}).path)
    with pytest.raises(CannotRun, match="in its `repos` yourself"):
        append_to_list(Path("c.yaml"), ["repos"], {"repo": "local"})
    assert repo.read("c.yaml") == text


@pytest.mark.skipif(sys.platform != "linux", reason="the folder is Linux's")
def test_the_users_config_is_where_the_manual_says(monkeypatch, tmp_path):
    monkeypatch.delenv("VIBEBOT_CONFIG")
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))
    assert user_file() == tmp_path / ".config/vibebot/config.toml"


@pytest.mark.parametrize(
    ("script", "remedy"),
    [
        ('echo "$@" | tr " " "\\n" | grep -e --path-format', "this git is too old"),
        ("echo 'fatal: detected dubious ownership' >&2; exit 128", "safe.directory"),
    ],
)
def test_a_git_that_cannot_be_used_gets_its_remedy(command, tmp_path, script, remedy):
    folder = Repo.init(tmp_path / "repo").path
    path = f"{program(tmp_path / 'bin/git', script).parent}{os.pathsep}{os.environ['PATH']}"
    assert remedy in command("review", cwd=folder, env={"PATH": path}).stderr
