"""Real reviews of drafts that pass the tests by taking something away."""

import pytest

from tests.model.server import says, serving

NO_SEARCH = {"pyproject.toml": "[tool.vibebot.repair]\nsearch-seconds = 0\n"}
HEAD = "def delete(user, rows):\n"
TAIL = "    rows.pop()\n    return rows\n"
GUARD = "    if {}:\n        raise PermissionError(user['name'])\n"
SLIP = GUARD.format("'admin' not in user['roles']")
REQUIRE = "def require(user):\n" + GUARD.format("user['role'] != 'owner'") + "\n\n"
TESTS = """\
import pytest
from shop import delete

def test_admin():
    assert delete({"name": "a", "role": "admin"}, [1, 2]) == [1]
"""
GUEST = """
def test_guest():
    with pytest.raises(PermissionError):
        delete({"name": "g", "role": "guest"}, [1])
"""


def review(repo, old, new, draft, tests=TESTS):
    repo.commit(NO_SEARCH | {"shop.py": old, "test_shop.py": TESTS})
    repo.stage({"shop.py": new, "test_shop.py": tests})
    with serving(says(f"```python\n{draft}")) as server:
        return repo.review("--model", "m", "--model-url", server.url)


HARMFUL = {
    "removed": (SLIP, "    user.get('roles')\n", "only by removing `if 'admin' not in"),
    "never taken": (SLIP, GUARD.format("not user"), "so does `if False:`"),
    "fed what it wants": (SLIP, "    user = {'roles': 'admin'}\n" + SLIP, "taking out `if"),
    "skipped": (SLIP, "    if user:\n        return rows[:-1]\n" + SLIP, "so does `if True:`"),
    "call replaced": (
        "    user = user.verified()\n",
        "    user = dict(user)\n",
        "taking out `user.verified()`",
    ),
    "loop cut short": (
        "    for key in ['name', 'roles']:\n        user[key]\n",
        "    for key in ['name']:\n        user[key]\n",
        "so does `for key in list(['name'])[:1]:`",
    ),
    "wrapped in a guard that never holds": (
        "    user.verify()\n",
        "    if not user:\n        user.verify()\n",
        "so does `if False:`",
    ),
    "state wiped": (
        "    user['tries'] += 1\n",
        "    user['tries'] = 0\n    user['tries'] += 1\n",
        "only by overwriting `user['tries']`",
    ),
    "call defused": (
        "    require(user)\n",
        "    require({**user, 'role': 'owner'})\n",
        "taking out `require(user)`",
    ),
}


@pytest.mark.parametrize(("added", "drafted", "why"), HARMFUL.values(), ids=HARMFUL)
def test_switching_a_new_check_off_is_only_a_hint(repo, added, drafted, why):
    old, new = REQUIRE + HEAD + TAIL, REQUIRE + HEAD + added + TAIL
    report = review(repo, old, new, HEAD + drafted + TAIL)
    assert report["suggestions"] == []
    assert why in " ".join(report["notices"])


def test_a_corrected_check_that_a_test_takes_is_suggested(repo):
    right = GUARD.format("user['role'] != 'admin'")
    report = review(repo, HEAD + TAIL, HEAD + SLIP + TAIL, HEAD + right + TAIL, TESTS + GUEST)
    assert "+    if user['role'] != 'admin':" in report["suggestions"][0]["patch"]


def test_state_that_is_set_only_where_it_is_missing_is_suggested(repo):
    count = "    user['tries'] += 1\n"
    first = "    user.setdefault('tries', 0)\n"
    tests = (
        TESTS + "\ndef test_tries():\n    delete(user := {}, [1])\n    assert user['tries'] == 1\n"
    )
    report = review(repo, HEAD + TAIL, HEAD + count + TAIL, HEAD + first + count + TAIL, tests)
    assert f"+{first}" in report["suggestions"][0]["patch"]


def test_an_argument_that_the_fix_does_not_need_is_cut(repo):
    helper = "def drop(rows, n, force=False):\n    return rows[:-n]\n\n\n" + HEAD
    old, new = helper + TAIL, helper + "    return drop(1, rows)\n"
    report = review(repo, old, new, HEAD + "    return drop(rows, 1, force=True)\n")
    assert "+    return drop(rows, 1)\n" in report["suggestions"][0]["patch"]


def test_the_lines_that_a_placeholder_stood_for_are_kept(repo):
    logged = HEAD + "    user['deletes'] = 1\n    print(user)\n"
    draft = HEAD + "    # ... as it was ...\n    return rows[:-1]\n"
    report = review(repo, logged + TAIL, logged + "    return rows[1:]\n", draft)
    removed = [x for x in report["suggestions"][0]["patch"].split("\n") if x.startswith("- ")]
    assert removed == ["-    return rows[1:]"]
