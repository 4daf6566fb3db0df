"""Which lines a test has to execute before it vouches for a patch."""

import pytest

from tests.helpers import as_bytes, change
from vibebot.gate.patched_lines import PatchedLines
from vibebot.scan.finding import Finding

CODE = """\
import os
LIMIT = 5
def f(n):
    "Says how many."
    if n > LIMIT:
        return max(
            n,
            1,
        )
    n += 1
    return n
"""


def patched(text, *fixed, later=None, path="m.py"):
    diff = change({}, {path: CODE})
    after = diff.patched(as_bytes({path: text}))
    final = after.patched(as_bytes({path: later})) if later else after
    findings = [Finding("undefined-name", "error", path, line, 1, "") for line in fixed]
    return PatchedLines([path], (diff.head, after.head, final.head), diff.head, findings)


EDITS = {
    "a statement": ("n += 1", "n += 2", {10}),
    "one line of a long statement": ("            1,", "            2,", {6, 7, 8, 9}),
    "a heading, without its block": ("n > LIMIT", "n >= LIMIT", {5}),
    "a deletion, at the line that follows": ("    n += 1\n", "", {10}),
    "a constant": ("LIMIT = 5", "LIMIT = 6", {2}),
    "an import": ("import os", "import re", set()),
    "a def line": ("f(n)", "f(n=0)", set()),
    "a docstring": ("many", "much", set()),
}


@pytest.mark.parametrize(("old", "new", "lines"), EDITS.values(), ids=EDITS)
def test_an_edit_is_witnessed_by_its_statement(old, new, lines):
    assert patched(CODE.replace(old, new)).lines.get("m.py", set()) == lines


def test_importing_the_module_is_not_enough_where_a_function_was_edited_too():
    witness = patched(CODE.replace("= 5", "= 6").replace("+= 1", "+= 2"))
    assert not witness.ran({"m.py": {1, 2, 3}})
    assert witness.ran({"m.py": {1, 2, 3}}, {"m.py": {10}})
    assert not witness.ran({"other.py": {10}})


def test_an_added_import_is_witnessed_by_the_line_that_needed_it():
    assert patched(f"import re\n{CODE}", 10).lines == {"m.py": {11}}


def test_a_mended_import_is_witnessed_by_itself():
    assert patched(CODE.replace("import os", "import re"), 1).lines == {"m.py": {1}}


def test_lines_follow_the_patches_that_come_after():
    text = CODE.replace("+= 1", "+= 2")
    assert patched(text, later=f"import re\nimport sys\n{text}").lines == {"m.py": {12}}


def test_a_data_file_has_no_lines_to_execute():
    assert patched(CODE.replace("5", "6"), path="m.txt").lines == {}
