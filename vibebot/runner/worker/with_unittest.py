"""Run the tests where the project's environment has no pytest."""

# vibebot: noqa: untested-module (it runs, and is tested, in a child process)

import inspect
import os
import sys
import unittest
from collections.abc import Iterator
from importlib import import_module
from types import ModuleType
from typing import Any, Optional

from .recorder import Recorder
from .wire import Request, Result


def run(request: Request, recorder: Recorder) -> None:
    sys.argv = ["unittest"]
    found: list[tuple[str, unittest.TestCase]] = []
    for file in recorder.files:
        recorder.loading(file)
        try:
            found += _collect(file, recorder)
        except unittest.SkipTest:
            recorder.finish(file, "skipped")
        except BaseException as error:
            recorder.fail(file, 1, error)
            if request.fail_fast:
                return
    chosen = recorder.choose(found)
    recorder.plan([test for test, _ in chosen])
    result = _Result(recorder, chosen)
    result.failfast = request.fail_fast
    unittest.TestSuite(case for _, case in chosen).run(result)
    if not result.shouldStop:
        result.pass_over(None)


def _collect(file: str, recorder: Recorder) -> "list[tuple[str, unittest.TestCase]]":
    module = _import(os.path.join(recorder.copy, file))
    loader = unittest.TestLoader()
    cases = list(_flatten(loader.loadTestsFromModule(module)))
    if any(_needs_pytest(name, value, module) for name, value in vars(module).items()):
        summary = "these tests need pytest"
        recorder.report(Result(f"{file}::", "failed", summary=summary, missing="pytest"))
    names = (case.id().removeprefix(f"{module.__name__}.").replace(".", "::") for case in cases)
    return [(f"{file}::{name}", case) for name, case in zip(names, cases)]


def _import(file: str) -> ModuleType:
    """By the name that the packages around the file give it, as pytest does."""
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


def _flatten(suite: Any) -> Iterator[unittest.TestCase]:
    for entry in suite:
        yield from _flatten(entry) if isinstance(entry, unittest.BaseTestSuite) else [entry]


def _needs_pytest(name: str, value: object, module: ModuleType) -> bool:
    if inspect.isfunction(value):
        own = value.__module__ == module.__name__
        return own and name.startswith("test") and name != "test_suite"
    if not (inspect.isclass(value) and name.startswith("Test")):
        return False
    is_case = any(issubclass(c, unittest.TestCase) for c in (value, *type.__subclasses__(value)))
    return not is_case and any(attribute.startswith("test") for attribute in vars(value))


class _Result(unittest.TestResult):
    def __init__(self, recorder: Recorder, tests: "list[tuple[str, unittest.TestCase]]") -> None:
        super().__init__()
        self._recorder = recorder
        self._waiting = tests[::-1]
        self._error: Optional[BaseException] = None
        self._skipped = False

    def pass_over(self, until: Optional[unittest.TestCase]) -> None:
        """Tests that never started share the fate of their class's or module's set-up."""
        while self._waiting and self._waiting[-1][1] is not until:
            self._report(skipped=True)
        self._error, self._skipped = None, False

    def startTest(self, test: unittest.TestCase) -> None:
        self.pass_over(test)
        self._recorder.start(self._waiting[-1][0])

    def stopTest(self, test: unittest.TestCase) -> None:
        if self._waiting[-1][1] is not test:  # Python 3.12.1 does not start a skipped test.
            self.startTest(test)
            self._skipped = True
        self._report(self._skipped)
        self._error, self._skipped = None, False

    def addError(self, test: Any, err: Any) -> None:
        self._error = self._error or err[1]
        self.shouldStop = self.failfast and isinstance(test, unittest.TestCase)

    addFailure = addError

    def addSubTest(self, test: Any, subtest: Any, err: Any) -> None:
        if err:
            self.addError(test, err)

    def addSkip(self, test: Any, reason: Any) -> None:
        self._skipped = True

    addExpectedFailure = addSkip  # type: ignore[assignment]

    def addUnexpectedSuccess(self, test: Any) -> None:
        self.addError(test, (None, AssertionError("expected to fail, but passed")))

    def _report(self, skipped: bool) -> None:
        test, case = self._waiting.pop()
        if self._error is None:
            self._recorder.finish(test, "skipped" if skipped else "passed")
        else:
            code = getattr(getattr(case, case._testMethodName, None), "__code__", None)
            self._recorder.fail(test, code.co_firstlineno if code else 1, self._error)
