"""Suggestion commits, from the review that stores them to the command that applies them."""

import random
import signal
import subprocess
import sys

import pytest

from tests.helpers import ORDERS, SHOP, TYPO, Repo
from vibebot.apply import apply_suggestions
from vibebot.errors import CannotRun
from vibebot.git.repository import open_repository
from vibebot.git.suggestions import KEPT_REVIEWS, Stack
from vibebot.git.target import STAGED, resolve, staged_paths

CALLER = "from cart import total\n\ntotal([], 0)\n"


def suggest(repo, *patches):
    """Store patches for the staged change, as a review would; return their ids."""
    with open_repository(repo.path) as repository:
        stack = Stack(repository, resolve(repository, STAGED), staged_paths(repository))
        steps = [stack.add(files) for files in patches]
        ids = tuple(step.id for step in steps)
        for step in steps:
            stack.commit(step, "Mend it", "scan", ids)
        stack.save()
    return ids


def state(repo):
    files = {
        p: p.read_bytes() for p in repo.path.rglob("*") if ".git" not in p.parts and p.is_file()
    }
    return files, repo.git("ls-files", "--stage")


@pytest.fixture
def reviewed(repo):
    suggest(repo.commit({"cart.py": ORDERS}).stage({"cart.py": TYPO}), {"cart.py": ORDERS.encode()})
    return repo


def test_commit_carries_its_proof_and_sits_on_the_reviewed_one(repo):
    repo.commit(SHOP).commit({"shop/orders.py": TYPO})
    (suggestion,) = repo.review("HEAD~1", "--no-model")["suggestions"]
    assert repo.git("rev-parse", f"{suggestion['commit']}^") == repo.git("rev-parse", "HEAD")
    assert "Vibebot-Proof: fail-to-pass" in repo.git("log", "-1", suggestion["commit"])
    assert repo.git("fsck", "--no-dangling", "--strict") == ""
    assert "not staged" in repo.run("apply").stdout
    assert repo.read("shop/orders.py") == ORDERS


@pytest.mark.smoke
def test_unstaged_work_is_kept(reviewed):
    reviewed.write({"cart.py": TYPO + "# unstaged\n"})
    apply_suggestions(reviewed.path)
    assert reviewed.git("show", ":cart.py") == ORDERS
    assert reviewed.read("cart.py") == ORDERS + "# unstaged\n"


def test_index_alone_is_mended_when_the_file_already_is(reviewed):
    apply_suggestions(reviewed.write({"cart.py": ORDERS}).path)
    assert reviewed.git("status", "--porcelain") == ""


def test_second_apply_changes_nothing(reviewed):
    apply_suggestions(reviewed.path)
    assert "already" in apply_suggestions(reviewed.path)[0]


def test_code_that_moved_on_is_left_alone(reviewed):
    before = state(reviewed.write({"cart.py": TYPO.replace("subtotl +", "1 + subtotl +")}))
    done = reviewed.run("apply")
    assert (done.returncode, state(reviewed)) == (2, before)
    assert "no longer fits" in done.stderr


def test_locked_index_leaves_the_files_alone(reviewed):
    (reviewed.path / ".git/index.lock").touch()
    before = state(reviewed)
    assert (reviewed.run("apply").returncode, state(reviewed)) == (2, before)


def test_file_replaced_by_a_link_is_not_followed(reviewed, tmp_path):
    (reviewed.path / "cart.py").rename(tmp_path / "outside.py")
    (reviewed.path / "cart.py").symlink_to(tmp_path / "outside.py")
    assert reviewed.run("apply").returncode == 2
    assert (tmp_path / "outside.py").read_text() == TYPO


@pytest.fixture
def renamed(repo):
    repo.commit({"cart.py": ORDERS, "use.py": CALLER})
    repo.stage({"cart.py": ORDERS.replace("def total", "def gross")})
    suggest(repo, {"use.py": CALLER.replace("total", "gross").encode()})
    return repo


def test_fix_of_a_caller_is_staged_only_with_its_cause(renamed):
    renamed.git("reset")
    apply_suggestions(renamed.path)
    assert renamed.git("status", "--porcelain") == " M cart.py\n M use.py\n"


def test_fix_of_a_caller_is_refused_once_its_cause_is_undone(renamed):
    renamed.git("reset", "--hard")
    with pytest.raises(CannotRun, match="no longer in the files"):
        apply_suggestions(renamed.path)


def test_one_of_several(repo):
    repo.commit({"a.py": ORDERS, "b.py": ORDERS}).stage({"a.py": TYPO, "b.py": TYPO})
    first, second = suggest(repo, {"a.py": ORDERS.encode()}, {"b.py": ORDERS.encode()})
    assert first in apply_suggestions(repo.path, second)[-1]
    assert (repo.read("a.py"), repo.read("b.py")) == (TYPO, ORDERS)
    apply_suggestions(repo.path)
    assert repo.git("status", "--porcelain") == ""
    with pytest.raises(CannotRun, match=first):
        apply_suggestions(repo.path, "nonsense")


def test_clean_review_replaces_the_last_one_but_keeps_its_ids(reviewed):
    (wanted,) = suggest(reviewed, {"cart.py": ORDERS.encode()})
    reviewed.review("HEAD", "--quick")
    assert "Nothing to apply" in apply_suggestions(reviewed.path)[0]
    apply_suggestions(reviewed.path, wanted)
    assert reviewed.read("cart.py") == ORDERS


def test_old_reviews_are_pruned(reviewed):
    for number in range(KEPT_REVIEWS + 1):
        suggest(reviewed, {"cart.py": b"%d" % number})
    assert len(reviewed.git("for-each-ref", "refs/vibebot/reviews").splitlines()) == KEPT_REVIEWS


