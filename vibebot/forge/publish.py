"""Bring a pull request's comments up to date with a report."""

import re
from contextlib import suppress
from dataclasses import replace

from vibebot.errors import CannotRun
from vibebot.forge.api import Rejected
from vibebot.forge.diff import Anchor, Diff
from vibebot.forge.history import History, follow
from vibebot.forge.marker import MAX_REMEMBERED, Fixes, Marker, read_marker, write_marker
from vibebot.forge.merged import is_merge_of, unlike_the_head
from vibebot.forge.plan import MAX_BLOCKS, plan
from vibebot.forge.pull import Comment, PullRequest
from vibebot.report.markdown import Page
from vibebot.report.markup import joined
from vibebot.report.plain import count
from vibebot.report.types import Report

_MERGED = (
    "This review is of the pull request merged into its base. A file that the base has changed too "
    "gets no line comments; review the pull request's own head to have them."
)


class Outdated(CannotRun):
    def __init__(self) -> None:
        super().__init__("the report is not of the pull request's newest commit")


def check_current(report: Report, pull: PullRequest) -> None:
    if not report.head:
        raise CannotRun("the report is not of a commit; make it with `vibebot review BASE`")
    ids = [one.id for one in report.findings] + [one.id for one in report.suggestions]
    if not all(re.fullmatch(r"[\w.-]{1,64}", id, re.ASCII) for id in ids):
        raise CannotRun("the report holds a malformed id; make it again with `vibebot review`")
    if report.head != pull.head and not is_merge_of(report.head, pull):
        raise Outdated


def publish(report: Report, pull: PullRequest) -> str:
    """Post and edit the comments and the summary. Returns what was done, in words."""
    check_current(report, pull)
    reviewed = str(report.head)
    hunks = pull.diff()
    if reviewed != pull.head:
        shifted = unlike_the_head(reviewed, pull)
        hunks = [hunk for hunk in hunks if shifted is not None and hunk.path not in shifted]
        report = replace(report, notices=(*report.notices, _MERGED))
    diff, max_blocks = Diff(hunks), MAX_BLOCKS if pull.has_blocks else 0
    history = follow(report, *pull.memory())
    page = Page(report, pull.links(reviewed), history.entries)
    new, edits = plan(page, history, diff, pull.comments(), max_blocks)
    # The listings are of whatever the head is now, which need not be the one checked above.
    if pull.has_moved():
        raise Outdated
    if rejected := _add_review(pull, new):
        _, edits = plan(page, history, diff, pull.comments(), max_blocks, rejected)
    outcome = _update_summary(page, history, pull)
    threads = {}
    for posted, body in edits.items():
        pull.edit(posted, body)
        if (marker := read_marker(body)) and marker.is_closed != posted.marker.is_closed:
            threads[posted.id] = marker.is_closed
    pull.resolve(threads)
    refused = f" ({len(rejected)} more were rejected)" if rejected else ""
    merged = ", from a review of its merge commit" if reviewed != pull.head else ""
    return f"{count(len(new) - len(rejected), 'new line comment')}{refused} and {outcome}{merged}"


def _add_review(pull: PullRequest, comments: list[Comment]) -> list[Anchor]:
    """Post the comments as one review, or else singly. Returns the anchors that were rejected."""
    with suppress(Rejected):
        if comments:
            left = f"vibebot left {count(len(comments), 'comment')} on this change."
            pull.add_review(left, comments)
        return []
    if pull.has_moved():
        raise Outdated
    rejected = []  # One bad anchor fails the whole review, and GitHub does not say which.
    for comment in comments:
        try:
            pull.add_comment(comment)
        except Rejected:
            rejected.append(comment.anchor)
    return rejected


def _update_summary(page: Page, history: History, pull: PullRequest) -> str:
    """Post or edit the summary. A clean, fully checked pull request gets no new one."""
    posted = pull.summary()
    if posted is None and not (history.entries or page.report.is_inconclusive):
        return "no summary"
    marker = Marker(
        open=(*history.open, *history.unsure)[:MAX_REMEMBERED],
        fixed=tuple(history.fixed[:MAX_REMEMBERED]),
        fixes=_pushed_fixes(page),
    )
    fixed, unsure = (list(map(str, gone)) for gone in (history.fixed, history.unsure))
    body = joined(write_marker(marker), page.summary(fixed, unsure))
    if posted is None:
        pull.add_summary(body)
        return "a new summary"
    pull.edit(posted, body)
    return "its summary up to date"


def _pushed_fixes(page: Page) -> Fixes | None:
    report = page.report
    if report.branch and report.suggestions:
        numbers = tuple(page.numbers[one.id] for one in report.suggestions)
        with suppress(ValueError):
            return Fixes(str(report.head), str(report.suggestions[-1].commit), numbers)
    return None
