"""What a run of tests showed, put together from each process that took part."""

from dataclasses import dataclass, field, replace

from vibebot.runner.commands import rerun_command
from vibebot.runner.connection import Transcript
from vibebot.runner.worker.wire import EXIT, Call, Request, Result, file_of


@dataclass
class Run:
    """`problem` says why nothing can be concluded. `cut_short` means that tests were left.

    It is `stalled` if a test made no progress, and `overdue` if the deadline came; the test that
    was then under way is `stuck`, and had been for `silence` seconds. It is `slowed` if a test
    could notice the tracer.
    """

    results: dict[str, Result] = field(default_factory=dict)
    loaded: dict[str, set[int]] = field(default_factory=dict)
    raised: dict[str, set[int]] = field(default_factory=dict)
    calls: list[Call] = field(default_factory=list)
    planned: int = 0
    problem: str = ""
    cut_short: bool = False
    stalled: bool = False
    overdue: bool = False
    stuck: Result | None = None
    silence: float = 0
    slowed: bool = False

    def of(self, test: str) -> Result | None:
        """A test shares the fate of a file that could not be loaded. A run has one exit status."""
        if test.endswith(EXIT):
            return next((r for r in self.results.values() if r.test.endswith(EXIT)), None)
        return self.results.get(test) or self.results.get(file_of(test))

    def fate(self, test: str) -> Result | None:
        """As `of`, but a file has passed if it was loaded and one of its tests ran."""
        inside = [result for result in self.results.values() if file_of(result.test) == test]
        ran = [replace(each, status="passed") for each in inside if each.status != "skipped"]
        return self.of(test) or next(iter(ran or inside), None)

    def absorb(self, seen: Transcript, results: list[Result], request: Request) -> None:
        self.results |= {result.test: completed(result, seen, request) for result in results}
        self.calls += seen.calls
        for kept, new in ((self.loaded, seen.imports.loaded), (self.raised, seen.imports.raised)):
            for path, lines in new.items():
                kept.setdefault(path, set()).update(lines)
        failed = any(result.status == "failed" for result in results)
        # Under xdist nobody knows which test hangs, so the rest are run in one process.
        self.stalled = seen.exit.timed_out and not seen.parallel
        self.overdue, self.silence = seen.exit.overdue, seen.exit.silence
        self.cut_short = self.stalled or self.overdue or (failed and request.fail_fast)
        self.slowed |= seen.imports.slowed


def completed(result: Result, seen: Transcript, request: Request) -> Result:
    """What a test's child programs met shows only in the output and the counts of the whole run."""
    needs = result.needs
    errors = f"{needs.errors}\n{seen.exit.output}" if needs.spawned else needs.errors
    needs = replace(needs, errors=errors, knocked=seen.exit.knocked, offline=seen.exit.offline)
    rerun = rerun_command(seen.runner, request, result.test) if result.status == "failed" else ()
    return replace(result, needs=needs, rerun=rerun)
