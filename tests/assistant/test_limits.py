"""Where a task asks back, gives up or runs out, it says why and suggests nothing."""

import pytest

from tests.assistant.project import action, block, touched, with_model, without_model
from tests.model.server import says, serving
from vibebot.assistant.tasks.do import do
from vibebot.errors import CannotRun
from vibebot.workspace import Options

NAMESAKES = {f"src/{name}.py": "def calc(rate):\n    return rate\n" for name in ("a", "b", "c")}
ADD = "add a function half(number) to src/util.py that halves it"


def answering(shop, task, answer):
    """The report, and the choices that were offered."""
    offered = []

    def ask(question, choices):
        offered.extend(choices)
        return answer

    return do(task, Options(mode="no-model", cwd=shop.path), ask), offered


@pytest.mark.parametrize("answer", ["src/b.py", "calc in src/b.py"])
def test_a_question_about_one_of_many_namesakes_asks_which(shop, answer):
    report, offered = answering(shop.write(NAMESAKES), "what does calc return?", answer)
    assert len(offered) == 4 and report.answer.startswith("src/b.py:1: def calc(rate):")
    assert (report.task, report.model_calls) == ("unconfirmed", 0)


@pytest.mark.parametrize("answer", ["calc", "src/z.py"])
def test_an_answer_that_settles_nothing_renames_nothing(shop, answer):
    with pytest.raises(CannotRun, match="not one of the choices"):
        answering(shop.write(NAMESAKES), "rename calc to rate_of", answer)


@pytest.mark.parametrize(
    ("files", "task", "options", "message"),
    [
        ({}, "how are parcels addressed?", {"mode": "no-model"}, "this question needs a model"),
        ({"src/util.py": "def (:"}, ADD, {}, 'try "fix src/util.py" first'),
        ({}, "write tests for calc", {"scope": ("src",)}, "tests/test_util.py, which is outside"),
        ({"src/a.py": "def _a(): ..."}, "write tests for src/a.py", {}, "no public function"),
        ({"docs/a.md": ""}, "clean this up", {"scope": ("docs",)}, "no Python file to work on"),
        ({}, "new package src.tax in src", {}, "not both"),
    ],
)
def test_a_task_that_cannot_start(shop, files, task, options, message):
    with pytest.raises(CannotRun, match=message):
        do(task, Options(cwd=shop.write(files).path, **options))


def test_a_slash_in_prose_is_no_path(shop):
    assert "src/util.py:2:" in without_model(shop, "does calc add and/or multiply?").answer


def test_a_scan_alone_fixes_nothing(shop):
    shop.write({"src/util.py": "def calc(x, y):\n    return x * yy\n"})
    report = without_model(shop, "fix src/util.py", mode="scan-only")
    assert (report.task, len(report.findings), report.suggestions) == ("unconfirmed", 1, ())


@pytest.mark.parametrize(
    ("task", "reply", "reason"),
    [
        (ADD, "def half(n, exact):\n    return n / 2", "the signature is not half(number)"),
        (ADD, "def halve(number):\n    return number / 2", "no function named half"),
        ("write tests for calc", "def test_it():\n    assert True", "no plain test that calls"),
        ("write tests for calc", "def test_it():\n    assert calc(2, 2) == 5", "fails with"),
    ],
)
def test_the_last_drafts_fault_is_told(shop, task, reply, reason):
    shop.write({"pyproject.toml": "[tool.vibebot.repair]\ndrafts = 1"})
    report, prompts = with_model(shop, task, block(reply))
    assert (report.task, report.suggestions, len(prompts)) == ("not-done", (), 1)
    assert reason in report.notices[-1]


def test_with_no_time_for_the_model_it_is_not_asked(shop):
    shop.write({"pyproject.toml": "[tool.vibebot.repair]\nmodel-seconds = 0"})
    report, prompts = with_model(shop, ADD, "Unused.")
    assert (report.task, prompts) == ("not-done", []) and "model-seconds" in report.notices[-1]


def test_half_an_answer_is_withheld(shop):
    with serving(says("It returns the", "length")) as server:
        options = Options(cwd=shop.path, model="m", model_url=server.url)
        report = do("what does calc return?", options)
    assert "It returns the" not in report.answer and "cut off" in report.notices[-1]


def test_an_explored_answer_that_misquotes_is_put_back(shop):
    wrong, right = (action("done", text=f"calc gives `x {sign} y`.") for sign in "+*")
    steps = (action("read", "src/util.py"), wrong, right)
    report, prompts = with_model(shop, "how are products made?", *steps)
    assert "`x + y` is not in the files" in prompts[2] and "`x * y`" in report.answer


def test_an_async_function_is_tested_through_the_event_loop(shop):
    shop.write({"src/slow.py": "async def double(x):\n    return 2 * x\n"})
    draft = block("def test_double():\n    assert asyncio.run(double(3)) == 6")
    report, (prompt,) = with_model(shop, "write tests for double", draft)
    assert "asyncio.run(double(<x>))" in prompt
    assert (report.task, touched(report)) == ("done", ["tests/test_slow.py"])


def test_a_conversation_applies_all_or_nothing(command, shop):
    typed = "/apply 12345678\n/compact\n"
    done = command("chat", "--no-model", cwd=shop.path, typed=typed)
    assert "/apply takes every suggestion" in done.stderr
    assert (done.returncode, done.stdout) == (0, "Nothing to compact.\n")
