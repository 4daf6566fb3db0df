"""Bring a pull request's comments up to date with a report."""

import re
from contextlib import suppress
from dataclasses import replace

from vibebot.errors import CannotRun
from vibebot.forge.api import Rejected
from vibebot.forge.diff import Anchor, Diff
from vibebot.forge.marker import MAX_REMEMBERED, Fixes, Known, Marker, write_marker
from vibebot.forge.merged import is_merge_of, unlike_the_head
from vibebot.forge.plan import MAX_BLOCKS, plan
from vibebot.forge.pull import Comment, PullRequest
from vibebot.report.markdown import Links, summary, worst_first
from vibebot.report.markup import joined
from vibebot.report.plain import count
from vibebot.report.types import Report

_MERGED = (
    "This review is of the pull request merged into its base. A file that the base has changed too "
    "gets no line comments; review the pull request's own head to have them."
)


class Outdated(Exception):
    """The pull request has a newer head than the report, and that gets a review of its own."""


def check_current(report: Report, pull: PullRequest) -> None:
    if not report.head:
        raise CannotRun("the report is not of a commit; make it with `vibebot review BASE`")
    ids = [one.id for one in report.findings] + [one.id for one in report.suggestions]
    if not all(re.fullmatch(r"[\w.-]{1,64}", id, re.ASCII) for id in ids):
        raise CannotRun("the report holds a malformed id; make it again with `vibebot review`")
    if report.head != pull.head and not is_merge_of(report.head, pull):
        raise Outdated


def publish(report: Report, pull: PullRequest) -> str:
    """Returns what was done, in words."""
    check_current(report, pull)
    reviewed = str(report.head)
    links, diff = pull.links(reviewed), pull.diff()
    if reviewed != pull.head:
        shifted = unlike_the_head(reviewed, pull)
        diff = Diff([]) if shifted is None else diff.without(shifted)
        report = replace(report, notices=(*report.notices, _MERGED))
    max_blocks = MAX_BLOCKS if pull.has_blocks else 0
    todo = plan(report, diff, links, pull.comments(), max_blocks)
    # The listings are of whatever the head is now, which need not be the one checked above.
    if pull.has_moved():
        raise Outdated
    rejected = _add_review(pull, todo.new)
    added = len(todo.new) - len(rejected)
    if rejected:
        todo = plan(report, diff, links, pull.comments(), max_blocks, rejected)
    outcome = _update_summary(report, pull, links)
    for posted, body in todo.edits:
        pull.edit(posted, body)
    refused = f" ({len(rejected)} more were rejected)" if rejected else ""
    merged = ", from a review of its merge commit" if reviewed != pull.head else ""
    return f"{count(added, 'new line comment')}{refused} and {outcome}{merged}"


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
    return Marker(
        open=(*now, *unsure)[:MAX_REMEMBERED],
        fixed=tuple(fixed[:MAX_REMEMBERED]),
        fixes=_pushed_fixes(report),
    )


def _pushed_fixes(report: Report) -> Fixes | None:
    if report.branch and report.suggestions:
        with suppress(ValueError):
            return Fixes(str(report.head), str(report.suggestions[-1].commit))
    return None
