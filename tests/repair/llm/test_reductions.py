import pytest

from vibebot.reducer.statement_map import StatementMap
from vibebot.repair.llm.reductions import parts, simplifications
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


@pytest.mark.parametrize(
    ("draft", "wanted"),
    [
        ("A b c", set()),
        ("A b C", {"A b c", "a b C"}),
        ("A B C", {"A b c", "a B c", "a b C", "a B C", "A b C", "A B c"}),
        ("a X Y b C", {"a X Y b c", "a b C"}),
    ],
)
def test_each_change_of_a_draft_is_tried_alone_and_left_out(draft, wanted):
    old, new = (Source.of(text.replace(" ", "\n") + "\n") for text in ("a b c", draft))
    assert {" ".join(text.split()) for text in parts(old, new)} == wanted