def test_format_1_as_stored_by_the_first_release(reviewed):
    base = reviewed.git("rev-parse", "HEAD").strip()
    under = reviewed.git(
        "commit-tree", reviewed.git("write-tree").strip(), "-p", base, "-m", "Staged"
    )
    trailers = "Format: 1", "Id: 0a1b2c3d", "Proof: scan", "Tested: 0a1b2c3d", f"Base: {base}"
    message = "Mend it\n\nProof: none\n\n" + "\n".join(f"Vibebot-{line}" for line in trailers)
    tip = reviewed.git("commit-tree", "HEAD^{tree}", "-p", under.strip(), "-m", message)
    reviewed.git("update-ref", "refs/vibebot/last/main", tip.strip())
    assert apply_suggestions(reviewed.path) == [
        "Applied 0a1b2c3d: Mend it",
        "Changed and staged: cart.py",
    ]


@pytest.mark.parametrize(
    "form",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: f"# coding: latin-1\n# caf\xe9\n{text}".encode("latin-1"),
        lambda text: text.replace("\n", "\r\n", 2).replace("    ", "\t").rstrip().encode(),
    ],
    ids=["bom-crlf", "latin-1", "mixed-ends-tabs"],
)
@pytest.mark.parametrize("autocrlf", ["false", "true", "input"])
def test_encoding_line_ends_and_mode_survive(repo, form, autocrlf):
    if autocrlf != "false" and b"\t" in form(ORDERS):
        pytest.skip("git itself does not keep mixed line ends when it converts them")
    repo.git("config", "core.autocrlf", autocrlf)
    file = repo.write({"cart.py": form(ORDERS)}).path / "cart.py"
    file.chmod(0o755)
    repo.commit({}).stage({"cart.py": form(TYPO)}).review("--quick")
    repo.run("apply")
    assert (file.read_bytes(), file.stat().st_mode & 0o777) == (form(ORDERS), 0o755)
    assert repo.git("diff", "HEAD") == repo.git("diff", "--cached") == ""


@pytest.mark.parametrize("seed", range(30))
@pytest.mark.slow
def test_apply_gives_the_tested_bytes_and_the_users_edits_or_changes_nothing(tmp_path, seed):
    dice = random.Random(seed)
    end = dice.choice([b"\n", b"\r\n"])

    def edits(tag, least):
        return {(dice.choice("ab"), dice.randrange(8)): tag for _ in range(dice.randint(least, 3))}

    def files(*layers):
        tags = {place: tag for layer in layers for place, tag in layer.items()}
        return {
            f"{name}.py": end.join(b"%d\xe9%s" % (n, tags.get((name, n), b"")) for n in range(8))
            for name in "ab"
        }

    change = {("a", 0): b"staged", ("b", 0): b"staged"}
    fix, later = edits(b"fixed", 1), edits(b"unstaged", 0)
    repo = Repo.init(tmp_path).commit(files()).stage(files(change))
    suggest(repo, files(change, fix))
    before = state(repo.write(files(change, later)))
    try:
        apply_suggestions(repo.path)
    except CannotRun:
        assert later and state(repo) == before
        return
    assert not fix.keys() & later.keys()
    assert {p.name: data for p, data in state(repo)[0].items()} == files(change, fix, later)
    assert repo.git("write-tree") == repo.git("rev-parse", "refs/vibebot/last/main^{tree}")


# Signals its own process group just before the Nth step that writes: a file, a rename or a git.
INTERRUPTED = """
import os, sys
from vibebot.cli import main
number, left = map(int, sys.argv[1:])
def hook(event, args):
    global left
    writes = event == "open" and "draft" in str(args[0])
    stages = event == "subprocess.Popen" and "update-index" in args[1]
    if writes or stages or event in ("os.rename", "os.chmod"):
        left -= 1
        if left == 0:
            os.killpg(0, number)
sys.addaudithook(hook)
sys.argv[1:] = ["apply"]
main()
"""


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGKILL])
def test_signal_at_each_step(repo, number):
    repo.commit({"cart.py": ORDERS, "a/use.py": CALLER}).stage({"cart.py": TYPO})
    suggest(repo, {"cart.py": ORDERS.encode(), "a/use.py": b"mended = True\n"})
    before = state(repo)
    apply_suggestions(repo.path)
    after = state(repo)
    for step in range(1, 10):
        repo.stage({"cart.py": TYPO, "a/use.py": CALLER})
        command = [sys.executable, "-Pc", INTERRUPTED, str(int(number)), str(step)]
        done = subprocess.run(command, cwd=repo.path, start_new_session=True)
        assert done.returncode, f"there is no step {step}"
        assert number == signal.SIGKILL or state(repo) in (before, after)
        apply_suggestions(repo.path)
        assert state(repo) == after
        assert not list(repo.path.glob(".git/vibebot*"))


def test_a_deleted_file_is_not_brought_back(reviewed):
    before = state(reviewed.write({"cart.py": None}))
    with pytest.raises(CannotRun, match="no longer fits"):
        apply_suggestions(reviewed.path)
    assert state(reviewed) == before


def test_a_new_file_does_not_replace_one_that_the_user_has_made_since(repo):
    suggest(repo.commit({"cart.py": ORDERS}).stage({"cart.py": TYPO}), {"tax.py": b"RATE = 1\n"})
    with pytest.raises(CannotRun, match=r"tax\.py has changed"):
        apply_suggestions(repo.write({"tax.py": "MINE = 1\n"}).path)
    assert repo.read("tax.py") == "MINE = 1\n"


def test_a_commit_of_another_format_is_not_applied(reviewed):
    reviewed.git("update-ref", "refs/vibebot/last/main", "HEAD")
    with pytest.raises(CannotRun, match="not a suggestion that this vibebot can read"):
        apply_suggestions(reviewed.path)
