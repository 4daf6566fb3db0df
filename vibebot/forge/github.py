"""How a review is posted on GitHub."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from vibebot.errors import CannotRun
from vibebot.forge.api import Api, Forbidden, Rejected
from vibebot.forge.diff import Anchor
from vibebot.forge.pull import Comment, Details, Listed, Posted, PullRequest, User
from vibebot.report.edits import PatchHunk, hunks
from vibebot.report.markdown import Links

_THREADS = """query($owner: String!, $name: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $name) { pullRequest(number: $number) {
    reviewThreads(first: 100, after: $after) {
      pageInfo { hasNextPage endCursor }
      nodes { id comments(first: 1) { nodes { fullDatabaseId } } } } } } }"""
_RESOLVE = "mutation($id: ID!) { %sReviewThread(input: {threadId: $id}) { thread { id } } }"


@dataclass(frozen=True)
class _LineComment(Listed):
    """GitHub moves a comment with its lines. Once they have changed, it has no `line`."""

    path: str = ""
    line: int | None = None
    start_line: int | None = None
    side: Literal["LEFT", "RIGHT"] | None = None

    @property
    def anchor(self) -> Anchor | None:
        if self.line is None:
            return None
        return Anchor(self.path, self.start_line or self.line, self.line, self.side or "RIGHT")


@dataclass(frozen=True)
class _File:
    """GitHub gives no `patch` for a binary or a very large file."""

    filename: str
    patch: str = ""
    previous_filename: str = ""


def find_number(api: Api, repository: str, branch: str, head: str) -> int | None:
    """The open pull request from `branch` (`owner:name`) whose newest commit is `head`."""
    pulls = api.get_all(Details, f"/repos/{repository}/pulls", state="open", head=branch)
    return next((pull.number for pull in pulls if pull.head.sha == head), None)


class GitHubPull(PullRequest):
    has_blocks = True

    def links(self, commit: str) -> Links:
        return Links(f"{self._website}/blob/{commit}")

    def diff(self) -> list[PatchHunk]:
        try:
            files = self._api.get_all(_File, f"{self._pull}/files")
        except Rejected:  # too large for GitHub to show, so only the summary can be posted
            return []
        return [hunk for f in files for hunk in hunks(f.patch, f.previous_filename, f.filename)]

    def comments(self) -> list[Posted]:
        listed = self._api.get_all(_LineComment, f"{self._pull}/comments")
        return self._ours(listed, f"{self._repo}/pulls/comments")

    def add_review(self, body: str, comments: list[Comment]) -> None:
        review = {
            "commit_id": self.head,
            "event": "COMMENT",
            "body": body,
            "comments": [_request(comment) for comment in comments],
        }
        self._api.write("POST", f"{self._pull}/reviews", review, lambda: self._has(comments[0]))

    def add_comment(self, comment: Comment) -> None:
        request = {"commit_id": self.head, **_request(comment)}
        self._api.write("POST", f"{self._pull}/comments", request, lambda: self._has(comment))

    def resolve(self, threads: Mapping[int, bool]) -> None:
        owner, name = self._repo.split("/")[2:]
        where = {"owner": owner, "name": name, "number": self.number}
        page = {"hasNextPage": bool(threads), "endCursor": None}
        # A refusal comes as a reply with no data. The comment itself already says what is so.
        with suppress(CannotRun, LookupError, TypeError):
            while page["hasNextPage"]:
                data = self._api.graphql(_THREADS, **where, after=page["endCursor"])
                listed = data["repository"]["pullRequest"]["reviewThreads"]
                for thread in listed["nodes"]:
                    first = int(thread["comments"]["nodes"][0]["fullDatabaseId"])
                    if first in threads:
                        verb = "resolve" if threads[first] else "unresolve"
                        self._api.graphql(_RESOLVE % verb, id=thread["id"])
                page = listed["pageInfo"]

    def _find_token_owner(self) -> User | None:
        try:
            return self._api.get(User, "/user")
        except Forbidden:  # only a person's token has one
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
