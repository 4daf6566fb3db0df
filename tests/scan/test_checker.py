"""One ty server answers for every version of a project, and its failures cost what they must."""

import gc
import weakref
from contextlib import closing

import pytest

from tests.helpers import ORDERS, TYPO, change
from vibebot.errors import CannotRun
from vibebot.review import review
from vibebot.scan.checker import lsp, session
from vibebot.scan.checker.ty import Checker
from vibebot.scan.run import scan
from vibebot.scan.settings import ScanSettings
from vibebot.workspace import Options

NOISY = "".join(f"def f{n}(x: int):\n    return x.size{n}\n" for n in range(5))
CHARGE = "def charge(amount: int): ...\n"


@pytest.fixture
def checker(tmp_path):
    with closing(Checker(tmp_path)) as checker:
        yield checker


@pytest.fixture
def stand_in(tmp_path, monkeypatch):
    def stand_in(script):
        (tmp_path / "ty").write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "ty").chmod(0o755)
        monkeypatch.setattr(session, "find_ty_bin", lambda: tmp_path / "ty")

    return stand_in


def rules(diff, checker):
    return [found.rule for found in scan(diff, ScanSettings(), checker).findings]


def test_one_server_follows_files_that_come_change_and_go(checker, monkeypatch):
    started = []
    start = lsp.LanguageServer.__init__
    monkeypatch.setattr(lsp.LanguageServer, "__init__", lambda *a: started.append(start(*a)))
    user = {"shop/__init__.py": "", "shop/a.py": "from shop.pay.card import x\n"}
    for _ in range(2):
        for card, expected in (
            ("x = 1", []),
            ("y = 1", ["broken-import"]),
            (None, ["broken-import"]),
        ):
            files = user | ({"shop/pay/card.py": card} if card else {})
            found = rules(change({"shop/b.py": ""}, files), checker)
            assert [rule for rule in found if rule != "untested-module"] == expected
    assert len(started) == 1


@pytest.mark.parametrize(("old", "expected"), [("", ["wrong-type"]), (NOISY, [])])
def test_a_fine_point_is_a_warning_only_where_ty_had_little_to_say(checker, old, expected):
    old += "def add(sizes: list[int]): ...\n"
    diff = change({"a.py": old}, {"a.py": f"{old}def f(names: list[str]):\n    add(names)\n"})
    assert rules(diff, checker) == expected


def test_a_value_of_the_wrong_class_is_a_warning_however_much_ty_had_to_say(checker):
    diff = change({"a.py": NOISY + CHARGE}, {"a.py": f"{NOISY}{CHARGE}charge('1')\n"})
    assert rules(diff, checker) == ["wrong-type"]


def test_a_complaint_that_ty_has_made_before_is_not_made_again(checker):
    files = {"mypy.ini": "", "a.py": f"{CHARGE}charge('1')\ncharge('2')\n"}
    assert not rules(change(files, {"a.py": files["a.py"] + "charge('3')\n"}), checker)
    assert rules(change(files, {"a.py": files["a.py"] + "charge([])\n"}), checker)


def test_a_certain_crash_is_an_error_however_much_ty_had_to_say(checker):
    assert rules(change({"a.py": NOISY}, {"a.py": f"{NOISY}'a' + 1\n"}), checker) == [
        "bad-operation"
    ]


def test_a_server_that_hangs_is_ended(checker, stand_in, monkeypatch):
    stand_in("exec /bin/sleep 60")
    monkeypatch.setattr(lsp, "TIMEOUT_SECONDS", 0.1)
    result = scan(change({"a.py": ORDERS}, {"a.py": TYPO}), ScanSettings(), checker)
    assert result.failure == "ty did not answer in time"


def test_without_ty_a_review_stops_and_a_commit_goes_ahead(repo, stand_in, tmp_path):
    stand_in("exit 1")
    repo.commit({"a.py": ORDERS}).stage({"a.py": TYPO})
    with pytest.raises(CannotRun, match="ty crashed"):
        review(Options(mode="no-model", cwd=tmp_path / "repo"))
    report = review(Options(mode="quick", cwd=tmp_path / "repo"))
    assert not report.findings
    assert "ty crashed" in report.skipped[0].reason


def test_nothing_outlives_the_snapshots(tmp_path):
    diff = change({"a.py": ORDERS}, {"a.py": TYPO})
    assert rules(diff, tmp_path) == ["undefined-name"]
    tree = weakref.ref(diff.head.source("a.py").tree)
    del diff
    gc.collect()
    assert tree() is None


@pytest.mark.parametrize(
    ("path", "code"),
    [
        ("a.py", "def log(e: OSError): ...\nclass Loud:\n    def say(self):\n        log(self)\n"),
        ("a.py", "def pay(options: dict[str, str]):\n    charge(**options)\n"),
        ("a.py", "def label():\n    return charge.label\n"),
        ("tests_e2e/a.py", "charge('1')\n"),
    ],
    ids=["mixin", "unpacked", "on a function", "among the tests"],
)
def test_a_wrong_class_that_may_be_no_mistake_is_no_warning(checker, path, code):
    assert not rules(change({path: CHARGE}, {path: CHARGE + code}), checker)


def test_a_file_that_ends_ty_in_the_middle_of_a_question_is_set_aside(checker):
    code = change({}, {"big.py": "x = 1" + " + 1" * 20_000, "a.py": "y = 1\ny"}).head
    assert checker.type_text(code, "big.py", (1, 1)) == ""
    assert checker.is_fatal(code, "big.py")
    assert checker.type_text(code, "a.py", (2, 1)) == "Literal[1]"


def test_a_ty_that_cannot_start_is_named_as_the_reason(checker, monkeypatch, tmp_path):
    monkeypatch.setattr(session, "find_ty_bin", lambda: tmp_path / "absent")
    result = scan(change({"a.py": ORDERS}, {"a.py": TYPO}), ScanSettings(), checker)
    assert result.failure.startswith("ty could not run")


def test_with_a_type_checker_a_fine_point_is_a_warning_despite_other_complaints(checker):
    old = f"{NOISY}def add(sizes: list[int]): ...\n"
    new = f"{old}def f(names: list[str]):\n    add(names)\n"
    assert rules(change({"mypy.ini": "", "a.py": old}, {"a.py": new}), checker) == ["wrong-type"]


def test_a_flood_of_complaints_leaves_the_certain_ones(checker):
    flood = "".join(f"def f{n}(x: int | None):\n    return x.real{n}\n" for n in range(301))
    diff = change({}, {"a.py": f"{flood}'a'.push(1)\nghost\n"})
    assert rules(diff, checker) == ["missing-library-name", "undefined-name", "god-module"]
