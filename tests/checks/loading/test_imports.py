import socket
import sys
from dataclasses import replace

import pytest

from vibebot.mode import MODES

PACKAGE = {"kit/__init__.py": "", "kit/core.py": "SIZE = 1\n"}
DATACLASSES = """
    from dataclasses import dataclass
    @dataclass
    class Margin:
        top: int = 0
    @dataclass  #! error
    class Page:
        margin: Margin = Margin()
"""


def test_an_unhashable_default_in_a_file_that_only_defines_things(expect):
    before = DATACLASSES.replace("Margin = Margin()", "int = 0")
    [found] = expect({"m.py": before}, {"m.py": DATACLASSES})
    assert (found.rule, found.cause.line) == ("import-failure", 7)
    assert "mutable default" in found.message


def test_an_import_that_singledispatch_needs(expect):
    code = """
        from __future__ import annotations
        import functools, typing
        if {}:
            from fractions import Fraction
        @functools.singledispatch
        def show(value): ...
        @show.register  #! error
        def _(value: Fraction): ...
    """
    expect({"m.py": code.format("True")}, {"m.py": code.format("typing.TYPE_CHECKING")})


def test_an_untouched_module_that_uses_the_edit_on_import(expect):
    before = PACKAGE | {
        "kit/shares.py": "from kit.core import SIZE\nSHARE = 1 / SIZE  #! error\n",
        "kit/also.py": "from kit import core, shares\nDOUBLE = 2 * core.SIZE\n",
    }
    [found] = expect(before, {"kit/core.py": "SIZE = 0\n"})
    assert (found.cause.path, found.cause.line) == ("kit/core.py", 1)


def test_a_module_that_already_failed_is_unchecked(expect):
    before = PACKAGE | {"kit/core.py": "int('a')\n"}
    expect(before, {"kit/core.py": "int('b')\n"}, ["kit/core.py"])


UNFAIR = [
    "import winreg",
    "import ctypes\nKERNEL = ctypes.windll.kernel32",
    "import sys\nif sys.platform != 'win32':\n    raise RuntimeError('Windows only')",
    "from . import _speedups",
    "import a_declared_library",
    "try:\n    import absent\nexcept ImportError:\n    pass\nclass A(absent.Base): ...",
    "import os\nKEY = os.environ['KIT_KEY']",
    "import os\nPORT = os.getenv('KIT_PORT', '')\nNUMBER = int(PORT)",
    "import os\nNAME = {k.lower(): v for k, v in os.environ.items()}['kit_name']",
    "PRICES = open('prices.csv').read()",
    "import glob\nFIRST = glob.glob('build/*')[0]",
    "import sqlite3\nsqlite3.connect('app.db').execute('select * from users')",
    "import importlib.metadata\nVERSION = importlib.metadata.version('kit')",
    "import argparse\np = argparse.ArgumentParser()\np.add_argument('x')\np.parse_args()",
    "NAME = input()",
    "import os\nSIZE = os.getenv('KIT_SIZE', '')\ndef read(size=int(SIZE)): ...",
    "import sys\nFOLDER = {'win32': 'C:'}[sys.platform]",
    "import os\nFIRST = [name for name in os.listdir() if name.endswith('.whl')][0]",
    "import sys\nNAME = sys.argv[1]",
    "from django.db import models\nclass Book(models.Model): ...",
]


def test_what_needs_something_withheld_is_unchecked(expect):
    edits = {f"kit/m{n}.py": f"{code}\n" for n, code in enumerate(UNFAIR)}
    checked = expect(PACKAGE | dict.fromkeys(edits, "A = 1\n"), edits, edits)
    assert checked == ()


def test_a_failure_that_an_older_variable_may_explain_is_no_error(expect):
    before = PACKAGE | {"kit/config.py": "import os\nHOSTS = os.getenv('KIT_HOSTS')\n"}
    expect(before, {"kit/core.py": "from kit.config import HOSTS\nHOSTS.split()  #! warning\n"})


@pytest.mark.parametrize(
    ("importer", "unchecked"),
    [
        ("from kit import state\nstate.KNOWN['a'] = 1\nfrom kit import core\n", ["kit/core.py"]),
        ("def start():\n    import kit.filling, kit.core\n", ["kit/core.py"]),
        ("import kit.filling\nimport kit.core\n", []),
    ],
)
def test_a_module_that_needs_its_importers_set_up(expect, importer, unchecked):
    before = PACKAGE | {
        "kit/state.py": "KNOWN = {}\n",
        "kit/filling.py": "from kit.state import KNOWN\nKNOWN['a'] = 1\n",
        "kit/main.py": importer,
    }
    expect(before, {"kit/core.py": "from kit.state import KNOWN\nA = KNOWN['a']\n"}, unchecked)


