"""Open or merge a pull request: review it, show the plan, and write only once that is confirmed."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

from vibebot.assistant.result import NotDone, TaskResult
from vibebot.assistant.tasks.do import Confirm
from vibebot.assistant.tasks.route import Task
from vibebot.checks import run_checks
from vibebot.conclude import build_report
from vibebot.errors import CannotRun
from vibebot.forge.branch import delete_suggestions
from vibebot.forge.event import pull_request
from vibebot.forge.history import without_ignored
from vibebot.forge.hosted import Hosted
from vibebot.forge.marker import is_commit_id
from vibebot.forge.origin import open_origin
from vibebot.forge.pull import Details
from vibebot.git.remote import Link
from vibebot.git.repository import Repository, open_repository
from vibebot.git.target import Comparison
from vibebot.report.markdown import Page
from vibebot.report.markup import bullets, joined, prose
from vibebot.report.plain import count, one_line
from vibebot.report.types import SCHEMA, Report, Tests
from vibebot.review import checks_for
from vibebot.workspace import Options, open_workspace

_MAX_TITLE = 200
_COMMITS_BUDGET = 10_000


@dataclass(frozen=True)
class _Plan:
    """`carry_out` does what `text` says, and returns what was done."""

    text: str
    carry_out: Callable[[], str]


def run(task: Task, options: Options, confirm: Confirm | None) -> Report:
    if not (confirm or options.dry_run):
        raise CannotRun("this task writes to the forge, so give it to `vibebot do` at a terminal")
    if options.scope:
        raise CannotRun("a pull request is reviewed whole; leave out --scope")
    if task.kind == "merge" and not options.does.whole_tests:
        raise CannotRun(f"a merge needs a review that runs the tests; leave out --{options.mode}")
    read_only = (lambda *write: None) if options.dry_run else None
    with open_repository(options.cwd) as clone, open_origin(clone, read_only) as forge:
        work = _Work(clone, forge, options)
        try:
            plan = work.merging(task.number) if task.kind == "merge" else work.opening(task.place)
            if options.dry_run:
                result = TaskResult("unconfirmed", "a dry run writes nothing", answer=plan.text)
            elif confirm and confirm(plan.text):
                result = TaskResult("done", plan.carry_out())
            else:
                result = TaskResult("not-done", "you declined, so nothing was written")
        except NotDone as reason:
            result = TaskResult("not-done", str(reason))
    return result.closing(work.report)


class _Work:
    """`report` is the review, once there is one."""

    def __init__(self, clone: Repository, forge: Hosted, options: Options) -> None:
        self._clone, self._forge, self._options = clone, forge, options
        self._remote = Link(clone, forge.remote)
        self.report = Report(SCHEMA, (), (), Tests("skipped", 0), (), 0)

    def opening(self, base: str) -> _Plan:
        clone, forge = self._clone, self._forge
        branch, head = clone.text("branch", "--show-current"), clone.resolve("HEAD")
        existing = forge.pull_from(branch) if branch else None
        base = base or (existing.base.ref if existing else forge.settings.default_branch)
        if not head or branch in ("", base, forge.settings.default_branch):
            raise CannotRun("commit on a branch of its own first: `git switch --create NAME`")
        if existing and (existing.head.sha == head or existing.base.ref != base):
            raise NotDone(f"{branch} has a pull request already: {existing.html_url}")
        onto = self._fetched(base)
        if onto is None:
            raise CannotRun(f"{forge.name} has no branch {base}; push it, or name another")
        if (pushed := self._fetched(branch)) and self._count(head, pushed):
            raise NotDone(f"the forge's {branch} has commits that yours lacks; pull them first")
        if not self._count(onto, head):
            raise NotDone(f"{branch} has no commit that {base} lacks")
        self._review(onto, head, self._options)
        title, body = self._description(onto, head)

        def carry_out() -> str:
            self._remote.push(head, branch, hooks=True)
            if not existing:
                try:
                    forge.open_pull(branch, base, title, body)
                except CannotRun as error:
                    raise CannotRun(f"{branch} was pushed, but {error}") from None
            pull = existing or forge.pull_from(branch)
            return (
                f"{branch} is pushed, and its pull request is {pull.html_url if pull else 'open'}"
            )

        is_dirty = self._options.start or clone.text("status", "--porcelain")
        steps = (
            f"Push {branch} at {head[:7]} to {forge.remote.url}",
            "What you have not committed is not in it." if is_dirty else "",
            f"That updates {existing.html_url}"
            if existing
            else f"Open a pull request into {base}:\n\n{title}\n\n{body}",
        )
        return _Plan("\n".join(filter(None, steps)), carry_out)

    def merging(self, number: int) -> _Plan:
        forge = self._forge
        pull = forge.pull(number)
        head, base, checks = pull.head.sha, pull.base.ref, self._green_checks(pull)
        onto = self._fetched(base)
        if not (onto and is_commit_id(head)):
            raise CannotRun(f"a branch of pull request {number} is gone; look at it on the forge")
        self._remote.fetch(head)
        # The change must not set the rules of its own review, and a fork's code is a stranger's.
        sandboxed = self._options.require_sandbox or pull.is_from_a_fork
        strict = replace(self._options, settings_from="base", require_sandbox=sandboxed)
        report = self._review(onto, head, strict)
        if report.conflict:
            raise NotDone(f"{head[:7]} conflicts with {base}, so nothing was merged")
        left = report
        if report.findings:
            with suppress(CannotRun):  # Then nothing counts as ignored.
                memory = pull_request(forge.api, forge.name, number).memory()
                left = without_ignored(report, *memory)
        ignored = [found for found in report.findings if found not in left.findings]
        is_failed = report.tests.status == "failed" and not any(found.tests for found in ignored)
        if is_failed or any(found.severity != "note" for found in left.findings):
            raise NotDone(f"the review of {head[:7]} is not clean, so nothing was merged")
        if report.is_inconclusive or report.tests.status == "skipped":
            raise NotDone(f"not all of {head[:7]} could be checked, so nothing was merged")

        def carry_out() -> str:
            now = forge.pull(number)
            if (now.head.sha, now.base.ref) != (head, base):
                raise NotDone("the pull request changed after the review, so nothing was merged")
            if self._remote.tip(base) != onto:
                raise NotDone(f"{base} moved after the review, so nothing was merged")
            self._green_checks(now)
            forge.merge(number, head)
            with suppress(CannotRun):  # The merge stands, whatever becomes of that branch.
                delete_suggestions(self._remote, number)
            return f"pull request {number} is merged into {base} at {head[:7]}"

        steps = (
            f"Merge pull request {number} of {forge.name}: {pull.title}",
            f"  {head[:7]} goes into {base}, by the method {forge.merge_method!r}.",
            f"  Its review is clean, and ran {count(report.tests.run, 'test')}.",
            f"  {count(checks, 'check')} passed." if checks else "  The forge has no checks on it.",
            ignored and f"  That leaves out {count(len(ignored), 'ignored finding')}.",
            report.merged_with and f"  It was reviewed as merged with {base} at {onto[:7]}.",
        )
        return _Plan("\n".join(one_line(step) for step in steps if step), carry_out)

    def _green_checks(self, pull: Details) -> int:
        """How many checks passed. Raises NotDone if the forge has anything against a merge."""
        name = f"pull request {pull.number}"
        if pull.state != "open":
            raise NotDone(f"{name} is {'merged already' if pull.merged else 'closed'}")
        if pull.draft:
            raise NotDone(f"{name} is a draft")
        total, others = self._forge.checks(pull.head.sha)
        if others:
            raise NotDone(f"not every check of {name} is green: {', '.join(others[:5])}")
        if pull.mergeable_state == "blocked":  # An administrator's token would merge it anyway.
            raise NotDone(f"the rules of {pull.base.ref} block {name}; it may lack an approval")
        return total

    def _review(self, base: str, head: str, options: Options) -> Report:
        """Checks only: no fix is sought, and the last review's suggestions stay."""
        mode = "no-model" if options.does.uses_model else options.mode
        comparison = Comparison(base, head, from_fork=True)
        options = replace(options, comparison=comparison, mode=mode, dry_run=True)
        with open_workspace(options, self._clone) as workspace:
            checked = run_checks(workspace, workspace.change, checks_for(options.does))
            self.report = build_report(workspace, checked)
        return self.report

    def _description(self, base: str, head: str) -> tuple[str, str]:
        listing = ("--reverse", "--no-show-signature", "--encoding=UTF-8", "-z", "--format=%s%n%b")
        log = self._clone.run("log", *listing, f"{base}..{head}", "--").decode(errors="replace")
        messages = [message.partition("\n")[::2] for message in log.split("\0")[:-1]]
        subjects = [subject for subject, _ in messages]
        if subjects[1:]:
            commits = bullets(subjects, prose, _COMMITS_BUDGET)
        else:
            commits = "\n".join(
                map(prose, messages[0][1][: _COMMITS_BUDGET // 2].strip().splitlines())
            )
        title = one_line(subjects[0])[:_MAX_TITLE] or "Untitled"
        return title, joined(commits, Page(self.report).summary())

    def _fetched(self, branch: str) -> str | None:
        if commit := self._remote.tip(branch):
            self._remote.fetch(commit)
        return commit

    def _count(self, old: str, new: str) -> int:
        """The commits of `new` that `old` lacks."""
        return int(self._clone.text("rev-list", "--count", f"{old}..{new}", "--"))
