"""Carry out `/vibebot apply` and `/vibebot review`, typed as comments on a pull request."""

from dataclasses import dataclass

from vibebot.errors import CannotRun
from vibebot.forge.branch import take_suggestions
from vibebot.forge.event import Event
from vibebot.forge.pull import PullRequest
from vibebot.report.plain import count

_REVIEW_AGAIN = "Comment `/vibebot review` for fixes to the newest commit."


@dataclass(frozen=True)
class Command:
    login: str
    words: tuple[str, ...]


@dataclass(frozen=True)
class Answer:
    """`text` is for the commenter. `to_review` is the commit to review next, unless refused."""

    text: str
    to_review: str | None = None


def command_in(event: Event) -> Command | None:
    """Only a new comment's first line counts: anyone who may write can edit another's comment."""
    comment = event.comment
    if not (comment and comment.user and event.action == "created" and event.number):
        return None
    match comment.body.strip().partition("\n")[0].split():
        case "/vibebot", *words:
            return Command(comment.user.login, tuple(words))
    return None


def carry_out(command: Command, pull: PullRequest) -> Answer:
    if not pull.may_write(command.login):
        return Answer("Not done: only someone who may write to this repository can ask for that.")
    if command.words not in (("apply",), ("review",)):
        return Answer("Not done: the commands are `/vibebot apply` and `/vibebot review`.")
    if pull.details.state != "open":
        return Answer("Not done: this pull request is closed.")
    if pull.remote() is None:
        return Answer("Not done: a comment neither changes a fork nor runs its code.")
    if command.words == ("apply",):
        return _apply(pull)
    return Answer(f"Reviewing `{pull.head[:7]}`. The summary will be edited in place.", pull.head)


def _apply(pull: PullRequest) -> Answer:
    summary = pull.summary()
    fixes = summary.marker.fixes if summary else None
    if fixes is None:
        return Answer(f"Not done: the last review pushed no fixes. {_REVIEW_AGAIN}")
    if fixes.tip == pull.head:
        return Answer("Not done: this branch already has those fixes.")
    if fixes.head != pull.head:
        moved = f"the branch has moved since `{fixes.head[:7]}` was reviewed"
        return Answer(f"Not done: {moved}. {_REVIEW_AGAIN}")
    try:
        taken = take_suggestions(pull, fixes.tip)
    except CannotRun as error:
        return Answer(f"Not done: {error}.")
    now_at = f"The branch is now at `{fixes.tip[:7]}`."
    return Answer(f"Applied {count(taken, 'suggestion')}. {now_at}", fixes.tip)
