"""A check looks at a change, and adds to what the checks before it have found."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from itertools import filterfalse
from typing import TYPE_CHECKING

from vibebot.checks.confirmation import ask_project, ask_standard_library
from vibebot.errors import CannotRun
from vibebot.scan.finding import Finding, Skipped
from vibebot.scan.rules.libraries import unread_libraries
from vibebot.scan.run import scan
from vibebot.scan.source.change import Change
from vibebot.scan.source.codebase import Codebase
from vibebot.workspace import Workspace

if TYPE_CHECKING:
    from vibebot.runner.tally import Outcome
    from vibebot.runner.verdict import Examination


@dataclass(frozen=True)
class Checked:
    """What is known of `change` so far, whatever the scope. `tests` is None until they have run."""

    change: Change
    findings: tuple[Finding, ...] = ()
    skipped: tuple[Skipped, ...] = ()
    tests: "Outcome | None" = None
    notices: tuple[str, ...] = ()
    doubts: tuple[Finding, ...] = ()
    unread: tuple[Skipped, ...] = ()  # libraries
    started: "Examination | None" = None  # the tests, while they run


Check = Callable[[Workspace, Checked], Checked]


def run_checks(workspace: Workspace, change: Change, checks: Iterable[Check]) -> Checked:
    checked = Checked(change)
    for check in checks:
        checked = check(workspace, checked)
    return checked


def first_column(codebase: Codebase, path: str, line: int) -> int:
    """The column at which the code on a line starts."""
    text = source.line(line) if (source := codebase.source(path)) else ""
    return len(text) - len(text.lstrip()) + 1


def run_scan(workspace: Workspace, checked: Checked) -> Checked:
    workspace.progress("Scanning")
    result = scan(checked.change, workspace.settings, workspace.checker)
    if result.failure and workspace.options.does.needs_ty and checked.change is workspace.change:
        raise CannotRun(f"{result.failure}, so nothing was scanned; reinstall vibebot")
    paths = filter(workspace.in_scope, checked.change.changed)
    unread = unread_libraries(checked.change.head, filterfalse(workspace.settings.excluded, paths))
    return replace(
        checked,
        findings=result.findings,
        skipped=result.skipped,
        doubts=result.doubts,
        notices=(*checked.notices, *workspace.settings.unknown_rules),
        unread=(Skipped(".", unread),) if unread else (),
    )


# The checks that run nothing of the project's.
STATIC: tuple[Check, ...] = (run_scan, ask_standard_library)
# The checks that need no test. The gate repeats them on every patch.
SCANS: tuple[Check, ...] = (*STATIC, ask_project)
