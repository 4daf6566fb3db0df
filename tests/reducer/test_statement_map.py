"""Which statement of the old version is which of the new."""

from textwrap import indent

import pytest

from vibebot.reducer.renames import with_renames
from vibebot.reducer.statement_map import StatementMap, code_of
from vibebot.scan.source.text import Source


def function(body):
    return f"def f(user, rows):\n{indent(body, '    ')}\n"


def edit(old, new):
    return StatementMap(Source.of(function(old)), Source.of(function(new)))


def told(found):
    """`-` marks a dropped statement, `+` an added one, and `>` one that became another."""
    old, new = found.before, found.after
    return [
        *(f"- {code_of(old, each)}" for each in found.dropped),
        *(f"+ {code_of(new, each)}" for each in found.added),
        *(f"{code_of(old, a)} > {code_of(new, b)}" for a, b in found.changed.items()),
    ]


EDITS = {
    "an operator": ("return a + b", "return a - b", ["return a + b > return a - b"]),
    "a new value for one name": ("n = 1", "n = len(rows)", ["n = 1 > n = len(rows)"]),
    "a line inside a statement": (
        "g(\n    a,\n)",
        "g(\n    a,\n    b,\n)",
        ["g( a, ) > g( a, b, )"],
    ),
    "only a heading": ("if a:\n    g()", "if a or b:\n    g()", ["if a: > if a or b:"]),
    "a guard around old code": ("g(rows)", "if user:\n    g(rows)", ["+ if user:"]),
    "a guard taken away": ("if user:\n    g(rows)", "g(rows)", ["- if user:"]),
    "another kind of block": ("if a:\n    g()", "while a:\n    g()", ["- if a:", "+ while a:"]),
    "another function with the same arguments": (
        "authorise(user, rows)",
        "print(user, rows)",
        ["- authorise(user, rows)", "+ print(user, rows)"],
    ),
    "another method of one object": (
        "rows.append(user)",
        "rows.insert(user)",
        ["rows.append(user) > rows.insert(user)"],
    ),
    "a move": ("g(rows)\nh(user)\nreturn 1", "h(user)\ng(rows)\nreturn 1", []),
    "a comment": ("g(rows)", "g(rows)  # why", []),
    "other quotes and wrapping": ("g('a', rows)", 'g(\n    "a",\n    rows,\n)', []),
    "one of two equal statements": ("g()\nh()\ng()", "g()\nh()", ["- g()"]),
    "the subject of a match": (
        "match a:\n    case 1:\n        g()",
        "match b:\n    case 1:\n        g()",
        ["match a: > match b:"],
    ),
}


@pytest.mark.parametrize(("old", "new", "wanted"), EDITS.values(), ids=EDITS)
def test_an_edit_is_told_by_statement(old, new, wanted):
    assert told(edit(old, new)) == wanted


def test_a_statement_is_followed_wherever_it_went():
    found = edit(
        "keep()\ndrop(user)\nn = 1\nmove()\nreturn n", "move()\nx = 0\nkeep()\nn = 2\nreturn n"
    )
    successors = [found.successor(each) for each in found.before.tree.body[0].body]
    assert [each and each.lineno for each in successors] == [4, None, 5, 2, 6]


RENAMES = {
    "a local, in a lost statement too": (
        "n = g()\nlog(n)\nreturn n",
        "count = g()\nreturn count",
        "count = g()\nlog(count)\nreturn count",
    ),
    "an attribute": (
        "user.nick = 1\nlog(user.nick)",
        "user.alias = 1",
        "user.alias = 1\nlog(user.alias)",
    ),
    "not inside a string": (
        "n = g()\nlog('n')\nreturn n",
        "k = g()\nreturn k",
        "k = g()\nlog('n')\nreturn k",
    ),
    "not while the old name is still used": ("n = g()\nreturn n", "k = g()\nreturn n", None),
    "not to a name that was there before": ("k = 1\nreturn n + k", "k = 1\nreturn k + k", None),
}


@pytest.mark.parametrize(("old", "new", "renamed"), RENAMES.values(), ids=RENAMES)
def test_old_code_gets_the_new_names(old, new, renamed):
    assert with_renames(edit(old, new), {}).text == function(renamed or old)


def test_a_local_is_renamed_only_in_its_own_function():
    other = "\n\ndef g(n):\n    return n\n"
    old, new = function("n = 1\nreturn n") + other, function("k = 1\nreturn k") + other
    assert with_renames(StatementMap(Source.of(old), Source.of(new)), {}).text == new


def test_a_rename_in_another_file_is_followed_unless_this_one_keeps_the_name():
    renames = {"fetch": "load", "save": "store"}
    found = edit("fetch(user)\nsave(user)", "save(user)")
    assert with_renames(found, renames).text == function("load(user)\nsave(user)")
