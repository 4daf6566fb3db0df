import json

import pytest

from tests.assistant.project import touched, with_model, without_model
from vibebot.assistant.tasks.do import do
from vibebot.errors import CannotRun
from vibebot.workspace import Options

WORDING = "multiply suits calc better"


def choice(task, **names):
    return json.dumps({"task": task, **names})


def test_the_choice_is_shown_and_counted(shop):
    report, prompts = with_model(shop, WORDING, choice("rename", old="calc", new="multiply"))
    assert report.notices[0] == 'The model took this for the task "rename calc to multiply".'
    assert (report.task, report.model_calls, len(touched(report))) == ("done", 1, 3)
    assert prompts[0].endswith(WORDING)


def test_a_refusal_shows_the_choice_too(shop):
    with pytest.raises(CannotRun, match=r'name the function.*took this for the task "add"'):
        with_model(shop, WORDING, choice("add"))


@pytest.mark.parametrize(
    "reply",
    [choice("none"), choice("merge"), choice("rename", old="calc", new="times"), "Sure!", "{}"],
)
def test_an_unusable_choice_lists_the_forms(shop, reply):
    with pytest.raises(CannotRun, match=r'nor can the model.*"rename OLD to NEW"'):
        with_model(shop, WORDING, reply)


def test_with_no_model_the_forms_are_listed(shop):
    with pytest.raises(CannotRun, match='asks for; try "review FILE"'):
        without_model(shop, WORDING)
    with pytest.raises(CannotRun, match=r'could not be asked.*try "review FILE"'):
        do(WORDING, Options(cwd=shop.path))


def test_the_model_cannot_overrule_hands_off(shop):
    shop.write({"src/util.py": "def calc(x, y):\n    return x * yy\n"})
    report, _ = with_model(shop, "have a go at src/util.py, but don't change it", choice("fix"))
    assert (len(report.findings), report.suggestions) == (1, ())
