"""Every form of diff, in the states that git can be in."""

import shutil
import sys

import pytest

from tests.helpers import ORDERS, TYPO, Repo, vibebot

EDITED = ORDERS.replace(">= 50", ">= 60")


def errors(repo, *args, env=None):
    findings = repo.review(*args, "--scan-only", env=env)["findings"]
    return sorted(f"{f['path']}:{f['line']}" for f in findings if f["severity"] == "error")


def refusal(done):
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1), done.stderr
    return done.stderr


@pytest.fixture
def shop(repo):
    return repo.commit({"cart.py": ORDERS})


@pytest.fixture
def diverged(shop):
    """On `feature`, which has a typo, while `main` has gained a broken legacy.py."""
    shop.git("branch", "feature")
    shop.commit({"legacy.py": "def export():\n    rows = []\n    return dump(rows)\n"}).git(
        "switch", "feature"
    )
    return shop.commit({"cart.py": TYPO})


@pytest.mark.smoke
def test_partly_staged_file_is_judged_by_what_is_staged(shop):
    assert errors(shop.stage({"cart.py": TYPO}).write({"cart.py": ORDERS})) == ["cart.py:3"]
    assert errors(shop.stage({"cart.py": EDITED}).write({"cart.py": TYPO})) == []


def test_first_commit(repo):
    assert errors(repo.stage({"cart.py": TYPO})) == ["cart.py:3"]


def test_worktree_takes_untracked_files_but_not_ignored_ones_or_environments(shop):
    shop.write({"new.py": TYPO, ".gitignore": "out.py", "out.py": TYPO})
    shop.write({"env/pyvenv.cfg": "", "env/lib/third.py": TYPO})
    Repo.init(shop.path / "nested").write({"other.py": TYPO})
    assert errors(shop, "--worktree") == ["new.py:3"]


def test_worktree_lists_a_huge_untracked_file_as_skipped(shop):
    with (shop.path / "data.bin").open("wb") as file:
        file.truncate(20_000_001)
    (skipped,) = shop.review("--worktree", "--scan-only")["skipped"]
    assert skipped["path"] == "data.bin"


def test_all_reports_old_breaks(shop):
    assert errors(shop.commit({"cart.py": TYPO}).commit({"a.txt": ""}), "--all") == ["cart.py:3"]


@pytest.mark.parametrize(
    ("revisions", "found"),
    [
        ("main", ["cart.py:3"]),
        ("HEAD~1", ["cart.py:3"]),
        ("main...", ["cart.py:3"]),
        ("feature...main", ["legacy.py:3"]),
        ("feature..main", ["legacy.py:3"]),
        ("HEAD", []),
    ],
)
def test_ranges(diverged, revisions, found):
    assert errors(diverged, revisions) == found


def test_merge_counts_only_what_is_new_against_every_parent(diverged):
    diverged.git("merge", "--no-commit", "main")
    assert errors(diverged) == []
    assert errors(diverged.stage({"new.py": TYPO})) == ["new.py:3"]


def test_rebase_stopped_for_an_edit(diverged):
    diverged.git("rebase", "main", "--exec", "false", check=False)
    assert errors(diverged.stage({"new.py": TYPO})) == ["new.py:3"]


def test_unmerged_index_is_refused(shop):
    shop.git("branch", "other")
    shop.commit({"cart.py": EDITED}).git("switch", "other")
    shop.commit({"cart.py": ORDERS.replace(">= 50", ">= 70")}).git("merge", "main", check=False)
    assert "git add" in refusal(shop.run("review"))


@pytest.mark.parametrize(
    "command",
    [
        "update-index --index-version 4",
        "update-index --split-index",
        "sparse-checkout set --sparse-index --cone docs",
        "config diff.external false",
        "config diff.relative true",
        "config grep.fullName false",
        "config color.ui always",
        "config core.autocrlf true",
    ],
)
def test_index_formats_and_settings(shop, command):
    shop.commit({"far/away.py": ORDERS}).stage({"cart.py": TYPO}).git(*command.split())
    assert errors(shop) == ["cart.py:3"]


def test_sha256_repository_gets_a_suggestion_that_applies(tmp_path):
    repo = Repo.init(tmp_path, "--object-format=sha256").commit({"cart.py": ORDERS})
    repo.stage({"cart.py": TYPO}).review("--quick")
    repo.run("apply")
    assert repo.git("show", ":cart.py") == ORDERS


def test_index_named_by_the_environment(shop):
    shop.stage({"cart.py": TYPO})
    shutil.copy(shop.path / ".git/index", shop.path / ".git/next")
    shop.git("reset")
    assert errors(shop, env={"GIT_INDEX_FILE": ".git/next"}) == ["cart.py:3"]


