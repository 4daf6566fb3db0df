"""Taking an edit back in parts."""

import ast
import textwrap
from pathlib import Path
from random import Random

import pytest

from tests.reducer.test_statement_map import edit, function
from vibebot.mutants.single_edits import mutations
from vibebot.reducer import Undo, reduce
from vibebot.reducer.brackets import with_expression
from vibebot.reducer.conditions import count_clauses
from vibebot.reducer.parts import all_parts, put_back, with_lines
from vibebot.reducer.statement_map import StatementMap
from vibebot.reducer.tokens import is_accident
from vibebot.scan.source.text import Source

PARTS = {
    "one of two expressions": ("return g(a, b)", "return g(x, y)", "return g(a, y)"),
    "an added argument": ("return g(a)", "return g(x, force=True)", "return g(x)"),
    "an added statement": ("return a", "log(a)\nreturn b", "return b"),
    "an added guard": ("g(a)", "if user:\n    g(b)", "g(b)"),
    "an added try": ("g(a)", "try:\n    g(b)\nexcept E:\n    h()", "g(b)"),
    "an added else": ("g(a)", "if user:\n    h()\nelse:\n    g(b)", "g(b)"),
    "a condition, and not its block": ("if a:\n    n = 1", "if b:\n    n = 2", "if a:\n    n = 2"),
    "all but one statement": ("a = 1\nb = 1\nc = 1", "a = 2\nb = 2\nc = 2", "a = 1\nb = 2\nc = 1"),
    "an operand that needs brackets": ("return (a + b) * 2", "return c * 3", "return (a + b) * 3"),
}


@pytest.mark.parametrize(("old", "new", "between"), PARTS.values(), ids=PARTS)
def test_a_part_can_be_taken_back_alone(old, new, between):
    found = edit(old, new)
    assert function(between) in {undo.applied(found.after.text) for undo in all_parts(found)}


LOST = {
    "between its neighbours": ("a()\nlost(1)\nb()", "a()\nb()", {"a()\nlost(1)\nb()"}),
    "on either side of new code": (
        "a()\nlost(1)\nb()",
        "a()\nn = 5\nb()",
        {"a()\nlost(1)\nn = 5\nb()", "a()\nn = 5\nlost(1)\nb()"},
    ),
    "outside a guard that is new": (
        "a()\nlost(1)\nb()",
        "if user:\n    a()\nb()",
        {"if user:\n    a()\nlost(1)\nb()"},
    ),
    "inside it, if all its neighbours are": (
        "a()\nlost(1)",
        "if user:\n    a()",
        {"if user:\n    a()\n    lost(1)"},
    ),
    "at either end of a rewritten block": (
        "if user:\n    lost(1)",
        "if user:\n    n = 5",
        {"if user:\n    n = 5\n    lost(1)", "if user:\n    lost(1)\n    n = 5"},
    ),
    "in the else that it was in": (
        "if user:\n    a()\nelse:\n    lost(1)",
        "if user:\n    a()\nelse:\n    return 5",
        {"if user:\n    a()\nelse:\n    lost(1)\n    return 5"},
    ),
    "with all its lines": (
        "a()\nwith lost:\n    b(\n        1\n    )",
        "a()",
        {"a()\nwith lost:\n    b(\n        1\n    )"},
    ),
    "nowhere, if its block is gone": (
        "a()\nif user:\n    b()\nelse:\n    lost(1)",
        "a()\nif user:\n    b()",
        set(),
    ),
}


@pytest.mark.parametrize(("old", "new", "wanted"), LOST.values(), ids=LOST)
def test_a_lost_statement_goes_back(old, new, wanted):
    found = edit(old, new)
    texts = {undo.applied(found.after.text) for undo in put_back(found, found.dropped[0])}
    assert texts == set(map(function, wanted))


@pytest.mark.parametrize("end", ["", "\n"])
def test_lines_are_added_at_the_end_of_a_file_with_or_without_a_last_newline(end):
    source = Source.of(f"a = 1{end}")
    assert with_lines(source, range(2, 2), ["b = 2"]).applied(source.text) == f"a = 1\nb = 2{end}"


@pytest.mark.parametrize(
    ("text", "code", "wanted"),
    [
        ("y = X * 2", "a + b", "y = (a + b) * 2"),
        ("y = X + 2", "a * b", "y = a * b + 2"),
        ("y = (X) * 2", "a", "y = a * 2"),
        ("y = g(X)", "a + b", "y = g(a + b)"),
        ("y = g(X)", "a, b", "y = g((a, b))"),
        ("y = not(X)", "a", "y = not a"),
        ("y = X.real", "1", "y = (1).real"),
    ],
)
def test_an_expression_gets_only_the_brackets_that_it_needs(text, code, wanted):
    assert with_expression(text, text.index("X"), text.index("X") + 1, code) == wanted


@pytest.mark.parametrize(
    ("code", "count"),
    [
        ("if a: pass", 1),
        ("if a and not (b or c < d): pass", 3),
        ("x = [r for r in rows if r.ok if r.new]", 2),
        ("x = a if b else c", 1),
        ("while True: pass", 0),
        ("if TYPE_CHECKING: pass", 0),
        ("x = g(a)", 0),
    ],
)
def test_clauses_are_counted(code, count):
    assert count_clauses(ast.parse(code).body) == count


@pytest.mark.parametrize(
    ("now", "was", "wanted"),
    [
        ("a - b", "a + b", True),
        ("g(b, a)", "g(a, b)", True),
        ("name", "name.strip().lower()", True),
        ("a is not b", "a is b", True),
        ("g(a)  # many new words", "g(b)", True),
        ("a and b", "a", False),
        ("h(x)", "g(a)", False),
    ],
)
def test_an_accident_has_at_most_one_new_word(now, was, wanted):
    assert is_accident(now, was) == wanted


def letters(text):
    return (Undo(n, n + 1, "") for n in range(len(text)))


def test_reducing_ends_at_the_least_text_that_holds_and_tries_none_twice():
    tried = []

    def holds(text):
        tried.append(text)
        return "b" in text and "d" in text

    assert list(reduce("abbcde", letters, holds, 100))[-1] == "bd"
    assert len(tried) == len(set(tried))


def test_reducing_stops_after_its_tries():
    assert list(reduce("abcdef", letters, lambda _: True, 2)) == ["bcdef", "cdef"]


def test_any_single_edit_of_real_code_is_undone_by_one_of_its_parts():
    old = Source(Path(textwrap.__file__).read_bytes())
    for slip in Random(1).sample(mutations(old, range(150, 330)), 15):
        found = StatementMap(old, Source.of(slip.applied(old)))
        texts = [Source.of(undo.applied(found.after.text)) for undo in all_parts(found)]
        wanted = ast.dump(old.tree)
        is_same = found.after.parses and ast.dump(found.after.tree) == wanted
        assert is_same or any(t.tree and ast.dump(t.tree) == wanted for t in texts), slip
