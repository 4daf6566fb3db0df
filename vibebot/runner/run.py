"""What a run of tests showed, read from the events of each process that took part."""

import re
import shlex
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from posixpath import relpath

from vibebot.runner.worker.wire import (
    CRASHED,
    EXIT,
    NOT_NEEDED,
    OFFLINE,
    Call,
    Event,
    Exit,
    Needs,
    Place,
    Plan,
    Result,
    Summary,
    file_of,
)
from vibebot.scan.finding import Failure

_FRAME = re.compile(r'File "([^"/<][^"]*)", line (\d+)|^([\w./-]+\.py):(\d+): ', re.MULTILINE)
_LIBRARY_FRAME = re.compile(r'^[ |]*File "[/<].*\n(?:[ |]{4,}(?!File ).*\n)*', re.MULTILINE)
_MISSING = re.compile(r"No module named '?([\w.]+)")
_ERROR_LINE = re.compile(
    r"^(?:E +| +\| )?([\w.]*(?:Error|Exception|Warning)\b.*|assert .*|.*(?:error|ERROR): .*)",
    re.MULTILINE,
)
_FAILED_PART = re.compile(
    r"^(?:FAILED|ERROR|FAIL:|ERROR:) ([^\s(]\S*(?: \([\w.]+\))?)", re.MULTILINE
)
_NOT_FOUND, _NO_TESTS = 127, 5

FileLines = dict[str, set[int]]


@dataclass
class Run:
    """The results of one plan. `problem` says why it shows nothing; `cut_short`, that tests remain.

    It is `stalled` if a test made no progress, and `overdue` if the deadline came, when `stuck`
    was under way. `planned` are the tests that the runner collected. `left_out` has those that
    the plan's allowance had no time for, with the reason. See also `Summary`.
    """

    plan: Plan
    results: dict[str, Result] = field(default_factory=dict)
    loaded: FileLines = field(default_factory=dict)
    raised: FileLines = field(default_factory=dict)
    outside: dict[str, str] = field(default_factory=dict)
    calls: list[Call] = field(default_factory=list)
    planned: set[str] = field(default_factory=set)
    left_out: dict[str, str] = field(default_factory=dict)
    problem: str = ""
    cut_short: bool = False
    stalled: bool = False
    overdue: bool = False
    stuck: Result | None = None
    slowed: bool = False

    @property
    def failed(self) -> list[Result]:
        return [result for result in self.results.values() if result.status == "failed"]

    def of(self, test: str) -> Result | None:
        """The result of a test, a file or the exit status; None if it did not run.

        A test in a file that failed to load gets that failure. A file passes if any of its tests
        ran.
        """
        if test.endswith(EXIT):
            own = (result for result in self.failed if result.test.endswith(EXIT))
            return next(own, None if self.cut_short or self.problem else Result(test, "passed"))
        if found := self.results.get(test) or self.results.get(file_of(test)):
            return found
        inside = [result for result in self.results.values() if file_of(result.test) == test]
        ran = [replace(each, status="passed") for each in inside if each.status != "skipped"]
        return next(iter(ran or inside), None)

    def remainder(self, plan: Plan) -> Plan:
        """`plan` without the tests that are done, for a new process after a crash or a hang."""
        targets = tuple(t for t in plan.targets if not {t, file_of(t)} & self.results.keys())
        skip = (*plan.skip, *self.results, *self.left_out)
        return replace(plan, targets=targets, skip=skip, coverage=False)

    def read(self, plan: Plan, events: Iterable[Event], tell: Callable[[Result], None]) -> bool:
        """Add the events of one process, and `tell` each result as it comes.

        True if the process died, and another should run the tests that it left.
        """
        new: dict[str, Result] = {}
        collected: tuple[str, ...] | None = None
        loading = [file_of(target) for target in plan.targets]
        runner, is_parallel, summary, ended = "", False, Summary(), Exit(0, False, "")
        for event in events:
            runner, is_parallel = runner or event.runner, is_parallel or event.parallel
            loading, ended = [event.loading] if event.loading else loading, event.exit or ended
            self.calls += [event.call] if event.call else []
            if event.collected is not None:
                self.planned.update(collected := event.collected)
            if event.summary:
                self._add(summary := event.summary)
            if event.result and event.result.test not in new:
                tell(new.setdefault(event.result.test, event.result))
        collected = (f"{plan.targets[0]}::command",) if plan.command else collected
        left = [test for test in (loading if collected is None else collected) if test not in new]
        has_failed = any(result.status == "failed" for result in new.values())
        is_stopped = summary.stopped or ended.overdue or (has_failed and plan.fail_fast)
        # Under xdist nobody knows which test was under way, so the rest are run in one process.
        self.stalled, self.overdue = ended.timed_out and not is_parallel, ended.overdue
        self.cut_short = self.stalled or self.overdue or (has_failed and plan.fail_fast)
        if self.overdue and collected and left:
            self.stuck = _casualty(left[0], ended, summary)
        elif plan.command:
            new[left[0]] = _of_command(left[0], plan, ended)
        elif not (is_parallel or is_stopped or (has_failed and summary.is_orderly)):
            for test in left if collected is None else left[:1]:
                new[test] = _casualty(test, ended, summary, is_loading=collected is None)
        self.left_out |= {
            t: r.summary for t, r in new.items() if r.summary in (NOT_NEEDED, OFFLINE)
        }
        is_partial = plan.until or (plan.coverage and self.left_out)
        if plan.whole and not (is_partial or plan.command or ended.timed_out or ended.overdue):
            is_crash = ended.status == CRASHED and (collected is not None or is_parallel)
            new |= _of_exit_status(file_of(plan.targets[0]) + EXIT, ended, new, is_crash)
        ran = (each for test, each in new.items() if test not in self.left_out)
        self.results |= {each.test: _completed(each, plan, runner, ended) for each in ran}
        is_unfinished = collected is None or any(test not in new for test in left)
        return is_unfinished and not (is_stopped or self.stalled)

    def _add(self, summary: Summary) -> None:
        """Merge in a process's summary. Under xdist, each worker sends one."""
        add_lines(self.loaded, summary.loaded.items())
        add_lines(self.raised, summary.raised.items())
        self.outside = {**summary.outside, **self.outside}
        self.slowed |= summary.slowed


