"""The verdict is that of the project's own test command, or says that there is none."""

import os
import subprocess
import sys
import tempfile
import venv

import pytest

from tests.gate.samples import HARMLESS, PATH, WRONG, case, starting_with
from tests.helpers import ORDERS, SHOP, Repo
from vibebot.report.formats import parse, render

pytestmark = pytest.mark.slow

NEW = "tests/test_new.py"
USES = "from shop import orders"
ADD, SUBTRACT = (f"def add(a, b):\n    return a {sign} b\n" for sign in "+-")
CHECK = "from m import add\ndef test_add():\n    assert add(1, 2) == 3\n"
ADDER = {"m.py": ADD, "test_m.py": CHECK}


def printing(words, text=ORDERS):
    return text.replace(
        "    subtotal =", f"    import sys; print({words!r}, file=sys.stderr)\n    subtotal ="
    )


def needing(*names):
    return {"pyproject.toml": f"[project]\nname = 'shop'\ndependencies = {list(names)}\n"}


LOG = "connect to port 1024: Connection refused; [Errno 13] Permission denied"
ON_PYTEST = {
    "log line that sounds like the sandbox": (SHOP, {PATH: printing(LOG, WRONG)}, "failed"),
    "error that sounds like the sandbox": (
        SHOP,
        {PATH: starting_with("raise OSError(101, 'Network is unreachable')")},
        "failed",
    ),
    "misspelt import": (SHOP, {PATH: "import jsno\n" + ORDERS}, "failed"),
    "misspelt import in a new test": (SHOP, {NEW: "import unittes\n"}, "failed"),
    "new dependency that is not installed yet": (
        SHOP,
        {PATH: "import bs5\n" + ORDERS} | needing("beautifulsoup5"),
        "inconclusive",
    ),
    "misspelt import beside an absent dependency": (
        SHOP | needing("beautifulsoup5"),
        {PATH: "import jsno\n" + ORDERS},
        "failed",
    ),
    "misspelt option": (ADDER, {"pytest.ini": "[pytest]\naddopts = --strict-markerz\n"}, "failed"),
    "option of a new plugin": (
        ADDER,
        {"pytest.ini": "[pytest]\naddopts = --fast\n"} | needing("pytest-fast"),
        "inconclusive",
    ),
    "script that pytest never collects": (
        ADDER,
        {"testconn.py": "import sys\nclass C(dict):\n    def test(self): pass\nsys.argv[9]\n"},
        "none",
    ),
    "tests.py of a unittest project": (SHOP, {"shop/tests.py": case("assert 0")}, "failed"),
    "no_cover": (
        ADDER | {"pytest.ini": "[pytest]\naddopts = --cov=m\n"},
        {"test_m.py": CHECK + "import pytest\n@pytest.mark.no_cover\ndef test_b(): pass\n"},
        "passed",
    ),
    "empty pytest.ini": (
        {"pytest.ini": "[pytest]\ntestpaths = tests\n", "tests/test_a.py": "", "api/pytest.ini": ""}
        | {"api/m.py": ADD, "api/tests/test_m.py": CHECK},
        {"api/m.py": SUBTRACT},
        "failed",
    ),
    "two projects with one module name": (
        {f"{top}/{path}": "" for top in "ab" for path in ("pyproject.toml", "src/m.py")}
        | {"a/src/m.py": SUBTRACT, "b/src/m.py": ADD, "b/tests/test_m.py": CHECK},
        {"b/src/m.py": ADD + "# Adds.\n"},
        "passed",
    ),
}


@pytest.mark.parametrize(("before", "edits", "status"), ON_PYTEST.values(), ids=ON_PYTEST)
def test_status(run_tests, python_with_pytest, before, edits, status):
    outcome = run_tests(before, edits, python=python_with_pytest)
    assert outcome.status == status, outcome


@pytest.mark.parametrize("between", [1, 14])
def test_state_that_leaks_between_files_is_seen(run_tests, between):
    files = {f"test_b{n}.py": case("pass", top="import calc") for n in range(between)}
    files["test_a.py"] = case("assert calc.get(1) == 2", top="import calc")
    files["test_calc.py"] = case("assert calc.get(5) == 10", top="import calc")
    leaky = "SEEN = {}\ndef get(k):\n    return SEEN.setdefault('k', k * 2)\n"
    outcome = run_tests(files | {"calc.py": "def get(k):\n    return k * 2\n"}, {"calc.py": leaky})
    assert [failure.test for failure in outcome.failures] == ["test_calc.py::T::test_0"]


def test_test_that_needs_an_earlier_one_on_the_base_too_is_not_taken_for_old(run_tests):
    tests = case(
        "SEEN.append(1)", "assert orders.total(SEEN[:1] or 1, 1) == 2", top=f"{USES}\nSEEN = []"
    )
    outcome = run_tests({PATH: ORDERS, NEW: tests}, {PATH: WRONG})
    assert [failure.test for failure in outcome.failures] == [f"{NEW}::T::test_1"]


