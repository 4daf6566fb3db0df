import pytest

from tests.helpers import change
from vibebot.scan.filters.dynamic_names import may_be_built
from vibebot.scan.source.requirements import oldest_minor

PYPROJECT = """
    [project]
    name = "shop"
    requires-python = "<4,>=3.10"
    dependencies = ["Flask_Login[extra] >=1; os_name != 'nt'"]
    optional-dependencies.fast = ["orjson"]
    scripts.shop = "shop.cli:main [color]"
    [tool.setuptools]
    package-dir = {"" = "code"}
"""
SETUP_CFG = """
    [options]
    python_requires = >=3.10
    install_requires =
        Flask_Login[extra] >=1; os_name != 'nt'
    package_dir =
        =code
    [options.extras_require]
    fast = orjson
    [options.entry_points]
    console_scripts =
        shop = shop.cli:main [color]
"""
SETUP_PY = """
    import setuptools
    NEEDED = ["Flask_Login[extra] >=1; os_name != 'nt'"]
    setuptools.setup(
        version=read_version(),
        python_requires=">=3.10",
        install_requires=NEEDED,
        extras_require={"fast": ["orjson"]},
        package_dir={"": "code"},
        entry_points={"console_scripts": ["shop = shop.cli:main [color]"]},
    )
"""
POETRY = """
    [tool.poetry]
    packages = [{include = "shop", from = "code"}]
    scripts.shop = "shop.cli:main"
    [tool.poetry.dependencies]
    python = "^3.10"
    Flask_Login = {version = "1", extras = ["extra"]}
    orjson = {version = "*", optional = true}
"""


def codebase(files):
    return change({}, files).head


@pytest.mark.parametrize(
    "saved", [str.encode, lambda t: t.replace("\n", "\r\n").encode("utf-8-sig")]
)
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("pyproject.toml", PYPROJECT),
        ("pyproject.toml", POETRY),
        ("setup.cfg", SETUP_CFG),
        ("setup.py", SETUP_PY),
    ],
)
def test_every_kind_of_manifest_gives_the_same_project(name, text, saved):
    manifest = saved(text.replace("\n    ", "\n"))
    code = codebase({f"api/{name}": manifest, "api/code/shop/cli.py": ""})
    project = code.project_of("api/code/shop/cli.py")
    assert (project.root, project.import_roots, project.oldest_python) == ("api", ["api/code"], 10)
    assert [(d.name, set(d.extras), d.need) for d in project.dependencies] == [
        ("flask-login", {"extra"}, "runtime"),
        ("orjson", set(), "extra"),
    ]
    assert [(e.name, e.module, e.attribute) for e in project.entry_points] == [
        ("shop", "shop.cli", "main")
    ]
    assert code.resolve("shop.cli") == "api/code/shop/cli.py"


def test_nearest_project_wins_and_inherits_what_it_does_not_say():
    code = codebase(
        {
            "pyproject.toml": "project.requires-python = '>=3.9'",
            ".python-version": "cpython@3.12\n",
            "new/setup.cfg": "[options]\npython_requires = >=3.13",
            "plain/pyproject.toml": "[tool.ruff]",
            "shop/__init__.py": "",
            "shop/setup.py": "setup(python_requires='>=3.14')",
        }
    )
    projects = [code.project_of(f"{folder}/a.py") for folder in ("new/deep", "plain", "shop")]
    assert [(p.root, p.oldest_python, p.pinned_python) for p in projects] == [
        ("new", 13, 12),
        ("plain", 9, 12),
        ("", 9, 12),
    ]


@pytest.mark.parametrize(
    ("constraint", "minor"),
    {
        ">=3.9": 9,
        ">= 3.9.2, <4": 9,
        "~=3.11": 11,
        "==3.12.*": 12,
        ">3.8": 9,
        ">3.8.1": 8,
        "^3.10": 10,
        "~3.10": 10,
        "3.11.*": 11,
        ">=3.8 <3.12": 8,
        "~2.7 || ^3.6": 6,
        "<3.13": None,
        ">=3": None,
        "*": None,
        "new": None,
    }.items(),
)
def test_oldest_python(constraint, minor):
    assert oldest_minor(constraint) == minor


