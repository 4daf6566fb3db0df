import pytest

from tests.helpers import SHOP
from tests.repair.split.projects import PATH, family, run

pytestmark = pytest.mark.usefixtures("without_pytest")

LIMITS = {"pyproject.toml": "[tool.vibebot]\nmax-module-lines = 32\n"}
NOUNS = ("invoice", "refund", "coupon")
GROWN = SHOP[PATH] + "".join(map(family, NOUNS))
TEST = {
    "tests/test_all.py": f"""
        import unittest

        from shop import orders


        class All(unittest.TestCase):
            def test_all(self):
                for noun in {NOUNS}:
                    self.assertEqual(getattr(orders, noun + "_0")(), 1)
    """
}
CYCLE = {
    "shop/orders.py": "from shop import tax\n\nRATE = 2\n\n\ndef total():\n    return tax.due()\n",
    "shop/tax.py": "def due():\n    return 2\n",
    "tests/test_orders.py": """
        import unittest

        from shop.orders import total


        class Total(unittest.TestCase):
            def test_total(self):
                self.assertEqual(total(), 2)
    """,
}


def rules(report):
    return [finding["rule"] for finding in report["findings"]]


def test_tidy_project_takes_one_line(repo):
    done = repo.commit(SHOP).run("layout")
    assert (done.returncode, done.stdout) == (0, "No layout problems.\n")


def test_old_and_uncommitted_problems_are_reported_worst_first(repo):
    repo.commit(SHOP | LIMITS | {PATH: GROWN}).write({"shop/idle.py": "def idle(): ..."})
    report = repo.report("layout")
    assert (rules(report), report["suggestions"]) == (["god-module", "untested-module"], [])
    assert PATH in report["next_move"]
    assert rules(repo.report("layout", "--scope", "shop/idle.py")) == ["untested-module"]
    assert repo.run("layout", "--fail-on", "warning").returncode == 1


def test_noqa_silences_a_module(repo):
    repo.commit(SHOP | LIMITS | {PATH: "# vibebot: noqa: god-module\n" + GROWN})
    assert rules(repo.report("layout")) == []


def test_fix_splits_until_nothing_is_left(repo):
    repo.commit(
        SHOP | TEST | {PATH: GROWN, "pyproject.toml": "[tool.vibebot]\nmax-module-definitions = 6"}
    )
    report = repo.report("layout", "--fix", "--no-model")
    first, second = report["suggestions"]
    assert "What remains" in first["note"]
    assert report["findings"][0]["suggestion"] == second["id"]
    assert repo.git("status", "--porcelain") == ""
    assert repo.run("apply").returncode == 0
    assert rules(repo.report("layout")) == []
    run({}, repo.path, "-m", "unittest")


def test_a_split_that_breaks_a_test_does_not_hold_up_the_others(repo):
    test = TEST["tests/test_all.py"].replace("(), 1)", ".__module__, 'shop.orders')")
    other = {"shop/stock.py": family("crate") + family("shelf") + family("truck", count=1)}
    other["tests/test_stock.py"] = "from shop import stock\n"
    repo.commit(SHOP | LIMITS | other | {PATH: GROWN, "tests/test_all.py": test})
    report = repo.report("layout", "--fix", "--no-model")
    assert ["shop/stock_" in each["title"] for each in report["suggestions"]] == [True]
    assert report["notices"][0].startswith(f"No split for {PATH}: ")


def test_review_suggests_exactly_one_split(repo):
    repo.commit(SHOP | LIMITS).stage(TEST | {PATH: GROWN})
    (suggestion,) = repo.review("--no-model")["suggestions"]
    assert (suggestion["source"], suggestion["proof"]["level"]) == ("rule", "tests-pass")


@pytest.mark.parametrize(
    ("statement", "use", "rule"),
    [
        ("from shop import orders", "orders.RATE", "import-cycle"),
        ("from shop.orders import RATE", "RATE", "circular-import"),
    ],
)
def test_new_cycle_is_cut(repo, statement, use, rule):
    tax = f"{statement}\n\n\ndef due():\n    return {use}\n"
    report = repo.commit(SHOP | CYCLE).stage({"shop/tax.py": tax}).review("--no-model")
    assert rule in rules(report)
    assert len(report["suggestions"]) == 1, report["notices"]
    repo.run("apply")
    assert rules(repo.review("--no-model")) == []


def untested_cycle(repo, statement, use, more=""):
    orders = f"from shop import tax\n\nRATE = 2\n\n\ndef total():\n    return tax.due()\n{more}"
    tax = f"{statement}\n\n\ndef due():\n    return {use}\n"
    repo.commit({"shop/__init__.py": ""})
    repo.stage({PATH: orders, "shop/tax.py": tax})
    return repo.review("--no-model")


@pytest.mark.parametrize(
    ("statement", "use", "when"),
    [
        ("from shop import orders", "orders.RATE", "before and after"),
        ("from shop.orders import RATE", "RATE", f"afterwards, which {PATH} did not before"),
    ],
)
def test_cycle_that_no_test_reaches_is_cut_if_the_modules_import(repo, statement, use, when):
    (suggestion,) = untested_cycle(repo, statement, use)["suggestions"]
    proof = suggestion["proof"]
    assert (proof["level"], proof["tests_run"]) == ("scan", 0)
    assert proof["summary"].endswith(f"imports {when}; no test executes the moved code")


def test_untested_split_is_withheld_if_a_module_does_not_import(repo):
    report = untested_cycle(repo, "from shop import orders", "orders.RATE", "\n\nint('x')\n")
    assert report["suggestions"] == []
    assert "no test vouches" in "".join(report["notices"])


def test_fix_needs_to_run_tests(repo):
    done = repo.commit(SHOP).run("layout", "--fix", "--scan-only")
    assert (done.returncode, "--scan-only" in done.stderr) == (2, True)


def test_a_module_that_cannot_be_split_gets_the_reason(command, repo):
    repo.commit(SHOP | LIMITS | {PATH: GROWN.replace("return ", "return __file__, ")})
    done = command("layout", "--fix", "--no-model", cwd=repo.path)
    assert f"No split for {PATH}: much of it cannot move" in done.stdout
    assert (done.returncode, "vibebot apply" in done.stdout) == (0, False)
