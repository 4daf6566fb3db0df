from tests.helpers import change
from vibebot.model.client import Model
from vibebot.model.settings import ModelSettings
from vibebot.repair.llm.prompt import build_prompt
from vibebot.repair.llm.region import suspect_regions
from vibebot.repair.problem import Problem
from vibebot.scan.finding import Finding

CODE = '''\
LIMIT = 5


class Rating:
    def __init__(self, value): ...
    def rounded(self) -> int: ...
    def unused(self): ...


def best(review):
    """Not the same as stars."""
    return min(Rating(review["stars"]).rounded(), LIMIT)  # see stars


def stars(review): ...
'''


def test_signatures_are_those_that_the_code_uses():
    finding = Finding("bad-call", "error", "a.py", 12, 1, "Wrong.")
    problem = Problem(finding, (), (("a.py", 12),), change({}, {"a.py": CODE}))
    prompt = build_prompt(problem, next(suspect_regions(problem)), Model(ModelSettings()), "")
    assert prompt.message.content.split("```")[1].splitlines() == [
        "python",
        "LIMIT = 5",
        "def __init__(self, value): ...  # of Rating",
        "def rounded(self) -> int: ...  # of Rating",
    ]
