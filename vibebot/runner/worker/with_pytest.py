"""Run the tests with the project's pytest, its settings and its plugins.

No path is passed, since that would override `testpaths`, `--ignore` and `collect_ignore`.
Everything that was not asked for is left out during collection instead.
"""

# vibebot: noqa: untested-module (it runs, and is tested, in a child process)

import sys
from collections import Counter
from collections.abc import Generator
from pathlib import PurePosixPath
from typing import Any

import pytest

from .describing import describe
from .recorder import Recorder
from .wire import EXPECTED_FAILURE, Request, Result

Wrapper = Generator[None, Any, None]

# Options that would hide a test, wait for a terminal, take the run out of this process, or
# spend time on a report that nobody reads.
_OVERRIDDEN = {
    "lf": False,
    "stepwise": False,
    "usepdb": False,
    "looponfail": False,
    "testmon": False,
    "forked": False,
    "numprocesses": 0,
    "dist": "no",
    "tx": [],
    "cov_source": [],
    "tbstyle": "no",
    "no_summary": True,
}


def run(request: Request, recorder: Recorder) -> None:
    stop = (
        ["--maxfail=1"] if request.fail_fast else ["--maxfail=0", "--continue-on-collection-errors"]
    )
    sys.argv = ["pytest"]
    pytest.main([*request.options, "-q", *stop], plugins=[_Plugin(recorder)])


class _Plugin:
    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._wanted = {*recorder.files}
        self._wanted.update(
            str(up) for file in recorder.files for up in PurePosixPath(file).parents
        )
        self._reports: list[tuple[Any, Any]] = []
        self._positions: dict[Any, int] = {}
        self._cases: Counter[str] = Counter()

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self, early_config: Any) -> Wrapper:
        _override(early_config.known_args_namespace)
        outcome = yield
        if outcome.excinfo:
            self._recorder.abort(_unwrapped(outcome.excinfo[1]))

    @pytest.hookimpl(hookwrapper=True)
    def pytest_cmdline_main(self, config: Any) -> Wrapper:
        _override(config.option)
        yield

    # The first answer counts, and a project's own hook may answer False for every file.
    @pytest.hookimpl(tryfirst=True)
    def pytest_ignore_collect(self, collection_path: Any) -> "bool | None":
        wanted = self._recorder.relative(collection_path) in self._wanted
        return None if wanted or collection_path.name == "__init__.py" else True

    def pytest_collectstart(self, collector: Any) -> None:
        file = self._recorder.relative(collector.path)
        if file in self._recorder.files and isinstance(collector, pytest.File):
            self._recorder.loading(file, f"-pytest-{pytest.__version__}")

    def pytest_exception_interact(self, node: Any, call: Any) -> None:
        if call.when == "collect":
            for file in self._files_in(node):
                self._recorder.fail(file, 1, _unwrapped(call.excinfo.value))

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self, collector: Any) -> Wrapper:
        outcome = yield
        if not outcome.excinfo and outcome.get_result().skipped:
            for file in self._files_in(collector):
                self._recorder.finish(file, "skipped", _why_skipped(outcome.get_result()))

    def pytest_itemcollected(self, item: Any) -> None:
        function = item.nodeid.partition("[")[0]
        self._positions[item] = self._cases[function]
        self._cases[function] += 1

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        items[:] = [item for _, item in self._recorder.choose([(self._id(i), i) for i in items])]

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtestloop(self, session: Any) -> Wrapper:
        self._recorder.plan([self._id(item) for item in session.items])
        yield

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, call: Any) -> Wrapper:
        outcome = yield
        self._reports.append((outcome.get_result(), call.excinfo))

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: Any) -> Wrapper:
        test, line = self._id(item), (item.location[1] or 0) + 1
        self._reports = []
        self._recorder.start(test)
        outcome = yield
        failed = [(report, info) for report, info in self._reports if report.failed]
        if outcome.excinfo:
            self._recorder.fail(test, line, outcome.excinfo[1])
        elif failed:
            self._fail(test, line, _parameters(item), *failed[0])
        else:
            self._finish(test, [report for report, _ in self._reports])

    def pytest_internalerror(self, excinfo: Any) -> None:
        self._recorder.abort(excinfo.value)

    def _finish(self, test: str, reports: list[Any]) -> None:
        called = [report for report in reports if report.when == "call"]
        if called and called[-1].passed:
            self._recorder.finish(test, "passed", printed=called[-1].capstderr)
        else:
            reasons = (_why_skipped(report) for report in reports if report.skipped)
            self._recorder.finish(test, "skipped", next(reasons, ""))

    def _fail(self, test: str, line: int, parameters: str, report: Any, info: Any) -> None:
        # These errors keep their message in the report and not in the exception.
        if info is None or info.typename in (
            "FixtureLookupError",
            "DocTestFailure",
            "MultipleDoctestFailures",
        ):
            text = report.longreprtext[-3000:]
            marked = [row[1:].strip() for row in text.splitlines() if row.startswith("E ")]
            summary = marked[0] if marked else " ".join(text.split())[-300:]
            self._recorder.report(Result(test, "failed", line, summary, text))
        else:
            self._recorder.fail(test, line, info.value, report.capstderr, parameters)

    def _id(self, item: Any) -> str:
        test = f"{self._recorder.relative(item.path)}::{item.nodeid.partition('::')[2]}"
        return self._recorder.name(test, self._positions.get(item, 0))

    def _files_in(self, node: Any) -> list[str]:
        place = PurePosixPath(self._recorder.relative(node.path))
        files = map(PurePosixPath, self._recorder.files)
        return [str(file) for file in files if place in (file, *file.parents)]


def _parameters(item: Any) -> str:
    """As assignments, one to a line."""
    given = item.callspec.params if hasattr(item, "callspec") else {}
    return "".join(f"{name} = {describe(value)[:200]}\n" for name, value in given.items())


def _why_skipped(report: Any) -> str:
    if hasattr(report, "wasxfail"):
        return EXPECTED_FAILURE
    said = report.longrepr[-1] if isinstance(report.longrepr, tuple) else ""
    return str(said).removeprefix("Skipped: ")


def _override(options: Any) -> None:
    for name, value in _OVERRIDDEN.items():
        if hasattr(options, name):
            setattr(options, name, value)


def _unwrapped(error: BaseException) -> BaseException:
    """pytest wraps the errors of imports, which hides their frames."""
    wrapped = type(error).__name__ in ("CollectError", "ConftestImportFailure")
    return (error.__cause__ or error) if wrapped else error
