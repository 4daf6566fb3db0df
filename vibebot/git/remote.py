"""Fetch from and push to a forge with its token."""

import os
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field

from vibebot.git.repository import Repository, require_git
from vibebot.workdir import private_workdir


@dataclass(frozen=True)
class Remote:
    """`authorization` is the HTTP header that goes to `url`, and nowhere else."""

    url: str
    authorization: str = field(repr=False)

    @property
    def environment(self) -> dict[str, str]:
        """Gives git the header, which on a command line every user of the machine could read."""
        # An empty header drops any that the clone has stored, since two would be refused.
        headers = [("extraheader", ""), ("extraheader", self.authorization)]
        settings = [*headers, ("followRedirects", "false")] if self.authorization else []
        taken = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
        env = {"GIT_TERMINAL_PROMPT": "0", "GIT_CONFIG_COUNT": str(taken + len(settings))}
        for number, (key, value) in enumerate(settings, taken):
            env[f"GIT_CONFIG_KEY_{number}"] = f"http.{self.url}.{key}"
            env[f"GIT_CONFIG_VALUE_{number}"] = value
        return env


class Connection:
    """The user's clone and a remote. Fetched objects stay private, and no ref is changed here."""

    def __init__(self, repository: Repository, remote: Remote) -> None:
        self._repository, self._remote = repository, remote

    def tip(self, branch: str) -> str | None:
        """Fetch the newest commit of the remote's `branch`, if it has that branch."""
        ref = f"refs/heads/{branch}"
        rows = (row.split("\t") for row in self._run("ls-remote", (), ref).splitlines())
        commit = next((row[0] for row in rows if row[1:] == [ref]), None)
        if commit:
            self.fetch(commit)
        return commit

    def fetch(self, commit: str) -> None:
        quiet = ("tags", "write-fetch-head", "recurse-submodules", "auto-gc", "write-commit-graph")
        self._run("fetch", [f"--no-{what}" for what in quiet], commit)

    def push(self, commit: str, branch: str) -> None:
        """Never by force, and only if the user's pre-push hook lets it through."""
        options = ("--no-follow-tags", "--no-recurse-submodules", "--", self._remote.url)
        refspec, env = f"{commit}:refs/heads/{branch}", self._remote.environment
        self._repository.run_with_hooks("push", *options, refspec, env=env)

    def _run(self, command: str, options: Sequence[str], ref: str) -> str:
        url, env = self._remote.url, self._remote.environment
        return self._repository.text(command, *options, "--", url, ref, env=env)


class Scratch:
    """An empty repository that borrows commits from a remote, and sends commits to it."""

    def __init__(self, repository: Repository, remote: Remote) -> None:
        self.repository = repository
        self._url, self._env = remote.url, remote.environment

    def fetch(self, ref: str, depth: int = 1) -> str:
        """Returns the commit that `ref` names."""
        self._run("fetch", ("--no-tags", f"--depth={depth}"), ref)
        return self.repository.text("rev-parse", "FETCH_HEAD")

    def overwrite(self, branch: str, commit: str) -> None:
        self.repository.keep(commit)
        self._run("push", (), f"+{commit}:refs/heads/{branch}")

    def fast_forward(self, branch: str, old: str, new: str) -> None:
        """Move `branch` from `old` to its descendant `new`, or fail if it is anywhere else."""
        self.repository.run("merge-base", "--is-ancestor", old, new)
        # Nothing is overwritten. Without the lease, a branch that had just been rewound or
        # deleted would get back the commits that its author dropped.
        lease = f"--force-with-lease=refs/heads/{branch}:{old}"
        self._run("push", (lease,), f"{new}:refs/heads/{branch}")

    def _run(self, command: str, options: Sequence[str], refspec: str) -> None:
        self.repository.run_for_real(command, *options, "--", self._url, refspec, env=self._env)


@contextmanager
def open_scratch(remote: Remote, like: str) -> Iterator[Scratch]:
    """`like` is any commit of the remote's, whose length tells which hash it uses."""
    with private_workdir() as workdir:
        folder = workdir / "scratch.git"
        algorithm = "sha256" if len(like) == 64 else "sha1"
        require_git(workdir).init("--quiet", "--bare", f"--object-format={algorithm}", str(folder))
        with closing(Repository(folder, workdir, git_dir=folder)) as repository:
            yield Scratch(repository, remote)
