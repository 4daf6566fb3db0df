from dataclasses import replace

import pytest

from tests.helpers import change
from vibebot.scan.rules.notes import note_findings
from vibebot.scan.run import scan
from vibebot.scan.settings import ScanSettings

PATH, VENV, TEST = "hard-coded-path", "posix-venv-path", "test-in-implementation"
LINE = "cache = '/tmp/cache'\n"
CASES = {
    "comment": ("x = 1  # see /tmp/log", None),
    "docstring": ("def f():\n    'Writes /tmp/log.'", None),
    "url": ("x = 'https://example.invalid/home/page'", None),
    "route with a parameter": ("x = '/home/<name>'", None),
    "longer name": ("x = '/tmpl/page'", None),
    "relative": ("x = 'build/tmp/a'", None),
    "env program": ("x = '/usr/bin/env'", None),
    "windows handled": ("x = 'venv/Scripts' if nt else 'venv/bin'", None),
    "product function": ("def test_connection(db):\n    assert db\n    return db.ping()", None),
    "broken file": ("x = '/tmp/a' +", None),
    "home": ("x = '/home/ann/data'", PATH),
    "mac home": ("x = f'/Users/ann/{name}'", PATH),
    "windows home": (r"x = 'C:\\Users\\ann'", PATH),
    "tmp": ("x = '/tmp'", PATH),
    "tmp in a command": ("run('sort --output=/tmp/a')", PATH),
    "venv": ("x = '.venv/bin/python'", VENV),
    "joined venv": ("x = root / '.venv' / 'bin' / 'python'", VENV),
    "test function": ("def test_sum():\n    assert 1 + 1 == 2", TEST),
    "test case": ("class A(TestCase):\n    def test_a(self):\n        self.assertTrue(1)", TEST),
}


@pytest.mark.parametrize(("text", "rule"), CASES.values(), ids=CASES)
def test_added_line(text, rule):
    notes = note_findings(change({}, {"app.py": text}))
    assert [note.rule for note in notes] == ([rule] if rule else [])


QUIET = {
    "old line": {"app.py": "x = 1\n" + LINE},
    "indented": {"app.py": "if x:\n    " + LINE},
    "moved to another file": {"app.py": "", "other.py": LINE},
    "moved from a deleted file": {"app.py": None, "other.py": LINE},
    "in a test": {"tests/test_app.py": LINE},
}


@pytest.mark.parametrize("edits", QUIET.values(), ids=QUIET)
def test_quiet(edits):
    assert note_findings(change({"app.py": LINE}, edits)) == []


def test_line_from_the_other_side_of_a_merge_is_old(tmp_path):
    ours = change({}, {"app.py": LINE})
    assert [(note.line, note.column) for note in note_findings(ours)] == [(1, 9)]
    merge = replace(ours, other_parents=(change({"app.py": LINE}, {}),))
    assert scan(merge, ScanSettings(), tmp_path).findings == ()
