"""Which test runner a project is written for."""

import re

from vibebot.runner.pytest_config import PytestConfigs
from vibebot.scan.source.codebase import Codebase, is_test_file


def uses_pytest(codebase: Codebase) -> bool:
    declared = (d.name for project in codebase.projects.values() for d in project.dependencies)
    if PytestConfigs(codebase).of("").is_written or any("pytest" in name for name in declared):
        return True
    if any(path.endswith("conftest.py") for path in codebase.modules):
        return True
    tests = [path for path in codebase.modules if is_test_file(path)][:50]
    codebase.load(tests)
    return any(re.search(r"pytest\b|^def test", codebase.text(path), re.M) for path in tests)
