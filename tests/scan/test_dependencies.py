"""What an environment, a lock file and the working tree add to the cases in dependencies.txt."""

import pytest

from tests.helpers import as_bytes, make_environment
from vibebot.scan.index.renames import DiffMap
from vibebot.scan.registry import RULES
from vibebot.scan.rules.libraries import unread_libraries
from vibebot.scan.run import detect_in_change
from vibebot.scan.settings import ScanSettings
from vibebot.scan.source.change import Change
from vibebot.scan.source.checkout import Checkout
from vibebot.scan.source.codebase import Codebase
from vibebot.scan.source.edits import edited_files
from vibebot.scan.source.snapshot import Overlay

INSTALLED = {
    "webkit-2.0": ["oddly_named/__init__.py"],
    "router-1.0": ["router.py"],
    "speedup-1.0": ["speedup.py"],
    "PyYAML-6.0.1": ["yaml/__init__.py"],
    "checker-1.0": ["checker.py"],
    "kit_a-1.0": ["kit/a/__init__.py"],
    "kit_b-1.0": ["kit/b/__init__.py"],
}
REQUIRES = {
    "webkit-2.0": [
        "router",
        "speedup; extra == 'fast'",
        "checker; extra == 'fast-test'",
        "sdk; extra == 'cloud'",
    ]
}
MANIFEST = '[project]\ndependencies = ["webkit"]\n[dependency-groups]\ndev = ["checker"]\n'


@pytest.fixture
def review(tmp_path):
    make_environment(tmp_path / ".venv", INSTALLED, REQUIRES)

    def review(code, manifest=MANIFEST, path="shop/a.py", installed=True, **more):
        checkout = Checkout(tmp_path, str(tmp_path / ".venv/bin/python")) if installed else None
        files = {"pyproject.toml": manifest, "shop/__init__.py": "", path: "x = 1\n"} | more
        base = Codebase(Overlay(as_bytes(files)), checkout=checkout)
        change = Change(base, base, {}).patched({path: code.encode()})
        rules = [RULES["undeclared-dependency"], RULES["misspelt-import"]]
        return change, list(detect_in_change(change, rules, ScanSettings()))

    return review


def said(result):
    return [(found.severity, found.message) for found in result[1]]


@pytest.mark.parametrize(
    ("code", "severity", "words"),
    [
        ("import oddly_named", None, ""),
        ("import router", None, ""),
        ("import speedup", "error", "not among the project's dependencies"),
        ("import yaml", "error", "not among the project's dependencies"),
        ("import checker", "error", "only for development, in the group `dev`"),
        ("from scipy import stats", "error", "neither installed nor"),
        ("import rooter", "error", "`router` is one slip away"),
        ("def load():\n    import yaml", "warning", "not among"),
    ],
)
def test_with_an_environment(review, code, severity, words):
    found = [(level, words in message) for level, message in said(review(code))]
    assert found == ([(severity, True)] if severity else [])


def test_extra_of_a_dependency_counts(review):
    manifest = MANIFEST.replace('"webkit"', '"webkit[fast]"')
    assert [found.name for found in review("import speedup, checker", manifest)[1]] == ["checker"]


@pytest.mark.parametrize("wanted", ['"webkit", "newcomer"', '"webkit>=3"', '"webkit[cloud]"'])
def test_dependency_that_is_not_installed_yet_may_bring_anything(review, wanted):
    found = review("import unheard_of, yaml", MANIFEST.replace('"webkit"', wanted))[1]
    assert [finding.severity for finding in found] == ["warning", "warning"]


def test_tests_may_use_whatever_is_installed(review):
    found = review("import yaml, checker, scipy", path="tests/test_a.py")[1]
    assert [(f.name, f.severity) for f in found] == [("scipy", "error")]


def test_without_an_environment_the_lock_tells_what_comes_indirectly(review):
    lock = {"uv.lock": "[[package]]\nname = 'webkit'\n[[package]]\nname = 'router'"}
    found = review("import router, scipy", installed=False, **lock)[1]
    assert [(f.name, f.severity) for f in found] == [("scipy", "warning")]


