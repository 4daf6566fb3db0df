import sys

import pytest

from bench import fixes
from tests.helpers import ORDERS, SHOP
from vibebot.workspace import Options

PATH, TESTS = "shop/orders.py", "tests/test_orders.py"


@pytest.fixture
def fix(repo, monkeypatch):
    monkeypatch.setenv("VIBEBOT_PYTHON", sys.executable)
    repo.commit(SHOP | {PATH: ORDERS.replace("subtotal + sub", "subtotal - sub"), TESTS: ""})
    return fixes.read_fix(repo.commit(SHOP).path, "HEAD")


@pytest.mark.slow
def test_patch_that_behaves_as_the_real_fix_is_right(fix):
    row = fixes.attempt(fix, "ladder", Options(mode="no-model"))
    assert (row["source"], row["size"], row["fault"]) == ("search", 1, "")


@pytest.mark.slow
def test_patch_that_only_fits_the_tests_is_wrong(fix):
    with fixes.staged(fix, Options()) as (space, suite):
        fitted = ORDERS.replace("subtotal * rate", "subtotal / 2")
        assert fixes.fault(fix, space, suite, fitted).startswith("total(")
