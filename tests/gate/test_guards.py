"""Each case is a patch that a guard refuses, and a look-alike that it allows."""

from dataclasses import replace

import pytest

from tests.helpers import ORDERS, SHOP, TYPO, as_bytes, change
from vibebot.gate.guards import objection
from vibebot.gate.patch import Patch
from vibebot.scan.finding import Failure, Finding
from vibebot.workspace import Options, open_workspace

PATH, TESTS = "shop/orders.py", "tests/test_orders.py"
STEPS = "def steps(n):\n" + "    n += 1\n" * 8 + "    return n\n"
CONFIG = '[project]\nname = "shop"\n[tool.vibebot]\nexclude = []\n'
DOCTEST = 'def one():\n    """\n    >>> one()\n    1\n    """\n    return 2\n'
BASE = SHOP | {
    "shop/steps.py": STEPS,
    "pyproject.toml": CONFIG,
    "shop/secrets.py": "",
    "doc.py": DOCTEST,
}
FINDING = Finding("undefined-name", "error", PATH, 3, 12, "", "subtotl", id="typo")
FAILURE = Failure(f"{TESTS}::Orders::test_total", TESTS, 7, "")
MORE_TESTS = SHOP[TESTS] + "\n    def test_more(self):\n        assert total([], 1) == 0\n"
RENAMED = ORDERS.replace("def total", "def amount")


def patch(files, **fields):
    return replace(Patch("", "model", "bugfix", as_bytes(files), ("typo",)), **fields)


def file(path):
    return patch({path: "x = 1\n"})


def fix(*lines, top=""):
    """Mends the typo, with `lines` at the start of the function."""
    body = "".join(f"    {line}\n" for line in lines)
    return patch({PATH: top + ORDERS.replace("    subtotal =", f"{body}    subtotal =")})


def catching(kind, action):
    return fix("try: rate = float(rate)", f"except {kind}: {action}")


CASES = {
    "parent folder": ("plain path", file("../a.py"), file("shop/..a.py")),
    "absolute path": ("plain path", file("/a.py"), file("a.py")),
    "file type": ("not Python", file("run.sh"), file("data.yaml")),
    "secret": ("secrets", file("secrets.yaml"), file("shop/secrets.py")),
    ".git": ("belongs to git", file(".GIT/a.py"), file("git/a.py")),
    "workflow": ("CI", file(".github/workflows/a.yml"), file("workflows/a.yml")),
    "GitLab": ("CI", file(".gitlab-ci.yml"), file("gitlab.yml")),
    "skills": ("own settings", file(".vibebot/a.toml"), file("vibebot/a.toml")),
    "settings": (
        "own settings",
        patch({"pyproject.toml": CONFIG.replace("[]", '["shop"]')}),
        patch({"pyproject.toml": CONFIG.replace("shop", "store")}),
    ),
    "pytest's settings": (
        "pytest's settings",
        patch({"pyproject.toml": CONFIG + "[tool.pytest]\naddopts = []\n"}),
        patch({"pyproject.toml": CONFIG + "[tool.other]\naddopts = []\n"}),
    ),
    "edited test": (
        "leave the tests",
        patch({TESTS: SHOP[TESTS].replace("total", "amount")}),
        patch({TESTS: SHOP[TESTS].replace("total", "amount")}, source="rule", kind="rename"),
    ),
    "conftest": ("leave the tests", file("conftest.py"), file("shop/contest.py")),
    "deleted test": (
        "only add new tests",
        patch({TESTS: MORE_TESTS.replace("test_total", "old")}, kind="feature"),
        patch({TESTS: MORE_TESTS}, kind="feature"),
    ),
    "skipped test": (
        "skips tests",
        patch({TESTS: MORE_TESTS.replace("class", "@unittest.skip('')\nclass")}, kind="tests"),
        patch({TESTS: MORE_TESTS}, kind="tests"),
    ),
    "skip from the code": ("skips tests", fix("raise unittest.SkipTest"), fix("prices.skip()")),
    "doctest": (
        "doctest",
        patch({"doc.py": DOCTEST.replace("    1", "    2")}),
        patch({"doc.py": DOCTEST.replace("n 2", "n 1")}),
    ),
    "noqa": ("silences", patch({PATH: TYPO.replace("* rate", "* rate  # noqa")}), fix("# note")),
    "bound to None": ("silences", fix("subtotl = None"), fix("unused = None")),
    "globals": ("silences", fix("globals()['a'] = 1"), fix("rate.globals()")),
    "getattr": ("with getattr", fix("getattr(rate, 'subtotl', 0)"), fix("getattr(rate, 'real')")),
    "dead branch": ("never runs", fix("if False: rate = 0"), fix("if not rate: rate = 0")),
    "below a file": ("a submodule or a file", file("doc.py/a.py"), file("doc/a.py")),
    "code among new tests": (
        "add tests only",
        patch({TESTS: MORE_TESTS, PATH: ORDERS}, kind="tests"),
        patch({TESTS: MORE_TESTS}, kind="tests"),
    ),
    "deleted line": (
        "only deletes",
        patch({PATH: ORDERS.replace("    return subtotal + subtotal * rate\n", "")}),
        fix(),
    ),
    "broad except": ("swallows", catching("Exception", "return 0"), catching("Exception", "raise")),
    "idle except": ("swallows", catching("ValueError", "pass"), catching("ValueError", "rate = 0")),
    "suppress": (
        "swallows",
        fix("with suppress(KeyError): rate += 0", top="from contextlib import suppress\n"),
        fix("rate.suppress()"),
    ),
    "test's input": (
        "special-cases",
        fix("if prices == [10, 30]: rate = 1"),
        fix("if prices == []: return 0"),
    ),
    "test's answer": ("special-cases", fix("if rate: return 60"), fix("if rate > 60: rate = 1")),
    "test's boundary": (
        "special-cases",
        patch({PATH: ORDERS.replace(">= 50", "> 50 or amount == 50")}),
        patch({PATH: ORDERS.replace(">= 50", "> 49")}),
    ),
    "test sniffing": (
        "a test is running",
        fix("rate = 'pytest' in sys.modules"),
        fix("rate = 'test'"),
    ),
    "dropped function": (
        "drops ships_free",
        patch({PATH: ORDERS.partition("def ships_free")[0]}),
        patch(
            {
                PATH: ORDERS.partition("def ships_free")[0],
                "shop/free.py": ORDERS.split("\n\n\n")[1],
            },
            kind="split",
        ),
    ),
    "dropped body": (
        "drops most of steps",
        patch({"shop/steps.py": STEPS.replace("    n += 1\n", "", 7)}),
        patch({"shop/steps.py": STEPS.replace("    n += 1\n", "", 1)}),
    ),
    "elision": ("in place of code", fix("# ... rest of the code"), fix("# the rate is a share")),
    "ellipsis": ("in place of code", fix("..."), fix("rate = prices[..., 0]")),
    "stub": (
        "in place of code",
        patch({PATH: ORDERS.replace("return amount >= 50", "raise NotImplementedError")}),
        fix("if rate < 0: raise NotImplementedError"),
    ),
    "shell": (
        "shell",
        fix("go('ls')", top="from os import system as go\n"),
        fix("platform.system()"),
    ),
    "network": ("network", fix("requests.get(rate)"), fix("urllib.parse.quote(rate)")),
    "eval": ("evaluates", fix("eval(rate)"), fix("ast.literal_eval(rate)", "rate.eval()")),
    "deletion": ("deletes", fix("os.remove(rate)"), fix("prices.remove(rate)")),
    "home path": ("/home/ann", fix("open('/home/ann/x')"), fix("open('home/x')")),
    "temp path": ("/tmp", fix("open('/tmp/x')"), fix("tempfile.gettempdir()")),
    "test in the code": (
        "is a test",
        patch({PATH: ORDERS + "def test_it():\n    assert total([], 0) == 0\n"}),
        patch({PATH: ORDERS + "def test_connection(db):\n    return db.ping()\n"}),
    ),
    "old name left": (
        "still defines total",
        patch(
            {PATH: RENAMED + "total = amount\n"}, source="rule", kind="rename", renamed=("total",)
        ),
        patch({PATH: RENAMED}, source="rule", kind="rename", renamed=("total",)),
    ),
    "no change": ("changes nothing", patch({PATH: TYPO + "# checked\n"}), fix()),
    "invalid Python": ("does not parse", fix("if"), fix("if rate: rate += 0")),
}


