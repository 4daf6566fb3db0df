import pytest

from vibebot.repair.llm.reductions import reductions
from vibebot.scan.source.text import Source


@pytest.mark.parametrize(
    ("drafted", "smaller"),
    [
        ("round(x, 2)", {"x"}),
        ("x.strip(' ')", {"x"}),
        ("x if xs else 0", {"x"}),
        ("xs.index(x)", set()),
        ("sorted(xs, key=x)", set()),
        ("x + xs", set()),
    ],
)
def test_only_checks_and_constants_are_dropped_from_the_models_own_code(drafted, smaller):
    found = reductions(Source.of("y = None\n"), f"y = {drafted}\n")
    assert {each.text[4:-1] for each in found if not each.goes_back} == smaller
