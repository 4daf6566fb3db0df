"""What would land: the merge itself, and a review of it."""

import random
from itertools import count

import pytest

from tests.helpers import ORDERS, SHOP, TYPO
from tests.report.reports import commit
from vibebot.git.merge import Conflict, merge_trees
from vibebot.git.repository import open_repository

PATH = "shop/orders.py"
USER = "from shop.orders import total\n\nSUM = total([], 0)\n"


def diverge(repo, start, base, branch):
    """Leaves the branch checked out."""
    fork = commit(repo, start)
    tip = commit(repo, base)
    repo.git("switch", "--detach", fork)
    return fork, tip, commit(repo, branch)


def test_merges_as_git_does(repo):
    rng, numbers, outcomes = random.Random(0), count(), []
    files = {name: "".join(f"{name} {n}\n" for n in range(12)) for name in ("a.py", "b c.txt")}
    fork = commit(repo, files)

    def side():
        repo.git("switch", "--detach", fork)
        name, other = rng.choice(list(files)), rng.choice(["x.py", "y.py"])
        lines = files[name].splitlines(keepends=True)
        lines[rng.choice([0, 5, 11])] = f"edit {next(numbers)}\n"
        edited = "".join(lines)
        moves = [{name: None, other: text} for text in (files[name], edited)]
        return commit(repo, rng.choice([{name: edited}, {name: None}, {other: edited[:9]}, *moves]))

    with open_repository(repo.path) as repository:
        for _ in range(40):
            ours, theirs = side(), side()
            repo.git("merge", "--no-commit", ours, check=False)
            expected = repo.git("write-tree", check=False).strip()
            repo.git("reset", "--hard")
            try:
                merged = merge_trees(repository, fork, ours, theirs)
            except Conflict:
                merged = ""
            assert merged == expected, repo.git("show", "--stat", ours, theirs)
            outcomes.append(bool(merged))
    assert 5 < sum(outcomes) < 35


def test_what_the_merge_breaks_names_the_commit_that_it_meets(repo):
    renamed = {PATH: ORDERS.replace("def total", "def sum_up"), "broken.py": "nowhere\n"}
    fork, tip, head = diverge(repo, SHOP, renamed, {"user.py": USER})
    report = repo.review("main", "--scan-only")
    (found,) = (each for each in report["findings"] if each["severity"] == "error")
    assert (found["path"], found["line"]) == ("user.py", 1) and tip[:7] in found["message"]
    assert (report["base"], report["head"], report["merged_with"]) == (fork, head, tip)


def test_lines_and_fixes_are_the_branchs_own(repo):
    moved = {PATH: None, "shop/sales.py": f"# Sales\n\n\n{ORDERS}"}
    moved["tests/test_orders.py"] = SHOP["tests/test_orders.py"].replace(".orders", ".sales")
    _, _, head = diverge(repo, SHOP, moved, {PATH: TYPO})
    report = repo.review("main", "--no-model")
    assert [(found["path"], found["line"]) for found in report["findings"]] == [(PATH, 3)]
    (fix,) = report["suggestions"]
    assert fix["proof"]["level"] == "fail-to-pass"
    assert repo.git("rev-parse", f"{fix['commit']}^").strip() == head
    repo.run("apply")
    assert repo.read(PATH) == ORDERS


@pytest.mark.parametrize("now", [ORDERS.replace("def total", "def order_total"), ""])
def test_a_break_in_the_bases_new_code_is_laid_on_the_line_that_caused_it(repo, now):
    base = {"user.py": USER, PATH: f"# Orders\n\n\nRATE = 1\n\n\n{ORDERS}"}
    start = {"shop/__init__.py": "", PATH: f"RATE = 1\n\n\n{ORDERS}"}
    diverge(repo, start, base, {PATH: f"RATE = 1\n\n\n{now or ORDERS.split(chr(10) * 3)[1]}"})
    report = repo.review("main", "--quick")
    (found,) = (each for each in report["findings"] if each["severity"] == "error")
    assert (found["path"], found["line"], found["cause"]["line"]) == (PATH, 4, 4)
    assert found["message"].startswith("In the base's user.py:1:")
    assert not report["suggestions"]
    assert any("until the branch has" in notice for notice in report["notices"]) == bool(now)


def test_with_a_conflict_the_head_is_reviewed(repo):
    diverge(repo, SHOP, {PATH: ORDERS.replace("* rate", "* 2")}, {PATH: TYPO})
    done = repo.run("review", "main", "--scan-only")
    assert done.returncode == 1 and f"which conflict in {PATH}" in done.stdout


def test_a_library_that_only_the_base_needs_does_not_fail_the_branch(repo):
    base = {"shop/__init__.py": "import not_installed_here\n"}
    _, tip, _ = diverge(repo, SHOP, base, {PATH: ORDERS.replace(">= 50", "> 49")})
    report = repo.review("main", "--no-model")
    assert report["tests"]["status"] == "passed"
    assert any(f"merge with {tip[:7]}" in each["reason"] for each in report["skipped"])
