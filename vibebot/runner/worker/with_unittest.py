"""Run the tests where the project's environment has no pytest."""

# vibebot: noqa: untested-module (it runs, and is tested, in a child process)

import inspect
import os
import sys
import unittest
from collections.abc import Iterator
from importlib import import_module
from types import ModuleType
from typing import Any, Callable, Optional

from .recorder import Recorder
from .wire import EXPECTED_FAILURE, Plan, Result

_NO_REASON = "no reason is given"

Cases = list[tuple[str, unittest.TestCase]]


def run(plan: Plan, recorder: Recorder) -> int:
    sys.argv = ["unittest"]
    modules = load(plan, recorder, _import)
    suites = ((file, unittest.TestLoader().loadTestsFromModule(m)) for file, m in modules.items())
    found = [pair for file, suite in suites for pair in named(file, modules[file], suite)]
    run_cases(plan, recorder, recorder.choose(found))
    return 0


def load(
    plan: Plan, recorder: Recorder, import_file: Callable[[str], ModuleType]
) -> dict[str, ModuleType]:
    """The test files that can be imported, in the order that discovery would find them in."""
    modules = {}
    files = (f for f in recorder.files if f.endswith(".py") and not f.endswith("conftest.py"))
    for file in sorted(files, key=lambda path: path.split("/")):
        recorder.loading(file)
        try:
            module = modules[file] = import_file(os.path.join(recorder.copy, file))
        except unittest.SkipTest as skip:
            recorder.finish(file, "skipped", str(skip))
        except BaseException as error:
            recorder.fail(file, 1, error)
            if plan.fail_fast:
                return {}
        else:
            if any(_needs_pytest(name, value, module) for name, value in vars(module).items()):
                summary = "these tests need pytest"
                unrun = Result(f"{file}::", "failed", summary=summary, missing="pytest", count=0)
                recorder.report(unrun)
    recorder.loaded()
    return modules


def named(file: str, module: ModuleType, suite: Any) -> Cases:
    cases = list(flatten(suite))
    names = (case.id().removeprefix(f"{module.__name__}.").replace(".", "::") for case in cases)
    return [(f"{file}::{name}", case) for name, case in zip(names, cases)]


def run_cases(plan: Plan, recorder: Recorder, cases: Cases) -> unittest.TestResult:
    recorder.begin([test for test, _ in cases])
    result = _Result(recorder, cases)
    result.failfast = plan.fail_fast

    class Suite(unittest.TestSuite):
        def __iter__(self) -> Iterator[unittest.TestCase]:
            for test, case in cases:
                if reason := recorder.allowance.reason_to_leave(test):
                    result.pass_over(case)
                    result.report(reason)
                else:
                    yield case

    Suite(case for _, case in cases).run(result)
    if not result.shouldStop:
        result.pass_over(None)
    if result.stray:
        raise result.stray
    return result


def _import(file: str) -> ModuleType:
    """Import `file` by the name that the packages around it give it, as pytest does."""
    folder, name = os.path.split(os.path.splitext(file)[0])
    while os.path.exists(os.path.join(folder, "__init__.py")) and os.path.basename(folder):
        folder, package = os.path.split(folder)
        name = f"{package}.{name}"
    if sys.path[0] != folder:
        sys.path.insert(0, folder)
    top = name.partition(".")[0]
    if not (getattr(sys.modules.get(top), "__file__", None) or file).startswith(folder + os.sep):
        for namesake in [other for other in sys.modules if other.partition(".")[0] == top]:
            del sys.modules[namesake]
    return import_module(name)


def flatten(suite: Any) -> Iterator[unittest.TestCase]:
    for entry in suite:
        yield from flatten(entry) if isinstance(entry, unittest.BaseTestSuite) else [entry]


def _needs_pytest(name: str, value: object, module: ModuleType) -> bool:
    if inspect.isfunction(value):
        own = value.__module__ == module.__name__
        return own and name.startswith("test") and name != "test_suite"
    if not (inspect.isclass(value) and name.startswith("Test")):
        return False
    is_case = any(issubclass(c, unittest.TestCase) for c in (value, *type.__subclasses__(value)))
    return not is_case and any(attribute.startswith("test") for attribute in vars(value))


class _Result(unittest.TestResult):
    """Passes results to the recorder. `stray` is an error of no test's, which fails the run."""

    def __init__(self, recorder: Recorder, tests: Cases) -> None:
        super().__init__()
        self._recorder = recorder
        self._waiting = tests[::-1]
        self._error: Optional[BaseException] = None
        self._skipped = ""
        self.stray: Optional[BaseException] = None

    def pass_over(self, until: Optional[unittest.TestCase]) -> None:
        """Report the tests before `until` that never started, with their set-up's error or skip."""
        while self._waiting and self._waiting[-1][1] is not until:
            self.report(self._skipped or _NO_REASON)
        self._error, self._skipped = None, ""

    def startTest(self, test: unittest.TestCase) -> None:
        self.pass_over(test)
        self._recorder.start(self._waiting[-1][0])

    def stopTest(self, test: unittest.TestCase) -> None:
        if self._waiting[-1][1] is not test:  # Python 3.12.1 does not start a skipped test.
            why = self._skipped
            self.startTest(test)
            self._skipped = why or _NO_REASON
        self.report(self._skipped)
        self.shouldStop = self.shouldStop or self._recorder.should_stop
        self._error, self._skipped = None, ""

    def addError(self, test: Any, err: Any) -> None:
        if not isinstance(test, unittest.TestCase) and str(test).startswith("tearDown"):
            self.stray = self.stray or err[1]
            return
        self._error = self._error or err[1]
        self.shouldStop = self.failfast and isinstance(test, unittest.TestCase)

    addFailure = addError

    def addSubTest(self, test: Any, subtest: Any, err: Any) -> None:
        if err:
            self.addError(test, err)

    def addSkip(self, test: Any, reason: Any) -> None:
        if not hasattr(test, "test_case"):  # A skipped subtest leaves the rest of its test to run.
            self._skipped = str(reason) or _NO_REASON

    def addExpectedFailure(self, test: Any, err: Any) -> None:
        self._skipped = EXPECTED_FAILURE

    def addUnexpectedSuccess(self, test: Any) -> None:
        self.addError(test, (None, AssertionError("expected to fail, but passed")))

    def report(self, skipped: str) -> None:
        test, case = self._waiting.pop()
        if self._error is None:
            self._recorder.finish(test, "skipped" if skipped else "passed", skipped)
        else:
            code = getattr(getattr(case, case._testMethodName, None), "__code__", None)
            self._recorder.fail(test, code.co_firstlineno if code else 1, self._error)
