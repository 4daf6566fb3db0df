"""Read results out of how a process ended, where no runner reported them."""

import re
from dataclasses import replace

from vibebot.runner.connection import Transcript
from vibebot.runner.worker.wire import CRASHED, EXIT, Frame, Needs, Request, Result, file_of

_PYTHON_FRAME = r'File "{copy}/([^"]+)", line (\d+)'
_PYTEST_FRAME = r"^([\w./-]+\.py):(\d+): "
_LIBRARY_FRAME = re.compile(r'^[ |]*File "[/<].*\n(?:[ |]{4,}(?!File ).*\n)*', re.MULTILINE)
_MISSING = re.compile(r"No module named '?([\w.]+)")
_ERROR_LINE = re.compile(
    r"^(?:E +| +\| )?([\w.]*(?:Error|Exception|Warning)\b.*|assert .*|.*(?:error|ERROR): .*)",
    re.MULTILINE,
)
_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_FAILED_PART = re.compile(
    r"^(?:FAILED|ERROR|FAIL:|ERROR:) ([^\s(]\S*(?: \([\w.]+\))?)", re.MULTILINE
)
_NOT_FOUND, _NO_TESTS = 127, 5


def casualties(seen: Transcript, request: Request, copy: str) -> list[Result]:
    """The tests that were under way when the process hung, crashed or left early."""
    if seen.plan is not None:
        tests = [test for test in seen.plan if test not in seen.results][:1]
    elif seen.loading:
        tests = [seen.loading]
    else:
        tests = list(dict.fromkeys(map(file_of, request.targets)))
    stopped_on_purpose = request.fail_fast and any(
        r.status == "failed" for r in seen.results.values()
    )
    if stopped_on_purpose or seen.parallel:
        return []
    return [_failure(test, seen, request, copy) for test in tests if test not in seen.results]


def exit_failure(seen: Transcript, request: Request, copy: str, explained: bool) -> list[Result]:
    """A runner can fail after its last test. A plain 1 is `explained` where a test failed."""
    status, has_begun = seen.exit.status, seen.plan is not None or seen.parallel
    is_cut = seen.exit.timed_out or seen.exit.overdue
    is_crash = status == CRASHED and has_begun
    if is_cut or status in (0, _NO_TESTS) or (explained and not is_crash):
        return []
    failure = _failure(file_of(request.targets[0]) + EXIT, seen, request, copy)
    said = _ERROR_LINE.findall(failure.output) or failure.output.strip().splitlines() or [""]
    how = "crashes" if is_crash else f"exits with {status}"
    summary = f"the test runner {how}, though no test accounts for that: {said[-1].strip()}"
    return [replace(failure, summary=summary[:300], count=0)]


def command_result(test: str, seen: Transcript, request: Request, copy: str) -> Result:
    """A custom command passes only if it also says that tests ran, as pytest and unittest do."""
    output, needs = _COLOUR.sub("", seen.exit.output), Needs(spawned=True)
    ran = sum(map(int, re.findall(r"^Ran (\d+) tests? in", output, re.MULTILINE)))
    skipped = sum(map(int, re.findall(r"^OK \(.*?skipped=(\d+)", output, re.MULTILINE)))
    count = ran - skipped + sum(map(int, re.findall(r"\b(\d+) passed\b", output)))
    no_tests = seen.exit.status == _NO_TESTS and not count
    if seen.exit.status and not no_tests:
        parts = tuple(sorted(set(_FAILED_PART.findall(output))))
        failure = replace(_failure(test, seen, request, copy), needs=needs, parts=parts)
        absent = seen.exit.status == _NOT_FOUND
        return replace(failure, missing=request.command[0], count=0) if absent else failure
    return Result(test, "passed" if count else "skipped", count=count, needs=needs)


def _failure(test: str, seen: Transcript, request: Request, copy: str) -> Result:
    output, status = _COLOUR.sub("", seen.exit.output), seen.exit.status
    pattern = f"{_PYTHON_FRAME.format(copy=re.escape(copy))}|{_PYTEST_FRAME}"
    _, dumped, stack = output.rpartition("(most recent call first)")
    found = re.findall(pattern, stack, re.MULTILINE)
    frames = [Frame(a or c, int(b or d)) for a, b, c, d in (found[::-1] if dumped else found)]
    errors = _ERROR_LINE.findall(output)
    if is_late := seen.exit.timed_out or seen.exit.overdue:
        summary = "did not finish within the time limit"
    elif errors and (request.command or seen.plan is None):
        summary = errors[-1].replace(f"{copy}/", "")[:300]
    else:
        how = f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"
        summary = f"the test process {how} before it reported a result"
    missing = _MISSING.search(summary)
    return Result(
        test,
        "failed",
        line=next((frame.line for frame in frames if frame.path == file_of(test)), 1),
        summary=summary,
        output=_LIBRARY_FRAME.sub("", output.replace(f"{copy}/", ""))[-3000:].strip(),
        frames=tuple(frames[-30:]),
        executed=seen.imports.running,
        missing=missing[1] if missing else "",
        needs=seen.imports.needs,
        hung=is_late,
    )