def fixed(change, found):
    fixes = RULES[found.rule].fix(DiffMap(change), found)
    return [edited_files(change.head, fix.edits) for fix in fixes]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("[]", '["pyyaml>=6.0.1"]'),
        ('["webkit"]', '["pyyaml>=6.0.1", "webkit"]'),
        ('[  # why\r\n  "webkit",\r\n]', '[  # why\r\n  "pyyaml>=6.0.1",\r\n  "webkit",\r\n]'),
    ],
)
def test_installed_dependency_is_declared(review, before, after):
    manifest = "[tool.hatch.envs.a]\r\ndependencies = []\r\n[project]\r\ndependencies = {}\r\n"
    change, (found,) = review("import yaml", manifest.format(before).encode())
    assert fixed(change, found) == [{"pyproject.toml": manifest.format(after).encode()}]


def test_nothing_is_declared_behind_a_lock_or_by_guess(review):
    change, (found,) = review("import yaml", **{"uv.lock": "[[package]]\nname = 'webkit'"})
    assert fixed(change, found) == []
    change, (found,) = review("import scipy")
    assert fixed(change, found) == []


def test_a_short_name_with_another_letter_may_be_another_library(review):
    _, found = review("import cupy\nimport jsno\n")
    assert [(f.name, f.severity) for f in found] == [("cupy", "warning"), ("jsno", "error")]


def test_misspelt_module_is_corrected_with_its_uses(review):
    change, (found,) = review("import jsno.decoder\njsno.loads('jsno')\n")
    assert fixed(change, found) == [{"shop/a.py": b"import json.decoder\njson.loads('jsno')\n"}]


def test_declared_dependency_is_suggested_and_applies(repo):
    make_environment(repo.path / ".venv", INSTALLED, REQUIRES)
    repo.commit({".gitignore": ".venv", "pyproject.toml": MANIFEST, "a.py": "x = 1\n"})
    (suggestion,) = repo.stage({"a.py": "import yaml\n"}).review("--quick")["suggestions"]
    assert suggestion["title"] == "Declare pyyaml as a dependency"
    assert repo.run("apply").returncode == 0
    assert repo.review("--scan-only")["findings"] == []


def test_module_that_was_never_staged(repo):
    repo.commit({"shop/__init__.py": "", "shop/taxes.py": "RATE = 1\n", "requirements.txt": "six"})
    imports = (
        "from shop.tax import RATE\nfrom shop import fees\nimport helpers, billing.cards, six\n"
    )
    repo.stage({"main.py": imports})
    new = ("shop/tax.py", "shop/fees.py", "helpers.py", "billing/__init__.py", "billing/cards.py")
    repo.write(dict.fromkeys((*new, "six.py"), "RATE = 2\n"))
    report = repo.review("--quick")
    commands = [found["message"].split("`")[1] for found in report["findings"]]
    assert commands == [f"git add {path}" for path in (*new[:3], "billing/")]
    assert report["suggestions"] == []

    # Once a later commit has the files, they are missing from this one but not unstaged.
    repo.git("commit", "-m", "Half")
    found = repo.commit({}).review("HEAD~2..HEAD~1", "--scan-only")["findings"]
    assert found and not any("git add" in finding["message"] for finding in found)


def test_a_dependency_for_another_platform_may_give_any_module(review):
    manifest = "project.dependencies = ['webkit', 'pyobjc-cocoa; sys_platform == \"darwin\"']"
    assert not said(review("import AppKit", manifest))
    assert said(review("import yaml", manifest))


def test_each_distribution_in_a_shared_namespace_has_to_be_declared(review):
    old, manifest = "from kit.a import x\n", "project.dependencies = ['kit-a']"
    found = said(review(f"{old}from kit.b import y\n", manifest, **{"shop/a.py": old}))
    assert found == [("error", "`kit-b` is not among the project's dependencies.")]


def test_a_declared_library_that_is_not_installed_is_said_to_be_unread(review):
    change, _ = review("import absent, oddly_named", "project.dependencies = ['absent', 'webkit']")
    assert "(absent), as the environment lacks" in unread_libraries(change.head, change.changed)


@pytest.mark.parametrize(("script", "count"), [("shop/manage.py", 0), ("shop/other.py", 1)])
def test_an_app_beside_manage_py_is_no_library(review, script, count):
    files = {script: "", "shop/catalogue/__init__.py": ""}
    assert len(review("import catalogue", **files)[1]) == count
