"""Read results out of how a process ended, where no runner reported them."""

import re
from dataclasses import replace

from vibebot.runner.connection import Transcript
from vibebot.runner.worker.wire import Frame, Needs, Request, Result, file_of

_PYTHON_FRAME = r'File "{copy}/([^"]+)", line (\d+)'
_PYTEST_FRAME = r"^([\w./-]+\.py):(\d+): "
_MISSING = re.compile(r"No module named '?([\w.]+)")
_ERROR_LINE = re.compile(
    r"^(?:E +)?(\w*(?:Error|Exception)\b.*|assert .*|.*(?:error|ERROR): .*)", re.MULTILINE
)
_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_NOT_FOUND = 127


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
    if stopped_on_purpose:
        return []
    return [_failure(test, seen, request, copy) for test in tests if test not in seen.results]


def command_result(test: str, seen: Transcript, request: Request, copy: str) -> Result:
    """A custom command passes only if it also says that tests ran, as pytest and unittest do."""
    output, needs = _COLOUR.sub("", seen.exit.output), Needs(spawned=True)
    ran = sum(map(int, re.findall(r"^Ran (\d+) tests? in", output, re.MULTILINE)))
    skipped = sum(map(int, re.findall(r"^OK \(.*?skipped=(\d+)", output, re.MULTILINE)))
    count = ran - skipped + sum(map(int, re.findall(r"\b(\d+) passed\b", output)))
    no_tests = seen.exit.status == 5 and not count
    if seen.exit.status and not no_tests:
        failure = replace(_failure(test, seen, request, copy), needs=needs)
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
    if seen.exit.timed_out:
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
        output=output[-3000:].replace(f"{copy}/", ""),
        frames=tuple(frames[-30:]),
        executed=seen.imports.running,
        missing=missing[1] if missing else "",
        needs=seen.imports.needs,
        hung=seen.exit.timed_out,
    )
