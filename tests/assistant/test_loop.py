import re

import pytest

from tests.assistant.project import PROJECT, action, touched, with_model
from vibebot.assistant.tasks.edit import MAX_STEPS, MAX_WASTED
from vibebot.errors import CannotRun
from vibebot.report.markdown import Page

TASK = "make calc in src/util.py return 0 for a negative x"
CODE = action("patch", "src/util.py", "def calc(x, y):\n    return max(x, 0) * y")
TEST = action(
    "patch",
    "tests/test_util.py",
    "def test_negative(self):\n    self.assertEqual(calc(-2, 3), 0)",
)
DONE = action("done", text="I rewrote the whole project.")
QUESTION = "how are parcels addressed?"


@pytest.mark.parametrize("dry_run", [False, True])
def test_done_is_refused_until_the_gate_agrees(shop, dry_run):
    steps = (CODE, DONE, TEST, action("test"), DONE)
    report, prompts = with_model(shop, TASK, *steps, dry_run=dry_run)
    assert (report.task, len(prompts)) == ("done", 5)
    assert "Refused: nothing shows that the patch makes a failing test pass" in prompts[2]
    assert touched(report) == ["src/util.py", "tests/test_util.py"]
    assert report.suggestions[0].proof.level == "fail-to-pass"
    assert "rewrote" not in repr(report)


@pytest.mark.parametrize(
    ("step", "refusal"),
    [
        (DONE, "nothing is patched yet"),
        (action("patch", "src/orders.py", "def f():\n    return 1"), "may not change"),
        (action("patch", "src/util.py", "def calc(:"), "no valid Python"),
        (action("read", "README.md"), "not a Python file of this project"),
        (action("shell", text="ls"), "the actions are"),
        ("I will now edit the file.", "not one JSON object"),
        ('{"action": 3}', "not one JSON object"),
    ],
)
def test_a_model_that_gets_nowhere_is_stopped(shop, step, refusal):
    report, prompts = with_model(shop, TASK, step)
    assert (report.task, report.suggestions, len(prompts)) == ("not-done", (), MAX_WASTED)
    assert refusal in prompts[1].rpartition("Refused:")[2]


def test_an_existing_test_is_not_overwritten_and_the_task_goes_on(shop):
    name = re.search(r"def (test_\w+)", PROJECT["tests/test_util.py"])[1]
    clobber = TEST.replace("test_negative", name)
    report, prompts = with_model(shop, TASK, CODE, clobber, TEST, DONE)
    assert "under new names" in prompts[2]
    assert report.task == "done"


def test_markdown_shows_how_a_task_ended_unfolded(shop):
    report, _ = with_model(shop, TASK, DONE)
    text = Page(report).summary()
    assert "Not done" in text
    assert "<details>" not in text


def test_a_repeated_step_is_wasted(shop):
    report, prompts = with_model(shop, TASK, action("map"))
    assert (report.task, len(prompts)) == ("not-done", 1 + MAX_WASTED)


def test_wrong_patches_that_take_turns_are_stopped(shop):
    wrong = (action("patch", "src/util.py", f"def calc(x, y):\n    return {n}") for n in range(9))
    report, prompts = with_model(shop, TASK, *(step for each in wrong for step in (each, DONE)))
    assert (report.task, len(prompts)) == ("not-done", 2 * MAX_WASTED)
    assert r"y):\n    return 0" in prompts[-1]


def test_the_steps_are_bounded(shop):
    report, prompts = with_model(shop, TASK, *(action("grep", text=f"w{n}") for n in range(30)))
    assert (report.task, len(prompts)) == ("not-done", MAX_STEPS)


def test_with_no_terminal_the_models_question_ends_the_task(shop):
    with pytest.raises(CannotRun, match="The model asks: Zero or None"):
        with_model(shop, TASK, action("ask", text="Zero or None?"))


def test_a_task_on_a_data_file_is_refused(shop):
    with pytest.raises(CannotRun, match="only Python"):
        with_model(shop.write({"prices.json": "{}"}), "add a price to prices.json", DONE)


def test_a_question_explores_and_is_never_told_to_edit(shop):
    answer = action("done", text="address_label puts the name first.")
    steps = (action("grep", text="address"), action("locate", text="address_label"), answer)
    report, prompts = with_model(shop, QUESTION, *steps)
    assert report.task == "done"
    assert "src/orders.py:26: def address_label(name, address):" in report.answer
    assert not any("patch" in prompt or "edit" in prompt for prompt in prompts)


@pytest.mark.parametrize("step", [CODE, action("done", text="By a function that I never read.")])
def test_a_question_can_neither_patch_nor_answer_unread(shop, step):
    report, _ = with_model(shop, QUESTION, step)
    assert (report.task, report.answer, report.suggestions) == ("not-done", "", ())
