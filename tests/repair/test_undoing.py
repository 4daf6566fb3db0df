"""The other way forward, for an author whose change a patch takes back."""

from dataclasses import replace

import pytest

from tests.helpers import as_bytes, change
from tests.reducer.test_statement_map import function
from vibebot.gate.patch import Patch
from vibebot.repair.defect import Defect
from vibebot.repair.undoing import beside_its_successor, undoing_note
from vibebot.scan.finding import Failure, Finding

OLD = "def page(user):\n    return {'nickname': user.name}\n"
TEST = "from views import page\ndef test_page():\n    assert page(ANN)\n"
FAILURE = Failure("test_views.py::test_page", "test_views.py", 2, "assert False")
IN_THE_TEST = (("test_views.py", 3),)


def note(failure, value="", beside=None, edits=None):
    before = {"views.py": OLD, "test_views.py": TEST} | (beside or {})
    diff = change(before, {"views.py": OLD.replace("nickname", "alias")} | (edits or {}))
    finding = Finding("test-failure", "error", "views.py", 2, 1, "")
    patch = Patch("", "search", "bugfix", as_bytes({"views.py": OLD}))
    return undoing_note(Defect(finding, (failure,), (), diff), patch, "Undone.", value)


def test_the_assertion_is_named_with_the_value_that_it_now_gets():
    said = note(replace(FAILURE, frames=IN_THE_TEST), "`page()` now gives 1")
    assert said.endswith("update the test at test_views.py:3 instead: `page()` now gives 1.")


def test_without_a_value_the_failure_is_quoted():
    assert note(FAILURE).endswith("update the test at test_views.py:2 instead: assert False.")


def test_code_that_crashes_has_to_follow_and_not_the_test():
    said = note(replace(FAILURE, frames=(*IN_THE_TEST, ("menu.py", 8))))
    assert said == "Undone. If you meant the change, the code at menu.py:8 has to follow instead."


def test_an_author_is_not_told_to_update_an_assertion_that_they_just_wrote():
    edits = {"test_views.py": TEST.replace("ANN", "BEN")}
    said = note(replace(FAILURE, frames=IN_THE_TEST), edits=edits)
    assert said == "Undone. The test that asks for it is part of your change too."


@pytest.mark.parametrize("use", ["{{ nickname }}", "{% if nickname %}", "${nickname}"])
def test_a_template_that_still_has_the_old_name_is_named(use):
    said = note(FAILURE, beside={"page.html": f"<h1>\n{use}\n"})
    assert said.endswith("update the template instead: page.html:2 still has `nickname`.")


def test_a_word_in_a_templates_prose_is_no_use_of_the_name():
    assert "template" not in note(FAILURE, beside={"page.html": "Your nickname: {{ user }}\n"})


REPLACED = {
    "an assignment that became a with": (
        "file = open(user, mode)",
        "with open(user, mode) as opened:\n    file = opened.buffer",
    ),
    "a store that became a branch": (
        "user.scopes[at][rows.name] = rows",
        "if user:\n    first(user.scopes).setdefault(rows.name, rows)",
    ),
}
LOST = {
    "beside other work": ("user.audit.record(rows)", "total = len(rows) + user.extra"),
    "with too few names to tell": ("form = ''", "print(format(rows, form))"),
    "named only by a comment": ("user.audit.record(rows)", "pass  # user audit record rows"),
}


@pytest.mark.parametrize(
    ("old", "new"), [*REPLACED.values(), *LOST.values()], ids=[*REPLACED, *LOST]
)
def test_old_code_is_not_put_back_beside_what_replaced_it(old, new):
    diff = change({"m.py": function(old)}, {"m.py": function(new)})
    found = beside_its_successor(diff, as_bytes({"m.py": function(f"{old}\n{new}")}))
    assert found == (old if (old, new) in REPLACED.values() else "")
