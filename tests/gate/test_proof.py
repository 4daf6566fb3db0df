import pytest

from tests.gate.samples import HARMLESS, PATH, TOTAL, WRONG, case
from tests.helpers import ORDERS, SHOP, TYPO, as_bytes
from vibebot.gate.patch import Patch, Refused
from vibebot.gate.proof import Evidence

UNTESTED = ORDERS + "\n\ndef root(number):\n    return math.sqrt(number)\n"
BRANCH = ORDERS.replace(
    "    return amount", "    if amount < 0:\n        return amont\n    return amount"
)
BOTH = WRONG.replace(">= 50", "> 50")


def patch(gate, text, source="rule", kind="bugfix", path=PATH):
    errors = tuple(found.id for found in gate.findings if found.severity == "error")
    return Patch("Mend it", source, kind, as_bytes({path: text}), errors)


LEVELS = {
    "failing test passes": (TYPO, ORDERS, "fail-to-pass"),
    "module imports again": (ORDERS + "limit = totl\n", ORDERS + "limit = total\n", "fail-to-pass"),
    "only the import line is run": (UNTESTED, "import math\n" + UNTESTED, "scan"),
    "branch that no test takes": (BRANCH, BRANCH.replace("amont", "amount"), "scan"),
    "passing test runs the line": (
        ORDERS.replace(">= 50", ">= 50 or amount < 0 and amont"),
        ORDERS.replace(">= 50", ">= 50 or amount < 0 and amount"),
        "tests-pass",
    ),
}


@pytest.mark.parametrize("quick", [True, False], ids=["quick", "full"])
@pytest.mark.parametrize(("broken", "mended", "level"), LEVELS.values(), ids=LEVELS)
def test_level(open_gate, broken, mended, level, quick):
    gate = open_gate(SHOP, {PATH: broken}, scanned=True, tested=not quick)
    verdict = gate.submit(patch(gate, mended))
    assert verdict.proof, verdict.reason
    assert (verdict.proof.level, verdict.proof.tests_run) == (level, 2)
    assert (gate.findings, gate.failures, gate.change.head.source(PATH).text) == ((), (), mended)


REFUSALS = {
    "test still fails": (TYPO, WRONG, "rule", "test_total still fails"),
    "another test breaks": (TYPO, ORDERS.replace(">=", ">"), "model", "fails with this patch"),
    "finding is left": (TYPO, TYPO.replace(">= 50", "> 49"), "rule", "is still there"),
    "new finding": (TYPO, TYPO.replace("subtotl", "other"), "rule", "is new with this patch"),
    "model with no test": (UNTESTED, "import math\n" + UNTESTED, "model", "no test vouches"),
    "search with no failure": (HARMLESS, ORDERS, "search", "makes a failing test pass"),
    "guard": (TYPO, TYPO, "rule", "changes nothing"),
}


@pytest.mark.parametrize(("broken", "text", "source", "why"), REFUSALS.values(), ids=REFUSALS)
def test_refusal(open_gate, broken, text, source, why):
    gate = open_gate(SHOP, {PATH: broken}, scanned=True)
    verdict = gate.submit(patch(gate, text, source))
    assert why in verdict.reason
    assert (verdict.proof, gate.accepted, gate.change.head.source(PATH).text) == (None, [], broken)


def test_two_bugs_are_mended_one_at_a_time(open_gate, either_python):
    gate = open_gate(SHOP, {PATH: BOTH}, python=either_python, tested=True)
    assert len(gate.failures) == 2
    assert gate.submit(patch(gate, WRONG, "search")).proof.stack == 1
    assert [failure.test for failure in gate.failures] == [TOTAL]
    assert gate.submit(patch(gate, ORDERS, "search")).proof.stack == 2
    assert gate.failures == ()


def test_each_patch_of_a_set_has_its_own_level(open_gate):
    tail = UNTESTED.removeprefix(ORDERS)
    gate = open_gate(SHOP, {PATH: TYPO + tail}, scanned=True)
    typo, missing = (found.id for found in gate.findings)
    patches = (
        Patch("Typo", "rule", "bugfix", as_bytes({PATH: UNTESTED}), (typo,)),
        Patch("Import", "rule", "bugfix", as_bytes({PATH: "import math\n" + UNTESTED}), (missing,)),
    )
    assert gate.check(*patches).proof
    assert gate.accepted == []
    gate.submit(*patches)
    assert [proven.proof.level for proven in gate.accepted] == ["fail-to-pass", "scan"]


def test_feature_is_proven_by_a_test_that_fails_without_it(open_gate):
    test = case("assert orders.double(2) == 4", top="from shop import orders")
    files = {PATH: ORDERS + "\n\ndef double(n):\n    return n * 2\n", "tests/test_new.py": test}
    verdict = open_gate(SHOP, {}).submit(Patch("Add", "model", "feature", as_bytes(files)))
    assert verdict.proof.level == "fail-to-pass"


@pytest.mark.parametrize(("body", "accepted"), [("assert 1", True), ("assert 0", False)])
def test_new_tests_have_to_pass(open_gate, body, accepted):
    gate = open_gate(SHOP, {})
    verdict = gate.submit(patch(gate, case(body), "model", "tests", "tests/test_new.py"))
    assert bool(verdict.proof) == accepted


@pytest.mark.parametrize(("text", "said"), [(HARMLESS, "took longer"), (WRONG, "fails with")])
def test_a_failure_counts_although_the_time_then_ran_out(open_gate, text, said):
    slow = case("__import__('time').sleep(600)", top="import shop.orders")
    gate = open_gate(SHOP | {"tests/test_slow.py": slow}, {})
    runner = gate.workspace.open_runner()
    assert runner.trial(gate.change.head, {}, [TOTAL]).passed  # This starts the sandbox.
    runner.budget = 4
    evidence = Evidence(gate.change.head, gate.change.patched({PATH: text.encode()}), [], [])
    try:
        evidence.gather(runner, ["tests/test_orders.py", "tests/test_slow.py"])
    except Refused as refusal:
        evidence.doubt = str(refusal)
    assert said in evidence.doubt


def test_a_test_that_the_patch_turns_into_a_skip_is_not_mended(open_gate):
    test = case(
        "if orders.total([1], 1) == 1: self.skipTest('free')", top="from shop import orders"
    )
    gate = open_gate(SHOP | {"tests/test_free.py": test}, {PATH: WRONG}, tested=True)
    skipping = ORDERS.replace("subtotal * rate", "subtotal * rate * (rate < 1)")
    assert "is skipped with this patch" in gate.submit(patch(gate, skipping, "search")).reason


@pytest.mark.parametrize("is_finished", [True, False])
def test_a_patch_that_waits_for_another_stands_only_with_it(open_gate, is_finished):
    both = case("assert total([2], 1) == 4 and ships_free(50)", top="from shop.orders import *")
    gate = open_gate(SHOP | {"tests/test_both.py": both}, {PATH: BOTH}, tested=True)
    first = patch(gate, ORDERS.replace(">= 50", "> 50"), "search")
    assert "still fails" in gate.submit(first).reason
    gate.excused = frozenset({"tests/test_both.py::T::test_0"})
    assert gate.submit(first).proof
    if is_finished:
        assert gate.submit(patch(gate, ORDERS, "search")).proof
    assert gate.settle() == ([] if is_finished else [first])
    assert [each.proof.stack for each in gate.accepted] == ([2, 2] if is_finished else [])
    assert gate.change.head.source(PATH).text == (ORDERS if is_finished else BOTH)
