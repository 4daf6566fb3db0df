"""The plain git hooks, under real git."""

import subprocess

import pytest

from tests.helpers import ORDERS, SHOP, TYPO, Repo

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
    hooked.commit({PATH: ORDERS.replace(">= 50", "> 50")})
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
