import sys

import pytest

from tests.assistant.project import without_model
from vibebot.errors import CannotRun

TEST = "def test_nothing():\n    assert 1\n"
SRC = {
    "pyproject.toml": '[project]\nname = "shop"\n',
    "src/shop/__init__.py": "",
    "tests/test_billing.py": TEST,
    "tests/cart/test_a.py": TEST,
    "tests/cart/test_b.py": TEST,
}
APPS = {"shop/__init__.py": "", "shop/tests/__init__.py": "", "shop/tests/test_a.py": TEST}
TWO = {f"libs/{name}/{path}": text for name in "ab" for path, text in SRC.items()}


@pytest.fixture
def project(repo, monkeypatch):
    monkeypatch.setenv("VIBEBOT_PYTHON", sys.executable)
    return repo


def added(repo, task):
    report = without_model(repo, task)
    assert report.task == "done", report.notices
    (suggestion,) = report.suggestions
    assert suggestion.proof.level != "scan"
    return repo.git("show", "--format=", "--name-only", suggestion.commit).split()


def test_a_package_is_suggested_and_applied(shop):
    assert added(shop, "new package billing") == [
        "src/billing/__init__.py",
        "tests/test_billing.py",
    ]
    assert shop.git("status", "--porcelain") == ""
    assert shop.run("apply").returncode == 0
    assert "import unittest\n\nimport src.billing\n" in shop.read("tests/test_billing.py")


@pytest.mark.parametrize(
    ("files", "name", "folder", "tests"),
    [
        (SRC, "billing", "src/billing", ["tests/test_billing_package.py"]),
        (SRC, "shop.tax", "src/shop/tax", ["tests/test_tax.py"]),
        (APPS, "tax", "tax", ["tax/tests/__init__.py", "tax/tests/test_tax.py"]),
        (APPS, "tax in shop", "shop/tax", ["shop/tests/test_tax.py"]),
        (TWO, "tax in libs/b", "libs/b/src/tax", ["libs/b/tests/test_tax.py"]),
        ({}, "tax", "tax", ["tests/__init__.py", "tests/test_tax.py"]),
    ],
)
def test_it_follows_the_layout(project, files, name, folder, tests):
    assert added(project.commit(files), f"new package {name}") == [f"{folder}/__init__.py", *tests]


def test_a_list_of_packages_that_lacks_it_is_pointed_out(shop):
    shop.write({"pyproject.toml": '[tool.setuptools]\npackages = ["src"]\n'})
    assert "To ship it, add it to `packages`." in without_model(shop, "new package tax").notices


def test_an_installed_name_is_refused_only_at_the_top(project):
    project.commit(SRC | {"src/yaml/__init__.py": ""})
    with pytest.raises(CannotRun, match="would hide"):
        without_model(project, "new package click")
    assert added(project, "new package yaml.click")[0] == "src/yaml/click/__init__.py"


def test_a_name_that_cannot_work_is_refused(project):
    project.commit(SRC)
    for name, why in {
        "my-app": "cannot import",
        "class": "cannot import",
        "../up": "no package|cannot import",
        "json": "would hide",
        "Shop": "there already",
        "tests": "taken for tests",
        "nowhere.tax": "no package nowhere",
        "tax in tests/cart": "neither a package nor a project",
    }.items():
        with pytest.raises(CannotRun, match=why):
            without_model(project, f"new package {name}")


@pytest.mark.parametrize("ignored", ["src/config.py", "config.py", "src/config/local.py"])
def test_a_module_that_git_ignores_is_not_hidden(project, ignored):
    project.commit(SRC | {".gitignore": "config.py\nlocal.py\n"}).write({ignored: "PORT = 80\n"})
    with pytest.raises(CannotRun, match=f"{ignored} is there already"):
        without_model(project, "new package config")
