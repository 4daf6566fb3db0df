"""From a failing test to its guilty line and a proven fix, with no model."""

import pytest

from tests.helpers import ORDERS, SHOP, TYPO

PATH = "shop/orders.py"
COUNT = "\n\ndef count(prices):\n    return len(prices)\n"


def a_test(imports, body):
    case = f"class T(unittest.TestCase):\n    def test(self):\n        {body}\n"
    return f"import unittest\n{imports}\n{case}"


def review(repo, edits, before=SHOP):
    patient = {"pyproject.toml": "[tool.vibebot.repair]\nsearch-seconds = 600\n"}
    return repo.commit(before | patient).stage(edits).review("--no-model")


def errors(report):
    return [
        (f["rule"], f["path"], f["line"]) for f in report["findings"] if f["severity"] == "error"
    ]


def mended(repo, report, path=PATH):
    return repo.git("show", f"{report['suggestions'][-1]['commit']}:{path}")


def test_slip_is_blamed_on_its_line_and_the_rest_of_the_diff_survives(repo):
    wanted = ORDERS.replace("subtotal + subtotal * rate", "subtotal * (1 + rate)") + COUNT
    report = review(repo, {PATH: wanted.replace(">= 50", "> 50")})
    (finding,), (suggestion,) = report["findings"], report["suggestions"]
    assert errors(report) == [("test-failure", PATH, 7)]
    assert "test_ships_free" in finding["message"] and "[False, True, True]" in finding["message"]
    assert finding["suggestion"] == suggestion["id"]
    assert (suggestion["source"], suggestion["proof"]["level"]) == ("search", "fail-to-pass")
    assert "update the test" in suggestion["note"]
    assert mended(repo, report) == wanted


@pytest.mark.smoke
def test_bug_in_new_code(repo):
    wanted = (
        f"{ORDERS}\n\ndef due(paid, price):\n    rest = paid - price\n    return max(rest, 0)\n"
    )
    test = a_test("from shop.orders import due", "self.assertEqual([due(9, 7), due(5, 9)], [2, 0])")
    slip = wanted.replace("paid - price", "price - paid")
    report = review(repo, {PATH: slip, "tests/test_due.py": test})
    assert errors(report) == [("test-failure", PATH, 11)]
    assert mended(repo, report) == wanted


def test_rewritten_line_is_blamed_but_not_reverted(repo):
    report = review(
        repo, {PATH: ORDERS.replace("subtotal + subtotal * rate", "len(prices)") + COUNT}
    )
    assert (errors(report), report["suggestions"]) == ([("test-failure", PATH, 3)], [])
    assert "undoing `return len(prices)` at shop/orders.py:3 does" in report["notices"][0]


def test_two_bugs_get_a_finding_and_a_fix_each(repo):
    report = review(repo, {PATH: ORDERS.replace(">= 50", "> 50").replace("l + s", "l - s")})
    assert sorted(errors(report)) == [("test-failure", PATH, 3), ("test-failure", PATH, 7)]
    assert mended(repo, report) == ORDERS


def test_failure_that_a_scan_error_explains_is_not_reported_twice(repo):
    report = review(repo, {PATH: ORDERS.replace("sum(prices)", "frobnicate(prices)")})
    assert (errors(report), report["tests"]["status"]) == ([("undefined-name", PATH, 2)], "failed")


def test_bug_hidden_behind_a_typo(repo):
    report = review(repo, {PATH: TYPO.replace("* rate", "/ rate")})
    assert [suggestion["source"] for suggestion in report["suggestions"]] == ["rule", "search"]
    assert mended(repo, report) == ORDERS


def test_line_is_the_users_although_an_earlier_fix_added_an_import(repo):
    slips = ORDERS.replace("sum(prices)", "math.fsum(prices)").replace(">= 50", "> 50")
    assert errors(review(repo, {PATH: slips}))[-1] == ("test-failure", PATH, 7)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("LIMIT = 50\n", "LIMIT = 5\n"),
        ("    return amount >= LIMIT\n", "    amount >= LIMIT\n"),
        ("def ships_free(amount, on=True):\n", "def ships_free(amount, on=False):\n"),
    ],
    ids=["constant", "lost-return", "default"],
)
def test_slips_outside_the_traced_lines(repo, old, new):
    good = ORDERS.partition("def ships_free")[0] + (
        "LIMIT = 50\ndef ships_free(amount, on=True):\n"
        "    if not on:\n        return False\n    return amount >= LIMIT\n"
    )
    assert mended(repo, review(repo, {PATH: good.replace(old, new)}, SHOP | {PATH: good})) == good


def test_two_slips_that_share_their_tests_are_proven_together(repo):
    words = "class Words:\n    YES = 'yes'\n\n\nclass More:\n    NO = 'no'\n"
    check = "    def test_{0}(self): self.assertEqual(words.{1}, '{0}')\n"
    test = "import unittest\nfrom shop import words\nclass T(unittest.TestCase):\n"
    test += check.format("yes", "Words.YES") + check.format("no", "More.NO")
    before = SHOP | {"shop/words.py": words, "tests/test_words.py": test}
    report = review(
        repo, {"shop/words.py": words.replace("yes", "yse").replace("no", "on")}, before
    )
    assert mended(repo, report, "shop/words.py") == words
    ids = [suggestion["id"] for suggestion in report["suggestions"]]
    assert all(suggestion["proof"]["includes"] == ids for suggestion in report["suggestions"])


