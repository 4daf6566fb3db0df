"""Which files hold tests, which runner they are for, and where its command is typed."""

import pytest

from tests.helpers import change
from vibebot.runner.pytest_config import PytestConfigs
from vibebot.runner.selection import anchors, select_tests
from vibebot.runner.settings import TestSettings

CLASS = "import unittest\nclass T(unittest.TestCase): ...\n"
FUNCTION = "def test_a(): ...\n"
MANAGE = {"manage.py": "import django\nos.environ.setdefault('DJANGO_SETTINGS_MODULE', 'site.dev')"}


def configs(files):
    return PytestConfigs(change(files, {}).head)


def ini(*lines):
    return {"pytest.ini": "\n".join(["[pytest]", *lines])}


SETTINGS = {
    "pytest.toml": "[pytest]\npython_files = ['a_*.py']\n",
    "pytest.ini": "[pytest]\npython_files = b_*.py\n",
    "pyproject.toml": "[tool.pytest.ini_options]\npython_files = 'c_*.py'\n",
    "tox.ini": "[pytest]\npython_files = d_*.py\n",
    "setup.cfg": "[tool:pytest]\npython_files = e_*.py\n",
}


@pytest.mark.parametrize("first", range(len(SETTINGS)), ids=list(SETTINGS))
def test_settings_are_taken_in_pytests_order(first):
    files = dict(list(SETTINGS.items())[first:]) | {f"{c}_x.py": "" for c in "abcde"}
    assert configs(files).test_files == [f"{'abcde'[first]}_x.py"]


@pytest.mark.parametrize(
    ("name", "text", "counts"),
    [
        ("pytest.ini", "", True),
        (".pytest.toml", "\n", True),
        ("tox.ini", "[tox]\n", False),
        ("setup.cfg", "[metadata]\n", False),
        ("pyproject.toml", "[project]\n", False),
        ("pyproject.toml", "[not toml", False),
    ],
)
def test_which_inner_file_hides_the_outer_settings(name, text, counts):
    found = configs(ini() | {f"api/{name}": text}).of("api/tests/test_a.py")
    assert found.file == (f"api/{name}" if counts else "pytest.ini")


HOLDS_TESTS = {
    "by its start": ({}, "test_a.py", "", True),
    "by its end": ({}, "a_test.py", "", True),
    "a conftest": (ini("python_files = *.py"), "conftest.py", FUNCTION, False),
    "tests.py for unittest": ({}, "app/tests.py", CLASS, True),
    "tests.py beside pytest's settings": (ini(), "app/tests.py", CLASS, False),
    "tests.py beside pytest's style": ({"test_b.py": FUNCTION}, "app/tests.py", CLASS, False),
    "tests.py for Django": (MANAGE | {"test_b.py": FUNCTION}, "app/tests.py", CLASS, True),
    "a helper": ({}, "testing.py", "def helper(): ...", False),
    "a pattern with a folder": (ini("python_files = checks/*.py"), "app/checks/a.py", "", True),
    "outside that folder": (ini("python_files = checks/*.py"), "app/test_a.py", "", False),
    "a doctest": (ini("addopts = --doctest-modules"), "m.py", "'>>> 1'", True),
    "a doctest that is not run": (ini(), "m.py", "'>>> 1'", False),
}


@pytest.mark.parametrize(("others", "path", "text", "holds"), HOLDS_TESTS.values(), ids=HOLDS_TESTS)
def test_which_files_hold_tests(others, path, text, holds):
    assert (path in configs(others | {path: text}).test_files) is holds


DJANGO = {
    "manage.py alone": ({}, CLASS, True, "site.dev"),
    "a test in pytest's style": ({}, FUNCTION, False, "site.dev"),
    "a conftest": ({"app/conftest.py": ""}, CLASS, False, "site.dev"),
    "a setting": (ini("DJANGO_SETTINGS_MODULE = site.test"), CLASS, False, "site.test"),
    "--ds": (ini("addopts = --ds site.a", "DJANGO_SETTINGS_MODULE = b"), CLASS, False, "site.a"),
    "--ds=": (ini("addopts = -q --ds=site.a"), CLASS, False, "site.a"),
    "another framework's manage.py": ({"manage.py": "import flask"}, CLASS, False, ""),
}


@pytest.mark.parametrize(("others", "text", "is_own", "settings"), DJANGO.values(), ids=DJANGO)
def test_djangos_runner_and_settings(others, text, is_own, settings):
    path = "app/test_a.py"
    found = configs(MANAGE | others | {path: text})
    assert (found.prefers_django(path), found.django_settings(path)) == (is_own, settings)


@pytest.mark.parametrize(
    ("files", "home"),
    [
        ({}, ""),
        ({"api/pyproject.toml": "[project]\nname = 'api'\n"}, "api"),
        ({"api/pyproject.toml": "[project]\nname = 'api'\n", "conftest.py": ""}, ""),
        ({"api/pyproject.toml": "[project]\nname = 'api'\n"} | ini(), ""),
        ({"api/tests/pytest.ini": ""}, "api/tests"),
        ({"api/manage.py": "import django"}, "api"),
    ],
)
def test_where_the_command_is_typed(files, home):
    assert configs(files | {"api/tests/test_a.py": CLASS}).home("api/tests/test_a.py") == home


def test_a_registered_plugin_reaches_every_test():
    manifest = "[project]\nname = 'kit'\n[project.entry-points.pytest11]\nkit = 'kit.plugin'\n"
    files = {"pyproject.toml": manifest, "kit/__init__.py": "", "tests/test_a.py": ""}
    edits = {"kit/plugin.py": "A = 1\n"}
    found = select_tests(change(files, edits), edits, TestSettings())
    assert found == {"tests/test_a.py": "runs under kit/plugin.py, which changed"}


def test_data_reaches_the_tests_of_its_own_project_alone():
    files = {}
    for name in ("api", "web"):
        files |= {f"{name}/pyproject.toml": f"[project]\nname = '{name}'", f"{name}/test_a.py": ""}
    edits = {"api/rates.csv": "1"}
    assert list(select_tests(change(files, edits), edits, TestSettings())) == ["api/test_a.py"]


def test_a_large_change_reaches_every_test():
    edits = {f"m{n}.py": "" for n in range(201)}
    found = select_tests(change({"test_a.py": ""}, edits), edits, TestSettings())
    assert found == {"test_a.py": "the change is large"}


@pytest.mark.parametrize(
    ("files", "edit", "found"),
    [
        ({"conftest.py": "def pytest_collect_file(): ..."}, "README.md", ["conftest.py"]),
        ({"conftest.py": "def pytest_configure(): ..."}, "m.py", []),
        (ini("addopts = --nbval"), "m.py", ["pytest.ini"]),
        (ini("addopts = --nbval"), "README.md", []),
    ],
)
def test_where_a_plugin_may_make_tests_of_other_files(files, edit, found):
    assert anchors(change(files, {edit: "#"}), [edit]) == found


@pytest.mark.parametrize(
    "wrong", [{"timeout": 0}, {"quick_seconds": -1}, {"mutant_seconds": 1e9}, {"command": "a 'b"}]
)
def test_a_setting_that_cannot_be_meant_is_refused(wrong):
    with pytest.raises(ValueError, match=r"must be|closing quotation"):
        TestSettings(**wrong)
