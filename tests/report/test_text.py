import os
import pty
import subprocess
import sys
from dataclasses import replace

import pytest
from click import unstyle

from tests.helpers import ORDERS, SHOP, TYPO
from vibebot.report import types
from vibebot.report.text import render_text
from vibebot.scan.finding import Cause

FINDING = types.ReportedFinding("1", "broken-import", "error", "a.py", 1, 1, "`x` is gone")
REPORT = types.Report(1, (), (), types.Tests("passed", 2), (), 0, files_changed=1)


def text(**fields):
    return unstyle(render_text(replace(REPORT, **fields)))


def test_all_is_well_in_one_line():
    assert text() == "No problems in 1 file; 2 scoped tests ran and none broke.\n"


def test_a_commit_is_told_how_many_of_how_many_ran():
    assert "; 2 of 7 tests ran." in text(tests=types.Tests("skipped", 2, planned=7))


def test_failed_tests_with_no_finding_in_scope_are_not_called_no_problems():
    assert text(tests=types.Tests("failed", 2)).startswith("No findings in 1 file; 2 scoped tests")


def test_one_cause_with_forty_effects_is_one_group():
    cause = Cause("b.py", 3, "renamed here")
    shown = text(findings=tuple(replace(FINDING, id=str(n), cause=cause) for n in range(40)))
    assert (shown.count("is gone"), shown.count("caused by b.py:3")) == (5, 1)
    assert "35 more" in shown and "40 errors" in shown


def test_caret_is_under_the_column_despite_tabs():
    line, caret = text(findings=(replace(FINDING, excerpt="\t\tuse(x)", column=7),)).split("\n")[
        1:3
    ]
    assert line.index("x") == caret.index("^")


@pytest.mark.parametrize(
    "hostile", ["\x1b[2J", "\n::error::x", "##[error]x", "\r", "\u202e", "\udce9"]
)
def test_text_stays_text(hostile):
    finding = replace(FINDING, path=hostile, message=hostile, excerpt=f"x{hostile}")
    proof = types.ReportedProof("scan", 0, hostile)
    suggestion = types.Suggestion("2", hostile, "model", None, hostile, proof, hostile)
    fields = {"findings": (finding,), "suggestions": (suggestion,), "notices": (hostile,)}
    shown = render_text(replace(REPORT, answer=hostile, **fields)).encode().decode()
    assert not any(mark in shown for mark in ("\x1b[2J", "##[", "\r", "\u202e"))
    assert not any(line.lstrip().startswith("::") for line in unstyle(shown).split("\n"))


def on_a_terminal(repo, env):
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "vibebot", "review", "--scan-only"]
    subprocess.run(command, cwd=repo.path, stdout=theirs, env=os.environ | {"TERM": "xterm"} | env)
    shown = os.read(ours, 10_000)
    os.close(ours), os.close(theirs)
    return shown


def test_colour_only_on_a_terminal_that_wants_it(repo):
    repo.commit(SHOP).stage({"shop/orders.py": TYPO})
    assert b"\x1b[" in on_a_terminal(repo, {"NO_COLOR": ""})
    assert b"\x1b[" not in on_a_terminal(repo, {"NO_COLOR": "1"})
    piped = repo.run("review", "--no-model").stdout
    assert "\x1b" not in piped and piped.startswith("shop/orders.py:3:12: error:")
    assert f"+{ORDERS.splitlines()[2]}" in piped and piped.endswith("vibebot apply\n")
