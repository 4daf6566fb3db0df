"""One pull request: its diff, our earlier comments on it, and the ways to add to them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from vibebot.forge.api import Api, Forbidden
from vibebot.forge.diff import Anchor, ChangedFile, Diff
from vibebot.forge.marker import Marker, read_marker


@dataclass(frozen=True)
class Comment:
    anchor: Anchor
    body: str


@dataclass(frozen=True)
class Posted:
    """A comment of ours. It has no `anchor` if it is the summary, or is outdated."""

    path: str
    body: str
    marker: Marker
    anchor: Anchor | None


@dataclass(frozen=True)
class _Commit:
    sha: str


@dataclass(frozen=True)
class _Pull:
    number: int
    head: _Commit
    html_url: str


@dataclass(frozen=True)
class _User:
    login: str


@dataclass(frozen=True)
class _Comment:
    id: int
    body: str = ""
    user: _User | None = None
    path: str = ""
    line: int | None = None
    start_line: int | None = None
    side: Literal["LEFT", "RIGHT"] | None = None

    @property
    def anchor(self) -> Anchor | None:
        if self.line is None:
            return None
        return Anchor(self.path, self.start_line or self.line, self.line, self.side or "RIGHT")


def find_number(api: Api, repository: str, branch: str, head: str) -> int | None:
    """The open pull request from `branch` (`owner:name`) whose newest commit is `head`."""
    pulls = api.get_all(_Pull, f"/repos/{repository}/pulls", state="open", head=branch)
    return next((pull.number for pull in pulls if pull.head.sha == head), None)


class PullRequest:
    """A comment is ours if it has a marker, and `author` or the token's owner wrote it."""

    def __init__(self, api: Api, repository: str, number: int, author: str) -> None:
        self.number = number
        self._api, self._author = api, author
        self._repo = f"/repos/{repository}"
        self._pull = f"{self._repo}/pulls/{number}"
        self._conversation = f"{self._repo}/issues/{number}/comments"
        pull = api.get(_Pull, self._pull)
        self.head = pull.head.sha
        self.repository_url = pull.html_url.rpartition("/pull/")[0]

    def has_moved(self) -> bool:
        return self._api.get(_Pull, self._pull).head.sha != self.head

    def diff(self) -> Diff:
        return Diff(self._api.get_all(ChangedFile, f"{self._pull}/files"))

    def comments(self) -> list[Posted]:
        return self._ours(f"{self._pull}/comments", f"{self._repo}/pulls/comments")

    def summary(self) -> Posted | None:
        return next(iter(self._ours(self._conversation, f"{self._repo}/issues/comments")), None)

    def add_review(self, body: str, comments: list[Comment]) -> None:
        review = {
            "commit_id": self.head,
            "event": "COMMENT",
            "body": body,
            "comments": [_request(comment) for comment in comments],
        }
        self._api.create(f"{self._pull}/reviews", review, lambda: self._has(comments[0]))

    def add_comment(self, comment: Comment) -> None:
        request = {"commit_id": self.head, **_request(comment)}
        self._api.create(f"{self._pull}/comments", request, lambda: self._has(comment))

    def add_summary(self, body: str) -> None:
        self._api.create(self._conversation, {"body": body}, lambda: self.summary() is not None)

    def edit(self, posted: Posted, body: str) -> None:
        if body != posted.body:
            self._api.edit(posted.path, {"body": body})

    def _has(self, comment: Comment) -> bool:
        marker = read_marker(comment.body)
        anchors = {posted.anchor for posted in self.comments() if posted.marker == marker}
        return bool(anchors & {comment.anchor, None})

    def _ours(self, listing: str, home: str) -> list[Posted]:
        return [
            Posted(f"{home}/{comment.id}", comment.body, marker, comment.anchor)
            for comment in self._api.get_all(_Comment, listing)
            if (marker := read_marker(comment.body)) and comment.user and self._is_us(comment.user)
        ]

    def _is_us(self, user: _User) -> bool:
        return user.login == self._author or user == self._token_owner

    @cached_property
    def _token_owner(self) -> _User | None:
        """Only a person's token has one."""
        try:
            return self._api.get(_User, "/user")
        except Forbidden:
            return None


def _request(comment: Comment) -> dict[str, object]:
    anchor = comment.anchor
    start = {"start_line": anchor.first, "start_side": anchor.side}
    return {
        "path": anchor.path,
        **(start if anchor.first < anchor.last else {}),
        "line": anchor.last,
        "side": anchor.side,
        "body": comment.body,
    }