@pytest.mark.parametrize(
    ("value", "shown"), [("str(uuid.uuid4())", "#0"), ("__file__", "test_m.py")]
)
def test_id_is_the_same_in_every_run(run_tests, python_with_pytest, value, shown):
    # As an id and not a value, which pytest would leave out of the id if the path were long.
    mark = f"@pytest.mark.parametrize('key', [1], ids=[{value}])"
    marked = f"import pytest, uuid\n{mark}\ndef test_add(key)"
    files = {"m.py": ADD, "test_m.py": CHECK.replace("def test_add()", marked)}
    outcome = run_tests(files, {"m.py": SUBTRACT}, python=python_with_pytest)
    assert [failure.test for failure in outcome.failures] == [f"test_m.py::test_add[{shown}]"]


def test_test_that_draws_on_chance_is_repeated_on_the_base_too(run_tests):
    """This one passes in the first run on the base, which is traced, and fails in the next."""
    body = """
        token_hex()
        assert "Note" not in open(orders.__file__).read()
        assert sys.gettrace() or hasattr(sys, "monitoring") and sys.monitoring.get_tool(4)
    """
    files = SHOP | {NEW: case(body, top=f"{USES}\nfrom secrets import token_hex")}
    outcome = run_tests(files, {PATH: ORDERS + "# Note.\n"})
    assert (outcome.status, outcome.flaky) == ("passed", (f"{NEW}::T::test_0",))


def test_file_that_cannot_be_imported_is_named_and_not_counted(run_tests):
    outcome = run_tests(SHOP | {NEW: case("1", top=f"{USES}\nimport absent")}, {PATH: HARMLESS})
    assert (outcome.status, outcome.run, list(outcome.unchecked)) == ("inconclusive", 2, [NEW])
    assert "absent is not installed" in outcome.reason


def test_pass_that_became_a_skip_is_named(run_tests, python_with_pytest):
    files = ADDER | {"test_opt.py": "import pytest\npytest.importorskip('opt')\ndef test_a(): pass"}
    edits = {"opt.py": "import absent\n", "m.py": ADD + "#"}
    outcome = run_tests(files | {"opt.py": ""}, edits, python=python_with_pytest)
    assert (outcome.status, list(outcome.unchecked)) == ("inconclusive", ["test_opt.py"])
    assert "now skipped" in outcome.reason


def test_skip_that_the_diff_adds_is_named_and_leaves_the_verdict(run_tests):
    outcome = run_tests({NEW: case("pass", "pass")}, {NEW: case("pass", "self.skipTest('slow')")})
    assert (outcome.status, f"now skipped ({NEW}::T::test_1)" in outcome.reason) == ("passed", True)


def test_old_skip_is_no_news(run_tests):
    outcome = run_tests(SHOP | {NEW: case("self.skipTest('no')", top=USES)}, {PATH: HARMLESS})
    assert (outcome.status, outcome.unchecked) == ("passed", {})


def test_coloured_output_of_a_command_is_read(run_tests, python_with_pytest):
    settings = {"command": "python -m pytest --color=yes", "python": python_with_pytest}
    assert run_tests(ADDER, {"m.py": ADD + "#"}, **settings).status == "passed"


def test_long_temporary_folder_leaves_room_for_a_socket(run_tests, tmp_path, monkeypatch):
    (tmp_path / ("x" * 80)).mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / ("x" * 80)))
    body = "socket.socket(socket.AF_UNIX).bind(tempfile.mkdtemp() + '/' + 's' * 40)"
    assert run_tests(SHOP, {NEW: case(body)}).status == "passed"


def test_each_project_runs_in_its_own_environment(run_tests, repo):
    files = {}
    for name in ("api", "web"):
        venv.create(repo.path / name / ".venv", symlinks=True)
        Repo(next(repo.path.glob(f"{name}/.venv/lib/*/site-packages"))).write({f"of_{name}.py": ""})
        files[f"{name}/test_it.py"] = case(
            "assert os.path.exists('test_it.py')", top=f"import of_{name}"
        )
    outcome = run_tests({}, files, checkout=repo.path, python="")
    assert (outcome.status, outcome.run) == ("passed", 2), outcome


def test_command_of_a_project_runs_in_its_environment(repo):
    venv.create(repo.path / "api/.venv", symlinks=True)
    settings = "[tool.vibebot.tests]\ncommand = 'python -m unittest'\n"
    repo.commit({".gitignore": ".venv\n", "api/pyproject.toml": settings})
    repo.stage({"api/test_it.py": case("assert sys.prefix.endswith('api/.venv')")})
    assert repo.review("--no-model")["tests"]["status"] == "passed"


