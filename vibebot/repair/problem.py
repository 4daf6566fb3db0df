"""What the search and the model are asked to mend."""

from dataclasses import dataclass

from vibebot.gate.patch import Patch
from vibebot.scan.finding import Failure, Finding
from vibebot.scan.source.change import Change


@dataclass(frozen=True)
class Problem:
    """One thing to mend: a scan error, or the guilty line behind failing tests.

    Lines are those of `change`, which is the gate's with the `pending` patches on top. Those
    clear a scan error but leave tests failing, so a fix is submitted together with them.
    `rivals` are the search's edits that pass the tests but disagree, for the model to settle.
    """

    finding: Finding
    failures: tuple[Failure, ...]
    suspects: tuple[tuple[str, int], ...]
    change: Change
    pending: tuple[Patch, ...] = ()
    rivals: tuple[Patch, ...] = ()
