"""The hooks, under real git and real pre-commit."""

import json
import os
import shlex
import shutil
import subprocess
import sys

import pytest

from tests.helpers import ORDERS, SHOP, TYPO, Repo, vibebot
from vibebot.cli.pre_commit import left_out

pytestmark = pytest.mark.usefixtures("without_pytest")

PATH = "shop/orders.py"


def git(repo, *args):
    return subprocess.run(["git", *args], cwd=repo.path, capture_output=True, text=True)


@pytest.fixture
def hooked(repo):
    assert repo.commit(SHOP).run("install").returncode == 0
    return repo


@pytest.mark.parametrize("which", [["--all"], [PATH]])
def test_stopped_commit_of_unstaged_files_is_applied_and_committed(hooked, which):
    hooked.write({PATH: TYPO + "# more\n"})
    assert "vibebot apply" in git(hooked, "commit", "-m", "Edit", *which).stderr
    assert hooked.run("apply").returncode == 0
    assert git(hooked, "commit", "-m", "Edit", *which).returncode == 0
    assert hooked.git("show", f"HEAD:{PATH}") == ORDERS + "# more\n"


@pytest.mark.smoke
def test_push_is_reviewed_with_its_tests(hooked, tmp_path):
    hooked.git("remote", "add", "origin", Repo.init(tmp_path / "origin", "--bare").path)
    assert git(hooked, "push", "origin", "main", "main:spare").returncode == 0
    hooked.stage({PATH: ORDERS.replace(">= 50", "> 50")}).git("commit", "--no-verify", "-m", "Slip")
    for refspec in ("main", "main:new-branch"):
        pushed = git(hooked, "push", "origin", refspec)
        assert pushed.returncode == 1 and "test_ships_free" in pushed.stdout
    assert git(hooked, "push", "origin", ":spare").returncode == 0


def test_someone_elses_hook_is_left_alone(repo):
    theirs = repo.write({".git/hooks/pre-commit": "#!/bin/sh\nmake lint\n"})
    done = repo.run("install")
    assert done.returncode == 2 and "vibebot review --staged --quick" in done.stderr
    assert theirs.read(".git/hooks/pre-commit") == "#!/bin/sh\nmake lint\n"
    assert (repo.path / ".git/hooks/pre-push").exists()


def test_own_hook_is_renewed_unless_it_was_edited(hooked):
    assert hooked.run("install").returncode == 0
    edited = hooked.read(".git/hooks/pre-push").replace("exec ", "make lint\nexec ")
    assert hooked.write({".git/hooks/pre-push": edited}).run("install").returncode == 2
    assert hooked.read(".git/hooks/pre-push") == edited


def test_shared_hooks_folder_is_refused(repo, tmp_path):
    repo.git("config", "core.hooksPath", tmp_path / "shared")
    assert "core.hooksPath" in repo.run("install").stderr
    assert not (tmp_path / "shared").exists()


@pytest.mark.parametrize(
    ("config", "stage", "expected"),
    [
        ("repos: [{hooks: [{id: vibebot}]}]", "pre-commit", ""),
        ("exclude: ^old/\nrepos: [{hooks: [{id: vibebot}]}]", "pre-commit", "old/a old/b"),
        ("repos: [{hooks: [{id: vibebot, exclude: ^old/}]}]", "pre-commit", "old/a old/b"),
        ("repos: [{hooks: [{id: vibebot, exclude: ^old/}, {id: vibebot-push}]}]", "pre-push", ""),
        ("repos: [{hooks: [{id: black, exclude: ^old/}, {id: vibebot}]}]", "pre-commit", ""),
        ("repos: [{hooks: [{id: x, entry: vibebot hook, files: ^new/}]}]", "pre-push", "old/a"),
        (
            "repos: [{hooks: [{id: vibebot, files: w/}, {id: vibebot, files: d/}]}]",
            "pre-commit",
            "",
        ),
        ("[not a configuration", "pre-commit", ""),
    ],
)
def test_the_files_that_pre_commit_keeps_from_the_hook(tmp_path, config, stage, expected):
    (tmp_path / ".pre-commit-config.yaml").write_text(config)
    is_left_out = left_out(tmp_path, stage)
    changed = {"new/a": True, "old/a": True, "old/b": False}
    assert [path for path in changed if is_left_out(path, changed[path])] == expected.split()


