import pytest

from vibebot.reducer.statement_map import StatementMap
from vibebot.repair.llm.reductions import simplifications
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
    edit = StatementMap(Source.of("y = None\n"), Source.of(f"y = {drafted}\n"))
    assert {undo.applied(edit.after.text)[4:-1] for undo in simplifications(edit)} == smaller
