"""Fetch from and push to a remote, with a forge's token if there is one."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field

from vibebot.git.repository import Repository, git
from vibebot.workdir import private_workdir


@dataclass(frozen=True)
class Remote:
    """`authorization` is the HTTP header that goes to `url`, and nowhere else."""

    url: str
    authorization: str = field(default="", repr=False)

    @property
    def environment(self) -> dict[str, str]:
        """Variables that give git the header. On a command line, other users could read it."""
        # An empty header drops any that the clone has stored, since two would be refused.
        headers = [("extraheader", ""), ("extraheader", self.authorization)]
        settings = [*headers, ("followRedirects", "false")] if self.authorization else []
        taken = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
        env = {"GIT_TERMINAL_PROMPT": "0", "GIT_CONFIG_COUNT": str(taken + len(settings))}
        for number, (key, value) in enumerate(settings, taken):
            env[f"GIT_CONFIG_KEY_{number}"] = f"http.{self.url}.{key}"
            env[f"GIT_CONFIG_VALUE_{number}"] = value
        return env


class Link:
    """A repository and a remote. Fetched objects stay private, and no ref is changed here."""

    def __init__(self, repository: Repository, remote: Remote) -> None:
        self.repository = repository
        self._url, self._env = remote.url, remote.environment

    def tip(self, branch: str) -> str | None:
        """The newest commit of the remote's `branch`, if it has that branch."""
        ref = f"refs/heads/{branch}"
        listing = self.repository.text("ls-remote", "--", self._url, ref, env=self._env)
        rows = (row.split("\t") for row in listing.splitlines())
        return next((row[0] for row in rows if row[1:] == [ref]), None)

    def fetch(self, commit: str, *options: str) -> None:
        quiet = ("tags", "write-fetch-head", "recurse-submodules", "auto-gc", "write-commit-graph")
        options += tuple(f"--no-{what}" for what in quiet)
        self.repository.run("fetch", *options, "--", self._url, commit, env=self._env)

    def push(self, commit: str, branch: str, *options: str, hooks: bool = False) -> None:
        """An empty `commit` deletes the branch. With `hooks`, the user's pre-push hook runs."""
        run = self.repository.run_with_hooks if hooks else self.repository.run
        options += ("--no-follow-tags", "--no-recurse-submodules")
        run("push", *options, "--", self._url, f"{commit}:refs/heads/{branch}", env=self._env)


@contextmanager
def open_scratch(remote: Remote, like: str) -> Iterator[Link]:
    """Link a new, empty repository to `remote`. The commit id `like` tells SHA-1 from SHA-256."""
    with private_workdir() as workdir:
        folder = workdir / "scratch.git"
        algorithm = "sha256" if len(like) == 64 else "sha1"
        git(workdir, "init", "--quiet", "--bare", f"--object-format={algorithm}", str(folder))
        with closing(Repository(folder, workdir, git_dir=folder)) as repository:
            yield Link(repository, remote)
