"""Carry out the `/vibebot` commands that are typed as comments on a pull request."""

from dataclasses import dataclass

from vibebot.errors import CannotRun
from vibebot.forge.branch import take_suggestions
from vibebot.forge.event import Webhook
from vibebot.forge.marker import Ignored, Marker
from vibebot.forge.pull import PullRequest
from vibebot.report.plain import count

_REVIEW_AGAIN = "Comment `/vibebot review` for fixes to the newest commit."
_USAGE = "`/vibebot review`, `/vibebot apply`, `/vibebot apply 3` and `/vibebot ignore 3 REASON`"
_MAX_REASON = 300


@dataclass(frozen=True)
class Command:
    login: str
    words: tuple[str, ...]


@dataclass(frozen=True)
class Response:
    """`text` is for the commenter. `to_review` is the commit to review next, if any.

    The reply's `marker` is the record of an `ignore`, so deleting the reply takes that back.
    """

    text: str
    to_review: str | None = None
    marker: Marker | None = None


def command_in(event: Webhook) -> Command | None:
    """The command on a new comment's first line. Not an edit's: any writer can edit a comment."""
    comment = event.comment
    if not (comment and comment.user and event.action == "created" and event.number):
        return None
    match comment.body.strip().partition("\n")[0].split():
        case "/vibebot", *words:
            return Command(comment.user.login, tuple(words))
    return None


def carry_out(command: Command, pull: PullRequest) -> Response:
    if not pull.may_write(command.login):
        return Response("Not done: only someone who may write to this repository can ask for that.")
    if pull.details.state != "open":
        return Response("Not done: this pull request is closed.")
    match command.words:
        case "ignore", number, *reason if reason:
            return _ignore(pull, number, command.login, " ".join(reason)[:_MAX_REASON])
        case ["review"] | ["apply", *_] if pull.remote() is None:
            return Response("Not done: a comment neither changes a fork nor runs its code.")
        case ["review"]:
            said = f"Reviewing `{pull.head[:7]}`. The summary will be edited in place."
            return Response(said, pull.head)
        case "apply", *numbers:
            return _apply(pull, set(numbers))
    return Response(f"Not done: the commands are {_USAGE}.")


def _ignore(pull: PullRequest, number: str, login: str, reason: str) -> Response:
    for known in pull.memory()[0].open:
        if known.number and str(known.number) == number:
            said = f"Ignoring {known} in this pull request. Delete this comment to take that back."
            marker = Marker(ignored=Ignored(known.id, login, reason))
            if pull.remote() is None:
                return Response(f"{said} Run the fork's review again to see it.", None, marker)
            return Response(said, pull.head, marker)
    return Response(f"Not done: the summary has no open finding {number}.")


def _apply(pull: PullRequest, asked: set[str]) -> Response:
    """With no number `asked` for, takes every fix but those of ignored findings."""
    summary, ignored = pull.memory()
    fixes = summary.fixes
    if fixes is None:
        return Response(f"Not done: the last review pushed no fixes. {_REVIEW_AGAIN}")
    if fixes.tip == pull.head:
        return Response("Not done: this branch already has those fixes.")
    if fixes.head != pull.head:
        moved = f"the branch has moved since `{fixes.head[:7]}` was reviewed"
        return Response(f"Not done: {moved}. {_REVIEW_AGAIN}")
    numbers = list(map(str, fixes.numbers))
    if unknown := asked.difference(numbers):
        return Response(f"Not done: the last review has no fix {min(unknown)}. {_REVIEW_AGAIN}")
    waived = {str(k.number) for k in summary.open if k.id in (one.id for one in ignored)}
    wanted = [n for n, number in enumerate(numbers) if number in (asked or set(numbers) - waived)]
    if numbers and not wanted:
        return Response("Not done: each fix is for an ignored finding. Ask for it by its number.")
    try:
        tip, taken = take_suggestions(pull, fixes.tip, wanted)
    except CannotRun as error:
        return Response(f"Not done: {error}.")
    needed = "".join(f" That needed fix {numbers[n]}." for n in taken if wanted and n not in wanted)
    now_at = f"The branch is now at `{tip[:7]}`."
    return Response(f"Applied {count(len(taken), 'suggestion')}.{needed} {now_at}", tip)