def test_dependencies_by_group():
    code = codebase(
        {
            "pyproject.toml": "dependency-groups.lint = ['ruff', {include-group = 'test'}]",
            "requirements.txt": "-r more.txt\nsix==1 \\\n  --hash=sha256:00  # why\n"
            "-e git+ssh://host.invalid/a.git#egg=Forked\n./vendor/unnamed\n",
            "requirements/test.in": "pytest",
            "other/setup.py": "setup()",
            "other/requirements.txt": "numpy",
        }
    )
    assert [(d.name, d.need) for d in code.project_of("a.py").dependencies] == [
        ("ruff", "development"),
        ("six", "runtime"),
        ("forked", "runtime"),
        ("", "runtime"),
        ("pytest", "development"),
    ]


@pytest.mark.parametrize(
    "text",
    [
        "NEEDED = ['six']\nNEEDED.append(more)\nsetup(install_requires=NEEDED)",
        "setup(install_requires=['six'] + more)",
        "options = dict(install_requires=['six'])\nsetup(**options)",
    ],
)
def test_computed_requirements_are_not_taken_for_the_whole_list(text):
    project = codebase({"setup.py": text}).project_of("a.py")
    assert "dependencies" in project.declared("project.dynamic")
    assert [d.name for d in project.dependencies] == ["six"]


@pytest.mark.parametrize(
    "files",
    [
        {"pyproject.toml": "project = 1\ntool = []"},
        {"pyproject.toml": "[project]\nrequires-python = 3.9\ndependencies = 1\nscripts = [1]"},
        {"pyproject.toml": "[tool.setuptools]\npackage-dir = {a = 1}\n[tool.poetry]\npackages = 1"},
        {"pyproject.toml": "[project", "setup.cfg": "no section", "setup.py": "setup("},
        {"setup.py": "A = B\nB = A\nsetup(name=A, entry_points=1, extras_require={**x})"},
        {"setup.py": "setup(extras_require=None, install_requires=f())", ".python-version": "3."},
    ],
)
def test_nonsense_declares_nothing(files):
    project = codebase(files).project_of("a.py")
    assert not (project.import_roots or project.dependencies or project.entry_points)
    assert not (project.oldest_python or project.pinned_python or project.built_modules)


@pytest.mark.parametrize(
    ("files", "is_built"),
    [
        ({".gitignore": "shop/**/made.py"}, True),
        ({".gitignore": "[\n!\nmade/"}, True),
        ({".gitignore": "/made.py"}, False),
        ({".gitignore": "m*.py\n!made.py"}, False),
        ({".gitignore": "made.py", "shop/.gitignore": "!made.py"}, False),
        ({"pyproject.toml": "tool.setuptools_scm.version_file = 'src/shop/made.py'"}, True),
        ({"pyproject.toml": "tool.maturin.module-name = 'shop.made'"}, True),
        ({"pyproject.toml": "tool.maturin.module-name = 'workshop.made'"}, False),
    ],
)
def test_modules_that_git_ignores_or_the_build_makes(files, is_built):
    assert may_be_built(codebase(files), "shop/made") == is_built


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le"])
def test_requirements_are_read_by_their_bom(encoding):
    saved = "\ufeffrequests==2.32.3\r\n".encode(encoding)
    project = change({"requirements.txt": saved}, {}).head.project_of("a.py")
    assert [(each.name, each.versions) for each in project.dependencies] == [
        ("requests", "==2.32.3")
    ]


@pytest.mark.parametrize(
    ("name", "text", "needs"),
    [
        ("Pipfile", "packages.Flask = '*'\ndev-packages.pytest = '*'", ["runtime", "development"]),
        (
            "environment.yml",
            "dependencies: [python=3.11, 'forge::flask>=2', pytest]",
            ["runtime"] * 2,
        ),
    ],
)
def test_dependencies_that_no_manifest_lists(name, text, needs):
    found = change({}, {name: text}).head.projects[""].dependencies
    assert {each.name: each.need for each in found} == {"flask": needs[0], "pytest": needs[1]}


def test_the_older_forms_of_setuptools():
    files = {
        "setup.cfg": "[options]\npackages = find:\n[options.packages.find]\nwhere = code\n",
        "setup.py": "setup(entry_points='''\n  [console_scripts]\n  shop = shop.cli:main\n''')",
    }
    project = change({}, files).head.projects[""]
    assert project.import_roots == ["code"]
    assert [(e.module, e.attribute) for e in project.entry_points] == [("shop.cli", "main")]
