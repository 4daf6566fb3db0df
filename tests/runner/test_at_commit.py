"""At a commit the likeliest tests run for a few seconds. They can block, and never give a pass."""

import os
import sys
from pathlib import Path

import pytest

from tests.gate.samples import HARMLESS, PATH, TOTAL, WRONG, case, starting_with
from tests.helpers import ORDERS, SHOP, change
from tests.runner.test_django import SITE, SLIP
from vibebot.checks.tests import completed_lines
from vibebot.runner.clues import Clues
from vibebot.runner.edits import changes_behaviour

pytestmark = pytest.mark.usefixtures("without_pytest")

USES = "from shop import orders"


def within(seconds):
    return {"pyproject.toml": f"[tool.vibebot.tests]\nquick-seconds = {seconds}\n"}


AMPLE = within(120)


def test_a_slip_blocks_with_no_traces(repo):
    report = repo.commit(SHOP | AMPLE).stage({PATH: WRONG}).review("--quick")
    assert [(f["path"], f["line"], f["tests"]) for f in report["findings"]] == [(PATH, 3, [TOTAL])]


def test_a_harmless_edit_gets_a_count_and_no_pass(repo):
    old = {"tests/test_old.py": case("assert not orders", top=USES)}
    repo.commit(SHOP | AMPLE | old).stage({PATH: HARMLESS})
    first, second = (repo.run("review", "--quick", "--fail-on-inconclusive") for _ in range(2))
    assert (first.returncode, "3 of 3 tests ran" in first.stdout) == (0, True), first.stdout
    assert ("test_old" in first.stderr, "test_old" in second.stderr) == (True, False)


def test_an_old_failure_does_not_end_the_search(run_tests):
    slow = "__import__('time').sleep(0.1); orders.total(1, 1)"
    old = {"tests/test_orders_total.py": case(slow, top=USES), "tests/test_x.py": f"{USES}\n1 / 0"}
    (failure,) = run_tests(SHOP | old, {PATH: WRONG}, mode="quick").failures
    assert failure.test == TOTAL


def test_a_test_that_fails_only_out_of_order_does_not_block(run_tests):
    tests = case("SEEN.append(1)", "assert orders.total(SEEN, 1) == 2", top=f"{USES}\nSEEN = []")
    outcome = run_tests({PATH: ORDERS}, {PATH: HARMLESS, "test_new.py": tests}, mode="quick")
    assert (outcome.failures, outcome.run) == ((), 2)


@pytest.mark.parametrize(
    ("settings", "text", "env"),
    [
        (within(0), WRONG, {}),
        (AMPLE, f'"""Orders."""\n# A note.\n{ORDERS}', {}),
        (AMPLE, WRONG, {"VIBEBOT_PYTHON": "/no/such/python"}),
    ],
    ids=["switched off", "same behaviour", "no environment"],
)
def test_none_runs(repo, settings, text, env):
    report = repo.commit(SHOP | settings).stage({PATH: text}).review("--quick", env=env)
    assert (report["findings"], report["tests"]["status"]) == ([], "skipped")
    assert report["tests"]["run"] == 0


def test_none_runs_behind_walls_that_stop_no_driver(repo):
    Path(os.environ["VIBEBOT_CONFIG"]).write_text("[sandbox]\nmechanism = 'audit-hook'\n")
    report = repo.commit(SHOP | AMPLE).stage({PATH: WRONG}).review("--quick")
    assert (report["findings"], report["tests"]["run"]) == ([], 0)


def test_running_out_of_time_does_not_block(repo):
    slow = case("orders.total([], 0); __import__('time').sleep(600)", top=USES)
    repo.commit(within(1) | {PATH: ORDERS, "test_orders.py": slow}).stage({PATH: HARMLESS})
    done = repo.run("review", "--quick")
    assert (done.returncode, "0 of 1 test ran (the time ran out)" in done.stdout) == (0, True)


def test_an_endless_loop_blocks(repo):
    repo.commit(SHOP | within(5)).stage({PATH: starting_with("while prices: rate += 1")})
    (found,) = repo.review("--quick", "--test-timeout", "2")["findings"]
    assert (found["line"], found["tests"]) == (2, [TOTAL])


