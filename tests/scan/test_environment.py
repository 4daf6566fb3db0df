"""Environments laid out on disk as their tools lay them out."""

import base64
import hashlib
import os
import sys

import pytest

from tests.helpers import Repo, as_bytes, make_environment
from vibebot.scan.frameworks.django.templates import stale as stale_templates
from vibebot.scan.source.change import Change
from vibebot.scan.source.checkout import Checkout
from vibebot.scan.source.codebase import Codebase
from vibebot.scan.source.snapshot import Overlay

NEEDS_YAML = {
    "pyproject.toml": "project.dependencies = ['PyYAML>=6', 'pywin32; os_name == \"nt\"']"
}
YAML = {"PyYAML-6.0": ["yaml/__init__.py", "_yaml.cpython-312.so"]}


@pytest.fixture
def codebase(tmp_path, monkeypatch):
    def codebase(files, python=None, **variables):
        for name in list(os.environ):
            if name.startswith(("VIRTUAL_ENV", "CONDA", "PYENV", "XDG_DATA", "UV_PROJECT")):
                monkeypatch.delenv(name)
        for name, value in ({"PATH": "{}/user/bin", "HOME": "{}"} | variables).items():
            monkeypatch.setenv(name, value.format(tmp_path))
        Repo(tmp_path / "app").write(files)
        return Codebase(Overlay(as_bytes(files)), checkout=Checkout(tmp_path / "app", python))

    return codebase


def digest(path):
    return base64.urlsafe_b64encode(hashlib.sha256(bytes(path)).digest())[:8].decode()


# Where the environment is, the files that lead to it, and the variables that do.
PLACES = {
    "beside it": ("app/api/.venv", {}, {"VIRTUAL_ENV": "{}/other"}),
    "uv workspace": ("app/.venv", {"pyproject.toml": "tool.uv.workspace.members = ['api']"}, {}),
    "Poetry": ("store/api-HASH-py3.12", {"api/poetry.toml": "virtualenvs.path = '~/store'"}, {}),
    "PDM": ("pdm/api-1", {"api/.pdm-python": "../../pdm/api-1/bin/python"}, {}),
    "Hatch": ("hatch/env/virtual/api/HASH/api", {}, {"HATCH_DATA_DIR": "{}/hatch"}),
    "Pipenv": ("envs/api-PIPFILE", {"api/Pipfile": ""}, {"WORKON_HOME": "{}/envs"}),
    "conda": ("conda", {}, {"CONDA_PREFIX": "{}/conda"}),
    "pyenv": (".pyenv/versions/api", {"api/.python-version": "api"}, {"PATH": "{}/shims"}),
    "active": ("active", {}, {"VIRTUAL_ENV": "{}/active"}),
}


@pytest.mark.parametrize(("place", "files", "variables"), PLACES.values(), ids=PLACES)
def test_found_for_a_nested_project(codebase, tmp_path, place, files, variables):
    api = tmp_path / "app/api"
    place = place.replace("HASH", digest(api)).replace("PIPFILE", digest(api / "Pipfile"))
    for prefix in (place, "other", "user"):
        make_environment(tmp_path / prefix, {})
    (tmp_path / "shims").mkdir()
    (tmp_path / "shims/python3").touch(0o755)
    code = codebase({"api/pyproject.toml": ""} | files, **variables)
    assert code.environment_of("api/shop/a.py").prefix == tmp_path / place


def test_the_users_choice_wins(codebase, tmp_path):
    for prefix in ("app/.venv", "chosen"):
        make_environment(tmp_path / prefix, {})
    chosen = codebase({}, python="~/chosen/bin/python").environment_of("a.py")
    assert (chosen.prefix, chosen.origin) == (tmp_path / "chosen", "set by the user")
    assert codebase({}, python="~/missing").environment_of("a.py") is None


@pytest.mark.parametrize(
    ("files", "installed", "counts"),
    [(NEEDS_YAML, YAML, True), (NEEDS_YAML, {}, False), ({}, YAML, False)],
)
def test_python_on_path_counts_only_if_it_has_the_dependencies(
    codebase, tmp_path, files, installed, counts
):
    make_environment(tmp_path / "user", installed)
    assert bool(codebase(files).environment_of("a.py")) == counts


@pytest.mark.parametrize("receipt", [".install_state_v2", "pipx_metadata.json", "uv-receipt.toml"])
def test_a_tools_environment_never_counts(codebase, tmp_path, receipt):
    make_environment(tmp_path / "user", YAML)
    (tmp_path / "user" / receipt).touch()
    assert codebase(NEEDS_YAML, VIRTUAL_ENV="{}/user").environment_of("a.py") is None


def test_vibebots_own_environment_counts_only_if_the_user_chose_it(codebase):
    assert codebase(NEEDS_YAML, PATH=f"{sys.prefix}/bin").environment_of("a.py") is None
    real = codebase({}, python=sys.executable).environment_of("a.py")
    assert real.python == sys.version_info.minor
    assert [found.name for found in real.providers("yaml.loader")] == ["pyyaml"]
    assert "httpcore" in {wanted.name for wanted in real.distributions["httpx"].requires}


def test_modules_and_who_provides_them(codebase, tmp_path):
    cloud = {"google_auth-2": ["google/auth/a.py"], "protobuf-5": ["google/protobuf/a.py"]}
    site = make_environment(tmp_path / "app/.venv", YAML | cloud)
    (site / "linked.pth").write_text(f"import os; os.abort()\n{tmp_path}/app\n")
    found = codebase({"editable.py": ""}).environment_of("a.py")
    assert found.distributions["pyyaml"].modules == {"yaml", "_yaml"}
    assert [d.name for d in found.providers("google.auth.jwt")] == ["google-auth"]
    assert [found.has(top) for top in ("yaml", "editable", "yam")] == [True, True, False]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("uv.lock", "[[package]]\nname = 'pyyaml'\nversion = 'V'"),
        ("pylock.toml", "[[packages]]\nname = 'pyyaml'\nversion = 'V'"),
        ("Pipfile.lock", '{"default": {"pyyaml": {"version": "==V"}}}'),
        ("requirements.txt", "pyyaml==V"),
    ],
)
def test_environment_that_contradicts_the_lock(codebase, tmp_path, name, text):
    make_environment(tmp_path / "app/.venv", YAML)

    def contradiction(version):
        code = codebase({name: text.replace("V", version)})
        return code.environment_of("a.py").contradiction(code.project_of("a.py"), "yaml.nodes")

    assert contradiction("6.0.0") is None
    assert contradiction("5.4") == f"pyyaml 6.0 is installed, but {name} asks for ==5.4"


def test_a_deleted_template_may_have_overridden_a_librarys(codebase, tmp_path):
    page = {"templates/page.html": '{% extends "kit/base.html" %}'}

    def certainties():
        base, head = codebase(page | {"templates/kit/base.html": ""}), codebase(page)
        change = Change(base, head, {}, frozenset(["templates/kit/base.html"]))
        return [stale.certain for stale in stale_templates(change)]

    assert certainties() == [False]
    site = make_environment(tmp_path / "app/.venv", {})
    assert certainties() == [True]
    Repo(site).write({"flask_kit/templates/kit/base.html": ""})
    assert certainties() == []
