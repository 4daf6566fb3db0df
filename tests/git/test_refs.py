"""What a suggestion's ref holds, and what `apply` does once the files have moved on."""

import pytest

BILLING = "RATE = 1\n\n\ndef calc_total(prices):\n    return sum(prices) * RATE\n"
CALLER = "from billing import calc_total\n\n\ndef due(prices):\n    return calc_total(prices)\n"
BASE = {"billing.py": BILLING, "orders.py": CALLER, "quotes.py": CALLER, "deploy.py": "KEY = ''\n"}
RENAME = {name: BASE[name].replace("calc_", "order_") for name in ("billing.py", "quotes.py")}
PRIVATE = {
    ".env": "KEY=hush",
    "notes.txt": "hush",
    "try.py": "x = 'hush'",
    "deploy.py": "K = 'hush'",
}


@pytest.mark.parametrize("side", ["--staged", "--worktree"])
def test_a_ref_holds_the_rename_and_nothing_else_that_is_uncommitted(repo, side):
    repo.commit(BASE)
    (repo.stage if side == "--staged" else repo.write)(RENAME | PRIVATE)
    (suggestion,) = repo.review(side, "--quick")["suggestions"]
    assert "hush" not in repo.git("log", "--all", "--patch")
    held = repo.git("diff", "--name-only", "HEAD", suggestion["commit"]).split()
    assert held == ["billing.py", "orders.py", "quotes.py"]
    assert repo.run("apply").returncode == 0
    assert "order_total" in repo.read("orders.py") and repo.read(".env") == "KEY=hush"


def test_an_untracked_module_is_left_out_although_the_patched_file_imports_it(repo):
    repo.commit(BASE).write({"local.py": "KEY = 'hush'\n"})
    repo.write({"deploy.py": "import local\n\nKEY = math.floor(len(local.KEY))\n"})
    assert repo.review("--worktree", "--quick")["suggestions"]
    assert "hush" not in repo.git("log", "--all", "--patch")


def test_a_rename_that_was_taken_back_is_not_finished(repo):
    repo.commit(BASE).stage({"billing.py": RENAME["billing.py"].replace("= 1", "= 2")})
    assert repo.review("--quick")["suggestions"]
    repo.stage({"billing.py": BILLING.replace("= 1", "= 2")})
    done = repo.run("apply")
    assert done.returncode == 2 and "would now break orders.py:1" in done.stderr
    assert repo.read("orders.py") == CALLER


def test_pushing_suggestions_runs_the_users_hook(repo, tmp_path):
    repo.git("init", "--bare", tmp_path / "origin.git")
    repo.git("remote", "add", "origin", tmp_path / "origin.git")
    repo.commit(BASE).commit(RENAME)
    repo.write({".git/hooks/pre-push": '#!/bin/sh\necho "no$GIT_INDEX_FILE way"\nexit 1\n'})
    (repo.path / ".git/hooks/pre-push").chmod(0o755)
    report = repo.review("HEAD~1", "--quick", "--push-suggestions", "--pr", 1)
    assert "not pushed: git push failed: no way" in report["notices"][-1]
    assert repo.git("ls-remote", "origin") == ""
