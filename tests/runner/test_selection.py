import pytest

from tests.helpers import change
from vibebot.runner.selection import ALONGSIDE, changed_paths, select_tests
from vibebot.runner.settings import TestSettings

PROJECT = {
    "pyproject.toml": '[project.scripts]\nshop-tool = "shop.cli:main"\n'
    '[tool.pytest]\naddopts = ["-p", "shop.plugin"]',
    "README.md": "",
    "shop/__init__.py": "",
    "shop/money.py": "def add(a, b):\n    return a + b\n",
    "shop/orders.py": "from . import money\n",
    "shop/cli.py": "",
    "shop/__main__.py": "",
    "shop/lazy.py": "",
    "shop/fixture_only.py": "",
    "shop/rates.py": 'RATES = open("shop/rates.json")\n',
    "shop/rates.json": "{}",
    "shop/host.py": 'from importlib import import_module\nimport_module(f"shop.plugins.{0}")\n',
    "shop/plugins/__init__.py": "",
    "shop/plugins/csv_out.py": "",
    "scripts/tool.py": "",
    "tests/test_money.py": "from shop.money import add\n",
    "tests/test_checkout.py": "import shop.orders\n",
    "tests/test_rates.py": "from shop import rates\n",
    "tests/test_host.py": "from shop import host\n",
    "tests/test_command.py": 'run(["shop-tool"])\n',
    "tests/test_main.py": 'run(["python", "-m", "shop"])\n',
    "tests/test_patched.py": 'patch("shop.lazy.value")\n',
    "tests/test_script.py": "import tool\n",
    "tests/test_golden.py": 'glob("golden/*.txt")\n',
    "tests/golden/one.txt": "",
    "tests/db/conftest.py": "from shop import fixture_only\n",
    "tests/db/test_db.py": "",
}
ALL = "checkout command db golden host main money patched rates script"

CASES = {
    "nearest first": ("shop/money.py", "money checkout"),
    "the test itself": ("tests/test_rates.py", "rates"),
    "conftest": ("tests/db/conftest.py", "db"),
    "through a conftest": ("shop/fixture_only.py", "db"),
    "named in a string": ("shop/lazy.py", "patched"),
    "entry point": ("shop/cli.py", "command"),
    "python -m": ("shop/__main__.py", "main"),
    "computed import": ("shop/plugins/csv_out.py", "host"),
    "sys.path by hand": ("scripts/tool.py", "script"),
    "named data": ("shop/rates.json", ALL),
    "folder of data": ("tests/golden/one.txt", ALL),
    "unnamed data": ("shop/page.html", ALL),
    "plugin": ("shop/plugin.py", ALL),
    "config": ("pyproject.toml", ALL),
    "lock file": ("uv.lock", ALL),
    "requirements": ("requirements/dev.txt", ALL),
    "prose": ("README.md", ""),
    "workflow": (".github/workflows/ci.yml", ""),
    "unused module": ("scripts/other.py", ""),
}


def selected(edits):
    diff = change(PROJECT, edits)
    found = select_tests(diff, changed_paths(diff), TestSettings())
    return {file: why for file, why in found.items() if why != ALONGSIDE}


@pytest.mark.parametrize(("path", "wanted"), CASES.values(), ids=CASES)
def test_selection(path, wanted):
    names = [p.rpartition("test_")[2][:-3] for p in selected({path: PROJECT.get(path, "") + "#"})]
    assert " ".join(sorted(names) if wanted == ALL else names) == wanted


@pytest.mark.parametrize(
    ("path", "first"), [("shop/rates.json", "rates"), ("tests/golden/one.txt", "golden")]
)
def test_tests_that_name_a_data_file_come_first(path, first):
    assert next(iter(selected({path: "#"}))) == f"tests/test_{first}.py"


def test_prose_that_a_pattern_finds_selects_its_reader():
    diff = change(PROJECT | {"tests/test_docs.py": 'glob("*.md")'}, {"README.md": "#"})
    assert list(select_tests(diff, ["README.md"], TestSettings(), True)) == ["tests/test_docs.py"]


def test_deleted_module_selects_its_former_users():
    assert set(selected({"shop/money.py": None})) == {
        "tests/test_money.py",
        "tests/test_checkout.py",
    }


def test_reason_follows_the_imports():
    why = selected({"shop/money.py": "#"})["tests/test_checkout.py"]
    assert why == "imports shop/orders.py, which imports shop/money.py"


def test_scope_limits_the_changed_files_that_count(run_tests):
    outcome = run_tests(PROJECT, {"shop/lazy.py": "#", "shop/cli.py": "#"}, scope=["shop/cli.py"])
    assert [f for f, why in outcome.selected.items() if why != ALONGSIDE] == [
        "tests/test_command.py"
    ]


ADD = "def add(a, b):\n    return a + b\n"
APART = {"m.py": ADD, "k.py": "", "test_m.py": "import m\n", "test_z.py": "import k, os\n"}
SHARING = {
    "nothing": ({}, {"m.py": ADD + "#"}, False),
    "functions": ({"k.py": f"N = 1\n{ADD}"}, {"m.py": "import k, math\n"}, False),
    "a table": ({"k.py": "SEEN = {}\n"}, {"m.py": "import k\n"}, True),
    "a name in a module": ({}, {"m.py": "import k\nk.N = 2\n"}, True),
    "a library": ({}, {"m.py": "import logging\n"}, True),
    "a library on the base": ({"m.py": "import os\n"}, {"m.py": ADD}, True),
    "a file": ({}, {"m.py": "def f(): open('x', 'w')\n"}, True),
    "a fixture": (
        {"conftest.py": "import pytest\n@pytest.fixture\ndef f(): 1"},
        {"m.py": ""},
        True,
    ),
    "a test's library": ({}, {"test_m.py": "import m, os\n"}, True),
    "a mark": ({"test_m.py": "import m, pytest\npytest.mark.dependency"}, {"m.py": ""}, True),
}


@pytest.mark.parametrize(("before", "edits", "is_run"), SHARING.values(), ids=SHARING)
def test_a_test_that_may_share_state_with_the_change_runs_too(before, edits, is_run):
    found = select_tests(change(APART | before, edits), edits, TestSettings())
    assert found.get("test_z.py") == (ALONGSIDE if is_run else None)
