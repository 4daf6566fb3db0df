"""Accounts and a project on the real Gitea that .ci/gitea starts."""

import json
import os
import time
import uuid

import httpx

from tests.helpers import Repo, vibebot

URL = os.environ.get("VIBEBOT_LIVE_GITEA", "")
PASSWORD = os.environ.get("VIBEBOT_LIVE_GITEA_PASSWORD", "")
DOCUMENTED_SCOPES = ["write:repository", "write:issue", "read:user"]


def request(method, path, body=None, **options):
    done = httpx.request(
        method, f"{URL}/api/v1{path}", json=body, trust_env=False, timeout=120, **options
    )
    assert done.is_success, done.text
    return done.json() if done.content else None


def wait_for(condition):
    """Gitea works through a push in the background."""
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.2)


class Account:
    def __init__(self, login):
        self.login = login
        user = {"username": login, "password": PASSWORD, "email": f"{login}@example.invalid"}
        admin = ("site-admin", PASSWORD)
        request("POST", "/admin/users", user | {"must_change_password": False}, auth=admin)
        self.token = self.new_token(["all"])

    def new_token(self, scopes):
        body = {"name": uuid.uuid4().hex, "scopes": scopes}
        path = f"/users/{self.login}/tokens"
        return request("POST", path, body, auth=(self.login, PASSWORD))["sha1"]

    def call(self, method, path, body=None):
        return request(method, path, body, headers={"Authorization": f"token {self.token}"})

    def git_url(self, repository):
        return f"{URL.replace('://', f'://{self.login}:{self.token}@')}/{repository}.git"


class Project:
    """A repository of `owner`'s, which `bot` administers, with one pull request at a time."""

    def __init__(self, folder, owner, bot, name, files):
        self.folder, self.owner, self.bot = folder, owner, bot
        self.name = f"{owner.login}/{name}"
        self.api = f"/repos/{self.name}"
        self.token = bot.new_token(DOCUMENTED_SCOPES)
        owner.call("POST", "/user/repos", {"name": name, "default_branch": "main"})
        owner.call("PUT", f"{self.api}/collaborators/{bot.login}", {"permission": "admin"})
        self.clone = Repo.init(folder / "clone").commit(files)
        self.clone.git("remote", "add", "origin", owner.git_url(self.name))
        self.clone.git("push", "origin", "main")
        wait_for(lambda: not owner.call("GET", self.api)["empty"])

    def open_pull(self, files, title="Change", fork_of=None):
        """From a branch of this repository, or of the fork of the account `fork_of`."""
        author, source = fork_of or self.owner, self.name
        if fork_of:
            source = fork_of.call("POST", f"{self.api}/forks", {})["full_name"]
        self._source = author.git_url(source)
        self.clone.git("switch", "--create", "topic", "main")
        self.clone.commit(files).git("push", self._source, "topic")
        pull = {"base": "main", "head": f"{author.login}:topic", "title": title}
        self.number = author.call("POST", f"{self.api}/pulls", pull)["number"]
        self.pull = f"{self.api}/pulls/{self.number}"

    def push(self, files):
        self.clone.commit(files).git("push", self._source, "topic")
        self.wait_for_pull()

    def wait_for_pull(self):
        ref = f"refs/pull/{self.number}/head"
        head = self.head
        wait_for(lambda: self.clone.git("ls-remote", "origin", ref).startswith(head))

    @property
    def head(self):
        return self.clone.git("ls-remote", self._source, "refs/heads/topic").split()[0]

    @property
    def env(self):
        return {
            "GITHUB_API_URL": f"{URL}/api/v1",
            "GITHUB_REPOSITORY": self.name,
            "GITHUB_TOKEN": self.token,
            "no_proxy": "127.0.0.1",
        }

    def job(self, *args, **env):
        """Run vibebot as a job that has the token and no checkout."""
        return vibebot(*args, cwd=self.folder, env=self.env | env)

    def review(self, mode="--no-model"):
        self.clone.run("review", "main", mode, "--output", self.folder / "report.json")

    def post(self, *args, **env):
        return self.job("post", "report.json", "--pr", self.number, *args, **env)

    def comment(self, account, text, **env):
        """Comment, and start `vibebot respond` with the event's fields as Gitea gives them."""
        issue = f"{self.api}/issues/{self.number}"
        event = {
            "action": "created",
            "comment": account.call("POST", f"{issue}/comments", {"body": text}),
            "issue": account.call("GET", issue),
        }
        (self.folder / "event.json").write_text(json.dumps(event))
        (self.folder / "outputs").write_text("")
        return self.job("respond", GITHUB_EVENT_PATH="event.json", GITHUB_OUTPUT="outputs", **env)

    def outputs(self):
        return dict(line.split("=") for line in (self.folder / "outputs").read_text().split())

    def conversation(self):
        comments = self.owner.call("GET", f"{self.api}/issues/{self.number}/comments")
        return [one["body"] for one in comments if one["user"]["login"] == self.bot.login]

    def line_comments(self):
        return [
            comment
            for review in self.bot.call("GET", f"{self.pull}/reviews")
            for comment in self.bot.call("GET", f"{self.pull}/reviews/{review['id']}/comments")
        ]
