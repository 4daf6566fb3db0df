import os
import pty
import subprocess
import sys

import pytest

from tests.assistant.project import ORDERS, PROJECT, touched, without_model
from vibebot.assistant.tasks.do import do
from vibebot.errors import CannotRun
from vibebot.workspace import Options

TYPO = ORDERS.replace("return total - total", "return totl - total")
OTHER_TYPO = PROJECT["src/util.py"] + "\n\ndef half(number):\n    return numbr / 2\n"


@pytest.mark.smoke
def test_an_old_error_is_fixed_in_the_named_file_only(shop):
    shop.commit({"src/orders.py": TYPO, "src/util.py": OTHER_TYPO})
    report = shop.report("do", "find a real NameError in src/orders.py and fix it")
    assert (report["task"], report["model_calls"]) == ("done", 0)
    assert [found["path"] for found in report["findings"]] == ["src/orders.py"]
    assert shop.read("src/orders.py") == TYPO
    shop.run("apply")
    assert (shop.read("src/orders.py"), shop.read("src/util.py")) == (ORDERS, OTHER_TYPO)


@pytest.mark.parametrize("task", ["fix calc", "test_two_times_three fails"])
def test_an_old_failing_test_is_mended_by_the_search(shop, task):
    shop.commit({"src/util.py": "def calc(x, y):\n    return x + y\n"})
    report = without_model(shop, task)
    assert (report.task, touched(report)) == ("done", ["src/util.py"])


def test_a_fix_with_nothing_to_fix_invents_nothing(shop):
    report = without_model(shop, "fix the bug in orders.py")
    assert (report.task, report.findings, report.suggestions) == ("unconfirmed", (), ())


def test_an_error_that_nothing_mends_is_not_done(shop):
    shop.write({"src/orders.py": ORDERS.replace("return total -", "return frobnicate() -")})
    assert without_model(shop, "fix src/orders.py").task == "not-done"


@pytest.mark.parametrize("task", ["review src/orders.py for bugs", "where is calc defined?"])
def test_a_read_only_task_leaves_the_last_suggestions(shop, task):
    shop.write({"src/orders.py": TYPO}).review("--worktree", "--quick")
    report = do(task, Options(cwd=shop.path))
    assert (report.task, report.suggestions, report.model_calls) == ("done", (), 0)
    shop.run("apply")
    assert shop.read("src/orders.py") == ORDERS


@pytest.mark.parametrize(
    "place",
    ["src/orders.py", "orders.py", "./src/", "src", "the orders module", "src.orders", "subtotal"],
)
def test_a_file_can_be_named_in_many_ways(shop, place):
    shop.write({"src/orders.py": TYPO, "other.py": "print(nothing)\n"})
    report = without_model(shop, f"review {place}.")
    assert [(found.path, found.line) for found in report.findings] == [("src/orders.py", 15)]


def test_my_changes_leave_out_the_old_findings(shop):
    shop.commit({"src/util.py": OTHER_TYPO}).write({"src/orders.py": TYPO})
    report = without_model(shop, "review my changes")
    assert [found.path for found in report.findings] == ["src/orders.py"]


def test_a_named_config_file_keeps_a_fix_from_the_code(shop):
    shop.write({"src/orders.py": TYPO, "prices.json": "{}"})
    assert without_model(shop, "fix prices.json").suggestions == ()


def test_a_rename_follows_callers_and_tests(shop):
    report = without_model(shop, "rename calc to multiply in util.py", cwd=shop.path / "src")
    assert touched(report) == ["src/orders.py", "src/util.py", "tests/test_util.py"]
    shop.run("apply")
    assert shop.git("grep", "calc", check=False) == ""


def test_a_rename_tells_namesakes_apart_by_their_module(shop):
    shop.write({"src/tax.py": "def calc(rate):\n    return rate\n"})
    with pytest.raises(CannotRun, match=r"Which calc.*calc in src/tax\.py, calc in src/util\.py"):
        without_model(shop, "rename calc to rate_of")
    assert touched(without_model(shop, "rename calc to rate_of in the tax module")) == [
        "src/tax.py"
    ]


def test_a_dry_run_saves_nothing(shop):
    report = without_model(shop, "split src/orders.py", dry_run=True)
    assert (report.task, len(touched(report))) == ("done", 2)
    assert shop.git("for-each-ref", "refs/vibebot") + shop.git("status", "--short") == ""


def test_a_task_that_is_not_done_exits_with_1(shop):
    done = shop.run("do", "split src/util.py", "--no-model")
    assert (done.returncode, done.stdout[:9]) == (1, "Not done:")


def test_the_uses_of_a_name_need_no_model(shop):
    answer = without_model(shop, "who calls calc?").answer
    assert "src/orders.py:9:     return calc(price, quantity)" in answer.splitlines()


@pytest.mark.parametrize(
    ("task", "options", "message"),
    [
        ("fix src/ordres.py", {}, "did you mean 'src/orders.py'"),
        ("fix ../elsewhere.py", {}, "no file or folder of this project"),
        ("fix src/util.py", {"scope": ("tests",)}, "outside --scope"),
        ("rename subtotal to line_total", {}, "already used"),
        ("rename calc to class", {}, "not a valid Python name"),
        ("rename calc to calc", {}, "already has that name"),
        ("rename clac to multiply", {}, "did you mean 'calc'"),
        ("rename calc to multiply in src/orders.py", {}, "src/orders.py defines no 'calc'"),
        ("rename calc to multiply", {"scope": ("src",)}, "tests/test_util.py uses calc"),
        ("rename calc to multiply", {"mode": "scan-only"}, "leave out --scan-only"),
        ("split apply_discount", {}, "only a module can be split"),
        ("write tests for calc", {}, "leave out --no-model"),
        ("what does apply_dicsount return?", {}, "did you mean 'apply_discount'"),
    ],
)
def test_a_refusal_gives_the_cause(shop, task, options, message):
    with pytest.raises(CannotRun, match=message):
        without_model(shop, task, **options)


def test_a_vague_task_lists_the_edited_file_first_and_exits_with_2(shop):
    done = shop.write({"src/util.py": OTHER_TYPO}).run("do", "clean this up")
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.endswith("such as: src/util.py, src/orders.py\n")


def test_a_vague_task_asks_at_a_terminal(shop):
    shop.write({"src/util.py": OTHER_TYPO})
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"1\n")
    command = [sys.executable, "-P", "-m", "vibebot", "do", "clean this up"]
    done = subprocess.run(
        command, cwd=shop.path, stdin=terminal, stderr=terminal, stdout=subprocess.PIPE, text=True
    )
    assert b"1. src/util.py" in os.read(keyboard, 4096)
    assert "+    return number / 2" in done.stdout
    os.close(keyboard)
    os.close(terminal)


def test_a_fix_that_no_test_executes_is_not_called_proven(shop):
    shop.write({"src/new.py": "def half(x):\n    return math.floor(x / 2)\n"})
    closing_line = without_model(shop, "fix src/new.py").notices[-1]
    assert "no test executes" in closing_line and "proven" not in closing_line
