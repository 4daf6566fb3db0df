"""Rule fixes through the real command, and so through the gate and the project's tests."""

from tests.helpers import ORDERS, SHOP, TYPO

PATH = "shop/orders.py"
TAX = "def tax(amount):\n    return amount // 10\n"
TAX_TEST = """\
import unittest

from shop.tax import tax


class Tax(unittest.TestCase):
    def test_tax(self):
        self.assertEqual(tax(100), 10)
"""


def review(repo, edits, *options):
    repo.commit(SHOP | {"shop/tax.py": TAX, "tests/test_tax.py": TAX_TEST}).stage(edits)
    return repo.review("--quick", *options)


def titles(report):
    return [suggestion["title"] for suggestion in report["suggestions"]]


def test_a_rename_is_carried_into_the_tests(repo):
    report = review(repo, {PATH: ORDERS.replace("def total", "def gross")})
    assert titles(report) == ["Finish renaming total to gross"]
    assert report["suggestions"][0]["proof"]["level"] == "fail-to-pass"
    repo.run("apply")
    assert "gross([10, 30], 0.5)" in repo.read("tests/test_orders.py")


def test_separate_fixes_are_proven_together(repo):
    report = review(
        repo, {PATH: TYPO, "shop/tax.py": TAX.replace("return amount", "return amuont")}
    )
    assert titles(report) == ["Correct subtotl to subtotal", "Correct amuont to amount"]


def test_a_fix_that_leaves_a_test_failing_does_not_hold_up_the_others(repo):
    still_wrong = TYPO.replace("* rate", "* rate * rate")
    typo = TAX.replace("return amount", "return amuont")
    report = review(repo, {PATH: still_wrong, "shop/tax.py": typo})
    assert titles(report) == ["Correct amuont to amount"]
    assert any("Correct subtotl to subtotal" in notice for notice in report["notices"])


def test_two_answers_are_listed_in_the_message(repo):
    report = review(repo, {"shop/tax.py": "def tax(net_a, net_b):\n    return net_c\n"})
    assert titles(report) == []
    assert report["findings"][0]["message"].endswith("Did you mean net_a or net_b?")


def test_only_errors_inside_the_scope_are_fixed(repo):
    edits = {PATH: TYPO, "shop/tax.py": TAX.replace("return amount", "return amuont")}
    assert titles(review(repo, edits, "--scope", PATH)) == ["Correct subtotl to subtotal"]


def test_a_slip_is_fixed_beside_an_error(repo):
    check = "def tax(amount):\n    if amount < 0:\n        {}ValueError(amount)\n"
    slipped = check.format("") + "    return amount // 10\n"
    report = review(repo, {PATH: TYPO, "shop/tax.py": slipped})
    assert titles(report) == ["Correct subtotl to subtotal", "Raise the exception"]
    repo.run("apply")
    assert repo.read("shop/tax.py").startswith(check.format("raise "))


def test_the_fix_of_a_slip_is_not_suggested_if_it_breaks_a_test(repo):
    slipped = "def tax(amount):\n    ValueError(amount)\n    return amount // 10\n"
    report = review(repo, {"shop/tax.py": slipped})
    assert [found["rule"] for found in report["findings"]] == ["dropped-value"]
    assert titles(report) == []


def test_a_rename_is_carried_through_a_packages_export(repo):
    package = {"shop/__init__.py": "from .billing import calc_total\n"}
    billing = "def calc_total(prices):\n    return sum(prices)\n"
    repo.commit(package | {"shop/billing.py": billing})
    repo.stage({"shop/billing.py": billing.replace("calc_", "order_")})
    (suggestion,) = repo.review("--quick")["suggestions"]
    assert "+from .billing import order_total" in suggestion["patch"]
