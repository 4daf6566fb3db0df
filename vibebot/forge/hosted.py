"""A repository on a forge: its issues, its checks, and opening or merging a pull request."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from vibebot.errors import CannotRun
from vibebot.forge.api import MAX_PAGES, Api
from vibebot.forge.pull import Details
from vibebot.git.remote import Remote

_GREEN = ("success", "neutral", "skipped")


@dataclass(frozen=True)
class Issue:
    title: str
    body: str | None = None
    pull_request: dict[str, Any] | None = None


@dataclass(frozen=True)
class _Settings:
    """Gitea names a default way to merge. GitHub says which are allowed."""

    clone_url: str
    default_branch: str
    default_merge_style: str = ""
    allow_merge_commit: bool = True
    allow_squash_merge: bool = True


@dataclass(frozen=True)
class _Check:
    """A commit status of GitHub's has a `state`, and one of Gitea's a `status`.

    A check run has a `status`, and a `conclusion` once it has ended.
    """

    name: str = ""
    context: str = ""
    state: str = ""
    status: str = ""
    conclusion: str | None = None


@dataclass(frozen=True)
class _Checks:
    statuses: tuple[_Check, ...] | None = None
    check_runs: tuple[_Check, ...] = ()


class Hosted:
    def __init__(self, api: Api, name: str) -> None:
        self.name = name
        self.api, self._path = api, f"/repos/{name}"

    @cached_property
    def settings(self) -> _Settings:
        return self.api.get(_Settings, self._path)

    @property
    def remote(self) -> Remote:
        return self.api.remote(self.settings.clone_url)

    @property
    def merge_method(self) -> str:
        settings = self.settings
        fallback = "squash" if settings.allow_squash_merge else "rebase"
        allowed = "merge" if settings.allow_merge_commit else fallback
        return settings.default_merge_style or allowed

    def issue(self, number: int) -> Issue:
        return self.api.get(Issue, f"{self._path}/issues/{number}")

    def pull(self, number: int) -> Details:
        return self.api.get(Details, f"{self._path}/pulls/{number}")

    def pull_from(self, branch: str) -> Details | None:
        """The open pull request from this repository's `branch`. Gitea ignores the filter."""
        head = f"{self.name.partition('/')[0]}:{branch}"
        pulls = self.api.get_all(Details, f"{self._path}/pulls", state="open", head=head)
        return next((p for p in pulls if p.head.ref == branch and not p.is_from_a_fork), None)

    def open_pull(self, branch: str, base: str, title: str, body: str) -> None:
        request = {"head": branch, "base": base, "title": title, "body": body}
        self.api.write("POST", f"{self._path}/pulls", request, lambda: bool(self.pull_from(branch)))

    def checks(self, commit: str) -> tuple[int, list[str]]:
        """How many there are, and each that is not green, with its state."""
        kinds = ("status",) if self.api.is_gitea else ("status", "check-runs")
        states = [
            (check.name or check.context, check.conclusion or check.state or check.status)
            for kind in kinds
            for check in self._pages(f"{self._path}/commits/{commit}/{kind}")
        ]
        return len(states), [f"{name} ({state})" for name, state in states if state not in _GREEN]

    def merge(self, number: int, head: str) -> None:
        """The forge refuses if the pull request is no longer at `head`."""
        path, method = f"{self._path}/pulls/{number}/merge", self.merge_method
        if self.api.is_gitea:
            verb, request = "POST", {"Do": method, "head_commit_id": head}
        else:
            verb, request = "PUT", {"merge_method": method, "sha": head}
        self.api.write(verb, path, request, lambda: self.pull(number).merged)

    def _pages(self, path: str) -> Iterator[_Check]:
        for page in range(1, MAX_PAGES):
            listed = self.api.get(_Checks, f"{path}?per_page=100&page={page}")
            if not (checks := listed.statuses or listed.check_runs):
                return
            yield from checks
        raise CannotRun("the commit has too many checks to read; merge it on the forge")
