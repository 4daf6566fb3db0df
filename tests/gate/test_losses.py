"""What a bugfix takes away, read from the two versions of a function."""

from textwrap import indent

import pytest

from vibebot.gate.losses import loss, restorations
from vibebot.reducer.statement_map import StatementMap
from vibebot.scan.source.text import Source


def function(body):
    return f"def f(user, rows):\n{indent(body, '    ')}\n"


def edit(old, new):
    return StatementMap(Source.of(function(old)), Source.of(function(new)))


LOST = {
    "guard": ("if not user:\n    raise E\nreturn 1", "return 1", "if not user:"),
    "raise": (
        "if not user:\n    raise E(1)\nreturn 1",
        "if not user:\n    E(1)\nreturn 1",
        "raise",
    ),
    "clause": ("return user and rows", "return rows", "part of `return user and rows`"),
    "filter": ("return [r for r in rows if r.ok]", "return [r for r in rows]", "part of"),
    "ternary": ("return rows if user else []", "return rows", "part of"),
    "lock": ("with user.lock:\n    rows.pop()", "rows.pop()", "with user.lock:"),
    "assertion": ("assert user.ok\nreturn 1", "print(user.ok)\nreturn 1", "assert"),
    "call": ("authorise(user)\nreturn 1", "print(user)\nreturn 1", "authorise(user)"),
    "setter": ("user.set_level(user.level, 1)", "user.level += 1", "set_level"),
    "store": ("user.seen = True\nreturn 1", "return 2", "user.seen"),
    "bare deletion": ("rows = clean(rows)\nn = 1\nreturn rows", "n = 1\nreturn rows", "clean"),
}
KEPT = {
    "corrected": ("return rows[0]", "return rows[-1]"),
    "another method": ("rows.append(user)", "rows.extend(user)"),
    "lost return": ("g(rows)", "return g(rows)"),
    "doubled": ("rows.pop()\nrows.pop()", "rows.pop()"),
    "moved": ("g(rows)\nh(rows)", "h(rows)\ng(rows)"),
    "wrapped": ("g(rows)", "if user:\n    g(rows)"),
    "inlined": ("n = g(rows)\n\nreturn n", "\nreturn g(rows)"),
    "argument added": ("g(\n    rows,\n)", "g(\n    rows,\n    user,\n)"),
    "comprehension": (
        "out = []\nfor r in rows:\n    out.append(r)\nreturn out",
        "return [r + 1 for r in rows]",
    ),
}


@pytest.mark.parametrize(("old", "new", "said"), LOST.values(), ids=LOST)
def test_a_loss_is_named(old, new, said):
    assert said in loss(edit(old, new))


@pytest.mark.parametrize(("old", "new"), KEPT.values(), ids=KEPT)
def test_a_correction_loses_nothing(old, new):
    assert loss(edit(old, new)) == ""


def test_a_dropped_statement_goes_back_beside_a_fix():
    dropped = edit("saved = rows.save()\nreturn saved - 1", "return len(rows)")
    texts = {undo.applied(dropped.after.text) for undo in restorations(dropped)}
    assert function("saved = rows.save()\nreturn len(rows)") in texts