def test_scripts_fixtures_and_tests_are_not_run(expect):
    paths = ["setup.py", "purge.py", "kit/__main__.py", "kit/fixtures/a.py", "tests/test_a.py"]
    expect(PACKAGE | dict.fromkeys(paths, ""), dict.fromkeys(paths, "print(1 / 0)\n"))


def test_another_python_than_the_declared_one_proves_nothing(expect):
    before = PACKAGE | {".python-version": "3.8\n"}
    expect(before, {"kit/core.py": DATACLASSES.replace("#! error", "")}, ["kit/core.py"])


def test_a_module_that_never_ends_is_given_up(expect, monkeypatch):
    monkeypatch.setitem(MODES, "full", replace(MODES["full"], load_seconds=0.6))
    expect(PACKAGE, {"kit/core.py": "while True: ...\n"}, ["kit/core.py"])


def test_a_commit_loads_with_no_time_for_tests_and_says_a_fault_once(repo):
    settings = {"pyproject.toml": "[tool.vibebot.tests]\nquick-seconds = 0\n"}
    repo.commit(PACKAGE | settings | {"kit/page.py": ""})
    repo.stage({"kit/page.py": DATACLASSES, "kit/core.py": "SIZE = nowhere\n"})
    env = {"VIBEBOT_PYTHON": sys.executable}
    rules = [found["rule"] for found in repo.review("--quick", env=env)["findings"]]
    assert sorted(rules) == ["import-failure", "undefined-name"]
    rules = [found["rule"] for found in repo.review("--scan-only", env=env)["findings"]]
    assert rules == ["undefined-name"]


def test_an_import_reaches_no_port_that_the_tests_may_use(repo, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        port, config = server.getsockname()[1], tmp_path / "config.toml"
        config.write_text(f'[sandbox.repositories."{repo.path}"]\nports = [{port}]\n')
        code = f"import socket\nsocket.create_connection(('127.0.0.1', {port}))\n"
        repo.commit(PACKAGE).stage({"kit/core.py": code})
        report = repo.review("--quick", env={"VIBEBOT_CONFIG": str(config)})
        assert [each["path"] for each in report["skipped"]] == ["kit/core.py"]
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_a_new_module_is_loaded_unless_it_may_be_a_plugin(expect):
    code = "import re\nWORD = re.compile('(')  #! error\n"
    expect(PACKAGE, {"kit/words.py": code})
    host = {
        "kit/core.py": "from importlib import import_module\nLOAD = lambda n: import_module(n)\n"
    }
    expect(PACKAGE | host, {"kit/words.py": code.replace("#! error", "")}, ["kit/words.py"])


def test_a_cycle_that_no_longer_loads(expect):
    before = PACKAGE | {"kit/page.py": "from kit.core import SIZE\ndef width(): ...\n"}
    expect(before, {"kit/core.py": "from kit.page import width  #! error\nSIZE = 1\n"})


def test_a_test_that_runs_into_the_failure_adds_a_fix_and_no_finding(repo, without_pytest):
    test = "import unittest\nfrom kit.core import LAST\nclass T(unittest.TestCase):\n"
    test += "    def test_last(self):\n        assert LAST == 2\n"
    repo.commit(PACKAGE | {"kit/core.py": "PARTS = [1, 2]\nLAST = PARTS[1]\n", "test_kit.py": test})
    repo.stage({"kit/core.py": "PARTS = [1, 2]\nLAST = PARTS[2]\n"})
    [found] = repo.review("--no-model")["findings"]
    assert (found["line"], bool(found["suggestion"])) == (2, True)


def test_a_class_that_the_scan_has_refused_is_not_reported_again(repo):
    code = "import dataclasses\n@dataclasses.dataclass\nclass Order:\n    size: int = 1\n"
    repo.commit(PACKAGE | {"kit/core.py": code}).stage({"kit/core.py": code + "    buyer: str\n"})
    assert len(repo.review("--quick")["findings"]) == 1


def test_an_extension_that_was_built_from_the_old_source_proves_nothing(expect):
    edits = {"kit/core.py": "SIZE = 1 / 0\n", "kit/fast.c": "int size;\n"}
    expect(PACKAGE, edits, ["kit/core.py"])


def test_a_module_that_kills_the_process_is_unchecked(expect):
    expect(PACKAGE, {"kit/core.py": "import os\nos._exit(3)\n"}, ["kit/core.py"])
