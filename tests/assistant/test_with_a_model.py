"""A scripted model gives the replies that the harness has to catch."""

from types import SimpleNamespace

import pytest

from tests.assistant.project import ORDERS, PROJECT, block, touched, with_model
from tests.helpers import ROOT, change
from vibebot.assistant.drafting.advice import advice, keywords
from vibebot.assistant.drafting.vetting import judge
from vibebot.assistant.tasks.do import do
from vibebot.errors import CannotRun
from vibebot.model.skills import Skills
from vibebot.runner.runner import Trial
from vibebot.scan.index.listings import listings
from vibebot.workspace import Options

ADD = "add a function total_lines(prices) that counts the prices, and a test"
COUNTS = block("def total_lines(prices):\n    return len(prices)")
SUMS = block("def total_lines(prices):\n    return sum(prices)")
CHECKS = block(
    "def test_total_lines_of_none():\n    assert total_lines([]) == 0\n"
    "def test_total_lines_counts():\n    assert total_lines([4, 5]) == 2"
)
MIXED = """\
from your_module import apply_discount

def test_takes_a_tenth_off():
    assert apply_discount(200, 10) == 180

def test_wrong():
    assert apply_discount(200, 10) == 190

def test_checks_nothing():
    apply_discount(200, 10)

def test_tests_a_copy():
    apply_discount = lambda total, percent: 180
    assert apply_discount(200, 10) == 180

def test_refuses_over_100():
    with pytest.raises(ValueError):
        apply_discount(1, 101)
"""


def test_only_the_tests_that_earn_it_are_kept(shop):
    report, prompts = with_model(shop, "write tests for apply_discount", block(MIXED))
    assert (report.task, len(prompts), touched(report)) == ("done", 1, ["tests/test_orders.py"])
    assert [notice.removeprefix("Dropped: test_apply_discount_") for notice in report.notices] == [
        "wrong fails with AssertionError: 180.0 != 190",
        "checks_nothing does not notice when apply_discount is changed",
        "tests_a_copy never runs apply_discount",
        "Done: 2 new tests in tests/test_orders.py.",
    ]
    assert "your_module" not in report.suggestions[0].patch


def test_a_test_that_passes_by_turns_is_not_kept():
    unit = listings(change({}, PROJECT).head, "src/util.py")[0]
    runs = (Trial(passed, (), {unit.path: frozenset({2})}) for passed in (True, True, False))
    runner = SimpleNamespace(trial=lambda *_, **__: next(runs), change=change({}, PROJECT))
    assert judge(runner, unit, {}, "flaky").text == "passes only some of the time"


def test_a_method_is_tested_through_its_class(shop):
    shop.write({"src/cart.py": "class Cart:\n    def label(self):\n        return 'cart'\n"})
    draft = block("def test_label():\n    assert Cart().label() == 'cart'")
    report, _ = with_model(shop, "write tests for src/cart.py", draft)
    assert (report.task, touched(report)) == ("done", ["tests/test_cart.py"])


@pytest.mark.parametrize("task", ["write tests for calc", ADD])
def test_a_model_that_only_says_done_is_not_believed(shop, task):
    report, prompts = with_model(shop, task, "Done! I wrote it and all tests pass.")
    assert (report.task, report.suggestions, len(prompts)) == ("not-done", (), 4)


def test_a_function_lands_by_its_names_once_it_agrees_with_its_tests(shop):
    report, prompts = with_model(shop, ADD, SUMS, CHECKS, COUNTS)
    assert (report.task, touched(report)) == ("done", ["src/orders.py", "tests/test_orders.py"])
    assert "return sum" not in prompts[1]
    shop.run("apply")
    assert (
        shop.read("src/orders.py")
        == f"{ORDERS}\n\ndef total_lines(prices):\n    return len(prices)\n"
    )


def test_a_function_that_fails_one_test_gets_no_kinder_ones(shop):
    kinder = block("def test_total_lines_adds():\n    assert total_lines([4, 5]) == 9")
    report, prompts = with_model(shop, ADD, SUMS, CHECKS, SUMS, kinder)
    assert (report.task, report.suggestions) == ("not-done", ())
    assert sum("pytest" in prompt for prompt in prompts) == 1


def test_a_function_gets_advice_and_its_imports(shop):
    shop.write({".vibebot/skills/ours.md": "<!-- Keywords: json. -->\nCosts are in $cents."})
    function = block("def parse(text):\n    return json.loads(text)")
    test = block("def test_parse_reads_a_list():\n    assert parse('[2]') == [2]")
    task = "add a function parse(text) to src/util.py that reads JSON"
    report, prompts = with_model(shop, task, function, test)
    assert "+import json" in report.suggestions[0].patch
    assert "Costs are in $cents.\n\nRead and write data" in prompts[0]


@pytest.mark.parametrize(
    ("task", "message"),
    [
        ("add a function that counts", "name the function"),
        ("add a function f(a b)", "not a valid signature"),
        ("add a function subtotal(prices)", "already has a subtotal"),
        ("add a function zebra(stripes)", "Which file should zebra go in"),
        ("write tests for src/orders.py", "apply_discount in src/orders.py, address_lines in"),
        ("write tests for apply_dicsount", "did you mean 'apply_discount'"),
    ],
)
def test_a_refusal_comes_before_any_call(shop, task, message):
    with pytest.raises(CannotRun, match=message):
        do(task, Options(cwd=shop.path))


def test_an_answer_quotes_the_file(shop):
    report, _ = with_model(shop, "what does calc return?", "It returns `x*y`, an `int`.")
    assert report.answer.splitlines() == [
        "The model says: It returns `x*y`, an `int`.",
        "",
        "src/util.py:1: def calc(x, y):",
        "src/util.py:2:     return x * y",
    ]


def test_an_answer_that_misquotes_is_withheld(shop):
    report, _ = with_model(shop, "what does calc return?", "It returns `x + y`.")
    assert (report.task, report.answer[:14]) == ("not-done", "src/util.py:1:")


def test_a_long_function_is_shown_and_quoted_by_its_relevant_part(shop):
    filler = "    step()\n" * 200
    shop.write({"src/long.py": f"def long_job():\n{filler}    timeout = 30\n{filler}"})
    report, prompts = with_model(shop, "which timeout does long_job use?", "Thirty.")
    assert "timeout = 30" in prompts[0]
    assert prompts[0].count("step()") < 100
    assert "src/long.py:202:     timeout = 30" in report.answer.splitlines()


def test_a_model_that_is_down_is_no_reason_for_2(shop):
    done = shop.run("do", "what does calc return?")
    assert done.returncode == 1
    assert "src/util.py:2:     return x * y" in done.stdout


def test_every_bundled_skill_is_loaded_by_something():
    code = "".join(file.read_text() for file in ROOT.glob("vibebot/**/*.py"))
    skills = Skills({})
    for skill in skills.list():
        words = keywords(skill)
        assert skill.text in advice(skills, words[0]) if words else f'"{skill.name}"' in code
