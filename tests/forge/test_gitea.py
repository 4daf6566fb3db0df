"""The whole story of a pull request, on a real Gitea."""

import json
import re
import uuid
from contextlib import closing

import httpx
import pytest

from tests.forge.life import FILES, Forge, live_through
from tests.forge.live import URL, Account, Project
from tests.helpers import ORDERS, SHOP, TYPO, Repo
from vibebot.errors import CannotRun
from vibebot.forge.api import Api
from vibebot.forge.hosted import Hosted

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not URL, reason="run it through .ci/gitea")]

PATH = "shop/orders.py"
RENAMED = {
    PATH: ORDERS.replace("def total", "def order_total"),
    "tests/test_orders.py": re.sub(r"\btotal\b", "order_total", SHOP["tests/test_orders.py"]),
}


@pytest.fixture(scope="module")
def accounts():
    return {role: Account(f"{role}-{uuid.uuid4().hex[:6]}") for role in ("owner", "bot", "guest")}


@pytest.fixture
def shop(accounts, tmp_path, monkeypatch, without_pytest):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    return Project(tmp_path, accounts["owner"], accounts["bot"], uuid.uuid4().hex, FILES)


def places(shop):
    return [(c["path"], c["position"], c["original_position"]) for c in shop.line_comments()]


def review_and_post(shop, *args, mode="--no-model"):
    shop.review(mode)
    done = shop.post(*args)
    assert done.returncode == 0 and done.stderr.startswith("Left"), done.stderr


class OnGitea(Forge):
    def __init__(self, shop, accounts, command):
        self.command = command
        self.shop, self.clone, self.folder, self.env = shop, shop.clone, shop.folder, shop.env
        self._people = {"maintainer": accounts["owner"], "stranger": accounts["guest"]}
        self.settle = shop.wait_for_pull

    def open(self, files):
        self.shop.open_pull(files)
        self.number = self.shop.number

    def say(self, who, text):
        self.shop.comment(self._people[who], text)
        return self.shop.conversation()[-1]

    def summary(self):
        (summary,) = (body for body in self.shop.conversation() if "### vibebot" in body)
        return summary

    def comments(self):
        return [comment["body"] for comment in self.shop.line_comments()]


def test_a_pull_requests_whole_life(shop, accounts, command):
    live_through(OnGitea(shop, accounts, command))
    assert shop.owner.call("GET", shop.pull)["merged"]


def test_a_fix_is_a_patch_for_one_commit_and_goes_when_the_pull_request_closes(shop, accounts):
    shop.open_pull(RENAMED)
    review_and_post(shop, "--push-suggestions")
    assert places(shop) == [(PATH, 1, 0)]
    (comment,), (summary,) = shop.line_comments(), shop.conversation()
    assert "```diff" in comment["body"] and "```suggestion" not in comment["body"]
    link = re.search(r"\((http\S+/shop/orders.py)#L1\)", summary)[1]
    assert httpx.get(link, trust_env=False, timeout=120).status_code == 200

    shop.push({PATH: f'"""Orders."""\n\n\n{RENAMED[PATH]}'})
    moved = shop.head
    shop.comment(accounts["owner"], "/vibebot apply")
    assert "the branch has moved" in shop.conversation()[-1]
    assert (shop.head, shop.outputs()) == (moved, {})
    shop.comment(accounts["owner"], "/vibebot review")
    assert shop.outputs() == {"base": shop.clone.git("rev-parse", "main").strip(), "head": moved}

    closed = {"action": "closed", "pull_request": {"number": shop.number}}
    (shop.folder / "event.json").write_text(json.dumps(closed))
    for state, is_kept in [("open", True), ("closed", False), ("closed", False)]:
        shop.owner.call("PATCH", shop.pull, {"state": state})
        assert shop.job("respond", GITHUB_EVENT_PATH="event.json").returncode == 0
        assert bool(shop.clone.git("ls-remote", "origin", "refs/heads/vibebot/*")) == is_kept


