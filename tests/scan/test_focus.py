from tests.helpers import change
from vibebot.scan.checker.focus import in_focus

CODE = """\
import os


def edited(cart):
    return helper(cart).size


def helper(cart):
    return cart


def caller():
    return edited(1)


def unrelated():
    '''Two
    lines.'''
    return os.sep


class Cart:
    def __init__(self):
        self.kept = 1

    def fill(self):
        self.size = 1

    def empty(self):
        self.other = 2
"""


def shown(edited, **others):
    files = {"a.py": CODE} | {f"{name}.py": text for name, text in others.items()}
    return in_focus(change(files, {"a.py": edited})).head.get("a.py")


def hidden_lines(edited, **others):
    pairs = zip(edited.split("\n"), shown(edited, **others).split("\n"), strict=True)
    return [n for n, (was, now) in enumerate(pairs, 1) if was != now]


def test_only_what_an_edit_cannot_concern_is_hidden_and_no_line_moves():
    edited = CODE.replace("helper(cart).size", "helper(cart).size + Cart().kept")
    assert hidden_lines(edited) == [1, 12, 13, 16, 17, 18, 19, 30]


def test_a_file_that_ty_reaches_through_another_keeps_its_names():
    edited = CODE.replace("helper(cart).size", "helper(cart).size + b.n") + "import b\n"
    assert hidden_lines(edited, b="from a import Cart\n") == [13, 17, 18, 19, 30]


def test_an_annotation_stands_in_for_a_body_unless_that_yields():
    code = "def f() -> int:\n    return 1\ndef g() -> T:\n    yield 2\n"
    focus = in_focus(change({"a.py": code}, {"a.py": code + "f(), g()\n"}))
    assert "return 1" not in focus.head["a.py"]
    assert "yield 2" in focus.head["a.py"]


def test_what_a_removed_line_needed_stays_in_the_base():
    edited = CODE.replace("helper(cart).size", "0")
    assert "return cart" in in_focus(change({"a.py": CODE}, {"a.py": edited})).base["a.py"]


def test_a_function_that_lost_its_last_lines_is_not_hidden():
    code = "def f():\n    first()\n\n"
    focus = in_focus(change({"a.py": code + "    second()\n"}, {"a.py": code}))
    assert focus.head["a.py"] == code


def test_the_users_of_an_edited_import_stay():
    assert "os.sep" in shown(CODE.replace("import os", "import os.path"))


def test_nothing_is_hidden_after_a_new_star_import():
    assert shown("from b import *\n" + CODE) is None
