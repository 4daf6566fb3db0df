"""What is imported for a change, and by which name."""

import pytest

from tests.helpers import change
from vibebot.checks.loading.import_time import EditedModule, prepares
from vibebot.checks.loading.plan import is_loadable, plans, target
from vibebot.scan.settings import ScanSettings

SCRIPTS = {
    "functions and constants": ("import re\nWORD = re.compile('a')\ndef f(): print()", True),
    "a guarded start": ("if __name__ == '__main__':\n    main()", True),
    "an application": ("app = FastAPI()\napp.include_router(users)", True),
    "a call": ("shutil.rmtree('data')", False),
    "a call for its value": ("rows = db.execute('delete from users')", False),
    "a setting": ("os.environ['MODE'] = 'live'", False),
    "a loop": ("while True: pass", False),
    "an open file": ("with lock: pass", False),
}


@pytest.mark.parametrize(("code", "is_safe"), SCRIPTS.values(), ids=SCRIPTS)
def test_a_loose_file_is_imported_if_it_only_defines_things(code, is_safe):
    assert is_loadable(change({}, {"tool.py": code}).head, "tool.py") is is_safe


@pytest.mark.parametrize(
    ("path", "others", "is_safe"),
    [
        ("kit/tool.py", {"kit/__init__.py": ""}, True),
        ("tool.py", {"main.py": "import tool"}, True),
        ("tool.py", {"pyproject.toml": "[project.scripts]\ntool = 'tool:main'"}, True),
        ("kit/migrations/env.py", {"kit/migrations/__init__.py": ""}, False),
        ("kit/tool.old.py", {"kit/__init__.py": ""}, False),
        ("noxfile.py", {"main.py": "import noxfile"}, False),
    ],
)
def test_a_file_that_acts_is_imported_if_the_project_does_that_too(path, others, is_safe):
    assert is_loadable(change(others, {path: "start()"}).head, path) is is_safe


@pytest.mark.parametrize(
    ("path", "files", "name", "folder"),
    [
        ("src/kit/a.py", {"src/kit/__init__.py": ""}, "kit.a", "src"),
        ("tools/a.py", {}, "a", "tools"),
        ("tools/a.py", {"main.py": "from tools import a"}, "tools.a", ""),
        ("tools/a.py", {"tools/a.py": "from . import b"}, "tools.a", ""),
    ],
)
def test_the_name_to_import_a_file_by(path, files, name, folder):
    found = target(change({path: ""} | files, {}).head, path)
    assert (found.name, found.folder) == (name, folder)


MODULE = """\
LIMIT = 1
def rate():
    return LIMIT
class Order:
    size = 1
    def total(self):
        return 2
"""
# The edit, the names whose users are imported too, and whether it acts on import.
EDITS = {
    "a constant": ("LIMIT = 1", "LIMIT = 2", {"LIMIT", "rate"}, True),
    "a function's body": ("return LIMIT", "return 3", {"rate"}, False),
    "its parameters": ("rate()", "rate(a)", {"rate"}, True),
    "a field": ("size = 1", "size = 2", {"Order"}, True),
    "a method's body": ("return 2", "return 3", {"total"}, False),
    "a base class": ("Order:", "Order(dict):", {"Order"}, True),
    "a comment": ("Order:", "Order:  # One.", set(), False),
}


@pytest.mark.parametrize(("old", "new", "names", "acts"), EDITS.values(), ids=EDITS)
def test_what_an_edit_means_for_importing(old, new, names, acts):
    edit = EditedModule(change({"m.py": MODULE}, {"m.py": MODULE.replace(old, new)}), "m.py")
    assert (edit.names, edit.is_rewired, edit.is_real) == (names, acts, bool(names))


@pytest.mark.parametrize(
    ("code", "does"),
    [
        ("import os\nimport m\nstart()", False),
        ("NAME = 'a'\nfrom m import x", False),
        ("setup()\nimport m", True),
        ("if ready:\n    import m", True),
        ("def later():\n    import m", True),
    ],
)
def test_whether_an_importer_sets_something_up_first(code, does):
    assert prepares(change({"m.py": "", "main.py": code}, {}).head, "main.py", "m.py") is does


def jobs(before, edits):
    return [plan.job for plan in plans(change(before, edits), ScanSettings(), bool, 1)]


def test_users_on_import_are_loaded_too_even_through_a_package():
    before = {
        "kit/__init__.py": "from kit.base import Base",
        "kit/base.py": "class Base: ...",
        "kit/child.py": "from kit import Base\nclass Child(Base): ...",
        "kit/later.py": "from kit import Base\ndef make():\n    return Base()",
    }
    (job,) = jobs(before, {"kit/base.py": "class Base(int): ..."})
    assert [each.name for each in job.targets] == ["kit.base", "kit.child"]


def test_each_project_is_loaded_apart_with_its_own_frameworks():
    before = {f"{name}/pyproject.toml": f"[project]\nname = '{name}'" for name in ("api", "cli")}
    found = jobs(before, {"api/a.py": "import pydantic", "cli/a.py": "import click"})
    assert [job.frameworks for job in found] == [("pydantic",), ("click",)]


@pytest.mark.parametrize("edits", [{"m.py": "A = 1  # One."}, {"notes.md": ""}, {"test_m.py": "1"}])
def test_nothing_is_loaded_for_comments_prose_or_tests(edits):
    assert jobs({"m.py": "A = 1"}, edits) == []
