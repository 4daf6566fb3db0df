"""The declaration of a rule: its name, how it is detected, and how it is fixed."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Literal

from vibebot.scan.finding import Finding, Severity

if TYPE_CHECKING:
    from vibebot.scan.context import Scan
    from vibebot.scan.fixes.fix import Fix
    from vibebot.scan.index.module import Module
    from vibebot.scan.index.renames import DiffMap
    from vibebot.scan.settings import ScanSettings
    from vibebot.scan.source.change import Change
    from vibebot.scan.source.codebase import Codebase
    from vibebot.scan.source.text import Source

Fixer = Callable[["DiffMap", Finding], list["Fix"]]


@dataclass(frozen=True)
class Rule:
    """A `Rule` at the top level of any file under `scan/rules/` is registered by being there.

    One with no detector of its own gets its findings from `scan/table.py`, or from running code.
    """

    name: str
    severity: Severity = "error"
    # Flake8's codes for the same fault. In a `noqa` they work as the name does.
    noqa: tuple[str, ...] = ()

    # These two detectors see one version of the project. The scan runs them on the changed files
    # and on those that the diff can affect, and keeps what is new.
    in_module: Callable[["Codebase", str, "Module"], Iterable[Finding]] | None = None
    in_manifest: Callable[["Codebase", str, "Source"], Iterable[Finding]] | None = None
    # This one sees both versions and the changed `.py` files. All that it yields is reported.
    in_change: Callable[["Change", Sequence[str], "ScanSettings"], Iterable[Finding]] | None = None
    # So does this one, which may also ask ty.
    in_scan: Callable[["Scan"], Iterable[Finding]] | None = None
    # The exceptions that the fault raises. Code that expects one of them is left alone.
    raises: tuple[str, ...] = ()

    # Every plausible answer to a finding: one is tried, and several become a hint.
    fix: Fixer | None = None
    # What to try after `fix`: an edit to the function at fault, a split of its module, or nothing.
    repair: Literal["edit", "split", "none"] = "edit"
    # A layout rule's next move, with `{path}` and `{name}` for those of the finding.
    advice: str = ""
    # Among rules that fix or advise, the lowest goes first.
    rank: int = 100

    def at(self, path: str, line: int, column: int, message: str = "", name: str = "") -> Finding:
        return Finding(self.name, self.severity, path, line, column, message, name)


def fixer(name: str) -> Fixer:
    """The `module.function` under `scan/fixes/`, which is imported only once it is needed."""
    module, _, function = name.partition(".")

    def fix(diff: "DiffMap", found: Finding) -> list["Fix"]:
        return list(getattr(import_module(f"vibebot.scan.fixes.{module}"), function)(diff, found))

    return fix
