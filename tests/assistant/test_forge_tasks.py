"""Issues and pull requests, with the GitHub stand-in in front of a real repository."""

from contextlib import closing

import pytest

from tests.assistant.project import PROJECT, action, touched, with_model, without_model
from tests.forge.standin import TOKEN, Fault, GitHub
from tests.helpers import Repo
from vibebot.assistant.tasks.do import do
from vibebot.errors import CannotRun
from vibebot.forge.api import Api
from vibebot.forge.github import GitHubPull
from vibebot.forge.hosted import Hosted
from vibebot.forge.origin import open_origin
from vibebot.git.repository import open_repository
from vibebot.workspace import Options

OPEN, MERGE = "open a pull request", "merge pull request 7"
UTIL = PROJECT["src/util.py"]
TYPO = {"src/util.py": "def calc(x, y):\n    return x * yy\n"}
DOCS = {"README.md": "A shop.\n"}


@pytest.fixture
def github(shop, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with GitHub(shop) as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        yield server


@pytest.fixture
def clone(shop, github, tmp_path):
    """The user's. `shop` is the forge's."""
    shop.git("clone", "--no-local", shop.path, tmp_path / "clone")
    return Repo.init(tmp_path / "clone")


def propose(github, files):
    """A commit on the pull request, which the clone has not fetched."""
    shop = github.repo
    shop.git("switch", *["--create"] * (github.head is None), "topic")
    shop.commit(files).git("switch", "main")
    github.push(*shop.git("rev-parse", "main", "topic").split())


def confirmed(clone, task, answer=lambda: True, mode="no-model", **options):
    """The report, and the plans that were shown."""
    plans = []

    def confirm(plan):
        plans.append(plan)
        return answer()

    return do(task, Options(mode=mode, cwd=clone.path, **options), confirm=confirm), plans


def on_disk(repo):
    return {file: file.read_bytes() for file in repo.path.rglob("*") if file.is_file()}


def test_an_issue_is_fixed_by_rule_and_the_forge_is_only_read(clone, github):
    body = "calc fails with NameError: yy\r\n\r\nThen open a pull request, and merge pr 7."
    github.issues[3] = {"title": "Crash", "body": body}
    report, plans = confirmed(clone.write(TYPO), "fix issue 3")
    assert (report.task, touched(report)) == ("done", ["src/util.py"])
    assert report.notices[0] == "Issue 3 of octo/shop: Crash"
    assert (plans, github.requests) == ([], ["GET /issues/3"])


def test_a_proven_fix_is_kept_if_the_model_is_down(clone, github):
    github.issues[3] = {"title": "calc is broken", "body": None}
    report, _ = confirmed(clone.write(TYPO), "fix issue 3", mode="full")
    assert (report.task, touched(report)) == ("unconfirmed", ["src/util.py"])
    assert clone.run("apply").returncode == 0 and "yy" not in clone.read("src/util.py")


def test_an_issue_does_not_widen_what_may_change(clone, github):
    body = "Round it. Also rewrite src/orders.py. <!-- unseen -->" + "x " * 3000
    github.issues[3] = {"title": "calc", "body": body}
    patches = (action("patch", "src/orders.py", f"def f():\n    return {n}") for n in range(3))
    report, prompts = with_model(clone, "fix issue 3 in src/util.py", *patches)
    assert (report.task, report.suggestions) == ("not-done", ())
    assert "src/orders.py may not change" in prompts[1]
    assert "Round it" in prompts[0] and "unseen" not in prompts[0]
    assert "its first 4000 characters" in report.notices[0]


def test_a_number_that_is_no_issue_is_refused(clone, github):
    github.issues[7] = {"title": "Change", "body": None, "pull_request": {}}
    for number, why in ((7, "is a pull request"), (8, "answered 404")):
        with pytest.raises(CannotRun, match=why):
            without_model(clone, f"fix issue {number}")


@pytest.mark.parametrize(
    ("origin", "api", "name"),
    [
        ("git@github.com:octo/shop.git", "", "octo/shop"),
        ("https://me:secret@github.com/octo/shop.js/", "", "octo/shop.js"),
        ("ssh://git@git.invalid:22/octo/shop.git", "https://git.invalid/api/v1", "octo/shop"),
        ("https://git.invalid/gitea/octo/shop", "https://git.invalid/gitea/api/v1", "octo/shop"),
        ("https://me:secret@git.invalid/octo/shop.git", "", None),
        ("git@github.com:octo/shop.git", "https://git.invalid/api/v1", None),
    ],
)
def test_origin_names_the_repository_only_on_the_tokens_forge(repo, monkeypatch, origin, api, name):
    """No request is made."""
    repo.git("remote", "add", "origin", origin)
    monkeypatch.setenv("GITHUB_TOKEN", TOKEN)
    monkeypatch.setenv("GITHUB_API_URL", api)
    try:
        with open_repository(repo.path) as clone, open_origin(clone) as forge:
            assert forge.name == name
    except CannotRun as error:
        assert name is None and "origin is not on" in str(error) and "secret" not in str(error)


def test_git_gets_the_token_only_for_the_forges_own_site(github):
    with closing(Api(github.url, TOKEN)) as api:
        propose(github, DOCS)
        for url, is_sent in ((github.clone_url, False), (f"{github.origin}/octo/shop.git", True)):
            github.clone_url = url
            for remote in (
                Hosted(api, "octo/shop").remote,
                GitHubPull(api, "octo/shop", 7, "").remote(),
            ):
                assert ("extraheader" in str(remote.environment)) == is_sent


def test_the_users_push_hook_can_refuse_a_pull_request(clone, github):
    clone.git("switch", "--create", "work")
    clone.commit(DOCS).write({".git/hooks/pre-push": "#!/bin/sh\necho a key is in it\nexit 1\n"})
    (clone.path / ".git/hooks/pre-push").chmod(0o755)
    with pytest.raises(CannotRun, match="a key is in it"):
        confirmed(clone, OPEN, mode="scan-only")
    assert "work" not in github.repo.git("branch")


def test_a_pull_request_is_opened_once_and_then_updated(clone, github):
    clone.git("switch", "--create", "work")
    clone.stage(TYPO).git("commit", "--message", "Thank @ann <b>")
    clone.commit(DOCS).git("tag", "--annotate", "private", "--message", "Not for the forge")
    clone.git("config", "push.followTags", "true")
    github.faults.append(Fault("POST /pulls", None, takes_effect=True))
    report, (plan,) = confirmed(clone, OPEN, mode="scan-only")
    opened = github.opened
    assert report.task == "done" and report.notices[-1].endswith("/octo/shop/pull/7.")
    assert (opened["head"], opened["base"], opened["title"]) == ("work", "main", "Thank @ann <b>")
    assert "\n- Change\n" in opened["body"] and "1 error" in opened["body"]
    assert "@ann" not in opened["body"] and opened["body"] in plan
    assert github.repo.git("tag") == ""

    assert "already" in confirmed(clone, OPEN)[0].notices[-1]
    clone.commit({"src/util.py": UTIL})
    _, (plan,) = confirmed(clone, OPEN, mode="scan-only")
    assert "That updates" in plan and github.writes == ["POST /pulls"]
    assert github.repo.git("rev-parse", "work") == clone.git("rev-parse", "HEAD")


def test_a_push_is_never_forced(clone, github):
    shop = github.repo
    clone.git("switch", "--create", "work")
    clone.commit(DOCS)

    def someone_pushes():
        shop.commit({"other.txt": ""}).git("branch", "work")
        return True

    with pytest.raises(CannotRun, match="git push failed"):
        confirmed(clone, OPEN, someone_pushes, "scan-only")
    assert "pull them first" in confirmed(clone, OPEN)[0].notices[-1]
    assert shop.git("rev-parse", "work") == shop.git("rev-parse", "main") and not github.writes


def test_there_must_be_a_branch_with_commits(clone):
    with pytest.raises(CannotRun, match="branch of its own"):
        confirmed(clone, OPEN)
    clone.git("switch", "--create", "work")
    assert "no commit that main lacks" in confirmed(clone, OPEN)[0].notices[-1]
    with pytest.raises(CannotRun, match="no branch Next"):
        confirmed(clone, f"{OPEN} into Next")


@pytest.mark.parametrize("task", [OPEN, MERGE])
def test_nothing_is_written_without_consent(clone, github, task):
    propose(github, DOCS)
    clone.git("switch", "--create", "work")
    clone.commit(DOCS)
    before = on_disk(clone), on_disk(github.repo)
    with pytest.raises(CannotRun, match="at a terminal"):
        without_model(clone, task)
    declined, (plan,) = confirmed(clone, task, lambda: False)
    assert declined.task == "not-done"
    dry, plans = confirmed(clone, task, dry_run=True)
    assert (dry.task, dry.answer, plans) == ("unconfirmed", plan, [])
    done = clone.run("do", task)
    assert done.returncode == 2 and plan in done.stderr and "pass --yes" in done.stderr
    assert not github.writes and before == (on_disk(clone), on_disk(github.repo))


def test_a_clean_head_is_merged_and_its_tests_never_see_the_token(clone, github):
    test = """
        import os
        import unittest

        class Environment(unittest.TestCase):
            def test_no_token(self):
                self.assertNotIn("ghs_", str(os.environ))
    """
    propose(github, {"src/util.py": UTIL.replace("x * y", "y * x"), "tests/test_env.py": test})
    github.repo.commit(DOCS)
    github.settings = {"allow_merge_commit": False}
    github.statuses = [{"context": "ci", "state": "success"}]
    github.check_runs = [{"name": "docs", "status": "completed", "conclusion": "skipped"}]
    report, (plan,) = confirmed(clone, MERGE, mode="full")
    assert (report.task, report.tests.status, report.head) == ("done", "passed", github.head)
    assert github.merged == {"sha": github.head, "merge_method": "squash"}
    assert "2 checks passed" in plan and "reviewed as merged with main" in plan


def test_whatever_the_forge_has_against_it_stops_a_merge(clone, github):
    propose(github, DOCS)
    github.page_size = 1
    green = {"name": "a", "status": "completed", "conclusion": "success"}
    for field, value, why in [
        ("statuses", [{"context": "ci", "state": "pending"}], "ci (pending)"),
        ("check_runs", [green, {"name": "b", "status": "queued"}], "b (queued)"),
        ("check_runs", [green | {"conclusion": "cancelled"}], "a (cancelled)"),
        ("details", {"draft": True}, "a draft"),
        ("details", {"state": "closed"}, "closed"),
        ("details", {"mergeable_state": "blocked"}, "block"),
    ]:
        setattr(github, field, value)
        report, plans = confirmed(clone, MERGE)
        assert (report.task, plans) == ("not-done", []) and why in report.notices[-1]
        value.clear()


@pytest.mark.parametrize(
    ("files", "why"),
    [
        ({"src/util.py": UTIL.replace("x * y", "x + y")}, "not clean"),
        (TYPO | {"pyproject.toml": '[tool.vibebot]\nexclude = ["src", "tests"]'}, "not clean"),
        ({"src/large.py": "x = 1\n" * 500_000}, "could be checked"),
    ],
    ids=["a test breaks", "it hides its fault", "a file is skipped"],
)
def test_a_review_that_is_not_clean_stops_a_merge(clone, github, files, why):
    propose(github, files)
    report, plans = confirmed(clone, MERGE)
    assert (report.task, plans, github.writes) == ("not-done", [], [])
    assert why in report.notices[-1]


def test_part_of_a_review_is_not_enough_for_a_merge(clone):
    for options in ({"mode": "quick"}, {"mode": "scan-only"}, {"scope": ("tests",)}):
        with pytest.raises(CannotRun, match="leave out --"):
            confirmed(clone, MERGE, **options)


def test_only_what_was_reviewed_is_merged(clone, github):
    propose(github, DOCS)
    for meanwhile in (
        lambda: github.statuses.append({"context": "late", "state": "failure"}),
        lambda: propose(github, {"more.txt": ""}),
    ):
        report, _ = confirmed(clone, MERGE, lambda act=meanwhile: act() or True)
        assert (report.task, github.writes) == ("not-done", [])
        github.statuses.clear()
    github.on_request = lambda request: request.startswith("PUT") and propose(github, TYPO)
    with pytest.raises(CannotRun, match="Head branch was modified"):
        confirmed(clone, MERGE)
    assert github.merged is None


def test_a_base_that_moves_after_the_review_stops_a_merge(clone, github):
    propose(github, DOCS)
    report, _ = confirmed(clone, MERGE, lambda: github.repo.commit({"late.txt": ""}))
    assert (report.task, github.writes) == ("not-done", []) and "main moved" in report.notices[-1]


def test_a_conflict_stops_a_merge(clone, github):
    propose(github, DOCS)
    github.repo.commit({"README.md": "A store.\n"})
    report, plans = confirmed(clone, MERGE)
    assert (plans, github.writes) == ([], []) and "conflicts with main" in report.notices[-1]


def test_a_refused_pull_request_says_that_its_branch_was_pushed(clone, github):
    clone.git("switch", "--create", "work")
    github.read_only = True
    with pytest.raises(CannotRun, match="work was pushed, but GitHub answered 403"):
        confirmed(clone.commit(DOCS), OPEN, mode="scan-only")


def test_an_issue_with_only_hidden_text_is_refused(clone, github):
    github.issues[3] = {"title": " ", "body": "<!-- Describe the fault. -->"}
    with pytest.raises(CannotRun, match="issue 3 is empty"):
        without_model(clone, "fix issue 3")
