import ast
from pathlib import Path

import pytest

from vibebot.mutants.single_edits import mutations
from vibebot.reducer.tokens import old_tokens
from vibebot.repair.search.plain import plainest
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
    ],
)
def test_only_single_tokens_are_restored(old, new, restored):
    undos = old_tokens(Source.of(f"{old}\n"), Source.of(f"{new}\n"), {1})
    assert {undo.applied(f"{new}\n").strip() for _, undo in undos} == restored


@pytest.mark.parametrize(
    ("written", "edited", "plain"),
    [
        ("2 * f(x)", "1 * f(x)", "f(x)"),
        ("n ** 2", "n ** 1", "n"),
        ("(a + b) * 2", "(a + b) * 1", "a + b"),
        ("c - (a + b) * 2", "c - (a + b) * 1", "c - (a + b)"),
        ("xs[i + 1]", "xs[i + 0]", "xs[i]"),
        ("range(n - 1)", "range(n - 1 + 1)", "range(n)"),
        ("range(n + 1)", "range(n + 1 + 1)", "range(n + 2)"),
        ("(n - 1) * size", "(n) * size", "n * size"),
        ("(n) * size", "((n - 1)) * size", "(n - 1) * size"),
        ("f(a) * 1 + b", "f(a) * 1 - b", "f(a) * 1 - b"),
        ("a * 2.0", "a * 1.0", "a * 1.0"),
        ("a * b", "a * a", "a * a"),
        ("a * 2", "a * 0", None),
        ("2 // a", "0 // a", None),
        ("2 ** a", "1 ** a", None),
        ("a - b", "a - a", None),
        ("a < b", "b < b", None),
        ("min(a, b)", "min(a, a)", None),
        ("xs[a:b]", "xs[a:a]", None),
        ("search(mid, end)", "search(end, end)", None),
    ],
)
def test_an_edit_is_made_plain_or_dropped(written, edited, plain):
    code = "def search(a, b):\n    return {}\n"
    found = plainest(Source.of(code.format(written)), code.format(edited), 2)
    assert found == (plain and code.format(plain))


@pytest.mark.parametrize(
    ("value", "is_swap"), [("low", True), ("lwo", False), ("box.top", True), ("box.tpo", False)]
)
def test_mending_a_misspelling_is_no_swap_of_names(value, is_swap):
    source = Source.of(f"def f(low, high, box):\n    use(box.top, box.end)\n    return {value}\n")
    found = [each for each in mutations(source, {3}) if each.edit.text in ("high", "end")]
    assert found[0].swaps_name == is_swap
