"""Bring a pull request's comments up to date with a report."""

import re

from vibebot.errors import CannotRun
from vibebot.forge.api import Rejected
from vibebot.forge.diff import Anchor
from vibebot.forge.marker import MAX_REMEMBERED, Known, Marker, write_marker
from vibebot.forge.plan import plan
from vibebot.forge.pull import Comment, PullRequest
from vibebot.report.markdown import Links, summary, worst_first
from vibebot.report.markup import joined
from vibebot.report.plain import count
from vibebot.report.types import Report


class Outdated(Exception):
    """The pull request has a newer head than the report, and that gets a review of its own."""


def check_current(report: Report, pull: PullRequest) -> None:
    if not report.head:
        raise CannotRun("the report is not of a commit; make it with `vibebot review BASE`")
    ids = [one.id for one in report.findings] + [one.id for one in report.suggestions]
    if not all(re.fullmatch(r"[\w.-]{1,64}", id, re.ASCII) for id in ids):
        raise CannotRun("the report holds a malformed id; make it again with `vibebot review`")
    if report.head != pull.head:
        raise Outdated


def publish(report: Report, pull: PullRequest) -> str:
    """Returns what was done, in words."""
    check_current(report, pull)
    links = Links(pull.repository_url, pull.head)
    diff = pull.diff()
    todo = plan(report, diff, links, pull.comments())
    # The listings are of whatever the head is now, which need not be the one checked above.
    if pull.has_moved():
        raise Outdated
    rejected = _add_review(pull, todo.new)
    added = len(todo.new) - len(rejected)
    if rejected:
        todo = plan(report, diff, links, pull.comments(), rejected)
    outcome = _update_summary(report, pull, links)
    for posted, body in todo.edits:
        pull.edit(posted, body)
    return f"{count(added, 'new line comment')} and {outcome}"


def _add_review(pull: PullRequest, comments: list[Comment]) -> list[Anchor]:
    """Returns the anchors that GitHub rejected."""
    if not comments:
        return []
    try:
        pull.add_review(f"vibebot left {count(len(comments), 'comment')} on this change.", comments)
    except Rejected:
        if pull.has_moved():
            raise Outdated from None
        # One bad anchor fails the whole review, and GitHub does not say which.
        return [comment.anchor for comment in comments if not _add_alone(pull, comment)]
    return []


def _add_alone(pull: PullRequest, comment: Comment) -> bool:
    try:
        pull.add_comment(comment)
    except Rejected:
        return False
    return True


def _update_summary(report: Report, pull: PullRequest, links: Links) -> str:
    posted = pull.summary()
    if posted is None and not report.findings:
        return "no summary"
    marker = _remember(report, posted.marker if posted else Marker())
    fixed = [f"{known.rule} in `{known.path}`" for known in marker.fixed]
    body = joined(write_marker(marker), summary(report, links, fixed))
    if posted is None:
        pull.add_summary(body)
        return "a new summary"
    pull.edit(posted, body)
    return "its summary up to date"


def _remember(report: Report, before: Marker) -> Marker:
    """A finding that is missing only because it could not be checked stays open."""
    ids = {found.id for found in report.findings}
    unread = {skipped.path for skipped in report.skipped}
    untested = report.tests.status in ("skipped", "inconclusive")
    gone = [known for known in before.open if known.id not in ids]
    unsure = [k for k in gone if k.path in unread or (untested and k.rule == "test-failure")]
    now = [Known(found.id, found.rule, found.path) for found in worst_first(report.findings)]
    fixed = [
        known for known in (*gone, *before.fixed) if known.id not in ids and known not in unsure
    ]
    return Marker(open=(*now, *unsure)[:MAX_REMEMBERED], fixed=tuple(fixed[:MAX_REMEMBERED]))
