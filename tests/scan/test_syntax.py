import ast

import pytest

from vibebot.scan.source.text import Source


def read(text):
    source = Source(text.encode())
    return source, lambda node: source.text[slice(*source.span(node))]


@pytest.mark.parametrize(
    "statement",
    ["type Price = int", "type Pair[T] = tuple[T, T]", "lazy import json", "lazy from a import b"],
)
def test_a_newer_statement_is_one_statement(statement):
    source, text_of = read(f"x = 1\n{statement}\nif x:\n    {statement}\n")
    assert [text_of(node) for node in source.tree.body[:2]] == ["x = 1", statement]
    assert [text_of(node) for node in source.tree.body[2].body] == [statement]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("def f[É: Bound = Default, *Ts](x): return after", ["Bound", "Default", "after"]),
        ("class C[\n    T: (A, B),\n](Base): pass", ["A", "B", "Base"]),
        ('f"é {row["é"]} {(width)!r:>{pad}}", after', ["after", "pad", "row", "width"]),
        ('t"é {name}", after', ["after", "name"]),
        ("try: pass\nexcept A, B: after", ["A", "B", "after"]),
    ],
)
def test_names_keep_their_positions(text, names):
    source, text_of = read(text + "\n")
    found = [node for node in ast.walk(source.tree) if isinstance(node, ast.Name)]
    assert sorted(map(text_of, found)) == sorted(node.id for node in found) == names


def test_strings_that_python_can_read_are_left_alone():
    source, _ = read('type X = int\nprint(f"a {b}" "c")\n')
    assert ast.unparse(source.tree.body[1]) == "print(f'a {b}c')"


@pytest.mark.parametrize("text", ["def f(:\n", "type X = \n", "x = " + "(" * 5000 + "\n"])
def test_broken_code_has_no_tree(text):
    assert read(text)[0].tree is None