def test_a_commit_rests_on_a_migrated_database(repo):
    migration = """
        from django.db import migrations

        class Migration(migrations.Migration):
            operations = [migrations.RunSQL("CREATE TABLE made AS SELECT 1")]
    """
    top = "from django.db import connection\nfrom django.test import TestCase"
    reads = "class T(TestCase):\n    def test_made(self):\n"
    reads += "        connection.cursor().execute('SELECT * FROM made')"
    settings = SITE["config/settings.py"].replace('["books"]', '["books", "extra"]')
    extra = {"extra/__init__.py": "", "extra/migrations/__init__.py": ""}
    extra |= {"extra/migrations/0001_initial.py": migration, "config/settings.py": settings}
    repo.commit(SITE | AMPLE | extra | {"extra/tests.py": f"{top}\n{reads}\n"})
    repo.stage({"books/models.py": SITE["books/models.py"].replace("[:3]", "[0:3]")})
    env = {"VIBEBOT_PYTHON": sys.executable}
    first, second = (repo.run("review", "--quick", env=env) for _ in range(2))
    assert (first.returncode, "test_made failed" in first.stderr) == (0, True)
    assert (second.returncode, "test_made failed" in second.stderr) == (0, False)
    assert repo.stage(SLIP).review("--quick", env=env)["tests"]["status"] == "failed"


def test_nothing_is_kept_without_the_cache(repo):
    settings = {"pyproject.toml": "[tool.vibebot.tests]\ncache = false\n"}
    repo.commit(SHOP | settings).stage({PATH: HARMLESS}).review("--no-model")
    assert not Path(os.environ["VIBEBOT_CACHE"], "tests").exists()


def test_completed_lines_leave_out_those_that_raised(workspace_of):
    code = "def half(n):\n    m = n // 2\n    return divmod(\n        1, m\n    )\n"
    test = case("with self.assertRaises(Exception): m.half(1)", top="import m")
    workspace = workspace_of({"test_m.py": test}, {"m.py": code})
    assert completed_lines(workspace, workspace.change, ["m.py"]) == {"m.py": {2}}


def test_the_likeliest_tests_are_those_that_name_the_edit_or_its_caller():
    code = "def _rate():\n    return 1\n\n\ndef total():\n    return _rate()\n"
    files = {
        "test_a.py": "def test_other():\n    pass\n",
        "test_b.py": "def test_one():\n    pass\n\n\ndef test_two():\n    m.total()\n",
    }
    clues = Clues(change(files | {"m.py": code}, {"m.py": code.replace("1", "2")}), ["m.py"])
    closeness = clues.closeness(files)
    assert closeness["test_b.py"] > closeness["test_a.py"]
    scores = clues.of_tests(list(files))
    assert max(scores, key=scores.get) == "test_b.py::test_two"


@pytest.mark.parametrize(
    ("new", "differs"),
    [
        ("def f(a: int):  # A note.\n    'Other words.'\n    return (1)\n", False),
        ("def f(a: int):\n    return 1.0\n", True),
        ("def f(a: str):\n    return 1\n", True),
        ("def f(a: int):\n    '>>> f(1)'\n    return 1\n", True),
    ],
)
def test_which_edits_change_behaviour(new, differs):
    diff = change({"m.py": "def f(a: int):\n    'Words.'\n    return 1\n"}, {"m.py": new})
    assert changes_behaviour(diff, "m.py") is differs


def test_a_kept_database_is_not_used_once_a_constraint_is_added(repo):
    model = "from django.db import models\nclass Item(models.Model):\n"
    model += "    price = models.IntegerField()\n    class Meta:\n        constraints = [{}]\n"
    tests = "from django.db import IntegrityError\nfrom django.test import TestCase\n"
    tests += (
        "from extra.models import Item\nclass T(TestCase):\n    def test_price(self):\n        {}\n"
    )
    settings = SITE["config/settings.py"].replace('["books"]', '["books", "extra"]')
    files = {
        "extra/__init__.py": "",
        "config/settings.py": settings,
        "extra/models.py": model.format(""),
    }
    repo.commit(SITE | AMPLE | files)
    env = {"VIBEBOT_PYTHON": sys.executable}
    repo.stage({"extra/tests.py": tests.format("Item.objects.create(price=1)")})
    assert repo.review("--no-model", env=env)["tests"]["status"] == "passed"
    check = "models.CheckConstraint(condition=models.Q(price__gte=0), name='positive')"
    refused = "self.assertRaises(IntegrityError, Item.objects.create, price=-1)"
    repo.stage({"extra/models.py": model.format(check), "extra/tests.py": tests.format(refused)})
    assert repo.review("--quick", env=env)["tests"]["broken"] == []
