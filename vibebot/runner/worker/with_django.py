"""Run the tests as `manage.py test` does, through a subclass of the project's TEST_RUNNER."""

# vibebot: noqa: untested-module (it runs, and is tested, in a child process)

import os
import runpy
import sys
import unittest
from importlib import import_module
from types import ModuleType
from typing import Any

from . import databases
from .recorder import Recorder
from .wire import Plan
from .with_unittest import Cases, flatten, load, named, run_cases

_session: list[Any] = []


def run(plan: Plan, recorder: Recorder) -> int:
    _session[:] = plan, recorder
    manage = os.path.join(recorder.copy, plan.manage)
    sys.path[0] = os.path.dirname(manage)
    sys.argv = [manage, "test", "--noinput", "--traceback", f"--testrunner={__name__}.TestRunner"]
    runpy.run_path(manage, run_name="__main__")
    return 0


def __getattr__(name: str) -> type:
    """Build `TestRunner` on demand, as its base is known only once the settings are loaded."""
    if name != "TestRunner":
        raise AttributeError(name)
    settings = import_module("django.conf").settings
    return type(name, (_Recording, import_module("django.test.utils").get_runner(settings)), {})


class _Recording:
    _cases: Cases

    def build_suite(self, *_: Any, **__: Any) -> unittest.TestSuite:
        plan, recorder = _session
        self.parallel = 1
        databases.take_over(recorder.setup.templates, plan.database)
        modules = load(plan, recorder, _import)
        ids = {}
        build = super().build_suite  # type: ignore[misc]
        for file, module in modules.items():
            own = unittest.TestLoader().loadTestsFromModule(module)
            ids.update({case.id(): test for test, case in named(file, module, own)})
        # Django puts the tests that roll back their changes before those that flush the database.
        ordered = flatten(build([module.__name__ for module in modules.values()])) if ids else ()
        self._cases = recorder.choose([(ids[c.id()], c) for c in ordered if c.id() in ids])
        return unittest.TestSuite(case for _, case in self._cases)

    def run_suite(self, *_: Any, **__: Any) -> unittest.TestResult:
        plan, recorder = _session
        return run_cases(plan, recorder, self._cases)


def _import(file: str) -> ModuleType:
    """Import `file` by its name under the nearest `sys.path` entry. Apps need no `__init__.py`."""
    folders = (os.path.abspath(entry) for entry in sys.path)
    above = [folder for folder in folders if file.startswith(folder + os.sep)]
    roots = [folder for folder in above if not os.path.exists(f"{folder}/__init__.py")] or above
    inside = os.path.relpath(os.path.splitext(file)[0], max(roots, key=len))
    return import_module(inside.replace(os.sep, "."))