def test_pyenv_follows_a_version_file_that_git_ignores(run_tests, repo, tmp_path, monkeypatch):
    root = Repo(tmp_path / "pyenv").write({"shims/python3": "#!/bin/sh\nexit 1\n"}).path
    (root / "shims/python3").chmod(0o755)
    venv.create(root / "versions/3.99.1", symlinks=True)
    monkeypatch.setenv("PATH", str(root / "shims"), prepend=os.pathsep)
    monkeypatch.setenv("PYENV_ROOT", str(root))
    monkeypatch.delenv("PYENV_VERSION", raising=False)
    repo.commit({".gitignore": ".python-version\n"}).write({".python-version": "3.99\n"})
    edits = {NEW: case("assert sys.prefix.endswith('3.99.1')")}
    assert run_tests(SHOP, edits, checkout=repo.path, python="").status == "passed"


def test_inconclusive_run_says_so_in_every_format(repo, bare_python):
    repo.commit(SHOP | {NEW: case("1", top=f"{USES}\nimport absent")}).stage({PATH: HARMLESS})
    env, saved = {"VIBEBOT_PYTHON": bare_python}, repo.path.parent / "report.json"
    plain = repo.run("review", "--no-model", "--output", saved, env=env)
    assert (plain.returncode, "No problems" in plain.stdout) == (2, False)
    assert "absent is not installed" in plain.stdout.splitlines()[-1]
    for form in ("markdown", "sarif", "github", "gitlab"):
        assert "absent is not installed" in render(parse(saved.read_text()), form), form
    assert repo.run("review", "--no-model", "--fail-on-inconclusive", env=env).returncode == 1


def test_failure_that_is_blamed_outside_the_scope_still_blocks(repo):
    files = {"m.py": "from n import add\n", "n.py": ADD, "test_m.py": CHECK}
    repo.commit(files).stage({"m.py": "from n import add  # edited\n", "n.py": SUBTRACT})
    done = repo.run(
        "review", "--no-model", "--scope", "m.py", env={"VIBEBOT_PYTHON": sys.executable}
    )
    assert (done.returncode, done.stdout[:5], "Suggestion" in done.stdout) == (1, "n.py:", False)


def test_project_that_ignores_test_failures_runs_only_the_others_tests(repo):
    ignoring = "[project]\nname = 'a'\n[tool.vibebot]\nignore = ['test-failure']\n"
    files = {"a/pyproject.toml": ignoring, "a/m.py": ADD, "a/test_m.py": CHECK}
    files["pyproject.toml"] = "[tool.vibebot.repair]\nmax-bugs = 0\n"
    repo.commit(files | {"k.py": ADD, "test_k.py": CHECK.replace("from m", "from k")})
    env = {"VIBEBOT_PYTHON": sys.executable}
    done = repo.stage({"a/m.py": SUBTRACT}).run("review", "--no-model", env=env)
    assert (done.returncode, "tests not run" in done.stdout) == (0, True)
    done = repo.stage({"k.py": SUBTRACT}).run("review", "--no-model", env=env)
    assert (done.returncode, "test_k.py" in done.stdout, "test_m" in done.stdout) == (
        1,
        True,
        False,
    )


def test_libraries_that_were_not_read_are_in_the_last_line(repo):
    repo.commit(ADDER).stage({"web.py": "import requests\n\nrequests.get\n"})
    last = repo.run("review", "--scan-only", env={"VIBEBOT_PYTHON": ""}).stdout.splitlines()[-1]
    assert last.startswith("No findings") and "libraries were not read (requests)" in last


def test_the_checkouts_bytecode_serves_only_for_the_same_source(repo, run_tests, either_python):
    test = "import m, unittest\nclass T(unittest.TestCase):\n    def test(self):\n"
    files = {"m.py": ADD, "test_m.py": f"{test}        assert m.add(1, 2) == 3\n"}
    runner = "pytest" if either_python == sys.executable else "unittest"
    subprocess.run([either_python, "-Em", runner], cwd=repo.commit(files).path, check=True)
    assert len(list(repo.path.glob("__pycache__/*"))) == 2
    outcome = run_tests(files, {"m.py": SUBTRACT}, checkout=repo.path, python=either_python)
    assert [failure.frames for failure in outcome.failures] == [(("test_m.py", 4),)]


def test_doctests_in_text_files_count(run_tests, python_with_pytest):
    files = {
        "pytest.ini": "[pytest]\naddopts = --doctest-glob='*.rst'\n",
        "m.py": ADD,
        "usage.rst": ">>> from m import add\n>>> add(1, 2)\n3\n",
    }
    outcome = run_tests(files, {"m.py": SUBTRACT}, python=python_with_pytest)
    assert [failure.path for failure in outcome.failures] == ["usage.rst"]
