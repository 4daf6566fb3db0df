"""What a scan reports."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from vibebot.scan.question import Question
from vibebot.scan.source.text import Source

Severity = Literal["error", "warning", "note"]
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "note")
# "likely" is a warning. So is "inferred", which holds if the types are right, where the project has
# earned that trust. "doubtful" is shown only if the diff or running code proves it.
Certainty = Literal["certain", "likely", "inferred", "doubtful"]
# A file and a name in it: `f`, `Class`, `Class.member`, or "" for the module itself.
Subject = tuple[str, str]
# The detail of a finding that a new line may hold on purpose, as a table of old names does.
MAY_BE_MEANT = "may be meant"


@dataclass(frozen=True)
class Cause:
    """The line of the diff behind a finding that shows elsewhere.

    `line` is in the new file, or in the old one if `removed`: the diff only deleted there.
    """

    path: str
    line: int
    message: str
    removed: bool = False


@dataclass(frozen=True)
class Failure:
    """A test that fails because of the change.

    `test` is the runner's id, `summary` one line with the expected and actual values where there
    are any, and `frames` the traceback's (path, line) inside the project, outermost first.
    `executed` holds the project's lines that the test ran, and `loaded` those that ran before it,
    on import. Where a test file cannot be imported, `test` is its path. `parameters` are those
    of a parametrised test, as assignments. `rerun` is the command that shows it again.
    """

    test: str
    path: str
    line: int
    summary: str
    output: str = ""
    frames: tuple[tuple[str, int], ...] = ()
    executed: Mapping[str, frozenset[int]] = field(default_factory=dict)
    loaded: Mapping[str, frozenset[int]] = field(default_factory=dict)
    hung: bool = False
    parameters: str = ""
    rerun: str = ""

    @property
    def failing_line(self) -> int:
        """The traceback's innermost line in the test's own file, or else the test's `line`."""
        lines = [line for path, line in self.frames if path == self.path]
        return lines[-1] if lines else self.line


@dataclass(frozen=True)
class FailedTests:
    """Tests that fail for one reason. `suspects` are (path, line) pairs, the likeliest first."""

    failures: tuple[Failure, ...]
    suspects: tuple[tuple[str, int], ...] = ()


@dataclass(frozen=True)
class Finding:
    """`name` is the identifier, dotted module or test at fault; `column` points at it.

    `owner` is the class or module that lacks an attribute.
    `remedy` is a command that mends the fault, so that no patch is tried.
    `question` is what a running Python could say about it, and `near` has the names of a library
    that may have been meant. `subjects` would have to exist, or to fit, for the code to work.
    `details` are further names for a fixer, such as the methods that a class lacks. One that
    `always_raises` is refuted by a run in which its line does not.
    """

    rule: str
    severity: Severity
    path: str
    line: int
    column: int
    message: str
    name: str = ""
    cause: Cause | None = None
    id: str = ""
    owner: Subject | None = None
    question: Question | None = None
    near: tuple[str, ...] = ()
    remedy: str = ""
    evidence: FailedTests | None = field(default=None, compare=False)
    certainty: Certainty = "certain"
    subjects: tuple[Subject, ...] = ()
    details: tuple[str, ...] = ()
    always_raises: bool = False

    @property
    def key(self) -> tuple[object, ...]:
        """Equal for the same break, wherever its code has moved."""
        return self.rule, self.name.rpartition(".")[2]

    def rated(self, certainty: Certainty) -> "Finding":
        return replace(self, certainty=certainty)

    def unproven(self, certainty: Certainty) -> "Finding":
        """The finding at a lower `certainty`, until a "no" to its question makes it an error."""
        question = self.question and self.question._replace(proves="crash")
        return replace(self, certainty=certainty, question=question)


@dataclass(frozen=True)
class Skipped:
    """Something that could not be checked. `path` is "." if that concerns the whole change."""

    path: str
    reason: str

    def __str__(self) -> str:
        return self.reason if self.path == "." else f"{self.path}: {self.reason}"


@dataclass(frozen=True)
class ScanResult:
    """`doubts` become findings only if the answer to their question proves them.

    `failure` is why ty gave no answer at all, if it gave none.
    """

    findings: tuple[Finding, ...]
    skipped: tuple[Skipped, ...]
    doubts: tuple[Finding, ...] = ()
    failure: str = ""


def with_ids(findings: Iterable[Finding], source: Callable[[str], Source | None]) -> list[Finding]:
    """Give each finding an id that depends on neither its line number nor its wording."""
    seen: Counter[tuple[str, ...]] = Counter()
    named = []
    for found in sorted(findings, key=lambda f: (f.path, f.line, f.column, f.rule, f.name)):
        file = source(found.path)
        key = (
            found.rule,
            found.path,
            found.name,
            next(file.enclosing(found.line), "") if file else "",
        )
        seen[key] += 1
        digest = hashlib.sha256(ascii((*key, seen[key])).encode())
        named.append(replace(found, id=digest.hexdigest()[:12]))
    return named
