"""The report. Its field names, and those of `Cause` and `Skipped`, are the public JSON format."""

from dataclasses import dataclass, field
from typing import Literal

from vibebot.report.plain import count
from vibebot.scan.finding import Cause, Severity, Skipped

SCHEMA = 1

# Its notes come and go with the time that there was, so a pull request does not follow them.
UNCHECKED_RULE = "unchecked-lines"


@dataclass(frozen=True)
class ReportedFinding:
    """The public part of a `Finding`. `suggestion` is the id of its fix, `excerpt` its line's text.

    `tests` are the tests that it breaks. For the first of them, `detail` has the traceback and
    the runner's explanation, and `rerun` the command that runs it again.
    """

    id: str
    rule: str
    severity: Severity
    path: str
    line: int
    column: int
    message: str
    suggestion: str | None = None
    excerpt: str = ""
    cause: Cause | None = None
    tests: tuple[str, ...] = ()
    detail: str = ""
    rerun: str = ""


@dataclass(frozen=True)
class ReportedProof:
    """`tree` is the git tree that was tested; `includes` names the suggestions in it."""

    level: Literal["fail-to-pass", "tests-pass", "scan"]
    tests_run: int
    summary: str = ""
    tree: str = ""
    includes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Suggestion:
    """`patch` applies on top of the suggestions before it. A dry run has no `commit`."""

    id: str
    title: str
    source: Literal["rule", "search", "model"]
    commit: str | None
    patch: str
    proof: ReportedProof
    note: str = ""


@dataclass(frozen=True)
class Tests:
    """The scoped tests on the diff itself. `selected` says why each file was picked.

    `unchecked` says, for each test or test file that gave no verdict, why not. `gaps` names the
    reasons that nobody has accepted. At a commit, `run` of the `planned` tests ran. Tests ran
    `executed_lines` of the `changed_lines` in functions. `spared` is always 0.
    """

    status: Literal["passed", "failed", "none", "skipped", "inconclusive"]
    run: int
    reason: str = ""
    isolation: str = ""
    flaky: tuple[str, ...] = ()
    selected: dict[str, str] = field(default_factory=dict)
    unchecked: dict[str, str] = field(default_factory=dict)
    spared: int = 0
    changed_lines: int = 0
    executed_lines: int = 0
    gaps: tuple[str, ...] = ()
    planned: int = 0
    broken: tuple[str, ...] = ()

    @property
    def share(self) -> str:
        """How many changed lines the tests executed, in words. Empty if no function changed."""
        if not self.changed_lines:
            return ""
        lines = f"{self.executed_lines} of {count(self.changed_lines, 'changed line')}"
        return f"executed {lines} ({100 * self.executed_lines // self.changed_lines}%)"


@dataclass(frozen=True)
class Report:
    """`base` and `head` are commits, where the two sides are. `branch` holds pushed suggestions.

    `notices` say why a repair stopped or was withheld, `next_move` is the one piece of layout
    advice, and `answer` is the reply to a typed question. `task` is how a typed task ended.

    Where the base had moved on, what was checked is `head` `merged_with` that commit, unless there
    was a `conflict` in that file. Lines and patches are always those of `head`.
    """

    schema: int
    findings: tuple[ReportedFinding, ...]
    suggestions: tuple[Suggestion, ...]
    tests: Tests
    skipped: tuple[Skipped, ...]
    model_calls: int
    base: str | None = None
    head: str | None = None
    files_changed: int = 0
    branch: str | None = None
    notices: tuple[str, ...] = ()
    next_move: str = ""
    answer: str = ""
    task: Literal["done", "unconfirmed", "not-done"] | None = None
    merged_with: str | None = None
    conflict: str = ""
    scope: tuple[str, ...] = ()

    @property
    def landing(self) -> str:
        """A sentence on how a base that had moved on was handled. Empty if it had not moved."""
        if self.conflict:
            return f"Reviewed without the base's newer commits, which conflict in {self.conflict}."
        moved = (
            f"The base has moved on, so this was reviewed as merged with {self.merged_with!s:.7}."
        )
        return moved if self.merged_with else ""

    @property
    def is_inconclusive(self) -> bool:
        """Whether something that was asked for could not be checked."""
        return self.tests.status == "inconclusive" or bool(self.skipped)
