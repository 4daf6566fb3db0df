import ast
from pathlib import Path

import pytest

from tests.helpers import change
from vibebot.repair.search.mutations import mutations
from vibebot.repair.search.restore import restoring_edits
from vibebot.repair.search.rivals import behave_alike
from vibebot.scan.source.text import Source

FUNCTION = "LIMIT, SIZE = 1, 2\ndef f(self, a, b):\n    self.low = self.high\n    {}\n"


@pytest.mark.parametrize(
    ("slip", "meant"),
    [
        ("return a > b", "return a >= b"),
        ("return (a)>(b)", "return (a)>=(b)"),
        ("return 0 < a <= b", "return 0 < a < b"),
        ("return a is not None", "return a is None"),
        ("return a and b", "return a or b"),
        ("return a + b", "return a - b"),
        ("a -= b", "a += b"),
        ("a = b", "a += b"),
        ("return a[b]", "return a[b - 1]"),
        ("return range(len(a) - 1)", "return range(len(a))"),
        ("return a * b", "return (a - 1) * b"),
        ("return a[1:]", "return a[2:]"),
        ("if a: pass", "if not a: pass"),
        ("if not a: pass", "if a: pass"),
        ("return max(a - b, 0)", "return max(b - a, 0)"),
        ("return divmod(a, b)", "return divmod(b, a)"),
        ("return min(a)", "return max(a)"),
        ("return a.startswith(b)", "return a.endswith(b)"),
        ("return a * a", "return a * b"),
        ("return self.low", "return self.high"),
        ("return SIZE", "return LIMIT"),
        ("return True", "return False"),
        ("sorted(a)", "return sorted(a)"),
        ("while a: break", "while a: continue"),
        ("return 'é' * a + b", "return 'é' * a - b"),
        ("return f'{a + 1}'", "return f'{a - 1}'"),
    ],
)
def test_slip_is_within_one_edit(slip, meant):
    source = Source(FUNCTION.format(slip).encode())
    assert FUNCTION.format(meant) in [edit.applied(source) for edit in mutations(source, {4})]


def test_edits_of_real_code_parse_and_start_on_the_line_asked_for():
    source = Source((Path(ast.__file__).parent / "bisect.py").read_bytes())
    edits = mutations(source, range(20, 60))
    assert len(edits) > 50
    for edit in edits:
        edited = edit.applied(source)
        assert ast.parse(edited) and edited.split("\n")[:19] == source.lines[:19]


@pytest.mark.parametrize(
    ("old", "new", "restored"),
    [
        ("x = f(a, 'utf-8')", "y = f(a, 'ascii')", {"y = f(a, 'utf-8')", "x = f(a, 'ascii')"}),
        ("x = name.strip()", "x = name", {"x = name.strip()"}),
        ("x = len(items) + 1  # one more", "x = len(items)  # one", {"x = len(items) + 1  # one"}),
        ("x = total + total * rate", "x = total + len(prices) / 2", set()),
        ("y = 1\nreturn y", "y = 1", {"y = 1\nreturn y"}),
    ],
)
def test_only_single_tokens_are_restored(old, new, restored):
    both = change({"m.py": f"{old}\n"}, {"m.py": f"{new}\n"})
    edits = restoring_edits(both, "m.py", {1})
    assert {edit.applied(both.head.source("m.py")).strip() for edit in edits} == restored


@pytest.mark.parametrize(
    ("first", "second", "alike"),
    [
        ("x = a > b", "x = b < a", True),
        ("x = f(a) if a < 1 else 0", "x = 0 if a >= 1 else f(a)", True),
        ("x = a - (b - 1)", "x = a + 1 - b", True),
        ("x = a >= 50", "x = a > 49", False),
        ("x = min(a)", "x = max(a)", False),
        ("x = 1\ny = 2", "x = 2\ny = 1", False),
    ],
)
def test_rivals_are_told_from_respellings(first, second, alike):
    assert behave_alike(first, second) is alike
