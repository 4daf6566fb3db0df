import pytest

from tests.assistant.project import PROJECT
from tests.helpers import Repo
from vibebot.assistant.chat.follow_up import found_in, spelt_out
from vibebot.workspace import Options

FIX, FOUND = "fix src/orders.py", "`apply_discount` in src/orders.py"


@pytest.fixture(scope="module")
def options(tmp_path_factory):
    files = PROJECT | {"src/my cart.py": "def subtotal(items):\n    return 0\n"}
    return Options(mode="scan-only", cwd=Repo.init(tmp_path_factory.mktemp("r")).write(files).path)


@pytest.mark.parametrize(
    ("last", "found", "typed", "meant"),
    [
        (FIX, FOUND, "now write tests for it", "now write tests for `apply_discount`"),
        (FIX, FOUND, "split that file", "split src/orders.py"),
        (FIX, "", "write tests for it", "write tests for src/orders.py"),
        (FIX, FOUND, "what does this do?", "what does `apply_discount` do?"),
        ("review my changes", FOUND, "fix them", "fix my changes"),
        ("who calls calc?", "", "Rename it to times", "Rename `calc` to times"),
        ("explain orders.subtotal", "", "test it", "test `subtotal` in src/orders.py"),
        ('review "src/my cart.py"', "", "clean this up", 'clean "src/my cart.py" up'),
        (FIX, FOUND, "find the bug and fix it", None),
        (FIX, FOUND, "make subtotal round it", None),
        (FIX, FOUND, "in src/util.py fix it", None),
        (FIX, FOUND, "what does this project do?", None),
        (FIX, FOUND, "is it safe to pass None?", None),
        (FIX, FOUND, "open a pull request for it", None),
        ("fix src/gone.py", "", "fix it", None),
        ("", "", "fix it", None),
    ],
)
def test_what_it_stands_for(options, last, found, typed, meant):
    assert spelt_out(typed, last, found, options) == (meant or typed)


def test_a_reply_is_about_the_one_function_that_its_lines_lie_in(options):
    assert found_in("src/orders.py:13:5: error\n`src/orders.py:15`", options) == FOUND
    assert found_in("src/orders.py:5:1: error\nsrc/orders.py:15:1: error", options) == ""
    assert found_in("../elsewhere.py:1", options) == ""
