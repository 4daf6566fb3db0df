"""Run the tests with the project's pytest, its settings and its plugins.

No path is passed, since that would override `testpaths`, `--ignore` and `collect_ignore`.
A whole run collects everything. Any other leaves out, as it collects, what was not asked for.
"""

# vibebot: noqa: untested-module (it runs, and is tested, in a child process)

import sys
from collections import Counter
from collections.abc import Generator
from importlib.util import find_spec
from pathlib import PurePosixPath
from typing import Any

import pytest

from . import databases
from .describing import describe
from .recorder import Recorder
from .wire import EXPECTED_FAILURE, Plan, Result

Wrapper = Generator[None, Any, None]

# Options that would hide a test, wait for a terminal, take a test out of our sight, use a
# database that the user keeps, or spend time on a report that nobody reads.
_OVERRIDDEN = {
    "lf": False,
    "stepwise": False,
    "usepdb": False,
    "looponfail": False,
    "testmon": False,
    "forked": False,
    "reuse_db": False,
    "tbstyle": "no",
}
_SERIAL = {"numprocesses": 0, "dist": "no", "tx": []}
_NO_COVERAGE: dict[str, object] = {"cov_source": []}
# Plugins that shuffle have to give both sides the same order.
_SEEDS = ("randomly_seed", "random_order_seed")


def run(plan: Plan, recorder: Recorder) -> int:
    stop = ["--maxfail=1"] if plan.fail_fast else ["--maxfail=0", "--continue-on-collection-errors"]
    sys.argv, options, plugin = ["pytest"], [*plan.options, *stop], Plugin(plan, recorder)
    if not (plan.parallel and find_spec("xdist")):
        return int(pytest.main(options, plugins=[plugin]))
    from .with_xdist import Forwarder

    relay = Forwarder(plan, recorder)
    try:
        return int(pytest.main([*options, *relay.options], plugins=[plugin, relay]))
    finally:
        relay.forward()