def add_lines(to: FileLines, lines: Iterable[tuple[str, Iterable[int]]]) -> FileLines:
    for path, numbers in lines:
        to.setdefault(path, set()).update(numbers)
    return to


def as_failure(result: Result, loaded: FileLines) -> Failure:
    return Failure(
        result.test,
        file_of(result.test),
        result.line,
        result.summary,
        result.output,
        frames=tuple((frame.path, frame.line) for frame in result.frames),
        executed={path: frozenset(lines) for path, lines in result.executed.items()},
        loaded={path: frozenset(lines) for path, lines in loaded.items()},
        hung=result.hung,
        parameters=result.parameters,
        rerun=" ".join(result.rerun),
    )


def _completed(result: Result, plan: Plan, runner: str, ended: Exit) -> Result:
    """Add the rerun command to `result`, and what only its whole process showed of its needs."""
    needs = result.needs
    if result.status == "passed" and not plan.watch:
        return result
    errors = f"{needs.errors}\n{ended.output}" if needs.spawned else needs.errors
    needs = replace(needs, errors=errors, knocked=ended.knocked, offline=ended.offline)
    return replace(result, needs=needs, rerun=_rerun(result.test, plan, runner))


def _rerun(test: str, plan: Plan, runner: str) -> tuple[str, ...]:
    """The shell command that runs `test` again, split before the argument that names the test."""
    start = f"cd {shlex.quote(plan.home)} && " if plan.home else ""
    if plan.command:
        return (start + shlex.join(plan.command),)
    file = relpath(file_of(test), plan.home or ".")
    name = test.removeprefix(file_of(test)).partition("[#")[0]
    if runner == "pytest":
        command, word = "python -m pytest", f"./{file}{name}" if file[0] == "-" else file + name
    else:
        manage = shlex.quote(relpath(plan.manage or ".", plan.home or "."))
        command = f"python {manage} test" if runner == "django" else "python -m unittest"
        word = (file.removesuffix(".py") + name).replace("/", ".").replace("::", ".").strip(".-")
    return (start + command, *(() if test.endswith(EXIT) else [shlex.quote(word)]))


def _of_command(test: str, plan: Plan, ended: Exit) -> Result:
    """The result of a custom command. To pass, it has to exit with 0 and print a count of tests."""
    output, needs = ended.output, Needs(spawned=True)
    ran = sum(map(int, re.findall(r"^Ran (\d+) tests? in", output, re.MULTILINE)))
    skipped = sum(map(int, re.findall(r"^OK \(.*?skipped=(\d+)", output, re.MULTILINE)))
    count = ran - skipped + sum(map(int, re.findall(r"\b(\d+) passed\b", output)))
    if not ended.status or (ended.status == _NO_TESTS and not count):
        result = Result(test, "passed" if count else "skipped", count=count, needs=needs)
        return replace(result, seconds=ended.silence)
    parts = tuple(sorted(set(_FAILED_PART.findall(output))))
    failure = replace(_casualty(test, ended, Summary(needs=needs), is_loading=True), parts=parts)
    is_absent = ended.status == _NOT_FOUND
    return replace(failure, missing=plan.command[0], count=0) if is_absent else failure


def _of_exit_status(
    test: str, ended: Exit, results: dict[str, Result], is_crash: bool
) -> dict[str, Result]:
    """A failure named `test` if the runner crashed, or exited non-zero with no test failed."""
    is_explained = any(result.status == "failed" for result in results.values())
    if ended.status in (0, _NO_TESTS) or (is_explained and not is_crash):
        return {}
    failure = _casualty(test, ended, Summary())
    said = _ERROR_LINE.findall(failure.output) or failure.output.splitlines() or [""]
    how = "crashes" if is_crash else f"exits with {ended.status}"
    summary = f"the test runner {how}, though no test accounts for that: {said[-1].strip()}"
    return {test: replace(failure, summary=summary[:300], count=0)}


def _casualty(test: str, ended: Exit, last: Summary, is_loading: bool = False) -> Result:
    """A failure for the test that was running when its process hung, crashed or exited."""
    _, dumped, stack = ended.output.rpartition("(most recent call first)")
    found = _FRAME.findall(stack)
    frames = [Place(a or c, int(b or d)) for a, b, c, d in (found[::-1] if dumped else found)]
    if is_late := ended.timed_out or ended.overdue:
        summary = "did not finish within the time limit"
    elif is_loading and (errors := _ERROR_LINE.findall(ended.output)):
        summary = errors[-1][:300]
    else:
        how = "was killed by signal" if ended.status < 0 else "exited with status"
        summary = f"the test process {how} {abs(ended.status)} before it reported a result"
    missing = _MISSING.search(summary)
    return Result(
        test,
        "failed",
        line=next((frame.line for frame in frames if frame.path == file_of(test)), 1),
        summary=summary,
        output=_LIBRARY_FRAME.sub("", ended.output)[-3000:].strip(),
        frames=tuple(frames[-30:]),
        executed=last.running,
        missing=missing[1] if missing else "",
        needs=last.needs,
        hung=is_late,
        seconds=ended.silence,
    )
