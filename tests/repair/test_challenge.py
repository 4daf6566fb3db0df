"""Real reviews of patches that pass the tests, and yet may be no fix."""

import re

import pytest

from tests.model.server import says, serving

PATIENT = "[tool.vibebot.repair]\nsearch-seconds = 600\n"
NO_SEARCH = "[tool.vibebot.repair]\nsearch-seconds = 0\n"


@pytest.fixture
def review(repo, python_alone):
    """The tests are old if there is `old` code, and otherwise come with the `new`."""

    def run(new, *checks, old="", draft="", settings=PATIENT, beside=None):
        pairs = enumerate(check.replace(" == ", ", ") for check in checks)
        methods = "".join(f"    def test_{n}(self): self.assertEqual({c})\n" for n, c in pairs)
        tests = {
            "test_m.py": f"import unittest\nfrom m import f\nclass T(unittest.TestCase):\n{methods}"
        }
        repo.commit(
            {"pyproject.toml": settings, **(beside or {})} | ({"m.py": old} | tests if old else {})
        )
        repo.stage({"m.py": new} | tests)
        with serving(says(draft)) as server:
            model = ("--model", "m", "--model-url", server.url) if draft else ("--no-model",)
            return repo.review(*model, env={"VIBEBOT_PYTHON": python_alone})

    return run


def hint(report):
    assert report["suggestions"] == []
    return " ".join(report["notices"])


def added(report):
    (suggestion,) = report["suggestions"]
    return [line.strip() for line in re.findall(r"^\+(?!\+)(.*)", suggestion["patch"], re.M)]


def test_a_guess_from_one_example_is_only_a_hint(review):
    report = review("def f(items, size):\n    return items // size\n", "f(45, 20) == 3")
    assert "`return items // size + 1` passes, but is a guess from only one example" in hint(report)


@pytest.mark.parametrize(
    ("checks", "backing"),
    [
        (["f([1, 2]) == 2", "f([1, 2]) + 1 == 3"], "only one example backs it, which is weak"),
        (["f([1, 2]) == 2", "f([5, 3]) == 5"], "2 distinct examples back it"),
    ],
)
def test_a_proof_counts_its_examples(review, checks, backing):
    (suggestion,) = review("def f(xs):\n    return min(xs)\n", *checks)["suggestions"]
    assert suggestion["proof"]["summary"].endswith(backing)


WIDTH = "def f(rows, heads):\n    return len(rows[0]) * 2 if heads else rows\n"


def test_another_name_that_mends_one_example_is_only_a_hint(review):
    report = review(WIDTH, "f([], ['ab']) == 4", "f([], []) == []")
    assert "only one example tells it from your code" in hint(report)


def test_another_name_that_mends_two_examples_is_suggested(review):
    report = review(WIDTH, "f([], ['ab']) == 4", "f(['a'], ['abc']) == 6")
    assert added(report) == ["return len(heads[0]) * 2 if heads else rows"]


GUARD = "def f(text):\n    if {}:\n        return None\n    return len(text)\n"


@pytest.mark.parametrize(
    ("new", "check", "control"),
    [
        (GUARD.format("text.isalpha()"), "f('ab') == 2", "if False:"),
        (GUARD.format("not text.isdigit()"), "f('ab') == 2", "if False:"),
        (GUARD.format("text.isdigit() and text.isalpha()"), "f('ab') == None", "if True:"),
        ("def f(token):\n    return token is not None\n", "f('a') == False", "return False"),
    ],
)
def test_an_edit_that_may_only_switch_code_off_is_a_hint(review, new, check, control):
    assert f"passes, but so does `{control}`" in hint(review(new, check))


@pytest.mark.parametrize(
    ("old", "new", "checks", "mended"),
    [
        ("", "text.isalpha()", ["f('ab') == 2", "f('1') == None"], "not text.isalpha()"),
        ("not text.isalpha()", "text.isalpha()", ["f('ab') == 2"], "not text.isalpha()"),
        ("", "text <= 'b'", ["f('b') == 1", "f('a') == None"], "text < 'b'"),
    ],
    ids=["both outcomes are tested", "the base backs it", "only a bound moves"],
)
def test_an_edit_to_a_condition_with_evidence_is_suggested(review, old, new, checks, mended):
    report = review(GUARD.format(new), *checks, old=old and GUARD.format(old))
    assert added(report) == [f"if {mended}:"]


RIVALRY = ("def f(a, b):\n    return a * b\n", "f(4, 2) == 2", "f(9, 3) == 3")


def test_rivals_that_disagree_give_the_input_that_tells_them_apart(review):
    said = hint(review(*RIVALRY))
    assert "`return a / b` and `return a // b` both pass" in said
    assert re.search(
        r"`f\(\d, \d\)` gives [\d.]+ with the first and gives \d with the second", said
    )


def test_the_model_settles_a_rivalry(review):
    report = review(*RIVALRY, draft="def f(a, b):\n    return divmod(a, b)[0]\n")
    assert added(report) == ["return a // b"]


def test_a_model_that_agrees_with_no_rival_settles_nothing(review):
    report = review(*RIVALRY, draft="def f(a, b):\n    return min(a, b)\n")
    assert "agrees with neither" in hint(report)


def test_an_edit_that_alters_the_callers_list_is_refused(review):
    new = (
        "def f(items):\n    flat = []\n    for item in items:\n"
        "        flat.extend(item) if isinstance(item, list) else flat.append(item)\n"
        "    return flat\n"
    )
    report = review(new, "f([1, [2, [3]]]) == [1, 2, 3]", "f([[4]]) == [4]")
    assert "alters the caller's `items`" in hint(report)


