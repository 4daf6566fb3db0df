"""Find the forge and the pull request from a workflow's variables and the event that started it.

Gitea's and Forgejo's runners set the same variables as GitHub's.
"""

import json
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from vibebot import schema
from vibebot.errors import CannotRun
from vibebot.forge.api import Api, DryRun
from vibebot.forge.gitea import GiteaPull
from vibebot.forge.github import GitHubPull, find_number
from vibebot.forge.publish import Outdated
from vibebot.forge.pull import Listed, PullRequest

BOT = "github-actions[bot]"


@dataclass(frozen=True)
class _Issue:
    """A pull request is also an issue, and comments on it come as comments on that."""

    number: int
    pull_request: dict[str, Any] | None = None


@dataclass(frozen=True)
class _Repository:
    full_name: str


@dataclass(frozen=True)
class _Run:
    head_sha: str
    head_branch: str
    head_repository: _Repository


@dataclass(frozen=True)
class Webhook:
    action: str | None = None
    pull_request: _Issue | None = None
    issue: _Issue | None = None
    comment: Listed | None = None
    workflow_run: _Run | None = None
    merge_group: dict[str, Any] | None = None

    @property
    def number(self) -> int | None:
        """The pull request that the event names."""
        if self.issue and self.issue.pull_request is not None:
            return self.issue.number
        if queued := re.search(r"/pr-(\d+)-\w+$", str((self.merge_group or {}).get("head_ref"))):
            return int(queued[1])
        return self.pull_request.number if self.pull_request else None


def read_event() -> Webhook:
    path = os.environ.get("GITHUB_EVENT_PATH")
    try:
        data = json.loads(Path(path).read_bytes()) if path else {}
    except (OSError, ValueError) as error:
        raise CannotRun(f"cannot read GITHUB_EVENT_PATH ({error}); check it") from None
    return schema.load(Webhook, data, "event", ignore_unknown=True)


def connect(dry_run: DryRun | None = None) -> Api:
    token = os.environ.get("GITHUB_TOKEN", "").strip()
    if not (token or dry_run):
        raise CannotRun("GITHUB_TOKEN is not set; give one that may write to pull requests")
    return Api(os.environ.get("GITHUB_API_URL") or "https://api.github.com", token, dry_run=dry_run)


def repository_name(default: str = "") -> str:
    name = os.environ.get("GITHUB_REPOSITORY") or default
    if not re.fullmatch(r"[\w.-]+/[\w.-]+", name, re.ASCII):
        raise CannotRun("GITHUB_REPOSITORY does not name a repository; set it to OWNER/NAME")
    return name


def open_pull(api: Api, event: Webhook, author: str, number: int | None = None) -> PullRequest:
    """Open `number`, or the event's pull request. A report never names it: a fork could lie."""
    repository = repository_name()
    number = number or event.number or _number_of_run(api, repository, event.workflow_run)
    return pull_request(api, repository, number, author)


def pull_request(api: Api, repository: str, number: int, author: str = BOT) -> PullRequest:
    return (GiteaPull if api.is_gitea else GitHubPull)(api, repository, number, author)


def _number_of_run(api: Api, repository: str, run: _Run | None) -> int:
    if run is None:
        raise CannotRun("no pull request started this run; pass --pr N")
    # The run's own list of pull requests is empty for a fork.
    branch = f"{run.head_repository.full_name.partition('/')[0]}:{run.head_branch}"
    number = find_number(api, repository, branch, run.head_sha)
    if number is None:
        raise Outdated
    return number
