"""Notes on changed lines that the tests execute, but do not check."""

import pytest

from vibebot.mutants.telling import telling_mutants
from vibebot.scan.index.module import Module
from vibebot.scan.source.text import Source

PATIENT = "[tool.vibebot.tests]\nmutant-seconds = 300\n"
FREE = "def ships_free(amount):\n    return amount >= 50\n"


def checking(*claims):
    return "from shop import *\n\n\ndef test():\n" + "".join(f"    {c}\n" for c in claims)


def notes(repo, code, test, settings=PATIENT, flag="--no-model"):
    repo.commit({"shop.py": "", "pyproject.toml": settings})
    report = repo.stage({"shop.py": code, "test_shop.py": test}).review(flag)
    return [(f["severity"], f["line"], f["message"]) for f in report["findings"]]


@pytest.mark.parametrize(
    ("at_the_bound", "step"),
    [
        ("pass", "no test has `amount == 50`"),
        ("ships_free(50)", "add a test that tells them apart"),
        ("assert ships_free(50)", None),
    ],
)
def test_the_missing_value_is_named_only_if_no_test_has_it(repo, at_the_bound, step):
    test = checking("assert ships_free(99)", "assert ships_free(1) is False", at_the_bound)
    said = f"the tests still pass with `>` in place of `>=`; {step}"
    assert notes(repo, FREE, test) == ([("note", 2, said)] if step else [])


def test_a_function_gets_one_note_and_a_review_five(repo):
    code = "".join(f"def f{n}(a, b):\n    return a + b - 1\n" for n in range(7))
    found = notes(repo, code, checking(*(f"f{n}(1, 2)" for n in range(7))))
    assert [line for _, line, _ in found] == [2, 4, 6, 8, 10]


def test_work_that_a_fixture_hands_on_is_checked_by_the_later_test(repo):
    test = (
        "import pytest\nfrom shop import *\n"
        "@pytest.fixture(scope='module')\ndef value(): return total(1, 2)\n"
        "def test_first(value): pass\ndef test_second(value): assert value == 3\n"
    )
    assert notes(repo, "def total(a, b):\n    return a + b\n", test) == []


@pytest.mark.parametrize(
    ("settings", "flag"), [(PATIENT.replace("300", "0"), "--no-model"), (PATIENT, "--quick")]
)
def test_there_is_none_if_turned_off_or_at_a_commit(repo, settings, flag):
    assert notes(repo, FREE, checking("assert ships_free(99)"), settings, flag) == []


def test_only_what_the_diff_brought_is_questioned(repo):
    old = "def f(a, b=0, c=0):\n    return a\ndef g(a, b, c):\n    return f(a, b=b)\n"
    test = checking("assert g(1, 2, 3) == 1")
    repo.commit({"shop.py": old, "test_shop.py": test, "pyproject.toml": PATIENT})
    (note,) = repo.stage({"shop.py": old.replace("b=b", "b=b, c=c")}).review("--no-model")[
        "findings"
    ]
    assert "without the argument `c=c`" in note["message"]


EDITS = {
    "if a and b: go()": [
        "with `a and b` negated",
        "without the condition `a`",
        "without the condition `b`",
        "without `go()`",
    ],
    "x = f(a, strict=strict, flag=True)": ["without the argument `strict=strict`"],
    "return True": ["with `False` in place of `True`"],
    "x = a or b": [],
    "x = top if x > top else x": ["with `x > top` negated"],
    "log.info('%s', a + b)": [],
    "if a > 1: logger.debug('many')": [],
    "self._cache[a + 1] = b": [],
    "if self._index is None: self._index = build()": [],
    "raise ValueError(a + b)": [],
    "file.close()": [],
}


@pytest.mark.parametrize(("code", "said"), EDITS.items())
def test_only_edits_that_can_change_behaviour_are_tried(code, said):
    module = Module(Source.of(f"def f():\n    {code}\n"))
    mutants = telling_mutants(module, module.tree.body[0].body[0], {2})
    assert sorted(each.said for each in mutants) == sorted(said)