CLEAN = """\
import re


def clean(name, seen):
    if not name:
        return ""
    name = re.sub(" +", " ", name)
    seen.append(name)
    return name.strip().title()
"""
FEATURE = (
    CLEAN.replace("name", "text").replace("seen)", "seen, end='')").replace("e()", "e() + end")
)
CLEAN_CHECKS = """seen = []
        self.assertEqual([clean(x, seen) for x in (" a  b", None)], ["A B", ""])
        self.assertEqual(seen, [" a b"])"""
LOSSES = {
    "guard": {'    if not text:\n        return ""\n': ""},
    "call": {"    seen.append(text)\n": ""},
    "statement and its import": {"import re\n\n\n": "", '    text = re.sub(" +", " ", text)\n': ""},
    "order": {
        "    seen.append(text)\n": "",
        "    text = re": "    seen.append(text)\n    text = re",
    },
}


@pytest.mark.parametrize("swaps", LOSSES.values(), ids=LOSSES)
def test_what_a_feature_lost_is_put_back_under_its_new_names(repo, swaps):
    slipped = FEATURE
    for old, new in swaps.items():
        slipped = slipped.replace(old, new)
    test = a_test("from shop.clean import clean", CLEAN_CHECKS)
    before = SHOP | {"shop/clean.py": CLEAN, "tests/test_clean.py": test}
    assert (
        mended(repo, review(repo, {"shop/clean.py": slipped}, before), "shop/clean.py") == FEATURE
    )


def test_deleted_line_is_blamed_at_the_gap(repo):
    good = ORDERS.replace("    return amount", "    amount = abs(amount)\n    return amount")
    test = a_test("from shop.orders import ships_free", "self.assertTrue(ships_free(-60))")
    report = review(repo, {PATH: ORDERS}, SHOP | {PATH: good, "tests/test_refund.py": test})
    assert errors(report) == [("test-failure", PATH, 6)]


def test_a_test_that_fails_only_after_another_gets_no_wrong_fix(repo):
    tests = {
        f"tests/test_{n}.py": a_test("from shop.calc import get", f"assert get({n}) == {n * 2}")
        for n in (1, 5)
    }
    calc = "CACHE = {}\ndef get(k):\n    return k * 2\n"
    cached = calc.replace("k * 2", "CACHE.setdefault('k', k * 2)")
    repo.commit(SHOP | tests | {"shop/calc.py": calc}).stage({"shop/calc.py": cached})
    report = repo.review("--no-model")
    assert report["tests"]["status"] == "failed"
    assert all("setdefault(k, " in each["patch"] for each in report["suggestions"])


def test_data_file_is_blamed(repo):
    test = a_test(
        "import pathlib", "self.assertIn('20', pathlib.Path('shop/rate.txt').read_text())"
    )
    before = SHOP | {"shop/rate.txt": "rate\n20\n", "tests/test_rate.py": test}
    report = review(repo, {"shop/rate.txt": "rate\n2O\n", PATH: ORDERS + COUNT}, before)
    assert errors(report) == [("test-failure", "shop/rate.txt", 2)]


def test_new_test_that_fails_is_blamed_itself(repo):
    test = a_test("from shop.orders import total", "self.assertEqual(total([1], 0), 77)")
    report = review(repo, {"tests/test_new.py": test})
    assert (errors(report), report["suggestions"]) == (
        [("test-failure", "tests/test_new.py", 5)],
        [],
    )


def test_endless_loop_is_mended(repo):
    loop = "def up_to(n):\n    i = 0\n    while i < n:\n        i += 1\n    return i\n"
    test = a_test("from shop.loop import up_to", "self.assertEqual(up_to(3), 3)")
    repo.commit(SHOP | {"shop/loop.py": loop, "tests/test_loop.py": test})
    repo.stage({"shop/loop.py": loop.replace("+=", "-=")})
    assert mended(repo, repo.review("--no-model", "--test-timeout", "6"), "shop/loop.py") == loop


def test_quick_mode_does_not_search(repo):
    report = repo.commit(SHOP).stage({PATH: ORDERS.replace(">= 50", "> 50")}).review("--quick")
    assert report["suggestions"] == []


BOX = "class Box:\n    def __init__(self):\n        self.items = []\n        self.limit = 2\n\n"
BOX += "    def has_room(self):\n        return len(self.items) < self.limit\n\n"
BOX += "    def __repr__(self):\n        return f'Box({self.limit})'\n"


@pytest.mark.parametrize("is_meant", [False, True])
def test_lost_attribute_is_put_back_unless_a_use_went_with_it(repo, is_meant):
    test = a_test("from shop.box import Box", "self.assertTrue(Box().has_room())")
    slipped = BOX.replace("        self.limit = 2\n", "") + COUNT
    slipped = slipped.replace("{self.limit}", "") if is_meant else slipped
    before = SHOP | {"shop/box.py": BOX, "tests/test_box.py": test}
    report = review(repo, {"shop/box.py": slipped}, before)
    assert errors(report)
    assert [mended(repo, report, "shop/box.py") for _ in report["suggestions"]] == (
        [] if is_meant else [BOX + COUNT]
    )


