"""How a review is posted on Gitea, and on Forgejo, which has the same API."""

from collections.abc import Iterator
from dataclasses import dataclass

from vibebot.errors import CannotRun
from vibebot.forge.api import MAX_PAGES, Forbidden
from vibebot.forge.marker import read_marker
from vibebot.forge.pull import Comment, Listed, Posted, PullRequest, User
from vibebot.report.edits import PatchHunk, hunks
from vibebot.report.markdown import Links


@dataclass(frozen=True)
class _Review:
    id: int
    state: str
    user: User | None = None


class GiteaPull(PullRequest):
    has_blocks = False

    def links(self, commit: str) -> Links:
        return Links(f"{self._website}/src/commit/{commit}")

    def diff(self) -> list[PatchHunk]:
        return list(hunks(self._api.get_text(f"{self._pull}.diff")))

    def comments(self) -> list[Posted]:
        reviews = (review for review in self._our_reviews() if review.state != "PENDING")
        listed = (comment for review in reviews for comment in self._comments_in(review))
        return self._ours(listed, f"{self._repo}/issues/comments")

    def add_review(self, body: str, comments: list[Comment]) -> None:
        def landed() -> bool:
            self._discard_draft()
            return self._has(comments[0])

        review = {
            "commit_id": self.head,
            "event": "COMMENT",
            "body": body,
            "comments": [_request(comment) for comment in comments],
        }
        self._discard_draft()
        self._api.write("POST", f"{self._pull}/reviews", review, landed)

    def add_comment(self, comment: Comment) -> None:
        self.add_review("", [comment])

    def may_write(self, login: str) -> bool:
        try:
            return super().may_write(login)
        except Forbidden:
            raise CannotRun(
                "Gitea tells only a repository's administrators who may write to it; "
                "use the token of one"
            ) from None

    def _discard_draft(self) -> None:
        """Delete our own pending review, which a new one would publish. Raise on a person's."""
        for review in self._our_reviews():
            if review.state == "PENDING" and review.user == self._token_owner:
                if not all(read_marker(comment.body) for comment in self._comments_in(review)):
                    raise CannotRun(
                        "the token's owner has a pending review here, which posting would publish; "
                        "submit or delete it first"
                    )
                self._api.write("DELETE", f"{self._pull}/reviews/{review.id}", {})

    def _our_reviews(self) -> Iterator[_Review]:
        """The reviews by our account. Gitea pages this list without a `Link` header."""
        for page in range(1, MAX_PAGES):
            reviews = self._api.get_all(_Review, f"{self._pull}/reviews", page=page, limit=50)
            if not reviews:
                return
            yield from (review for review in reviews if self._is_us(review.user))

    def _comments_in(self, review: _Review) -> list[Listed]:
        return self._api.get_all(Listed, f"{self._pull}/reviews/{review.id}/comments")

    def _find_token_owner(self) -> User:
        try:
            return self._api.get(User, "/user")
        except Forbidden:
            raise CannotRun(
                "vibebot cannot tell which comments are its own; give the token the scope read:user"
            ) from None


def _request(comment: Comment) -> dict[str, object]:
    side = "new_position" if comment.anchor.side == "RIGHT" else "old_position"
    return {"path": comment.anchor.path, side: comment.anchor.last, "body": comment.body}
