import os
from pathlib import Path

import pytest

from tests.helpers import ORDERS, SHOP, TYPO, change
from vibebot.errors import CannotRun
from vibebot.settings import project_settings, user_settings


def load(text, before=""):
    both = change({"pyproject.toml": before}, {"pyproject.toml": text})
    return project_settings([both.head, both.base])[0]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("exlude = []", "unknown key 'exlude'; did you mean 'exclude'"),
        ("tests.timeot = 3", "tests: unknown key 'timeot'; did you mean 'timeout'"),
        ("exclude = 'docs'", "exclude: expected a list"),
        ("max-module-lines = true", "expected a whole number"),
        ("tests.timeout = nan", "expected a number"),
        ("tests.timeout = -1", "above 0"),
        ("repair.drafts = -1", "drafts must be"),
        ("model-url = 'http://127.0.0.1:1'", "a project cannot set"),
        ("sandbox.network = true", "a project cannot set"),
    ],
)
def test_bad_project_setting_is_named(line, message):
    with pytest.raises(CannotRun, match=message):
        load(f"[tool.vibebot]\n{line}")


def test_an_unknown_rule_is_remarked_on_and_stops_nothing(repo):
    repo.commit({"pyproject.toml": "[tool.vibebot]\nignore = ['undefined-nam']", "a.py": ORDERS})
    report = repo.stage({"a.py": TYPO}).review("--scan-only")
    assert [found["rule"] for found in report["findings"]] == ["undefined-name"]
    assert "did you mean 'undefined-name'" in report["notices"][0]


def test_saved_with_bom_and_crlf():
    assert load(b"\xef\xbb\xbf[tool.vibebot]\r\nbuiltins = ['_']\r\n").builtins == ("_",)


def test_broken_file_falls_back_to_the_base():
    assert load("[tool", before="[tool.vibebot]\nbuiltins = ['_']").builtins == ("_",)


def test_file_that_was_broken_already_is_not_passed_over_in_silence(repo):
    repo.commit({"pyproject.toml": "[tool.vibebot"}).stage({"cart.py": ORDERS})
    (skipped,) = repo.review("--scan-only")["skipped"]
    assert "settings were not read" in skipped["reason"]


def test_change_cannot_switch_off_its_own_review_with_settings_from_base(repo):
    silenced = "[tool.vibebot]\nignore = ['undefined-name']"
    repo.commit({"cart.py": ORDERS}).stage({"cart.py": TYPO, "pyproject.toml": silenced})
    assert repo.run("review", "--scan-only").returncode == 0
    assert repo.run("review", "--scan-only", "--settings-from", "base").returncode == 1


def test_user_config():
    file = Path(os.environ["VIBEBOT_CONFIG"])
    file.write_bytes(b"\xef\xbb\xbfmodel = 'small'\r\n[sandbox]\r\npass-env = ['DB_*']\r\n")
    assert (user_settings().model.model, user_settings().sandbox.pass_env) == ("small", ("DB_*",))
    file.write_text("[sandbx]")
    with pytest.raises(CannotRun, match="did you mean 'sandbox'"):
        user_settings()
    file.write_text("[endpoints.a]\nbase-url = 1")
    with pytest.raises(CannotRun, match=r"config\.toml: endpoints\.a\.base-url: expected a string"):
        user_settings()
    file.write_text("model = ")
    with pytest.raises(CannotRun, match="not TOML"):
        user_settings()


def test_nearest_table_wins(repo):
    top = "[tool.vibebot]\nignore = ['undefined-name']\nexclude = ['vendor']"
    own = "[tool.vibebot]\nbuiltins = ['spark']\nexclude = ['old']"
    tables = {"api/pyproject.toml": own, "vendor/pyproject.toml": own, "web/pyproject.toml": ""}
    repo.commit({"pyproject.toml": top} | tables)
    files = ("a.py", "api/a.py", "api/old/a.py", "vendor/a.py", "web/a.py")
    found = repo.stage(dict.fromkeys(files, "print(spark, ghost)")).review("--scan-only")[
        "findings"
    ]
    assert [(f["path"], "`ghost`" in f["message"]) for f in found] == [("api/a.py", True)]


def test_nested_test_command_runs_in_its_own_folder(repo):
    table = "[tool.vibebot.tests]\ncommand = 'python -m unittest {tests}'"
    repo.commit({f"api/{path}": text for path, text in (SHOP | {"pyproject.toml": table}).items()})
    report = repo.stage({"api/shop/orders.py": f"{ORDERS}\nLIMIT = 1\n"}).review("--no-model")
    assert report["tests"]["status"] == "passed"


def test_bad_nested_table_is_named():
    head = change({}, {"api/pyproject.toml": "tool.vibebot.nested = {}"}).head
    with pytest.raises(
        CannotRun, match=r"api/pyproject\.toml: tool\.vibebot: unknown key 'nested'"
    ):
        project_settings([head])
