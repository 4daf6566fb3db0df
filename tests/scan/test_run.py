import re
import subprocess
import sys

import pytest

from tests.helpers import ORDERS, TYPO, change
from vibebot.scan.checker import session
from vibebot.scan.finding import Cause
from vibebot.scan.registry import RULES
from vibebot.scan.rule import Rule
from vibebot.scan.run import scan
from vibebot.scan.settings import ScanSettings
from vibebot.scan.source.codebase import MAX_FILE_BYTES
from vibebot.scan.source.reformatting import without_reformatted

DEEP_BASE = f"class x([object][0{' + 0' * 600}]): ..."


@pytest.fixture
def run(tmp_path):
    return lambda before, edits, **settings: scan(
        change(before, edits), ScanSettings(**settings), tmp_path
    )


def places(result):
    return [(f.path, f.line, f.column) for f in result.findings if f.severity == "error"]


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.encode(),
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text.replace("# plain", "# coding: latin-1").encode("latin-1"),
    ],
    ids=["plain", "bom", "crlf", "cr", "latin-1"],
)
def test_the_form_of_a_file_changes_nothing(run, saved):
    assert places(run({}, {"a.py": saved('# plain\nprint("é", ghost)\n')})) == [("a.py", 2, 12)]


@pytest.mark.parametrize(
    "name", ["a b.py", "@a.py", "-a.py", "a,b: 100%0A.py", "a\nb.py", "caf\udce9.py", "é/[a].py"]
)
def test_odd_names_are_checked(run, name):
    assert places(run({name: ORDERS}, {name: TYPO})) == [(name, 3, 12)]


def test_the_effects_of_one_cause_share_it(run):
    users = {f"user{n}.py": "from billing import total\n" for n in range(3)}
    result = run({"billing.py": "x = 1\ntotal = 1\n", **users}, {"billing.py": "x = 1\ny = 1\n"})
    assert [found.cause for found in result.findings] == 3 * [
        Cause("billing.py", 2, "`total` was removed or renamed")
    ]


def test_a_cause_that_only_deletes_points_into_the_old_file(run):
    before = {"billing.py": "x = 1\ntotal = 1\n", "user.py": "from billing import total\n"}
    (found,) = run(before, {"billing.py": "x = 1\n"}).findings
    assert (found.cause.line, found.cause.removed) == (2, True)


def test_an_import_for_type_checkers_only_warns(run):
    user = "from typing import TYPE_CHECKING\nif TYPE_CHECKING:\n    from billing import Cart\n"
    (found,) = run({"billing.py": "Cart = 1", "user.py": user}, {"billing.py": ""}).findings
    assert (found.rule, found.severity) == ("broken-import", "warning")


def test_a_cycle_that_raises_names_its_chain_and_is_reported_once(run):
    before = {"a.py": "from b import y\nx = 1\n", "b.py": "y = 1\n"}
    (found,) = run(before, {"b.py": "from a import x\ny = 1\n"}).findings
    assert "a -> b -> a" in found.message


def test_an_id_survives_moved_lines(run):
    first, second = (run({"a.py": ORDERS}, {"a.py": top + TYPO}) for top in ("", "import os\n"))
    assert first.findings[0].id == second.findings[0].id


@pytest.mark.parametrize(
    "settings",
    [
        {"ignore": ("undefined-name",)},
        {"select": ("bad-call",)},
        {"exclude": ("old",)},
        {"builtins": ("subtotl",)},
    ],
    ids=lambda settings: next(iter(settings)),
)
def test_settings_silence(run, settings):
    assert not run({"old/a.py": ORDERS}, {"old/a.py": TYPO}, **settings).findings


def test_scans_that_share_a_folder_do_not_see_each_others_files(run):
    user = {"shop/__init__.py": "", "shop/a.py": "from shop.pay.card import x\n"}
    assert not places(run({}, {**user, "shop/pay/card.py": "x = 1\n"}))
    assert places(run({}, user)) == [("shop/a.py", 1, 6)]


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"x = 1\n" * (MAX_FILE_BYTES // 6 + 1), "larger than the limit"),
        (b"\0\1\2", "binary"),
    ],
    ids=["large", "binary"],
)
def test_an_unreadable_file_is_listed_and_its_importers_are_not_blamed(run, content, reason):
    result = run({"a.py": "x = 1", "b.py": ""}, {"a.py": content, "b.py": "from a import x\n"})
    assert not places(result)
    assert [(file.path, reason in file.reason) for file in result.skipped] == [("a.py", True)]


def test_a_file_that_python_cannot_decode_is_a_syntax_error(run):
    (found,) = run({"a.py": "x = 1"}, {"a.py": b'\n\nx = "\xe9"'}).findings
    assert found.rule == "syntax-error"


def test_a_file_that_never_parsed_is_listed(run):
    result = run({"a.py": "print 1\n"}, {"a.py": "print 2\n"})
    assert (result.findings, [file.path for file in result.skipped]) == ((), ["a.py"])


