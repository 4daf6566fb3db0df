"""One pull request, as far as every forge agrees: its head, its conversation and who may write."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import quote

from vibebot.forge.api import Api, NotFound
from vibebot.forge.diff import Anchor
from vibebot.forge.marker import Ignored, Marker, read_marker
from vibebot.git.remote import Remote
from vibebot.report.edits import PatchHunk
from vibebot.report.markdown import Links


@dataclass(frozen=True)
class Comment:
    anchor: Anchor
    body: str


@dataclass(frozen=True)
class Posted:
    """A comment of ours, edited at `path`. It has no `anchor` if it is the summary, or outdated."""

    id: int
    path: str
    body: str
    marker: Marker
    anchor: Anchor | None


@dataclass(frozen=True)
class User:
    login: str


@dataclass(frozen=True)
class Listed:
    """Anyone's comment, as the forge lists it."""

    id: int
    body: str = ""
    user: User | None = None

    @property
    def anchor(self) -> Anchor | None:
        return None


@dataclass(frozen=True)
class _Repository:
    id: int = 0
    clone_url: str = ""


@dataclass(frozen=True)
class _Branch:
    """A branch whose fork was deleted has no `repo`."""

    sha: str = ""
    ref: str = ""
    repo: _Repository | None = None


@dataclass(frozen=True)
class _Label:
    name: str


@dataclass(frozen=True)
class Details:
    number: int
    head: _Branch
    html_url: str
    base: _Branch = _Branch()
    state: str = "open"
    merge_commit_sha: str | None = None
    title: str = ""
    draft: bool = False
    merged: bool = False
    mergeable_state: str = ""
    labels: tuple[_Label, ...] | None = None

    @property
    def is_from_a_fork(self) -> bool:
        return self.base.repo is None or self.base.repo != self.head.repo


@dataclass(frozen=True)
class _Access:
    permission: str


class PullRequest(ABC):
    """A comment is ours if it has a marker, and `author` or the token's owner wrote it."""

    has_blocks: bool
    """Whether a `suggestion` block can be accepted with a click."""

    def __init__(self, api: Api, repository: str, number: int, author: str) -> None:
        self.number = number
        self._api, self._author = api, author
        self._repo = f"/repos/{repository}"
        self._pull = f"{self._repo}/pulls/{number}"
        self._conversation = f"{self._repo}/issues/{number}/comments"
        self.details = api.get(Details, self._pull)
        self.head = self.details.head.sha
        self._website = self.details.html_url.rsplit("/", 2)[0]

    @abstractmethod
    def links(self, commit: str) -> Links:
        """Links to the files of `commit`."""

    @abstractmethod
    def diff(self) -> list[PatchHunk]:
        """The lines that can take a comment."""

    @abstractmethod
    def comments(self) -> list[Posted]:
        """Our comments on lines."""

    @abstractmethod
    def add_review(self, body: str, comments: list[Comment]) -> None:
        """Raises `Rejected`, and posts none, if one of the comments cannot be placed."""

    @abstractmethod
    def add_comment(self, comment: Comment) -> None:
        """Raises `Rejected` if it cannot be placed."""

    def resolve(self, threads: Mapping[int, bool]) -> None:  # noqa: B027
        """Resolve or reopen the threads that these comments start, where the API has a way."""

    @abstractmethod
    def _find_token_owner(self) -> User | None: ...

    def has_moved(self) -> bool:
        return self._api.get(Details, self._pull).head.sha != self.head

    def remote(self) -> Remote | None:
        """The repository, if the branch is in it. None for a fork, to which we never push."""
        ours = self.details.base.repo
        if ours is None or self.details.is_from_a_fork:
            return None
        return self._api.remote(ours.clone_url)

    def may_write(self, login: str) -> bool:
        path = f"{self._repo}/collaborators/{quote(login, safe='')}/permission"
        try:
            return self._api.get(_Access, path).permission in ("write", "admin", "owner")
        except NotFound:
            return False

    def summary(self) -> Posted | None:
        return next((posted for posted in self._said() if not posted.marker.ignored), None)

    def memory(self) -> tuple[Marker, list[Ignored]]:
        """What the summary remembers, and what the replies to `/vibebot ignore` record."""
        markers = [posted.marker for posted in self._said()]
        summary = next((marker for marker in markers if not marker.ignored), Marker())
        return summary, [marker.ignored for marker in markers if marker.ignored]

    def add_summary(self, body: str) -> None:
        self._api.write(
            "POST", self._conversation, {"body": body}, lambda: self.summary() is not None
        )

    def reply(self, body: str) -> None:
        """Add a comment to the conversation. It is never retried, so it cannot appear twice."""
        self._api.write("POST", self._conversation, {"body": body}, lambda: True)

    def edit(self, posted: Posted, body: str) -> None:
        if body != posted.body:
            self._api.write("PATCH", posted.path, {"body": body})

    def _has(self, comment: Comment) -> bool:
        return read_marker(comment.body) in [posted.marker for posted in self.comments()]

    def _said(self) -> list[Posted]:
        listed = self._api.get_all(Listed, self._conversation)
        return self._ours(listed, f"{self._repo}/issues/comments")

    def _ours(self, listed: Iterable[Listed], home: str) -> list[Posted]:
        return [
            Posted(comment.id, f"{home}/{comment.id}", comment.body, marker, comment.anchor)
            for comment in listed
            if (marker := read_marker(comment.body)) and self._is_us(comment.user)
        ]

    def _is_us(self, user: User | None) -> bool:
        return user is not None and (user.login == self._author or user == self._token_owner)

    @cached_property
    def _token_owner(self) -> User | None:
        return self._find_token_owner()