def test_under_pre_commit_an_excluded_file_does_not_stop_a_commit(repo, tmp_path, monkeypatch):
    monkeypatch.setenv("PRE_COMMIT_HOME", str(tmp_path / "pre-commit"))
    entry = f"{shlex.quote(sys.executable)} -P -m vibebot hook --scan-only"
    hook = {"id": "x", "name": "x", "entry": entry, "language": "system", "always_run": True}
    config = {"exclude": "^legacy/", "repos": [{"repo": "local", "hooks": [hook]}]}
    repo.commit(SHOP | {".pre-commit-config.yaml": json.dumps(config)})
    subprocess.run([sys.executable, "-m", "pre_commit", "install"], cwd=repo.path, check=True)
    repo.stage({"legacy/old.py": 'print "old"\n', PATH: ORDERS.replace("def total", "def sum_up")})
    stopped = git(repo, "commit", "-m", "Edit").stderr
    assert "tests/test_orders.py" in stopped and "legacy" not in stopped
    assert git(repo.stage({PATH: ORDERS}), "commit", "-m", "Edit").returncode == 0


@pytest.mark.parametrize(("cwd", "root"), [("repo/shop", ".."), (".", "repo")])
def test_git_variables_may_be_relative(repo, tmp_path, cwd, root):
    repo.commit(SHOP).stage({PATH: TYPO})
    env = {"GIT_DIR": f"{root}/.git", "GIT_WORK_TREE": root}
    assert "fail-to-pass" in vibebot("review", "--quick", cwd=tmp_path / cwd, env=env).stdout
    assert vibebot("apply", cwd=tmp_path / cwd, env=env).returncode == 0
    assert repo.read(PATH) == ORDERS


def test_no_model_goes_into_the_push_hook_and_out_again(hooked):
    assert hooked.run("install", "--no-model").returncode == 0
    assert hooked.read(".git/hooks/pre-push").endswith(" --pre-push --no-model\n")
    assert hooked.run("install").returncode == 0
    assert "--no-model" not in hooked.read(".git/hooks/pre-push")


HOOK = {"id": "x", "name": "x", "language": "system", "always_run": True}
PREK = {
    "a glob": (".pre-commit-config.yaml", {"glob": "**/{gen,old}/*.py"}),
    "a nested project": ("back/.pre-commit-config.yaml", "^gen/"),
    "prek.toml": ("prek.toml", "^back/gen/"),
}


@pytest.mark.parametrize(("file", "pattern"), PREK.values(), ids=PREK)
def test_under_prek_an_excluded_file_does_not_stop_a_commit(repo, file, pattern):
    if not shutil.which("prek") and not os.environ.get("CI"):
        pytest.skip("needs prek: run `.ci/tools pytest tests/cli/test_hooks.py`")
    entry = f"{shlex.quote(sys.executable)} -P -m vibebot hook --scan-only"
    hook = HOOK | {"entry": entry, "exclude": pattern}
    text = json.dumps({"repos": [{"repo": "local", "hooks": [hook]}]})
    if file == "prek.toml":
        keys = "".join(f"{key} = {json.dumps(value)}\n" for key, value in hook.items())
        text = f'[[repos]]\nrepo = "local"\n[[repos.hooks]]\n{keys}'
    repo.commit(({".pre-commit-config.yaml": "repos: []"} if "/" in file else {}) | {file: text})
    subprocess.run(["prek", "install", "--quiet"], cwd=repo.path, check=True)
    stopped = git(repo.stage({"back/gen/a.py": "y\n", "back/b.py": "y\n"}), "commit", "-m", "Edit")
    assert (stopped.returncode, "b.py" in stopped.stderr, "a.py" in stopped.stderr) == (1, 1, 0)


@pytest.mark.parametrize(
    ("files", "env", "found"),
    [
        (["staged.py"], {}, "staged.py"),
        (["old.py"], {}, "old.py"),
        (["old.py", "staged.py", "-odd.py"], {}, "-odd.py old.py staged.py"),
        (["old.py"], {"GIT_INDEX_FILE": ".git/index"}, "staged.py"),
        ([], {"PRE_COMMIT_FROM_REF": "HEAD~1", "PRE_COMMIT_TO_REF": "HEAD"}, "last.py"),
    ],
    ids=["staged", "--files", "--all-files", "a commit", "--from-ref"],
)
def test_what_pre_commit_asks_the_hook_to_review(command, repo, files, env, found):
    repo.commit({"old.py": "ghost\n", "-odd.py": "ghost\n"}).commit({"last.py": "ghost\n"})
    repo.stage({"staged.py": "ghost\n"})
    done = command("hook", "--scan-only", "--format=json", *files, cwd=repo.path, env=env)
    assert sorted(each["path"] for each in json.loads(done.stdout)["findings"]) == found.split()


def test_a_nested_project_answers_for_its_own_changes_and_all_that_they_break(tmp_path):
    config = '[[tool.prek.repos]]\nhooks = [{ id = "vibebot", exclude = "^gen/" }]\n'
    (tmp_path / "pyproject.toml").write_text(config)
    is_left_out = left_out(tmp_path, "pre-commit", "back/")
    assert [is_left_out(path, True) for path in ("back/a", "back/gen/a", "front/a")] == [0, 1, 1]
    assert not is_left_out("front/a", False)