def test_an_edit_that_hangs_where_its_rival_does_not_is_never_offered(review):
    new = (
        "def f(n, flags):\n    row = list(flags)\n    lo, hi = 0, n\n    while lo < hi:\n"
        "        mid = (lo + hi) // 2\n        if row[mid]:\n            hi = mid\n"
        "        else:\n            lo = hi + 1\n    return lo\n"
    )
    report = review(new, "f(4, [0, 0, 0, 1]) == 3", "f(3, [0, 0, 1]) == 2", "f(2, [1, 1]) == 0")
    # `lo = hi - 1` passes too, and is the likeliest edit. These two always give the same result.
    assert added(report) in (["lo = mid + 1"], ["lo = lo + 1"])


OLD_PRICE = "def f(net):\n    return net + 5\n"


def test_a_dead_store_is_refused_and_the_new_value_shown(review):
    new = "def f(net):\n    fee = 2\n    total = net + 5\n    total += fee\n    return total\n"
    said = hint(review(new, "f(100) == 105", old=OLD_PRICE))
    assert "cancels new code" in said
    assert "update the test at test_m.py:4 instead: `f(100)` now gives 107" in said


def test_the_old_behaviour_in_other_words_is_called_so_first(review):
    new = "def f(price):\n    fee = 6\n    return sum([fee, price])\n"
    (suggestion,) = review(new, "f(100) == 105", "f(0) == 5", old=OLD_PRICE)["suggestions"]
    assert suggestion["note"].startswith("This only restores the old behaviour.")
    assert "`f(100)` now gives 106, where the test expects that it gives 105" in suggestion["note"]


def test_a_stale_template_is_named_and_not_the_test(review):
    old = "def f(name):\n    return open('page.html').read().replace('buyer', name)\n"
    beside = {"page.html": "{{ buyer }}"}
    report = review(old.replace("buyer", "client"), "f('A') == '{{ A }}'", old=old, beside=beside)
    note = report["suggestions"][0]["note"]
    assert "update the template instead: page.html:1 still has `buyer`" in note


def test_a_missing_migration_is_not_put_to_the_model(review):
    old = (
        "import sqlite3\ndef f():\n    db = sqlite3.connect(':memory:')\n"
        "    db.execute('create table t (a)')\n    return list(db.execute('select a from t'))\n"
    )
    report = review(old.replace("select a", "select b"), "f() == []", old=old, draft="x")
    assert "makemigrations" in hint(report) and report["model_calls"] == 0


@pytest.mark.parametrize(
    ("body", "why"),
    [
        ("return xs[0] + xs[1]", "raises IndexError"),
        (
            "n = i = 0\n    while i < 2: n, i = n + sum(xs[i:][:1]), i + len(xs)//2\n    return n",
            "never ends",
        ),
    ],
)
def test_a_draft_that_breaks_on_other_inputs_is_refused(review, body, why):
    new, draft = "def f(xs):\n    return len(xs)\n", f"def f(xs):\n    {body}\n"
    report = review(new, "f([3, 4]) == 7", "f([1, 5]) == 6", draft=draft, settings=NO_SEARCH)
    assert why in hint(report)


TOTAL = "def f(prices, rate):\n    net = sum(prices)\n    return net - net * rate\n"
EXTRAS = {
    "comments": "    # Add them up.\n    net = sum(prices)\n    return net + net * rate  # fixed\n",
    "check": "    if rate < 0:\n        raise ValueError(rate)\n    net = sum(prices)\n"
    "    return net + net * rate\n",
    "check beside the fix": "    net = sum(prices)\n    if not prices:\n        return 0\n"
    "    return net + net * rate\n",
    "rename": "    amount = sum(prices)\n    return amount + amount * rate\n",
    "wrapper": "    net = sum(prices)\n    return round(net + net * rate, 2)\n",
    "other expression": "    net = sum(prices)\n    return net + net * abs(rate)\n",
    "branch": "    net = sum(prices)\n    if rate >= 0:\n        return net + net * rate\n"
    "    else:\n        raise ValueError(rate)\n",
}


@pytest.mark.parametrize("body", EXTRAS.values(), ids=EXTRAS)
def test_only_the_fix_survives_of_a_draft(review, body):
    checks, draft = ("f([10, 30], 0.5) == 60", "f([4], 1) == 8"), f"def f(prices, rate):\n{body}"
    report = review(TOTAL, *checks, draft=draft, settings=NO_SEARCH)
    assert added(report) == ["return net + net * rate"]


def test_a_guard_that_keeps_the_fix_from_crashing_stays(review):
    new, checks = "def f(xs):\n    return sum(xs)\n", ("f([2, 4]) == 3", "f([5, 7]) == 6")
    draft = "def f(xs):\n    return sum(xs) / len(xs) if xs else 0\n"
    report = review(new, *checks, draft=draft, settings=NO_SEARCH)
    assert added(report) == ["return sum(xs) / len(xs) if xs else 0"]


def test_a_line_that_the_diffs_own_tests_pass_with_is_not_bent_to_one_old_test(repo):
    test = "from m import f\ndef test(): assert f({}) == 20\n".format
    old = {"m.py": "def f(price, fee):\n    return max(20, fee)\n"}
    repo.commit(old | {"pyproject.toml": PATIENT, "test_old.py": test("27, 7")})
    repo.stage(
        {"m.py": "def f(price, fee):\n    return price + fee\n", "test_new.py": test("20, 0")}
    )
    assert "`return price - fee` passes, but only one" in hint(repo.review("--no-model"))