class Plugin:
    def __init__(self, plan: Plan, recorder: Recorder) -> None:
        self._plan, self._recorder = plan, recorder
        self._wanted = {*recorder.files}
        self._wanted.update(
            str(up) for file in recorder.files for up in PurePosixPath(file).parents
        )
        self._unwanted = set(plan.skip)
        self._reports: list[Any] = []
        self._raised: list[tuple[Any, Any]] = []
        self._ids: dict[Any, str] = {}
        self._cases: Counter[str] = Counter()

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self, early_config: Any) -> Wrapper:
        self._override(early_config.known_args_namespace)
        outcome = yield
        if outcome.excinfo:
            self._recorder.abort(_unwrapped(outcome.excinfo[1]))

    @pytest.hookimpl(hookwrapper=True)
    def pytest_cmdline_main(self, config: Any) -> Wrapper:
        self._override(config.option)
        yield

    # The first answer counts, and a project's own hook may answer False for every file.
    @pytest.hookimpl(tryfirst=True)
    def pytest_ignore_collect(self, collection_path: Any) -> "bool | None":
        path = self._recorder.relative(collection_path)
        if self._plan.whole:
            return path in self._unwanted or None
        return None if path in self._wanted or collection_path.name == "__init__.py" else True

    def pytest_collectstart(self, collector: Any) -> None:
        if isinstance(collector, pytest.File) and (files := self._files_in(collector)):
            self._recorder.loading(files[0], f"-pytest-{pytest.__version__}")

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
        self._id(item)

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        self._recorder.loaded()
        chosen = self._recorder.choose([(self._id(item), item) for item in items])
        items[:] = [item for _, item in chosen]

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtestloop(self, session: Any) -> Wrapper:
        if session.config.pluginmanager.has_plugin("dsession"):
            self._recorder.hand_over()
        else:
            databases.take_over(self._recorder.setup.templates, self._plan.database)
            self._recorder.begin([self._id(item) for item in session.items])
            if self._recorder.tracer.is_slow and not self._plan.trace:
                session.config.pluginmanager.register(_Sparing(self._recorder))
        yield

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, call: Any) -> Wrapper:
        outcome = yield
        if call.excinfo:
            self._raised.append((outcome.get_result(), call.excinfo))

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: Any) -> None:
        if reason := self._recorder.allowance.reason_to_leave(self._id(item)):
            pytest.skip(reason)

    def pytest_runtest_logreport(self, report: Any) -> None:
        """Keep the reports that count. A plugin that retries logs no failed attempt."""
        self._reports.append(report)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: Any) -> Wrapper:
        test, line = self._id(item), (item.location[1] or 0) + 1
        self._reports, self._raised = [], []
        self._recorder.start(test)
        outcome = yield
        failed = next((report for report in self._reports if report.failed), None)
        if outcome.excinfo:
            self._recorder.fail(test, line, outcome.excinfo[1])
        elif failed:
            self._fail(test, line, _parameters(item), failed, self._error_of(failed))
        else:
            self._finish(test)
        self._raised = []  # Their frames keep objects alive, whose end the runner may object to.
        if self._recorder.should_stop:
            item.session.shouldstop = "enough tests have run"

    def pytest_internalerror(self, excinfo: Any) -> None:
        self._recorder.abort(excinfo.value)

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self) -> None:
        if self._recorder.worker:
            self._recorder.close()

    def _override(self, options: Any) -> None:
        values = {**_OVERRIDDEN, **({} if self._plan.coverage else _NO_COVERAGE)}
        values.update({} if self._plan.parallel else _SERIAL)
        values.update({n: 1 for n in _SEEDS if str(getattr(options, n, "")).startswith("default")})
        for name in values.keys() & vars(options).keys():
            setattr(options, name, values[name])

    def _error_of(self, report: Any) -> Any:
        """The exception behind a failed `report`. A subtest's report is a copy of the first."""
        own = (info for made, info in self._raised if made is report)
        alike = (info for made, info in self._raised if made.failed and made.when == report.when)
        return next(own, None) or next(alike, None)

    def _finish(self, test: str) -> None:
        called = [report for report in self._reports if report.when == "call"]
        if called and called[-1].passed:
            self._recorder.finish(test, "passed", printed=called[-1].capstderr)
        else:
            skipped = next((report for report in self._reports if report.skipped), None)
            self._recorder.finish(test, "skipped", _why_skipped(skipped))

    def _fail(self, test: str, line: int, parameters: str, report: Any, info: Any) -> None:
        # These errors keep their message in the report and not in the exception.
        if info is None or info.typename in (
            "FixtureLookupError",
            "DocTestFailure",
            "MultipleDoctestFailures",
        ):
            text = report.longreprtext.replace(f"{self._recorder.copy}/", "")[-3000:]
            marked = [row[1:].strip() for row in text.splitlines() if row.startswith("E ")]
            summary = marked[0] if marked else " ".join(text.split())[-300:]
            self._recorder.report(Result(test, "failed", line, summary, text))
        else:
            self._recorder.fail(test, line, info.value, report.capstderr, parameters)

    def _id(self, item: Any) -> str:
        """A test's id as it was collected, before xdist adds the name of a group."""
        if item not in self._ids:
            test = f"{self._recorder.relative(item.path)}::{item.nodeid.partition('::')[2]}"
            function = item.nodeid.partition("[")[0]
            self._ids[item] = self._recorder.name(test, self._cases[function])
            self._cases[function] += 1
        return self._ids[item]

    def _files_in(self, node: Any) -> list[str]:
        """The test files that fail or are skipped along with a collected file or folder."""
        place = self._recorder.relative(node.path)
        if self._plan.whole and node.path.is_file():
            return [place]
        files = self._recorder.files
        return [file for file in files if place in (file, ".") or file.startswith(f"{place}/")]


class _Sparing:
    """Pauses the slow tracer outside fixtures and tests, where pytest makes most of the calls."""

    def __init__(self, recorder: Recorder) -> None:
        self._pause = recorder.tracer.pause
        self._pause(True)

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_call(self) -> Wrapper:
        was = self._pause(False)
        yield
        self._pause(was)

    pytest_fixture_setup = pytest_runtest_teardown = pytest_runtest_call


def _parameters(item: Any) -> str:
    """The parameters of a test case, as "name = value" lines."""
    given = item.callspec.params if hasattr(item, "callspec") else {}
    return "".join(f"{name} = {describe(value)[:200]}\n" for name, value in given.items())


def _why_skipped(report: Any) -> str:
    if hasattr(report, "wasxfail"):
        return EXPECTED_FAILURE
    said = report.longrepr[-1] if report and isinstance(report.longrepr, tuple) else ""
    return str(said).removeprefix("Skipped: ")


def _unwrapped(error: BaseException) -> BaseException:
    """The import error that pytest has wrapped in `error`, or else `error` itself."""
    wrapped = type(error).__name__ in ("CollectError", "ConftestImportFailure")
    return (error.__cause__ or error) if wrapped else error
