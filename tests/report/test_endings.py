"""How a report ends and what it leaves out, in a terminal and in a comment."""

from dataclasses import replace

import pytest
from click import unstyle

from tests.report.reports import finding, report, suggestion
from vibebot.report import types
from vibebot.report.entries import entries_of
from vibebot.report.markdown import Page
from vibebot.report.text import render_text
from vibebot.scan.finding import Cause, Skipped

PASSED = types.Tests("passed", 2)


def text(*findings, verbose=False, tests=PASSED, files_changed=1, **fields):
    made = report(*findings, tests=tests, files_changed=files_changed, **fields)
    return unstyle(render_text(made, verbose=verbose))


def markdown(*findings, tests=PASSED, **fields):
    return Page(report(*findings, tests=tests, **fields)).summary()


@pytest.mark.parametrize(
    ("tests", "words"),
    [
        (types.Tests("none", 0, "no test reaches it"), "no test ran (no test reaches it)"),
        (types.Tests("skipped", 0, "--scan-only"), "tests not run (--scan-only)"),
        (types.Tests("failed", 0), "the change keeps the tests from running"),
        (types.Tests("failed", 3, planned=9), "3 of 9 tests ran and the change breaks some"),
        (types.Tests("inconclusive", 0, "no network."), "tests inconclusive: no network"),
        (types.Tests("passed", 1, "one is old"), "1 scoped test ran and none broke; one is old"),
        (
            types.Tests("passed", 2, isolation="bubblewrap", changed_lines=3, executed_lines=2),
            "isolated by bubblewrap; they executed 2 of 3 changed lines (66%)",
        ),
    ],
    ids=lambda value: getattr(value, "status", ""),
)
def test_the_last_line_says_what_the_tests_did(tests, words):
    assert text(tests=tests).endswith(f"{words}.\n")


def test_only_a_fully_checked_change_has_no_problems():
    assert text().startswith("No problems")
    assert text(tests=types.Tests("inconclusive", 0, "why")).startswith("No findings")
    assert "No findings in 1 file, but 1 not checked" in text(skipped=(Skipped("a.py", "large"),))


def test_an_answer_stands_alone():
    assert text(answer="a.py:1: x = 1", files_changed=0) == "a.py:1: x = 1\n"


def test_a_dry_run_does_not_advise_apply():
    assert "vibebot apply" in text(suggestions=(suggestion(commit="abc"),))
    unsaved = text(suggestions=(suggestion(),))
    assert "vibebot apply" not in unsaved and "without --dry-run" in unsaved


LONG = [f"item{n}." for n in range(100)]


@pytest.mark.parametrize(
    ("fields", "shown"),
    [
        ({"findings": (finding(detail="\n".join(LONG)),)}, 40),
        ({"findings": (finding(tests=("first", *LONG)),)}, 5),
        ({"suggestions": (suggestion("\n".join(LONG)),)}, 80),
        ({"skipped": tuple(Skipped(".", each) for each in LONG)}, 10),
    ],
    ids=["traceback", "broken tests", "patch", "unchecked"],
)
def test_what_is_shortened_says_so_and_verbose_has_it_all(fields, shown):
    made = replace(report(files_changed=1), **fields)
    short, whole = render_text(made), render_text(made, verbose=True)
    assert sum(each in short for each in LONG) == shown and "--verbose" in short
    assert all(each in whole for each in LONG) and "--verbose" not in whole


def test_a_shortened_traceback_keeps_both_ends():
    shown = text(finding(detail="\n".join(LONG), rerun="pytest -k total"))
    assert LONG[0] in shown and LONG[-1] in shown and "To see it again: pytest -k total" in shown


def test_the_caret_stays_under_its_column_in_a_very_long_line():
    wide = finding(excerpt="a" * 300 + "X" + "b" * 150, column=301)
    _, line, caret = text(wide).splitlines()[:3]
    assert line.index("X") == caret.index("^") and len(line) < 200


def test_verbose_gives_the_reason_for_each_test_file():
    tests = types.Tests("passed", 2, isolation="landlock", selected={"test_a.py": "imports a"})
    assert "imports a" not in text(tests=tests)
    assert "Selected test_a.py: imports a\nIsolation: landlock" in text(tests=tests, verbose=True)


@pytest.mark.parametrize("render", [text, markdown])
@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"tests": types.Tests("passed", 2, flaky=("a.py::t",))}, "Flaky"),
        ({"tests": types.Tests("failed", 2, unchecked={"a.py": "no network"})}, "no network"),
        ({"merged_with": "abcdef0123"}, "reviewed as merged with abcdef0."),
        ({"conflict": "a.py"}, "which conflict in a.py"),
        ({"next_move": "Split a.py"}, "Split a.py"),
        ({"notices": ("The model is down.",)}, "The model is down."),
    ],
)
def test_a_remark_reaches_the_reader(render, fields, words):
    assert words in render(**fields)


@pytest.mark.parametrize(
    ("severities", "fields", "headline"),
    [
        ("", {}, "no findings"),
        ("note error error", {}, "2 errors to fix before merging, 1 note"),
        ("warning", {"skipped": (Skipped("a.py", "large"),)}, "1 warning, but not everything"),
        ("", {"tests": types.Tests("inconclusive", 0)}, "no findings, but nothing was tested"),
        ("", {"tests": types.Tests("inconclusive", 3)}, "no findings, but not everything"),
    ],
)
def test_the_headline_of_a_comment(severities, fields, headline):
    findings = (finding(f"f{n}", severity=each) for n, each in enumerate(severities.split()))
    assert markdown(*findings, **fields).startswith(f"### vibebot: {headline}")


def test_advice_on_layout_waits_until_the_errors_are_gone():
    assert "Split a.py" not in markdown(finding(), next_move="Split a.py")
    assert "Split a.py" in markdown(finding(severity="warning"), next_move="Split a.py")


def test_a_comment_says_which_fixes_were_tested_together():
    findings = [finding(f"f{n}", suggestion=f"s{n}") for n in (1, 2)]
    fixes = tuple(suggestion(id=f"s{n}", includes=("s1", "s2")) for n in (1, 2))
    first, second = markdown(*findings, suggestions=fixes).split("Fix 2:")
    assert "together with fix 2." in first and "together with fix 1." in second


def test_a_patch_too_long_for_a_comment_is_left_out_whole():
    shown = markdown(suggestions=(suggestion("+line\n" * 5000),))
    assert "too long for a comment" in shown and "+line" not in shown


RENAME = Cause("a.py", 1, "`x` was renamed")


@pytest.mark.parametrize(
    ("first", "second", "together"),
    [
        ({"cause": RENAME}, {"cause": RENAME, "path": "b.py"}, True),
        ({"suggestion": "s1"}, {"suggestion": "s1"}, True),
        ({"message": "same"}, {"message": "same", "line": 9}, True),
        ({"message": "same"}, {"message": "same", "path": "b.py"}, False),
        ({"cause": RENAME}, {"cause": replace(RENAME, line=2)}, False),
    ],
)
def test_which_findings_are_one_entry(first, second, together):
    entries = entries_of(report(finding("f1", **first), finding("f2", **second)))
    assert len(entries) == (1 if together else 2)
