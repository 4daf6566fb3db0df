"""Which file an import gets, what a file is called, and how a change follows further edits."""

import pytest

from tests.helpers import as_bytes, change
from vibebot.scan.source.codebase import Codebase, is_test_code, is_tooling
from vibebot.scan.source.edits import Edit, edited_files, edited_text
from vibebot.scan.source.package_list import package_list
from vibebot.scan.source.snapshot import Overlay

SHOP = {"shop/__init__.py": "", "shop/cart.py": "", "shop/pay/__init__.py": ""}
SERVICES = {f"{name}/{file}": "" for name in ("api", "jobs") for file in ("setup.py", "db.py")}
SCRIPT = "import cart\nif __name__ == '__main__': ..."
RENAMED = {"pyproject.toml": "tool.setuptools.package-dir = {store = 'shop'}"}


def codebase(files):
    return Codebase(Overlay(as_bytes(files)))


@pytest.mark.parametrize(
    ("files", "importer", "module", "expected"),
    [
        (SHOP, "shop/pay/card.py", "..cart", "shop/cart.py"),
        (SHOP, "shop/pay/card.py", ".", "shop/pay/__init__.py"),
        (SHOP, "shop/orders.py", "cart", None),
        (SHOP | {"shop/run.py": SCRIPT}, "shop/run.py", "cart", "shop/cart.py"),
        (SHOP | {"shop/pay.py": ""}, "main.py", "shop.pay", "shop/pay/__init__.py"),
        (SHOP | RENAMED, "main.py", "store.cart", "shop/cart.py"),
        ({"src/shop/cart.py": ""}, "tests/test_a.py", "shop.cart", "src/shop/cart.py"),
        ({"src/__init__.py": "", "src/cart.py": ""}, "main.py", "cart", None),
        ({"web/web/cart.py": ""}, "main.py", "web.cart", "web/web/cart.py"),
        (SERVICES, "jobs/tests/test_a.py", "db", "jobs/db.py"),
        ({"tools/util.py": ""}, "tools/run.py", "util", "tools/util.py"),
        ({"tools/util.py": ""}, "main.py", "util", None),
        ({"tools/json.py": ""}, "tools/run.py", "json", "tools/json.py"),
        ({"app/json.py": "", "main.py": "from app import x"}, "app/x.py", "json", None),
        ({"app/json.py": "", "app/x.py": "from . import y"}, "app/x.py", "json", None),
        ({"app/redis.py": "import redis", "a.py": "import app.x"}, "app/x.py", "redis", None),
        ({"app/util.py": "", "a.py": "import app.x"}, "app/x.py", "util", "app/util.py"),
    ],
)
def test_the_file_that_an_import_gets(files, importer, module, expected):
    assert codebase(files).resolve(module, importer) == expected


@pytest.mark.parametrize(
    ("files", "path", "name"),
    [
        (SHOP, "shop/pay/__init__.py", "shop.pay"),
        (SHOP | RENAMED, "shop/cart.py", "store.cart"),
        ({"src/shop/cart.py": ""}, "src/shop/cart.py", "shop.cart"),
        (SERVICES, "api/db.py", "db"),
    ],
)
def test_the_name_of_a_module(files, path, name):
    assert codebase(files).module_name(path) == name


def test_an_import_loads_the_packages_above_its_module():
    user = "import shop.pay\ndef f():\n    from shop import cart\n"
    project = codebase(SHOP | {"main.py": user, "other.py": "cart = 1"})
    assert project.dependencies("main.py") == SHOP.keys()
    assert project.outer_dependencies("main.py") == SHOP.keys() - {"shop/cart.py"}
    assert project.importers(["shop/cart.py"]) == {"main.py"}


@pytest.mark.parametrize(
    ("path", "kind"),
    [
        ("shop/tests/helpers.py", "test"),
        ("shop/cart_test.py", "test"),
        ("shop/conftest.py", "test"),
        ("testing/helpers.py", "test"),
        ("shop/testing/client.py", "product"),
        ("shop/latest.py", "product"),
        ("shop/scripts/run.py", "product"),
        ("api/scripts/run.py", "tooling"),
        ("docs/conf.py", "tooling"),
        ("noxfile.py", "tooling"),
    ],
)
def test_what_a_file_is_for(path, kind):
    found = is_test_code(path), is_tooling(codebase(SERVICES), path)
    assert found == (kind == "test", kind == "tooling")


SETUPTOOLS, FIND = "[tool.setuptools]\n", "[tool.setuptools.packages.find]\n"
HATCH = "build-system.build-backend = 'hatchling.build'\n[tool.hatch.build.targets.wheel]\n"
POETRY = "build-system.build-backend = 'poetry.core.masonry.api'\n[tool.poetry]\n"


@pytest.mark.parametrize(
    ("manifest", "shipped"),
    [
        (f"{SETUPTOOLS}packages = ['shop']", "cart"),
        (f"{SETUPTOOLS}packages = ['shop.pay']\npy-modules = ['main']", "card main"),
        (f"{FIND}exclude = ['shop.pay*']", "cart rates"),
        (f"{FIND}namespaces = false", "cart card"),
        (f"{HATCH}packages = ['shop']", "cart card rates"),
        (f"{POETRY}packages = [{{include = 'pay', from = 'shop'}}]", "card"),
        (f"{HATCH}packages = ['shop']\nexclude = ['cart.py']", None),
        ("project.name = 'shop'", None),
    ],
)
def test_what_a_wheel_holds(manifest, shipped):
    paths = {"cart": "shop/", "card": "shop/pay/", "rates": "shop/data/", "main": ""}
    paths = {name: f"{folder}{name}.py" for name, folder in paths.items()}
    project = codebase(SHOP | dict.fromkeys(paths.values(), "") | {"pyproject.toml": manifest})
    listed = package_list(project.projects[""])
    assert shipped == (listed and " ".join(n for n in paths if listed.ships(project, paths[n])))


def test_a_patch_is_folded_into_the_change():
    diff = change({"a.py": "a", "b.py": "b"}, {"a.py": None, "new.py": "n"})
    patched = diff.patched({"a.py": b"back", "b.py": None, "new.py": None})
    assert (patched.changed, patched.deleted) == ({"a.py": "a.py"}, {"b.py"})
    assert patched.head.mentioning(["b"]) == ["a.py"]
    assert (diff.changed, diff.deleted) == ({"new.py": None}, {"a.py"})


def test_an_edit_that_is_given_twice_is_made_once():
    edits = [Edit("a.py", 4, 5, "two"), Edit("a.py", 0, 0, "# "), Edit("a.py", 4, 5, "two")]
    assert edited_text("x = 1", edits) == "# x = two"


@pytest.mark.parametrize(
    "saved",
    [
        b"a = 1\r\nb = 2\nc = 3\r\n",
        b"\xef\xbb\xbfa = 1\rb = 2\r",
        b"# coding: latin-1\nb = 2  # caf\xe9",
        b"a = 1\n\x0c\nb = 2\n",
    ],
    ids=["mixed line ends", "bom", "cookie", "form feed"],
)
def test_an_edit_keeps_every_other_byte(saved):
    project = codebase({"a.py": saved})
    at = project.text("a.py").index("2")
    assert edited_files(project, [Edit("a.py", at, at + 1, "9")]) == {
        "a.py": saved.replace(b"2", b"9")
    }
    assert not edited_files(project, [Edit("a.py", at, at + 1, "2")])