def test_feature_is_not_undone_for_a_test_that_the_base_failed_too(repo):
    old = "def pad(text, fill=None):\n    return text\n\n\ndef label(text):\n    return pad(text)\n"
    new = old.replace("return text", "return text + fill.glyph if fill else text")
    new = new.replace("pad(text)", "pad(text, '.')")
    wanted = a_test("from shop.pad import label", "self.assertEqual(label('a'), 'a.')")
    anyway = a_test("from shop.pad import label", "self.assertEqual(label('a')[0], 'a')")
    before = SHOP | {"shop/pad.py": old, "tests/test_a.py": anyway, "tests/test_b.py": wanted}
    report = review(
        repo, {"shop/pad.py": new, "tests/test_b.py": f"{wanted}        pass\n"}, before
    )
    assert errors(report)
    assert all("'.')" in mended(repo, report, "shop/pad.py") for _ in report["suggestions"])


def test_a_class_does_not_get_its_old_base_back(repo):
    old = "class Bag(dict):\n    def put(self, key):\n        self[key] = 1\n"
    new = "class Bag:\n    held = {}\n\n    def put(self, key):\n        self.held[key] = 1\n"
    test = a_test("from shop.bag import Bag", "self.assertEqual(len(getattr(Bag, '__mro__')), 3)")
    report = review(
        repo, {"shop/bag.py": new}, SHOP | {"shop/bag.py": old, "tests/test_b.py": test}
    )
    assert errors(report) and report["suggestions"] == []
    assert "undoing `class Bag:`" in " ".join(report["notices"])


def test_a_part_of_the_diff_is_not_taken_back_if_another_slip_explains_the_failure(repo):
    old = "def pick(one, many, n):\n    return one if n == 1 else many\n\n\n"
    old += "def told(n):\n    return pick('all items', 'all items', n)\n"
    new = old.replace("'all items', 'all items'", "'all items', 'one item'")
    test = a_test("from shop.told import told", "self.assertEqual(told(2), 'all items')")
    before = SHOP | {"shop/told.py": old, "tests/test_told.py": test}
    report = review(repo, {"shop/told.py": new + COUNT}, before)
    assert report["suggestions"] == []
    assert "both pass the tests" in " ".join(report["notices"])


def test_a_lost_statement_goes_back_into_a_block_that_is_otherwise_new(repo):
    head = "def show(value, form):\n    if isinstance(value, str):\n"
    lost, tail = "        form = ''\n", "    return format(value, form)\n"
    feature = "        if value.isdigit():\n            value = format(int(value), form)\n"
    old = a_test("from shop.show import show", "self.assertEqual(show('a', ','), 'a')")
    new = a_test("from shop.show import show", "self.assertEqual(show('1000', ','), '1,000')")
    before = SHOP | {"shop/show.py": head + lost + tail, "tests/test_old.py": old}
    report = review(repo, {"shop/show.py": head + feature + tail, "tests/test_new.py": new}, before)
    assert mended(repo, report, "shop/show.py") == head + feature + lost + tail


def test_a_wrong_value_that_the_scan_finds_is_mended_where_it_was_made(repo):
    old = "import time\n\n\ndef age():\n    now = time.time()\n    return time.time() - now\n"
    test = a_test("from shop.age import age", "self.assertLess(age(), 1000)")
    before = SHOP | {"shop/age.py": old, "tests/test_age.py": test}
    report = review(repo, {"shop/age.py": old.replace("= time.time()", "= time") + COUNT}, before)
    assert errors(report) == [("bad-operation", "shop/age.py", 6)]
    assert mended(repo, report, "shop/age.py") == old + COUNT


def test_a_call_that_waits_for_its_function_is_not_taken_back(repo):
    caller = "from shop.orders import total\n\n\ndef due():\n    return total([1], 0)\n"
    test = a_test("from shop.due import due", "self.assertEqual(due(), 1)")
    before = SHOP | {"shop/due.py": caller, "tests/test_due.py": test}
    report = review(repo, {"shop/due.py": caller.replace("0)", "0, 5)")}, before)
    assert (errors(report), report["suggestions"]) == ([("bad-call", "shop/due.py", 5)], [])


def test_an_edit_of_old_code_for_a_new_test_says_so(repo):
    body = "self.assertEqual([ships_free(n) for n in (49, 50, 51)], [False, True, True])"
    before = {
        PATH: ORDERS.replace(">= 50", "> 50"),
        "shop/__init__.py": "",
        "tests/__init__.py": "",
    }
    edits = {
        PATH: before[PATH] + COUNT,
        "tests/test_free.py": a_test("from shop.orders import *", body),
    }
    report = review(repo, edits, before)
    assert mended(repo, report) == ORDERS + COUNT
    assert "not part of your change" in report["suggestions"][0]["note"]
