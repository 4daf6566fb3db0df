"""Work on a forge's branches with no checkout, so that a job with a token runs no project code."""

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


class Scratch:
    """An empty repository that borrows commits from a remote, and sends commits to it."""

    def __init__(self, repository: Repository, remote: Remote) -> None:
        self.repository = repository
        self._url = remote.url
        taken = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
        self._env = {
            "GIT_TERMINAL_PROMPT": "0",
            "GIT_CONFIG_COUNT": str(taken + 1),
            f"GIT_CONFIG_KEY_{taken}": f"http.{remote.url}.extraheader",
            f"GIT_CONFIG_VALUE_{taken}": remote.authorization,
        }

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
