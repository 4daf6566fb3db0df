"""How much a review does. All that differs between the modes is a field of `Mode`."""

import math
from dataclasses import dataclass
from typing import Literal

ModeName = Literal["scan-only", "quick", "no-model", "full"]
Repairer = Literal["rules", "search", "model", "split"]


@dataclass(frozen=True)
class Mode:
    """The steps and limits of a review. One that `runs_code` imports it, and tries likely tests.

    With `whole_tests` it runs all that reach the change, and so can give a pass.
    `load_seconds` is the time for importing one side, `blame_seconds` that for finding the line
    that broke a test, and `proof_seconds` that for all the runs that prove fixes.
    One that `needs_ty` stops if ty does not work. A commit goes ahead, with a remark.
    """

    runs_code: bool = True
    whole_tests: bool = True
    repairers: tuple[Repairer, ...] = ()
    load_seconds: float = 60
    blame_seconds: float = 20
    proof_seconds: float = math.inf
    needs_ty: bool = True

    @property
    def uses_model(self) -> bool:
        return "model" in self.repairers


MODES: dict[ModeName, Mode] = {
    "scan-only": Mode(runs_code=False, whole_tests=False),
    "quick": Mode(
        whole_tests=False,
        repairers=("rules",),
        load_seconds=10,
        blame_seconds=2,
        proof_seconds=10,
        needs_ty=False,
    ),
    "no-model": Mode(repairers=("rules", "search", "split")),
    "full": Mode(repairers=("rules", "search", "model", "split")),
}