def test_from_issue_to_merged_pull_request(shop, accounts):
    owner, clone = accounts["owner"], shop.clone
    settings = {"private": True, "has_pull_requests": True, "default_merge_style": "squash"}
    owner.call("PATCH", shop.api, settings)
    clone.commit({PATH: TYPO}).git("push", "origin", "main")
    clone.git("remote", "set-url", "origin", f"{URL}/{shop.name}.git")  # no password in it
    env = {"GITHUB_API_URL": f"{URL}/api/v1", "GITHUB_TOKEN": shop.token}

    def do(task, *options):
        done = clone.run("do", task, "--no-model", *options, env=env)
        assert shop.token not in done.stdout + done.stderr
        return done.returncode, done.stdout + done.stderr

    def check(name, state):
        owner.call("POST", f"{shop.api}/statuses/{head}", {"context": name, "state": state})

    owner.call("POST", f"{shop.api}/issues", {"title": "Crash", "body": "NameError: subtotl"})
    assert "Done: a proven fix" in do("fix issue 1")[1]
    clone.git("switch", "--create", "fix/caf\u00e9")
    clone.run("apply")
    clone.git("commit", "--all", "--message", "Mend the total")
    head = clone.git("rev-parse", "HEAD").strip()

    status, said = do("open a pull request", "--yes", "--scan-only")
    assert status == 0 and f"{shop.name}/pulls/2" in said, said
    pull = owner.call("GET", f"{shop.api}/pulls/2")
    assert (pull["title"], pull["head"]["sha"]) == ("Mend the total", head)
    assert "has a pull request already" in do("open a pull request", "--yes")[1]
    assert "is a pull request" in do("fix issue 2")[1]

    check("tests", "pending")
    for number in range(31):  # more than a page
        check(f"lint {number}", "success")
    assert "tests (pending)" in do("merge pull request 2", "--yes")[1]
    check("tests", "success")
    api = Api(env["GITHUB_API_URL"], shop.token)
    with closing(api), pytest.raises(CannotRun, match="409"):
        Hosted(api, shop.name).merge(2, pull["base"]["sha"])
    status, said = do("merge pull request 2", "--yes")
    assert status == 0 and "32 checks passed" in said and "'squash'" in said, said
    assert owner.call("GET", f"{shop.api}/pulls/2")["merged"]


def test_a_forks_pull_request_is_fetched_and_not_merged_if_it_breaks(shop, accounts):
    shop.open_pull({PATH: TYPO}, fork_of=accounts["guest"])
    shop.wait_for_pull()
    shop.clone.git("clone", "--depth=1", f"{URL}/{shop.name}.git", shop.folder / "other")
    env = {"GITHUB_API_URL": f"{URL}/api/v1", "GITHUB_TOKEN": shop.token}
    done = Repo(shop.folder / "other").run("do", "merge pull request 1", "--yes", env=env)
    assert done.returncode == 1 and "subtotl" in done.stdout, done.stderr
    assert not shop.owner.call("GET", shop.pull)["merged"]


def test_a_fork_gets_its_review_but_no_commit(shop, accounts):
    shop.open_pull({PATH: TYPO}, fork_of=accounts["guest"])
    head = shop.head
    shop.review("--quick")
    assert "Suggestions not pushed" in shop.post("--push-suggestions").stderr
    assert places(shop) == [(PATH, 3, 0)]
    for command in ("/vibebot apply", "/vibebot review"):
        shop.comment(accounts["owner"], command)
        assert "fork" in shop.conversation()[-1]
        assert (shop.head, shop.outputs()) == (head, {})


def test_comments_land_on_removed_lines_and_in_files_with_odd_names(shop):
    odd = 'caf\u00e9 "x".py'
    shop.open_pull({PATH: ORDERS.partition("\n\n\n")[2], odd: b"x = 1\r\ny = nowhere\r\n"})
    for _ in range(2):
        review_and_post(shop, mode="--scan-only")
    assert sorted(places(shop)) == [(odd, 2, 0), (PATH, 0, 1)]


def test_a_draft_is_replaced_if_it_is_ours_and_never_published(shop):
    shop.open_pull({PATH: TYPO})
    shop.review("--scan-only")

    def draft(text):
        comments = [{"path": PATH, "new_position": 2, "body": text}]
        return shop.bot.call("POST", f"{shop.pull}/reviews", {"body": "x", "comments": comments})

    theirs = draft("A thought for later")
    done = shop.post()
    assert done.returncode == 2 and "pending review" in done.stderr
    shop.bot.call("DELETE", f"{shop.pull}/reviews/{theirs['id']}")
    draft('<!-- vibebot {"version":1,"raised":["f1"]} -->\n\nHalf of a post')
    assert shop.post().returncode == 0
    assert places(shop) == [(PATH, 3, 0)]


def test_a_token_that_falls_short_is_told_what_it_lacks(shop, accounts):
    shop.open_pull({PATH: TYPO})
    review_and_post(shop, mode="--scan-only")
    done = shop.post(GITHUB_TOKEN=shop.bot.new_token(["write:repository", "write:issue"]))
    assert done.returncode == 2 and "read:user" in done.stderr
    shop.owner.call("PUT", f"{shop.api}/collaborators/{shop.bot.login}", {"permission": "write"})
    done = shop.comment(accounts["owner"], "/vibebot apply")
    assert done.returncode == 2 and "administrators" in done.stderr
    assert (len(shop.line_comments()), len(shop.conversation())) == (1, 1)
