"""Quick questions to the gate's warm test process: would these tests pass with these files?"""

import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from functools import cached_property
from typing import Self

from vibebot.gate.gate import Gate
from vibebot.gate.patch import Patch
from vibebot.runner.failure import Failure
from vibebot.runner.trial import Trials

_LEAST_SECONDS = 1.0
_SECONDS_AFTER_A_HANG = 3.0
_SLOWDOWN = 5


class Probe:
    """Answers are for the gate's tree with the `pending` patches on top. None is a proof."""

    def __init__(self, gate: Gate, failures: Sequence[Failure], pending: Sequence[Patch]) -> None:
        self._gate = gate
        self._failures = failures
        self._pending = files_of(pending)
        self._cleanup = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def mends(self, files: Mapping[str, bytes], failure: Failure) -> bool:
        """Many edits make a loop endless, so the wait is a few times the test's own length."""
        return self._trial.run({**self._pending, **files}, [failure.test], self._patience).passed

    def passes(self, files: Mapping[str, bytes], tests: Sequence[str]) -> bool:
        patience = self._patience * (1 + len(tests) / 10)
        return not tests or self._trial.run({**self._pending, **files}, tests, patience).passed

    @cached_property
    def _trial(self) -> Trials:
        tests = [failure.test for failure in self._failures]
        return self._cleanup.enter_context(self._gate.trial(tests))

    @cached_property
    def _patience(self) -> float:
        trial, first = self._trial, self._failures[0]
        if first.hung:
            return _SECONDS_AFTER_A_HANG
        start = time.monotonic()
        trial.run(self._pending, [first.test])
        return max(_LEAST_SECONDS, _SLOWDOWN * (time.monotonic() - start))


def files_of(patches: Sequence[Patch]) -> dict[str, bytes]:
    return {path: data for patch in patches for path, data in patch.files.items()}
