"""A pull request's whole life on the GitHub stand-in. test_gitea.py has it on a real server."""

import json

from tests.forge.life import FILES, Forge, live_through
from tests.forge.standin import NUMBER
from tests.helpers import Repo


class OnGitHub(Forge):
    number = NUMBER

    def __init__(self, github, folder, command):
        self.command = command
        self.github, self.folder, self.env = github, folder, github.env
        github.repo.commit(FILES).git("switch", "--detach")
        self.clone = Repo.init(folder / "clone")
        self.clone.git("remote", "add", "origin", github.clone_url)
        self.clone.git("pull", "origin", "main")

    def open(self, files):
        self.clone.git("switch", "--create", "topic")
        self.push(files)

    def settle(self):
        self.github.push(*self.github.repo.git("rev-parse", "main", "topic").split())

    def say(self, who, text):
        issue = {"number": NUMBER, "pull_request": {}}
        event = {"action": "created", "issue": issue, "comment": self.github.say(who, text)}
        (self.folder / "event.json").write_text(json.dumps(event))
        self.command("respond", cwd=self.folder, env=self.env | {"GITHUB_EVENT_PATH": "event.json"})
        return self.github.conversation[-1]["body"]

    def summary(self):
        return self.github.summary

    def comments(self):
        for comment in self.github.comments:
            asks_for_nothing = "**Fixed**" in comment["body"] or "Ignored by" in comment["body"]
            assert comment.get("resolved", False) == asks_for_nothing
            yield comment["body"]


def test_a_pull_requests_whole_life(github, tmp_path, command, without_pytest, no_pauses):
    forge = OnGitHub(github, tmp_path, command)
    live_through(forge)
    assert github.merged["sha"] == forge.head