@pytest.mark.parametrize(
    "text",
    ["x = " + "(" * 5000 + ")" * 5000, "x = 1" + " + 1" * 20_000, "x = a" + ".b" * 1100, DEEP_BASE],
    ids=["brackets", "sum", "attributes", "base class"],
)
def test_deep_nesting_is_reported_or_listed(run, text):
    result = run({"a.py": "x = 1"}, {"a.py": text})
    assert places(result) or result.skipped


def test_a_rule_that_fails_costs_only_its_own_verdict(run, monkeypatch):
    monkeypatch.setitem(RULES, "faulty", Rule("faulty", in_change=lambda *_: 1 / 0))
    result = run({"a.py": ORDERS}, {"a.py": TYPO})
    assert places(result) == [("a.py", 3, 12)]
    assert "ZeroDivisionError" in result.skipped[0].reason


def test_a_file_that_crashes_the_checker_costs_only_itself(run):
    files = {"a.py": "from big import x\nprint(x, ghost)\n", "big.py": "x = 1" + " + 1" * 20_000}
    result = run({}, files)
    assert places(result) == [("a.py", 2, 10)]
    assert [file.path for file in result.skipped] == ["big.py"]


@pytest.mark.parametrize(
    "script",
    ["exit 101", "exit 1", "echo something new", "kill -SEGV $$"],
    ids=["panic", "mute", "unreadable", "signal"],
)
def test_a_failing_checker_is_no_silent_pass(run, tmp_path, monkeypatch, script):
    stand_in = tmp_path / "ty"
    stand_in.write_text(f"#!/bin/sh\n{script}\n")
    stand_in.chmod(0o755)
    monkeypatch.setattr(session, "find_ty_bin", lambda: stand_in)
    (file,) = run({"a.py": ORDERS}, {"a.py": TYPO}).skipped
    assert file.reason.startswith("not checked, because ty")


def test_packages_and_settings_around_the_checker_are_not_consulted(run, tmp_path, monkeypatch):
    (tmp_path / "ty.toml").write_text('[rules]\nunresolved-reference = "ignore"\n')
    monkeypatch.setenv("TY_CONFIG_FILE", str(tmp_path / "ty.toml"))
    text = "import click\nclick.echo(nope=1, *click.ghost)\nprint(ghost)\n"
    assert places(run({}, {"a.py": text})) == [("a.py", 3, 7)]


FORMATTED = 'def f(a):\n    """Old."""\n    return g(a, missing)  # why\n'


@pytest.mark.parametrize(
    ("new", "is_same"),
    [
        ("def f(a):\n    'New.'\n    return g(\n        a,\n        missing,\n    )\n", True),
        (FORMATTED.replace("a, missing", "missing, a"), False),
        (FORMATTED.replace("def f", "@g\ndef f"), False),
        (FORMATTED + "    1\n", False),
        (FORMATTED.replace("def f", "def f[T]"), False),
        (f"# /// script\n# ///\n{FORMATTED}", False),
    ],
)
def test_a_file_whose_code_is_the_same_is_no_part_of_the_change(new, is_same):
    diff = without_reformatted(change({"a.py": FORMATTED}, {"a.py": new}))
    assert list(diff.changed) == ["a.py"] * (not is_same)
    assert diff.base.text("a.py") == (new if is_same else FORMATTED)


def test_a_reformatted_file_is_still_checked_against_the_rest_of_the_diff(tmp_path):
    before = {"a.py": "def f(x): ...\n", "b.py": "from a import f\nf(1)\n"}
    after = {"a.py": "def f(): ...\n", "b.py": "from a import f\n\nf( 1 )\n"}
    [found] = scan(change(before, after), ScanSettings(), tmp_path).findings
    assert (found.rule, found.path, found.line) == ("bad-call", "b.py", 3)


def test_layout_that_the_oldest_python_refuses_is_a_change(tmp_path):
    code = "with {}open('a') as a, open('b'){}:\n    pass\n"
    before = {"pyproject.toml": "project.requires-python = '>=3.8'", "a.py": code.format("", "")}
    diff = change(before, {"a.py": code.format("(", ")")})
    assert [f.rule for f in scan(diff, ScanSettings(), tmp_path).findings] == ["unsupported-python"]


def test_an_edit_inside_a_function_loads_no_rule_that_it_cannot_concern(tmp_path):
    program = """
import pathlib, sys
from vibebot.scan.run import scan
from vibebot.scan.settings import ScanSettings
from vibebot.scan.source.change import Change
code = b"from shop import models\\ndef f():\\n    return %d\\n"
scan(Change.between({"a.py": code % 1}, {"a.py": code % 2}), ScanSettings(), pathlib.Path())
print(*sys.modules)
"""
    loaded = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True)
    assert "vibebot.scan.rules.slips.detect" in loaded
    assert not re.findall(r"scan\.frameworks|dependencies\.\w+|untested|packaging|libcst", loaded)
