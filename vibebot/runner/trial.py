"""Quick tries of many candidates. No guard is asked, so a trial is never a proof."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from vibebot.runner.failure import Failure
from vibebot.runner.reruns import as_failure
from vibebot.runner.testbed import EVERYTHING, Testbed
from vibebot.runner.worker.wire import Request
from vibebot.scan.source.codebase import Codebase
from vibebot.scan.source.snapshot import Overlay


@dataclass(frozen=True)
class Trial:
    """`executed` has the lines that any of the tests ran, if they were traced."""

    passed: bool
    failures: tuple[Failure, ...]
    executed: Mapping[str, frozenset[int]] = field(default_factory=dict)


@dataclass(frozen=True)
class Trials:
    testbed: Testbed
    codebase: Codebase
    tests: Sequence[str]

    def run(
        self,
        files: Mapping[str, bytes],
        tests: Sequence[str] | None = None,
        timeout: float | None = None,
        trace: bool = False,
    ) -> Trial:
        """Run test ids or files in order with `files` laid on top, up to the first failure."""
        request = Request(
            tuple(self.tests if tests is None else tests),
            timeout or self.testbed.tests.timeout,
            trace=EVERYTHING if trace else (),
            fail_fast=True,
        )
        codebase = Codebase(Overlay(files, self.codebase.snapshot), like=self.codebase)
        run = self.testbed.run(codebase, request, warm=True)
        results = run.results.values()
        failures = tuple(as_failure(r, run.loaded) for r in results if r.status == "failed")
        executed: dict[str, frozenset[int]] = {}
        for path, lines in (item for result in results for item in result.executed.items()):
            executed[path] = executed.get(path, frozenset()).union(lines)
        passed = any(result.status == "passed" for result in results)
        return Trial(passed and not (failures or run.problem or run.cut_short), failures, executed)
