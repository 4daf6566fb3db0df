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


def shown(edited):
    return in_focus(change({"a.py": CODE}, {"a.py": edited})).head.get("a.py")


def test_only_what_an_edit_cannot_concern_is_hidden_and_no_line_moves():
    edited = CODE.replace(".size\n", ".size + 1\n")
    pairs = zip(edited.split("\n"), shown(edited).split("\n"), strict=True)
    assert [n for n, (was, now) in enumerate(pairs, 1) if was != now] == [17, 18, 19, 30]


def test_the_users_of_an_edited_import_stay():
    assert "os.sep" in shown(CODE.replace("import os", "import os.path"))


def test_nothing_is_hidden_after_a_new_star_import():
    assert shown("from b import *\n" + CODE) is None
