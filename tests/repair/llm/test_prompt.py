from tests.helpers import change
from vibebot.model.client import Model
from vibebot.model.settings import ModelSettings
from vibebot.repair.defect import Defect
from vibebot.repair.llm.prompt import build_prompt
from vibebot.repair.llm.region import Region, suspect_regions
from vibebot.scan.finding import Finding

CODE = '''\
LIMIT = 5
SCALE = 2


class Rating:
    def __init__(self, value): ...
    def rounded(self) -> int: ...
    def unused(self): ...


def best(review):
    """Not the same as stars."""
    return min(Rating(review["stars"]).rounded(), LIMIT, review.SCALE)  # see stars


def stars(review): ...
'''


def test_signatures_are_those_that_the_code_uses():
    finding = Finding("bad-call", "error", "a.py", 13, 1, "Wrong.")
    defect = Defect(finding, (), (("a.py", 13),), change({}, {"a.py": CODE}))
    prompt = build_prompt(defect, next(suspect_regions(defect)), Model(ModelSettings()), "")
    assert prompt.message.content.split("```")[1].splitlines() == [
        "python",
        "LIMIT = 5",
        "def __init__(self, value): ...  # of Rating",
        "def rounded(self) -> int: ...  # of Rating",
    ]


def test_long_docstring_is_cut_and_kept_out_of_the_code_to_resend():
    docstring = "The sum.\n\n" + "    >>> total([1])\n    1\n\n" * 60
    code = f'def total(xs):\n    """{docstring}    """\n    return len(xs)\n'
    finding = Finding("bad-call", "error", "a.py", 185, 1, "Wrong.")
    defect = Defect(finding, (), (("a.py", 185),), change({}, {"a.py": code}))
    region = Region("a.py", defect.change.head.source("a.py"), range(1, 186), "total")
    prompt = build_prompt(defect, region, Model(ModelSettings()), "")
    prose, shown, _ = prompt.message.content.split("```")
    assert "The sum." in prose
    assert 0 < prose.count(">>>") < 30
    assert shown == "python\ndef total(xs):\n    return len(xs)\n"
