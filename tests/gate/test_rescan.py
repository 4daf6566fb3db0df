"""What the scan of a patched tree may and may not find."""

from dataclasses import replace

import pytest

from tests.helpers import change
from vibebot.checks import Checked
from vibebot.gate.patch import Patch, Refused
from vibebot.gate.rescan import rescan
from vibebot.scan.finding import Finding, Skipped

FIX = Patch("", "model", "bugfix", {"a.py": b""}, ("mended",))
TYPO = Finding("undefined-name", "error", "a.py", 3, 1, "No `x`.", "x", id="mended")
TWIN = replace(TYPO, line=9, id="twin")
SYNTAX = replace(TYPO, rule="syntax-error", name="")
LARGE = Finding("god-module", "warning", "a.py", 1, 1, "Long.")
EXPORT = Finding("removed-export", "warning", "a.py", 1, 1, "Gone.", "f")


def left(before, after, patch=FIX, skipped=()):
    return rescan(Checked(change({}, {}), findings=after, skipped=skipped), [patch], before)


ALLOWED = {
    "nothing is left": ([TYPO], (), FIX),
    "its twin is left, under another id": ([TYPO, TWIN], (replace(TWIN, id="other"),), FIX),
    "a warning that a syntax error hid": ([SYNTAX], (LARGE,), FIX),
    "a split's new module is large too": ([], (LARGE,), replace(FIX, kind="split")),
    "a rule finishes the author's removal": ([TYPO], (EXPORT,), replace(FIX, source="rule")),
}
REFUSED = {
    "the finding stays": ([TYPO], (TYPO,), "is still there"),
    "both twins stay": ([TYPO, TWIN], (TYPO, TWIN), "is still there"),
    "another name is undefined": ([TYPO], (replace(TYPO, name="y"),), "is new with this patch"),
    "it moved to another file": ([TYPO], (replace(TYPO, path="b.py"),), "b.py:3 is new"),
    "a warning is new": ([TYPO], (LARGE,), "god-module at a.py:1 is new"),
    "an error that a syntax error hid": ([SYNTAX], (TWIN,), "is new"),
    "a model removes an export": ([TYPO], (EXPORT,), "removed-export"),
}


@pytest.mark.parametrize(("before", "after", "patch"), ALLOWED.values(), ids=ALLOWED)
def test_allowed(before, after, patch):
    assert left(before, after, patch) == after


@pytest.mark.parametrize(("before", "after", "reason"), REFUSED.values(), ids=REFUSED)
def test_refused(before, after, reason):
    with pytest.raises(Refused, match=reason):
        left(before, after)


@pytest.mark.parametrize("path", ["a.py", "."])
def test_a_finding_that_is_gone_because_nothing_was_scanned_is_not_mended(path):
    with pytest.raises(Refused, match="could not be scanned: too deep"):
        left([TYPO], (), skipped=(Skipped(path, "too deep"),))


def test_a_skipped_file_that_the_patch_does_not_touch_is_no_obstacle():
    assert left([TYPO], (), skipped=(Skipped("b.py", "too deep"),)) == ()
