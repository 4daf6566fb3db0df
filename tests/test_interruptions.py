"""Killed, doubled or out of room, a review leaves the user's work as it was."""

import os
import random
import resource
import subprocess
import sys
import time

import pytest

from tests.helpers import ORDERS, SHOP, TYPO

pytestmark = pytest.mark.usefixtures("without_pytest")

COMMAND = [sys.executable, "-P", "-m", "vibebot", "review", "--no-model"]


@pytest.fixture
def temp(tmp_path, monkeypatch):
    (tmp_path / "temp").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "temp"))
    return tmp_path / "temp"


@pytest.fixture
def busy(repo, temp):
    repo.commit(SHOP).write({"shop/orders.py": ORDERS + "# stashed\n"}).git("stash")
    repo.stage({"shop/orders.py": TYPO})
    return repo.write({"shop/orders.py": TYPO + "# unstaged\n", "notes.txt": "untracked"})


def users_work(repo):
    files = {
        p: p.read_bytes() for p in repo.path.rglob("*") if ".git" not in p.parts and p.is_file()
    }
    refs = [ref for ref in repo.git("for-each-ref").splitlines() if "refs/vibebot/" not in ref]
    return (
        files,
        refs,
        *((repo.path / ".git" / n).read_bytes() for n in ("index", "config", "HEAD")),
    )


def start(repo, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(COMMAND, cwd=repo.path, text=True, **pipes, **options)


def test_killed_at_50_points(busy, temp):
    before = users_work(busy)
    began = time.monotonic()
    start(busy).communicate()
    whole = time.monotonic() - began
    dice = random.Random(0)
    for point in range(50):
        with start(busy) as process:
            time.sleep(whole * (point + dice.random()) / 50)
            process.kill()
        assert users_work(busy) == before
        busy.git("fsck", "--strict")
    assert busy.review("--no-model")["suggestions"]
    assert os.listdir(temp) == []
    assert busy.run("apply").returncode == 0
    assert busy.git("show", ":shop/orders.py") == ORDERS


def test_lock_left_on_our_ref_by_a_killed_git_is_cleared(busy):
    lock = busy.path / ".git/refs/vibebot/last/main.lock"
    lock.parent.mkdir(parents=True)
    lock.touch()
    os.utime(lock, (0, 0))
    assert busy.review("--quick")["suggestions"]


def test_three_at_once(busy, temp):
    before = users_work(busy)
    for process in [start(busy) for _ in range(3)]:
        output, _ = process.communicate()
        assert (process.returncode, "vibebot apply" in output) == (1, True)
    assert (users_work(busy), os.listdir(temp)) == (before, [])
    busy.git("fsck", "--strict")


@pytest.mark.parametrize("room", [0, 100, 2000])
def test_writes_that_fail_for_lack_of_room(busy, temp, room):
    before = users_work(busy)
    process = start(
        busy, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))
    )
    _, errors = process.communicate()
    assert process.returncode in (1, 2)
    assert "Traceback" not in errors and "internal error" not in errors
    assert (users_work(busy), os.listdir(temp)) == (before, [])
    busy.git("fsck", "--strict")
