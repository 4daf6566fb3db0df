"""The declaration of a rule: its name, how it is detected, and how it is fixed."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from vibebot.scan.checker.diagnostic import Diagnostic, Kind
from vibebot.scan.finding import Finding, Severity
from vibebot.scan.fixes.fix import Fix
from vibebot.scan.index.module import Module
from vibebot.scan.index.renames import DiffMap
from vibebot.scan.settings import ScanSettings
from vibebot.scan.source.change import Change
from vibebot.scan.source.codebase import Codebase
from vibebot.scan.source.text import Source
from vibebot.scan.suspect import Suspect

Judge = Callable[[Codebase, Module, Diagnostic], Suspect | None]


@dataclass(frozen=True)
class Rule:
    """A `Rule` at the top level of any file under `scan/rules/` is registered by being there."""

    name: str
    severity: Severity = "error"
    # Flake8's codes for the same fault. In a `noqa` they work as the name does.
    noqa: tuple[str, ...] = ()

    # These three detectors see one version of the project. The scan runs them on the changed
    # files and on those that the diff can affect, and keeps the suspects that are new.
    from_checker: Mapping[Kind, Judge] = field(default_factory=dict)
    in_module: Callable[[Codebase, str, Module], Iterable[Suspect]] | None = None
    in_manifest: Callable[[Codebase, str, Source], Iterable[Suspect]] | None = None
    # This one sees both versions and the changed `.py` files. All that it yields is reported.
    in_change: Callable[[Change, Sequence[str], ScanSettings], Iterable[Finding]] | None = None
    # Whether it rests on an inferred type, which an edit elsewhere can change with no harm done.
    inferred: bool = False

    # Every plausible answer to a finding: one is tried, and several become a hint.
    fix: Callable[[DiffMap, Finding], list[Fix]] | None = None
    # What to try after `fix`: an edit to the function at fault, a split of its module, or nothing.
    repair: Literal["edit", "split", "none"] = "edit"
    # A layout rule's next move, with `{path}` and `{name}` for those of the finding.
    advice: str = ""
    # Among rules that fix or advise, the lowest goes first.
    rank: int = 100

    def at(self, path: str, line: int, column: int, message: str = "", name: str = "") -> Finding:
        return Finding(self.name, self.severity, path, line, column, message, name)
