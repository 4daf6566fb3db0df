"""What the search and the model are asked to mend."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from vibebot.gate.patch import Patch
from vibebot.scan.finding import Failure, Finding
from vibebot.scan.source.change import Change


@dataclass(frozen=True)
class Defect:
    """One thing to mend: a scan error, or the guilty line behind failing tests.

    Lines are those of `change`, which is the gate's with the `pending` patches on top. Those
    clear a scan error but leave tests failing, so a fix is submitted together with them.
    `rivals` are the search's edits that pass the tests but disagree, for the model to settle.
    `undone` has the files without the smallest part of the diff that makes the tests fail.
    """

    finding: Finding
    failures: tuple[Failure, ...]
    suspects: tuple[tuple[str, int], ...]
    change: Change
    pending: tuple[Patch, ...] = ()
    rivals: tuple[Patch, ...] = ()
    undone: Mapping[str, bytes] = field(default_factory=dict)

    def edit(self, files: Mapping[str, bytes]) -> Change:
        """What `files` change in the code that is to be mended."""
        return Change.of(self.change.head, files)
