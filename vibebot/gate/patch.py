"""A proposed patch, and what the gate makes of it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from vibebot.scan.finding import Failure

Level = Literal["fail-to-pass", "tests-pass", "scan"]


@dataclass(frozen=True)
class Patch:
    """`files` holds each touched file's whole new content, and `fixes` the ids of findings.

    `kind` selects the guards: only a rename or a new test may touch the tests, for one.
    `renamed` lists the old names that must be gone. `note` is shown with the suggestion.
    `examples` counts the distinct calls that the tests make to the patched code, if that is known.
    """

    title: str
    source: Literal["rule", "search", "model"]
    kind: Literal["bugfix", "rename", "split", "tests", "feature"]
    files: Mapping[str, bytes]
    fixes: tuple[str, ...] = ()
    renamed: tuple[str, ...] = ()
    note: str = ""
    examples: int = 0


@dataclass(frozen=True)
class Proof:
    """`stack` counts the suggestions, from the first on, in the tree that was tested."""

    level: Level
    tests_run: int
    summary: str
    stack: int


@dataclass(frozen=True)
class Verdict:
    """Either a `proof`, or a `reason` for the refusal in words that a model can act on.

    A patch `is_hint` if it passes the tests, but may do so by taking something away. The `reason`
    then follows "it passes, but".
    """

    proof: Proof | None
    reason: str = ""
    failures: tuple[Failure, ...] = ()
    is_hint: bool = False


@dataclass(frozen=True)
class Proven:
    patch: Patch
    proof: Proof


class Refused(Exception):
    """Carries a refusal out of the gate's stages, which turn it into a `Verdict`."""

    def __init__(self, reason: str, failures: tuple[Failure, ...] = ()) -> None:
        super().__init__(reason)
        self.failures = failures