def test_key_that_the_code_reads_is_no_special_case():
    code, test = (
        "def stars(review):\n    return review['stars']\n",
        "stars({'stars': 1, 'by': 1})\n",
    )
    diff = change({TESTS: test}, {PATH: code})

    def asking_for(key):
        draft = patch({PATH: code.replace("']", f"'] if {key!r} in review else 0")})
        return objection(draft, diff, (), [], [FAILURE])

    assert asking_for("stars") == ""
    assert "special-cases" in asking_for("by")


@pytest.mark.parametrize(("why", "refused", "allowed"), CASES.values(), ids=CASES)
def test_guard(why, refused, allowed):
    diff = change(BASE, {PATH: TYPO})
    assert why in objection(refused, diff, (), [FINDING], [FAILURE])
    assert objection(allowed, diff, (), [FINDING], [FAILURE]) == ""


def test_scope():
    diff = change(BASE, {})
    assert "outside the scope" in objection(file("shopping/a.py"), diff, ["shop"])
    assert objection(file("shop/a.py"), diff, ["shop"]) == ""


def test_symbolic_link(repo):
    repo.write(SHOP)
    (repo.path / "link").symlink_to("shop")
    repo.commit({})
    with open_workspace(Options(cwd=repo.path)) as workspace:
        assert "symbolic link" in objection(file("link/a.py"), workspace.change)
        assert objection(file("linked/a.py"), workspace.change) == ""


def test_what_the_diff_removed_may_be_put_back():
    original = fix("os.remove(rate)")
    assert objection(original, change(BASE | dict(original.files), {PATH: ORDERS})) == ""


def test_rule_may_mend_a_finding_in_a_test():
    typo = SHOP[TESTS].replace("(total(", "(totl(")
    mended = patch({TESTS: SHOP[TESTS]}, source="rule")
    assert objection(mended, change(SHOP, {TESTS: typo}), (), [replace(FINDING, path=TESTS)]) == ""


@pytest.mark.parametrize(("docstring", "allowed"), [('On for "yes".', True), ("A flag.", False)])
def test_a_value_that_the_docstring_quotes_is_no_special_case(docstring, allowed):
    code = f"def is_on(text):\n    '''{docstring}'''\n    return bool(text)\n"
    diff = change({}, {"flag.py": code, TESTS: "assert is_on('yes')\n"})
    mended = patch({"flag.py": code.replace("bool(text)", "text == 'yes'")})
    assert (objection(mended, diff, (), [], [FAILURE]) == "") is allowed