def test_linked_worktree_has_its_own_index_and_its_own_last_review(shop, tmp_path):
    shop.git("worktree", "add", "-b", "other", tmp_path / "linked")
    linked = Repo(tmp_path / "linked").stage({"cart.py": TYPO})
    assert linked.review("--quick")["suggestions"]
    assert shop.review("--quick")["findings"] == []
    linked.run("apply")
    assert linked.read("cart.py") == ORDERS


def test_scan_only_works_in_a_bare_repository_and_writes_nothing(shop, tmp_path):
    shop.commit({"cart.py": TYPO}).git("clone", "--bare", ".", tmp_path / "bare")
    before = sorted((tmp_path / "bare").rglob("*"))
    assert errors(Repo(tmp_path / "bare"), "HEAD~1") == ["cart.py:3"]
    assert sorted((tmp_path / "bare").rglob("*")) == before
    assert "working tree" in refusal(Repo(tmp_path / "bare").run("review"))


@pytest.mark.parametrize("args", [["--scan-only"], ["--dry-run"], ["--worktree", "--dry-run"]])
def test_nothing_is_written_to_the_repository(shop, args):
    shop.stage({"cart.py": TYPO}).write({"new.py": "new = 1"})
    before = {file: file.read_bytes() for file in shop.path.rglob("*") if file.is_file()}
    assert shop.run("review", *args).returncode == 1
    assert {file: file.read_bytes() for file in shop.path.rglob("*") if file.is_file()} == before


def test_partial_clone_whose_origin_is_gone(shop, tmp_path):
    shop.commit({"data.bin": b"x" * 5000, "big.py": "#" * 5000 + "\n"})
    shop.commit({"cart.py": TYPO, "data.bin": None, "more.bin": b"y" * 5000, "big.py": "#" * 5001})
    shop.git("config", "uploadpack.allowFilter", "true")
    shop.git("clone", "--bare", "--filter=blob:limit=1k", shop.path.as_uri(), tmp_path / "part")
    shutil.rmtree(shop.path)
    report = Repo(tmp_path / "part").review("HEAD~1", "--scan-only")
    assert [finding["path"] for finding in report["findings"]] == ["cart.py"]
    assert [skipped["path"] for skipped in report["skipped"]] == ["big.py"]


def test_shallow_clone_says_how_to_deepen_it(diverged, tmp_path):
    uri = diverged.path.as_uri()
    diverged.git("clone", "--depth=1", "--no-single-branch", uri, tmp_path / "ci")
    for revisions in ("HEAD~1", "origin/main"):
        assert "--unshallow" in refusal(Repo(tmp_path / "ci").run("review", revisions))


def test_odd_names_are_reported_and_mended(repo):
    names = ["my cart.py", "caf\u00e9.py", 'say "hi".py', "[id].py", "-cart.py", "tab\there.py"]
    names += ["latin\udce9.py"] * (sys.platform == "linux")
    repo.commit(dict.fromkeys(names, ORDERS)).stage(dict.fromkeys(names, TYPO))
    assert errors(repo) == sorted(f"{name}:3" for name in names)
    repo.review("--quick")
    repo.run("apply")
    assert repo.git("status", "--porcelain") == ""


def test_renamed_and_edited_file_keeps_its_old_break_silent(repo):
    repo.commit({"cart.py": TYPO}).stage({"cart.py": None, "basket.py": f"# Moved.\n{TYPO}"})
    assert errors(repo) == []


def test_scope_is_relative_to_the_current_folder(shop):
    shop.stage({"cart.py": TYPO, "pkg/a.py": TYPO, "pkg/b.py": TYPO})
    assert errors(Repo(shop.path / "pkg"), "--scope", "a.py") == ["pkg/a.py:3"]
    assert errors(Repo(shop.path / "pkg"), "--scope", ".") == ["pkg/a.py:3", "pkg/b.py:3"]
    assert errors(shop, "--scope", shop.path / "cart.py") == ["cart.py:3"]


@pytest.mark.parametrize(
    ("args", "remedy"),
    [
        (["HEAD~1"], "--all"),
        (["nowhere"], "spelling"),
        (["cart.py"], "--scope"),
        (["--scope", "nowhere"], "check the path"),
        (["HEAD", "--staged"], "only one"),
        (["--model-url", "box:1"], "http://HOST:PORT"),
        (["--endpoint", "gpu"], "unknown endpoint"),
        (["--format", "xml"], "--help"),
        (["--output", "no/folder.json"], "does not exist"),
    ],
)
def test_bad_arguments_get_one_line(shop, args, remedy):
    assert remedy in refusal(shop.run("review", *args))


def test_outside_a_repository(tmp_path):
    env = {"GIT_CEILING_DIRECTORIES": str(tmp_path.parent)}
    assert "not in a git repository" in refusal(vibebot("review", cwd=tmp_path, env=env))


def test_without_git(shop):
    assert "install git" in refusal(shop.run("review", env={"PATH": ""}))
