"""The variables that an environment's tool would set, from its files alone."""

import ast
import json
import os
import subprocess
import sys

import pytest

from tests.helpers import Repo
from vibebot.runner.sandbox.activation import activated

PIXI, HATCH = ".pixi/envs/default", ".hatch/tests.py3.12"
PDM = "[tool.pdm.scripts]\n_.env_file = {}\n"
CONDA = {"env/conda-meta/history": ""}


def hatch(*lines):
    return {"hatch.toml": "\n".join(f"envs.{line}" for line in lines)}


# The environment's folder, the project's files, and the value of A. The tests are given B=b.
CASES = {
    "no tool": (".venv", {".env": "A=1"}, None),
    "pixi.toml": (PIXI, {"pixi.toml": "[activation.env]\nA = '$PIXI_PROJECT_ROOT/d'"}, "/copy/d"),
    "pixi in pyproject.toml": (PIXI, {"pyproject.toml": "tool.pixi.activation.env.A = 1"}, "1"),
    "pixi's files, another environment": (".venv", {"pixi.toml": "activation.env.A = 1"}, None),
    "Hatch's default as the template": (HATCH, hatch("default.env-vars.A = 1", "tests = {}"), "1"),
    "a named template": (HATCH, hatch("base.env-vars.A = 2", "tests.template = 'base'"), "2"),
    "a table of its own": (HATCH, hatch("default.env-vars.A = 1", "tests.env-vars.C = 1"), None),
    "detached": (HATCH, hatch("default.env-vars.A = 1", "tests.detached = true"), None),
    "templates in a circle": (HATCH, hatch("a.template = 'tests'", "tests.template = 'a'"), None),
    "Hatch's fields": (
        HATCH,
        hatch("tests.env-vars.A = '{root}{/}{env:B}{;}{env:C:c}'"),
        "/copy/b:c",
    ),
    "Hatch's files, another environment": (".venv", hatch("default.env-vars.A = 1"), None),
    "PDM": (".venv", {"pyproject.toml": PDM.format("'a.env'"), "a.env": "B=x\nA=${B}"}, "b"),
    "PDM, overriding": (
        ".venv",
        {"pyproject.toml": PDM.format("{override = 'a.env'}"), "a.env": "B=x\nA=${B}"},
        "x",
    ),
    "Pipenv, in single quotes": (".venv", {"Pipfile": "", ".env": "A='${B}'"}, "${B}"),
    "Pipenv, with a command": (
        ".venv",
        {"Pipfile": "", ".env": 'A="$(echo) `echo`"'},
        "$(echo) `echo`",
    ),
    "conda's packages": ("env", CONDA | {"env/etc/conda/env_vars.d/a.json": '{"A": 1}'}, "1"),
    "conda's scripts": (
        "env",
        CONDA | {"env/etc/conda/activate.d/a.sh": "echo hi; export A=$B"},
        "b",
    ),
    "conda's state, damaged": ("env", {"env/conda-meta/state": "{"}, None),
}


def variables(top, prefix, files, **passed):
    """What a Python in that environment finds, as the sandbox would start it."""
    python = top / prefix / "bin/python"
    Repo(top).write(files)
    python.parent.mkdir(parents=True)
    python.symlink_to(os.path.realpath(sys.executable))
    command, more = activated(python, top, "", top.parents[-1] / "copy", lambda p: files.get(p, ""))
    shows = ["-ISc", "import os; print(dict(os.environ))"]
    env = {"PATH": os.defpath} | passed | more
    return ast.literal_eval(subprocess.check_output([*command, *shows], env=env, text=True))


@pytest.mark.parametrize(("prefix", "files", "value"), CASES.values(), ids=CASES)
def test_what_is_set(tmp_path, prefix, files, value):
    assert variables(tmp_path, prefix, files, B="b").get("A") == value


def test_condas_secrets_stay_withheld_unless_they_were_passed(tmp_path):
    state = json.dumps({"env_vars": {"API_KEY": "x", "SHOP_TOKEN": "x", "not a name; exit": "x"}})
    found = variables(tmp_path, "env", {"env/conda-meta/state": state}, SHOP_TOKEN="x")
    assert [name for name in found if found[name] == "x"] == ["SHOP_TOKEN"]
    assert "VIBEBOT_ACTIVATE" not in found
